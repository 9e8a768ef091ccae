/* The rinstall command, which boots nodes into an image. It checks every node's definition, runs
 * nodeset for all of them, and only then turns to the BMCs. */
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "engine/boot/netboot_config.h"
#include "engine/daemons/requests.h"
#include "engine/node_buckets.h"
#include "tools/boot/nodeset.h"
#include "tools/output/terminal.h"
#include "tools/power/power_cmd.h"

enum { FLAG_WAIT = POWER_FLAG_OWN };

#define UEFI_WORD " -u"
#define WAIT_WORD " --wait"

/* The work is the state with the flags that change its meaning, as in "osimage=a -u --wait". */
static int read_work(const struct remote_cmd *remote, struct run_work *work, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    const char *state = arguments->words.count > 1 ? arguments->words.items[1] : NULL;
    const bool is_uefi = flag_given(arguments, 'u'), waits = flag_given(arguments, FLAG_WAIT);

    if (words_expect(arguments, 0, 2, "a noderange", err) < 0)
        return -1;
    if (!state && flag_given(arguments, FLAG_RETRY))
        return is_uefi || waits ? error_set(err, ERR_USAGE,
                                            "--retry alone repeats the image, -u and --wait; to "
                                            "change a flag, give osimage or osimage=NAME too")
                                : 0;
    if (state && !text_equal(state, "osimage") &&
        (!text_starts_with(state, "osimage=") || strpbrk(state, TEXT_BLANKS)))
        return error_set(err, ERR_USAGE,
                         "'%.100s' is not supported; give osimage or osimage=NAME, or use nodeset, "
                         "rsetboot and rpower",
                         state);
    work->digest = xasprintf("%s%s%s", state ? state : "osimage", is_uefi ? UEFI_WORD : "",
                             waits ? WAIT_WORD : "");
    return 1;
}

static int check_definitions(const struct power_cmd *power, struct error *err)
{
    struct node_bucket *faults = NULL;

    for (size_t i = 0; i < power->targets.nodes.count; i++) {
        const struct bmc *bmc = &power->run.bmcs.items[i];
        const char *fault = bmc->fault.kind ? bmc->fault.text : power->targets.items[i].fault;

        if (fault)
            node_buckets_add(&faults, fault, bmc->node);
    }
    if (!faults)
        return 0;
    terminal_say_buckets(faults, "", stderr);
    node_buckets_free(&faults);
    return error_set(err, ERR_REFUSED, "nothing was changed; correct these nodes, or exclude them");
}

/* Takes each node's address as DHCP will give it, and collects this host's addresses that the nodes
 * will call. nodeset reports a node that has neither. */
static int locate_nodes(struct power_cmd *power, struct strlist *masters, struct error *err)
{
    struct db *db = db_open(power->remote->settings.state_dir, DB_READ, err);
    struct netboot_config config = { 0 };
    int result = db ? netboot_config_open(&config, db, err) : -1;

    for (size_t i = 0; result == 0 && i < power->run.bmcs.count; i++) {
        struct bmc *bmc = &power->run.bmcs.items[i];
        struct boot_host host = { 0 };
        struct error for_nodeset;
        struct object node;

        object_open(&node, db, TYPE_NODE, bmc->node);
        if (boot_host_read(&node, &host, &for_nodeset) == 0 &&
            boot_host_locate(&config, &node, &host, &for_nodeset) == 0) {
            bmc->node_address = host.address;
            FOR_EACH (own, &config.own)
                if (address_equal(&own->subnet.address, &host.master))
                    strlist_add_once(masters, address_text(&host.master).text);
        }
        free(host.ports.items);
        object_close(&node);
    }
    netboot_config_close(&config);
    db_close(db);
    return result;
}

/* Without the boot server no node could ever count as booted. */
static int check_boot_server(struct power_cmd *power, struct error *err)
{
    struct strlist masters = { 0 };
    int result = locate_nodes(power, &masters, err);

    for (size_t i = 0; result == 0 && i < masters.count; i++) {
        struct endpoint server;

        if (endpoint_parse(masters.items[i], power->remote->settings.boot.port, &server, err) < 0 ||
            request_boot_call(&server, err) < 0)
            result = error_prefix(err,
                                  "nothing was changed, because the boot server does not answer at "
                                  "%s (see 'railyard check --services')",
                                  masters.items[i]);
    }
    strlist_free(&masters);
    return result;
}

/* With --json, standard output holds nothing but the nodes' results. */
static int set_states(const struct power_cmd *power, const char *state, struct error *err)
{
    const struct remote_cmd *remote = power->remote;
    const int output = remote->style.json ? dup(STDOUT_FILENO) : -1;
    struct strlist nodes = { 0 };
    int result = 0;

    FOR_EACH (node, &power->targets.nodes)
        if (!strlist_sorted_has(&remote->retry.ungated, *node))
            strlist_add(&nodes, *node);
    if (remote->style.json && (output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
        result = error_errno(err, "cannot redirect the output of nodeset");
    else if (nodes.count)
        result = nodeset_for(remote->command, &nodes, state,
                             remote->style.json || remote->style.fold || remote->style.only_changes,
                             err);
    if (fflush(stdout) != 0 && result == 0)
        result = error_errno(err, "cannot write the output");
    if (output >= 0) {
        if (dup2(output, STDOUT_FILENO) < 0)
            result = error_errno(err, "cannot restore the output");
        close(output);
    }
    strlist_free(&nodes);
    return result;
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    const char *work = remote->request.work.digest;
    char *state = xstrndup(work, strcspn(work, " "));
    const bool waits = strstr(work, WAIT_WORD);
    struct power_order order = {
        .action = ACTION_INSTALL,
        .boot = { DEVICE_NETWORK, .is_active = true, .is_uefi = strstr(work, UEFI_WORD) },
        .seconds = POWER_CHANGE_SECONDS,
        .boot_seconds = waits ? POWER_BOOT_SECONDS : 0,
    };
    struct power_cmd power = { 0 };
    int status = -1;

    if (power_cmd_read_timeout(remote, waits ? &order.boot_seconds : &order.seconds, err) == 0 &&
        power_cmd_open(&power, remote, order, err) == 0 && check_definitions(&power, err) == 0 &&
        (!waits || check_boot_server(&power, err) == 0) && set_states(&power, state, err) == 0)
        status = power_cmd_run(&power, err);
    power_cmd_close(&power);
    free(state);
    return status;
}

static int rinstall(struct command *command, struct error *err)
{
    static const struct remote_cmd_ops ops = { .read_work = read_work, .execute = execute };

    return remote_cmd_main(command, &ops, err);
}

static const struct flag flags[] = {
    { FLAG_WAIT, "wait", NULL, "follow each node until it is booted" },
    { FLAG_TIMEOUT, "timeout", "SECONDS", "wait this long for a node (60; with --wait 1200)" },
    { 'u', "uefimode", NULL, "boot in UEFI mode" },
    { FLAG_WAIT + 1, "noupdateinitrd", NULL, NO_EFFECT },
    { FLAG_WAIT + 2, "ignorekernelchk", .refusal = "Railyard puts no drivers into an initrd" },
    { 'c', "console", .refusal = "run rcons in another terminal" },
    { 0 },
};

const struct subcommand cmd_rinstall = {
    .name = "rinstall",
    .summary = "boot nodes into an image",
    .usage = "Usage: rinstall NODERANGE [osimage[=NAME[@VERSION]]] [OPTION]...\n"
             "Runs nodeset, makes the nodes boot from the network, approves that boot, and\n"
             "resets them or switches them on.\n" REMOTE_EXIT_STATUS,
    .operands = "NODERANGE IMAGE_STATE",
    .execute = rinstall,
    .flags = flags,
    .family_flags = power_cmd_flags,
    .traits = REMOTE_TRAITS,
};
