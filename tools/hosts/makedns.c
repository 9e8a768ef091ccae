/* The makedns command, which makes dnsmasq answer for the nodes' names. The work is done in
 * engine/boot/dns. */
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "engine/boot/dns/dns.h"
#include "tools/cli/command.h"

/* Without a noderange, the records are those of all hosts, so there is nothing to keep. */
static enum hosts_action action_of(const struct arguments *arguments)
{
    if (flag_given(arguments, 'd'))
        return HOSTS_REMOVE;
    return flag_given(arguments, 'n') || !arguments->words.count ? HOSTS_START_ANEW : HOSTS_UPDATE;
}

static int change(struct command *command, struct dns_update *update, struct error *err)
{
    struct buffer preview = { 0 };
    size_t faults;
    int result;

    FOR_EACH (fault, &update->records.faults)
        db_fault(command->db, "%s: %s", fault->node, fault->text);
    faults = db_fault_count(command->db);
    command_close(command);
    result = command->dry_run ? dns_update_describe(update, &preview, err)
                              : dns_update_apply(update, err);
    fputs(buffer_text(&preview), stdout);
    buffer_free(&preview);
    if (update->advice)
        command_say(command, "%s", update->advice);
    if (result == 0 && faults)
        return error_set(err, ERR_INPUT,
                         "the addresses and names above were skipped; all others %s written",
                         command->dry_run ? "would be" : "were");
    return result;
}

static int makedns(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    enum hosts_action action = action_of(arguments);
    struct netboot_config config = { 0 };
    struct dns_update update = { 0 };
    struct strlist nodes = { 0 };
    int lock = -1, result = -1;

    if (flags_exclude(arguments, "dn", err) < 0 ||
        words_expect(arguments, action == HOSTS_REMOVE, 1, "a noderange", err) < 0)
        return -1;
    if (command_open_locked(command, DHCP_LOCK, &lock, err) == 0 &&
        command_nodes(command, &nodes, err) == 0 &&
        netboot_config_open(&config, command->db, err) == 0 &&
        dns_update_plan(&update, &config, command->settings, &nodes, action, err) == 0)
        result = change(command, &update, err);
    dns_update_free(&update);
    netboot_config_close(&config);
    strlist_free(&nodes);
    file_close(&lock);
    return result;
}

static const struct flag flags[] = {
    { 'n', "new", NULL, "start anew; keeps no record of a node outside the noderange" },
    { 'd', "delete", NULL, "remove the nodes' records" },
    { 'e', "external", .refusal = "Railyard updates no other name server" },
    { 0 },
};

const struct subcommand cmd_makedns = {
    .name = "makedns",
    .summary = "make dnsmasq answer for the nodes' names",
    .usage = "Usage: makedns [-n] [--dry-run] [NODERANGE]\n"
             "       makedns -d [--dry-run] NODERANGE\n",
    .operands = "NODERANGE",
    .execute = makedns,
    .flags = flags,
    .traits = CMD_DRY_RUN | CMD_OWN_DB | CMD_GENERATES,
};
