/* typos.c - implements check_typos(). Any name is valid as a group or a site key, so a typo in one
 * is not an error and would otherwise go unnoticed. */
#include <string.h>

#include "common/suggest.h"
#include "common/text.h"
#include "engine/check/check.h"

/* Each new name is compared with every known one, so the number is limited. More than this usually
 * come from a file, not from typing. */
enum { MOST_NEW_NAMES = 20 };

/* Returns true if the names differ in more than digits: rack7 is not a typo for rack6. */
static bool differ_in_letters(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, TEXT_DIGITS);
        b += strspn(b, TEXT_DIGITS);
        if (*a != *b || !*a)
            return *a != *b;
    }
}

static void warn_of_typos(struct db *db, const char *what, const struct strlist *new,
                          const struct strlist *known)
{
    FOR_EACH (name, new) {
        struct suggestion near = { .typed = *name };

        if (strlist_has(known, *name))
            continue;
        FOR_EACH (old, known)
            if (differ_in_letters(*name, *old))
                suggestion_offer(&near, *old);
        if (near.best)
            db_warn(db, "%s %s is new%s", what, *name, suggestion_text(&near).text);
    }
}

static void add_joined_groups(const struct row *node, struct strlist *joined)
{
    struct strlist before = { 0 }, now = { 0 };

    strlist_split(&before, state_cell(&node->before, NODELIST_GROUPS), ",");
    strlist_split(&now, state_cell(&node->now, NODELIST_GROUPS), ",");
    FOR_EACH (group, &now)
        if (!strlist_has(&before, *group) && joined->count < MOST_NEW_NAMES)
            strlist_add_once(joined, *group);
    strlist_free(&before);
    strlist_free(&now);
}

static int compare_with_stored(struct db *db, const struct strlist *groups,
                               const struct strlist *keys, struct error *err)
{
    struct db *stored = db_open_as_before(db, err);
    struct strlist old_groups = { 0 }, old_keys = { 0 };
    const struct rows *site;
    int result;

    if (!stored)
        return -1;
    if (groups->count)
        object_names(stored, TYPE_GROUP, &old_groups);
    site = db_rows(stored, type_table(TYPE_SITE));
    FOR_EACH (row, site)
        strlist_add(&old_keys, row_name(*row));
    warn_of_typos(db, "the group", groups, &old_groups);
    warn_of_typos(db, "the site key", keys, &old_keys);
    result = db_status(stored, err);
    strlist_free(&old_groups);
    strlist_free(&old_keys);
    db_close(stored);
    return result;
}

int check_typos(struct db *db, struct error *err)
{
    const struct rows *touched = db_touched_rows(db);
    struct strlist groups = { 0 }, keys = { 0 };
    int result = 0;

    FOR_EACH (row, touched) {
        if ((*row)->table == type_table(TYPE_NODE) && row_cell_changed(*row, NODELIST_GROUPS))
            add_joined_groups(*row, &groups);
        else if ((*row)->table == type_table(TYPE_SITE) && !(*row)->before.cells &&
                 (*row)->now.cells && keys.count < MOST_NEW_NAMES)
            strlist_add(&keys, row_name(*row));
    }
    if (groups.count || keys.count)
        result = compare_with_stored(db, &groups, &keys, err);
    strlist_free(&groups);
    strlist_free(&keys);
    return result;
}
