/* install.h - installs what makes a node notify the boot server when it boots: the node program,
 * its settings and systemd units, and a mask over xCAT's own unit.
 *
 * setuppostbootscripts installs these on a running node, and prepare-image into an image. The plan
 * functions only list the changes, which gives a dry run; install_change_apply() makes each one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/strlist.h"

struct agent_install {
    const char *root; /* the root directory; "" for the running system */
    const struct buffer *program;
    const char *server; /* ADDRESS:PORT, or NULL to take it from the kernel command line */
};

enum install_action { INSTALL_WRITE, INSTALL_LINK, INSTALL_MOVE, INSTALL_REMOVE };

/* A list of changes, to be applied in order. A zeroed struct is an empty list. */
struct install_changes {
    struct install_change {
        enum install_action action;
        char *path;          /* the real path, including the root */
        struct buffer bytes; /* the content, the link's target or the new path */
        mode_t mode;
    } * items;
    size_t count;
    /* These are the real paths of the files and links that are wanted, changed or not. */
    struct strlist files, links;
};

/* These append to *changes whatever is needed to install everything, to remove everything, or to
 * give one file the wanted content. They append nothing for what is already as wanted. */
int agent_plan_install(const struct agent_install *install, struct install_changes *changes,
                       struct error *err);
int agent_plan_removal(const char *root, struct install_changes *changes, struct error *err);
int agent_plan_file(const char *root, const char *path, const struct buffer *content, mode_t mode,
                    struct install_changes *changes, struct error *err);

int install_change_apply(const struct install_change *change, struct error *err);
const char *install_action_name(enum install_action action);
void install_changes_free(struct install_changes *changes);

/* Returns true if systemd is installed in this root directory. */
bool root_has_systemd(const char *root);
