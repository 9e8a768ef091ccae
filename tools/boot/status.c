/* The status command, which shows the health of the nodes as a table or as JSON. On a terminal it
 * also draws a map with one character per node. */
#include <libsmartcols.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/health/cluster_health.h"
#include "engine/image/versions.h"
#include "engine/node_buckets.h"
#include "tools/boot/status_drift.h"
#include "tools/boot/status_fabric.h"
#include "tools/boot/status_prometheus.h"
#include "tools/boot/status_proofs.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"
#include "tools/output/results.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"

enum { FLAG_LIVE = FLAG_OWN, FLAG_WATCH, FLAG_PROMETHEUS, FLAG_OUTPUT };
enum { WATCH_SECONDS = 2, LIVE_WATCH_SECONDS = 10, CELLS_IN_A_BLOCK = 10 };

/* How each state of health is drawn. The characters differ, so the map can be read without
 * colour. */
static const struct {
    char sign;
    const char *colour;
} looks[] = {
    [HEALTH_GOOD] = { 'o', "30;42" },   [HEALTH_UNKNOWN] = { '.', "2" },
    [HEALTH_BUSY] = { '~', "30;46" },   [HEALTH_DEGRADED] = { '!', "30;43" },
    [HEALTH_FAILED] = { 'X', "97;41" },
};

struct screen {
    bool terminal, coloured;
    size_t width;
    struct buffer text;
};

static void add_sign(struct screen *screen, enum health health)
{
    if (screen->coloured)
        buffer_printf(&screen->text, "\033[%sm%c\033[0m", looks[health].colour, looks[health].sign);
    else
        buffer_add_char(&screen->text, looks[health].sign);
}

static int by_version(const void *a, const void *b)
{
    return strverscmp(((const struct node_health *)a)->node, ((const struct node_health *)b)->node);
}

static bool same_family(const char *a, const char *b)
{
    size_t length = strcspn(a, TEXT_DIGITS);

    return length == strcspn(b, TEXT_DIGITS) && strncmp(a, b, length) == 0;
}

/* Draws the map, with one character per node. Each row is labelled with the name of its first
 * node. */
static void draw_map(struct screen *screen, const struct cluster_health *cluster)
{
    size_t counts[ARRAY_LENGTH(looks)] = { 0 }, label = 0, blocks, column = 0;

    FOR_EACH (node, cluster)
        label = strlen(node->node) > label ? strlen(node->node) : label;
    blocks = screen->width > label ? (screen->width - label) / (CELLS_IN_A_BLOCK + 1) : 0;
    FOR_EACH (node, cluster) {
        if (column && (column >= (blocks ? blocks : 1) * CELLS_IN_A_BLOCK ||
                       !same_family(node[-1].node, node->node)))
            column = 0;
        if (!column) {
            buffer_add_text(&screen->text, node == cluster->items ? "" : "\n");
            terminal_add_escaped(&screen->text, node->node);
            buffer_printf(&screen->text, "%*s", (int)(label - strlen(node->node)), "");
        }
        if (column++ % CELLS_IN_A_BLOCK == 0)
            buffer_add_char(&screen->text, ' ');
        add_sign(screen, node->health);
        counts[node->health]++;
    }
    buffer_add_text(&screen->text, "\n\n");
    for (size_t health = 0; health < ARRAY_LENGTH(looks); health++) {
        if (!counts[health])
            continue;
        add_sign(screen, health);
        buffer_printf(&screen->text, " %zu %s  ", counts[health], health_name(health));
    }
    buffer_add_text(&screen->text, "\n\n");
}

/* Returns a node's status, last run and rails, separated by tabs. Nodes for which this text is the
 * same share a row of the table. */
static char *describe(const struct node_health *node)
{
    struct buffer text = { 0 };

    terminal_add_escaped(&text, node->status ? node->status : "-");
    buffer_printf(&text, "\t%s", node->run_result ? node->run_result : "-");
    if (node->owed_run && node->owed_run != node->run)
        buffer_printf(&text, ", owes run %lld", node->owed_run);
    else if (node->owed_run && result_is_success(node->run_result))
        buffer_add_text(&text, ", not finished");
    buffer_add_text(&text, node->drift.count ? ", drifted\t" : "\t");
    FOR_EACH (rail, &node->rails) {
        buffer_add_text(&text, rail == node->rails.items ? "" : ", ");
        terminal_add_escaped(&text, rail->name);
        buffer_add_char(&text, ' ');
        terminal_add_escaped(&text, rail->state);
        if (rail->rate > 0)
            buffer_printf(&text, " %g Gb/s%s", rail->rate, rail->slow ? " (slow)" : "");
    }
    if (!node->rails.count)
        buffer_add_text(&text, !node->unreachable         ? "-"
                               : node->power == POWER_OFF ? "powered off"
                               : node->power == POWER_ON  ? "on, no answer"
                                                          : "no answer");
    return buffer_take(&text);
}

static struct libscols_table *make_table(void)
{
    static const char *const headings[] = { "STATUS", "LAST RUN", "RAILS", "COUNT", "NODES" };
    struct libscols_table *table = scols_new_table();

    if (!table || scols_table_set_column_separator(table, "  ") != 0 ||
        scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER) != 0)
        out_of_memory();
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++)
        if (!scols_table_new_column(table, headings[i], 0,
                                    text_equal(headings[i], "COUNT") ? SCOLS_FL_RIGHT : 0))
            out_of_memory();
    return table;
}

static void add_row(struct libscols_table *table, const struct node_bucket *bucket)
{
    struct libscols_line *line = scols_table_new_line(table, NULL);
    struct strlist cells = { 0 };

    strlist_split_fields(&cells, bucket->key, "\t");
    strlist_addf(&cells, "%zu", bucket->nodes.count);
    strlist_add_owned(&cells, noderange_fold(&bucket->nodes));
    for (size_t i = 0; i < cells.count; i++)
        if (!line || scols_line_set_data(line, i, cells.items[i]) != 0)
            out_of_memory();
    strlist_free(&cells);
}

/* Adds the first line of the text, and returns the rest. */
static const char *copy_line(struct screen *screen, const char *text)
{
    int length = (int)strcspn(text, "\n");

    buffer_add_text(&screen->text, screen->terminal ? " " : "");
    terminal_add_sanitized(&screen->text, text, (size_t)length);
    buffer_add_char(&screen->text, '\n');
    return text + length + (text[length] != '\0');
}

/* Draws the table. The least healthy nodes come last, next to the prompt. On a terminal, each row
 * starts with the character that the map uses for its health. */
static void draw_table(struct screen *screen, const struct cluster_health *cluster)
{
    struct node_bucket *buckets[ARRAY_LENGTH(looks)] = { 0 };
    struct libscols_table *table = make_table();
    const char *rest;
    char *text;

    FOR_EACH (node, cluster) {
        char *columns = describe(node);

        node_buckets_add(&buckets[node->health], columns, node->node);
        free(columns);
    }
    for (size_t health = 0; health < ARRAY_LENGTH(looks); health++)
        for (const struct node_bucket *bucket = buckets[health]; bucket; bucket = bucket->hh.next)
            add_row(table, bucket);
    if (scols_print_table_to_string(table, &text) != 0)
        out_of_memory();
    buffer_add_text(&screen->text, screen->terminal ? " " : "");
    rest = copy_line(screen, text);
    for (size_t health = 0; health < ARRAY_LENGTH(looks); health++) {
        for (size_t rows = HASH_COUNT(buckets[health]); rows--;) {
            if (screen->terminal)
                add_sign(screen, health);
            rest = copy_line(screen, rest);
        }
        node_buckets_free(&buckets[health]);
    }
    scols_unref_table(table);
    free(text);
}

/* Adds a line for each older version of an image that nodes run. */
static void draw_versions(struct screen *screen, const struct cluster_health *cluster)
{
    struct node_bucket *buckets = NULL;

    FOR_EACH (node, cluster) {
        char *text;

        if (!node_health_is_outdated(node))
            continue;
        text = xasprintf("%s%s; the latest version is %s", node->image,
                         node->is_pinned ? " (pinned)" : "", version_id_in(node->latest_image));
        node_buckets_add(&buckets, text, node->node);
        free(text);
    }
    buffer_add_text(&screen->text, buckets ? "\n" : "");
    for (const struct node_bucket *bucket = buckets; bucket; bucket = bucket->hh.next) {
        char *range = noderange_fold(&bucket->nodes);
        char *line =
            xasprintf("%s run%s %s", range, bucket->nodes.count == 1 ? "s" : "", bucket->key);

        terminal_add_sanitized(&screen->text, line, strlen(line));
        buffer_add_char(&screen->text, '\n');
        free(range);
        free(line);
    }
    node_buckets_free(&buckets);
}

static void draw_miscabling(struct screen *screen, const struct cluster_health *cluster)
{
    struct node_bucket *buckets = NULL;

    FOR_EACH (node, cluster)
        FOR_EACH (sentence, &node->miscabling)
            node_buckets_add(&buckets, *sentence, node->node);
    buffer_add_text(&screen->text, buckets ? "\n" : "");
    for (const struct node_bucket *bucket = buckets; bucket; bucket = bucket->hh.next) {
        char *range = noderange_fold(&bucket->nodes);

        terminal_add_sanitized(&screen->text, range, strlen(range));
        buffer_printf(&screen->text, ": %s\n", bucket->key);
        free(range);
    }
    node_buckets_free(&buckets);
}

/* The time of the reading is left out, so that --watch prints only what has changed. */
static json_t *port_json(const struct rail_record *record)
{
    struct rail_record shown;

    if (!record)
        return json_null();
    shown = *record;
    shown.has_new_manager = false;
    shown.read_at = 0;
    shown.witness = 0;
    shown.good = (struct fabric_view){ 0 };
    return rail_encode(&shown);
}

static json_t *run_json(const struct node_health *node)
{
    json_t *run;

    if (!node->run)
        return json_null();
    run = json_must(json_pack("{s:I, s:s}", "id", (json_int_t)node->run, "time",
                              timestamp_of((double)node->run_time, true).text));
    json_put_text(run, "result", node->run_result);
    json_put_text(run, "cause", node->run_cause);
    json_put_if_set(run, "failure", failure_name(node->run_failure));
    return run;
}

static void add_json(struct buffer *text, const struct node_health *node)
{
    json_t *object = json_must(json_object()), *rails = json_must(json_array());

    json_put_text(object, "node", node->node);
    json_put_text(object, "health", health_name(node->health));
    json_put_text(object, "status", node->status);
    json_put_text(object, "statustime", node->status_time);
    json_put(object, "last_run", run_json(node));
    json_put(object, "owed_run", node->owed_run ? json_integer(node->owed_run) : json_null());
    json_put(object, "drifted", json_boolean(node->drift.count));
    json_put(object, "drift", status_drift_json(node));
    FOR_EACH (rail, &node->rails)
        json_push(rails,
                  json_pack("{s:s, s:s, s:o, s:b, s:o}", "name", rail->name, "state", rail->state,
                            "rate", rail->rate > 0 ? json_real(rail->rate) : json_null(), "slow",
                            rail->slow, "port", port_json(rail->record)));
    json_put(object, "rails", rails);
    json_put(object, "fabric_faults", status_fabric_json(node));
    json_put_text(object, "proof", proof_name(node->proof.proof));
    json_put_text(object, "proof_note", node->proof.note);
    json_put_if_set(object, "unreachable", node->unreachable);
    json_put_if_set(object, "power", node->power ? power_state_name(node->power) : NULL);
    if (node->image) {
        json_put_text(object, "image", node->image);
        json_put_text(object, "latest_image", node->latest_image);
        json_put(object, "pinned", json_boolean(node->is_pinned));
    }
    json_add_line(text, object);
}

/* Shows a warning. On a terminal it becomes part of the screen, because --watch would otherwise
 * erase it. */
static void add_warning(const struct command *command, struct screen *screen, const char *text)
{
    if (!screen->terminal) {
        command_say(command, "warning: %s", text);
        return;
    }
    buffer_add_text(&screen->text, "warning: ");
    terminal_add_sanitized(&screen->text, text, strlen(text));
    buffer_add_char(&screen->text, '\n');
}

static int draw(const struct command *command, struct screen *screen, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct cluster_health cluster;
    int result = cluster_health_read(command->settings,
                                     arguments->words.count ? *arguments->words.items : NULL,
                                     flag_given(arguments, FLAG_LIVE), &cluster, err);

    screen->width = (size_t)terminal_width(stdout);
    if (result == 0 && flag_given(arguments, FLAG_PROMETHEUS)) {
        status_prometheus_describe(&cluster, flag_given(arguments, FLAG_LIVE), &screen->text);
    } else if (result == 0 && command->json) {
        FOR_EACH (node, &cluster)
            add_json(&screen->text, node);
    } else if (result == 0 && cluster.count) {
        qsort(cluster.items, cluster.count, sizeof(*cluster.items), by_version);
        if (screen->terminal)
            draw_map(screen, &cluster);
        draw_table(screen, &cluster);
        draw_miscabling(screen, &cluster);
        status_drift_describe(&cluster, &screen->text);
        status_proofs_describe(&cluster, &screen->text);
        draw_versions(screen, &cluster);
        status_fabric_describe(&cluster, &screen->text);
    } else if (result == 0) {
        buffer_add_text(&screen->text, "There is no node to show.\n");
    }
    FOR_EACH (warning, &cluster.warnings)
        add_warning(command, screen, *warning);
    cluster_health_free(&cluster);
    return result;
}

/* Without a database the metrics would be those of a cluster in which nothing is wrong. */
static int require_database(const struct command *command, struct error *err)
{
    struct db *db = db_open(command->settings->state_dir, DB_READ, err);
    int result = db ? db_require(db, err) : -1;

    db_close(db);
    return result;
}

static int export_metrics(const struct command *command, struct error *err)
{
    const char *path = flag_value(&command->arguments, FLAG_OUTPUT);
    struct screen screen = { 0 };
    int result;

    if (command->json || flag_given(&command->arguments, FLAG_WATCH))
        return error_set(err, ERR_USAGE, "--prometheus cannot be used with --json or --watch");
    if (words_expect(&command->arguments, 0, 1, "a noderange", err) < 0 ||
        require_database(command, err) < 0)
        return -1;
    result = draw(command, &screen, err);
    if (result == 0 && path)
        result = status_prometheus_write(path, &screen.text, err);
    else if (result == 0)
        fputs(buffer_text(&screen.text), stdout);
    buffer_free(&screen.text);
    return result;
}

/* With --watch, prints again whenever something has changed. */
static int show(const struct command *command, struct error *err)
{
    bool watches = flag_given(&command->arguments, FLAG_WATCH);
    struct screen screen = { .terminal = !command->json && isatty(STDOUT_FILENO) };
    bool moves_cursor = screen.terminal && terminal_is_live(stdout);
    char *shown = NULL;
    int result = words_expect(&command->arguments, 0, 1, "a noderange", err);

    screen.coloured = terminal_has_colour(stdout);
    while (result == 0 && (result = draw(command, &screen, err)) == 0) {
        if (!text_equal(shown, buffer_text(&screen.text))) {
            terminal_write_raw(stdout, watches && moves_cursor   ? "\033[H\033[J"
                                       : shown && !command->json ? "\n"
                                                                 : "");
            terminal_write_raw(stdout, buffer_text(&screen.text));
        }
        free(shown);
        shown = buffer_take(&screen.text);
        if (!watches || fflush(stdout) != 0) /* main() checks for write errors */
            break;
        sleep(flag_given(&command->arguments, FLAG_LIVE) ? LIVE_WATCH_SECONDS : WATCH_SECONDS);
    }
    free(shown);
    buffer_free(&screen.text);
    return result;
}

static int status(struct command *command, struct error *err)
{
    if (flag_given(&command->arguments, FLAG_PROMETHEUS))
        return export_metrics(command, err);
    if (flag_given(&command->arguments, FLAG_OUTPUT))
        return error_set(err, ERR_USAGE, "--output needs --prometheus");
    return show(command, err);
}

static const struct flag flags[] = {
    { FLAG_LIVE, "live", NULL, "read the rails from the nodes, not from the run records" },
    { FLAG_WATCH, "watch", NULL, "keep running, and show the status whenever it changes" },
    { FLAG_PROMETHEUS, "prometheus", NULL, "print metrics in Prometheus's text format" },
    { FLAG_OUTPUT, "output", "FILE", "with --prometheus, replace FILE atomically instead" },
    { 0 },
};

const struct subcommand cmd_status = {
    .name = "status",
    .summary = "show the health of the nodes",
    .usage = "Usage: railyard status [OPTION]... [NODERANGE]\n",
    .operands = "NODERANGE",
    .execute = status,
    .flags = flags,
    .traits = CMD_JSON | CMD_OWN_DB | CMD_DEBUG_LOG,
};
