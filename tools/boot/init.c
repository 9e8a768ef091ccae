/* The init command, which sets up this host as a management node from which nodes can boot. The
 * work is done in engine/setup. */
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "engine/setup/host_setup.h"
#include "engine/setup/site_defaults.h"
#include "tools/cli/change.h"
#include "tools/output/issues.h"

enum { FLAG_INTERFACE = FLAG_OWN, FLAG_DOMAIN };

static void say(const char *line)
{
    puts(line);
    fflush(stdout); /* main() checks for write errors */
}

static int check_request(const struct command *command, struct error *err)
{
    if (words_expect(&command->arguments, 0, 0, "", err) < 0)
        return -1;
    if (settings_xcat_is_active(command->settings)) {
        error_format(err, ERR_REFUSED,
                     "xCAT is installed and runs this host's DHCP and web servers; to replace it, "
                     "stop xcatd and set take_over = true in railyard.conf");
        if (!command->dry_run)
            return -1;
        command_say(command, "warning: %s", err->text);
    }
    if (!command->dry_run && geteuid() != 0)
        return error_set(err, ERR_REFUSED, "only root can set up this host");
    return 0;
}

/* Commits the definitions only if nothing is known to be in the way of the rest. */
static int define(struct command *command, struct host_setup *setup, struct error *err)
{
    struct site_request request = { .domain = flag_value(&command->arguments, FLAG_DOMAIN) };
    struct check_issues obstacles = { 0 };
    struct strlist defined = { 0 };
    int result = -1;

    setup->is_first = !init_has_run(command->db);
    FOR_EACH (flag, &command->arguments.flags)
        if (flag->key == FLAG_INTERFACE)
            strlist_add(&request.interfaces, flag->value);
    if (site_defaults_add(command->db, &request, &defined, err) == 0 &&
        host_setup_plan(setup, command->db, command->settings, &obstacles, err) == 0) {
        FOR_EACH (name, &defined)
            buffer_printf(&command->report, "defined %s\n", *name);
        setup->steps += defined.count;
        result = issues_print(&obstacles, SEVERITY_FAULT, false)
                     ? error_set(err, ERR_REFUSED, "nothing was changed; correct the faults above")
                     : change_finish(command, err);
    }
    command_close(command);
    check_issues_free(&obstacles);
    strlist_free(&request.interfaces);
    strlist_free(&defined);
    return result;
}

static int init(struct command *command, struct error *err)
{
    struct host_setup setup = { .dry_run = command->dry_run, .say = say };
    int lock = -1, result = -1;

    if (check_request(command, err) == 0 &&
        command_open_locked(command, DHCP_LOCK, &lock, err) == 0 &&
        define(command, &setup, err) == 0)
        result = host_setup_apply(&setup, err);
    file_close(&lock);
    if (result == 0 && !setup.steps)
        say("nothing needs to be changed");
    if (result == 0 && !command->dry_run && issues_print_service_test(&setup.services, false))
        result = error_set(err, ERR_SYSTEM,
                           "nodes cannot boot yet; correct the faults above, and run this again");
    host_setup_free(&setup);
    return result;
}

static const struct flag flags[] = {
    { FLAG_INTERFACE, "interface", "NAME", "the interface on which nodes boot; may be repeated" },
    { FLAG_DOMAIN, "domain", "NAME", "the nodes' DNS domain (default: cluster)" },
    { 0 },
};

const struct subcommand cmd_init = {
    .name = "init",
    .summary = "set up this host so that nodes can boot from it",
    .usage = "Usage: railyard init [--interface NAME]... [OPTION]...\n",
    .execute = init,
    .flags = flags,
    .traits = CMD_CHANGES_DB | CMD_OWN_DB,
};
