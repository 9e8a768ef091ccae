#include "db/formats/stanza.h"

#include "common/hash.h"
#include "common/text.h"
#include "db/limits.h"

#define DEFAULTS_PREFIX "default-"

/* An ATTRIBUTE=VALUE line, kept as text until the stanza's object type is known. */
struct stanza_attr {
    const char *name, *value;
    unsigned line;
};

struct seen_object {
    size_t index; /* the index of its definition */
    UT_hash_handle hh;
};

struct stanza_reader {
    struct db *db;
    struct input *input;
    struct definitions *definitions;
    const char *name; /* the name of the current stanza, or NULL before the first */
    unsigned line;
    struct {
        struct stanza_attr *items;
        size_t count;
    } pairs;
    struct attr_assignments defaults[TYPE_COUNT];
    struct seen_object *seen[TYPE_COUNT];
};

#define fault_at(reader, line, ...)                                                                \
    db_fault_at((reader)->db, (reader)->input->name, line, __VA_ARGS__)

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Removes surrounding whitespace. A leading no-break space, which is common in text copied from a
 * web page, counts as whitespace. */
static char *trim(char *text)
{
    char *end;

    while (is_blank(*text) || text_starts_with(text, "\xc2\xa0"))
        text += is_blank(*text) ? 1 : 2;
    for (end = text + strlen(text); end > text && is_blank(end[-1]);)
        end--;
    *end = '\0';
    return text;
}

/* True if one pair of double quotes encloses the whole value. That is not so for "a" "b". */
static bool is_quoted(const char *value)
{
    return *value == '"' && text_equal(strchrnul(value + 1, '"'), "\"");
}

static bool is_escaped(const char *value)
{
    return text_starts_with(value, "$'") && value[2] && text_ends_with(value, "'");
}

static char *unquote(char *value)
{
    char *out = value;

    if (is_quoted(value)) {
        value[strlen(value) - 1] = '\0';
        return value + 1;
    }
    if (!is_escaped(value))
        return value;
    value[strlen(value) - 1] = '\0';
    for (const char *in = value + 2; *in; in++) {
        bool escaped = *in == '\\' && in[1];

        in += escaped;
        *out++ = (char)(escaped && *in == 'n' ? '\n' : *in);
    }
    *out = '\0';
    return value;
}

static struct attr_assignment *find_assignment(const struct attr_assignments *list,
                                               const struct attr_assignment *like)
{
    FOR_EACH (assignment, list)
        if (assignment->attribute == like->attribute && text_equal(assignment->name, like->name))
            return assignment;
    return NULL;
}

static void put(struct attr_assignments *list, const struct attr_assignment *assignment)
{
    struct attr_assignment *old = find_assignment(list, assignment);

    *(old ? old : APPEND(list)) = *assignment;
}

static void refuse_length(struct stanza_reader *reader)
{
    fault_at(reader, reader->line, "%.100s has more than the limit of %d attributes", reader->name,
             LIMIT_STANZA_LINES);
}

static void add_pairs(struct stanza_reader *reader, enum object_type type,
                      struct attr_assignments *list)
{
    struct seen_object *places, *by_name = NULL; /* one for each assignment */

    if (list->count + reader->pairs.count > LIMIT_STANZA_LINES) {
        refuse_length(reader);
        return;
    }
    places = xcalloc(list->count + reader->pairs.count, sizeof(*places));
    for (size_t i = 0; i < list->count; i++)
        HASH_ADD_KEYPTR(hh, by_name, list->items[i].name, strlen(list->items[i].name), &places[i]);
    FOR_EACH (pair, &reader->pairs) {
        struct attr_assignment assignment;
        const struct seen_object *place;
        const struct attr_assignment *old;
        struct error err;

        if (text_equal(pair->name, "objtype"))
            continue;
        if (attr_assignment_make(&assignment, type, pair->name, pair->value, &err) < 0) {
            fault_at(reader, pair->line, "%.100s: %s", reader->name, err.text);
            continue;
        }
        assignment.line = pair->line;
        HASH_FIND_STR(by_name, assignment.name, place);
        old = place ? &list->items[place - places] : NULL;
        if (!old) {
            HASH_ADD_KEYPTR(hh, by_name, assignment.name, strlen(assignment.name),
                            &places[list->count]);
            *APPEND(list) = assignment;
        } else if (!text_equal(old->value, assignment.value)) {
            fault_at(reader, pair->line, "%.100s: %s has another value on line %u", reader->name,
                     pair->name, old->line);
        }
    }
    HASH_CLEAR(hh, by_name);
    free(places);
}

/* Finds the stanza's object type. Returns false, after reporting the reason, if the stanza must be
 * skipped. */
static bool find_type(struct stanza_reader *reader, const char *text, enum object_type *type)
{
    struct error err;

    FOR_EACH (pair, &reader->pairs) {
        if (!text_equal(pair->name, "objtype"))
            continue;
        if (text && !text_equal_nocase(text, pair->value)) {
            fault_at(reader, pair->line, "%.100s: a second objtype; is a 'NAME:' line missing?",
                     reader->name);
            return false;
        }
        text = pair->value;
    }
    if (reader->pairs.count > LIMIT_STANZA_LINES) {
        refuse_length(reader);
        return false;
    }
    if (!text) {
        fault_at(reader, reader->line, "%.100s: the stanza has no objtype", reader->name);
        return false;
    }
    if (type_find(text, type, &err) == 0)
        return true;
    fault_at(reader, reader->line, "%.100s: objtype %s", reader->name, err.text);
    return false;
}

static void end_defaults(struct stanza_reader *reader)
{
    struct attr_assignments given = { 0 };
    enum object_type type;

    if (!find_type(reader, reader->name + strlen(DEFAULTS_PREFIX), &type))
        return;
    add_pairs(reader, type, &given);
    FOR_EACH (assignment, &given)
        put(&reader->defaults[type], assignment);
    free(given.items);
}

static struct definition *definition_for(struct stanza_reader *reader, enum object_type type)
{
    struct definitions *definitions = reader->definitions;
    struct seen_object *seen;

    HASH_FIND_STR(reader->seen[type], reader->name, seen);
    if (!seen) {
        seen = pool_alloc(&definitions->pool, sizeof(*seen));
        seen->index = definitions->count;
        HASH_ADD_KEYPTR(hh, reader->seen[type], reader->name, strlen(reader->name), seen);
        *APPEND(definitions) = (struct definition){ type, reader->name, reader->line };
    }
    return &definitions->items[seen->index];
}

/* A second stanza for an object adds to the first. */
static void end_object(struct stanza_reader *reader)
{
    struct attr_assignments given = { 0 }, *kept;
    enum object_type type;

    if (!find_type(reader, NULL, &type))
        return;
    kept = &definition_for(reader, type)->assignments;
    FOR_EACH (assignment, kept)
        if (!assignment->by_default)
            *APPEND(&given) = *assignment;
    add_pairs(reader, type, &given);
    kept->items = pool_alloc(&reader->definitions->pool,
                             (reader->defaults[type].count + given.count) * sizeof(*kept->items));
    kept->count = 0;
    FOR_EACH (assignment, &reader->defaults[type]) {
        /* Ignore an empty default, so that it does not unset a value that the object has. */
        if (*assignment->value && !find_assignment(&given, assignment)) {
            kept->items[kept->count] = *assignment;
            kept->items[kept->count++].by_default = true;
        }
    }
    FOR_EACH (assignment, &given)
        kept->items[kept->count++] = *assignment;
    free(given.items);
}

/* True for a stanza of defaults, such as default-node. The part after "default-" must be an object
 * type, because a network may well be called default-net. */
static bool holds_defaults(const char *name)
{
    enum object_type type;
    struct error err;

    return text_starts_with(name, DEFAULTS_PREFIX) &&
           type_find(name + strlen(DEFAULTS_PREFIX), &type, &err) == 0;
}

static void end_stanza(struct stanza_reader *reader)
{
    if (reader->name && holds_defaults(reader->name))
        end_defaults(reader);
    else if (reader->name)
        end_object(reader);
    reader->pairs.count = 0;
}

/* Returns the name if the line is "NAME:", with or without a comment. Otherwise returns NULL. */
static char *header_name(char *line)
{
    char *end = line + strcspn(line, "=#");

    if (*end == '=')
        return NULL;
    while (end > line && is_blank(end[-1]))
        end--;
    if (end - line < 2 || end[-1] != ':')
        return NULL;
    end[-1] = '\0';
    return trim(line);
}

static void read_line(struct stanza_reader *reader, char *line)
{
    unsigned number = reader->input->line;
    char *name = header_name(line), *equals = strchr(line, '=');

    if (name) {
        end_stanza(reader);
        reader->name = name;
        reader->line = number;
    } else if (!reader->name && (!equals || equals == line)) {
        db_warn(reader->db, "%s:%u: '%.60s' looks like a title and is skipped", reader->input->name,
                number, line);
    } else if (!reader->name) {
        fault_at(reader, number, "'%.60s' comes before the first 'NAME:' line", line);
    } else if (!equals) {
        fault_at(reader, number, "'%.60s' is neither 'NAME:' nor ATTRIBUTE=VALUE", line);

        /* A longer stanza is refused at its end. */
    } else if (reader->pairs.count <= LIMIT_STANZA_LINES) {
        *equals = '\0';
        *APPEND(&reader->pairs) =
            (struct stanza_attr){ trim(line), unquote(trim(equals + 1)), number };
    }
}

/* Counts the stanzas before parsing, because objects take many times more memory than their
 * text. */
static bool has_too_many_stanzas(const char *text)
{
    size_t stanzas = 0;

    for (const char *end; *text && stanzas <= LIMIT_ROWS; text = strchrnul(end, '\n') + 1) {
        end = text + strcspn(text, "=#\n");
        stanzas += *end != '=' && memchr(text, ':', (size_t)(end - text));
    }
    return stanzas > LIMIT_ROWS;
}

void stanzas_read(struct db *db, struct input *input, struct definitions *definitions)
{
    struct stanza_reader reader = { db, input, definitions };

    definitions->file = input->name;
    if (has_too_many_stanzas(buffer_text(&input->text)))
        db_refuse_size(db, input->name, "stanzas");
    for (char *line; !db_error_limit_hit(db, input->name) && (line = input_line(input));) {
        line = trim(line);
        if (*line && *line != '#')
            read_line(&reader, line);
    }
    end_stanza(&reader);
    for (int type = 0; type < TYPE_COUNT; type++) {
        free(reader.defaults[type].items);
        HASH_CLEAR(hh, reader.seen[type]);
    }
    free(reader.pairs.items);
}

static void write_value(struct buffer *out, const char *value)
{
    bool blank_end = *value && (is_blank(*value) || is_blank(value[strlen(value) - 1]) ||
                                text_starts_with(value, "\xc2\xa0"));

    if (!blank_end && !strchr(value, '\n') && !is_quoted(value) && !is_escaped(value)) {
        buffer_add_text(out, value);
    } else if (!strpbrk(value, "\n\"")) {
        buffer_printf(out, "\"%s\"", value);
    } else {
        buffer_add_text(out, "$'");
        for (; *value; value++) {
            if (strchr("\n\\'", *value))
                buffer_add_char(out, '\\');
            buffer_add(out, *value == '\n' ? "n" : value, 1);
        }
        buffer_add_char(out, '\'');
    }
}

void stanza_write(struct buffer *out, const struct object *object, const struct attr_lines *entries)
{
    buffer_printf(out, "\n%s:\n    objtype=%s\n", object->name, type_name(object->type));
    FOR_EACH (entry, entries) {
        buffer_add_text(out, "    ");
        attr_line_add_name(out, entry);
        buffer_add_char(out, '=');
        write_value(out, entry->text ? entry->text : "");
        buffer_add_char(out, '\n');
    }
}
