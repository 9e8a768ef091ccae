/* Expands a noderange by recursive descent. The grammar is:
 *
 *   list:  term , term ...
 *   term:  [-] atom @ atom ...
 *   atom:  ( list ) or ^file or node or group or table.column==value or number or /pattern
 *          or sequence */
#include "db/noderange/noderange.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "db/expression/pattern.h"
#include "db/input/input.h"
#include "db/limits.h"
#include "db/noderange/sequence.h"
#include "db/noderange/words.h"
#include "db/objects/condition.h"
#include "db/objects/group.h"
#include "db/objects/select.h"

struct expansion {
    struct db *db;
    bool unknown_too;
    bool excluding;   /* the current term is an exclusion */
    bool allows_gaps; /* a sequence may include names that are not defined */
    bool quiet;       /* the error is discarded, so skip the search for a similar name */
    int depth;
    bool in_file;
    bool
        is_typed; /* the user has typed the range, so XCAT_NODE_PREFIX and XCAT_NODE_SUFFIX apply */
    bool blanks_separate; /* whitespace separates terms, as in a file */
    /* With "unknown_too": the excluded names that are not defined, which the same list must also
     * include. */
    struct strlist unknown_exclusions;
    /* If this is not NULL, it collects the names that are not defined, joined by commas. The
     * expansion then goes on after the first of them, whose explanation stays in *err. */
    struct buffer *invalid;
    struct strlist *spared; /* If this is not NULL, it collects the names that "-" takes out. */
    struct error *err;
};

/* The names that the terms of one list include and exclude. */
struct range_terms {
    struct strlist in, out;
    bool includes, excludes; /* whether it has a term without "-", and one with "-" */
    size_t first_unknown;    /* the index of its first name in "unknown_exclusions" */
};

static int add_terms(struct expansion *expansion, const char *text, struct range_terms *terms);
static int expand_list(struct expansion *expansion, const char *text, struct strlist *names);

/* Keeps the names that are in the sorted list "others" if "if_there" is true, or else those that
 * are not. */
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

/* Enforces the limit on the number of names. Duplicates are removed only when the list is well over
 * the limit, which bounds both time and memory. */
static int check_size(struct expansion *expansion, struct strlist *names)
{
    if (names->count <= LIMIT_NAMES + LIMIT_NAMES / 4)
        return 0;
    strlist_sort_unique(names);
    return names->count > LIMIT_NAMES ? too_many_names(expansion->err) : 0;
}

/* Adds a node, or the members of a group. Returns 1 if the name is one of those, 0 if not, or
 * -1. */
static int add_known(struct expansion *expansion, const char *name, struct strlist *names)
{
    if (object_exists(expansion->db, TYPE_NODE, name)) {
        strlist_add(names, name);
        return 1;
    }
    if (text_equal(name, DEFAULTS_NAME) || !object_exists(expansion->db, TYPE_GROUP, name))
        return 0;
    if (expansion->excluding)
        return group_members_strictly(expansion->db, name, names, expansion->err) < 0 ? -1 : 1;
    return group_members(expansion->db, name, names, expansion->err) < 0 ? -1 : 1;
}

/* Notes an undefined name. Returns 0 if it is worth looking for more of them. */
static int note_invalid(struct expansion *expansion, const char *name)
{
    enum { ROOM_IN_MESSAGE = 400 };
    struct buffer *invalid = expansion->invalid;

    if (!invalid || !invalid->length || expansion->in_file)
        node_or_group_missing(expansion->db, name, expansion->err);
    if (!invalid)
        return -1;
    if (invalid->length > ROOM_IN_MESSAGE) {
        buffer_add_text(invalid, ",...");
        return -1;
    }
    buffer_printf(invalid, "%s%.200s", invalid->length ? "," : "", name);
    return expansion->in_file ? -1 : 0;
}

static int add_undefined(struct expansion *expansion, const char *name, struct strlist *names)
{
    if (!expansion->unknown_too && expansion->quiet)
        return error_set(expansion->err, ERR_NOT_FOUND, "there is no node or group '%.300s'", name);
    if (!expansion->unknown_too)
        return note_invalid(expansion, name);
    if (expansion->excluding && expansion->unknown_exclusions.count >= LIMIT_NAMES)
        return too_many_names(expansion->err);
    if (expansion->excluding)
        strlist_add(&expansion->unknown_exclusions, name);
    strlist_add(names, name);
    return 0;
}

/* Returns the name for which a bare number stands. The caller frees it. */
static char *name_of_number(const struct expansion *expansion, const char *number)
{
    const char *prefix = expansion->is_typed ? getenv("XCAT_NODE_PREFIX") : NULL;
    const char *suffix = expansion->is_typed ? getenv("XCAT_NODE_SUFFIX") : NULL;

    return xasprintf("%s%s%s", prefix ? prefix : "node", number, suffix ? suffix : "");
}

static int add_name(struct expansion *expansion, const char *name, struct strlist *names)
{
    int result = add_known(expansion, name, names);
    char *spelt_out = NULL;

    if (result == 0 && *name && !name[strspn(name, TEXT_DIGITS)]) {
        name = spelt_out = name_of_number(expansion, name);
        result = add_known(expansion, name, names);
    }
    if (result == 0)
        result = add_undefined(expansion, name, names);
    free(spelt_out);
    return result < 0 ? -1 : 0;
}

static int add_selected(struct expansion *expansion, const char *text, struct strlist *names)
{
    const char *value = text + strcspn(text, "=!");
    struct conditions conditions = { 0 };
    int result;

    value += strspn(value, "=!~" TEXT_BLANKS);
    if (expansion->excluding && expansion->blanks_separate && strpbrk(value, TEXT_BLANKS))
        return error_set(expansion->err, ERR_INPUT,
                         "it is unclear where the condition in '%.100s' ends; put a comma after "
                         "it, or parentheses around it",
                         text);
    result = conditions_add_field(&conditions, text, expansion->err);

    if (result == 0)
        result =
            select_nodes(expansion->db, &conditions, expansion->excluding, names, expansion->err);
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

/* Adds the defined names of a sequence, and returns whether there were any, or -1. A site may
 * exclude n[1-100] although some of those nodes are gone, but not if all are. */
static int add_around_gaps(struct expansion *expansion, const struct strlist *counted,
                           struct strlist *names)
{
    bool found = false;

    FOR_EACH (name, counted) {
        int known = add_known(expansion, *name, names);

        if (known < 0 || check_size(expansion, names) < 0)
            return -1;
        found = found || known;
    }
    return found;
}

static int add_sequence(struct expansion *expansion, const char *text, struct strlist *names)
{
    struct strlist counted = { 0 };
    int result = sequence_expand(text, &counted, expansion->err), added = 0;

    if (result == 0)
        strlist_add(&counted, text);
    if (result > 0 && !counted.count && expansion->excluding)
        result = error_set(expansion->err, ERR_INPUT,
                           "'%.100s' counts backwards, so it would exclude no node", text);
    if (result > 0 && expansion->allows_gaps)
        result = added = add_around_gaps(expansion, &counted, names);
    for (size_t i = 0; result >= 0 && !added && i < counted.count; i++)
        if (add_name(expansion, counted.items[i], names) < 0 || check_size(expansion, names) < 0)
            result = -1;
    strlist_free(&counted);
    return result < 0 ? -1 : 0;
}

/* True if the word expands to at least one defined node. */
static bool names_nodes(const struct expansion *expansion, const char *word)
{
    struct error no_range;
    struct expansion probe = { expansion->db, .quiet = true, .in_file = true,
                               .is_typed = expansion->is_typed, .err = &no_range };
    struct strlist names = { 0 };
    bool found = expand_list(&probe, word, &names) == 0 && names.count;

    strlist_free(&names);
    return found;
}

static bool is_exclusion(const char *word)
{
    return *word == '-' && word[strspn(word, "-")];
}

/* True if the words after the first on a line are only a comment. xCAT reads just the first word,
 * so sites write comments there without a '#'. A word that could exclude a node is never treated as
 * a comment. */
static bool ends_in_remark(const struct expansion *expansion, const struct strlist *words)
{
    if (words->count < 2 || expansion->excluding || text_ends_with(words->items[0], ","))
        return false;
    FOR_EACH (word, words)
        if (is_exclusion(*word) || **word == '^' ||
            (word != words->items && names_nodes(expansion, *word)))
            return false;
    return names_nodes(expansion, words->items[0]);
}

static int add_words(struct expansion *expansion, const struct strlist *words,
                     struct range_terms *terms)
{
    expansion->blanks_separate = true;
    FOR_EACH (word, words) {
        if (word != words->items && is_exclusion(word[-1]) && !is_exclusion(*word) &&
            !text_ends_with(word[-1], ",") && **word != ',')
            return error_set(expansion->err, ERR_INPUT,
                             "it is unclear whether '%.100s' is excluded like '%.100s'; put a '-' "
                             "before it, or a comma",
                             *word, word[-1]);
        if (add_terms(expansion, *word, terms) < 0)
            return -1;
    }
    return 0;
}

static int add_line(struct expansion *expansion, const struct input *input, char *line,
                    struct range_terms *terms)
{
    struct strlist words = { 0 };
    int result;

    line += strspn(line, TEXT_BLANKS);
    range_cut_line(line, expansion->excluding);
    range_split_words(line, &words);
    if (ends_in_remark(expansion, &words)) {
        db_warn(
            expansion->db,
            "%s:%u: the words after %.100s name no node and are skipped; start a comment with #",
            input->name, input->line, words.items[0]);
        result = add_terms(expansion, words.items[0], terms);
    } else {
        result = add_words(expansion, &words, terms);
    }
    strlist_free(&words);
    return result;
}

static int add_lines(struct expansion *expansion, struct input *input, struct range_terms *terms)
{
    for (char *line; (line = input_line(input));)
        if (add_line(expansion, input, line, terms) < 0)
            return error_prefix(expansion->err, "%s:%u", input->name, input->line);
    return 0;
}

static int add_file(struct expansion *expansion, const char *path, struct range_terms *terms)
{
    bool blanks_separated = expansion->blanks_separate;
    struct input input;
    int result;

    if (expansion->in_file)
        return error_set(expansion->err, ERR_INPUT, "a ^file cannot refer to another ^file");
    result = input_read(&input, path, expansion->err);
    if (result == 0) {
        expansion->in_file = true;
        result = add_lines(expansion, &input, terms);
        expansion->in_file = false;
        expansion->blanks_separate = blanks_separated;
    } else { /* callers may ignore an unknown node, but must not ignore a missing file */
        expansion->err->kind = ERR_INPUT;
    }
    input_free(&input);
    return result;
}

/* Checks the excluded names that are not defined. "x[1-4],-x3" may exclude a name that is about to
 * be defined, but any other unknown name is a typing mistake. */
static int check_unknown_exclusions(struct expansion *expansion, const struct range_terms *terms)
{
    struct strlist *unknown = &expansion->unknown_exclusions;
    int result = 0;

    while (!expansion->excluding && unknown->count > terms->first_unknown) {
        char *name = unknown->items[--unknown->count];

        if (result == 0 && !strlist_sorted_has(&terms->in, name))
            result = node_or_group_missing(expansion->db, name, expansion->err);
        free(name);
    }
    return result;
}

/* A "-" within an exclusion spares nothing: it only makes that exclusion smaller. */
static int note_spared(struct expansion *expansion, const struct strlist *out)
{
    if (!expansion->spared || expansion->excluding)
        return 0;
    FOR_EACH (name, out)
        strlist_add(expansion->spared, *name);
    return check_size(expansion, expansion->spared);
}

static int settle(struct expansion *expansion, struct range_terms *terms, int result,
                  struct strlist *names)
{
    if (result == 0 && expansion->excluding && terms->excludes && !terms->includes)
        result = error_set(expansion->err, ERR_INPUT,
                           "an exclusion whose terms all start with '-' would exclude no node; "
                           "remove the '-' from them");
    if (result == 0) {
        strlist_sort_unique(&terms->in);
        strlist_sort(&terms->out);
        result = check_unknown_exclusions(expansion, terms);
        keep(&terms->in, &terms->out, false);
    }
    if (result == 0)
        result = note_spared(expansion, &terms->out);
    strlist_free(&terms->out);
    *names = terms->in;
    return result == 0 && names->count > LIMIT_NAMES ? too_many_names(expansion->err) : result;
}

/* Expands one atom into an empty list. */
static int expand_atom(struct expansion *expansion, char *text, struct strlist *names)
{
    struct range_terms terms = { .first_unknown = expansion->unknown_exclusions.count };
    int result;

    if (*text == '(' && text_ends_with(text, ")")) {
        text[strlen(text) - 1] = '\0';
        return expand_list(expansion, text + 1, names);
    }
    if (*text == '^')
        return settle(expansion, &terms, add_file(expansion, text + 1, &terms), names);
    if (!*text)
        return error_set(expansion->err, ERR_INPUT, "a name is missing next to '@' or '-'");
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
        const char *end = range_find_outside(text, '@');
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

static int add_term(struct expansion *expansion, const char *term, struct range_terms *terms)
{
    bool excluded = *term == '-', was_excluding = expansion->excluding;
    struct strlist names = { 0 }, *list = excluded ? &terms->out : &terms->in;
    int result;

    /* The lines of a file become terms of this list, so that they can exclude nodes too. */
    if (*term == '^' && !strchr(term, '@'))
        return add_file(expansion, term + 1, terms);
    terms->includes = terms->includes || !excluded;
    terms->excludes = terms->excludes || excluded;
    expansion->excluding = was_excluding || excluded;
    result = expand_intersection(expansion, term + excluded, &names);
    expansion->excluding = was_excluding;
    FOR_EACH (name, &names)
        strlist_add_owned(list, *name);
    free(names.items);
    return result < 0 ? -1 : check_size(expansion, list);
}

static int add_terms(struct expansion *expansion, const char *text, struct range_terms *terms)
{
    int result = 0;

    while (result == 0 && *text) {
        const char *end = range_find_outside(text, ',');
        char *term;

        if (!end)
            return error_set(expansion->err, ERR_INPUT, "the brackets in '%.100s' are not balanced",
                             text);
        term = text_trimmed(text, (size_t)(end - text));
        result = *term ? add_term(expansion, term, terms) : 0;
        free(term);
        text = end + (*end != '\0');
    }
    return result;
}

static int expand_list(struct expansion *expansion, const char *text, struct strlist *names)
{
    struct range_terms terms = { .first_unknown = expansion->unknown_exclusions.count };
    bool blanks_separated = expansion->blanks_separate;
    int result;

    if (expansion->depth > LIMIT_DEPTH)
        return error_set(expansion->err, ERR_LIMIT,
                         "the noderange nests deeper than the limit of %d", LIMIT_DEPTH);
    expansion->depth++;
    expansion->blanks_separate = false;
    result = add_terms(expansion, text, &terms);
    expansion->blanks_separate = blanks_separated;
    expansion->depth--;
    return settle(expansion, &terms, result, names);
}

int noderange_excluded(struct db *db, struct strlist *nodes, struct error *err)
{
    struct expansion expansion = { db, .excluding = true, .allows_gaps = true, .err = err };
    const char *range = site_value(db, "excludenodes");
    struct strlist words = { 0 };
    struct range_terms terms = { 0 };
    int result;

    range_split_words(range ? range : "", &words);
    result = settle(&expansion, &terms, add_words(&expansion, &words, &terms), nodes);
    strlist_free(&words);
    if (result == 0)
        return db_status(db, err);
    strlist_free(nodes);
    err->kind = ERR_INPUT;
    return error_prefix(err, "site.excludenodes");
}

int noderange_drop_excluded(struct db *db, struct strlist *nodes, struct error *err)
{
    struct strlist excluded = { 0 };
    bool had_nodes = nodes->count;

    if (noderange_excluded(db, &excluded, err) < 0)
        return -1;
    keep(nodes, &excluded, false);
    if (had_nodes && !nodes->count)
        db_warn(db, "site.excludenodes excludes every node of the range");
    strlist_free(&excluded);
    return 0;
}

static bool is_one_missing_file(const char *range)
{
    return *range == '^' && !strpbrk(range, ",@") && access(range + 1, F_OK) < 0 && errno == ENOENT;
}

/* Refuses a plain list of groups that is over the limit, without first loading its nodes. */
static int check_group_sizes(struct db *db, const char *range, struct error *err)
{
    struct strlist terms = { 0 };
    bool only_adds = !strpbrk(range, "^@(["), exceed;

    if (only_adds)
        strlist_split(&terms, range, ",");
    FOR_EACH (term, &terms)
        only_adds = only_adds && **term != '-';
    exceed = only_adds && groups_surely_exceed(db, &terms, LIMIT_NAMES);
    strlist_free(&terms);
    return exceed ? too_many_names(err) : 0;
}

static int expand_range(struct db *db, const char *range, unsigned flags, struct strlist *names,
                        struct strlist *spared, struct error *err)
{
    struct buffer invalid = { 0 };
    struct expansion expansion = { db,
                                   flags & RANGE_UNKNOWN_TOO,
                                   .is_typed = !(flags & RANGE_STORED),
                                   .invalid = &invalid,
                                   .spared = spared,
                                   .err = err };
    int result;

    if (flags & RANGE_MISSING_FILE_IS_EMPTY && is_one_missing_file(range)) {
        db_warn(db, "cannot read %s: %s", range + 1, strerror(ENOENT));
        return 0;
    }
    if (check_group_sizes(db, range, err) < 0)
        return -1;
    result = expand_list(&expansion, range, names);
    strlist_free(&expansion.unknown_exclusions);
    if (invalid.length) { /* scripts take the names from the end of xCAT's line */
        struct error cause = *err;

        result = error_set(err, cause.kind, "Invalid nodes and/or groups in noderange: %s\n%s",
                           invalid.data, cause.text);
    }
    buffer_free(&invalid);
    if (result == 0 && !(flags & RANGE_EXCLUDED_TOO))
        result = noderange_drop_excluded(db, names, err);
    if (db_status(db, err) == 0 && result == 0)
        return 0;
    strlist_free(names);
    return -1;
}

int noderange_names(struct db *db, const char *range, unsigned flags, struct strlist *names,
                    struct error *err)
{
    return expand_range(db, range, flags, names, NULL, err);
}

int noderange_expand_sparing(struct db *db, const char *range, struct strlist *nodes,
                             struct strlist *spared, struct error *err)
{
    if (expand_range(db, range, 0, nodes, spared, err) < 0) {
        strlist_free(spared);
        return -1;
    }
    strlist_sort_unique(spared);
    keep(spared, nodes, false);
    return 0;
}

int noderange_expand(struct db *db, const char *range, struct strlist *nodes, struct error *err)
{
    return noderange_names(db, range, 0, nodes, err);
}
