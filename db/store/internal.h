/* internal.h - declarations that only the files of db/store share. */
#pragma once

#include "common/hash.h"
#include "common/pool.h"
#include "db/sql.h"
#include "db/store/rows.h"
#include "db/store/state.h"

struct named_rows {
    struct row *first, *last;

    /* Where the search for an insertion point starts; NULL only if there is no row. */
    struct row *cursor;
    bool fetched; /* read by name, before the whole table was read */
    UT_hash_handle hh;
};

struct table_cache {
    bool in_file;  /* the SQL table exists; it is created with its first row */
    bool complete; /* if false, "names" has only the names that were looked up */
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
    bool was_in_use;      /* the directory held definitions before this handle was opened */
    bool borrows;         /* the connection is another handle's */
    bool has_state_files; /* the state files of format 1 have been read */
    struct strlist state_files;
    struct pool pool;
    struct table_cache tables[ALL_TABLE_COUNT];
    struct rows touched;
    struct node_edits node_edits;
    unsigned tables_begun;
    unsigned long version;
    int64_t change; /* the number that this one gets in history */
    /* The last _order given out; the change's number is in its high half, so no value is used
     * twice. */
    int64_t last_order;
    struct notes notes;
    struct noted *noted;
    size_t faults;
    void *attachment;
    void (*release_attachment)(void *);
};

/* Returns a copy of a text column in the handle's pool, or NULL if the column is empty. */
const char *kept_text(struct db *db, sqlite3_stmt *statement, int column);

void notes_free(struct db *db);
void table_cache_free(struct table_cache *cache);
void history_record(struct db *db, const struct change_meta *change_meta);

/* Writes the touched rows, within the open transaction. */
void commit_rows(struct db *db);

/* Like state_set(), but also stores a value for a node that is not defined. */
void state_put(struct db *db, enum state_kind kind, const char *name, const json_t *value);

/* Renames and removes the state of the nodes that the pending change renames and removes. */
void state_follow_nodes(struct db *db);

/* Reads the state that format 1 kept in files into the rows in memory. */
void upgrade_read_state_files(struct db *db);

/* Upgrades the database to the next format and commits. Afterwards the handle may only be
 * closed. */
void upgrade_format(struct db *db);

/* Adds a row to the index by keys. Call it whenever a row gets new keys. Entries are never removed
 * from the index. */
void keys_note(struct db *db, struct row *row);

/* Returns the rows that have or had these keys. The list may include other rows and duplicates. All
 * candidate rows must already have been read. */
const struct rows *keys_candidates(const struct db *db, const struct table *table,
                                   const char *const *cells);
void keys_free(struct table_cache *cache);

/* Writes the marker file in the state directory, which distinguishes a lost database from a new
 * site. */
void note_dir_in_use(struct db *db);
