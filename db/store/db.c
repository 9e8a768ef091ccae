/* Opens, makes and closes the file. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "db/store/internal.h"

enum { FORMAT_VERSION = 1, WAIT_FOR_WRITERS_MS = 120000 };

/* A row's cells in history_rows are a line as tabdump prints it, or NULL if there was no row. */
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

struct noted {
    UT_hash_handle hh;
};

static bool has_failed(const struct db *db)
{
    return db->failure.kind != ERR_NONE;
}

static int checked(struct db *db, int code)
{
    int cause;

    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE || has_failed(db))
        return has_failed(db) ? -1 : 0;
    cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(db->sql) : 0;
    if (code == SQLITE_BUSY)
        return error_set(&db->failure, ERR_TIMEOUT, "%s: another command has held it for %d s",
                         db->path, WAIT_FOR_WRITERS_MS / 1000);
    return error_set(&db->failure, ERR_DB, "%s: %s%s%s", db->path, sqlite3_errmsg(db->sql),
                     cause ? ": " : "", cause ? strerror(cause) : "");
}

int sql_run(struct db *db, const char *text)
{
    return has_failed(db) ? -1 : checked(db, sqlite3_exec(db->sql, text, NULL, NULL, NULL));
}

sqlite3_stmt *sql_prepare(struct db *db, const char *text)
{
    sqlite3_stmt *statement = NULL;

    if (db->sql && !has_failed(db))
        checked(db, sqlite3_prepare_v2(db->sql, text, -1, &statement, NULL));
    return statement;
}

bool sql_next(struct db *db, sqlite3_stmt *statement)
{
    int code;

    if (!statement || has_failed(db))
        return false;
    code = sqlite3_step(statement);
    if (code == SQLITE_ROW)
        return true;
    checked(db, code);
    sqlite3_reset(statement);
    return false;
}

void sql_bind_text(struct db *db, sqlite3_stmt *statement, int place, const char *text)
{
    if (statement)
        checked(db, sqlite3_bind_text(statement, place, text, -1, SQLITE_STATIC));
}

void sql_bind_number(struct db *db, sqlite3_stmt *statement, int place, int64_t number)
{
    if (statement)
        checked(db, sqlite3_bind_int64(statement, place, number));
}

const char *sql_text(struct db *db, sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);

    return text && *text ? pool_text(&db->pool, text) : NULL;
}

static int64_t ask_number(struct db *db, const char *query)
{
    sqlite3_stmt *statement = sql_prepare(db, query);
    int64_t number = sql_next(db, statement) ? sqlite3_column_int64(statement, 0) : 0;

    sqlite3_finalize(statement);
    return number;
}

static void connect_to(struct db *db, const char *path)
{
    if (checked(db, sqlite3_open_v2(path, &db->sql, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                                    NULL)) == 0)
        checked(db, sqlite3_busy_timeout(db->sql, WAIT_FOR_WRITERS_MS));
}

static void disconnect(struct db *db)
{
    sqlite3_close(db->sql);
    db->sql = NULL;
}

/* It gets its name only when it is whole, so that of many first writers one wins. */
static void make_file(struct db *db, const char *folder)
{
    char *draft = xasprintf("%s.new-XXXXXX", db->path);
    int fd = -1;

    if (file_make_folder(folder, 0700, &db->failure) == 0)
        fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0) {
        close(fd);
        connect_to(db, draft);
        sql_run(db, first_schema);
        disconnect(db);
    }
    if (!has_failed(db) && (fd < 0 || (link(draft, db->path) < 0 && errno != EEXIST)))
        error_errno(&db->failure, "cannot make %s", db->path);
    if (fd >= 0)
        unlink(draft);
    free(draft);
}

static void check_format(struct db *db, int64_t version)
{
    if (has_failed(db) || version == FORMAT_VERSION)
        return;
    if (version > FORMAT_VERSION)
        error_set(&db->failure, ERR_DB,
                  "%s has format %lld, and this Railyard knows only %d; install a newer one",
                  db->path, (long long)version, FORMAT_VERSION);
    else
        error_set(&db->failure, ERR_DB, "%s is not a Railyard database", db->path);
}

static void find_tables(struct db *db)
{
    sqlite3_stmt *names = sql_prepare(db, "SELECT name FROM sqlite_master WHERE type = 'table' AND "
                                          "name NOT IN ('history', 'history_rows')");

    while (sql_next(db, names)) {
        const char *name = sql_text(db, names, 0);
        struct error unknown;
        const struct table *table = name ? table_find(name, &unknown) : NULL;

        if (table)
            db->tables[table->index].in_file = true;
    }
    sqlite3_finalize(names);
}

static void begin(struct db *db, const char *statements)
{
    connect_to(db, db->path);
    sql_run(db, statements);
    check_format(db, ask_number(db, "PRAGMA user_version"));
}

static void start(struct db *db)
{
    begin(db, db->mode == DB_WRITE ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE" : "BEGIN");
    if (db->mode == DB_READ && sqlite3_extended_errcode(db->sql) == SQLITE_IOERR_SHMSIZE) {
        /* The disk has no room for the index that readers share. One reader needs none. */
        disconnect(db);
        db->failure.kind = ERR_NONE;
        begin(db, "PRAGMA locking_mode = EXCLUSIVE; BEGIN");
    }
    find_tables(db);
}

struct db *db_open(const char *folder, enum db_mode mode, struct error *err)
{
    struct db *db = xcalloc(1, sizeof(*db));

    db->path = xasprintf("%s/railyard.db", folder);
    db->mode = mode;
    if (faccessat(AT_FDCWD, db->path, mode == DB_WRITE ? R_OK | W_OK : R_OK, AT_EACCESS) == 0) {
        start(db);
    } else if (errno != ENOENT) {
        error_errno(&db->failure, "cannot open %s", db->path);
    } else if (mode == DB_WRITE) {
        make_file(db, folder);
        if (!has_failed(db))
            start(db);
    }
    db->change = ask_number(db, "SELECT max(id) FROM history") + 1;
    db->last_order = db->change << 32;
    if (db_status(db, err) == 0)
        return db;
    db_close(db);
    return NULL;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    if (db->attachment)
        db->release_attachment(db->attachment);
    for (int i = 0; i < TABLE_COUNT; i++)
        table_cache_free(&db->tables[i]);
    disconnect(db);
    HASH_CLEAR(hh, db->noted);
    free(db->notes.items);
    free(db->touched.items);
    pool_free(&db->pool);
    free(db->path);
    free(db);
}

int db_status(const struct db *db, struct error *err)
{
    if (!has_failed(db))
        return 0;
    *err = db->failure;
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

PRINTF_LIKE(3, 0)
static void add_note(struct db *db, bool fault, const char *format, va_list args)
{
    char *text = xvasprintf(format, args);
    struct noted *noted;

    HASH_FIND_STR(db->noted, text, noted);
    if (!noted) {
        const char *kept = pool_text(&db->pool, text);

        noted = pool_alloc(&db->pool, sizeof(*noted));
        HASH_ADD_KEYPTR(hh, db->noted, kept, strlen(kept), noted);
        *APPEND(&db->notes) = (struct note){ fault, kept };
    }
    free(text);
}

void db_warn(struct db *db, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_note(db, false, format, args);
    va_end(args);
}

void db_fault(struct db *db, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_note(db, true, format, args);
    va_end(args);
}

const struct notes *db_notes(const struct db *db)
{
    return &db->notes;
}

size_t db_fault_count(const struct db *db)
{
    size_t count = 0;

    FOR_EACH (note, &db->notes)
        count += note->fault;
    return count;
}

void db_excuse_faults(struct db *db)
{
    FOR_EACH (note, &db->notes) {
        if (note->fault)
            *note = (struct note){ false, pool_printf(&db->pool, "skipped: %s", note->text) };
    }
}
