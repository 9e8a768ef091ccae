#include "db/store/csv.h"

#include <csv.h>
#include <string.h>

#include "db/limits.h"

struct csv_row {
    struct strlist *fields;
    size_t count;
    bool ended;
};

void csv_write_row(struct buffer *out, const struct table *table, const char *const *cells)
{
    for (int i = 0; i < table->column_count; i++) {
        const char *text = cells[i];

        if (i)
            buffer_add_char(out, ',');
        if (!text)
            continue;
        buffer_add_char(out, '"');
        for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
            buffer_add(out, text, (size_t)(quote - text) + 1);
            buffer_add_char(out, '"');
        }
        buffer_add_text(out, text);
        buffer_add_char(out, '"');
    }
}

static void take_field(void *bytes, size_t length, void *context)
{
    struct csv_row *reading = context;

    if (++reading->count <= LIMIT_FIELDS)
        strlist_add_owned(reading->fields, xstrndup(length ? bytes : "", length));
}

static void take_end(int last, void *context)
{
    (void)last;
    ((struct csv_row *)context)->ended = true;
}

long csv_read_row(const char *text, char separator, struct strlist *fields, struct error *err)
{
    struct csv_row reading = { fields };
    struct csv_parser parser;
    const char *next = text;
    long result = 0;

    if (csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL) != 0)
        out_of_memory();
    csv_set_delim(&parser, (unsigned char)separator);
    while (result == 0 && *next && !reading.ended) {
        size_t length = strcspn(next, "\n");

        length += next[length] != '\0';
        /* libcsv grows its buffer by this much at a time, so a fixed step would be quadratic. */
        csv_set_blk_size(&parser, (size_t)(next - text) + length + 1);
        if ((size_t)(next - text) + length > (size_t)2 * MOST_COLUMNS * LIMIT_VALUE)
            result = error_set(err, ERR_LIMIT, "the row is longer than its values may be");
        else if (csv_parse(&parser, next, length, take_field, take_end, &reading) != length)
            result = error_set(err, ERR_INPUT,
                               "a quote is out of place or not closed; put the whole value in "
                               "quotes, and double each quote inside it");
        next += length;
    }
    if (result == 0 && !reading.ended && csv_fini(&parser, take_field, take_end, &reading) != 0)
        result = error_set(err, ERR_INPUT, "a quote is not closed");
    if (result == 0 && reading.count > LIMIT_FIELDS)
        result =
            error_set(err, ERR_LIMIT, "the row has more than the limit of %d values", LIMIT_FIELDS);
    csv_free(&parser);
    return result < 0 ? -1 : next - text;
}
