/* Opens, creates and closes railyard.db. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/store/internal.h"

enum { FORMAT_VERSION = 2, SECONDS_FOR_WRITERS = 120 };

#define RESTORE_ADVICE "restorexCATdb -p DIRECTORY"
#define USED_MARK "in-use"
/* Locked while the database is created or moved aside. The directory itself cannot serve as the
 * lock, because a dump into it may have locked it. */
#define LOCK_FILE "database.lock"

/* SQLite's companion files. They must move with the database, or SQLite would apply them to a new
 * one of the same name. */
static const char *const sidecar_suffixes[] = { "-wal", "-shm", "-journal" };

/* The schema of format 1. A new file starts with it, and upgrade.c adds the rest. In history_rows,
 * a row's cells are stored as one line of tabdump's CSV, or as NULL if the row did not exist. */
static const char first_schema[] =
    "BEGIN;"
    "CREATE TABLE history (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, user TEXT NOT NULL,"
    " command TEXT NOT NULL, undoes INTEGER NOT NULL);"
    "CREATE TABLE history_rows (change INTEGER, step INTEGER, table_name TEXT NOT NULL,"
    " old_order INTEGER, old_cells TEXT, new_order INTEGER, new_cells TEXT,"
    " PRIMARY KEY (change, step)) WITHOUT ROWID;"
    "PRAGMA user_version = 1;"
    "COMMIT;"
    "PRAGMA journal_mode = WAL;";

const char *kept_text(struct db *db, sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);

    return text && *text ? pool_text(&db->pool, text) : NULL;
}

static int rename_if_there(const char *path, const char *suffix, const char *to, struct error *err)
{
    char *old = xasprintf("%s%s", path, suffix), *new = xasprintf("%s%s", to, suffix);
    int result =
        rename(old, new) < 0 && errno != ENOENT ? error_errno(err, "cannot rename %s", old) : 0;

    free(old);
    free(new);
    return result;
}

/* Renames the database and its companion files to an unused name. Returns that name for the caller
 * to free, or NULL. */
static char *move_aside(const char *path, struct error *err)
{
    char stamp[32] = "", *aside;
    time_t now = time(NULL);
    struct tm local;
    int result;

    if (localtime_r(&now, &local))
        (void)strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &local);
    aside = xasprintf("%s.damaged-%s", path, stamp);
    for (int n = 2; access(aside, F_OK) == 0; n++) {
        free(aside);
        aside = xasprintf("%s.damaged-%s-%d", path, stamp, n);
    }
    result = rename_if_there(path, "", aside, err);
    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(sidecar_suffixes); i++)
        result = rename_if_there(path, sidecar_suffixes[i], aside, err);
    if (result == 0)
        return aside;
    free(aside);
    return NULL;
}

/* Creates the database under a temporary name, and links it into place only when it is complete. */
static void write_new_file(struct db *db)
{
    char *tmp = xasprintf("%s.new-XXXXXX", db->sql.path);
    int fd = mkostemp(tmp, O_CLOEXEC);

    if (fd >= 0) {
        close(fd);
        sql_connect(&db->sql, tmp);
        sql_run(&db->sql, first_schema);
        sql_disconnect(&db->sql);
    }
    if (!sql_has_failed(&db->sql) && (fd < 0 || (link(tmp, db->sql.path) < 0 && errno != EEXIST)))
        error_errno(&db->sql.failure, "cannot make %s", db->sql.path);
    if (fd >= 0)
        unlink(tmp);
    free(tmp);
}

/* Creates the database under a lock, so that only one of several concurrent writers does. */
static void make_file(struct db *db)
{
    struct error *err = &db->sql.failure;
    int lock = file_make_dir(db->dir, 0700, err) < 0 ? -1 : file_lock_in(db->dir, LOCK_FILE, err);

    if (lock >= 0 && access(db->sql.path, F_OK) < 0) {
        free(move_aside(db->sql.path, err));
        if (!sql_has_failed(&db->sql))
            write_new_file(db);
    }
    file_close(&lock);
}

static void find_tables(struct db *db)
{
    sqlite3_stmt *names =
        sql_prepare(&db->sql, "SELECT name FROM sqlite_master WHERE type = 'table'");

    while (sql_next(&db->sql, names)) {
        const char *name = kept_text(db, names, 0);
        const struct table *table = name ? table_stored_as(name) : NULL;

        if (table)
            db->tables[table->index].in_file = true;
    }
    sqlite3_finalize(names);
}

static void begin(struct db *db)
{
    sql_run(&db->sql,
            db->mode == DB_READ
                ? "BEGIN"
                : "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; BEGIN IMMEDIATE");
    db->format = sql_format(&db->sql, FORMAT_VERSION);
    if (db->format < 1 && !sql_has_failed(&db->sql))
        sql_note_damage(&db->sql, "it is empty, or not a Railyard database");
}

static void start(struct db *db)
{
    sql_connect_again(&db->sql);
    begin(db);
    if (db->mode == DB_READ && sql_retry_alone(&db->sql))
        begin(db);
    find_tables(db);
    db->change +=
        sql_ask_number(&db->sql, db->format == 1 ? "SELECT max(id) FROM history"
                                                 : "SELECT max(last_pruned, ifnull((SELECT max(id) "
                                                   "FROM history), 0)) FROM history_upkeep");
    db->last_order = db->change << 32;
}

struct db *db_open_empty(const char *dir)
{
    struct db *db = xcalloc(1, sizeof(*db));

    db->dir = pool_text(&db->pool, dir);
    db->sql.path = xasprintf("%s/railyard.db", dir);
    db->sql.hint = RESTORE_ADVICE " sets it aside and restores a dump";
    db->change = 1;
    db->last_order = db->change << 32;
    return db;
}

static int missing(const struct db *db, struct error *err)
{
    return error_set(err, ERR_NOT_FOUND,
                     "there are no definitions, since %s %s; check RAILYARD_STATE, or load a dump "
                     "with " RESTORE_ADVICE,
                     db->sql.path, db->sql.connection ? "was never filled" : "is missing");
}

static bool has_definitions(const struct db *db)
{
    for (int i = 0; i < TABLE_COUNT; i++)
        if (db->tables[i].in_file)
            return true;
    return false;
}

static const char *mark_of(struct db *db)
{
    return pool_printf(&db->pool, "%s/" USED_MARK, db->dir);
}

/* If the marker file cannot be written, the next writer tries again. */
void note_dir_in_use(struct db *db)
{
    static const char text[] =
        "railyard.db has held definitions. If it is lost, only restorexCATdb makes a new one.\n";
    struct error next_time;

    if (access(mark_of(db), F_OK) < 0)
        (void)file_replace(mark_of(db), text, strlen(text), 0600, &next_time);
}

/* Opens the database without upgrading it. It always returns a handle, which holds any error. */
static struct db *open_as_found(const char *dir, enum db_mode mode)
{
    struct db *db = db_open_empty(dir);

    /* The marker file is written after the first commit, so look for it before reading the
     * database. */
    db->was_in_use = access(mark_of(db), F_OK) == 0;
    db->mode = mode;
    db->sql.busy_timeout = mode == DB_TRY_UPDATE ? 0 : SECONDS_FOR_WRITERS * 1000;
    if (faccessat(AT_FDCWD, db->sql.path, mode == DB_READ ? R_OK : R_OK | W_OK, AT_EACCESS) == 0) {
        start(db);
    } else if (errno != ENOENT) {
        error_errno(&db->sql.failure, "cannot open %s", db->sql.path);
    } else if (mode == DB_RESTORE || (mode == DB_WRITE && !db->was_in_use)) {
        make_file(db);
        if (!sql_has_failed(&db->sql))
            start(db);
    } else if (mode != DB_READ && !db->was_in_use) {
        missing(db, &db->sql.failure);
    }
    return db;
}

static bool is_lost(const struct db *db)
{
    return db->was_in_use && !sql_has_failed(&db->sql) && !has_definitions(db);
}

bool db_is_lost(const char *dir)
{
    struct db *db = open_as_found(dir, DB_READ);
    bool lost = is_lost(db);

    db_close(db);
    return lost;
}

struct db *db_open(const char *dir, enum db_mode mode, struct error *err)
{
    struct db *db = open_as_found(dir, mode);

    if (mode != DB_RESTORE && is_lost(db))
        error_format(&db->sql.failure, ERR_DB,
                     "the definitions are lost, since %s is %s; load a dump with " RESTORE_ADVICE
                     ", or remove %s to start with none",
                     db->sql.path, db->sql.connection ? "empty" : "missing", mark_of(db));
    if (mode != DB_READ && has_definitions(db))
        note_dir_in_use(db);
    if (mode != DB_READ && db->format == 1 && !sql_has_failed(&db->sql)) {
        struct db *old = db;

        upgrade_format(old);
        if (sql_has_failed(&old->sql)) {
            error_prefix(&old->sql.failure, "cannot upgrade the database, which stays as it was");
        } else {
            db = open_as_found(dir, mode);
            FOR_EACH (note, &old->notes)
                db_warn(db, "%s", note->text);
            db_close(old);
        }
    }
    if (db_status(db, err) == 0)
        return db;
    db_close(db);
    return NULL;
}

/* The two handles share one connection. Changes reach the file only at the commit, so its
 * transaction still shows the old state. */
struct db *db_open_as_before(const struct db *db, struct error *err)
{
    struct db *old = db_open_empty(db->dir);

    old->sql.connection = db->sql.connection;
    old->borrows = true;
    old->format = db->format;
    old->change = db->change;
    old->last_order = db->change << 32;
    find_tables(old);
    if (db_status(old, err) == 0)
        return old;
    db_close(old);
    return NULL;
}

int db_require(const struct db *db, struct error *err)
{
    return has_definitions(db) ? 0 : missing(db, err);
}

int db_require_nodes(const struct db *db, const char *path, const char *content, struct error *err)
{
    if (!db_table_is_unused(db, table_named("nodelist")))
        return 0;
    return error_set(err, ERR_REFUSED,
                     "%s holds %s that would be lost, and the database in %s has never had a node; "
                     "check RAILYARD_STATE, load a dump with " RESTORE_ADVICE ", or move it away",
                     path, content, db->dir);
}

bool db_is_damaged(const char *dir)
{
    struct db *db = open_as_found(dir, DB_READ);
    sqlite3_stmt *check = sql_prepare(&db->sql, "PRAGMA integrity_check(1)");
    const char *verdict = sql_next(&db->sql, check) ? kept_text(db, check, 0) : NULL;
    bool is_damaged;

    sqlite3_finalize(check);
    if (verdict && !text_equal(verdict, "ok"))
        sql_note_damage(&db->sql, "it fails SQLite's integrity check");
    is_damaged = db->sql.is_damaged;
    db_close(db);
    return is_damaged;
}

char *db_set_aside(const char *dir, struct error *err)
{
    char *path = xasprintf("%s/railyard.db", dir);
    int lock = file_lock_in(dir, LOCK_FILE, err);
    char *aside = lock < 0 ? NULL : move_aside(path, err);

    file_close(&lock);
    free(path);
    return aside;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    if (db->attachment)
        db->release_attachment(db->attachment);
    strlist_free(&db->state_files);
    for (int i = 0; i < ALL_TABLE_COUNT; i++)
        table_cache_free(&db->tables[i]);
    if (!db->borrows)
        sql_put_away(&db->sql);
    notes_free(db);
    free(db->touched.items);
    free(db->node_edits.items);
    pool_free(&db->pool);
    free(db->sql.path);
    free(db);
}

void db_keep_connection(bool keeps)
{
    sql_keep_connection(keeps);
}

int db_status(const struct db *db, struct error *err)
{
    if (!sql_has_failed(&db->sql))
        return 0;
    *err = db->sql.failure;
    return -1;
}

void *db_attachment(struct db *db, size_t size, void (*release)(void *))
{
    if (!db->attachment) {
        db->attachment = pool_alloc(&db->pool, size);
        db->release_attachment = release;
    }
    return db->attachment;
}
