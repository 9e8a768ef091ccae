/* pkg_requests.h - turns xCAT's package variables into a list of installations and removals, and a
 * list of the repositories to use. ospkgs, otherpkgs and genimage all work from these. The
 * functions do no I/O. */
#pragma once

#include "common/pairs.h"
#include "common/strlist.h"

enum package_format { FORMAT_DEB, FORMAT_RPM };

/* A request is one call of the package manager. */
struct pkg_request {
    bool removes;
    struct strlist entries;   /* These are names and patterns; "@NAME" is a group. */
    struct pairs environment; /* These variables come from the list's #ENV: lines. */
};

/* A repository is a directory on the management node, or a URL. */
struct repository {
    char *place;
    char *suite; /* For apt this follows the URL, as in "jammy main". It may be NULL. */
    /* This is a copy of the installation media, with repositories in subdirectories. */
    bool is_distribution;
};

/* The requests are in the order in which they are carried out. A zeroed struct is empty. */
struct pkg_requests {
    struct pkg_request *items;
    size_t count;
    struct {
        struct repository *items;
        size_t count;
    } repos;
    struct strlist group_removals; /* These entries, such as "-@NAME", are never carried out. */
};

/* These append the requests and repositories of ospkgs and of otherpkgs. Every entry is validated,
 * so that the package manager cannot take it for an option or other syntax. Call
 * pkg_requests_free() after a failure too. */
int pkg_requests_read_os(const struct pairs *variables, struct pkg_requests *requests,
                         struct error *err);
int pkg_requests_read_other(const struct pairs *variables, struct pkg_requests *requests,
                            struct error *err);

/* Appends the requests of otherpkgs without their repositories, or nothing if its list is
 * invalid. */
void pkg_requests_add_other(const struct pairs *variables, struct pkg_requests *requests);
void pkg_requests_free(struct pkg_requests *requests);

/* Returns true if only the repositories can say which packages the entry stands for: it is a group,
 * a name pattern, a comparison such as "slurm >= 23", or apt's NAME/RELEASE. */
bool entry_is_open(const char *entry);

/* Returns true if the entry can name a version of that package, as "slurm=23.02" does, or
 * "slurm-23.02" and "slurm >= 23" for rpm, or "slurm/stable" for apt. */
bool entry_pins(enum package_format format, const char *entry, const char *package);
