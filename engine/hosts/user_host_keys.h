/* user_host_keys.h - decides what makeknownhosts changes in the user's ~/.ssh/known_hosts, so that
 * the user's own ssh knows the nodes as Railyard does. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"

struct user_host_keys {
    const struct settings *settings;
    const struct targets *targets;
    char *path; /* This is NULL if the file is to be left alone. */
    /* There is one of these for each target. */
    struct ssh_names {
        struct strlist written; /* the node's name, its qualified name and its address */
        struct strlist others;  /* Old keys are removed under these names too. */
    } * names;
};

/* Finds the names under which ssh may know the targets, after which the database may be closed. If
 * the file must be left alone, the reason is appended to *notes. Call user_host_keys_close()
 * afterwards, even after a failure. */
int user_host_keys_open(struct user_host_keys *user, const struct settings *settings, struct db *db,
                        const struct targets *targets, struct strlist *notes, struct error *err);
void user_host_keys_close(struct user_host_keys *user);

/* Gives each target exactly these keys, each "TYPE BASE64". An empty list removes the targets. */
int user_host_keys_set(const struct user_host_keys *user, const struct strlist *keys,
                       struct error *err);

/* Gives each target the keys that prove it to Railyard. Its other keys go only if "replaces" is
 * set. A target that has no such key is left alone, and with "replaces" it is named in *notes. */
int user_host_keys_set_proven(const struct user_host_keys *user, bool replaces,
                              struct strlist *notes, struct error *err);
