#include "common/nic/column.h"

#include <string.h>

#include "common/buffer.h"
#include "common/hash.h"
#include "common/text.h"

#define NAME_CHARACTERS TEXT_LETTERS TEXT_DIGITS "_.-"

bool nic_name_is_valid(const char *name)
{
    return strspn(name, TEXT_LETTERS TEXT_DIGITS "_") && !name[strspn(name, NAME_CHARACTERS ":")];
}

/* This runs for each NIC of each node, so it avoids strspn, which builds a table at every call. */
static bool is_in_name(char c, char mark)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '.' || c == '-' || (c == ':' && mark != ':');
}

/* If the text starts with a NIC's name and the mark, returns what follows them. Otherwise returns
 * NULL. */
static const char *after_name(const char *text, char mark)
{
    const char *name = text + strspn(text, TEXT_BLANKS);
    const char *end = name;

    while (is_in_name(*end, mark))
        end++;
    if (end == name)
        return NULL;
    end += strspn(end, TEXT_BLANKS);
    return *end == mark && end[1] != '=' ? end + 1 : NULL; /* "!=" belongs to an expression */
}

static const char *skip_commas(const char *text)
{
    return text + strspn(text, "," TEXT_BLANKS);
}

static const char *end_of_value(const char *value, char mark)
{
    const char *comma = strchrnul(value, ',');

    while (*comma) {
        const char *next = skip_commas(comma);

        if (!*next || after_name(next, mark))
            break;
        comma = strchrnul(next, ',');
    }
    return comma;
}

enum { LONGEST_UNINDEXED = 16 };

struct nic_place {
    size_t index;
    UT_hash_handle hh;
};

static struct nic_cell *find(const struct nic_column *column, const char *nic)
{
    const struct nic_place *place;

    if (column->by_name) {
        HASH_FIND_STR(column->by_name, nic, place);
        return place ? &column->items[place->index] : NULL;
    }
    FOR_EACH (cell, column)
        if (text_equal(cell->nic, nic))
            return cell;
    return NULL;
}

static void drop_index(struct nic_column *column)
{
    struct nic_place *place = column->by_name;

    HASH_CLEAR(hh, column->by_name);
    for (struct nic_place *next; place; place = next) {
        next = place->hh.next;
        free(place);
    }
}

static void append(struct nic_column *column, struct nic_cell cell)
{
    *APPEND(column) = cell;
    for (size_t i = HASH_COUNT(column->by_name);
         column->count > LONGEST_UNINDEXED && i < column->count; i++) {
        struct nic_place *place = xcalloc(1, sizeof(*place));

        place->index = i;
        HASH_ADD_KEYPTR(hh, column->by_name, column->items[i].nic, strlen(column->items[i].nic),
                        place);
    }
}

static int add_cell(struct nic_column *column, struct nic_cell cell, struct error *err)
{
    const struct nic_cell *duplicate = find(column, cell.nic);
    int result = 0;

    if (!duplicate && *cell.value && *cell.value != '=') {
        append(column, cell);
        return 0;
    }
    if (*cell.value == '=') /* "NIC!=..." would read as an expression */
        result = error_set(err, ERR_INPUT, "the value of %.100s starts with '='", cell.nic);
    else if (duplicate && !text_equal(duplicate->value, cell.value))
        result = error_set(err, ERR_INPUT, "%s is given twice; join its values with '|'", cell.nic);
    free(cell.nic);
    free(cell.value);
    return result;
}

int nic_column_parse(const char *text, struct nic_column *column, struct error *err)
{
    enum { MOST_NICS = 8192 };
    char mark;

    *column = (struct nic_column){ 0 };
    if (!text)
        return 0;
    mark = strchr(text, '!') ? '!' : ':';
    for (text = skip_commas(text); *text; text = skip_commas(text)) {
        const char *value = after_name(text, mark), *end;
        struct nic_cell cell;

        if (!value) {
            error_set(err, ERR_INPUT,
                      "'%.100s' does not start with the name of a NIC; write NIC!VALUE", text);
            goto fail;
        }
        if (column->count == MOST_NICS) {
            error_set(err, ERR_LIMIT, "more than %d NICs", MOST_NICS);
            goto fail;
        }
        end = end_of_value(value, mark);
        cell.nic = text_trimmed(text, (size_t)(value - 1 - text));
        cell.value = text_trimmed(value, (size_t)(end - value));
        if (add_cell(column, cell, err) < 0)
            goto fail;
        text = end;
    }
    return 0;
fail:
    nic_column_free(column);
    return -1;
}

const char *nic_column_get(const struct nic_column *column, const char *nic)
{
    const struct nic_cell *cell = find(column, nic);

    return cell ? cell->value : NULL;
}

void nic_column_set(struct nic_column *column, const char *nic, const char *value)
{
    struct nic_cell *cell = find(column, nic);

    if (text_is_set(value)) {
        char *copy = xstrdup(value); /* "value" may be the old value, which is freed below */

        if (cell) {
            free(cell->value);
            cell->value = copy;
        } else {
            append(column, (struct nic_cell){ xstrdup(nic), copy });
        }
    } else if (cell) {
        drop_index(column);
        free(cell->nic);
        free(cell->value);
        column->count--;
        memmove(cell, cell + 1, (size_t)(column->items + column->count - cell) * sizeof(*cell));
    }
}

char *nic_column_format(const struct nic_column *column)
{
    struct buffer text = { 0 };

    FOR_EACH (cell, column) {
        if (text.length)
            buffer_add_char(&text, ',');
        buffer_add_text(&text, cell->nic);
        buffer_add_char(&text, '!');
        buffer_add_text(&text, cell->value);
    }
    return buffer_take(&text);
}

void nic_column_free(struct nic_column *column)
{
    drop_index(column);
    FOR_EACH (cell, column) {
        free(cell->nic);
        free(cell->value);
    }
    free(column->items);
    *column = (struct nic_column){ 0 };
}
