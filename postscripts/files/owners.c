#include "postscripts/files/owners.h"

#include <limits.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "postscripts/system/process.h"

enum { GETENT_SECONDS = 20 };

static long number_in(const struct buffer *entries, const char *name)
{
    struct strlist lines = { 0 };
    long found = -1;

    strlist_split(&lines, buffer_text(entries), "\n");
    for (size_t i = 0; found < 0 && i < lines.count; i++) {
        struct strlist fields = { 0 };
        unsigned long number;

        strlist_split_fields(&fields, lines.items[i], ":");
        if (fields.count > 2 && text_equal(fields.items[0], name) &&
            text_to_number(fields.items[2], 0, UINT_MAX - 1, &number))
            found = (long)number;
        strlist_free(&fields);
    }
    strlist_free(&lines);
    return found;
}

static long look_up(const char *database, const char *name)
{
    const char *const getent[] = { "getent", "--", database, name, NULL };
    char *path = xasprintf("/etc/%s", database);
    struct buffer entries = { 0 };
    struct error unknown;
    long number =
        file_read(path, FILE_INPUT_LIMIT, &entries, &unknown) == 0 ? number_in(&entries, name) : -1;

    buffer_free(&entries);
    if (number < 0 && process_run(getent, clock_now() + GETENT_SECONDS, &entries, &unknown) == 0)
        number = number_in(&entries, name);
    buffer_free(&entries);
    free(path);
    return number;
}

unsigned owners_number(struct owners *owners, const char *database, const struct account *account)
{
    struct known_owner *known = NULL;

    if (account->number == 0 || !*account->name)
        return account->number;
    FOR_EACH (each, owners)
        if (text_equal(each->database, database) && text_equal(each->name, account->name))
            known = each;
    if (!known) {
        known = APPEND(owners);
        *known = (struct known_owner){ database, xstrdup(account->name),
                                       look_up(database, account->name) };
    }
    return known->number < 0 ? account->number : (unsigned)known->number;
}

void owners_forget(struct owners *owners)
{
    FOR_EACH (known, owners)
        free(known->name);
    free(owners->items);
    *owners = (struct owners){ 0 };
}
