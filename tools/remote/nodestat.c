/* nodestat.c - the nodestat command, which shows which nodes are up and which services they run. */
#include <stdio.h>

#include "common/text.h"
#include "db/cluster/cluster.h"
#include "engine/power/power_run.h"
#include "engine/probe/probe.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"

enum { PBS, SSHD, XEND, SERVICE_COUNT };

static const char *const services[SERVICE_COUNT] = { "pbs", "sshd", "xend" };

static const struct flag flags[] = {
    { 'u', "updatedb", NULL, "store the result in status and appstatus" },
    { 'f', "usefping", NULL, NO_EFFECT },
    { 'p', "powerstat", NULL, "add the power state of each node that does not answer" },
    { 'm', "usemon", .refusal = "monsetting is not used" },
    { 0 },
};

static void print_node(const struct command *command, const char *node,
                       const struct probe_result *result, const char *power)
{
    struct strlist open = { 0 };
    char *list;

    for (int i = 0; i < SERVICE_COUNT; i++)
        if (result->open[i])
            strlist_add(&open, services[i]);
    list = strlist_join(&open, ",");
    if (command->json) {
        json_t *line = json_must(json_object());

        json_put_text(line, "node", node);
        json_put(line, "answers", json_boolean(result->answers));
        json_put(line, "services", json_from_list(&open));
        json_put_if_set(line, "cause", result->fault);
        json_put_if_set(line, "power", power);
        json_print_line(line);
    } else if (power) {
        printf("%s: noping(%s)\n", node, power);
    } else {
        printf("%s: %s\n", node, *list ? list : result->answers ? "ping" : "noping");
    }
    if (result->fault && !command->json)
        command_say(command, "%s: %s", node, result->fault);
    strlist_free(&open);
    free(list);
}

/* Returns the status to store, or NULL to keep the old one. A more specific status, such as
 * "booted" or "failed", is kept as long as the node answers. */
static const char *new_status(struct db *db, const char *node, const struct probe_result *result)
{
    const struct row *row = db_enabled_row(db, table_named("nodelist"), node);
    const char *old = row ? row_cell(row, "status") : NULL;

    if (!result->answers)
        return "unreachable";
    return !old || text_equal(old, "unreachable") ? "alive" : NULL;
}

static int store(const struct command *command, const struct strlist *nodes,
                 const struct probe_result *results, struct error *err)
{
    const char *dir = command->settings->state_dir;
    struct db *db = db_open(dir, DB_READ, err);
    struct strlist texts = { 0 };
    struct {
        struct node_status *items;
        size_t count;
    } statuses = { 0 }, applications = { 0 };
    int result;

    if (!db)
        return -1;
    for (size_t i = 0; i < nodes->count; i++) {
        const char *status = new_status(db, nodes->items[i], &results[i]);
        const bool *open = results[i].open;

        if (results[i].fault)
            continue;
        strlist_addf(&texts, "pbs=%s,sshd=%s,xend=%s", open[PBS] ? "up" : "down",
                     open[SSHD] ? "up" : "down", open[XEND] ? "up" : "down");
        *APPEND(&applications) =
            (struct node_status){ nodes->items[i], texts.items[texts.count - 1] };
        if (status)
            *APPEND(&statuses) = (struct node_status){ nodes->items[i], status };
    }
    result = db_status(db, err);
    db_close(db);
    if (result < 0 ||
        cluster_write_status(dir, DB_UPDATE, "appstatus", applications.items, applications.count,
                             err) < 0 ||
        cluster_write_status(dir, DB_UPDATE, "status", statuses.items, statuses.count, err) < 0)
        result = -1;
    free(statuses.items);
    free(applications.items);
    strlist_free(&texts);
    return result;
}

/* Fills powers[] for the nodes that have not answered. */
static void ask_bmcs(const struct command *command, const struct strlist *nodes,
                     const struct probe_result *results, const char **powers,
                     struct strlist *warnings)
{
    enum power_state *states = xcalloc(nodes->count, sizeof(*states));
    struct strlist silent = { 0 };

    for (size_t i = 0; i < nodes->count; i++)
        if (!results[i].answers)
            strlist_add(&silent, nodes->items[i]);
    power_states_read(command->settings, &silent, states, warnings);
    for (size_t i = 0, next = 0; i < nodes->count; i++)
        if (!results[i].answers)
            powers[i] = power_state_name(states[next++]);
    strlist_free(&silent);
    free(states);
}

static int probe_and_print(const struct command *command, const struct targets *targets,
                           struct error *err)
{
    const int ports[SERVICE_COUNT] = {
        [PBS] = 15002, [SSHD] = command->settings->ssh.port, [XEND] = 8002
    };
    struct probe_result *results = xcalloc(targets->nodes.count, sizeof(*results));
    const char **powers = xcalloc(targets->nodes.count, sizeof(*powers));
    struct strlist warnings = { 0 };
    int status =
        probe_nodes(command->settings, targets, ports, SERVICE_COUNT, results, &warnings, err);

    if (status >= 0 && flag_given(&command->arguments, 'p'))
        ask_bmcs(command, &targets->nodes, results, powers, &warnings);
    FOR_EACH (warning, &targets->warnings)
        command_say(command, "%s", *warning);
    FOR_EACH (warning, &warnings)
        command_say(command, "warning: %s", *warning);
    strlist_free(&warnings);
    for (size_t i = 0; status >= 0 && i < targets->nodes.count; i++) {
        print_node(command, targets->nodes.items[i], &results[i], powers[i]);
        status = status || results[i].fault;
    }
    if (status >= 0 && flag_given(&command->arguments, 'u') &&
        store(command, &targets->nodes, results, err) < 0)
        status = -1;
    for (size_t i = 0; i < targets->nodes.count; i++)
        free(results[i].fault);
    free(results);
    free(powers);
    return status;
}

static int execute(struct command *command, struct error *err)
{
    struct targets targets;
    int status;

    if (words_expect(&command->arguments, 1, 1, "a noderange", err) < 0)
        return -1;
    status = targets_load(&targets, command->settings->state_dir,
                          &(struct node_selector){ command->arguments.words.items[0] }, err);
    if (status == 0)
        status = probe_and_print(command, &targets, err);
    targets_free(&targets);
    return status;
}

const struct subcommand cmd_nodestat = {
    .name = "nodestat",
    .summary = "show which nodes answer",
    .usage = "Usage: nodestat NODERANGE [OPTION]...\n"
             "Prints the services that each node runs (pbs, sshd, xend). For a node with none,\n"
             "it prints ping if the node answers and noping if it does not.\n",
    .operands = "NODERANGE",
    .execute = execute,
    .flags = flags,
    .traits = CMD_JSON | CMD_OWN_DB | CMD_DEBUG_LOG,
};
