#include "db/sql.h"

#include <string.h>

#include "common/buffer.h"
#include "common/file.h"
#include "common/text.h"
#include "db/host_lock.h"

static struct {
    bool is_wanted;
    sqlite3 *connection;
    int host_lock;
    char *path;
} kept;

bool sql_has_failed(const struct sql *sql)
{
    return sql->failure.kind != ERR_NONE;
}

static bool is_usable(const struct sql *sql)
{
    return sql->connection && !sql_has_failed(sql);
}

void sql_note_damage(struct sql *sql, const char *cause)
{
    sql->is_damaged = true;
    error_format(&sql->failure, ERR_DB, "%s is damaged (%.200s); %s", sql->path, cause, sql->hint);
}

static void check(struct sql *sql, int code)
{
    int cause;

    if (code == SQLITE_OK || code == SQLITE_DONE || sql_has_failed(sql))
        return;
    cause =
        code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(sql->connection) : 0;
    if (code == SQLITE_BUSY && sql->busy_timeout < 1000)
        error_set(&sql->failure, ERR_TIMEOUT, "%s: another command has locked it", sql->path);
    else if (code == SQLITE_BUSY)
        error_set(&sql->failure, ERR_TIMEOUT, "%s: another command has kept it locked for %d s",
                  sql->path, sql->busy_timeout / 1000);
    else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        sql_note_damage(sql, sqlite3_errmsg(sql->connection));
    else
        error_set(&sql->failure, ERR_DB, "%s: %s%s%s", sql->path, sqlite3_errmsg(sql->connection),
                  cause ? ": " : "", cause ? strerror(cause) : "");
}

void sql_connect(struct sql *sql, const char *file)
{
    static bool is_configured;

    /* Without its statistics, SQLite takes no lock for each allocation. */
    if (!is_configured)
        (void)sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    is_configured = true;
    if (sql_has_failed(sql) ||
        host_lock_take(file, sql->busy_timeout, &sql->host_lock, &sql->failure) < 0)
        return;
    check(sql, sqlite3_open_v2(file, &sql->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                               NULL));
    if (!sql->connection)
        file_close(&sql->host_lock);
    sql_set_busy_timeout(sql, sql->busy_timeout);
}

void sql_set_busy_timeout(struct sql *sql, int milliseconds)
{
    sql->busy_timeout = milliseconds;
    if (is_usable(sql))
        check(sql, sqlite3_busy_timeout(sql->connection, milliseconds));
}

bool sql_retry_alone(struct sql *sql)
{
    int code = sql_has_failed(sql) ? sqlite3_extended_errcode(sql->connection) : SQLITE_OK;

    if (code != SQLITE_IOERR_SHMSIZE && code != SQLITE_IOERR_SHMOPEN)
        return false;
    sql_disconnect(sql);
    sql->failure.kind = ERR_NONE;
    sql_connect(sql, sql->path);
    sql->is_alone = true;
    sql_run(sql, "PRAGMA locking_mode = EXCLUSIVE");
    return true;
}

static void close_connection(sqlite3 **connection, int *host_lock)
{
    if (!*connection)
        return;
    sqlite3_close(*connection);
    *connection = NULL;
    file_close(host_lock);
}

void sql_disconnect(struct sql *sql)
{
    close_connection(&sql->connection, &sql->host_lock);
}

bool sql_has_moved(sqlite3 *connection)
{
    int has_moved = 0;

    return sqlite3_file_control(connection, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved) !=
               SQLITE_OK ||
           has_moved;
}

static void close_kept(void)
{
    close_connection(&kept.connection, &kept.host_lock);
    free(kept.path);
    kept.path = NULL;
}

void sql_keep_connection(bool keeps)
{
    kept.is_wanted = keeps;
    if (!keeps)
        close_kept();
}

void sql_connect_again(struct sql *sql)
{
    if (kept.connection && text_equal(kept.path, sql->path) && !sql_has_moved(kept.connection)) {
        sql->connection = kept.connection;
        sql->host_lock = kept.host_lock;
        kept.connection = NULL;
    }
    close_kept();
    if (sql->connection)
        sql_set_busy_timeout(sql, sql->busy_timeout);
    else
        sql_connect(sql, sql->path);
}

void sql_put_away(struct sql *sql)
{
    if (kept.is_wanted && !kept.connection && !sql->is_alone && is_usable(sql)) {
        if (!sqlite3_get_autocommit(sql->connection))
            sql_run(sql, "ROLLBACK");
        if (!sql_has_failed(sql)) {
            kept.connection = sql->connection;
            kept.host_lock = sql->host_lock;
            kept.path = xstrdup(sql->path);
            sql->connection = NULL;
        }
    }
    sql_disconnect(sql);
}

int64_t sql_format(struct sql *sql, int newest)
{
    int64_t version = sql_ask_number(sql, "PRAGMA user_version");

    if (version > newest)
        error_set(&sql->failure, ERR_DB,
                  "%s has format %lld, and this Railyard knows only %d; install a newer one",
                  sql->path, (long long)version, newest);
    return version;
}

void sql_run(struct sql *sql, const char *text)
{
    if (is_usable(sql))
        check(sql, sqlite3_exec(sql->connection, text, NULL, NULL, NULL));
}

int64_t sql_ask_number(struct sql *sql, const char *query)
{
    sqlite3_stmt *statement = sql_prepare(sql, query);
    int64_t number = sql_next(sql, statement) ? sqlite3_column_int64(statement, 0) : 0;

    sqlite3_finalize(statement);
    return number;
}

sqlite3_stmt *sql_prepare(struct sql *sql, const char *text)
{
    sqlite3_stmt *statement = NULL;

    if (is_usable(sql))
        check(sql, sqlite3_prepare_v2(sql->connection, text, -1, &statement, NULL));
    return statement;
}

void sql_bind_text(struct sql *sql, sqlite3_stmt *statement, int place, const char *text)
{
    if (is_usable(sql))
        check(sql, sqlite3_bind_text(statement, place, text, -1, SQLITE_STATIC));
}

static int bind_bytes(sqlite3_stmt *statement, int place, const struct buffer *bytes)
{
    return bytes ? sqlite3_bind_blob64(statement, place, buffer_text(bytes), bytes->length,
                                       SQLITE_STATIC)
                 : sqlite3_bind_null(statement, place);
}

static void bind_all(struct sql *sql, sqlite3_stmt *statement, const char *kinds, va_list values)
{
    for (int place = 1; is_usable(sql) && *kinds; place++, kinds++) {
        if (*kinds == 'i')
            check(sql, sqlite3_bind_int64(statement, place, va_arg(values, int64_t)));
        else if (*kinds == 'd')
            check(sql, sqlite3_bind_double(statement, place, va_arg(values, double)));
        else if (*kinds == 'b')
            check(sql, bind_bytes(statement, place, va_arg(values, const struct buffer *)));
        else
            sql_bind_text(sql, statement, place, va_arg(values, const char *));
    }
}

void sql_bind(struct sql *sql, sqlite3_stmt *statement, const char *kinds, ...)
{
    va_list values;

    va_start(values, kinds);
    bind_all(sql, statement, kinds, values);
    va_end(values);
}

void sql_run_with(struct sql *sql, const char *text, const char *kinds, ...)
{
    sqlite3_stmt *statement = sql_prepare(sql, text);
    va_list values;

    va_start(values, kinds);
    bind_all(sql, statement, kinds, values);
    va_end(values);
    sql_next(sql, statement);
    sqlite3_finalize(statement);
}

bool sql_next(struct sql *sql, sqlite3_stmt *statement)
{
    int code = statement && is_usable(sql) ? sqlite3_step(statement) : SQLITE_DONE;

    if (code == SQLITE_ROW)
        return true;
    check(sql, code);
    sqlite3_reset(statement);
    return false;
}
