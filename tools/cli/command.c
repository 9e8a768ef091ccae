#include "tools/cli/command.h"

#include <pwd.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "common/debug.h"
#include "common/file.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/objects/object.h"
#include "db/store/history.h"
#include "tools/cli/change.h"
#include "tools/output/terminal.h"

PRINTF_LIKE(2, 0) static void say(const char *label, const char *format, va_list args)
{
    char *text = xvasprintf(format, args);

    fflush(stdout); /* keeps the two streams in order; main() checks for write errors */
    terminal_say(stderr, "%s: %s", label, text);
    free(text);
}

void command_say(const struct command *command, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say(command->subcommand->name, format, args);
    va_end(args);
}

void command_complain(const struct command *command, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say(subcommand_error_label(command->subcommand), format, args);
    va_end(args);
}

/* Erases expired secrets from history. Railyard needs no daemon, so every command does this; if it
 * fails, the next command tries again. The command's own database handle is closed if it would
 * block the erasure, or if the check for expired secrets has put it in a failed state. */
static void expire_secrets(struct command *command)
{
    const struct settings *settings = command->settings;
    time_t before = time(NULL) - (time_t)settings->keep_days * SECONDS_A_DAY;
    struct strlist warnings = { 0 };
    struct error next_time;
    struct db *db = command->db ? command->db : db_open(settings->state_dir, DB_READ, &next_time);
    bool is_due = db && history_expiry_is_due(db, before);

    if (db != command->db)
        db_close(db);
    else if (db && (is_due || db_status(db, &next_time) < 0))
        command_close(command);
    if (is_due)
        (void)history_expire(settings->state_dir, before, &warnings, &next_time);
    FOR_EACH (warning, &warnings)
        command_say(command, "warning: %s", *warning);
    strlist_free(&warnings);
}

static int open_for_verb(struct command *command, struct error *err)
{
    unsigned traits = command->subcommand->traits;
    enum db_mode mode = !(traits & CMD_CHANGES_DB) || command->dry_run ? DB_READ
                        : traits & CMD_GENERATES                       ? DB_UPDATE
                                                                       : DB_WRITE;

    command->db = db_open(command->settings->state_dir, mode, err);
    if (!command->db)
        return -1;
    return traits & CMD_GENERATES ? db_require(command->db, err) : 0;
}

int command_open(struct command *command, struct error *err)
{
    if (open_for_verb(command, err) < 0)
        return -1;
    if (!command->dry_run)
        expire_secrets(command);
    return command->db ? 0 : open_for_verb(command, err);
}

int command_open_locked(struct command *command, const char *name, int *lock, struct error *err)
{
    *lock = -1;
    /* The first opening makes the state directory, or explains why there is none. */
    if (command_open(command, err) < 0)
        return -1;
    if (command->dry_run)
        return 0;
    command_close(command);
    *lock = file_lock_in(command->settings->state_dir, name, err);
    return *lock < 0 ? -1 : command_open(command, err);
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
    FOR_EACH (note, notes) {
        if (note->fault)
            command_complain(command, "%s", note->text);
        else
            command_say(command, "warning: %s", note->text);
    }
    db_close(command->db);
    command->db = NULL;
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

static void start_debug_log(const struct command *command)
{
    if (command->subcommand->capital_v_prints_version && !command->json)
        puts(subcommand_version(command->subcommand));
    debug_enable(stderr);
    debug_log("%s, command %s", PACKAGE_STRING, command->subcommand->name);
}

static int execute(struct command *command, struct error *err)
{
    const struct subcommand *subcommand = command->subcommand;
    int status;

    command->json = flag_given(&command->arguments, FLAG_JSON);
    command->dry_run = flag_given(&command->arguments, FLAG_DRY_RUN);
    if (subcommand->traits & CMD_DEBUG_LOG && flag_given(&command->arguments, 'V'))
        start_debug_log(command);
    if (!(subcommand->traits & CMD_OWN_DB) && command_open(command, err) < 0)
        return -1;
    /* A read-only command may never call command_open(), which would otherwise do this. */
    if (!command->db && !(subcommand->traits & CMD_CHANGES_DB) && !command->dry_run)
        expire_secrets(command);
    status = subcommand->execute(command, err);
    if (!command->db)
        return status;
    if (db_status(command->db, err) < 0)
        return -1;
    return status == 0 && subcommand->traits & CMD_CHANGES_DB ? change_finish(command, err)
                                                              : status;
}

/* Answers --help or --version. This needs neither the settings nor the database, so it works even
 * when those are broken. */
static int answer(const struct command *command, struct error *err)
{
    if (!flag_given(&command->arguments, 'h')) {
        puts(subcommand_version(command->subcommand));
        return 0;
    }
    subcommand_print_help(command->subcommand);
    return command->subcommand->more_help ? command->subcommand->more_help(command, err) : 0;
}

static bool asks_for_help_or_version(const struct command *command)
{
    const struct arguments *arguments = &command->arguments;

    return flag_given(arguments, 'h') ||
           flag_given(arguments, subcommand_version_key(command->subcommand)) ||
           (command->subcommand->capital_v_prints_version && flag_given(arguments, 'V') &&
            !arguments->words.count);
}

int command_run(const struct subcommand *subcommand, int argc, char **argv, struct error *err)
{
    struct settings settings = { 0 };
    struct command command = { subcommand, &settings, .argc = argc, .argv = argv };
    int status = subcommand_parse(subcommand, argc, argv, &command.arguments, err);

    if (status == 0 && asks_for_help_or_version(&command))
        status = answer(&command, err);
    else if (status == 0)
        status = settings_load(&settings, err) < 0 ? -1 : execute(&command, err);
    command_close(&command);
    arguments_free(&command.arguments);
    buffer_free(&command.report);
    settings_free(&settings);
    return status;
}
