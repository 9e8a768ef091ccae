/*   list: term, term...     term: [-] atom @ atom...
 *   atom: ( list ) | ^file | node | group | table.column==value | number | /pattern | sequence */
#include "db/range/noderange.h"

#include <string.h>

#include "common/text.h"
#include "db/expression/pattern.h"
#include "db/formats/input.h"
#include "db/limits.h"
#include "db/objects/condition.h"
#include "db/objects/group.h"
#include "db/range/sequence.h"

struct expansion {
    struct db *db;
    bool unknown_too, refuses_unknown_exclusions;
    int depth;
    bool in_file;
    struct error *err;
};

/* What the terms of one list take in and leave out. */
struct tally {
    struct strlist in, out;
};

static int add_terms(struct expansion *expansion, const char *text, struct tally *tally);
static int expand_list(struct expansion *expansion, const char *text, struct strlist *names);

/* The first "mark" outside all kinds of brackets, else the end; NULL if they do not pair. */
static const char *find_outside(const char *text, char mark)
{
    int depth = 0;

    for (; *text && (depth || *text != mark); text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (strchr("([{", *text))
            depth++;
        else if (strchr(")]}", *text) && --depth < 0)
            return NULL;
    }
    return depth ? NULL : text;
}

/* Keeps the names that are, or are not, in the sorted list. */
static void keep(struct strlist *names, const struct strlist *others, bool if_there)
{
    size_t kept = 0;

    FOR_EACH (name, names) {
        if (strlist_sorted_has(others, *name) == if_there)
            names->items[kept++] = *name;
        else
            free(*name);
    }
    names->count = kept;
}

/* Repeats are dropped only now and then, which keeps both time and memory in bounds. */
static int check_size(struct expansion *expansion, struct strlist *names, size_t most)
{
    if (names->count > most)
        strlist_sort_unique(names);
    else
        return 0;
    return names->count > LIMIT_NAMES ? too_many_names(expansion->err) : 0;
}

/* Returns 1 if it is a node or a group, else 0 or -1. */
static int add_known(struct expansion *expansion, const char *name, struct strlist *names)
{
    if (object_exists(expansion->db, TYPE_NODE, name)) {
        strlist_add(names, name);
        return 1;
    }
    if (text_equal(name, DEFAULTS_NAME) || !object_exists(expansion->db, TYPE_GROUP, name))
        return 0;
    return group_members(expansion->db, name, names, expansion->err) < 0 ? -1 : 1;
}

static int add_name(struct expansion *expansion, const char *name, struct strlist *names)
{
    int result = add_known(expansion, name, names);

    if (result != 0)
        return result < 0 ? -1 : 0;
    if (*name && !name[strspn(name, TEXT_DIGITS)]) {
        char *spelt_out = xasprintf("node%s", name);

        result = add_name(expansion, spelt_out, names);
        free(spelt_out);
        return result;
    }
    if (!expansion->unknown_too)
        return object_missing(expansion->db, TYPE_NODE, name, expansion->err);
    strlist_add(names, name);
    return 0;
}

static int add_selected(struct expansion *expansion, const char *text, struct strlist *names)
{
    struct conditions conditions = { 0 };
    int result = conditions_add_field(&conditions, text, expansion->err);

    if (result == 0) {
        object_names(expansion->db, TYPE_NODE, names);
        result = conditions_filter(&conditions, expansion->db, TYPE_NODE, names, expansion->err);
    }
    conditions_free(&conditions);
    return result;
}

static int add_matching(struct expansion *expansion, const char *text, struct strlist *names)
{
    struct pattern *pattern = pattern_compile(text, strlen(text), true, expansion->err);
    const struct rows *nodes = db_rows(expansion->db, type_table(TYPE_NODE));
    int result = pattern ? 0 : -1;

    for (size_t i = 0; result >= 0 && i < nodes->count; i++) {
        result = pattern_match(pattern, row_name(nodes->items[i]), NULL, expansion->err);
        if (result > 0 && !row_is_disabled(nodes->items[i]))
            strlist_add(names, row_name(nodes->items[i]));
    }
    pattern_free(pattern);
    return result < 0 ? -1 : 0;
}

static int add_sequence(struct expansion *expansion, const char *text, struct strlist *names)
{
    struct strlist counted = { 0 };
    int result = sequence_expand(text, &counted, expansion->err);

    if (result == 0)
        strlist_add(&counted, text);
    for (size_t i = 0; result >= 0 && i < counted.count; i++)
        if (add_name(expansion, counted.items[i], names) < 0 ||
            check_size(expansion, names, 2 * LIMIT_NAMES) < 0)
            result = -1;
    strlist_free(&counted);
    return result < 0 ? -1 : 0;
}

/* A line ends at a blank or a colon, so that a command's "node: text" output can be used. */
static int add_lines(struct expansion *expansion, struct input *input, struct tally *tally)
{
    for (char *line; (line = input_line(input));) {
        line += strspn(line, TEXT_BLANKS);
        line[strcspn(line, ":" TEXT_BLANKS)] = '\0';
        if (*line == '^')
            db_warn(expansion->db, "%s:%u: a file cannot name another; the line is passed over",
                    input->name, input->line);
        else if (*line != '#' && add_terms(expansion, line, tally) < 0)
            return error_prefix(expansion->err, "%s:%u", input->name, input->line);
    }
    return 0;
}

static int add_file(struct expansion *expansion, const char *path, struct tally *tally)
{
    struct input input;
    int result;

    if (expansion->in_file)
        return error_set(expansion->err, ERR_INPUT, "a file cannot name another");
    result = input_read(&input, path, expansion->err);
    if (result == 0) {
        expansion->in_file = true;
        result = add_lines(expansion, &input, tally);
        expansion->in_file = false;
    } else if (expansion->err->kind == ERR_NOT_FOUND) { /* for xCAT it is an empty list */
        db_warn(expansion->db, "%s", expansion->err->text);
        result = 0;
    }
    input_free(&input);
    return result;
}

static int settle(struct expansion *expansion, struct tally *tally, int result,
                  struct strlist *names)
{
    strlist_sort_unique(&tally->in);
    strlist_sort(&tally->out);
    keep(&tally->in, &tally->out, false);
    strlist_free(&tally->out);
    *names = tally->in;
    return result < 0 ? -1 : check_size(expansion, names, LIMIT_NAMES);
}

/* Fills an empty list. */
static int expand_atom(struct expansion *expansion, char *text, struct strlist *names)
{
    struct tally tally = { 0 };
    int result;

    if (*text == '(' && text_ends_with(text, ")")) {
        text[strlen(text) - 1] = '\0';
        return expand_list(expansion, text + 1, names);
    }
    if (*text == '^')
        return settle(expansion, &tally, add_file(expansion, text + 1, &tally), names);
    if (!*text)
        return error_set(expansion->err, ERR_INPUT, "a name is missing beside '@' or '-'");
    if (*text == '/')
        return add_matching(expansion, text + 1, names);
    result = add_known(expansion, text, names);
    if (result != 0)
        return result < 0 ? -1 : 0;
    return is_condition(text) ? add_selected(expansion, text, names)
                              : add_sequence(expansion, text, names);
}

static int expand_intersection(struct expansion *expansion, const char *text, struct strlist *names)
{
    for (bool first = true;; first = false) {
        const char *end = find_outside(text, '@');
        char *atom = text_trimmed(text, end ? (size_t)(end - text) : strlen(text));
        struct strlist others = { 0 };
        int result = expand_atom(expansion, atom, first ? names : &others);

        if (!first) {
            strlist_sort(&others);
            keep(names, &others, true);
        }
        strlist_free(&others);
        free(atom);
        if (result < 0 || !end || !*end)
            return result;
        text = end + 1;
    }
}

static int add_term(struct expansion *expansion, const char *term, struct tally *tally)
{
    bool excluded = *term == '-', unknown_too = expansion->unknown_too;
    struct strlist names = { 0 }, *list = excluded ? &tally->out : &tally->in;
    int result;

    /* Its lines are terms of this list, so that they can exclude too. */
    if (*term == '^' && !strchr(term, '@'))
        return add_file(expansion, term + 1, tally);
    /* A mistyped exclusion would leave in what was to be spared. */
    if (excluded && expansion->refuses_unknown_exclusions)
        expansion->unknown_too = false;
    result = expand_intersection(expansion, term + excluded, &names);
    expansion->unknown_too = unknown_too;
    FOR_EACH (name, &names)
        strlist_add_owned(list, *name);
    free(names.items);
    return result < 0 ? -1 : check_size(expansion, list, 2 * LIMIT_NAMES);
}

static int add_terms(struct expansion *expansion, const char *text, struct tally *tally)
{
    int result = 0;

    while (result == 0 && *text) {
        const char *end = find_outside(text, ',');
        char *term;

        if (!end)
            return error_set(expansion->err, ERR_INPUT, "the brackets in '%.100s' do not pair",
                             text);
        term = text_trimmed(text, (size_t)(end - text));
        result = *term ? add_term(expansion, term, tally) : 0;
        free(term);
        text = end + (*end != '\0');
    }
    return result;
}

static int expand_list(struct expansion *expansion, const char *text, struct strlist *names)
{
    struct tally tally = { 0 };
    int result;

    if (expansion->depth > LIMIT_DEPTH)
        return error_set(expansion->err, ERR_LIMIT,
                         "the noderange nests deeper than the limit of %d", LIMIT_DEPTH);
    expansion->depth++;
    result = add_terms(expansion, text, &tally);
    expansion->depth--;
    return settle(expansion, &tally, result, names);
}

static int take_out_excluded(struct db *db, struct strlist *names, struct error *err)
{
    const char *range = site_value(db, "excludenodes");
    struct strlist excluded = { 0 };
    bool had_names = names->count;

    if (!range)
        return 0;
    if (noderange_names(db, range, RANGE_UNKNOWN_TOO | RANGE_EXCLUDED_TOO, &excluded, err) < 0)
        return error_prefix(err, "site.excludenodes");
    keep(names, &excluded, false);
    if (had_names && !names->count)
        db_warn(db, "site.excludenodes takes out every node of the range");
    strlist_free(&excluded);
    return 0;
}

int noderange_names(struct db *db, const char *range, unsigned flags, struct strlist *names,
                    struct error *err)
{
    struct expansion expansion = { db, flags & RANGE_UNKNOWN_TOO, flags & RANGE_KNOWN_EXCLUSIONS,
                                   .err = err };
    int result = expand_list(&expansion, range, names);

    if (result == 0 && !(flags & RANGE_EXCLUDED_TOO))
        result = take_out_excluded(db, names, err);
    if (db_status(db, err) == 0 && result == 0)
        return 0;
    strlist_free(names);
    return -1;
}

int noderange_expand(struct db *db, const char *range, struct strlist *nodes, struct error *err)
{
    return noderange_names(db, range, 0, nodes, err);
}
