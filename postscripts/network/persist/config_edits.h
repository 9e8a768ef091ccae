/* config_edits.h - what must change in a network manager's configuration, each with its way back.
 */
#pragma once

#include <sys/types.h>

#include "common/buffer.h"
#include "common/strlist.h"
#include "postscripts/network/model/net_state.h"

struct config_edit {
    char *action, *object; /* "write", and a path */
    struct ifname link;    /* whose it is; none if it concerns several */
    bool inert;            /* a file that the manager does not read */

    /* A file: its contents, NULL for absent. */
    char *old, *new;
    mode_t mode;

    /* Or else a command. */
    struct strlist command, undo;
};

/* All zero is empty. */
struct config_edits {
    struct config_edit *items;
    size_t count;
    struct strlist files;    /* all that are wanted, whether or not they differ */
    struct strlist warnings; /* what the manager cannot keep */
};

/* Adds an edit if the file differs. NULL asks for its absence. */
int edits_ensure_file(struct config_edits *edits, const char *path, const char *content,
                      mode_t mode, struct ifname link, struct error *err);

/* The same, for an inert file. */
int edits_ensure_inert_file(struct config_edits *edits, const char *path, const char *content,
                            mode_t mode, struct error *err);

/* Removes the files that match the pattern and are not wanted. */
int edits_sweep(struct config_edits *edits, const char *pattern, struct error *err);

/* Takes over both lists. */
void edits_add_command(struct config_edits *edits, const char *action, const char *object,
                       struct ifname link, struct strlist *command, struct strlist *undo);

int edit_apply(const struct config_edit *edit, bool backwards, double deadline, struct error *err);
void edit_free(struct config_edit *edit);
void edits_free(struct config_edits *edits);
