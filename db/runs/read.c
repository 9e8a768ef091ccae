/* Reads the records of runs and of their nodes from runs.db. */
#include "common/file.h"
#include "db/runs/internal.h"

char *runs_text_at(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);

    return text ? xstrdup(text) : NULL;
}

static bool has_ended_since(struct runs *runs, int64_t run)
{
    sqlite3_stmt *query = sql_prepare(&runs->sql, "SELECT 1 FROM runs WHERE id = ? AND ended");
    bool ended;

    sql_bind(&runs->sql, query, "i", run);
    ended = sql_next(&runs->sql, query);
    sqlite3_finalize(query);
    return ended;
}

int runs_find(struct runs *runs, const struct run_filter *filter, struct run_records *found,
              struct error *err)
{
    sqlite3_stmt *query = sql_prepare(
        &runs->sql,
        "SELECT id, verb, user, command, request, dry, began, ended, phase, events FROM runs "
        "WHERE (?1 = 0 OR id = ?1) AND (?2 IS NULL OR verb = ?2) AND (?3 IS NULL OR user = ?3)"
        " AND (?4 IS NULL OR EXISTS (SELECT 1 FROM nodes WHERE run = id AND node = ?4))"
        " AND NOT (?5 AND dry) ORDER BY id DESC LIMIT ?6");

    sql_bind(&runs->sql, query, "itttii", filter->id, filter->subcommand, filter->user,
             filter->node, (int64_t)filter->not_dry,
             filter->most ? (int64_t)filter->most : (int64_t)-1);
    while (sql_next(&runs->sql, query)) {
        *APPEND(found) = (struct run_record){
            .id = sqlite3_column_int64(query, 0),
            .subcommand = runs_text_at(query, 1),
            .user = runs_text_at(query, 2),
            .command = runs_text_at(query, 3),
            .dry = sqlite3_column_int(query, 5),
            .began = sqlite3_column_double(query, 6),
            .ended = sqlite3_column_double(query, 7),
            .phase = runs_text_at(query, 8),
            .events = runs_text_at(query, 9),
        };
        run_request_decode((const char *)sqlite3_column_text(query, 4),
                           &found->items[found->count - 1].request);
    }
    sqlite3_finalize(query);
    FOR_EACH (run, found)
        run->state = run->ended > 0 ? RUN_ENDED
                     : runs_is_running(runs, run->id) || has_ended_since(runs, run->id)
                         ? RUN_RUNNING
                         : RUN_ABANDONED;
    return runs_finish(runs, err);
}

int runs_command_line(struct runs *runs, int64_t run, char **line, struct error *err)
{
    sqlite3_stmt *query = sql_prepare(&runs->sql, "SELECT command_line FROM runs WHERE id = ?");

    sql_bind(&runs->sql, query, "i", run);
    *line = sql_next(&runs->sql, query) ? runs_text_at(query, 0) : NULL;
    sqlite3_finalize(query);
    return runs_finish(runs, err);
}

int runs_nodes(struct runs *runs, int64_t run, struct node_records *nodes, struct error *err)
{
    sqlite3_stmt *query =
        sql_prepare(&runs->sql, "SELECT node, result, cause, last_line, began, ended, failure "
                                "FROM nodes WHERE run = ? ORDER BY node");

    sql_bind(&runs->sql, query, "i", run);
    while (sql_next(&runs->sql, query))
        *APPEND(nodes) = (struct node_record){
            runs_text_at(query, 0),
            runs_text_at(query, 1),
            runs_text_at(query, 2),
            runs_text_at(query, 3),
            sqlite3_column_double(query, 4),
            sqlite3_column_double(query, 5),
            .failure = failure_from_name((const char *)sqlite3_column_text(query, 6)),
        };
    sqlite3_finalize(query);
    return runs_finish(runs, err);
}

int runs_load_node(struct runs *runs, int64_t run, struct node_record *node, struct error *err)
{
    sqlite3_stmt *query =
        sql_prepare(&runs->sql, "SELECT report, output FROM nodes WHERE run = ? AND node = ?");
    char *path = NULL;
    int result;

    sql_bind(&runs->sql, query, "it", run, node->node);
    if (sql_next(&runs->sql, query)) {
        const void *output = sqlite3_column_blob(query, 1);

        node->report = runs_text_at(query, 0);
        buffer_add(&node->output, output, (size_t)sqlite3_column_bytes(query, 1));
        if (node->report && sqlite3_column_type(query, 1) == SQLITE_NULL)
            path = runs_output_path(runs, run, node->node);
    }
    sqlite3_finalize(query);
    result = runs_finish(runs, err);
    if (result == 0 && path)
        result = file_read(path, FILE_INPUT_LIMIT, &node->output, err);
    free(path);
    return result;
}

void run_record_free(struct run_record *run)
{
    free(run->subcommand);
    free(run->user);
    free(run->command);
    free(run->command_line);
    run_request_free(&run->request);
    free(run->phase);
    free(run->events);
    *run = (struct run_record){ 0 };
}

void run_records_free(struct run_records *records)
{
    FOR_EACH (run, records)
        run_record_free(run);
    free(records->items);
    *records = (struct run_records){ 0 };
}

void node_record_free(struct node_record *node)
{
    free(node->node);
    free(node->result);
    free(node->cause);
    free(node->last_line);
    free(node->report);
    buffer_free(&node->output);
    FOR_EACH (verdict, &node->verdicts) {
        free(verdict->script);
        free(verdict->identity);
        strlist_free(&verdict->differences);
    }
    free(node->verdicts.items);
    *node = (struct node_record){ 0 };
}

void node_records_free(struct node_records *nodes)
{
    FOR_EACH (node, nodes)
        node_record_free(node);
    free(nodes->items);
    *nodes = (struct node_records){ 0 };
}
