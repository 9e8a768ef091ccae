/* manager.h - one interface to apt, dnf and zypper, for ospkgs and otherpkgs.
 *
 * The image's repositories are added to the node's own for one call at a time, so nothing in /etc
 * changes. The files that this needs are kept in MANAGER_DIR. */
#pragma once

#include "common/packages/pkg_requests.h"
#include "postscripts/builtins/packages/installed.h"
#include "postscripts/runner/context.h"

#define MANAGER_DIR "/var/cache/railyard-node"
#define LACKS_SERVER "the image's server does not answer"

/* The names of the packages that a transaction would change. A zeroed struct is empty. */
struct pkg_diff {
    struct strlist added, upgraded, removed; /* A downgrade counts as an upgrade. */
};

struct pkg_transaction {
    bool removes;
    bool simulate; /* Only report what the transaction would do. */
    const struct strlist *entries;
    const struct strlist *unwanted; /* These packages are left out of groups. */
};

struct pkg_session {
    struct script_ctx *ctx;
    const struct package_manager *manager;
    const struct pkg_requests *requests;
    bool ready;
    struct strlist options; /* These command-line options add the repositories. */
    char *error_text;       /* This explains why repositories could not be read, or is NULL. */
    struct pairs variables; /* This is the environment of the current call. */
    struct strlist servers; /* This holds "://HOST" for each of the image's repositories. */
    bool lacks_server;      /* One of those servers did not answer. */
};

struct package_manager {
    const char *program;
    enum package_format format;
    /* An installed group provides this prefix followed by the group's name. It may be NULL. */
    const char *group_prefix;

    /* Fills session->options, and fetches the repositories' metadata if that is a separate step. */
    int (*add_repos)(struct pkg_session *session, struct error *err);

    /* Appends the arguments that follow the program's name and session->options. */
    void (*add_words)(const struct pkg_transaction *transaction, struct strlist *words);

    /* "succeeded" returns whether a call worked; "read_simulation" parses a simulation's output. */
    bool (*succeeded)(const struct pkg_transaction *transaction, int status, const char *output);
    void (*read_simulation)(const char *output, struct pkg_diff *diff);
};

extern const struct package_manager manager_apt, manager_dnf, manager_zypper;

/* Returns the package manager of the node's distribution, or NULL if it is not installed. */
const struct package_manager *manager_find(struct error *err);

/* Runs or simulates the transaction, and returns 0 or -1. A simulation fills *diff, which the
 * caller releases with pkg_diff_free(); otherwise "diff" may be NULL. */
int pkg_session_transact(struct pkg_session *session, const struct pkg_transaction *transaction,
                         const struct pairs *environment, struct pkg_diff *diff, struct error *err);
void pkg_session_free(struct pkg_session *session);
void pkg_diff_free(struct pkg_diff *diff);

/* The remaining functions are helpers for apt.c, dnf.c and zypper.c. */

/* Appends the arguments, which end with NULL, to the list. */
void words_add(struct strlist *words, ...) __attribute__((sentinel));

/* Appends the URLs at which "repo" may have repositories: its own URL and, for a distribution,
 * those of "sub_dirs", a list that ends with NULL. */
int repo_urls(struct pkg_session *session, const struct repository *repo,
              const char *const *sub_dirs, struct strlist *urls, struct error *err);

/* Runs the package manager with the session's options and variables, followed by these words.
 * Returns the same as process_run(). */
int pkg_session_run(struct pkg_session *session, const struct strlist *words, struct buffer *output,
                    struct error *err);

/* Returns the value that follows a key such as "ID=" in /etc/os-release, or "". The caller frees
 * the result. */
char *os_release(const char *key) NEVER_NULL;

/* Returns the last few lines of the output that report errors, or simply the last lines if none
 * does. The caller frees the result. */
char *error_excerpt(const char *output) NEVER_NULL;
