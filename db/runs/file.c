/* Opens, creates and locks runs.db. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/content/digest.h"
#include "common/file.h"
#include "db/runs/internal.h"

enum { FORMAT_VERSION = 2 };

/* The schema of format 1. A new file starts with it, and upgrade.c adds the rest. If a node has a
 * report but its output is NULL, the output is in a separate file. */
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

int runs_finish(struct runs *runs, struct error *err)
{
    if (runs->sql.connection && !runs->is_in_batch && !sqlite3_get_autocommit(runs->sql.connection))
        sql_run(&runs->sql, "COMMIT");
    if (!runs->sql.failure.kind)
        return 0;
    /* If the rollback fails too, closing the connection rolls back. */
    if (runs->sql.connection && !sqlite3_get_autocommit(runs->sql.connection))
        (void)sqlite3_exec(runs->sql.connection, "ROLLBACK", NULL, NULL, NULL);
    *err = runs->sql.failure;
    runs->sql.failure.kind = ERR_NONE;
    return -1;
}

/* Locks or unlocks one byte of runs.lock. Byte 0 is locked while runs.db is being opened or
 * created, and byte N while run N is running. */
static int lock_byte(const struct runs *runs, int command, short type, int64_t byte)
{
    return fcntl(runs->lock, command,
                 &(struct flock){ .l_type = type, .l_start = byte, .l_len = 1 });
}

int runs_mark_running(struct runs *runs, int64_t run, bool running, struct error *err)
{
    if (lock_byte(runs, F_OFD_SETLK, running ? F_WRLCK : F_UNLCK, run) < 0)
        return error_errno(err, "cannot lock %s/runs.lock", runs->dir);
    return 0;
}

bool runs_is_running(const struct runs *runs, int64_t run)
{
    struct flock probe = { .l_type = F_RDLCK, .l_start = run, .l_len = 1 };

    /* Use F_GETLK rather than F_OFD_GETLK, so that this handle's own locks are seen too. */
    return fcntl(runs->lock, F_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

char *runs_output_path(const struct runs *runs, int64_t run, const char *node)
{
    return xasprintf("%s/runs/%" PRId64 "%s%s", runs->dir, run, node ? "/" : "",
                     node ? digest_of_text(node).text : "");
}

static void check_format(struct runs *runs, bool writes)
{
    struct sql *sql = &runs->sql;
    int64_t format = sql_format(sql, FORMAT_VERSION);
    struct error failure;

    if (!writes && sql_retry_alone(sql))
        format = sql_format(sql, FORMAT_VERSION);
    if (!format && !writes) {
        sql_disconnect(sql);
        return;
    }
    sql_run(sql, "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON");
    if (!format)
        sql_run(sql, first_schema);
    if (format >= FORMAT_VERSION || sql_has_failed(sql))
        return;
    runs_upgrade(runs, false);
    if (runs_finish(runs, &failure) == 0)
        return;
    if (writes || failure.kind == ERR_TIMEOUT || sql->is_damaged)
        sql->failure = failure;
    else /* the file cannot be written, as on a full disk */
        runs_upgrade(runs, true);
}

static int lock_for_opening(const struct runs *runs, const char *path, struct error *err)
{
    double deadline = clock_now() + runs->sql.busy_timeout / 1000.0;

    while (lock_byte(runs, F_OFD_SETLK, F_WRLCK, 0) < 0) {
        if (errno != EAGAIN && errno != EACCES)
            return error_errno(err, "cannot lock %s", path);
        if (clock_now() >= deadline)
            return error_set(err, ERR_TIMEOUT, "%s: another command has locked it", path);
        (void)poll(NULL, 0, 1);
    }
    return 0;
}

/* Connects to runs.db. A writer creates the file itself, because SQLite would make it readable by
 * others. */
static int connect_to(struct runs *runs, bool writes, struct error *err)
{
    if (writes ? mknod(runs->sql.path, S_IFREG | 0600, 0) < 0 && errno != EEXIST
               : access(runs->sql.path, F_OK) < 0)
        return !writes && errno == ENOENT ? 0 : error_errno(err, "cannot open %s", runs->sql.path);
    sql_connect(&runs->sql, runs->sql.path);
    check_format(runs, writes);
    return runs_finish(runs, err);
}

static int open_locked(struct runs *runs, bool writes, struct error *err)
{
    char *path = xasprintf("%s/runs.lock", runs->dir);
    int result = writes ? file_make_dir(runs->dir, 0700, err) : 0;

    if (result == 0) {
        runs->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (runs->lock < 0)
            result = !writes && errno == ENOENT ? 0 : error_errno(err, "cannot open %s", path);
        else if (lock_for_opening(runs, path, err) < 0 || connect_to(runs, writes, err) < 0 ||
                 runs_mark_running(runs, 0, false, err) < 0)
            result = -1;
    }
    free(path);
    return result;
}

static struct runs *open_with(const char *dir, bool writes, int busy_timeout, struct error *err)
{
    struct runs *runs = xcalloc(1, sizeof(*runs));

    runs->dir = xstrdup(dir);
    runs->sql.path = xasprintf("%s/runs.db", dir);
    runs->sql.busy_timeout = busy_timeout;
    runs->sql.hint = "move it away, and the next run makes a new one; the records of runs, "
                     "of owed work and of drift are then lost";
    runs->lock = -1;
    if (open_locked(runs, writes, err) == 0)
        return runs;
    runs_close(runs);
    return NULL;
}

struct runs *runs_open(const char *dir, bool writes, struct error *err)
{
    return open_with(dir, writes, RUNS_BUSY_TIMEOUT_MS, err);
}

struct runs *runs_open_with_timeout(const char *dir, int milliseconds, struct error *err)
{
    return open_with(dir, true, milliseconds, err);
}

void runs_set_busy_timeout(struct runs *runs, int milliseconds)
{
    sql_set_busy_timeout(&runs->sql, milliseconds);
}

bool runs_has_moved(const struct runs *runs)
{
    return sql_has_moved(runs->sql.connection);
}

void runs_close(struct runs *runs)
{
    if (!runs)
        return;
    sqlite3_finalize(runs->add_run);
    sqlite3_finalize(runs->add_node);
    sqlite3_finalize(runs->update_run);
    sqlite3_finalize(runs->update_node);
    sqlite3_finalize(runs->find_drift);
    sql_disconnect(&runs->sql);
    if (runs->lock >= 0)
        close(runs->lock);
    free(runs->covered.items);
    free(runs->dir);
    free(runs->sql.path);
    free(runs);
}
