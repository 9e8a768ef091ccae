#include "db/formats/table.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"
#include "db/expression/expression.h"
#include "db/limits.h"
#include "db/objects/removal.h"
#include "db/store/csv.h"
#include "db/store/validate.h"

enum { UNNAMED = -1, UNKNOWN = -2, UNKNOWN_IN_USE = -3, MOST_TITLE_LINES = 1000 };

struct header {
    struct strlist names;
    int *columns; /* for each name, its column or one of the three values above */
    size_t known;
    char separator;
    unsigned line;
};

struct table_loader {
    struct db *db;
    const struct table *table;
    const char *file, *next;
    unsigned line; /* the line number of "next" */
    enum load_mode mode;
    struct header header;
    size_t records;
    int64_t last_order;
};

#define fault(loader, format, ...)                                                                 \
    db_fault_at((loader)->db, (loader)->file, (loader)->line, format, __VA_ARGS__)

static int line_length(const struct table_loader *loader)
{
    return (int)strcspn(loader->next, "\n");
}

static void advance(struct table_loader *loader, long bytes)
{
    for (; bytes > 0 && *loader->next; bytes--)
        loader->line += *loader->next++ == '\n';
}

static void header_free(struct header *header)
{
    strlist_free(&header->names);
    free(header->columns);
    *header = (struct header){ 0 };
}

static struct header try_header(const struct table_loader *loader, const char *line, char separator)
{
    struct header header = { .separator = separator, .line = loader->line };
    struct error not_a_record;

    if (csv_read_row(line + strspn(line, "# "), separator, &header.names, &not_a_record) < 0)
        strlist_free(&header.names);
    header.columns = xcalloc(header.names.count, sizeof(*header.columns));
    for (size_t i = 0; i < header.names.count; i++) {
        const char *typed = header.names.items[i] + strspn(header.names.items[i], "#");
        char *name = text_trimmed(typed, strlen(typed));

        free(header.names.items[i]);
        header.names.items[i] = name;
        header.columns[i] = *name ? UNKNOWN : UNNAMED;
        for (int column = 0; column < loader->table->column_count; column++)
            if (text_equal_nocase(name, loader->table->columns[column]))
                header.columns[i] = column;
        header.known += header.columns[i] >= 0;
    }
    return header;
}

static size_t count_of(const struct header *header, int column)
{
    size_t count = 0;

    for (size_t i = 0; i < header->names.count; i++)
        count += header->columns[i] == column;
    return count;
}

/* Parses the next line as a header, using the separator that gives the most known columns. */
static struct header header_at(const struct table_loader *loader)
{
    char *line = xstrndup(loader->next, (size_t)line_length(loader));
    struct header best = { 0 };

    for (const char *separator = ",;\t|"; *separator; separator++) {
        struct header other = try_header(loader, line, *separator);

        if (!best.columns || other.known > best.known) {
            header_free(&best);
            best = other;
        } else {
            header_free(&other);
        }
    }
    free(line);
    return best;
}

static bool is_plausible(const struct header *header)
{
    return header->known && header->known >= count_of(header, UNKNOWN);
}

static bool is_comment(const char *line)
{
    line += strspn(line, " \t");
    return *line == '#' || text_starts_with(line, "\"#");
}

/* True if the line holds no data. That includes a Markdown code fence, as in a file copied from a
 * wiki. */
static bool is_empty(const char *line)
{
    if (line[strspn(line, " \t`")] == '\n' || text_starts_with(line, "```csv\n"))
        return true;
    for (;;) {
        line += strspn(line, " \t,;");
        if (*line != '"')
            return *line == '\n';
        line += 1 + strspn(line + 1, " \t");
        if (*line++ != '"' || *line == '"')
            return false;
    }
}

/* Tells a row from a title. A row starts with a name and a separator, and has more data after
 * them. */
static bool looks_like_a_row(const char *line)
{
    const char *end = line + strcspn(line, ",; \t\n");

    return end != line && strspn(end, ",;\t") && end[1] != ' ' && !is_empty(end);
}

static bool check_header(struct table_loader *loader)
{
    const struct table *table = loader->table;
    size_t faults = db_fault_count(loader->db);

    for (int column = 0; column < table->column_count; column++)
        if (count_of(&loader->header, column) > 1)
            fault(loader, "the header names %s twice", table->columns[column]);
    if (!count_of(&loader->header, 0) && table != type_table(TYPE_NETWORK))
        fault(loader, "the header lacks the column %s", table->columns[0]);
    advance(loader, line_length(loader) + 1);
    return db_fault_count(loader->db) == faults;
}

/* Finds the header. If several lines could be it, such as "# node" above "#node,ip", the last one
 * is used. */
static bool find_header(struct table_loader *loader)
{
    struct table_loader at_header = { 0 };

    for (; *loader->next && loader->line <= MOST_TITLE_LINES;
         advance(loader, line_length(loader) + 1)) {
        struct header header = header_at(loader);
        bool passed_over = is_comment(loader->next) || is_empty(loader->next);

        if (is_plausible(&header) &&
            (!at_header.next || (passed_over && header.known >= loader->header.known))) {
            header_free(&loader->header);
            loader->header = header;
            at_header = *loader;
            continue;
        }
        header_free(&header);
        if (passed_over)
            continue;
        if (at_header.next || looks_like_a_row(loader->next))
            break;
        db_warn(loader->db, "%s:%u: '%.*s' looks like a title and is skipped", loader->file,
                loader->line, line_length(loader) > 60 ? 60 : line_length(loader), loader->next);
    }
    if (!at_header.next) {
        fault(loader, "expected a header of table %s, such as #%s,%s, before any row",
              loader->table->name, loader->table->columns[0], loader->table->columns[1]);
        return false;
    }
    *loader = at_header;
    return check_header(loader);
}

/* Reports the columns that the table does not have. Older versions of xCAT had more columns, so an
 * unknown column that is empty in every row causes only a warning. */
static void judge_unknown_columns(struct table_loader *loader)
{
    const struct header *header = &loader->header;
    struct error err;

    for (size_t i = 0; i < header->names.count; i++) {
        if (header->columns[i] > UNKNOWN)
            continue;
        column_find(loader->table, header->names.items[i], &err);
        if (header->columns[i] == UNKNOWN && loader->records)
            db_warn(loader->db, "%s:%u: an empty column is skipped: %s", loader->file, header->line,
                    err.text);
        else
            db_fault(loader->db, "%s:%u: %s", loader->file, header->line, err.text);
    }
}

/* Reports and removes the invalid entries in a per-NIC value, and keeps the valid ones. Returns
 * whether it removed any; it does not if the text is not a list of NICs. */
static bool drop_bad_nics(struct table_loader *loader, const char *name, struct field field,
                          char **text)
{
    struct nic_column all, good = { 0 };
    struct error err;
    bool dropped = false;

    if (is_expression(*text) || nic_column_parse(*text, &all, &err) < 0)
        return false;
    FOR_EACH (cell, &all) {
        if (nic_value_validate(field, cell->value, &err) == 0) {
            nic_column_set(&good, cell->nic, cell->value);
        } else {
            fault(loader, "%.100s: %s.%s: %s", name, field_name(field), cell->nic, err.text);
            dropped = true;
        }
    }
    free(*text);
    *text = nic_column_format(&good);
    nic_column_free(&all);
    nic_column_free(&good);
    return dropped;
}

/* Validates one cell and stores it in "cells". Returns false if the whole row must be skipped,
 * because the invalid cell is a key. */
static bool take_cell(struct table_loader *loader, const char *name, int column, char **text,
                      const char **cells)
{
    struct field field = { loader->table, column };
    struct error err;

    if (value_validate(field, *text, &err) < 0 &&
        !(field_is_per_nic(field) && drop_bad_nics(loader, name, field, text))) {
        fault(loader, "%.100s: %s: %s", name, field_name(field), err.text);
        return !column_is_key(loader->table, column);
    }
    cells[column] = **text ? *text : NULL;
    return true;
}

static bool take_cells(struct table_loader *loader, struct strlist *fields, const char **cells)
{
    struct header *header = &loader->header;
    const char *name = "";
    bool usable = true;

    for (size_t i = 0; i < fields->count && i < header->names.count; i++)
        if (header->columns[i] == 0)
            name = fields->items[i];
    for (size_t i = 0; i < fields->count; i++) {
        int column = i < header->names.count ? header->columns[i] : UNNAMED;

        if (!*fields->items[i])
            continue;
        if (column == UNNAMED) {
            fault(loader,
                  "%.100s: value %zu, '%.60s', has no column in the header; put a value that holds "
                  "a '%c' in quotes",
                  name, i + 1, fields->items[i], header->separator);
            return false;
        }
        if (column < 0)
            header->columns[i] = UNKNOWN_IN_USE;
        else if (!take_cell(loader, name, column, &fields->items[i], cells))
            usable = false;
    }
    return usable;
}

static struct row *same_row(const struct table_loader *loader, const char *const *cells)
{
    if (loader->table == type_table(TYPE_NETWORK) && cells[0])
        return db_row(loader->db, loader->table, cells[0]);
    return db_row_with_keys(loader->db, loader->table, cells, NULL);
}

static void add_row(struct table_loader *loader, const char *const *cells)
{
    struct row *row = db_row_add_cells(loader->db, loader->table, cells);

    /* A row keeps its position as long as that agrees with the order in the file, so that history
     * records only real differences. */
    if (row->now.order < loader->last_order)
        db_row_move(loader->db, row, 0);
    loader->last_order = row->now.order;
    for (int i = 0; loader->mode != LOAD_EXACTLY && i < loader->table->column_count; i++)
        if (state_cell(&row->before, i) && (loader->mode == LOAD_IMPORT || !cells[i]) &&
            field_is_run_status((struct field){ loader->table, i }))
            db_row_set(loader->db, row, i, row->before.cells[i]);
}

static void merge_row(struct table_loader *loader, struct row *row, const char *const *cells)
{
    const struct header *header = &loader->header;
    bool may_change = loader->mode == LOAD_APPEND && !row->touched;

    for (size_t i = 0; i < header->names.count; i++) {
        int column = header->columns[i];

        if (column < 0 || text_equal(row->now.cells[column], cells[column]))
            continue;
        if (!may_change) {
            fault(loader, "%.100s has an earlier row with a different value for %s", row_name(row),
                  loader->table->columns[column]);
            return;
        }
        db_row_set(loader->db, row, column, cells[column]);
    }
    if (!may_change)
        db_warn(loader->db, "%s:%u: %.100s repeats an earlier row", loader->file, loader->line,
                row_name(row));
}

static void store(struct table_loader *loader, const char *const *cells)
{
    const struct table *table = loader->table;
    struct row *row = same_row(loader, cells);
    const struct row *duplicate = NULL;
    struct error err;

    if (table == type_table(TYPE_NETWORK))
        duplicate = network_duplicate(loader->db, row, cells[NETWORKS_NET], cells[NETWORKS_MASK]);
    if (row_validate(table, cells, &err) < 0)
        fault(loader, "%s", err.text);
    else if (duplicate)
        fault(loader, "network %s has the same net and mask", row_name(duplicate));
    else if (row)
        merge_row(loader, row, cells);
    else
        add_row(loader, cells);
}

/* True for the totals at the end of a spreadsheet: a word such as "Total", followed only by
 * numbers. */
static bool is_row_of_sums(const struct table_loader *loader, const struct strlist *fields,
                           long length)
{
    static const char *const words[] = { "Total", "TOTAL", "Totals", "Grand Total", "Sum", "SUM" };
    const char *rest = loader->next + length;
    bool named = false;

    /* A row from a dump is real data. It has every column, and its name is quoted. */
    if (*loader->next == '"' && fields->count == (size_t)loader->table->column_count)
        return false;
    if (!fields->count || rest[strspn(rest, ",;\"`" TEXT_BLANKS)])
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        named = named || text_equal(fields->items[0], words[i]);
    for (size_t i = 1; named && i < fields->count; i++)
        named = !fields->items[i][strspn(fields->items[i], TEXT_DIGITS ".,- ")];
    return named;
}

static void load_record(struct table_loader *loader)
{
    const char *cells[MOST_COLUMNS] = { 0 };
    struct strlist fields = { 0 };
    struct error err;
    long length = csv_read_row(loader->next, loader->header.separator, &fields, &err);

    loader->records++;
    if (length < 0)
        fault(loader, "%s", err.text);
    else if (is_row_of_sums(loader, &fields, length))
        fault(loader,
              "'%s' looks like a spreadsheet's sums; remove the row, or if it is real give it a "
              "comment",
              fields.items[0]);
    else if (take_cells(loader, &fields, cells))
        store(loader, cells);
    strlist_free(&fields);
    advance(loader, length < 0 ? line_length(loader) + 1 : length);
}

/* Loads one line, which may be another header if files were concatenated. Returns false if the rest
 * of the file cannot be read. */
static bool load_line(struct table_loader *loader)
{
    bool passed_over = is_comment(loader->next) || is_empty(loader->next);
    const char *first = loader->header.names.items[0];

    if (passed_over || strncasecmp(loader->next, first, strlen(first)) == 0) {
        struct header header = header_at(loader);

        if (header.known > 1 && count_of(&header, 0) &&
            count_of(&header, UNKNOWN) <= (passed_over ? header.known / 2 : 0)) {
            judge_unknown_columns(loader);
            header_free(&loader->header);
            loader->header = header;
            return check_header(loader);
        }
        header_free(&header);
    }
    if (passed_over)
        advance(loader, line_length(loader) + 1);
    else
        load_record(loader);
    return true;
}

/* Counts the rows before parsing, because rows take twenty times more memory than their text. A
 * quoted value may span lines. */
static bool has_too_many_rows(const char *text)
{
    size_t rows = 0;

    while (*text && rows <= LIMIT_ROWS) {
        bool counts = !is_comment(text) && !is_empty(text), quoted = false;

        do {
            text += strcspn(text, counts ? "\"\n" : "\n");
            quoted ^= *text == '"';
        } while (*text && (*text++ != '\n' || quoted));
        rows += counts;
    }
    return rows > LIMIT_ROWS;
}

void table_load(struct db *db, const struct table *table, const struct input *input,
                enum load_mode mode)
{
    struct table_loader loader = { db, table, input->name, buffer_text(&input->text), 1, mode };

    bool has_header = find_header(&loader);

    if (has_header && has_too_many_rows(loader.next)) {
        db_refuse_size(db, input->name, "rows");
    } else if (has_header) {
        if (mode != LOAD_APPEND)
            table_clear(db, table);
        while (*loader.next && !db_error_limit_hit(db, input->name) && load_line(&loader))
            continue;
        judge_unknown_columns(&loader);
    }
    header_free(&loader.header);
}

void table_write(struct buffer *out, const struct table *table, const struct rows *rows)
{
    for (int i = 0; i < table->column_count; i++)
        buffer_printf(out, "%c%s", i ? ',' : '#', table->columns[i]);
    buffer_add_char(out, '\n');
    FOR_EACH (row, rows) {
        csv_write_row(out, table, (*row)->now.cells);
        buffer_add_char(out, '\n');
    }
}
