/* file_diff.h - the node's part of --diff; see common/wire/diff.h.
 *
 * A file's content leaves the node only if every user can read it, both before and after the run.
 */
#pragma once

#include "postscripts/files/file_state.h"

/* To begin, zero the struct and set "ctx". */
struct file_differ {
    const struct script_ctx *ctx;
    struct strlist closed_dirs; /* Others cannot enter these, before or after the run. */
    bool is_sorted;
    size_t files, bytes;
};

/* Notes a directory that the run gives this mode, or only creates with it if "keeps_mode" is set.
 * Call this for all such directories before anything is changed. */
void file_differ_note_dir(struct file_differ *differ, const char *path, mode_t mode,
                          bool keeps_mode);

/* Describes how the file is about to change. If "content" is NULL, the new content is the cache's.
 * Returns a new reference, or NULL if there is nothing to show. */
json_t *file_differ_describe(struct file_differ *differ, const char *path,
                             const struct file_state *after, const struct buffer *content);

/* Sends a description unless it is NULL. */
int file_differ_send(const struct file_differ *differ, json_t *description, struct error *err);
void file_differ_free(struct file_differ *differ);
