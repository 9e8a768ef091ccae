/* The makehosts command, which writes the nodes' names and addresses to the hosts file, or removes
 * them. The work is done in engine/hosts. */
#include <stdio.h>
#include <unistd.h>

#include "common/text.h"
#include "db/store/state.h"
#include "engine/hosts/hostsfile.h"
#include "tools/cli/command.h"

static struct hosts_style style_for(const struct command *command)
{
    const struct arguments *arguments = &command->arguments;
    const char *setting = site_value(command->db, "FQDNfirst");
    bool long_first = text_equal_nocase(setting, "enable");

    if (setting && !long_first)
        text_to_flag(setting, &long_first);
    return (struct hosts_style){
        .long_name_first = long_first || flag_given(arguments, 'l'),
        .aliases_first = flag_given(arguments, 'o'),
        .qualified_aliases = flag_given(arguments, 'a'),
        .link_local = flag_given(arguments, 'm'),
        .removing = flag_given(arguments, 'd'),
        .file = command->settings->hosts_file,
    };
}

static bool is_system_file(const char *path)
{
    char *ours = realpath(path, NULL), *system = realpath("/etc/hosts", NULL);
    bool same = text_equal(path, "/etc/hosts") || (ours && text_equal(ours, system));

    free(ours);
    free(system);
    return same;
}

static int check_request(const struct command *command, struct error *err)
{
    const struct settings *settings = command->settings;

    if (words_expect(&command->arguments, flag_given(&command->arguments, 'd'), 1, "a noderange",
                     err) < 0 ||
        flags_exclude(&command->arguments, "dn", err) < 0)
        return -1;
    if (flag_given(&command->arguments, 'n') && access(settings->hosts_file, F_OK) == 0 &&
        db_require_nodes(command->db, settings->hosts_file, "lines", err) < 0)
        return -1;
    if (!command->dry_run && settings_xcat_is_active(settings) &&
        is_system_file(settings->hosts_file))
        return error_set(err, ERR_REFUSED,
                         "xCAT is installed and writes /etc/hosts; in railyard.conf, set "
                         "take_over = true or another hosts_file");
    return 0;
}

static int write_file(const struct command *command, const struct host_entries *entries,
                      struct error *err)
{
    enum hosts_action action = flag_given(&command->arguments, 'd')   ? HOSTS_REMOVE
                               : flag_given(&command->arguments, 'n') ? HOSTS_START_ANEW
                                                                      : HOSTS_UPDATE;
    struct buffer preview = { 0 };
    int result = hosts_file_apply(command->settings->hosts_file, entries, action,
                                  command->dry_run ? &preview : NULL, err);

    fputs(buffer_text(&preview), stdout);
    buffer_free(&preview);
    FOR_EACH (fault, &entries->faults)
        db_fault(command->db, "%s: %s", fault->node, fault->text);
    if (result == 0 && db_fault_count(command->db))
        return error_set(err, ERR_INPUT,
                         "the addresses and names above were skipped; all others %s written",
                         command->dry_run ? "would be" : "were");
    return result;
}

/* Records that makehosts has run, so that "railyard check" compares the hosts file with the
 * definitions. A failure is ignored, because check can usually tell from the file itself. */
static void note_use(const struct command *command)
{
    struct error next_time;
    struct db *db;
    json_t *used;

    if (command->dry_run || state_has(command->db, STATE_SITE, STATE_SITE_HOSTS) ||
        !(db = db_open(command->settings->state_dir, DB_TRY_UPDATE, &next_time)))
        return;
    used = json_must(json_object());
    state_set(db, STATE_SITE, STATE_SITE_HOSTS, used);
    json_decref(used);
    (void)db_commit(db, NULL, &next_time);
    db_close(db);
}

static int makehosts(struct command *command, struct error *err)
{
    struct hosts_style style = style_for(command);
    struct host_entries entries = { 0 };
    struct strlist nodes = { 0 };
    int result = check_request(command, err);

    if (result < 0 || command_nodes(command, &nodes, err) < 0 ||
        host_entries_make(command->db, &nodes, &style, &entries, err) < 0 ||
        write_file(command, &entries, err) < 0)
        result = -1;
    else
        note_use(command);
    host_entries_free(&entries);
    strlist_free(&nodes);
    return result;
}

static const struct flag flags[] = {
    { 'n', NULL, NULL, "start a new file; keeps no old line but localhost" },
    { 'd', NULL, NULL, "remove the nodes' lines" },
    { 'l', "longnamefirst", NULL, "put the qualified name first" },
    { 'o', "othernamesfirst", NULL, "put the aliases first" },
    { 'a', "adddomaintohostnames", NULL, "add qualified aliases" },
    { 'm', "mactolinklocal", NULL, "use the MAC's IPv6 link-local address instead of ip" },
    { 0 },
};

const struct subcommand cmd_makehosts = {
    .name = "makehosts",
    .summary = "write the nodes' addresses to the hosts file",
    .usage = "Usage: makehosts [-n | -d] [OPTION]... [NODERANGE]\n",
    .operands = "NODERANGE",
    .execute = makehosts,
    .flags = flags,
    .traits = CMD_DRY_RUN | CMD_GENERATES,
};
