/* job_builder.h - the nodes of one run with all that their jobs need, copied out of the definitions
 * so that the database is closed before the first connection. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"

struct address_cache;
struct job_builder;

enum job_script_lists { LISTS_BOTH, LISTS_POSTBOOT, LISTS_NONE };

/* Secrets are synced files and the cluster's host keys. */
enum job_secrets { SECRETS_SENT, SECRETS_NOT_TO_IMAGE_KEY, SECRETS_WITHHELD };

struct boot_job_spec {
    enum job_script_lists lists;
    enum job_secrets secrets;
};

struct job_spec {
    struct node_selector nodes;
    bool files, software, scripts; /* what to do, in this order */
    const char *list;     /* of scripts; NULL: each node's postscripts, then its postbootscripts */
    const char *synclist; /* NULL: the synclists of each node's image */
    enum job_mode mode;
    unsigned time_limit;

    /* Set for booting nodes. What is wrong with a node's scripts or files then fails it alone. */
    struct boot_job_spec (*at_boot)(void *context, const char *node);
    void *context;
    const struct address_cache *masters; /* if set, no name is looked up */
};

/* An unknown node, script or file fails the whole run. What the user should hear goes to *notes.
 * Release the result with job_builder_free(), which accepts NULL. */
struct job_builder *job_builder_create(const struct settings *settings,
                                       const struct job_spec *request, struct strlist *notes,
                                       struct error *err);
void job_builder_free(struct job_builder *builder);

const struct targets *job_builder_targets(const struct job_builder *builder);

/* Whether any node has a synclist, or may have. */
bool job_builder_has_files(const struct job_builder *builder);

/* Whether a synclist includes a name that is not defined, so that the node which was meant may go
 * without its file. The notes have said where. */
bool job_builder_has_unknown_names(const struct job_builder *builder);

/* Completes what targets_init_task has begun. */
int job_builder_fill(const struct job_builder *builder, size_t node, struct node_task *task,
                     struct error *err);

enum inspected_part {
    INSPECTED_SCRIPTS,
    INSPECTED_VARIABLES,
    INSPECTED_KEYS,
    INSPECTED_IMAGE,
    INSPECTED_FILES,
    INSPECTED_PACKAGES
};

struct job_inspector {
    void (*fault)(void *context, const char *node, enum inspected_part part, const char *text);
    void *context;
};

/* Reads what a whole updatenode of these nodes (sorted, at least one) would read, and tells of all
 * that would stop it or fail a node before its first script. *notes gets what a run would say of
 * the synclists. */
int job_builder_inspect(const struct settings *settings, struct db *db, const struct strlist *nodes,
                        const struct job_inspector *inspector, struct strlist *notes,
                        struct error *err);
