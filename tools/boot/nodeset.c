/* The nodeset command, which sets or shows what nodes boot next. It runs the prescripts, and
 * updates the boot files, the DHCP entries and the definitions together. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "engine/boot/dhcp/update.h"
#include "engine/boot/nodeset/boot_files.h"
#include "engine/boot/nodeset/nodeset.h"
#include "engine/boot/nodeset/prescripts.h"
#include "tools/boot/nodeset.h"
#include "tools/cli/change.h"
#include "tools/output/json.h"

static int refuse_state(const char *word, struct error *err)
{
    static const struct {
        const char *states, *why;
    } refusals[] = {
        { "install netboot statelite", "name an image instead: osimage=NAME" },
        { "shell runcmd runimage shutdown standby ondiscover discover next enact",
          "it needs xCAT's genesis image and its chain, which Railyard does not have" },
        { "image winshell iscsiboot", "Railyard boots only diskless Linux images" },
    };
    char *state = xstrndup(word, strcspn(word, "=:"));
    const char *why = NULL;

    for (size_t i = 0; i < ARRAY_LENGTH(refusals); i++) {
        struct strlist states = { 0 };

        strlist_split(&states, refusals[i].states, " ");
        why = strlist_has(&states, state) ? refusals[i].why : why;
        strlist_free(&states);
    }
    free(state);
    if (why)
        return error_set(err, ERR_REFUSED, "the state '%.100s' is not supported: %s", word, why);
    return error_set(err, ERR_USAGE,
                     "unknown state '%.100s'; give osimage, osimage=NAME, boot, offline or stat",
                     word);
}

static int read_request(const char *word, struct nodeset_request *request, struct error *err)
{
    if (text_equal(word, "boot"))
        request->next = NEXT_DISK;
    else if (text_equal(word, "offline"))
        request->next = NEXT_OFFLINE;
    else if (text_starts_with(word, "osimage=") && word[strlen("osimage=")])
        request->image = word + strlen("osimage=");
    else if (!text_equal(word, "osimage"))
        return refuse_state(word, err);
    return 0;
}

/* Installs any boot files that an earlier command committed but did not install, because it was
 * killed. */
static int finish_due_files(struct command *command, struct error *err)
{
    if (command->dry_run || !boot_files_are_due(command->db))
        return 0;
    command_close(command);
    return command_open(command, err) < 0 ? -1 : change_finish(command, err);
}

static int show_states(struct command *command, const struct strlist *nodes, struct error *err)
{
    int status = 0;

    if (finish_due_files(command, err) < 0)
        return -1;

    FOR_EACH (node, nodes) {
        struct error fault;
        char *state = nodeset_state(command->db, *node, &fault);
        json_t *object;

        if (!state) {
            command_complain(command, "%s: %s", *node, fault.text);
            status = 1;
        } else if (command->json) {
            object = json_object();
            json_put_text(object, "node", *node);
            json_put_text(object, "state", state);
            json_print_line(object);
        } else {
            printf("%s: %s\n", *node, state);
        }
        free(state);
    }
    return status;
}

/* Plans the update of the nodes' DHCP entries. update->is_set_up stays false if nodeset must leave
 * DHCP alone, because makedhcp has never run or site.dhcpsetup is off. */
static int plan_dhcp(const struct command *command, struct netboot_config *config,
                     const struct nodeset_request *request, const struct strlist *nodes,
                     struct dhcp_update *update, struct error *err)
{
    const char *setting = site_value(command->db, "dhcpsetup");
    bool wanted = true, removes = request->next == NEXT_OFFLINE;
    struct node_bucket *refused = NULL;

    if ((setting && text_to_flag(setting, &wanted) && !wanted) || db_fault_count(command->db))
        return 0;
    dhcp_update_begin(update, command->settings, command->db);
    if (dhcp_update_adopt(update, config, removes ? nodes : NULL, err) < 0)
        return -1;
    if (!update->is_set_up)
        return 0;
    if (removes)
        dhcp_hosts_remove(&update->hosts, command->db, nodes);
    else
        dhcp_hosts_refresh(&update->hosts, config, nodes, false, &refused);
    node_buckets_note(&refused, command->db, db_fault);
    return dhcp_update_plan(update, config, err);
}

/* Writes all files under temporary names, commits the definitions, and only then moves the files
 * into place. */
static int apply(struct command *command, struct boot_files *files, struct dhcp_update *dhcp,
                 struct error *err)
{
    if (!command->dry_run && !db_fault_count(command->db) && dhcp->is_set_up &&
        dhcp_update_stage(dhcp, err) < 0)
        return error_prefix(err, "nothing was changed");
    if (change_finish_with(command, files, err) < 0)
        return -1;
    command_close(command);
    if (command->dry_run && dhcp->txn.count)
        printf("would write %s\n", dhcp->file);
    if (!command->dry_run && dhcp->is_set_up && dhcp_update_publish(dhcp, false, err) < 0)
        return -1;
    if (dhcp->advice)
        command_say(command, "%s", dhcp->advice);
    return 0;
}

static int set_states(struct command *command, const struct nodeset_request *request,
                      const struct strlist *nodes, bool is_quiet, struct error *err)
{
    int lock = command->dry_run ? -1 : file_lock_in(command->settings->state_dir, DHCP_LOCK, err);
    struct dhcp_update dhcp = { 0 };
    struct boot_files files = { 0 };
    struct netboot_config config = { 0 };
    int result = -1;

    if ((command->dry_run || lock >= 0) && command_open(command, err) == 0 &&
        (command->dry_run || boot_files_begin(&files, command->db, command->settings, err) == 0) &&
        netboot_config_open(&config, command->db, err) == 0 &&
        nodeset_plan(&config, command->settings, request, nodes, &files.plan, err) == 0) {
        node_buckets_note(&files.plan.faults, command->db, db_fault);
        result = plan_dhcp(command, &config, request, nodes, &dhcp, err) < 0
                     ? -1
                     : apply(command, &files, &dhcp, err);
    }
    if (result == 0 && !command->dry_run && !is_quiet)
        fputs(buffer_text(&files.plan.report), stdout);
    command_close(command);
    dhcp_update_free(&dhcp);
    boot_files_free(&files);
    netboot_config_close(&config);
    if (lock >= 0)
        close(lock);
    return result;
}

static void say(const char *line)
{
    puts(line);
    fflush(stdout); /* main() checks for write errors */
}

static int run_prescripts(const struct command *command, const struct prescripts *prescripts,
                          struct error *err)
{
    if (!command->dry_run)
        return prescripts_run(prescripts, say, err);
    for (const struct node_bucket *list = prescripts->lists; list; list = list->hh.next)
        printf("would run prescripts-%s: %s\n", prescripts->column, list->key);
    return 0;
}

static int change(struct command *command, const struct netboot_config *config,
                  const struct strlist *nodes, const char *state, bool is_quiet, struct error *err)
{
    struct nodeset_request request = { .previews = command->dry_run };
    struct prescripts begin = { 0 }, end = { 0 };
    int result = -1;

    if (command->json)
        return error_set(err, ERR_USAGE, "--json can be used only with stat");
    if (read_request(state, &request, err) == 0 &&
        (command->dry_run || nodeset_may_write(command->settings, config->tftpdir, err) == 0) &&
        prescripts_read(command->db, nodes, "begin", state, &begin, err) == 0 &&
        prescripts_read(command->db, nodes, "end", state, &end, err) == 0) {
        command_close(command);
        if (run_prescripts(command, &begin, err) < 0)
            error_format_prefix(err, "no state was set");
        else if (set_states(command, &request, nodes, is_quiet, err) == 0)
            result = run_prescripts(command, &end, err);
    }
    prescripts_free(&begin);
    prescripts_free(&end);
    return result;
}

static int nodeset(struct command *command, struct error *err)
{
    struct netboot_config config = { 0 };
    struct strlist nodes = { 0 };
    int status = -1;

    if (words_expect(&command->arguments, 2, 2, "a noderange and a state", err) < 0)
        return -1;
    command->db = db_open(command->settings->state_dir, DB_READ, err);
    if (command->db && db_require(command->db, err) == 0 &&
        command_nodes(command, &nodes, err) == 0 &&
        netboot_config_open(&config, command->db, err) == 0)
        status =
            text_equal(command->arguments.words.items[1], "stat")
                ? show_states(command, &nodes, err)
                : change(command, &config, &nodes, command->arguments.words.items[1], false, err);
    if (command->db && status >= 0 && db_status(command->db, err) < 0)
        status = -1;
    command_close(command);
    netboot_config_close(&config);
    strlist_free(&nodes);
    return status;
}

static const struct flag flags[] = {
    { 'a', NULL, NULL, NO_EFFECT },
    { FLAG_OWN, "noupdateinitrd", NULL, NO_EFFECT },
    { FLAG_OWN + 1, "ignorekernelchk", .refusal = "Railyard puts no drivers into an initrd" },
    { 0 },
};

const struct subcommand cmd_nodeset = {
    .name = "nodeset",
    .summary = "choose what the nodes boot next",
    .usage = "Usage: nodeset NODERANGE STATE [OPTION]...\n"
             "  osimage[=NAME]  boot a diskless image (default: the node's provmethod)\n"
             "  osimage=NAME@VERSION\n"
             "                  boot this version, also after the next packimage\n"
             "  boot            boot from the disk\n"
             "  offline         remove the boot files and the DHCP entry\n"
             "  stat            show what the nodes are set to boot\n",
    .operands = "NODERANGE STATE",
    .execute = nodeset,
    .flags = flags,
    .traits = CMD_JSON | CMD_CHANGES_DB | CMD_OWN_DB | CMD_GENERATES,
};

int nodeset_for(const struct command *caller, const struct strlist *nodes, const char *state,
                bool is_quiet, struct error *err)
{
    struct command command = { .subcommand = &cmd_nodeset,
                               .settings = caller->settings,
                               .dry_run = caller->dry_run,
                               .db = db_open(caller->settings->state_dir, DB_READ, err),
                               .argc = caller->argc,
                               .argv = caller->argv };
    struct netboot_config config = { 0 };
    int result = command.db && netboot_config_open(&config, command.db, err) == 0
                     ? change(&command, &config, nodes, state, is_quiet, err)
                     : -1;

    command_close(&command);
    netboot_config_close(&config);
    buffer_free(&command.report);
    return result;
}
