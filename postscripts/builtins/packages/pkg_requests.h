/* pkg_requests.h - the packages that xCAT's variables ask for, and where they are. No I/O. */
#pragma once

#include "postscripts/builtins/packages/installed.h"
#include "postscripts/runner/context.h"

/* One call of the package manager. */
struct pkg_request {
    bool removes;
    struct strlist entries;   /* names and patterns; "@NAME" is a group */
    struct pairs environment; /* from #ENV: */
};

/* A folder on the management node, or a URL. */
struct repository {
    char *place;
    char *suite;          /* what follows a URL for apt, such as "jammy main"; or NULL */
    bool is_distribution; /* a copy of its installation media, with repositories in sub-folders */
};

/* In the order in which they are met. All zero is empty. */
struct pkg_requests {
    struct pkg_request *items;
    size_t count;
    struct {
        struct repository *items;
        size_t count;
    } repos;
};

/* Every entry is checked, so that none can be an option or other syntax. */
int pkg_requests_read_os(struct script_ctx *ctx, struct pkg_requests *requests, struct error *err);
int pkg_requests_read_other(struct script_ctx *ctx, struct pkg_requests *requests,
                            struct error *err);

/* Appends what otherpkgs will do, without its sources; nothing if its list is bad. */
void pkg_requests_add_other(const struct script_ctx *ctx, struct pkg_requests *requests);
void pkg_requests_free(struct pkg_requests *requests);

/* A group or a pattern of names: only the repositories tell what it stands for. */
bool entry_is_open(const char *entry);

/* Whether the entry can name a version of that package: "slurm=23.02", or for rpm "slurm-23.02". */
bool entry_pins(enum package_format format, const char *entry, const char *package);
