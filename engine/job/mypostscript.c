/* mypostscript.c - parses the template. mypostscript_values.c computes the variables from it. */
#include "engine/job/mypostscript.h"

#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "db/input/input.h"
#include "db/store/secrets.h"
#include "engine/job/shell_text.h"
#include "engine/job/variables.h"

#define NOT_SECRET "; every script sees the variables, so send a secret in a synced file"

enum { LARGEST_FILE = 256 << 10, MOST_NAMES = 1000, MOST_INCLUDES = 100 };

/* The tags with which xCAT's templates, old and new, ask for a value that Railyard computes. */
static const struct {
    const char *tag, *variable;
} standard_tags[] = {
    { "#IPADDR#", "IPADDR" },
    { "#MASTER_IP_ADDR#", "MASTER_IP" },
    { "#Subroutine:xCAT::Template::enablesshbetweennodes:$NODE#", "ENABLESSHBETWEENNODES" },
    { "#Subroutine:xCAT::Postage::getnodesetstate:$NODE#", "NODESETSTATE" },
    { "#Subroutine:xCAT::Postage::getNodeType:$NODE#", "NTYPE" },
    { "$ENABLESSHBETWEENNODES", "ENABLESSHBETWEENNODES" },
    { "$MACADDRESS", "MACADDRESS" },
    { "$NODE", "NODE" },
    { "$NSETSTATE", "NODESETSTATE" },
    { "$NTYPE", "NTYPE" },
    { "$ZONENAME", "ZONENAME" },
};

struct template_reader {
    struct mypostscript *template;
    struct strlist assigned;
    struct strlist unknown; /* Lines that are not honoured would have set these variables. */
    unsigned includes;
    bool is_included, is_past_scripts;
};

static int read_file(struct template_reader *reader, const char *path, struct error *err);

static int refuse_command(struct error *why)
{
    return error_set(why, ERR_INPUT,
                     "only plain assignments are taken, and no command is run; move this into a "
                     "postscript");
}

static void add_part(struct template_reader *reader, struct template_assignment *assignment,
                     enum template_part_kind kind, const char *text, size_t length)
{
    *APPEND(assignment) =
        (struct template_part){ kind, pool_bytes(&reader->template->pool, text, length) };
}

/* Reads the keys of a #TABLE: tag: COLUMN=VALUE, or the name of a row, separated by commas. */
static int parse_keys(struct template_cell *cell, const char *text, struct error *why)
{
    const struct table *table = cell->field.table;
    struct strlist keys = { 0 };
    int result = 0;

    if (text_equal(text, "$NODE") || text_equal(text, "THISNODE"))
        return 0;
    strlist_split(&keys, text, ",");
    if (!keys.count)
        result = error_set(why, ERR_INPUT, "#TABLE: lacks its key, such as $NODE");
    for (size_t i = 0; result == 0 && i < keys.count; i++) {
        char *key = keys.items[i], *equals = strchr(key, '=');

        if (!equals) {
            pairs_set(&cell->keys, table->columns[0], text_equal(key, "THISNODE") ? "$NODE" : key);
            continue;
        }
        *equals = '\0';
        result = column_find(table, key, why) < 0 ? -1 : 0;
        pairs_set(&cell->keys, key, equals + 1);
    }
    strlist_free(&keys);
    return result;
}

/* Every script gets the whole site table already. */
static bool is_secret(struct field field)
{
    return field.table != table_named("site") && field_is_secret(field, "");
}

static int parse_cell(const struct strlist *fields, struct template_cell *cell, struct error *why)
{
    if (fields->count != 3 && (fields->count != 4 || !text_equal(fields->items[3], "BLANKOKAY")))
        return error_set(why, ERR_INPUT, "expected #TABLE:TABLE:KEY:COLUMN#");
    cell->field.table = table_find(fields->items[0], why);
    if (!cell->field.table)
        return -1;
    cell->field.column = column_find(cell->field.table, fields->items[2], why);
    return cell->field.column < 0 ? -1 : parse_keys(cell, fields->items[1], why);
}

/* Reads the #TABLE: tag at *text, and moves *text past it. */
static int take_cell(struct template_reader *reader, struct template_assignment *assignment,
                     const char **text, struct error *why)
{
    struct mypostscript *template = reader->template;
    const char *start = *text + strlen("#TABLE:"), *end = strchr(start, '#'), *standard = NULL;
    char *inside = xstrndup(start, end ? (size_t)(end - start) : 0);
    struct template_cell cell = { 0 };
    struct strlist fields = { 0 };
    int result;

    strlist_split_fields(&fields, inside, ":");
    result = parse_cell(&fields, &cell, why);
    if (result == 0 && !cell.keys.count)
        standard = variables_name_of(cell.field);
    if (standard) {
        *APPEND(assignment) = (struct template_part){ TEMPLATE_STANDARD, standard };
    } else if (result == 0 && is_secret(cell.field)) {
        result = error_set(why, ERR_REFUSED, "%s.%s is not given out" NOT_SECRET,
                           cell.field.table->name, field_name(cell.field));
    } else if (result == 0) {
        *APPEND(assignment) =
            (struct template_part){ TEMPLATE_CELL, .cell = template->cells.count };
        *APPEND(&template->cells) = cell;
        cell.keys = (struct pairs){ 0 };
    }
    *text = end ? end + 1 : "";
    pairs_free(&cell.keys);
    strlist_free(&fields);
    free(inside);
    return result;
}

/* xCAT replaces its tags before the shell sees the text, so they work inside any quotes. Returns 1
 * after moving *text past one, 0 if there is none, or -1. */
static int take_tag(struct template_reader *reader, struct template_assignment *assignment,
                    const char **text, struct error *why)
{
    for (size_t i = 0; i < ARRAY_LENGTH(standard_tags); i++) {
        size_t length = strlen(standard_tags[i].tag);

        if (text_starts_with(*text, standard_tags[i].tag) &&
            (**text == '#' || !strspn(*text + length, TEXT_LETTERS TEXT_DIGITS))) {
            *APPEND(assignment) =
                (struct template_part){ TEMPLATE_STANDARD, standard_tags[i].variable };
            *text += length;
            return 1;
        }
    }
    if (text_starts_with(*text, "#Subroutine:"))
        return error_set(why, ERR_INPUT, "xCAT's Perl functions cannot be called");
    if (!text_starts_with(*text, "#TABLE:"))
        return 0;
    return take_cell(reader, assignment, text, why) < 0 ? -1 : 1;
}

static int take_variable(struct template_reader *reader, struct template_assignment *assignment,
                         const char **text, struct error *why)
{
    char *name = text_take_variable(text);
    int result = 0;

    if (name && strlist_has(&reader->unknown, name))
        result = error_set(why, ERR_INPUT, "it needs %.100s, whose line has no effect", name);
    else if (name)
        add_part(reader, assignment, TEMPLATE_VARIABLE, name, strlen(name));
    else if (strspn(*text + 1, TEXT_DIGITS "({[@*#?!$'-"))
        result = refuse_command(why);
    else
        add_part(reader, assignment, TEMPLATE_TEXT, (*text)++, 1);
    free(name);
    return result;
}

static void take_text(struct template_reader *reader, struct template_assignment *assignment,
                      const char **text, char quote)
{
    const char *c = *text;
    bool escapes = *c == '\\' && c[1] && (!quote || (quote == '"' && strchr("\"\\$`\n", c[1])));
    size_t length = escapes ? 1 : 1 + strspn(c + 1, TEXT_LETTERS TEXT_DIGITS "_-.,:/");

    if (!escapes || c[1] != '\n')
        add_part(reader, assignment, TEMPLATE_TEXT, c + escapes, length);
    *text += escapes + length;
}

/* Reads one shell word, and moves *text past it. */
static int take_value(struct template_reader *reader, struct template_assignment *assignment,
                      const char **text, struct error *why)
{
    char quote = '\0';

    if (**text == '~')
        return refuse_command(why);
    while (**text && (quote || !strchr(TEXT_BLANKS, **text))) {
        int result = take_tag(reader, assignment, text, why);
        char c = **text;

        if (result > 0)
            continue;
        if (result < 0)
            return -1;
        if (quote ? c == quote : c == '"' || c == '\'') {
            quote = (char)(quote ? '\0' : c);
            ++*text;
        } else if (quote != '\'' && strchr(quote ? "`" : "`&|<>()", c)) {
            return refuse_command(why);
        } else if (quote != '\'' && c == '$') {
            if (take_variable(reader, assignment, text, why) < 0)
                return -1;
        } else {
            take_text(reader, assignment, text, quote);
        }
    }
    return quote ? error_set(why, ERR_INPUT, "a quote is not closed") : 0;
}

/* A line of the stock template gives a variable the value that it has anyway. */
static bool is_stock(const struct template_reader *reader,
                     const struct template_assignment *assignment)
{
    return assignment->count == 1 && assignment->items[0].kind == TEMPLATE_STANDARD &&
           text_equal(assignment->items[0].text, assignment->name) &&
           !strlist_has(&reader->assigned, assignment->name);
}

static int take_assignment(struct template_reader *reader, const char *name, const char **text,
                           struct error *why)
{
    struct template_assignment assignment = { name };
    int result = take_value(reader, &assignment, text, why);

    if (result == 0)
        (void)strlist_remove(&reader->unknown, name);
    if (result < 0 || is_stock(reader, &assignment)) {
        free(assignment.items);
        return result;
    }
    strlist_add_once(&reader->assigned, name);
    *APPEND(&reader->template->assignments) = assignment;
    return 0;
}

/* Takes "NAME=VALUE..." or "export NAME[=VALUE]...", all or nothing. */
static int take_assignments(struct template_reader *reader, const char *text, struct error *why)
{
    struct mypostscript *template = reader->template;
    bool exports = text_starts_with(text, "export") && strspn(text + strlen("export"), " \t");
    size_t before = template->assignments.count;
    int result = 0;

    text += exports ? strlen("export") : 0;
    while (result == 0 && *(text += strspn(text, TEXT_BLANKS))) {
        size_t length = text_name_length(text);
        const char *name = pool_bytes(&template->pool, text, length);

        text += length;
        if (length && *text == '=') {
            text++;
            result = take_assignment(reader, name, &text, why);
        } else if (!length || !exports || (*text && !strchr(TEXT_BLANKS, *text))) {
            result = refuse_command(why);
        }
        if (result == 0 && exports)
            strlist_add_once(&template->exported, name);
    }
    while (result < 0 && template->assignments.count > before)
        free(template->assignments.items[--template->assignments.count].items);
    return result;
}

static int take_dump(struct template_reader *reader, const char *text, struct error *why)
{
    char *name = text_trimmed(text, strcspn(text, ")"));
    const struct table *table = table_find(name, why);

    free(name);
    if (!table)
        return -1;
    for (int i = 0; i < table->column_count; i++)
        if (is_secret((struct field){ table, i }))
            return error_set(why, ERR_REFUSED, "the table %s is not given out" NOT_SECRET,
                             table->name);
    if (table != table_named("networks"))
        strlist_add_once(&reader->template->dumped, table->name);
    return 0;
}

/* The stock template includes a file from /opt/xcat that only an add-on for OpenStack had. */
static int take_include(struct template_reader *reader, const char *text, struct error *why)
{
    char *path = text_trimmed(text, strcspn(text, "#"));
    int result = 0;

    if (reader->is_included || ++reader->includes > MOST_INCLUDES) {
        result =
            error_set(why, ERR_INPUT, "only the template itself can include files, and at most %d",
                      MOST_INCLUDES);
    } else if (*path != '/') {
        result = error_set(why, ERR_INPUT, "#INCLUDE: needs a full path");
    } else if (!text_ends_with(path, "/mypostscript_cloud.tmpl") || access(path, F_OK) == 0) {
        reader->is_included = true;
        result = read_file(reader, path, why);
        reader->is_included = false;
    }
    free(path);
    return result;
}

static int take_command(struct template_reader *reader, const char *text, struct error *why)
{
    if (text_starts_with(text, "#INCLUDE:"))
        return take_include(reader, text + strlen("#INCLUDE:"), why);
    reader->is_past_scripts |= text_starts_with(text, "#INCLUDE_POSTBOOTSCRIPTS_LIST#");
    if (text_starts_with(text, "#Subroutine:") || text_starts_with(text, "#TABLE:"))
        return refuse_command(why);
    /* The runner sets these two itself. */
    if (*text == '#' || text_equal(text, "UPDATENODE=0") ||
        text_equal(text, "PATH=`dirname $0`:$PATH"))
        return 0;
    if (reader->is_past_scripts)
        return error_set(why, ERR_INPUT,
                         "it comes after the scripts; move an assignment up, and a command into a "
                         "postbootscript");
    if (text_starts_with(text, "tabdump("))
        return take_dump(reader, text + strlen("tabdump("), why);
    return take_assignments(reader, text, why);
}

/* Notes the variables that a command may set, so that no wrong value is derived from them. */
static void note_unknown_values(struct template_reader *reader, const char *command)
{
    struct strlist words = { 0 };

    strlist_split(&words, command, TEXT_BLANKS "()&|");
    FOR_EACH (word, &words) {
        size_t length = text_name_length(*word);

        if (length &&
            (text_starts_with(*word + length, "=") || text_starts_with(*word + length, "+="))) {
            (*word)[length] = '\0';
            strlist_add_once(&reader->unknown, *word);
        }
    }
    strlist_free(&words);
}

static bool is_too_large(const struct template_reader *reader)
{
    return reader->template->assignments.count > MOST_NAMES ||
           reader->template->exported.count > MOST_NAMES || reader->unknown.count > MOST_NAMES;
}

/* A condition, a loop or a function is reported once, at its first line. */
static int read_file(struct template_reader *reader, const char *path, struct error *err)
{
    struct shell_text_command command;
    struct shell_text script;
    struct input input;
    struct error why;
    int result = input_read(&input, path, err);

    if (result == 0 && input.text.length > LARGEST_FILE)
        result = error_set(err, ERR_LIMIT, "%s is over the limit of 256 KiB", path);
    script = (struct shell_text){ result == 0 ? buffer_text(&input.text) : "", 1 };
    while (shell_text_next(&script, &command)) {
        if (!is_too_large(reader) &&
            (command.depth ? *command.text != '#' : take_command(reader, command.text, &why) < 0)) {
            note_unknown_values(reader, command.text);
            if (!command.depth)
                strlist_addf(&reader->template->unhonoured, "%s:%u: this line has no effect: %s",
                             path, command.line, why.text);
        }
        free(command.text);
    }
    input_free(&input);
    if (result == 0 && is_too_large(reader))
        return error_set(err, ERR_LIMIT, "%s has over %d assignments", path, MOST_NAMES);
    return result;
}

int mypostscript_read(struct mypostscript *template, const char *install_dir, struct error *err)
{
    char *path = xasprintf("%s/postscripts/mypostscript.tmpl", install_dir);
    struct template_reader reader = { template };
    int result;

    *template = (struct mypostscript){ 0 };
    result = read_file(&reader, path, err);
    if (result < 0 && err->kind != ERR_LIMIT && access(path, F_OK) < 0)
        result = 0;
    strlist_free(&reader.assigned);
    strlist_free(&reader.unknown);
    free(path);
    return result;
}

void mypostscript_free(struct mypostscript *template)
{
    FOR_EACH (assignment, &template->assignments)
        free(assignment->items);
    FOR_EACH (cell, &template->cells)
        pairs_free(&cell->keys);
    free(template->assignments.items);
    free(template->cells.items);
    strlist_free(&template->exported);
    strlist_free(&template->dumped);
    strlist_free(&template->unhonoured);
    pool_free(&template->pool);
    *template = (struct mypostscript){ 0 };
}
