/* manager.h - apt, dnf and zypper behind one face.
 *
 * The image's repositories are added to the node's own for one call at a time: nothing in /etc
 * changes. What that takes is kept in MANAGER_DIR. */
#pragma once

#include "postscripts/builtins/packages/installed.h"
#include "postscripts/builtins/packages/pkg_requests.h"

#define MANAGER_DIR "/var/cache/railyard-node"
#define LACKS_SERVER "the image's server does not answer"

/* What a call would do, by package names. All zero is empty. */
struct pkg_diff {
    struct strlist added, upgraded, removed; /* a downgrade counts as an upgrade */
};

struct pkg_transaction {
    bool removes;
    bool simulate; /* only say what it would do */
    const struct strlist *entries;
    const struct strlist *unwanted; /* packages to leave out of a group */
};

struct pkg_session {
    struct script_ctx *ctx;
    const struct package_manager *manager;
    const struct pkg_requests *requests;
    bool ready;
    struct strlist options; /* that add the repositories */
    char *error_text;       /* about repositories that could not be read, or NULL */
    struct pairs variables; /* of the call that is under way */
    struct strlist servers; /* "://HOST" of each of the image's repositories */
    bool lacks_server;      /* one of those did not answer */
};

struct package_manager {
    const char *program;
    enum package_format format;
    const char *group_prefix; /* an installed group provides this and its name; or NULL */

    /* Fills session->options, and fetches what the repositories hold. */
    int (*add_repos)(struct pkg_session *session, struct error *err);

    /* Appends the words that follow the program and those options. */
    void (*add_words)(const struct pkg_transaction *transaction, struct strlist *words);

    /* Judges how a call ended, and reads what a trial printed. */
    bool (*succeeded)(const struct pkg_transaction *transaction, int status, const char *output);
    void (*read_simulation)(const char *output, struct pkg_diff *diff);
};

extern const struct package_manager manager_apt, manager_dnf, manager_zypper;

const struct package_manager *manager_find(struct error *err);

/* "effects" is filled by a trial, and else may be NULL. */
int pkg_session_transact(struct pkg_session *session, const struct pkg_transaction *transaction,
                         const struct pairs *environment, struct pkg_diff *diff, struct error *err);
void pkg_session_free(struct pkg_session *session);
void pkg_diff_free(struct pkg_diff *diff);

/* For the managers. */

/* Appends words up to a NULL. */
void words_add(struct strlist *words, ...) __attribute__((sentinel));

/* Appends the URLs at which a source may have repositories: its own, and for a distribution those
 * of the sub-folders, which end with NULL. */
int repo_urls(struct pkg_session *session, const struct repository *repo,
              const char *const *sub_dirs, struct strlist *urls, struct error *err);

/* Runs the program with the repositories, the variables and these words. Returns as process_run. */
int pkg_session_run(struct pkg_session *session, const struct strlist *words, struct buffer *output,
                    struct error *err);

/* What follows a key such as "ID=" in /etc/os-release, or "". The caller frees it. */
char *os_release(const char *key) NEVER_NULL;

/* The lines that tell of errors, or else the last ones. The caller frees the result. */
char *error_excerpt(const char *output) NEVER_NULL;
