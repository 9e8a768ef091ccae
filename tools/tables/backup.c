/* The commands tabrestore, restorexCATdb and dumpxCATdb, which load tables from files named
 * TABLE.csv and write them to such files. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/formats/table.h"
#include "db/objects/object.h"
#include "engine/backup/dump.h"
#include "engine/hosts/known_hosts_edit.h"
#include "tools/cli/change.h"
#include "tools/cli/command.h"

#define EXTENSION ".csv"

static const struct table *table_of_file(const char *path, struct error *err)
{
    char *name = text_lower(xstrdup(basename(path)));
    const struct table *table;

    if (text_ends_with(name, EXTENSION))
        name[strlen(name) - strlen(EXTENSION)] = '\0';
    table = table_find(name, err);
    if (!table)
        error_prefix(err, "%s: the file must be named after its table", path);
    free(name);
    return table;
}

static int tabrestore(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    const struct table *table;
    struct input input = { 0 };
    int result = 0;

    if (words_expect(arguments, 1, 1, "a file named TABLE.csv", err) < 0)
        return -1;
    table = table_of_file(arguments->words.items[0], err);
    if (!table || input_read(&input, arguments->words.items[0], err) < 0 ||
        command_open(command, err) < 0)
        result = -1;
    else
        table_load(command->db, table, &input,
                   flag_given(arguments, 'a') ? LOAD_APPEND : LOAD_REPLACE);
    command->imported = command->reverts = true;
    input_free(&input);
    return result;
}

/* Lists the tables to skip: those in site.skiptables, and the two log tables unless -a is given. */
static void list_skipped(const struct command *command, struct strlist *skipped)
{
    strlist_split(skipped, site_value(command->db, "skiptables"), ",");
    if (!flag_given(&command->arguments, 'a'))
        strlist_split(skipped, "auditlog,eventlog", ",");
}

static const char *dir_of(const struct arguments *arguments, struct error *err)
{
    const char *dir = flag_value(arguments, 'p');

    if (!text_is_set(dir)) {
        error_set(err, ERR_USAGE, "give a directory with -p");
        return NULL;
    }
    return words_expect(arguments, 0, 0, "", err) < 0 ? NULL : dir;
}

/* With -V, prints xCAT's line for a table or its file, such as "Dumping site". */
static void announce(const struct command *command, const char *action, const char *name)
{
    if (flag_given(&command->arguments, 'V') && !command->dry_run)
        printf("%s %s\n", action, name);
}

static void restore_file(const struct command *command, const char *path,
                         const struct strlist *skipped, bool *restored)
{
    struct db *db = command->db;
    struct input input = { 0 };
    struct error err;
    const struct table *table = table_of_file(path, &err);

    if (!table) {
        db_warn(db, "skipped: %s", err.text);
    } else if (strlist_has(skipped, table->name)) {
        announce(command, "Skipping", basename(path));
        db_warn(db,
                "skipped: %s, because it is a log (use -a to include it) or is listed in "
                "site.skiptables",
                path);
    } else if (restored[table->index]) {
        db_fault(db, "%s: another file also holds table %s", path, table->name);
    } else {
        announce(command, "Restoring", basename(path));
        restored[table->index] = true;
        if (input_read(&input, path, &err) < 0)
            db_fault(db, "%s", err.text);
        else
            table_load(db, table, &input, LOAD_IMPORT);
    }
    input_free(&input);
}

/* Loads the tables of a dump, and then its state file. The state comes last because it is accepted
 * only for nodes that are defined. */
static int load_dump(struct command *command, const struct dump *dump, struct strlist *host_keys,
                     struct error *err)
{
    struct strlist paths = { 0 }, skipped = { 0 };
    bool restored[TABLE_COUNT] = { 0 };
    int result = dump_list(dump, &paths, err);
    struct error fault;

    list_skipped(command, &skipped);
    FOR_EACH (path, &paths)
        if (result == 0 && text_equal_nocase(strrchr(*path, '.'), EXTENSION))
            restore_file(command, *path, &skipped, restored);
    FOR_EACH (path, &paths)
        if (result == 0 && text_equal(basename(*path), DUMP_STATE_FILE) &&
            dump_read_state(command->db, *path, host_keys, &fault) < 0)
            db_fault(command->db, "%s", fault.text);
    strlist_free(&paths);
    strlist_free(&skipped);
    if (result == 0 && !memchr(restored, true, sizeof(restored)))
        return error_set(err, ERR_NOT_FOUND, "%s holds no file named TABLE.csv", dump->dir);
    return result;
}

/* Moves a damaged database out of the way, but only after a trial load has shown that the dump can
 * replace it. */
static int set_damaged_aside(struct command *command, const struct dump *dump, struct error *err)
{
    struct strlist host_keys = { 0 };
    char *aside;
    int result;

    command->db = db_open_empty(command->settings->state_dir);
    result = load_dump(command, dump, &host_keys, err);
    strlist_free(&host_keys);
    if (!flag_given(&command->arguments, FLAG_SKIP_INVALID))
        db_validate(command->db);
    if (result < 0 || db_status(command->db, err) < 0)
        return -1;
    if (db_fault_count(command->db) && !flag_given(&command->arguments, FLAG_SKIP_INVALID))
        return error_set(err, ERR_INPUT,
                         "the database is damaged, and the dump has errors; nothing was changed "
                         "(--skip-invalid loads the rest)");
    db_close(command->db);
    command->db = NULL;
    aside = db_set_aside(command->settings->state_dir, err);
    if (aside)
        command_say(
            command,
            "the database was damaged, and is kept as %s; the history starts again from here",
            aside);
    result = aside ? 0 : -1;
    free(aside);
    return result;
}

static int open_for_restore(struct command *command, const struct dump *dump, struct error *err)
{
    const char *dir = command->settings->state_dir;
    bool is_damaged = db_is_damaged(dir);

    if (!command->dry_run) {
        if (is_damaged && set_damaged_aside(command, dump, err) < 0)
            return -1;
        command->db = db_open(dir, DB_RESTORE, err);
        return command->db ? 0 : -1;
    }
    if (is_damaged)
        command_say(command, "the database is damaged, and would be set aside");
    else if (!db_is_lost(dir))
        return command_open(command, err);
    command->db = db_open_empty(dir);
    return 0;
}

static int restore_database(struct command *command, struct error *err)
{
    const char *dir = dir_of(&command->arguments, err);
    struct strlist host_keys = { 0 };
    struct dump dump;
    int result = -1;

    if (!dir)
        return -1;
    command->imported = command->reverts = true;
    if (dump_open(&dump, dir, err) == 0 && open_for_restore(command, &dump, err) == 0 &&
        load_dump(command, &dump, &host_keys, err) == 0)
        result = change_finish(command, err);
    dump_close(&dump);
    command_close(command);
    if (result == 0 && !command->dry_run &&
        known_hosts_edit_import(command->settings->state_dir, &host_keys, err) < 0)
        result = error_prefix(err, "the tables are restored, but not the host keys");
    if (result == 0 && !command->dry_run)
        puts("Restore of Database Complete.");
    strlist_free(&host_keys);
    return result;
}

static int dump_table(const struct command *command, struct dump *dump, const struct table *table,
                      struct error *err)
{
    const struct rows *rows = db_rows(command->db, table);
    char *name = xasprintf("%s" EXTENSION, table->name);
    struct buffer text = { 0 };
    int result = db_status(command->db, err);

    table_write(&text, table, rows);
    if (command->dry_run || flag_given(&command->arguments, 'V'))
        printf("%s/%s: %zu rows\n", flag_value(&command->arguments, 'p'), name, rows->count);
    if (result == 0 && !command->dry_run)
        result = dump_add(dump, name, &text, err);
    buffer_free(&text);
    free(name);
    return result;
}

/* Renames the files that an earlier dump wrote for tables that are now skipped. Otherwise a restore
 * would mix those old files with the new ones. */
static int retire_skipped(const struct command *command, struct dump *dump,
                          const struct strlist *skipped, struct error *err)
{
    struct strlist paths = { 0 };
    int result = dump_list(dump, &paths, err);

    FOR_EACH (path, &paths) {
        const char *name = basename(*path);
        struct error not_of_a_dump;
        const struct table *table = text_equal_nocase(strrchr(name, '.'), EXTENSION)
                                        ? table_of_file(name, &not_of_a_dump)
                                        : NULL;

        if (result < 0 || !table || !strlist_has(skipped, table->name))
            continue;
        if (!command->dry_run)
            result = dump_retire(dump, name, err);
        db_warn(command->db,
                "%s is skipped, so this dump renames the earlier %s to " DUMP_RETIRED_FILE,
                table->name, name, name);
    }
    strlist_free(&paths);
    return result;
}

/* Writes all tables that are not skipped. "dump" is NULL in a dry run whose directory does not
 * exist. */
static int dump_tables(const struct command *command, struct dump *dump, struct error *err)
{
    struct strlist skipped = { 0 };
    int result = 0;

    list_skipped(command, &skipped);
    strlist_split(&skipped, getenv("XCAT_SKIPTABLES"), ",");
    for (int i = 0; result == 0 && i < TABLE_COUNT; i++) {
        bool is_skipped = strlist_has(&skipped, table_at(i)->name);

        announce(command, is_skipped ? "Skipping" : "Dumping", table_at(i)->name);
        if (!is_skipped)
            result = dump_table(command, dump, table_at(i), err);
    }
    if (result == 0 && dump)
        result = retire_skipped(command, dump, &skipped, err);
    strlist_free(&skipped);
    return result;
}

static int refuse_to_lose_nodes(const struct command *command, const struct dump *dump,
                                struct error *err)
{
    struct strlist paths = { 0 };
    int result;

    if (db_require_nodes(command->db, dump->dir, "nodes", err) == 0)
        return 0;
    result = dump_list(dump, &paths, err);
    FOR_EACH (path, &paths) {
        struct input old = { 0 };
        struct error holds_nothing;

        if (text_equal(basename(*path), "nodelist" EXTENSION) &&
            input_read(&old, *path, &holds_nothing) == 0 && input_line(&old) &&
            text_is_set(input_line(&old)))
            result = -1;
        input_free(&old);
    }
    strlist_free(&paths);
    return result;
}

static int dump_database(struct command *command, struct error *err)
{
    const char *dir = dir_of(&command->arguments, err);
    struct dump dump;
    int result = -1;

    if (dir && command->dry_run && access(dir, F_OK) < 0)
        return dump_tables(command, NULL, err);
    if (!dir || (!command->dry_run && file_make_dir(dir, 0700, err) < 0))
        return -1;
    if (dump_open(&dump, dir, err) == 0 && refuse_to_lose_nodes(command, &dump, err) == 0 &&
        dump_tables(command, &dump, err) == 0 &&
        (command->dry_run ||
         dump_add_state(&dump, command->db, command->settings->state_dir, err) == 0))
        result = dump_commit(&dump, err);
    dump_close(&dump);
    if (result == 0 && !command->dry_run)
        puts("Backup Complete.");
    return result;
}

#define NO_BINARY_DUMPS "binary dumps are for DB2 and PostgreSQL; use CSV"

static const struct flag tabrestore_flags[] = {
    { 'a', "addrows", NULL, "add and change rows, but do not remove any" },
    { 0 },
};
static const struct flag database_flags[] = {
    { 'p', "path", "DIRECTORY", "the directory of the CSV files" },
    { 'a', "all", NULL, "include the tables auditlog and eventlog" },
    { 'V', "verbose", NULL, "show what is written" },
    { 'b', "binary", .refusal = NO_BINARY_DUMPS },
    { 't', "timestamp", .refusal = NO_BINARY_DUMPS },
    { 0 },
};

const struct subcommand cmd_tabrestore = {
    .name = "tabrestore",
    .summary = "replace a table from a CSV file",
    .usage = "Usage: tabrestore [OPTION]... TABLE.csv\n",
    .operands = "FILE",
    .execute = tabrestore,
    .flags = tabrestore_flags,
    .traits = CMD_CHANGES_DB | CMD_IMPORTS | CMD_OWN_DB,
};

const struct subcommand cmd_restorexCATdb = {
    .name = "restorexCATdb",
    .summary = "replace the tables that have a CSV file in a directory",
    .usage = "Usage: restorexCATdb [OPTION]... -p DIRECTORY\n",
    .execute = restore_database,
    .flags = database_flags,
    .traits = CMD_CHANGES_DB | CMD_IMPORTS | CMD_OWN_DB,
};

const struct subcommand cmd_dumpxCATdb = {
    .name = "dumpxCATdb",
    .summary = "write every table to a directory, as CSV",
    .usage = "Usage: dumpxCATdb [OPTION]... -p DIRECTORY\n",
    .execute = dump_database,
    .flags = database_flags,
    .traits = CMD_DRY_RUN | CMD_GENERATES,
};
