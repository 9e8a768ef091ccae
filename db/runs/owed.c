#include "db/runs/owed.h"

#include "common/text.h"
#include "db/runs/internal.h"

#define OWN_ENTRY "work = ? AND node = ? AND run <= ?"

static void read_request(sqlite3_stmt *row, int column, struct run_request *request)
{
    run_request_decode((const char *)sqlite3_column_text(row, column), request);
}

/* Returns the key that identifies a piece of work in the database. The caller frees it. */
static char *key_of(const struct run_work *work)
{
    return run_request_encode(&(struct run_request){ *work });
}

/* Looks up the same user's owed work with this key. Returns its id and fills *earlier, or returns 0
 * if there is none. */
static int64_t find_work(struct runs *runs, const struct run_record *run, const char *key,
                         struct run_request *earlier)
{
    sqlite3_stmt *query = sql_prepare(
        &runs->sql, "SELECT id, request FROM work WHERE verb = ? AND user = ? AND key = ?");
    int64_t id = 0;

    sql_bind(&runs->sql, query, "ttt", run->subcommand, run->user, key);
    if (sql_next(&runs->sql, query)) {
        id = sqlite3_column_int64(query, 0);
        read_request(query, 1, earlier);
    }
    sqlite3_finalize(query);
    return id;
}

static bool leaves_nodes_out(struct runs *runs, int64_t work, int64_t run)
{
    sqlite3_stmt *query =
        sql_prepare(&runs->sql, "SELECT 1 FROM owed WHERE work = ?1 AND NOT EXISTS "
                                "(SELECT 1 FROM nodes WHERE run = ?2 AND node = owed.node)");
    bool found;

    sql_bind(&runs->sql, query, "ii", work, run);
    found = sql_next(&runs->sql, query);
    sqlite3_finalize(query);
    return found;
}

/* Stores a run's work and returns its id. If the run covers only some of the nodes that owe the
 * work, the stored canary and batch settings are kept for the others. */
static int64_t store_work(struct runs *runs, const struct run_record *run)
{
    struct run_request earlier = { 0 }, request = run->request;
    char *key = key_of(&request.work), *text;
    int64_t id = find_work(runs, run, key, &earlier);
    bool is_partial = id && leaves_nodes_out(runs, id, run->id);

    if (is_partial && request.is_retry)
        request.policy = earlier.policy;
    else if (is_partial)
        run_policy_inherit(&request.policy, &earlier.policy);
    text = run_request_encode(&request);
    sql_run_with(&runs->sql, "REPLACE INTO work VALUES (nullif(?, 0), ?, ?, ?, ?, ?)", "ittttt", id,
                 run->subcommand, run->user, key, text, run->command);
    run_request_free(&earlier);
    free(text);
    free(key);
    return sqlite3_last_insert_rowid(runs->sql.connection);
}

/* Runs a statement whose parameters are a piece of work and a node, once for each of the nodes. The
 * list may be NULL. */
static void mark(struct runs *runs, const char *text, int64_t work, const struct strlist *nodes)
{
    sqlite3_stmt *statement;

    if (!nodes || !nodes->count)
        return;
    statement = sql_prepare(&runs->sql, text);
    FOR_EACH (node, nodes) {
        sql_bind(&runs->sql, statement, "it", work, *node);
        sql_next(&runs->sql, statement);
    }
    sqlite3_finalize(statement);
}

static bool may_write_same_files(const struct run_work *a, const struct run_work *b)
{
    return run_work_equal(a, b) ||
           (a->sync_files && b->sync_files && text_equal(a->digest, b->digest));
}

/* On the nodes of a rollback the work is no longer done, so they owe more than its gate. */
static void owe_undone_work(struct runs *runs, const struct run_record *run)
{
    sqlite3_stmt *query = sql_prepare(&runs->sql, "SELECT id, request FROM work WHERE verb = ?");

    sql_bind(&runs->sql, query, "t", run->undone->subcommand);
    while (sql_next(&runs->sql, query)) {
        struct run_request other;

        read_request(query, 1, &other);
        if (may_write_same_files(&run->undone->request.work, &other.work))
            sql_run_with(&runs->sql,
                         "UPDATE owed SET ungated = 0 WHERE work = ? AND node IN "
                         "(SELECT node FROM nodes WHERE run = ?)",
                         "ii", (int64_t)sqlite3_column_int64(query, 0), run->id);
        run_request_free(&other);
    }
    sqlite3_finalize(query);
}

/* A node stays marked as spared until a run of that work includes it. */
void owed_begin(struct runs *runs, const struct run_record *run)
{
    sqlite3_stmt *query;

    runs->covered.count = 0;
    if (!run->is_owed)
        return;
    runs->work = store_work(runs, run);
    sql_run_with(&runs->sql,
                 "INSERT INTO owed SELECT ?1, node, run, result IN " FAILURES
                 ", 0, 0 FROM nodes WHERE run = ?2 AND result NOT IN " SUCCESSES
                 " ON CONFLICT (work, node) DO UPDATE SET run = excluded.run, failed = failed OR "
                 "excluded.failed, spared = 0, ungated = 0",
                 "ii", runs->work, run->id);
    mark(runs, "UPDATE owed SET ungated = 1 WHERE work = ? AND node = ?", runs->work, run->ungated);
    if (run->undone)
        owe_undone_work(runs, run);
    query = sql_prepare(&runs->sql, "SELECT id, request FROM work WHERE verb = ?");
    sql_bind(&runs->sql, query, "t", run->subcommand);
    while (sql_next(&runs->sql, query)) {
        struct run_request other;

        read_request(query, 1, &other);
        if (run_work_covers(&run->request.work, &other.work))
            *APPEND(&runs->covered) = sqlite3_column_int64(query, 0);
        if (run_work_covers(&run->request.work, &other.work) ||
            run_work_covers(&other.work, &run->request.work))
            mark(runs, "UPDATE owed SET spared = 1 WHERE work = ? AND node = ?",
                 sqlite3_column_int64(query, 0), run->spared);
        run_request_free(&other);
    }
    sqlite3_finalize(query);
}

void owed_drop_settled_work(struct runs *runs)
{
    sql_run(&runs->sql, "DELETE FROM work WHERE NOT EXISTS (SELECT 1 FROM owed WHERE work = id)");
}

static bool gets_no_work(const struct run_record *run, const char *node)
{
    return run->ungated && strlist_sorted_has(run->ungated, node);
}

/* Records that a failed node owes the work. The rows may have to be created again, because another
 * run may have completed the work, on this node or on all, since this run began. */
static void owe_again(struct runs *runs, const struct run_record *run,
                      const struct node_record *node)
{
    struct run_request stored = { 0 };
    char *key = key_of(&run->request.work);
    int64_t work = find_work(runs, run, key, &stored);
    bool owes_only_gate = node->failure == FAIL_GATE || gets_no_work(run, node->node);

    work = work ? work : store_work(runs, run);
    if (work != runs->work)
        *APPEND(&runs->covered) = runs->work = work;
    sql_run_with(&runs->sql,
                 "INSERT INTO owed VALUES (?1, ?2, ?3, 1, 0, ?4) ON CONFLICT (work, node) DO "
                 "UPDATE SET failed = 1, ungated = ?4",
                 "itii", work, node->node, run->id, (int64_t)owes_only_gate);
    /* The failure may have spoilt what another user's run of this work had done. */
    if (!owes_only_gate && text_equal(node->result, "failed"))
        FOR_EACH (other, &runs->covered)
            sql_run_with(&runs->sql, "UPDATE owed SET ungated = 0 WHERE work = ? AND node = ?",
                         "it", *other, node->node);
    run_request_free(&stored);
    free(key);
}

struct settling {
    sqlite3_stmt *clear, *clear_unless_ungated, *leave_gate;
};

static void run_on_entry(struct runs *runs, sqlite3_stmt *statement, int64_t work,
                         const struct run_record *run, const struct node_record *node)
{
    sql_bind(&runs->sql, statement, "iti", work, node->node, run->id);
    sql_next(&runs->sql, statement);
}

/* A node that was given no work has done nothing for the other work that the run covers. */
static void clear_entries(struct runs *runs, const struct settling *settling,
                          const struct run_record *run, const struct node_record *node)
{
    FOR_EACH (work, &runs->covered)
        if (*work == runs->work || !gets_no_work(run, node->node))
            run_on_entry(runs, settling->clear, *work, run, node);
}

/* Until the run's gate has passed the node, it goes on owing the gate of any work. A node that was
 * given no work keeps the last verdict. */
static void settle(struct runs *runs, const struct settling *settling, const struct run_record *run,
                   const struct node_record *node)
{
    if (!*run->request.policy.gate)
        clear_entries(runs, settling, run, node);
    else if (!gets_no_work(run, node->node))
        FOR_EACH (work, &runs->covered)
            run_on_entry(
                runs, *work == runs->work ? settling->leave_gate : settling->clear_unless_ungated,
                *work, run, node);
}

/* A success clears what this run and earlier runs left owed. It does not clear the entry of a later
 * run that is still running, which will record its own result. */
void owed_update(struct runs *runs, const struct run_record *run, const struct node_records *nodes)
{
    struct settling settling;

    if (!run->is_owed)
        return;
    settling.clear = sql_prepare(&runs->sql, "DELETE FROM owed WHERE " OWN_ENTRY);
    settling.clear_unless_ungated =
        sql_prepare(&runs->sql, "DELETE FROM owed WHERE NOT ungated AND " OWN_ENTRY);
    settling.leave_gate =
        sql_prepare(&runs->sql, "UPDATE owed SET failed = 0, ungated = 1 WHERE " OWN_ENTRY);
    FOR_EACH (node, nodes) {
        if (node->kind == RECORD_PROVISIONAL || (node->kind == RECORD_WHOLE && !node->report))
            continue;
        if (node->kind == RECORD_GATE_PASSED)
            clear_entries(runs, &settling, run, node);
        else if (text_equal(node->result, "changed") || text_equal(node->result, "unchanged"))
            settle(runs, &settling, run, node);
        else if (text_equal(node->result, "failed") || text_equal(node->result, "unreachable"))
            owe_again(runs, run, node);
    }
    sqlite3_finalize(settling.clear);
    sqlite3_finalize(settling.clear_unless_ungated);
    sqlite3_finalize(settling.leave_gate);
    if (run->ended > 0)
        owed_drop_settled_work(runs);
}

static void read_nodes(struct runs *runs, sqlite3_stmt *query, struct owed_work *work)
{
    int64_t asked = 0;

    sql_bind(&runs->sql, query, "i", work->id);
    while (sql_next(&runs->sql, query)) {
        const char *node = (const char *)sqlite3_column_text(query, 0);
        int64_t run = sqlite3_column_int64(query, 1);

        if (!node)
            continue;
        strlist_add(&work->nodes, node);
        if (sqlite3_column_int(query, 2))
            strlist_add(&work->failed, node);
        if (sqlite3_column_int(query, 3))
            strlist_add(&work->spared, node);
        if (sqlite3_column_int(query, 4))
            strlist_add(&work->ungated, node);
        work->has_earlier_runs = work->has_earlier_runs || run != work->run;
        if (run != asked && runs_is_running(runs, run))
            work->running = run;
        asked = run;
    }
}

int runs_owed(struct runs *runs, const char *subcommand, struct owed_works *works,
              struct error *err)
{
    sqlite3_stmt *query, *nodes;

    sql_run(&runs->sql, "BEGIN");
    query = sql_prepare(
        &runs->sql,
        "SELECT work.id, work.verb, work.user, work.request, latest, ifnull(runs.command, "
        "work.command) FROM work "
        "JOIN (SELECT work, max(run) AS latest FROM owed GROUP BY work) ON work = work.id "
        "LEFT JOIN runs ON runs.id = latest WHERE ?1 IS NULL OR work.verb = ?1 ORDER BY latest "
        "DESC");
    nodes = sql_prepare(&runs->sql,
                        "SELECT node, run, failed, spared, ungated FROM owed WHERE work = ? "
                        "ORDER BY node");
    sql_bind(&runs->sql, query, "t", subcommand);
    while (sql_next(&runs->sql, query)) {
        struct owed_work *work = APPEND(works);

        *work = (struct owed_work){ sqlite3_column_int64(query, 0), runs_text_at(query, 1),
                                    runs_text_at(query, 2), .run = sqlite3_column_int64(query, 4),
                                    runs_text_at(query, 5) };
        read_request(query, 3, &work->request);
        read_nodes(runs, nodes, work);
    }
    sqlite3_finalize(query);
    sqlite3_finalize(nodes);
    return runs_finish(runs, err);
}

int runs_forget(struct runs *runs, const struct owed_work *work, const struct strlist *nodes,
                struct error *err)
{
    sqlite3_stmt *forget;

    sql_run(&runs->sql, "BEGIN IMMEDIATE");
    forget = sql_prepare(&runs->sql, "DELETE FROM owed WHERE " OWN_ENTRY);
    FOR_EACH (node, nodes) {
        sql_bind(&runs->sql, forget, "iti", work->id, *node, work->run);
        sql_next(&runs->sql, forget);
    }
    sqlite3_finalize(forget);
    owed_drop_settled_work(runs);
    return runs_finish(runs, err);
}

int runs_clear_names(struct runs *runs, const struct strlist *names, struct error *err)
{
    sqlite3_stmt *query = sql_prepare(&runs->sql, "SELECT DISTINCT node FROM owed");
    struct strlist owing = { 0 };

    while (sql_next(&runs->sql, query)) {
        const char *node = (const char *)sqlite3_column_text(query, 0);

        if (node && strlist_sorted_has(names, node))
            strlist_add(&owing, node);
    }
    sqlite3_finalize(query);
    sql_run(&runs->sql, owing.count ? "BEGIN IMMEDIATE" : "BEGIN");
    FOR_EACH (node, &owing)
        sql_run_with(&runs->sql,
                     "DELETE FROM owed WHERE work IN (SELECT id FROM work) AND node = ?", "t",
                     *node);
    strlist_free(&owing);
    return runs_finish(runs, err);
}

int runs_copy_owed(struct runs *runs, const char *node, const char *to, struct error *err)
{
    sql_run(&runs->sql, "BEGIN IMMEDIATE");
    sql_run_with(&runs->sql,
                 "REPLACE INTO owed SELECT work, ?, run, failed, spared, ungated FROM owed "
                 "WHERE node = ?",
                 "tt", to, node);
    return runs_finish(runs, err);
}

void owed_works_free(struct owed_works *works)
{
    FOR_EACH (work, works) {
        free(work->subcommand);
        free(work->user);
        free(work->command);
        run_request_free(&work->request);
        strlist_free(&work->nodes);
        strlist_free(&work->failed);
        strlist_free(&work->spared);
        strlist_free(&work->ungated);
    }
    free(works->items);
    *works = (struct owed_works){ 0 };
}
