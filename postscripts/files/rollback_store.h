/* rollback_store.h - keeps the files that the last runs have replaced, for railyard rollback.
 *
 * Each run that changes a file has a directory in ROLLBACK_DIR, with its log (rollback_log.h) and
 * with copies that are named by their digests. Only root can read it. The oldest runs give way to
 * the limits below. Call these functions with the node's lock held. */
#pragma once

#include "postscripts/files/rollback_log.h"

enum {
    ROLLBACK_RUNS = 10,
    ROLLBACK_DAYS = 30,
    ROLLBACK_BYTES = 64 << 20, /* One file may take a quarter of this or of the next. */
    ROLLBACK_BYTES_IN_MEMORY = 16 << 20,
};

struct rollback_store {
    const struct run_key *run;
    char *dir; /* This is NULL until the first change. */
    int log;
    off_t limit, used;
    struct earlier_runs {
        struct earlier_run {
            char *dir;
            off_t bytes;
        } * items;
        size_t count, removed; /* The oldest come first, and are removed first. */
    } earlier;
    struct strlist scripts; /* The log has these already. */
    struct error broken;    /* This has a kind once the log cannot be written. */
};

/* Describes a change that is about to be made. */
struct coming_change {
    const char *path;
    enum sync_phase phase;
    const struct file_install *install; /* This is NULL if only the label changes. */
    const char *then_run;               /* This and the next may be NULL. */
    const struct strlist *memory;       /* These files change with it; see struct logged_file. */
};

/* Removes the runs that are too old, unless this is a dry run. The job must outlive the store. */
void rollback_store_init(struct rollback_store *store, const struct job *job);
bool rollback_store_is_on(const struct rollback_store *store);

/* Logs the change and copies the old content. A failure means only that this change cannot be
 * rolled back. */
int rollback_store_add(struct rollback_store *store, const struct coming_change *change,
                       struct error *err);

/* Logs a script of the synclist, and copies an EXECUTE script from the cache. */
int rollback_store_add_script(struct rollback_store *store, const struct manifest_entry *script,
                              const char *installed, struct error *err);
void rollback_store_free(struct rollback_store *store);

/* Returns the run's directory, which the caller frees, or NULL if the node has nothing of it. */
char *rollback_store_find(const struct run_key *run);

/* These read from that directory. A copy that is missing or damaged is FAIL_NO_COPY. */
int rollback_store_read_log(const char *dir, struct rollback_log *log, struct error *err);
int rollback_store_read_copy(const char *dir, const struct digest *digest, struct buffer *content,
                             struct error *err);
