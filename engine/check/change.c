/* change.c - implements check_change(). To stay fast on a large cluster it runs only the checks
 * that the pending change can affect, and it reports only problems that did not exist before. */
#include "common/text.h"
#include "db/expression/expression.h"
#include "db/objects/group.h"
#include "engine/check/check.h"

enum { MOST_SHOWN = 20 };

struct change_extent {
    struct strlist nodes;
    unsigned scope;
    bool everyone, networks, groups;
    /* The last node whose change of groups altered no inherited value. */
    const struct row *harmless;
};

static bool gives_values(struct db *db, const char *group)
{
    for (int i = 0; i < TABLE_COUNT; i++)
        if (table_at(i)->naming == BY_NODE && table_at(i) != type_table(TYPE_NODE) &&
            !db_table_is_unused(db, table_at(i)) && db_row(db, table_at(i), group))
            return true;
    return false;
}

static char *giving_groups(struct db *db, const char *groups)
{
    struct strlist all = { 0 }, giving = { 0 };
    char *text;

    strlist_split(&all, groups, ",");
    FOR_EACH (group, &all)
        if (gives_values(db, *group))
            strlist_add(&giving, *group);
    text = strlist_join(&giving, ",");
    strlist_free(&all);
    strlist_free(&giving);
    return text;
}

static bool inherits_as_before(struct db *db, const struct row *node, struct change_extent *extent)
{
    const char *old = node->before.cells[NODELIST_GROUPS], *new = node->now.cells[NODELIST_GROUPS];
    const struct row *like = extent->harmless;
    char *before, *after;
    bool same;

    if (text_equal(old, new) || (like && text_equal(like->before.cells[NODELIST_GROUPS], old) &&
                                 text_equal(like->now.cells[NODELIST_GROUPS], new)))
        return true;
    before = giving_groups(db, old);
    after = giving_groups(db, new);
    same = text_equal(before, after);
    if (same)
        extent->harmless = node;
    free(before);
    free(after);
    return same;
}

static unsigned scope_of_cell(const struct row *row, int column)
{
    const char *table = row->table->name, *value = state_cell(&row->now, column);
    struct field field = { row->table, column };
    bool all = column == row->table->disable || !row->now.cells;
    /* Unsetting a value exposes the group's value, which may be an expression. */
    unsigned scope = all || !value || is_expression(value) ? CHECK_VALUES : 0;

    if (text_equal(table, "nics")) {
        if (all || field_is(field, "nics", "nicips") || field_is(field, "nics", "nicnetworks"))
            scope |= CHECK_ADDRESSES;
        return scope | CHECK_NICS | (value && strpbrk(value, "|/") ? CHECK_VALUES : 0);
    }
    if (text_equal(table, "hosts"))
        return scope | CHECK_ADDRESSES;
    return text_equal(table, "mac") ? scope | CHECK_MACS : scope;
}

static unsigned scope_of_row(struct db *db, const struct row *row, struct change_extent *extent)
{
    bool renamed = row->before.cells && row->now.cells && row_cell_changed(row, 0);
    unsigned scope = 0;

    if (row->table == type_table(TYPE_NODE)) {
        if (!row->now.cells)
            return 0;
        return !row->before.cells || renamed || row_cell_changed(row, row->table->disable) ||
                       !inherits_as_before(db, row, extent)
                   ? CHECK_DEFINITIONS
                   : 0;
    }
    for (int i = 1; i < row->table->column_count; i++)
        if (row_cell_changed(row, i))
            scope |= scope_of_cell(row, i);
    return renamed ? CHECK_DEFINITIONS : scope;
}

static int add_to_extent(struct db *db, const struct row *row, struct change_extent *extent,
                         struct error *err)
{
    const char *name = row_name(row);
    unsigned scope;

    if (row->table == type_table(TYPE_NETWORK) || row->table == type_table(TYPE_ROUTE))
        extent->networks = true;
    if (row->table == type_table(TYPE_GROUP) ||
        (row->table == type_table(TYPE_SITE) && text_equal(name, "excludenodes")))
        extent->groups = true;
    if (row->table == type_table(TYPE_NETWORK) ||
        (row->table == type_table(TYPE_SITE) &&
         (text_equal(name, "hierarchicalattrs") || text_equal(name, "master")))) {
        extent->everyone = true;
        extent->scope |= CHECK_ADDRESSES | CHECK_NICS;
    }
    scope = row->table->naming == BY_NODE ? scope_of_row(db, row, extent) : 0;
    extent->scope |= scope;
    if (!scope || extent->everyone)
        return 0;
    if (!object_exists(db, TYPE_NODE, name))
        return group_is_dynamic(db, name) ? 0 : group_members(db, name, &extent->nodes, err);
    strlist_add(&extent->nodes, name);
    return 0;
}

static void check_extent(struct db *db, const struct change_extent *extent,
                         const struct strlist *nodes, struct check_issues *issues)
{
    if (extent->networks)
        check_networks(db, issues);
    if (extent->groups)
        check_groups(db, issues);
    if (nodes->count)
        check_nodes(db, nodes, extent->scope, issues);
}

static int check_old_state(const struct db *changed, const struct change_extent *extent,
                           const struct check_issues *new, struct check_issues *old,
                           struct error *err)
{
    struct db *db = db_open_as_before(changed, err);
    struct strlist nodes = { 0 };
    int result;

    if (!db)
        return -1;
    for (const struct check_issue *issue = new->first; issue; issue = issue->hh.next)
        FOR_EACH (name, &issue->objects)
            if (text_equal(issue->type, "node"))
                strlist_add(&nodes, *name);
    strlist_sort_unique(&nodes);
    check_extent(db, extent, &nodes, old);
    for (struct check_issue *issue = old->first; issue; issue = issue->hh.next)
        strlist_sort(&issue->objects);
    result = db_status(db, err);
    strlist_free(&nodes);
    db_close(db);
    return result;
}

/* Copies an issue to *fresh for those of its objects that did not have it before. */
static void add_if_new(struct check_issues *fresh, const struct check_issue *issue,
                       const struct check_issues *old)
{
    const struct check_issue *known;

    HASH_FIND_STR(old->first, issue->text, known);
    FOR_EACH (name, &issue->objects)
        if (!known || !strlist_sorted_has(&known->objects, *name))
            check_issues_add(
                fresh, (struct issue_context){ issue->kind, issue->type, *name, issue->severity },
                "%s", issue->text);
}

static void note_new(struct db *db, const struct check_issues *new, const struct check_issues *old,
                     bool strict)
{
    struct check_issues fresh = { 0 };
    size_t count = 0;

    for (const struct check_issue *issue = new->first; issue; issue = issue->hh.next)
        add_if_new(&fresh, issue, old);
    check_issues_fold(&fresh, db);
    for (const struct check_issue *issue = fresh.first; issue; issue = issue->hh.next) {
        char *line = check_issue_line(issue);

        if (strict && issue->severity == SEVERITY_FAULT)
            db_fault(db, "%s", line);
        else if (count++ < MOST_SHOWN)
            db_warn(db, "%s", line);
        free(line);
    }
    check_issues_free(&fresh);
    if (count > MOST_SHOWN)
        db_warn(db, "and %zu more; railyard check lists them all", count - MOST_SHOWN);
}

int check_change(struct db *db, bool strict, struct error *err)
{
    const struct rows *touched = db_touched_rows(db);
    struct check_issues new = { 0 }, old = { 0 };
    struct change_extent extent = { 0 };
    int result = 0;

    for (size_t i = 0; result == 0 && i < touched->count; i++)
        result = add_to_extent(db, touched->items[i], &extent, err);
    if (extent.everyone)
        object_names(db, TYPE_NODE, &extent.nodes);
    strlist_sort_unique(&extent.nodes);
    check_extent(db, &extent, &extent.nodes, &new);
    if (result == 0 && new.first)
        result = check_old_state(db, &extent, &new, &old, err);
    if (result == 0)
        note_new(db, &new, &old, strict);
    check_issues_free(&new);
    check_issues_free(&old);
    strlist_free(&extent.nodes);
    return result;
}
