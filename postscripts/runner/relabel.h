/* relabel.h - plans steps for the files of a built-in whose SELinux labels are wrong.
 *
 * A file that a built-in writes gets its label by itself; see common/file_label.h. But its label
 * can be wrong while its content is right. So a stage's "observe" names the files that it keeps,
 * and the runner puts a step for each wrong label before the stage's own steps. */
#pragma once

#include <sys/stat.h>

#include "common/file_label.h"
#include "postscripts/runner/context.h"

/* Names a file of a type such as S_IFREG, which need not exist. With "risky", a change of its label
 * is made under the watchdog. Without SELinux this does nothing. */
void relabel_watch(struct script_ctx *ctx, const char *resource, const char *path, mode_t type,
                   bool risky);

/* Does the same for a regular file that is written through any link at its path. */
void relabel_watch_target(struct script_ctx *ctx, const char *resource, const char *path);

/* Returns true if a file that was named for this resource has a wrong label. */
bool relabel_is_due(const struct script_ctx *ctx, const char *resource);

/* The rest is for the runner. */

/* The labels that a stage has replaced. A zeroed struct is an empty list. */
struct old_labels {
    struct old_label {
        char *resource, *path, *label;
    } * items;
    size_t count;
};

/* Adds the steps for the files that the last "observe" has named. */
int relabel_plan(const struct script_ctx *ctx, struct plan *plan, struct error *err);
int relabel_apply(const struct step *step, struct old_labels *old, struct error *err);

/* Gives the files of these resources their old labels back. */
int relabel_undo(const struct old_labels *old, const struct strlist *resources, struct error *err);
void old_labels_free(struct old_labels *old);
