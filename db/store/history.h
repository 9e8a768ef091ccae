/* history.h - every change to the definitions, with each row as it was before and after. */
#pragma once

#include <time.h>

#include "common/strlist.h"
#include "db/store/rows.h"

struct history_entry {
    int64_t id;
    time_t time;
    struct change_meta change_meta;
    int64_t undone_by; /* an undo that still stands, or 0 */
};

/* Oldest first. Its texts live as long as the handle; free "items". */
struct history_entries {
    struct history_entry *items;
    size_t count;
};

/* One row's part in a change. */
struct row_diff {
    const struct table *table;
    struct row_state before, after;
    /* A bit for each column whose secret has expired and stands masked, and which of those changed.
     */
    uint32_t erased_before, erased_after, erased_changes;
};

/* Its cells live as long as the handle; free "items". */
struct row_diffs {
    struct row_diff *items;
    size_t count;
};

/* The id of the newest change, or 0. It reads nothing more from the file. */
int64_t history_last_change(const struct db *db);

void history_changes(struct db *db, struct history_entries *changes);
void history_diffs(struct db *db, int64_t id, struct row_diffs *diffs);

/* Appends the names that nodes had before a removal or a rename, and that none has now; sorted. */
void history_former_nodes(struct db *db, struct strlist *names);

/* What the handle has changed so far, run status too. */
void pending_diffs(struct db *db, struct row_diffs *diffs);

/* Whether history counts the cell as changed; it does not count run status. */
bool row_diff_changes(const struct row_diff *diff, int column);
const char *row_diff_name(const struct row_diff *diff);

/* Takes a change back, in memory; commit it with authorship.undoes. With *id 0 it is the latest one
 * that stands and is no undo itself, and *id is set. Refuses if a later change that stands touched
 * the same values. *lost gets "TABLE.COLUMN of NAME" for each secret that it cannot bring back. */
int history_undo(struct db *db, int64_t *id, struct strlist *lost, struct error *err);

/* Whether history_expire has anything to do. It costs next to nothing. */
bool history_expiry_is_due(struct db *db, time_t before);

/* Erases the secrets from the changes made before that time, and from the file's free space. It
 * waits for no other command, so the caller must have no handle open. An older format is upgraded
 * on the way, and *warnings gets what that has to say. */
int history_expire(const char *dir, time_t before, struct strlist *warnings, struct error *err);

/* Removes the changes made before that time, and returns how many they were, or -1. Their numbers
 * are not given again. With "previews" it only counts them. */
int64_t history_prune(const char *dir, time_t before, bool previews, struct error *err);
