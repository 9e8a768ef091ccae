/* history.h - records every change to the definitions, with each row as it was before and after,
 * and undoes changes. */
#pragma once

#include <time.h>

#include "common/strlist.h"
#include "db/store/rows.h"

struct history_entry {
    int64_t id;
    time_t time;
    struct change_meta change_meta;
    int64_t undone_by; /* the undo that reverted it and is not undone itself, or 0 */
};

/* A list of changes, the oldest first. Its strings are valid until the handle is closed; free
 * "items" when done. */
struct history_entries {
    struct history_entry *items;
    size_t count;
};

/* How one row differs before and after a change. */
struct row_diff {
    const struct table *table;
    struct row_state before, after;
    /* Bit masks of columns: those whose expired secret is masked before and after the change, and
     * those of them whose value changed. */
    uint32_t erased_before, erased_after, erased_changes;
};

/* A list of differences. Its cells are valid until the handle is closed; free "items" when done. */
struct row_diffs {
    struct row_diff *items;
    size_t count;
};

/* Returns the id of the newest change, or 0. It does not read from the file. */
int64_t history_last_change(const struct db *db);

void history_changes(struct db *db, struct history_entries *changes);
void history_diffs(struct db *db, int64_t id, struct row_diffs *diffs);

/* Appends, in sorted order, the former names of removed or renamed nodes that no node has now. */
void history_former_nodes(struct db *db, struct strlist *names);

/* Lists the handle's uncommitted changes, including those to run status. */
void pending_diffs(struct db *db, struct row_diffs *diffs);

/* True if history counts the cell as changed. Changes to run status do not count. */
bool row_diff_changes(const struct row_diff *diff, int column);
const char *row_diff_name(const struct row_diff *diff);

/* Reverts a change in memory; commit the result with change_meta.undoes set. If *id is 0, it picks
 * the latest change that is neither undone nor an undo, and sets *id. It fails if a later change
 * that is still in effect touched the same values. For each secret that it cannot restore, it adds
 * "TABLE.COLUMN of NAME" to *lost. */
int history_undo(struct db *db, int64_t *id, struct strlist *lost, struct error *err);

/* True if history_expire() has anything to do. This is very cheap. */
bool history_expiry_is_due(struct db *db, time_t before);

/* Erases the secrets from the changes made before the given time, and from the file's free space.
 * It does not wait for locks, so the caller must have no handle open. It also upgrades a database
 * of an older format, and adds any warnings from that to *warnings. */
int history_expire(const char *dir, time_t before, struct strlist *warnings, struct error *err);

/* Removes the changes made before the given time, and returns their number, or -1. Their ids are
 * never reused. If "previews" is true, it only counts them. */
int64_t history_prune(const char *dir, time_t before, bool previews, struct error *err);
