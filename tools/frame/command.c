#include "tools/frame/command.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "db/range/noderange.h"
#include "db/secrets.h"
#include "engine/check/check.h"
#include "tools/frame/differences.h"

static const struct {
    unsigned traits; /* 0: every verb takes it */
    struct flag flag;
} common_flags[] = {
    { 0, { FLAG_HELP, "help" } },
    { 0, { 'h' } },
    { 0, { FLAG_VERSION, "version" } },
    { 0, { 'v' } },
    { VERB_ANSWERS, { FLAG_JSON, "json" } },
    { VERB_CHANGES | VERB_PREVIEWS, { FLAG_DRY_RUN, "dry-run" } },
    { VERB_CHANGES, { 'V', "verbose" } },
    { VERB_IMPORTS, { FLAG_SKIP_INVALID, "skip-invalid" } },
};

void command_say(const struct command *command, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    /* A quoted piece of a bad file must not steer the terminal. */
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' && *c != '\t')
            *c = '?';
    fprintf(stderr, "%s: %s\n", command->verb->name, text);
    free(text);
}

int command_open(struct command *command, struct error *err)
{
    bool writes = command->verb->traits & VERB_CHANGES && !command->dry_run;

    command->db = db_open(command->settings->state_folder, writes ? DB_WRITE : DB_READ, err);
    return command->db ? 0 : -1;
}

int command_nodes(const struct command *command, struct strlist *nodes, struct error *err)
{
    if (command->arguments.words.count)
        return noderange_expand(command->db, command->arguments.words.items[0], nodes, err);
    object_names(command->db, TYPE_NODE, nodes);
    return 0;
}

void command_close(struct command *command)
{
    const struct notes *notes;

    if (!command->db)
        return;
    notes = db_notes(command->db);
    fflush(stdout); /* main looks for its error */
    FOR_EACH (note, notes)
        command_say(command, "%s%s", note->fault ? "" : "warning: ", note->text);
    db_close(command->db);
    command->db = NULL;
}

static void add_shell_word(struct buffer *line, const char *word)
{
    char *quoted = text_shell_word(word);
    bool is_plain = *word && !word[strspn(word, TEXT_LETTERS TEXT_DIGITS "_.,:=+-/@%^")];

    buffer_printf(line, " %s", is_plain ? word : quoted);
    free(quoted);
}

static char *command_line(const struct command *command)
{
    struct buffer line = { 0 };

    buffer_add_text(&line, command->verb->name);
    for (int i = 1; i < command->argc; i++) {
        char *masked = secrets_mask_argument(command->db, command->argv[i]);

        add_shell_word(&line, masked);
        free(masked);
    }
    return buffer_take(&line);
}

char *command_user(void)
{
    const char *behind_sudo = getenv("SUDO_USER");
    const struct passwd *account;

    if (text_is_set(behind_sudo))
        return xstrdup(behind_sudo);
    account = getpwuid(getuid());
    return account ? xstrdup(account->pw_name) : xasprintf("%u", (unsigned)getuid());
}

static int commit(const struct command *command, struct error *err)
{
    char *user = command_user(), *line = command_line(command);
    int result = db_commit(command->db, &(struct authorship){ user, line, command->undoes }, err);

    free(user);
    free(line);
    return result;
}

static int stop_at_faults(const struct command *command, const char *advice, struct error *err)
{
    size_t count = db_fault_count(command->db);

    if (db_status(command->db, err) < 0)
        return -1;
    if (!count)
        return 0;
    return error_set(err, ERR_INPUT, "%zu fault%s; nothing was changed%s", count,
                     count == 1 ? "" : "s", advice);
}

static void show_change(const struct command *command, FILE *stream)
{
    struct steps steps = { 0 };

    pending_steps(command->db, &steps);
    if (!differences_print(&steps, true, "", stream))
        command_say(command, "the definitions are like that already");
    free(steps.items);
}

int command_finish(struct command *command, struct error *err)
{

    if (flag_given(&command->arguments, FLAG_SKIP_INVALID))
        db_excuse_faults(command->db);
    if (stop_at_faults(command, command->imported ? " (--skip-invalid loads the rest)" : "", err) <
        0)
        return -1;
    db_validate(command->db);
    if (stop_at_faults(command, "", err) < 0 ||
        check_change(command->db, command->settings->state_folder, command->settings->strict, err) <
            0 ||
        stop_at_faults(command, ", as railyard.conf says strict = true", err) < 0)
        return -1;
    if (command->dry_run) {
        show_change(command, stdout);
        return 0;
    }
    if (commit(command, err) < 0)
        return -1;
    if (flag_given(&command->arguments, 'V'))
        show_change(command, stderr);
    fputs(buffer_text(&command->report), stdout);
    return 0;
}

static int parse(struct command *command, struct error *err)
{
    const struct verb *verb = command->verb;
    struct flags known = { 0 };
    int result;

    for (const struct flag *flag = verb->flags; flag && flag->key; flag++)
        *APPEND(&known) = *flag;
    for (size_t i = 0; i < ARRAY_LENGTH(common_flags); i++)
        if (!common_flags[i].traits || common_flags[i].traits & verb->traits)
            *APPEND(&known) = common_flags[i].flag;
    result = arguments_parse(&command->arguments, &known, command->argc, command->argv, err);
    command->json = flag_given(&command->arguments, FLAG_JSON);
    command->dry_run = flag_given(&command->arguments, FLAG_DRY_RUN);
    free(known.items);
    return result;
}

static int perform(struct command *command, struct error *err)
{
    const struct verb *verb = command->verb;
    const struct arguments *arguments = &command->arguments;
    int status;

    if (flag_given(arguments, 'h') || flag_given(arguments, FLAG_HELP)) {
        fputs(verb->usage, stdout);
        if (verb->more_help)
            verb->more_help(command);
        return 0;
    }
    if (flag_given(arguments, 'v') || flag_given(arguments, FLAG_VERSION)) {
        puts(PACKAGE_STRING);
        return 0;
    }
    if (!(verb->traits & VERB_OPENS_LATE) && command_open(command, err) < 0)
        return -1;
    status = verb->perform(command, err);
    if (!command->db)
        return status;
    if (db_status(command->db, err) < 0)
        return -1;
    return status == 0 && verb->traits & VERB_CHANGES ? command_finish(command, err) : status;
}

int command_run(const struct verb *verb, const struct settings *settings, int argc, char **argv,
                struct error *err)
{
    struct command command = { verb, settings, .argc = argc, .argv = argv };
    int status = parse(&command, err);

    if (status == 0)
        status = perform(&command, err);
    command_close(&command);
    arguments_free(&command.arguments);
    buffer_free(&command.report);
    return status;
}
