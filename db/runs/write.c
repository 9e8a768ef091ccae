/* Records runs, and prunes old ones. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "db/runs/internal.h"

enum { LONGEST_INLINE = 64 << 10 };

static sqlite3_stmt *prepared(struct runs *runs, sqlite3_stmt **statement, const char *text)
{
    if (!*statement)
        *statement = sql_prepare(&runs->sql, text);
    return *statement;
}

static void begin_writing(struct runs *runs)
{
    if (!runs->is_in_batch)
        sql_run(&runs->sql, "BEGIN IMMEDIATE");
}

int runs_begin_batch(struct runs *runs, struct error *err)
{
    begin_writing(runs);
    runs->is_in_batch = true;
    return runs_finish(runs, err);
}

int runs_end_batch(struct runs *runs, struct error *err)
{
    runs->is_in_batch = false;
    return runs_finish(runs, err);
}

int runs_begin(struct runs *runs, struct run_record *run, const struct strlist *nodes,
               struct error *err)
{
    char *request = run_request_encode(&run->request);
    sqlite3_stmt *statement;
    int64_t id = 0;

    begin_writing(runs);
    statement = prepared(runs, &runs->add_run,
                         "INSERT INTO runs (verb, user, command, request, dry, began, phase, "
                         "command_line) VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    sql_bind(&runs->sql, statement, "ttttidtt", run->subcommand, run->user, run->command, request,
             (int64_t)run->dry, run->began, run->phase, run->command_line);
    sql_next(&runs->sql, statement);
    free(request);
    run->id = sqlite3_last_insert_rowid(runs->sql.connection);
    statement = prepared(runs, &runs->add_node,
                         "INSERT INTO nodes (run, node, result) VALUES (?, ?, '" RUNS_WAITING "')");
    FOR_EACH (node, nodes) {
        sql_bind(&runs->sql, statement, "it", run->id, *node);
        sql_next(&runs->sql, statement);
    }
    owed_begin(runs, run);
    if (!runs->sql.failure.kind && runs_mark_running(runs, run->id, true, &runs->sql.failure) == 0)
        id = run->id;
    if (runs_finish(runs, err) == 0)
        return 0;
    runs_release(runs, id); /* The next run gets the same number. */
    return -1;
}

void runs_release(struct runs *runs, int64_t run)
{
    struct error at_the_close;

    if (run)
        (void)runs_mark_running(runs, run, false, &at_the_close);
}

static int spool_output(const struct runs *runs, int64_t run, const struct node_record *node,
                        struct error *err)
{
    char *top = xasprintf("%s/runs", runs->dir), *dir = runs_output_path(runs, run, NULL),
         *path = runs_output_path(runs, run, node->node);
    int fd = -1, result = -1;

    if (file_make_dir(top, 0700, err) == 0 && file_make_dir(dir, 0700, err) == 0) {
        fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        result = fd < 0 ? -1 : file_write_all(fd, node->output.data, node->output.length);
        if ((fd >= 0 && close(fd) < 0) || result < 0)
            result = error_errno(err, "cannot write %s", path);
    }
    if (result < 0 && fd >= 0)
        unlink(path);
    free(top);
    free(dir);
    free(path);
    return result;
}

static void amend(struct runs *runs, int64_t run, const struct node_record *node)
{
    sqlite3_stmt *query =
        sql_prepare(&runs->sql, "SELECT report FROM nodes WHERE run = ? AND node = ?");
    struct buffer text = { 0 };
    json_t *report = NULL;

    sql_bind(&runs->sql, query, "it", run, node->node);
    if (sql_next(&runs->sql, query))
        report = json_loads((const char *)sqlite3_column_text(query, 0), 0, NULL);
    sqlite3_finalize(query);
    if (json_is_object(report)) {
        json_put_if_set(report, "result", node->result);
        json_put_if_set(report, "cause", node->cause);
        json_put_if_set(report, "failure", failure_name(node->failure));
        json_append_to(&text, report);
    }
    sql_run_with(&runs->sql,
                 "UPDATE nodes SET result = ?, cause = ?, failure = ?, report = ? WHERE run = ? "
                 "AND node = ?",
                 "ttttit", node->result, node->cause, failure_name(node->failure), text.data, run,
                 node->node);
    json_decref(report);
    buffer_free(&text);
}

int runs_update(struct runs *runs, const struct run_record *run, const struct node_records *nodes,
                struct error *err)
{
    struct error shown_on_reading;
    sqlite3_stmt *statement;

    FOR_EACH (node, nodes)
        if (node->output.length > LONGEST_INLINE)
            (void)spool_output(runs, run->id, node, &shown_on_reading);
    begin_writing(runs);
    statement = prepared(runs, &runs->update_node,
                         "UPDATE nodes SET result = ?, cause = ?, last_line = ?, "
                         "began = nullif(?, 0), ended = nullif(?, 0), report = ?, "
                         "output = ?, failure = ? WHERE run = ? AND node = ?");
    FOR_EACH (node, nodes) {
        if (node->kind == RECORD_AMENDMENT)
            amend(runs, run->id, node);
        if (node->kind == RECORD_AMENDMENT || node->kind == RECORD_GATE_PASSED)
            continue;
        sql_bind(&runs->sql, statement, "tttddtbtit", node->result, node->cause, node->last_line,
                 node->began, node->ended, node->report,
                 node->output.length > LONGEST_INLINE ? NULL : &node->output,
                 failure_name(node->failure), run->id, node->node);
        sql_next(&runs->sql, statement);
    }
    owed_update(runs, run, nodes);
    drift_update(runs, run, nodes);
    statement = prepared(runs, &runs->update_run,
                         "UPDATE runs SET ended = nullif(?, 0), phase = ?, events = ?, "
                         "output_bytes = ? WHERE id = ?");
    sql_bind(&runs->sql, statement, "dttii", run->ended, run->phase, run->events, run->output_bytes,
             run->id);
    sql_next(&runs->sql, statement);
    return runs_finish(runs, err);
}

int runs_rename_node(struct runs *runs, const char *old, const char *new, struct error *err)
{
    sqlite3_stmt *query;

    sql_run(&runs->sql, "BEGIN IMMEDIATE");
    query = sql_prepare(&runs->sql, "SELECT id FROM runs CROSS JOIN nodes ON run = id AND node = ? "
                                    "WHERE report NOTNULL AND output ISNULL");
    sql_bind(&runs->sql, query, "t", old);
    while (sql_next(&runs->sql, query)) {
        char *from = runs_output_path(runs, sqlite3_column_int64(query, 0), old);
        char *to = runs_output_path(runs, sqlite3_column_int64(query, 0), new);

        if (rename(from, to) < 0 && errno != ENOENT)
            error_errno(&runs->sql.failure, "cannot rename %s", from);
        free(from);
        free(to);
    }
    sqlite3_finalize(query);
    sql_run_with(
        &runs->sql,
        "UPDATE OR REPLACE nodes SET node = ? WHERE node = ? AND run IN (SELECT id FROM runs)",
        "tt", new, old);
    sql_run_with(&runs->sql, "UPDATE OR REPLACE owed SET node = ? WHERE node = ?", "tt", new, old);
    sql_run_with(&runs->sql, "UPDATE OR REPLACE drift SET node = ? WHERE node = ?", "tt", new, old);
    return runs_finish(runs, err);
}

bool runs_has_room(const struct runs *runs, size_t bytes)
{
    return file_system_has_room(runs->lock, (double)bytes);
}

static int remove_output(const struct runs *runs, int64_t run, struct error *err)
{
    char *path = runs_output_path(runs, run, NULL);
    DIR *dir = opendir(path);
    const struct dirent *entry;
    int result;

    while (dir && (entry = readdir(dir)))
        if (entry->d_name[0] != '.' && unlinkat(dirfd(dir), entry->d_name, 0) < 0)
            break;
    if (dir)
        closedir(dir);
    result = rmdir(path) < 0 && errno != ENOENT ? error_errno(err, "cannot remove %s", path) : 0;
    free(path);
    return result;
}

/* Removes a limited number of runs per call. Every new run prunes, and other commands must not wait
 * long for the file. */
int runs_prune(struct runs *runs, double before, struct error *err)
{
    sqlite3_stmt *query = sql_prepare(
        &runs->sql,
        "SELECT id FROM runs WHERE began < ? UNION SELECT id FROM (SELECT id, sum(output_bytes)"
        " OVER (ORDER BY id DESC) AS kept FROM runs WHERE output_bytes > 65536)"
        " WHERE kept > 4 << 30 ORDER BY id LIMIT 200");
    struct {
        int64_t *items;
        size_t count;
    } old = { 0 };

    sql_bind(&runs->sql, query, "d", before);
    while (sql_next(&runs->sql, query))
        if (!runs_is_running(runs, sqlite3_column_int64(query, 0)))
            *APPEND(&old) = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    FOR_EACH (run, &old) {
        if (runs->sql.failure.kind || remove_output(runs, *run, &runs->sql.failure) < 0)
            break;
        sql_run(&runs->sql, "BEGIN IMMEDIATE");
        sql_run_with(&runs->sql, "DELETE FROM nodes WHERE run = ?", "i", *run);
        sql_run_with(&runs->sql, "DELETE FROM runs WHERE id = ?", "i", *run);
        sql_run(&runs->sql, "COMMIT");
    }
    free(old.items);
    return runs_finish(runs, err) < 0 ? -1 : (int)old.count;
}
