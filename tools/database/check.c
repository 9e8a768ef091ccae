/* The check command, which runs the checks of engine/check on the definitions, or the test of
 * engine/setup on the daemons, and prints what they find. */
#include "engine/check/check.h"

#include "engine/setup/boot_services.h"
#include "tools/cli/command.h"
#include "tools/output/issues.h"

enum { FLAG_SERVICES = FLAG_OWN };

static int check_services(struct command *command, struct error *err)
{
    struct boot_services services = { 0 };
    struct netboot_config config = { 0 };
    int status = -1;

    if (command->arguments.words.count)
        return error_set(err, ERR_USAGE, "--services takes no noderange");
    if (netboot_config_open(&config, command->db, err) == 0)
        status = boot_services_read(&services, &config, command->settings, err);
    netboot_config_close(&config);
    command_close(command);
    if (status == 0)
        status = issues_print_service_test(&services, command->json) > 0;
    boot_services_free(&services);
    return status;
}

static int check(struct command *command, struct error *err)
{
    struct check_issues issues = { 0 };
    struct strlist nodes = { 0 };
    int status;

    if (flag_given(&command->arguments, FLAG_SERVICES))
        return check_services(command, err);
    if (words_expect(&command->arguments, 0, 1, "", err) < 0 ||
        command_nodes(command, &nodes, err) < 0)
        return -1;
    check_networks(command->db, &issues);
    check_groups(command->db, &issues);
    check_nodes(command->db, &nodes, CHECK_DEFINITIONS | CHECK_REFERENCES, &issues);
    check_scripts(command->db, &nodes, &issues);
    status = check_commands(command->db, command->settings, &nodes, !command->arguments.words.count,
                            &issues, err);
    if (!command->arguments.words.count)
        check_unenforced(command->db, &issues);
    check_issues_fold(&issues, command->db);
    if (status == 0)
        status = db_status(command->db, err);
    if (status == 0) {
        size_t faults = issues_print(&issues, SEVERITY_FAULT, command->json);
        size_t notes = issues_print(&issues, SEVERITY_NOTE, command->json);

        command_say(command, "nodes: %zu, faults: %zu, notes: %zu", nodes.count, faults, notes);
        status = faults > 0;
    }
    check_issues_free(&issues);
    strlist_free(&nodes);
    return status;
}

static const struct flag flags[] = {
    { FLAG_SERVICES, "services", NULL, "test the daemons from which nodes boot instead" },
    { 0 },
};

const struct subcommand cmd_check = {
    .name = "check",
    .summary = "find what is wrong with the definitions",
    .usage = "Usage: railyard check [--json] [NODERANGE]\n"
             "       railyard check [--json] --services\n"
             "The exit status is 1 if there is a fault, and 0 if there are only notes.\n",
    .operands = "NODERANGE",
    .execute = check,
    .flags = flags,
    .traits = CMD_JSON,
};
