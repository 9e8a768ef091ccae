/* internal.h - what the files of store/ share. */
#pragma once

#include "common/hash.h"
#include "common/pool.h"
#include "db/sql.h"
#include "db/store/rows.h"
#include "db/store/state.h"

struct named_rows {
    struct row *first, *last;
    struct row *cursor; /* where a search for a place starts; NULL only if there is no row */
    bool fetched;       /* by name, before the whole table was read */
    UT_hash_handle hh;
};

struct table_cache {
    bool in_file;  /* an SQL table is made by its first row */
    bool complete; /* else "names" holds just those that were asked for */
    bool listed;   /* "existing" is up to date */
    unsigned fetches;
    struct named_rows *names;
    struct keyed_rows *keys; /* only where the name is not the whole key */
    struct rows known, existing;
    sqlite3_stmt *fetch, *store, *drop;
};

struct db {
    struct sql sql; /* not connected if there is no file yet */
    enum db_mode mode;
    const char *dir;
    int64_t format;       /* 0 if there is no file; a reader may find an older one */
    bool was_in_use;      /* the folder had had definitions before this handle was opened */
    bool borrows;         /* the connection is another handle's */
    bool has_state_files; /* those of format 1 have been read */
    struct strlist state_files;
    struct pool pool;
    struct table_cache tables[ALL_TABLE_COUNT];
    struct rows touched;
    struct node_edits node_edits;
    unsigned tables_begun;
    unsigned long version;
    int64_t change;     /* the number that this one gets in history */
    int64_t last_order; /* the change's number in the high half, so that none is given twice */
    struct notes notes;
    struct noted *noted;
    size_t faults;
    void *attachment;
    void (*release_attachment)(void *);
};

/* A copy in the handle's pool; NULL for an empty one. */
const char *kept_text(struct db *db, sqlite3_stmt *statement, int column);

void notes_free(struct db *db);
void table_cache_free(struct table_cache *cache);
void history_record(struct db *db, const struct change_meta *change_meta);

/* Writes the touched rows, within the open transaction. */
void commit_rows(struct db *db);

/* As state_set, for any name. */
void state_put(struct db *db, enum state_kind kind, const char *name, const json_t *value);

/* Renames and removes the state of the nodes that the pending change renames and removes. */
void state_follow_nodes(struct db *db);

/* Reads the state that format 1 kept in files into the rows in memory. */
void upgrade_read_state_files(struct db *db);

/* Writes the next format and commits. Only db_close may follow. */
void upgrade_format(struct db *db);

/* Call it when a row has come by its keys. Nothing is ever taken out of the index. */
void keys_note(struct db *db, struct row *row);

/* The rows that have or had those keys; maybe others too, and some twice. All must have been read.
 */
const struct rows *keys_candidates(const struct db *db, const struct table *table,
                                   const char *const *cells);
void keys_free(struct table_cache *cache);

/* Leaves a mark in the state folder, by which a lost database is told from a new site. */
void note_dir_in_use(struct db *db);
