/* xdsh.c - the xdsh and psh commands, which run a shell command on many nodes. */
#include <stdio.h>
#include <string.h>

#include "common/debug.h"
#include "common/file.h"
#include "common/text.h"
#include "engine/filesync/script_dir.h"
#include "tools/output/results.h"
#include "tools/remote/dsh.h"
#include "tools/remote/interface.h"
#include "tools/remote/ssh_options.h"
#include "tools/remote/xdsh.h"

enum {
    FLAG_SUDO = REMOTE_FLAG_OWN,
    FLAG_NODESTATUS,
    FLAG_LOGIN_NAME,
    FLAG_NO_NODE_CHECK,
    FLAG_UNSUPPORTED
};
enum { SCRIPT_LIMIT = 64 << 20 };

static const struct flag xdsh_flags[] = {
    { 's', "stream", NULL, "print lines as they come" },
    { 'e', "execute", NULL, "the command is a local script; upload it and run it" },
    { 'E', "environment", "FILE", "run the shell commands in FILE first" },
    { 'z', "exit-status", NULL, "print each exit status" },
    { FLAG_NODESTATUS, "nodestatus", NULL, "print whether the command succeeded on each node" },
    { 'L', "no-locale", NULL, "do not set LC_ALL=C" },
    { 't', "timeout", "SECONDS", "kill the command after SECONDS without output" },
    { 'l', "user", "USER", "log in as USER" },
    { FLAG_SUDO, "sudo", NULL, "run the command through sudo" },
    DSH_FLAGS,
    { 'S', "syntax", "SHELL", NO_EFFECT },
    { 'r', "node-rsh", "PROGRAM", "the remote shell, which must be ssh" },
    { 'c', "cleanup", NULL, "do nothing, since no files are staged" },
    { 'o', "node-options", "OPTIONS", "options of ssh, such as '-p 2222 -o ConnectTimeout=5'" },
    { 'K', "ssh-setup", .refusal = "put root's key into the image, or use ssh-copy-id" },
    { 'i', "rootimg", .refusal = "use railyard image-shell" },
    { 'm', "monitor", .refusal = "a terminal shows the progress" },
    { FLAG_UNSUPPORTED, "devicetype", .refusal = "only nodes with a shell can be reached" },
    { 0 },
};

static const struct flag psh_flags[] = {
    { 'f', NULL, "N", "the same as --fanout" },
    { 't', "timeout", "SECONDS", "kill the command after SECONDS without output" },
    { 'l', "user", "USER", "log in as USER" },
    { FLAG_LOGIN_NAME, "loginname", "USER", "the same as -l" },
    INTERFACE_FLAG,
    { FLAG_NO_NODE_CHECK, "nonodecheck", NULL, "accepted, but the nodes must still be defined" },
    { 0 },
};

extern const struct subcommand cmd_xdsh;

static bool is_xdsh(const struct remote_cmd *remote)
{
    return remote->subcommand == &cmd_xdsh;
}

static char *status_line(int code)
{
    return xasprintf("Remote_command_rc = %d", code);
}

static char *verdict_line(int code)
{
    return code ? xasprintf("Remote_command_failed, error_code=%d", code)
                : xstrdup("Remote_command_successful");
}

struct shell_run {
    struct shell_command request;
    char *name;
};

static int fill(const void *context, size_t node, struct node_task *task, struct error *err)
{
    const struct shell_run *run = context;

    (void)node, (void)err;
    job_add_script(&task->job, run->name, PART_SCRIPTS);
    task->shell = &run->request;
    return 0;
}

static int run_shell_command(struct remote_cmd *remote, const struct shell_command *request,
                             struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    const char *first = arguments->words.items[1] + strspn(arguments->words.items[1], TEXT_BLANKS);
    /* The record shows only the first word, since the rest may hold a secret. */
    struct shell_run run = { *request, xstrndup(first, strcspn(first, TEXT_BLANKS "=;|&<>")) };
    char *shown = xasprintf("%s%s", run.name,
                            arguments->words.count > 2 || first[strlen(run.name)] ? " ..." : "");
    int status;

    remote->rollout.transport = &ssh_shell_transport;
    remote->rollout.fill = fill;
    remote->rollout.context = &run;
    remote->style.holds = is_xdsh(remote) && !flag_given(arguments, 's');
    remote->style.ends_unread = !remote->style.holds;
    remote->style.quiet = flag_given(arguments, 'Q');
    remote->style.code_line = flag_given(arguments, 'z')               ? status_line
                              : flag_given(arguments, FLAG_NODESTATUS) ? verdict_line
                                                                       : NULL;
    status = remote_cmd_run_on_range(remote, shown, err);
    free(run.name);
    free(shown);
    return status;
}

/* Joins the operands with spaces, as ssh does. With -e, the first word names a local script,
 * which is read into *script. */
static int read_command(const struct arguments *arguments, struct buffer *text,
                        struct buffer *script, struct error *err)
{
    char *path;
    int result;

    for (size_t i = 1; i < arguments->words.count; i++)
        buffer_printf(text, "%s%s", i > 1 ? " " : "", arguments->words.items[i]);
    buffer_drop_front(text, strspn(buffer_text(text), TEXT_BLANKS));
    if (!text->length)
        return error_set(err, ERR_USAGE, "give a noderange, and then a command");
    if (!flag_given(arguments, 'e'))
        return 0;
    path = xstrndup(text->data, strcspn(text->data, TEXT_BLANKS));
    buffer_drop_front(text, strlen(path));
    result = script_dir_check_script(path, &(enum script_kind){ 0 }, err) < 0
                 ? -1
                 : file_read(path, SCRIPT_LIMIT, script, err);
    free(path);
    return result;
}

/* Refuses a noderange after --retry. Otherwise "xdsh --retry n1 'a; b'" would take n1 as part of
 * the command, run b on every unfinished node, and succeed. */
static int refuse_late_range(const struct remote_cmd *remote, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;

    if (remote->nodes.range || arguments->words.count < 3 ||
        !remote_cmd_names_nodes(remote, arguments->words.items[1]))
        return 0;
    return error_set(err, ERR_USAGE,
                     "'%.100s' names nodes, and those go before --retry; if it begins the command, "
                     "quote the command as one word",
                     arguments->words.items[1]);
}

static int read_work(const struct remote_cmd *remote, struct run_work *work, struct error *err)
{
    if (refuse_late_range(remote, err) < 0)
        return -1;
    work->digest =
        dsh_work_digest(&remote->arguments, (const int[]){ 'e', 'E', 'l', FLAG_SUDO, 0 }, false);
    return work->digest != NULL;
}

static const char *flag_or_variable(const struct arguments *arguments, int key, const char *name)
{
    return flag_given(arguments, key) ? flag_value(arguments, key) : dsh_variable(arguments, name);
}

/* Reads the shell code that runs before the command. */
static int read_preamble(const struct arguments *arguments, struct buffer *preamble,
                         struct error *err)
{
    const char *path = dsh_variable(arguments, "DSH_PATH");
    const char *file = flag_or_variable(arguments, 'E', "DSH_ENVIRONMENT");

    if (path) {
        char *quoted = text_shell_word(path);

        buffer_printf(preamble, "export PATH=%s\n", quoted);
        free(quoted);
    }
    return file ? file_read(file, 1 << 20, preamble, err) : 0;
}

/* Reads the flags and variables that only xdsh has. The settings point into *ssh afterwards. */
static int read_xdsh_options(struct remote_cmd *remote, struct buffer *preamble,
                             struct ssh_options *ssh, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    const char *shell = flag_or_variable(arguments, 'r', "DSH_NODE_RSH");

    if (shell && !text_equal(basename(shell), "ssh"))
        return error_set(err, ERR_REFUSED, "%s: nodes are reached only by SSH, not by %.100s",
                         flag_given(arguments, 'r') ? "-r" : "DSH_NODE_RSH", shell);
    if (dsh_variable(arguments, "DEVICETYPE"))
        strlist_add(&remote->notes,
                    "warning: DEVICETYPE has no effect; only nodes with a shell can be reached");
    FOR_EACH (flag, &arguments->flags)
        if (flag->key == 'o')
            strlist_split(&ssh->words, flag->value, TEXT_BLANKS);
    if (!flag_given(arguments, 'o'))
        strlist_split(&ssh->words, dsh_variable(arguments, "DSH_NODE_OPTS"), TEXT_BLANKS);
    if (ssh_options_apply(&remote->settings.ssh, ssh, err) < 0)
        return error_prefix(err, "the options for ssh in %s",
                            flag_given(arguments, 'o') ? "-o" : "DSH_NODE_OPTS");
    if (ssh->is_verbose)
        debug_enable(stderr);
    return read_preamble(arguments, preamble, err);
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    struct buffer text = { 0 }, script = { 0 }, preamble = { 0 };
    struct ssh_options ssh = { .notes = &remote->notes };
    unsigned long silence = 0;
    int status = -1;

    remote->interface = flag_value(arguments, 'i');
    if (dsh_read_policy(remote, &silence, err) == 0 &&
        read_command(arguments, &text, &script, err) == 0 &&
        (!is_xdsh(remote) || read_xdsh_options(remote, &preamble, &ssh, err) == 0))
        status = run_shell_command(remote,
                                   &(struct shell_command){
                                       .text = buffer_text(&text),
                                       .script = flag_given(arguments, 'e') ? &script : NULL,
                                       .preamble = preamble.data,
                                       .uses_sudo = flag_given(arguments, FLAG_SUDO),
                                       .keeps_locale = flag_given(arguments, 'L'),
                                       .silence_limit = (unsigned)silence,
                                   },
                                   err);
    buffer_free(&text);
    buffer_free(&script);
    buffer_free(&preamble);
    ssh_options_free(&ssh);
    return status;
}

static int run(const struct command *command, const struct output_capture *capture,
               struct error *err)
{
    const struct remote_cmd_ops ops = { .read_work = read_work,
                                        .needed_again = "the command",
                                        .cannot_compare = true,
                                        .capture = capture,
                                        .execute = execute };

    return remote_cmd_main(command, &ops, err);
}

int xdsh_capture(const struct command *command, const char *range, const char *text,
                 const struct output_capture *capture, struct error *err)
{
    struct given_flag user = { 'l', flag_value(&command->arguments, 'l') };
    const char *words[] = { range, text };
    const struct command xdsh = {
        .subcommand = &cmd_xdsh,
        .settings = command->settings,
        .argc = command->argc,
        .argv = command->argv,
        .arguments = { .flags = { &user, user.value != NULL },
                       .words = { words, ARRAY_LENGTH(words) } },
    };

    return run(&xdsh, capture, err);
}

/* Answers -c, with which xCAT removes the copies that its xdcp has staged. */
static int clean_up(struct command *command, struct error *err)
{
    struct strlist nodes = { 0 };

    if (words_expect(&command->arguments, 1, 1, "a noderange", err) < 0 ||
        command_open(command, err) < 0 || command_nodes(command, &nodes, err) < 0)
        return -1;
    strlist_free(&nodes);
    command_say(command, "nothing was removed: Railyard stages no files, and leaves those of xCAT "
                         "below /var/xcat alone");
    return 0;
}

static int xdsh(struct command *command, struct error *err)
{
    if (flag_given(&command->arguments, 'q'))
        return dsh_show_config(command, err);
    return flag_given(&command->arguments, 'c') ? clean_up(command, err) : run(command, NULL, err);
}

static int psh(struct command *command, struct error *err)
{
    FOR_EACH (flag, &command->arguments.flags)
        if (flag->key == FLAG_LOGIN_NAME)
            flag->key = 'l';
    return run(command, NULL, err);
}

const struct subcommand cmd_xdsh = {
    .name = "xdsh",
    .summary = "run a shell command on nodes",
    .usage = "Usage: xdsh NODERANGE [OPTION]... COMMAND...\n"
             "Prints each node's lines together, after its name. Options go before "
             "COMMAND.\n" REMOTE_EXIT_STATUS,
    .operands = "NODERANGE FILE...",
    .execute = xdsh,
    .flags = xdsh_flags,
    .family_flags = remote_cmd_flags,
    .traits = REMOTE_TRAITS,
    .capital_v_prints_version = true,
    .last_word = 2,
};

const struct subcommand cmd_psh = {
    .name = "psh",
    .summary = "run a shell command on nodes, printing lines as they come",
    .usage = "Usage: psh [OPTION]... NODERANGE COMMAND...\n" REMOTE_EXIT_STATUS,
    .operands = "NODERANGE FILE...",
    .execute = psh,
    .flags = psh_flags,
    .family_flags = remote_cmd_flags,
    .traits = REMOTE_TRAITS,
    .last_word = 2,
};
