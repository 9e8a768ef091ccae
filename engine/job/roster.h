/* roster.h - the nodes of one run with all that their jobs need, copied out of the definitions so
 * that the database is closed before the first connection. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"

struct address_cache;
struct roster;

enum roster_lists { LISTS_BOTH, LISTS_POSTBOOT, LISTS_NONE };

/* Secrets are synced files and the cluster's host keys. */
enum roster_secrets { SECRETS_SENT, SECRETS_NOT_TO_IMAGE_KEY, SECRETS_WITHHELD };

struct roster_boot {
    enum roster_lists lists;
    enum roster_secrets secrets;
};

struct roster_request {
    struct node_choice nodes;
    bool files, software, scripts; /* what to do, in this order */
    const char *list;     /* of scripts; NULL: each node's postscripts, then its postbootscripts */
    const char *synclist; /* NULL: the synclists of each node's image */
    enum job_mode mode;
    unsigned time_limit;

    /* Set for booting nodes. What is wrong with a node's scripts or files then fails it alone. */
    struct roster_boot (*at_boot)(void *context, const char *node);
    void *context;
    const struct address_cache *masters; /* if set, no name is looked up */
};

/* An unknown node, script or file fails the whole run. What the user should hear goes to *notes.
 * Release the result with roster_free(), which accepts NULL. */
struct roster *roster_create(const struct settings *settings, const struct roster_request *request,
                             struct strlist *notes, struct error *err);
void roster_free(struct roster *roster);

const struct targets *roster_targets(const struct roster *roster);

/* Whether any node has a synclist, or may have. */
bool roster_has_files(const struct roster *roster);

/* Whether a synclist includes a name that is not defined, so that the node which was meant may go
 * without its file. The notes have said where. */
bool roster_has_unknown_names(const struct roster *roster);

/* Completes what targets_init_task has begun. */
int roster_fill(const struct roster *roster, size_t node, struct node_task *task,
                struct error *err);

enum roster_part {
    ROSTER_SCRIPTS,
    ROSTER_VARIABLES,
    ROSTER_KEYS,
    ROSTER_IMAGE,
    ROSTER_FILES,
    ROSTER_PACKAGES
};

struct roster_inspector {
    void (*fault)(void *context, const char *node, enum roster_part part, const char *text);
    void *context;
};

/* Reads what a whole updatenode of these nodes (sorted, at least one) would read, and tells of all
 * that would stop it or fail a node before its first script. *notes gets what a run would say of
 * the synclists. */
int roster_inspect(const struct settings *settings, struct db *db, const struct strlist *nodes,
                   const struct roster_inspector *inspector, struct strlist *notes,
                   struct error *err);
