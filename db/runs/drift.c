/* The table "drift" has a row for each node and script. Its "key" is a digest of the script's
 * identity, so that no argument outlives the record of its run. "origin" is an enum script_origin,
 * and "differences" a JSON array of sentences. */
#include "db/runs/drift.h"

#include "common/content/digest.h"
#include "db/runs/internal.h"

/* Returns the query for a node's drift, ready for its first row. */
static sqlite3_stmt *find(struct runs *runs, const char *node)
{
    if (!runs->find_drift)
        runs->find_drift =
            sql_prepare(&runs->sql, "SELECT key, origin, script, differences, run, since, seen "
                                    "FROM drift WHERE node = ? ORDER BY script, key");
    sql_bind(&runs->sql, runs->find_drift, "t", node);
    return runs->find_drift;
}

static bool covers(const struct run_work *work, int origin)
{
    return (origin == ORIGIN_FILES && work->sync_files) ||
           (origin == ORIGIN_PACKAGES && work->install_packages) ||
           (origin == ORIGIN_LISTS && work->run_scripts && !work->scripts);
}

/* Lists the keys of the node's drift, and of that which the run's job would have had a script for.
 */
static void read_keys(struct runs *runs, const struct run_record *run,
                      const struct node_record *node, struct strlist *known,
                      struct strlist *covered)
{
    sqlite3_stmt *query = find(runs, node->node);

    while (sql_next(&runs->sql, query)) {
        const char *key = (const char *)sqlite3_column_text(query, 0);

        if (key)
            strlist_add(known, key);
        if (key && node->is_complete && covers(&run->request.work, sqlite3_column_int(query, 1)))
            strlist_add(covered, key);
    }
}

/* Two runs may store their results in another order than that in which they had the node. */
static void settle(struct runs *runs, const struct node_record *node, const char *key,
                   bool only_steps)
{
    sql_run_with(&runs->sql,
                 "DELETE FROM drift WHERE node = ? AND key = ? AND seen <= ? AND only_steps >= ?",
                 "ttdi", node->node, key, node->ended, (int64_t)only_steps);
}

static void store(struct runs *runs, int64_t run, const struct node_record *node, const char *key,
                  const struct script_verdict *verdict)
{
    json_t *differences = json_from_list(&verdict->differences);
    struct buffer text = { 0 };

    json_append_to(&text, differences);
    sql_run_with(&runs->sql,
                 "INSERT INTO drift VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8) ON CONFLICT (node, "
                 "key) DO UPDATE SET origin = max(origin, ?4), only_steps = ?5, differences = ?6, "
                 "run = ?7, seen = ?8",
                 "tttiitid", node->node, key, verdict->script, (int64_t)verdict->origin,
                 (int64_t)verdict->needs_only_steps, text.data, run, node->ended);
    json_decref(differences);
    buffer_free(&text);
}

static void update_node(struct runs *runs, const struct run_record *run,
                        const struct node_record *node)
{
    struct strlist known = { 0 }, dropped = { 0 };

    read_keys(runs, run, node, &known, &dropped);
    FOR_EACH (each, &node->verdicts) {
        struct digest key;

        if (!known.count && each->verdict != VERDICT_DIFFERS)
            continue;
        key = digest_of_text(each->identity);
        strlist_remove(&dropped, key.text);
        if (each->verdict != VERDICT_DIFFERS && !strlist_has(&known, key.text))
            continue;
        if (each->verdict == VERDICT_DIFFERS || each->verdict == VERDICT_UNMET)
            store(runs, run->id, node, key.text, each);
        else if (each->verdict != VERDICT_NONE)
            settle(runs, node, key.text, each->verdict == VERDICT_WARNS);
    }
    FOR_EACH (key, &dropped)
        settle(runs, node, *key, false);
    strlist_free(&known);
    strlist_free(&dropped);
}

void drift_update(struct runs *runs, const struct run_record *run, const struct node_records *nodes)
{
    FOR_EACH (node, nodes)
        if (node->verdicts.count || node->is_complete)
            update_node(runs, run, node);
}

int runs_drift(struct runs *runs, const char *node, struct drifts *drifts, struct error *err)
{
    sqlite3_stmt *query = find(runs, node);

    while (sql_next(&runs->sql, query)) {
        json_t *differences = json_loads((const char *)sqlite3_column_text(query, 3), 0, NULL);
        struct drift *drift = APPEND(drifts);

        *drift = (struct drift){ .script = runs_text_at(query, 2),
                                 .run = sqlite3_column_int64(query, 4),
                                 .since = sqlite3_column_double(query, 5),
                                 .seen = sqlite3_column_double(query, 6) };
        if (!json_to_list(differences, &drift->differences))
            strlist_add(&drift->differences, "the record of the differences is damaged");
        json_decref(differences);
    }
    return runs_finish(runs, err);
}

int runs_forget_drift(struct runs *runs, const struct strlist *nodes, struct strlist *forgotten,
                      struct error *err)
{
    sqlite3_stmt *query = sql_prepare(&runs->sql, "SELECT DISTINCT node FROM drift");

    while (sql_next(&runs->sql, query)) {
        const char *node = (const char *)sqlite3_column_text(query, 0);

        if (node && (!nodes || strlist_sorted_has(nodes, node)))
            strlist_add(forgotten, node);
    }
    sqlite3_finalize(query);
    if (forgotten->count)
        sql_run(&runs->sql, "BEGIN IMMEDIATE");
    FOR_EACH (node, forgotten)
        sql_run_with(&runs->sql, "DELETE FROM drift WHERE node = ?", "t", *node);
    return runs_finish(runs, err);
}

int runs_copy_drift(struct runs *runs, const char *node, const char *to, struct error *err)
{
    sql_run_with(&runs->sql,
                 "REPLACE INTO drift SELECT ?, key, script, origin, only_steps, differences, run, "
                 "since, seen FROM drift WHERE node = ?",
                 "tt", to, node);
    return runs_finish(runs, err);
}

void drifts_free(struct drifts *drifts)
{
    FOR_EACH (drift, drifts) {
        free(drift->script);
        strlist_free(&drift->differences);
    }
    free(drifts->items);
    *drifts = (struct drifts){ 0 };
}
