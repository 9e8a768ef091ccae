/* The ppping command, which proves with packets that the nodes reach each other on each rail. */
#include <stdio.h>

#include "common/text.h"
#include "engine/health/ping_test.h"
#include "engine/node_buckets.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"

enum { FLAG_INTERFACE = 'i', FLAG_QUIET = 'q', FLAG_SERIAL = 's', FLAG_ALL = FLAG_OWN };

static const struct flag flags[] = {
    { FLAG_INTERFACE, "interface", "NIC,...", "test these NICs instead of all rails" },
    { FLAG_ALL, "all", NULL, "try every pair of nodes, not a few peers for each" },
    { FLAG_QUIET, "quiet", NULL, "print only the faults" },
    { FLAG_SERIAL, "serial", NULL, "let one node ping at a time" },
    { 0 },
};

static json_t *result_json(const char *node, const char *fault, enum failure failure)
{
    json_t *object = json_must(json_object());

    json_put_text(object, "node", node);
    json_put_text(object, "result", fault ? "failed" : "ok");
    json_put_if_set(object, "cause", fault);
    json_put_if_set(object, "failure", fault ? failure_name(failure ? failure : FAIL_OTHER) : NULL);
    return object;
}

static void print_member_json(const struct ping_network *network, const struct ping_member *member)
{
    json_t *object = result_json(member->node, member->fault, member->failure);

    json_put_text(object, "nic", member->nic);
    json_put_text(object, "network", network->name);
    json_put_text(object, "address", address_text(&member->address).text);
    json_put(object, "mtu", member->mtu ? json_integer(member->mtu) : json_null());
    json_put(object, "peers", json_integer((json_int_t)member->tries.count));
    json_print_line(object);
}

static void print_buckets(struct node_bucket **buckets)
{
    node_buckets_sort_by_name(buckets);
    terminal_say_buckets(*buckets, "", stdout);
    node_buckets_free(buckets);
}

/* Returns the exit status. */
static int print_results(const struct command *command, const struct ping_test *test)
{
    struct node_bucket *good = NULL, *bad = NULL;
    bool has_failed = test->untested.count;

    for (const struct ping_network *network = test->networks; network; network = network->hh.next) {
        FOR_EACH (member, &network->mesh) {
            char *text = member->fault ? xasprintf("%s: noping: %s", member->nic, member->fault)
                                       : xasprintf("%s: ping on %s at MTU %u", member->nic,
                                                   network->name, member->mtu);

            has_failed = has_failed || member->fault;
            if (command->json)
                print_member_json(network, member);
            else if (member->fault || !flag_given(&command->arguments, FLAG_QUIET))
                node_buckets_add(member->fault ? &bad : &good, text, member->node);
            free(text);
        }
    }
    FOR_EACH (node, &test->untested)
        if (command->json)
            json_print_line(result_json(node->name, node->value, FAIL_NIC_DEFINITION));
        else
            node_buckets_add(&bad, node->value, node->name);
    print_buckets(&good);
    print_buckets(&bad);
    return has_failed;
}

static int execute(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct ping_test test = { .all = flag_given(arguments, FLAG_ALL) };
    struct settings settings = *command->settings;
    int status;

    if (words_expect(arguments, 1, 1, "a noderange", err) < 0)
        return -1;
    test.range = arguments->words.items[0];
    strlist_split(&test.nics, flag_value(arguments, FLAG_INTERFACE), ",");
    strlist_drop_repeats(&test.nics);
    if (flag_given(arguments, FLAG_SERIAL))
        settings.ssh.fanout = 1;
    status = ping_test_run(&test, &settings, err);
    FOR_EACH (warning, &test.warnings)
        command_say(command, "warning: %s", *warning);
    if (status == 0)
        status = print_results(command, &test);
    ping_test_free(&test);
    return status;
}

const struct subcommand cmd_ppping = {
    .name = "ppping",
    .summary = "test that the nodes reach each other on each rail",
    .usage = "Usage: ppping NODERANGE [OPTION]...\n"
             "Each node pings a few others through each rail, at the rail's full MTU.\n"
             "The exit status is 1 unless every rail is proven to work.\n",
    .operands = "NODERANGE",
    .execute = execute,
    .flags = flags,
    .traits = CMD_JSON | CMD_OWN_DB | CMD_DEBUG_LOG,
};
