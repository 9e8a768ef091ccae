/* config_edits.h - a list of changes to a network manager's configuration. An edit either writes a
 * file or runs a command, and holds what is needed to undo it. */
#pragma once

#include <sys/types.h>

#include "common/buffer.h"
#include "common/strlist.h"
#include "postscripts/network/model/net_state.h"

struct config_edit {
    char *action, *object; /* for the step's text: "write" and a path, for example */
    struct ifname link;    /* the link that it concerns; empty if there are several */
    bool inert;            /* the manager does not read this file */

    /* An edit of a file has the old and the new content. NULL means that the file does not
     * exist. */
    char *old, *new;
    mode_t mode;

    /* Any other edit has a command, and the command that undoes it. */
    struct strlist command, undo;
};

/* A zeroed struct is an empty list. */
struct config_edits {
    struct config_edit *items;
    size_t count;
    struct strlist files;    /* every file that was ensured, whether or not it needs an edit */
    struct strlist warnings; /* about settings that the manager cannot store */
};

/* Adds an edit if the file does not have this content. NULL means that the file must not exist. */
int edits_ensure_file(struct config_edits *edits, const char *path, const char *content,
                      mode_t mode, struct ifname link, struct error *err);

/* Does the same for a file that the manager does not read. */
int edits_ensure_inert_file(struct config_edits *edits, const char *path, const char *content,
                            mode_t mode, struct error *err);

/* Adds an edit that removes each file that matches the pattern and has not been ensured. */
int edits_sweep(struct config_edits *edits, const char *pattern, struct error *err);

/* Adds an edit that runs a command. It takes ownership of both lists, and leaves them empty. */
void edits_add_command(struct config_edits *edits, const char *action, const char *object,
                       struct ifname link, struct strlist *command, struct strlist *undo);

int edit_apply(const struct config_edit *edit, bool backwards, double deadline, struct error *err);
void edit_free(struct config_edit *edit);
void edits_free(struct config_edits *edits);
