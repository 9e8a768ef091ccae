/* The tabedit command, which lets the user edit a table as CSV in a text editor. No lock is held
 * while the editor runs. If the table changes in the meantime, the edit is refused. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "db/formats/table.h"
#include "tools/cli/change.h"

static int read_table(struct db *db, const struct table *table, struct buffer *text,
                      struct error *err)
{
    table_write(text, table, db_rows(db, table));
    return db_status(db, err);
}

static int write_tmp(char *path, const struct buffer *text, struct error *err)
{
    int fd = mkostemps(path, sizeof(".csv") - 1, O_CLOEXEC), result = 0;

    if (fd < 0)
        return error_errno(err, "cannot make %s", path);
    if (file_write_all(fd, text->data, text->length) < 0)
        result = error_errno(err, "cannot write %s", path);
    if (close(fd) < 0)
        result = error_errno(err, "cannot write %s", path);
    if (result < 0)
        unlink(path);
    return result;
}

/* Runs the user's editor. As with git and crontab, the variable holds a shell command line. */
static int run_editor(const char *path, struct error *err)
{
    static const char *const variables[] = { "EDITOR", "VISUAL", "TABEDITOR" }; /* the last wins */
    struct subprocess_options options = {
        .input = { SUBPROCESS_INHERIT },
        .output = { SUBPROCESS_INHERIT },
        .errors = { SUBPROCESS_INHERIT },
        .deadline = INFINITY,
    };
    const char *editor = "vi";
    char *script;
    int status;

    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++)
        if (text_is_set(getenv(variables[i])))
            editor = getenv(variables[i]);
    script = xasprintf("%s \"$1\"", editor);
    options.argv = (const char *[]){ "/bin/sh", "-c", script, "/bin/sh", path, NULL };
    status = subprocess_run(&options, NULL, err);
    free(script);
    if (status < 0)
        return error_prefix(err, "cannot run %s", editor);
    return status ? error_set(err, ERR_SYSTEM, "the editor (%s) failed", editor) : 0;
}

static int store(struct command *command, const struct table *table, const struct buffer *original,
                 const struct input *edited, struct error *err)
{
    struct buffer current = { 0 };
    int result =
        command_open(command, err) < 0 ? -1 : read_table(command->db, table, &current, err);

    if (result == 0 && !text_equal(current.data, original->data))
        result =
            error_set(err, ERR_REFUSED, "table %s changed while it was being edited", table->name);
    if (result == 0) {
        table_load(command->db, table, edited, LOAD_EXACTLY);
        result = change_finish(command, err);
    }
    command_close(command);
    buffer_free(&current);
    return result;
}

static int edit(struct command *command, const struct table *table, const struct buffer *original,
                char *path, struct error *err)
{
    struct input edited = { 0 };
    int result = run_editor(path, err) < 0 ? -1 : input_read(&edited, path, err);
    bool unchanged = result == 0 && text_equal(buffer_text(&edited.text), original->data);

    if (unchanged)
        command_say(command, "the file was not changed");
    else if (result == 0)
        result = store(command, table, original, &edited, err);
    if (result < 0)
        command_say(command, "the edited file is kept in %s", path);
    else
        unlink(path);
    input_free(&edited);
    return result;
}

static int tabedit(struct command *command, struct error *err)
{
    const char *dir = text_is_set(getenv("TMPDIR")) ? getenv("TMPDIR") : "/tmp";
    struct buffer original = { 0 };
    const struct table *table;
    struct db *db;
    char *path;
    int result;

    if (words_expect(&command->arguments, 1, 1, "a table", err) < 0)
        return -1;
    table = table_find(command->arguments.words.items[0], err);
    db = table ? db_open(command->settings->state_dir, DB_READ, err) : NULL;
    if (!db)
        return -1;
    result = read_table(db, table, &original, err);
    db_close(db);
    path = xasprintf("%s/%s.XXXXXX.csv", dir, table->name);
    if (result == 0)
        result =
            write_tmp(path, &original, err) < 0 ? -1 : edit(command, table, &original, path, err);
    free(path);
    buffer_free(&original);
    return result;
}

const struct subcommand cmd_tabedit = {
    .name = "tabedit",
    .summary = "edit a table as CSV",
    .usage = "Usage: tabedit [--dry-run] TABLE\n"
             "The editor is $TABEDITOR, $VISUAL, $EDITOR or vi.\n",
    .operands = "TABLE",
    .execute = tabedit,
    .traits = CMD_CHANGES_DB | CMD_OWN_DB,
};
