/* The rpower command, which shows and changes the nodes' power through their BMCs. */
#include "common/text.h"
#include "tools/output/json.h"
#include "tools/power/power_cmd.h"

#define ACTIONS "stat, on, off, softoff, reset, boot, cycle or forget"

static const struct action_word {
    const char *word;
    enum power_action action;
} actions[] = {
    { "stat", ACTION_STAT },   { "state", ACTION_STAT }, { "status", ACTION_STAT },
    { "on", ACTION_ON },       { "off", ACTION_OFF },    { "softoff", ACTION_SOFT_OFF },
    { "reset", ACTION_RESET }, { "boot", ACTION_BOOT },  { "cycle", ACTION_CYCLE },
};

static const struct action_word *find_action(const char *word)
{
    for (size_t i = 0; i < ARRAY_LENGTH(actions); i++)
        if (text_equal(word, actions[i].word))
            return &actions[i];
    return NULL;
}

static int read_work(const struct remote_cmd *remote, struct run_work *work, struct error *err)
{
    const char *word;

    if (words_expect(&remote->arguments, 2, 2, "a noderange and an action", err) < 0)
        return -1;
    word = remote->arguments.words.items[1];
    if (!find_action(word))
        return error_set(err, ERR_USAGE, "the action '%.100s' is not supported; give " ACTIONS,
                         word);
    work->digest = xstrdup(find_action(word)->action == ACTION_STAT ? "stat" : word);
    return 1;
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    struct power_order order = { .action = find_action(remote->arguments.words.items[1])->action };

    order.seconds = order.action == ACTION_STAT       ? 0
                    : order.action == ACTION_SOFT_OFF ? POWER_SHUTDOWN_SECONDS
                                                      : POWER_CHANGE_SECONDS;
    return power_cmd_read_timeout(remote, &order.seconds, err) < 0
               ? -1
               : power_cmd_execute(remote, order, err);
}

static void report_forgotten(struct command *command, const char *node, bool had_key)
{
    json_t *object;

    if (!command->json) {
        buffer_printf(&command->report, "%s: %s\n", node,
                      !had_key           ? "no certificate is pinned"
                      : command->dry_run ? "would forget the certificate"
                                         : "certificate forgotten");
        return;
    }
    object = json_must(json_pack("{so sb sb}", "node", json_from_text(node), "forgotten", had_key,
                                 "dry_run", command->dry_run));
    json_add_line(&command->report, object);
}

static int forget(struct command *command, struct error *err)
{
    struct strlist nodes = { 0 };
    int result;

    command->db =
        db_open(command->settings->state_dir, command->dry_run ? DB_READ : DB_UPDATE, err);
    result = command->db ? command_nodes(command, &nodes, err) : -1;
    for (size_t i = 0; result == 0 && i < nodes.count; i++)
        report_forgotten(command, nodes.items[i], bmc_forget(command->db, nodes.items[i]));
    if (result == 0)
        result = command->dry_run ? db_status(command->db, err) : db_commit(command->db, NULL, err);
    if (result == 0)
        fputs(buffer_text(&command->report), stdout);
    command_close(command);
    strlist_free(&nodes);
    return result;
}

static int rpower(struct command *command, struct error *err)
{
    static const struct remote_cmd_ops ops = { .read_work = read_work, .execute = execute };
    const struct arguments *arguments = &command->arguments;

    if (arguments->words.count != 2 || !text_equal(arguments->words.items[1], "forget"))
        return remote_cmd_main(command, &ops, err);
    return flag_given(arguments, FLAG_RETRY)
               ? error_set(err, ERR_USAGE, "forget takes a noderange, and no --retry")
               : forget(command, err);
}

#define NO_MONITORING "use rinstall --wait to follow a boot, and --retry to repeat it"

static const struct flag flags[] = {
    { FLAG_TIMEOUT, "timeout", "SECONDS", "wait this long for a change (default 60, softoff 300)" },
    { POWER_FLAG_OWN, "nodeps", NULL, NO_EFFECT },
    { 'm', NULL, "CONDITION", .refusal = NO_MONITORING },
    { 't', NULL, "MINUTES", .refusal = NO_MONITORING },
    { 'r', NULL, "N", .refusal = NO_MONITORING },
    { 0 },
};

const struct subcommand cmd_rpower = {
    .name = "rpower",
    .summary = "show or change the power of nodes",
    .usage = "Usage: rpower NODERANGE ACTION [OPTION]...\n"
             "  stat     show whether the nodes are on or off\n"
             "  on, off  switch them on or off\n"
             "  softoff  ask their systems to shut down\n"
             "  reset    reset those that are on\n"
             "  boot     reset those that are on, and switch on the others\n"
             "  cycle    switch them off, and then on\n"
             "  forget   forget the pinned certificates of their BMCs\n" REMOTE_EXIT_STATUS,
    .operands = "NODERANGE stat|on|off|softoff|reset|boot|cycle|forget",
    .execute = rpower,
    .flags = flags,
    .family_flags = power_cmd_flags,
    .traits = REMOTE_TRAITS,
};
