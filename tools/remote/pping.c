/* pping.c - the pping command, which shows which nodes answer on the network. */
#include <stdio.h>

#include "engine/probe/probe.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"
#include "tools/remote/interface.h"

static void print_node(const struct command *command, const char *node, const char *interface,
                       const struct probe_result *result)
{
    if (command->json) {
        json_t *line = json_must(json_object());

        json_put_text(line, "node", node);
        json_put_if_set(line, "interface", interface);
        json_put(line, "answers", json_boolean(result->answers));
        json_put_if_set(line, "cause", result->fault);
        json_print_line(line);
        return;
    }
    printf("%s%s%s: %s\n", node, interface ? "-" : "", interface ? interface : "",
           result->answers ? "ping" : "noping");
    if (result->fault)
        command_complain(command, "%s: %s", node, result->fault);
}

/* Returns 1 if some node could not be probed, 0 if all were, or -1. */
static int probe_and_print(const struct command *command, const struct targets *targets,
                           const char *interface, struct error *err)
{
    struct probe_result *results = xcalloc(targets->nodes.count, sizeof(*results));
    struct strlist warnings = { 0 };
    int status = probe_nodes(command->settings, targets, &command->settings->ssh.port, 1, results,
                             &warnings, err);

    FOR_EACH (warning, &targets->warnings)
        command_say(command, "%s", *warning);
    FOR_EACH (warning, &warnings)
        command_say(command, "warning: %s", *warning);
    for (size_t i = 0; i < targets->nodes.count; i++) {
        if (status >= 0) {
            print_node(command, targets->nodes.items[i], interface, &results[i]);
            status = status || results[i].fault;
        }
        free(results[i].fault);
    }
    strlist_free(&warnings);
    free(results);
    return status;
}

/* Probes the nodes at one interface, or at their own addresses if that is NULL. The noderange is
 * expanded only once, into *nodes, because it may name a pipe. */
static int probe_interface(const struct command *command, const char *interface,
                           struct strlist *nodes, struct error *err)
{
    const struct node_selector selector = { .range = command->arguments.words.items[0],
                                            .among = nodes->count ? nodes : NULL };
    const char *dir = command->settings->state_dir;
    struct targets targets;
    int status = targets_load(&targets, dir, &selector, err);

    if (status == 0 && !nodes->count)
        strlist_add_all(nodes, &targets.nodes);
    if (status == 0 && interface)
        status = interface_readdress(&targets, dir, interface, err);
    if (status == 0)
        status = probe_and_print(command, &targets, interface, err);
    targets_free(&targets);
    return status;
}

static int pping(struct command *command, struct error *err)
{
    struct strlist interfaces = { 0 }, nodes = { 0 };
    int status = words_expect(&command->arguments, 1, 1, "a noderange", err);

    strlist_split(&interfaces, flag_value(&command->arguments, 'i'), ",");
    if (status == 0 && flag_given(&command->arguments, 'i') && !interfaces.count)
        status = error_set(err, ERR_USAGE, "-i needs the name of an interface");
    if (status == 0 && !interfaces.count)
        status = probe_interface(command, NULL, &nodes, err);
    for (size_t i = 0; status >= 0 && i < interfaces.count; i++) {
        int result = probe_interface(command, interfaces.items[i], &nodes, err);

        status = result ? result : status;
    }
    strlist_free(&interfaces);
    strlist_free(&nodes);
    return status;
}

static const struct flag flags[] = {
    { 'i', "interface", "NAME,...", "probe NODE-NAME instead of each node" },
    { 'f', "use_fping", NULL, NO_EFFECT },
    { 'X', "noexpand", NULL, NO_EFFECT },
    { 0 },
};

const struct subcommand cmd_pping = {
    .name = "pping",
    .summary = "print ping or noping for each node",
    .usage = "Usage: pping [-i NAME[,NAME]...] [OPTION]... NODERANGE\n",
    .operands = "NODERANGE",
    .execute = pping,
    .flags = flags,
    .traits = CMD_JSON | CMD_OWN_DB | CMD_DEBUG_LOG,
};
