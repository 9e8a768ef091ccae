#include "db/objects/group.h"

#include "common/text.h"
#include "db/objects/cache.h"
#include "db/objects/condition.h"
#include "db/objects/select.h"

bool group_is_dynamic(struct db *db, const char *group)
{
    const struct row *row = db_enabled_row(db, type_table(TYPE_GROUP), group);

    return row && text_equal(row_cell(row, "grouptype"), "dynamic");
}

static int dynamic_members(struct db *db, const char *group, bool strictly, struct strlist *members,
                           struct error *err)
{
    const struct row *row = db_enabled_row(db, type_table(TYPE_GROUP), group);
    struct conditions conditions = { 0 };
    int result = conditions_add_wherevals(&conditions, row_cell(row, "wherevals"), err);

    if (result == 0)
        result = select_nodes(db, &conditions, strictly, members, err);
    conditions_free(&conditions);
    return result < 0 ? error_prefix(err, "wherevals of group %s", group) : 0;
}

int group_members(struct db *db, const char *group, struct strlist *members, struct error *err)
{
    const struct rows *nodes;

    if (group_is_dynamic(db, group))
        return dynamic_members(db, group, false, members, err);
    nodes = cached_members(db, group);
    FOR_EACH (node, nodes)
        strlist_add(members, row_name(*node));
    return 0;
}

int group_members_strictly(struct db *db, const char *group, struct strlist *members,
                           struct error *err)
{
    return group_is_dynamic(db, group) ? dynamic_members(db, group, true, members, err)
                                       : group_members(db, group, members, err);
}

static bool lists_any(const char *cell, const void *groups)
{
    struct strlist listed = { 0 };
    bool found = false;

    strlist_split(&listed, cell, ",");
    FOR_EACH (group, &listed)
        found = found || strlist_sorted_has(groups, *group);
    strlist_free(&listed);
    return found;
}

bool groups_surely_exceed(struct db *db, const struct strlist *names, size_t limit)
{
    const struct table *nodes = type_table(TYPE_NODE);
    struct strlist groups = { 0 };
    bool exceed;

    FOR_EACH (name, names) /* A node hides a group of the same name. */
        if (!db_row(db, nodes, *name) && !group_is_dynamic(db, *name))
            strlist_add(&groups, *name);
    strlist_sort(&groups);
    exceed = groups.count &&
             db_stored_rows_exceed(db, nodes, NODELIST_GROUPS, limit, lists_any, &groups);
    strlist_free(&groups);
    return exceed;
}

void group_join(struct db *db, struct row *node, const char *group)
{
    const char *groups = node->now.cells[NODELIST_GROUPS];
    char *joined;

    if (strlist_has(&cached_group_chain(db, groups)->groups, group))
        return;
    joined = groups ? xasprintf("%s,%s", groups, group) : xstrdup(group);
    db_row_set(db, node, NODELIST_GROUPS, joined);
    free(joined);
}

void group_leave(struct db *db, struct row *node, const char *group)
{
    const struct strlist *groups =
        &cached_group_chain(db, node->now.cells[NODELIST_GROUPS])->groups;
    struct buffer rest = { 0 };

    if (!strlist_has(groups, group))
        return;
    FOR_EACH (name, groups)
        if (!text_equal(*name, group))
            buffer_printf(&rest, "%s%s", rest.length ? "," : "", *name);
    db_row_set(db, node, NODELIST_GROUPS, rest.data);
    buffer_free(&rest);
}

void group_keep_only(struct db *db, const char *group, const struct strlist *kept)
{
    const struct rows *nodes = cached_members(db, group);

    FOR_EACH (node, nodes)
        if (!strlist_sorted_has(kept, row_name(*node)))
            group_leave(db, *node, group);
}

static bool is_within(const struct rows *members, const struct strlist *nodes)
{
    FOR_EACH (member, members)
        if (!strlist_sorted_has(nodes, row_name(*member)))
            return false;
    return true;
}

/* Returns the largest of the node's groups whose members are all in "nodes", or NULL. */
static const char *largest_within(struct db *db, const char *name, const struct strlist *nodes)
{
    const struct row *row = db_enabled_row(db, type_table(TYPE_NODE), name);
    const struct strlist *groups =
        &cached_group_chain(db, row ? row->now.cells[NODELIST_GROUPS] : NULL)->groups;
    const char *best = NULL;
    size_t size = 1;

    FOR_EACH (group, groups) {
        const struct rows *members = cached_members(db, *group);

        if (members->count > size && members->count <= nodes->count && is_within(members, nodes)) {
            best = *group;
            size = members->count;
        }
    }
    return best;
}

static bool is_covered(struct db *db, const char *name, const struct strlist *groups)
{
    const struct row *row = db_enabled_row(db, type_table(TYPE_NODE), name);

    FOR_EACH (group, groups)
        if (row &&
            strlist_has(&cached_group_chain(db, row->now.cells[NODELIST_GROUPS])->groups, *group))
            return true;
    return false;
}

char *groups_abbreviate(struct db *db, const struct strlist *nodes)
{
    struct strlist groups = { 0 }, names = { 0 };
    char *text;

    FOR_EACH (node, nodes) {
        const char *group;

        if (is_covered(db, *node, &groups))
            continue;
        group = largest_within(db, *node, nodes);
        if (group)
            strlist_add(&groups, group);
        strlist_add(&names, group ? group : *node);
    }
    strlist_sort(&names);
    text = strlist_join(&names, ",");
    strlist_free(&groups);
    strlist_free(&names);
    return text;
}
