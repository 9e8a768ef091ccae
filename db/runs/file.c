/* Opens and makes runs.db, and runs its statements. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/content/digest.h"
#include "common/file.h"
#include "db/runs/internal.h"

enum { FORMAT_VERSION = 1, WAIT_FOR_WRITERS_MS = 5000 };

/* An output that is NULL beside a report lies in a file. */
static const char first_schema[] =
    "PRAGMA auto_vacuum = FULL;"
    "BEGIN;"
    "CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, verb TEXT NOT NULL,"
    " user TEXT NOT NULL, command TEXT NOT NULL, request TEXT, dry INTEGER NOT NULL,"
    " began REAL NOT NULL, ended REAL, phase TEXT, events TEXT,"
    " output_bytes INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX runs_by_age ON runs (began);"
    "CREATE INDEX large_runs ON runs (id, output_bytes) WHERE output_bytes > 65536;"
    "CREATE TABLE nodes (run INTEGER NOT NULL, node TEXT NOT NULL, result TEXT NOT NULL,"
    " cause TEXT, last_line TEXT, began REAL, ended REAL, report TEXT, output BLOB,"
    " UNIQUE (run, node));"
    "PRAGMA user_version = 1;"
    "COMMIT;"
    "PRAGMA journal_mode = WAL;";

static bool is_usable(const struct runs *runs)
{
    return runs->sql && !runs->failure.kind;
}

static void check(struct runs *runs, int code)
{
    if (code != SQLITE_OK && code != SQLITE_DONE && !runs->failure.kind)
        error_set(&runs->failure, ERR_DB, "%s: %s", runs->path, sqlite3_errmsg(runs->sql));
}

void runs_execute(struct runs *runs, const char *text)
{
    if (is_usable(runs))
        check(runs, sqlite3_exec(runs->sql, text, NULL, NULL, NULL));
}

sqlite3_stmt *runs_prepare(struct runs *runs, const char *text)
{
    sqlite3_stmt *statement = NULL;

    if (is_usable(runs))
        check(runs, sqlite3_prepare_v2(runs->sql, text, -1, &statement, NULL));
    return statement;
}

static int bind_bytes(sqlite3_stmt *statement, int place, const struct buffer *bytes)
{
    return bytes ? sqlite3_bind_blob64(statement, place, buffer_text(bytes), bytes->length,
                                       SQLITE_STATIC)
                 : sqlite3_bind_null(statement, place);
}

void runs_bind(struct runs *runs, sqlite3_stmt *statement, const char *kinds, ...)
{
    va_list values;

    va_start(values, kinds);
    for (int place = 1; is_usable(runs) && *kinds; place++, kinds++) {
        if (*kinds == 'i')
            check(runs, sqlite3_bind_int64(statement, place, va_arg(values, int64_t)));
        else if (*kinds == 'd')
            check(runs, sqlite3_bind_double(statement, place, va_arg(values, double)));
        else if (*kinds == 'b')
            check(runs, bind_bytes(statement, place, va_arg(values, const struct buffer *)));
        else
            check(runs, sqlite3_bind_text(statement, place, va_arg(values, const char *), -1,
                                          SQLITE_STATIC));
    }
    va_end(values);
}

bool runs_step(struct runs *runs, sqlite3_stmt *statement)
{
    int code = is_usable(runs) ? sqlite3_step(statement) : SQLITE_DONE;

    if (code == SQLITE_ROW)
        return true;
    check(runs, code);
    sqlite3_reset(statement);
    return false;
}

int runs_finish(struct runs *runs, struct error *err)
{
    if (runs->sql && !sqlite3_get_autocommit(runs->sql))
        runs_execute(runs, "COMMIT");
    if (!runs->failure.kind)
        return 0;
    /* If this fails too, closing the handle does the same. */
    if (runs->sql && !sqlite3_get_autocommit(runs->sql))
        (void)sqlite3_exec(runs->sql, "ROLLBACK", NULL, NULL, NULL);
    *err = runs->failure;
    runs->failure.kind = ERR_NONE;
    return -1;
}

/* Byte 0 is held while the file is opened or made. */
static int lock_byte(const struct runs *runs, int command, short type, int64_t byte)
{
    return fcntl(runs->lock, command,
                 &(struct flock){ .l_type = type, .l_start = byte, .l_len = 1 });
}

int runs_mark_going(struct runs *runs, int64_t run, bool going, struct error *err)
{
    if (lock_byte(runs, F_OFD_SETLK, going ? F_WRLCK : F_UNLCK, run) < 0)
        return error_errno(err, "cannot lock %s/runs.lock", runs->folder);
    return 0;
}

bool runs_is_going(const struct runs *runs, int64_t run)
{
    struct flock probe = { .l_type = F_RDLCK, .l_start = run, .l_len = 1 };

    /* Asked in the process's name, so that the locks of this very handle count too. */
    return fcntl(runs->lock, F_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

char *runs_output_path(const struct runs *runs, int64_t run, const char *node)
{
    return xasprintf("%s/runs/%" PRId64 "%s%s", runs->folder, run, node ? "/" : "",
                     node ? digest_of_text(node).text : "");
}

static void check_format(struct runs *runs, bool writes)
{
    sqlite3_stmt *query = runs_prepare(runs, "PRAGMA user_version");
    int version = runs_step(runs, query) ? sqlite3_column_int(query, 0) : 0;

    sqlite3_finalize(query);
    if (version > FORMAT_VERSION) {
        error_set(&runs->failure, ERR_DB,
                  "%s has format %d, and this Railyard knows only %d; install a newer one",
                  runs->path, version, FORMAT_VERSION);
    } else if (!version && writes) {
        runs_execute(runs, first_schema);
    } else if (!version) {
        sqlite3_close(runs->sql);
        runs->sql = NULL;
    }
}

/* The file is made here, since SQLite would let others read it. */
static int connect_to(struct runs *runs, bool writes, struct error *err)
{
    if (writes ? mknod(runs->path, S_IFREG | 0600, 0) < 0 && errno != EEXIST
               : access(runs->path, F_OK) < 0)
        return !writes && errno == ENOENT ? 0 : error_errno(err, "cannot open %s", runs->path);
    check(runs, sqlite3_open_v2(runs->path, &runs->sql, SQLITE_OPEN_READWRITE, NULL));
    if (is_usable(runs))
        check(runs, sqlite3_busy_timeout(runs->sql, WAIT_FOR_WRITERS_MS));
    check_format(runs, writes);
    runs_execute(runs, "PRAGMA synchronous = NORMAL");
    return runs_finish(runs, err);
}

static int open_locked(struct runs *runs, bool writes, struct error *err)
{
    char *path = xasprintf("%s/runs.lock", runs->folder);
    int result = writes ? file_make_folder(runs->folder, 0700, err) : 0;

    if (result == 0) {
        runs->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (runs->lock < 0)
            result = !writes && errno == ENOENT ? 0 : error_errno(err, "cannot open %s", path);
        else if (lock_byte(runs, F_OFD_SETLKW, F_WRLCK, 0) < 0)
            result = error_errno(err, "cannot lock %s", path);
        else if (connect_to(runs, writes, err) < 0 || runs_mark_going(runs, 0, false, err) < 0)
            result = -1;
    }
    free(path);
    return result;
}

struct runs *runs_open(const char *folder, bool writes, struct error *err)
{
    struct runs *runs = xcalloc(1, sizeof(*runs));

    runs->folder = xstrdup(folder);
    runs->path = xasprintf("%s/runs.db", folder);
    runs->lock = -1;
    if (open_locked(runs, writes, err) == 0)
        return runs;
    runs_close(runs);
    return NULL;
}

void runs_close(struct runs *runs)
{
    if (!runs)
        return;
    sqlite3_close(runs->sql);
    if (runs->lock >= 0)
        close(runs->lock);
    free(runs->folder);
    free(runs->path);
    free(runs);
}
