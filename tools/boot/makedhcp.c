/* The makedhcp command, which writes, removes or shows the nodes' entries in the configuration of
 * the DHCP server. The work is done in engine/boot/dhcp. */
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/boot/dhcp/update.h"
#include "tools/cli/command.h"
#include "tools/output/json.h"

static int check_request(const struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    bool whole =
        flag_given(arguments, 'a') || flag_given(arguments, 'n') || flag_given(arguments, 'q');

    if (flags_exclude(arguments, "dnq", err) < 0)
        return -1;
    if (command->json && !flag_given(arguments, 'q'))
        return error_set(err, ERR_USAGE, "--json can be used only with -q");
    return words_expect(arguments, !whole, 1, "a noderange, -a or -n", err);
}

static void print_entry(const struct command *command, const struct dhcp_host *host,
                        const char *mac)
{
    json_t *object;

    if (!command->json) {
        printf("%s: ip-address = %s, hardware-address = %s\n", host->name,
               address_text(&host->address).text, mac);
        return;
    }
    object = json_object();
    json_put_text(object, "node", host->node);
    json_put_text(object, "name", host->name);
    json_put_text(object, "ip", address_text(&host->address).text);
    json_put_text(object, "mac", mac);
    json_print_line(object);
}

static void query(const struct command *command, const struct dhcp_hosts *hosts,
                  const struct strlist *nodes)
{
    struct strlist served = { 0 }, absent = { 0 };

    FOR_EACH (host, hosts) {
        if (!host->name || !strlist_sorted_has(nodes, host->node))
            continue;
        strlist_add(&served, host->node);
        FOR_EACH (mac, &host->macs)
            print_entry(command, host, *mac);
    }
    strlist_sort(&served);
    FOR_EACH (node, nodes)
        if (!strlist_sorted_has(&served, *node))
            strlist_add(&absent, *node);
    if (absent.count) {
        char *range = noderange_fold(&absent);

        command_say(command, "%s: no DHCP entry; run makedhcp without -q to write one", range);
        free(range);
    }
    strlist_free(&served);
    strlist_free(&absent);
}

static int change(struct command *command, struct dhcp_update *update,
                  struct netboot_config *config, const struct strlist *nodes, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    bool all = flag_given(arguments, 'a') && !arguments->words.count;
    struct buffer preview = { 0 };
    struct node_bucket *refused = NULL;
    bool differs;
    size_t faults;

    if (dhcp_update_adopt(update, config, flag_given(arguments, 'd') ? nodes : NULL, err) < 0)
        return -1;
    if (flag_given(arguments, 'd'))
        dhcp_hosts_remove(&update->hosts, command->db, all ? NULL : nodes);
    else
        dhcp_hosts_refresh(&update->hosts, config,
                           all || arguments->words.count ? nodes : &(struct strlist){ 0 }, all,
                           &refused);
    node_buckets_note(&refused, command->db, db_fault);
    if (dhcp_update_plan(update, config, err) < 0)
        return -1;
    faults = db_fault_count(command->db);
    command_close(command);
    if (command->dry_run) {
        file_txn_describe(&update->txn, &preview);
        fputs(buffer_text(&preview), stdout);
        buffer_free(&preview);
    } else {
        if (dhcp_update_stage(update, err) < 0)
            return -1;
        differs = update->txn.count;
        if (dhcp_update_publish(update, flag_given(arguments, 'n'), err) < 0)
            return -1;
        if (flag_given(arguments, 'V'))
            command_say(command, "%s %s", update->file, differs ? "has changed" : "was up to date");
    }
    if (update->advice)
        command_say(command, "%s", update->advice);
    if (faults)
        return error_set(err, ERR_INPUT,
                         "the entries of the nodes above were not changed; all others %s written",
                         command->dry_run ? "would be" : "were");
    return 0;
}

static int makedhcp(struct command *command, struct error *err)
{
    bool asks = flag_given(&command->arguments, 'q');
    struct dhcp_update update = { 0 };
    struct netboot_config config = { 0 };
    struct strlist nodes = { 0 };
    int lock = -1, result = -1;

    if (check_request(command, err) < 0)
        return -1;
    if ((asks ? command_open(command, err) : command_open_locked(command, DHCP_LOCK, &lock, err)) ==
            0 &&
        command_nodes(command, &nodes, err) == 0 &&
        netboot_config_open(&config, command->db, err) == 0) {
        dhcp_update_begin(&update, command->settings, command->db);
        result = asks ? dhcp_update_adopt(&update, &config, NULL, err)
                      : change(command, &update, &config, &nodes, err);
    }
    if (result == 0 && asks)
        query(command, &update.hosts, &nodes);
    dhcp_update_free(&update);
    netboot_config_close(&config);
    strlist_free(&nodes);
    if (lock >= 0)
        close(lock);
    return result;
}

static const struct flag flags[] = {
    { 'a', NULL, NULL, "work on all nodes, unless a noderange is given" },
    { 'd', NULL, NULL, "remove the nodes' entries" },
    { 'n', NULL, NULL, "rewrite the networks, and restart the DHCP server" },
    { 'q', NULL, NULL, "show the nodes' entries" },
    { 'V', "verbose", NULL, "say whether the server's file has changed" },
    { 'l', "localonly", NULL, NO_EFFECT },
    { 'r', NULL, NULL, NO_EFFECT },
    { 's', .refusal = "it takes statements for ISC's server, which Railyard does not configure" },
    { 0 },
};

const struct subcommand cmd_makedhcp = {
    .name = "makedhcp",
    .summary = "configure dnsmasq or Kea for the nodes",
    .usage = "Usage: makedhcp [-d | -q] [OPTION]... NODERANGE | -a\n"
             "       makedhcp -n [--dry-run]\n",
    .operands = "NODERANGE",
    .execute = makedhcp,
    .flags = flags,
    .traits = CMD_JSON | CMD_DRY_RUN | CMD_OWN_DB | CMD_GENERATES,
};
