/* manifest.h - the list of files that a node is to receive.
 *
 * A manifest refers to each file's content by digest. The encoded manifest is itself transferred
 * and cached like any other content, so a job carries only the manifest's digest. */
#pragma once

#include <sys/types.h>

#include "common/buffer.h"
#include "common/content/digest.h"

enum { MANIFEST_ENTRY_LIMIT = 1000000 };

enum manifest_entry_kind {
    ENTRY_FILE,
    ENTRY_DIR,
    ENTRY_APPEND,      /* lines to append to a file on the node */
    ENTRY_MERGE,       /* entries to merge into an account file */
    ENTRY_RUN_CHANGED, /* a script that runs if a file whose "then_run" names it has changed */
    ENTRY_RUN_ALWAYS,
};

/* A user or group. If the node knows the name, its own id for that name is used. */
struct account {
    char *name; /* NULL: an existing file keeps its own; a new one gets root */
    unsigned number;
};

struct manifest_entry {
    enum manifest_entry_kind kind;
    /* The path on the node. For a script, this is its path on the management node, used only as a
     * name. */
    char *path;
    char *inner;       /* the name to use if "path" is a directory on the node, or NULL */
    char *then_run;    /* the scripts to run after a change, one path per line, or NULL */
    char *origin_list; /* the synclist that owns appended lines; NULL for the image's */
    struct digest digest;
    off_t size;
    mode_t mode;
    bool keeps_mode; /* Apply "mode", and a directory's owner, only when creating the entry. */
    struct account owner, group;
    /* The mtime, or 0 for now. It is set when the content is written; a different mtime alone does
     * not count as a change. */
    time_t modified;
};

/* A zeroed struct is an empty manifest. */
struct manifest {
    struct manifest_entry *items;
    size_t count;
};

/* Returns true for every kind of entry except a directory. */
bool manifest_entry_has_content(const struct manifest_entry *entry);
/* Returns a deep copy, which the caller releases with manifest_entry_free(). */
struct manifest_entry manifest_entry_copy(const struct manifest_entry *entry);
void manifest_entry_free(struct manifest_entry *entry);

void manifest_encode(const struct manifest *manifest, struct buffer *bytes);

/* Parses and validates an encoded manifest. Call manifest_free() afterwards, even after a
 * failure. */
int manifest_decode(const struct buffer *bytes, struct manifest *manifest, struct error *err);
void manifest_free(struct manifest *manifest);
