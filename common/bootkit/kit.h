/* kit.h - what makes a node call in when it boots: the program, its settings and units, and a mask
 * over xCAT's unit. setuppostbootscripts puts it on a node, prepare-image into an image. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"

struct kit {
    const char *root; /* "" for this system */
    const struct buffer *program;
    const char *server; /* ADDRESS:PORT; NULL leaves it to the kernel's arguments */
};

enum kit_action { KIT_WRITE, KIT_LINK, KIT_MOVE, KIT_REMOVE };

/* All zero is empty. */
struct kit_changes {
    struct kit_change {
        enum kit_action action;
        char *path;          /* from here */
        struct buffer bytes; /* the content, the link's target or the new path */
        mode_t mode;
    } * items;
    size_t count;
};

/* Each appends only what differs. */
int kit_plan_install(const struct kit *kit, struct kit_changes *changes, struct error *err);
int kit_plan_removal(const char *root, struct kit_changes *changes, struct error *err);
int kit_plan_file(const char *root, const char *path, const struct buffer *content, mode_t mode,
                  struct kit_changes *changes, struct error *err);

int kit_apply(const struct kit_change *change, struct error *err);
const char *kit_action_name(enum kit_action action);
void kit_changes_free(struct kit_changes *changes);

bool kit_has_systemd(const char *root);
