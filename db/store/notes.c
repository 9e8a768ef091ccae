/* Collects the warnings and errors of a database handle, which the command prints at the end. An
 * error prevents the commit. */
#include <limits.h>
#include <stdio.h>

#include "db/limits.h"
#include "db/store/internal.h"

enum { FIRST_NOTES = 20 }; /* kept after too many errors; enough to show what is wrong */

struct noted {
    UT_hash_handle hh;
};

PRINTF_LIKE(3, 0)
static void add_note(struct db *db, bool fault, const char *format, va_list args)
{
    char *text = xvasprintf(format, args);
    struct noted *noted;

    HASH_FIND_STR(db->noted, text, noted);
    if (!noted) {
        const char *kept = pool_text(&db->pool, text);

        noted = pool_alloc(&db->pool, sizeof(*noted));
        HASH_ADD_KEYPTR(hh, db->noted, kept, strlen(kept), noted);
        *APPEND(&db->notes) = (struct note){ fault, kept };
        db->faults += fault;
    }
    free(text);
}

void db_warn(struct db *db, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_note(db, false, format, args);
    va_end(args);
}

void db_fault(struct db *db, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_note(db, true, format, args);
    va_end(args);
}

void db_fault_at(struct db *db, const char *file, unsigned line, const char *format, ...)
{
    char text[PATH_MAX + 2 * sizeof(struct error)];
    int length = snprintf(text, PATH_MAX, "%.*s:%u: ", PATH_MAX - 32, file, line);
    va_list args;

    va_start(args, format);
    (void)vsnprintf(text + length, sizeof(text) - (size_t)length, format, args);
    va_end(args);
    *APPEND(&db->notes) = (struct note){ true, pool_text(&db->pool, text) };
    db->faults++;
}

const struct notes *db_notes(const struct db *db)
{
    return &db->notes;
}

size_t db_fault_count(const struct db *db)
{
    return db->faults;
}

void db_demote_errors(struct db *db)
{
    FOR_EACH (note, &db->notes) {
        if (note->fault)
            *note = (struct note){ false, pool_printf(&db->pool, "skipped: %s", note->text) };
    }
    db->faults = 0;
}

void db_refuse_size(struct db *db, const char *file, const char *things)
{
    if (!sql_has_failed(&db->sql))
        error_format(&db->sql.failure, ERR_LIMIT,
                     "%s has more than the limit of %d %s; is it the right file?", file, LIMIT_ROWS,
                     things);
}

bool db_error_limit_hit(struct db *db, const char *file)
{
    if (db->notes.count > LIMIT_NOTES && !sql_has_failed(&db->sql)) {
        error_set(&db->sql.failure, ERR_LIMIT,
                  "%s has more than the limit of %d errors; is it the right file?", file,
                  LIMIT_NOTES);
        db->notes.count = FIRST_NOTES;
    }
    return sql_has_failed(&db->sql);
}

void notes_free(struct db *db)
{
    HASH_CLEAR(hh, db->noted);
    free(db->notes.items);
}
