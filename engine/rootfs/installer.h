/* installer.h - what genimage asks of a package manager. dnf.c and apt.c each provide one. */
#pragma once

#include "engine/rootfs/generate.h"

/* The scratch directory appears in the root under this name while a package manager runs. */
#define INSTALL_SCRATCH "/run/railyard-genimage"

/* This is one run of genimage. */
struct root_build {
    const struct recipe *recipe;
    const struct generate_options *options;
    const struct staged_dir *dir;
    struct step_observer *observer;

    /* The installer's "start" sets these for all later calls of its program. */
    struct strlist command;
    struct pairs variables;
    struct containment where;
    struct pool pool;
};

struct installer {
    /* Fails if a program is missing. It is called before anything is copied. */
    int (*check)(const struct recipe *recipe, struct error *err);
    int (*start)(struct root_build *build, struct error *err);
    int (*upgrade)(struct root_build *build, struct error *err);
    /* With "is_minimal", packages that are only recommended may be left out. */
    int (*apply)(struct root_build *build, const struct pkg_request *request, bool is_minimal,
                 struct error *err);
    int (*finish)(struct root_build *build, struct error *err);
};

extern const struct installer installer_dnf, installer_apt;

/* Runs the installer's command with more words, which are separated by spaces, and then the
 * operands. "operands" and "variables" may be NULL. */
int installer_run(struct root_build *build, const char *words, const struct strlist *operands,
                  const struct pairs *variables, struct error *err);

/* Writes a file in the scratch directory. */
int installer_write(struct root_build *build, const char *name, const char *text,
                    struct error *err);
