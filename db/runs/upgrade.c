/* Upgrades runs.db from format 1 to format 2, in one transaction. Format 1 stored a request as
 * plain text, and had no table of owed work, so that is rebuilt from the records of the runs. */
#include <limits.h>
#include <string.h>

#include "common/text.h"
#include "db/runs/internal.h"

/* "key" identifies a piece of work. "failed" means that the work was tried on the node and failed,
 * "spared" that a later run of it excluded the node, and "ungated" that the work has succeeded
 * there and only its gate has yet to pass. drift.c describes its own table. */
#define SECOND_SCHEMA(place)                                                                       \
    "CREATE TABLE " place ".work (id INTEGER PRIMARY KEY AUTOINCREMENT, verb TEXT NOT NULL,"       \
    " user TEXT NOT NULL, key TEXT NOT NULL, request TEXT NOT NULL, command TEXT NOT NULL,"        \
    " UNIQUE (verb, user, key));"                                                                  \
    "CREATE TABLE " place ".owed (work INTEGER, node TEXT, run INTEGER NOT NULL,"                  \
    " failed INTEGER NOT NULL, spared INTEGER NOT NULL, ungated INTEGER NOT NULL,"                 \
    " PRIMARY KEY (work, node)) WITHOUT ROWID;"                                                    \
    "CREATE TABLE " place ".drift (node TEXT, key TEXT, script TEXT NOT NULL,"                     \
    " origin INTEGER NOT NULL, only_steps INTEGER NOT NULL, differences TEXT NOT NULL,"            \
    " run INTEGER NOT NULL, since REAL NOT NULL, seen REAL NOT NULL, PRIMARY KEY (node, key));"

static const char for_the_file[] = "BEGIN IMMEDIATE;" SECOND_SCHEMA(
    "main") "ALTER TABLE nodes ADD COLUMN failure TEXT;"
            "ALTER TABLE runs ADD COLUMN command_line TEXT; PRAGMA user_version = 2";

/* A temporary table hides the file's table of the same name. */
static const char for_memory[] = "PRAGMA temp_store = MEMORY; BEGIN;" SECOND_SCHEMA(
    "temp") "CREATE TABLE temp.runs AS SELECT *, NULL AS command_line FROM main.runs;"
            "CREATE VIEW temp.nodes AS SELECT *, NULL AS failure FROM main.nodes;"
            "CREATE INDEX temp.runs_by_id ON runs (id)";

/* Parses format 1's line of flags, such as "--canary 1 --batch 25% --part-of 7". --part-of marks a
 * retry of only some nodes. */
static void read_flags(const char *text, size_t length, struct run_request *request)
{
    static const char *const names[POLICY_FLAG_COUNT] = { "--fanout", "--canary", "--batch",
                                                          "--max-failures" };
    char *line = xstrndup(text, length);
    struct strlist words = { 0 };

    strlist_split(&words, line, " %");
    request->policy.batch_is_percent = strchr(line, '%');
    request->is_retry = strlist_has(&words, "--part-of");
    for (size_t at = 1; at < words.count; at++)
        for (int i = 0; i < POLICY_FLAG_COUNT; i++)
            if (text_equal(words.items[at - 1], names[i]))
                request->policy.flags[i].given =
                    text_to_number(words.items[at], 0, INT_MAX, &request->policy.flags[i].number);
    strlist_free(&words);
    free(line);
}

/* Parses a request of format 1. It has an optional line of flags, followed by either "uncompared"
 * or updatenode's flag letters and list of scripts. */
static void read_request(const char *text, struct run_request *request)
{
    size_t length = text_starts_with(text, "--") ? strcspn(text, "\n") : 0;
    struct strlist scripts = { 0 };

    read_flags(text, length, request);
    text += length + (length && text[length]);
    request->cannot_compare = text_equal(text, "uncompared");
    length = strcspn(text, " ");
    request->work.sync_files = memchr(text, 'F', length);
    request->work.install_packages = memchr(text, 'S', length);
    request->work.run_scripts = memchr(text, 'P', length);
    strlist_split(&scripts, text + length, ",");
    request->work.scripts = scripts.count ? strlist_join(&scripts, ",") : NULL;
    strlist_free(&scripts);
}

/* Rebuilds the owed work from one run. Format 1 did not store which command xdsh ran or what xdcp
 * copied. For those commands, only what the user's last run left undone is owed, which is what
 * --retry would have repeated. */
static void replay(struct runs *runs, const struct run_record *run)
{
    if (!text_equal(run->subcommand, "updatenode") && !run->request.is_retry)
        sql_run_with(
            &runs->sql,
            "DELETE FROM owed WHERE work IN (SELECT id FROM work WHERE verb = ? AND user = ?)",
            "tt", run->subcommand, run->user);
    owed_begin(runs, run);
    FOR_EACH (work, &runs->covered)
        sql_run_with(
            &runs->sql,
            "DELETE FROM owed WHERE work = ?1 AND EXISTS (SELECT 1 FROM nodes WHERE run = ?2 "
            "AND node = owed.node AND result IN " SUCCESSES ")",
            "ii", *work, run->id);
    owed_drop_settled_work(runs);
}

static void upgrade_runs(struct runs *runs)
{
    sqlite3_stmt *query = sql_prepare(
        &runs->sql, "SELECT id, verb, user, command, request, dry FROM runs ORDER BY id");
    struct run_records all = { 0 };

    while (sql_next(&runs->sql, query)) {
        const char *text = (const char *)sqlite3_column_text(query, 4);
        struct run_record *run = APPEND(&all);

        *run = (struct run_record){ sqlite3_column_int64(query, 0), runs_text_at(query, 1),
                                    runs_text_at(query, 2), runs_text_at(query, 3) };
        run->is_owed = !sqlite3_column_int(query, 5) && !text_equal(run->subcommand, "boot");
        read_request(text ? text : "", &run->request);
    }
    sqlite3_finalize(query);
    FOR_EACH (run, &all) {
        char *text = run_request_encode(&run->request);

        sql_run_with(&runs->sql, "UPDATE runs SET request = ? WHERE id = ?", "ti", text, run->id);
        if (run->is_owed)
            replay(runs, run);
        free(text);
    }
    run_records_free(&all);
}

void runs_upgrade(struct runs *runs, bool in_memory)
{
    sql_run(&runs->sql, in_memory ? for_memory : for_the_file);
    upgrade_runs(runs);
}
