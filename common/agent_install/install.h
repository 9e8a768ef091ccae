/* install.h - what makes a node call in when it boots: the program, its settings and units, and a
 * mask over xCAT's unit. setuppostbootscripts puts it on a node, prepare-image into an image. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"

struct agent_install {
    const char *root; /* "" for this system */
    const struct buffer *program;
    const char *server; /* ADDRESS:PORT; NULL leaves it to the kernel's arguments */
};

enum install_action { INSTALL_WRITE, INSTALL_LINK, INSTALL_MOVE, INSTALL_REMOVE };

/* All zero is empty. */
struct install_changes {
    struct install_change {
        enum install_action action;
        char *path;          /* from here */
        struct buffer bytes; /* the content, the link's target or the new path */
        mode_t mode;
    } * items;
    size_t count;
};

/* Each appends only what differs. */
int agent_plan_install(const struct agent_install *install, struct install_changes *changes,
                       struct error *err);
int agent_plan_removal(const char *root, struct install_changes *changes, struct error *err);
int agent_plan_file(const char *root, const char *path, const struct buffer *content, mode_t mode,
                    struct install_changes *changes, struct error *err);

int install_change_apply(const struct install_change *change, struct error *err);
const char *install_action_name(enum install_action action);
void install_changes_free(struct install_changes *changes);

bool root_has_systemd(const char *root);
