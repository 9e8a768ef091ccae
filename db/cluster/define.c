/* Definitions are applied in several passes, and each pass covers all of them. This is needed
 * because a node may get its groups from the members of a group that is defined later, and because
 * the table that stores an attribute may depend on a value inherited from a group. */
#include "db/cluster/define.h"

#include <string.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/objects/group.h"
#include "db/objects/removal.h"
#include "db/store/validate.h"

struct define_ctx {
    struct db *db;
    const char *file;
    enum define_mode mode;
    enum assign_mode how;
};

typedef void step_f(const struct define_ctx *ctx, struct definition *definition);

static void refuse(const struct define_ctx *ctx, const struct definition *definition, unsigned line,
                   const struct error *err)
{
    if (ctx->file)
        db_fault(ctx->db, "%s:%u: %.100s: %s", ctx->file, line, definition->name, err->text);
    else if (err->kind == ERR_USAGE) /* the same for every object, so report it only once */
        db_fault(ctx->db, "%s", err->text);
    else
        db_fault(ctx->db, "%.100s: %s", definition->name, err->text);
}

static const struct attr_assignment *given(const struct definition *definition,
                                           const char *attribute)
{
    for (size_t i = definition->assignments.count; i--;)
        if (attr_assignment_is(&definition->assignments.items[i], attribute))
            return &definition->assignments.items[i];
    return NULL;
}

static const char *given_text(const struct definition *definition, const char *attribute)
{
    const struct attr_assignment *assignment = given(definition, attribute);

    return assignment && *assignment->value ? assignment->value : NULL;
}

static void assign(const struct define_ctx *ctx, const struct definition *definition,
                   const struct attr_assignment *assignment)
{
    struct object_ref target = { ctx->db, definition->type, definition->name, ctx->how,
                                 definition->made };
    struct error err;

    if (attr_assignment_is(assignment, "grouptype"))
        target.mode = ASSIGN_SET;
    if (object_assign_nics(&target, assignment,
                           definition->assignments.items + definition->assignments.count, &err) < 0)
        refuse(ctx, definition, assignment->line, &err);
}

static bool is_dynamic(const struct define_ctx *ctx, const struct definition *group)
{
    if (given(group, "grouptype") || ctx->mode != DEFINE_CHANGE)
        return text_equal(given_text(group, "grouptype"), "dynamic");
    return group_is_dynamic(ctx->db, group->name);
}

static bool has_rows(struct db *db, const char *group)
{
    for (int i = 0; i < TABLE_COUNT; i++)
        if (type_owns_table(TYPE_GROUP, table_at(i)) && db_row(db, table_at(i), group))
            return true;
    return false;
}

/* Whether mkdef would overwrite something. */
static bool is_defined(const struct define_ctx *ctx, const struct definition *definition)
{
    if (definition->type == TYPE_SITE) {
        FOR_EACH (assignment, &definition->assignments) {
            const char *old = site_value(ctx->db, assignment->name);

            if (old && !text_equal(old, assignment->value))
                return true;
        }
        return false;
    }
    /* In a file, a group that nodes merely name does not count as defined. This lets a file of
     * groups be loaded after the file of nodes that names them. */
    if (definition->type == TYPE_GROUP && ctx->file)
        return has_rows(ctx->db, definition->name);
    return object_exists(ctx->db, definition->type, definition->name);
}

static int check_group(const struct define_ctx *ctx, const struct definition *group,
                       struct error *err)
{
    bool dynamic = is_dynamic(ctx, group);
    struct strlist members = { 0 };
    bool had_members;

    if (group->made && object_exists(ctx->db, TYPE_NODE, group->name))
        return error_set(err, ERR_REFUSED, "a node has that name");
    if (!dynamic)
        return 0;
    if (!given_text(group, "wherevals") && (group->made || given(group, "wherevals")))
        return error_set(err, ERR_INPUT, "a dynamic group needs conditions; give -w or wherevals");
    had_members = !group_is_dynamic(ctx->db, group->name) &&
                  group_members(ctx->db, group->name, &members, err) == 0 && members.count;
    strlist_free(&members);
    if (had_members)
        return error_set(err, ERR_REFUSED,
                         "nodes have this group in their groups, so it cannot become dynamic");
    FOR_EACH (assignment, &group->assignments) {
        /* lsdef -z writes the members of a dynamic group too. */
        if (attr_assignment_is(assignment, "members") && !ctx->file)
            return error_set(err, ERR_INPUT, "the members of a dynamic group come from wherevals");
        if (assignment->attribute->columns.items[0].field.table != type_table(TYPE_GROUP))
            return error_set(err, ERR_INPUT, "a dynamic group cannot hold attributes such as %s",
                             assignment->name);
    }
    return 0;
}

static int check_new(const struct define_ctx *ctx, const struct definition *definition,
                     struct error *err)
{
    const struct table *table = type_table(definition->type);
    const struct row *row = db_row(ctx->db, table, definition->name);

    if (definition->type == TYPE_SITE && !text_equal(definition->name, SITE_NAME))
        return error_set(err, ERR_INPUT, "the only site is named " SITE_NAME);
    if (definition->type == TYPE_SITE)
        return 0;
    if (row && row_is_disabled(row))
        return error_set(err, ERR_REFUSED, "its row in table %s is disabled; enable or remove it",
                         table->name);
    if (definition->type == TYPE_NODE && text_equal(definition->name, DEFAULTS_NAME))
        return error_set(err, ERR_REFUSED, "that name is reserved for the default scripts");
    return value_validate((struct field){ table, 0 }, definition->name, err);
}

static void admit(const struct define_ctx *ctx, struct definition *definition)
{
    struct error err;

    if (ctx->mode == DEFINE_NEW && is_defined(ctx, definition)) {
        db_warn(ctx->db,
                "%s %s exists and is left as it is; use chdef to change it, or mkdef -f to replace "
                "all of its attributes",
                type_name(definition->type), definition->name);
        definition->skipped = true;
        return;
    }
    definition->made =
        ctx->mode != DEFINE_CHANGE || !object_exists(ctx->db, definition->type, definition->name);
    if ((definition->made && check_new(ctx, definition, &err) < 0) ||
        (definition->type == TYPE_GROUP && check_group(ctx, definition, &err) < 0)) {
        refuse(ctx, definition, definition->line, &err);
        definition->skipped = true;
    }
}

static const struct attr_assignment *given_members(const struct define_ctx *ctx,
                                                   const struct definition *group)
{
    return group->type == TYPE_GROUP && !is_dynamic(ctx, group) ? given(group, "members") : NULL;
}

static void drop_other_members(const struct define_ctx *ctx, struct definition *group)
{
    const struct attr_assignment *members = given_members(ctx, group);
    struct strlist names = { 0 };
    struct error reported_later;

    if (members && ctx->how == ASSIGN_SET && ctx->mode != DEFINE_NEW &&
        noderange_names(ctx->db, members->value, RANGE_UNKNOWN_TOO | RANGE_EXCLUDED_TOO, &names,
                        &reported_later) == 0)
        group_keep_only(ctx->db, group->name, &names);
    strlist_free(&names);
}

static int check_not_dynamic(const struct define_ctx *ctx, const char *list, struct error *err)
{
    struct strlist groups = { 0 };
    int result = 0;

    if (db_table_is_unused(ctx->db, type_table(TYPE_GROUP)) || ctx->how == ASSIGN_REMOVE)
        return 0;
    strlist_split(&groups, list, ",");
    FOR_EACH (group, &groups)
        if (group_is_dynamic(ctx->db, *group))
            result = error_set(err, ERR_USAGE,
                               "%s is a dynamic group, so it cannot be in a node's groups", *group);
    strlist_free(&groups);
    return result;
}

static void set_groups(const struct define_ctx *ctx, struct definition *node)
{
    const struct attr_assignment *groups = node->type == TYPE_NODE ? given(node, "groups") : NULL;
    struct row *row =
        node->type == TYPE_NODE ? db_row(ctx->db, type_table(TYPE_NODE), node->name) : NULL;
    struct error err;

    if (groups && check_not_dynamic(ctx, groups->value, &err) < 0) {
        refuse(ctx, node, groups->line, &err);
        node->skipped = true;
        return;
    }
    if (row && node->made) {
        node->old_groups = row->now.cells[NODELIST_GROUPS];
        db_row_set(ctx->db, row, NODELIST_GROUPS, NULL);
    }
    if (groups && (row || *groups->value))
        assign(ctx, node, groups);
}

static int change_member(const struct define_ctx *ctx, const char *group, const char *name,
                         struct error *err)
{
    const struct table *nodelist = type_table(TYPE_NODE);
    struct row *node = db_row(ctx->db, nodelist, name);
    const char *before = node ? node->now.cells[NODELIST_GROUPS] : NULL;

    if (ctx->how == ASSIGN_REMOVE) {
        if (node)
            group_leave(ctx->db, node, group);
        if (!node || node->now.cells[NODELIST_GROUPS] == before)
            return error_set(err, ERR_NOT_FOUND, "%s is not a member", name);
        return 0;
    }
    if (!node && host_name_validate(name, err) < 0)
        return -1;
    group_join(ctx->db, node ? node : db_row_add(ctx->db, nodelist, name), group);
    return 0;
}

/* Warns about members that are not yet defined, because a typing mistake would otherwise create a
 * node unnoticed. Files get no warning, since they often create nodes in this way. */
static void warn_of_undefined(const struct define_ctx *ctx, const struct definition *group,
                              const struct strlist *names)
{
    struct strlist undefined = { 0 };

    FOR_EACH (name, names)
        if (!ctx->file && !db_row(ctx->db, type_table(TYPE_NODE), *name))
            strlist_add(&undefined, *name);
    if (undefined.count) {
        char *range = noderange_fold(&undefined);

        db_warn(ctx->db,
                "%s: no such node was defined; it is created because it is among the members of "
                "group %s",
                range, group->name);
        free(range);
    }
    strlist_free(&undefined);
}

static void set_members(const struct define_ctx *ctx, struct definition *group)
{
    const struct attr_assignment *members = given_members(ctx, group);
    struct strlist names = { 0 };
    struct error err;

    if (!members)
        return;
    if (noderange_names(ctx->db, members->value, RANGE_UNKNOWN_TOO | RANGE_EXCLUDED_TOO, &names,
                        &err) < 0)
        refuse(ctx, group, members->line, &err);
    if (ctx->how != ASSIGN_REMOVE)
        warn_of_undefined(ctx, group, &names);
    FOR_EACH (name, &names)
        if (change_member(ctx, group->name, *name, &err) < 0)
            refuse(ctx, group, members->line, &err);
    strlist_free(&names);
}

static int check_node(const struct define_ctx *ctx, const struct definition *node,
                      struct error *err)
{
    struct row *row = db_row(ctx->db, type_table(TYPE_NODE), node->name);

    if (!node->made || (row && row->now.cells[NODELIST_GROUPS]))
        return 0;
    if (row)
        db_row_set(ctx->db, row, NODELIST_GROUPS, node->old_groups);
    if (ctx->mode != DEFINE_CHANGE || ctx->file)
        return error_set(err, ctx->file ? ERR_INPUT : ERR_USAGE,
                         "a new node needs a group; give groups=");
    if (db_fault_count(ctx->db)) /* search for a similar name only once */
        return error_set(err, ERR_USAGE, "to make a node that does not exist, give groups=");
    return object_missing(ctx->db, TYPE_NODE, node->name, err);
}

static int check_subnet(const struct define_ctx *ctx, const struct definition *definition,
                        struct error *err)
{
    const struct row *row = db_row(ctx->db, type_table(definition->type), definition->name),
                     *duplicate;
    const char *net = given_text(definition, "net"), *mask = given_text(definition, "mask");
    struct subnet subnet;

    if (!definition->made && row && !given(definition, "net"))
        net = row_cell(row, "net");
    if (!definition->made && row && !given(definition, "mask"))
        mask = row_cell(row, "mask");
    if (net && mask && ctx->how == ASSIGN_SET && subnet_parse(net, mask, &subnet, err) < 0)
        return -1;
    if (definition->type != TYPE_NETWORK)
        return 0;
    if (definition->made && (!net || (!mask && !strchr(net, '/'))))
        return error_set(err, ERR_INPUT, "a new network needs a net and a mask");
    duplicate = network_duplicate(ctx->db, row, net, mask);
    if (duplicate)
        return error_set(err, ERR_REFUSED, "network %s has the same net and mask",
                         row_name(duplicate));
    return 0;
}

/* Makes room for a site that replaces the present one. A file holds a whole site, but a command
 * line names only a few keys, and nobody means to lose master and domain by setting one of them. */
static void replace_site(const struct define_ctx *ctx, const struct definition *site)
{
    const struct table *table = type_table(TYPE_SITE);
    struct strlist given_keys = { 0 }, others = { 0 };
    char *names;

    FOR_EACH (assignment, &site->assignments)
        strlist_add(&given_keys, assignment->name);
    strlist_sort(&given_keys);
    FOR_EACH (row, db_rows(ctx->db, table))
        if (!strlist_sorted_has(&given_keys, row_name(*row)))
            strlist_add(&others, row_name(*row));
    names = strlist_join(&others, ", ");
    if (others.count && ctx->file)
        db_warn(ctx->db, "%s: the stanza replaces the site, so these keys are removed: %s",
                ctx->file, names);
    else if (others.count)
        db_warn(
            ctx->db,
            "the other keys of the site are kept; to remove them, run: rmdef -t site " SITE_NAME);
    if (ctx->file)
        table_clear(ctx->db, table);
    else
        FOR_EACH (key, &given_keys)
            table_remove_name(ctx->db, table, *key);
    free(names);
    strlist_free(&given_keys);
    strlist_free(&others);
}

static void start_afresh(const struct define_ctx *ctx, const struct definition *definition)
{
    const struct table *table = type_table(definition->type);
    struct row *row;

    if (definition->type == TYPE_SITE) {
        if (ctx->mode == DEFINE_REPLACE)
            replace_site(ctx, definition);
        return;
    }
    row = db_row_or_new(ctx->db, table, definition->name);
    if (ctx->mode == DEFINE_REPLACE) {
        object_remove_details(ctx->db, definition->type, definition->name);
        for (int i = definition->type == TYPE_NODE ? NODELIST_GROUPS + 1 : 1;
             i < table->column_count; i++)
            if (!field_is_run_status((struct field){ table, i }))
                db_row_set(ctx->db, row, i, NULL);
    }
}

/* Stores the group's type. Like xCAT, it also writes the type to the column "members". */
static void note_group_type(const struct define_ctx *ctx, const struct definition *group)
{
    const struct table *table = type_table(TYPE_GROUP);
    struct row *row = db_row(ctx->db, table, group->name);
    const char *type = group_is_dynamic(ctx->db, group->name) ? "dynamic" : "static";

    if (row && (group->made || given(group, "grouptype"))) {
        db_row_set(ctx->db, row, column_index(table, "grouptype"), type);
        db_row_set(ctx->db, row, column_index(table, "members"), type);
    }
}

static bool was_set_before(const struct definition *definition,
                           const struct attr_assignment *assignment)
{
    return definition->type == TYPE_NODE    ? attr_assignment_is(assignment, "groups")
           : definition->type == TYPE_GROUP ? attr_assignment_is(assignment, "members")
                                            : false;
}

static void set_attributes(const struct define_ctx *ctx, struct definition *definition)
{
    enum object_type type = definition->type;
    struct error err;

    if ((type == TYPE_NODE && check_node(ctx, definition, &err) < 0) ||
        ((type == TYPE_NETWORK || type == TYPE_ROUTE) && check_subnet(ctx, definition, &err) < 0)) {
        refuse(ctx, definition, definition->line, &err);
        definition->skipped = true;
        return;
    }
    if (definition->made)
        start_afresh(ctx, definition);
    for (int conditional = 0; conditional < 2; conditional++) {
        bool has_its_nics[MOST_COLUMNS] = { 0 }; /* indexed by the column in the table nics */

        FOR_EACH (assignment, &definition->assignments) {
            const struct attribute *attribute = assignment->attribute;
            bool depends = attribute && attribute->columns.items[0].condition;
            bool *done = attribute && attribute->per_nic
                             ? &has_its_nics[attribute->columns.items[0].field.column]
                             : NULL;

            if (depends == conditional && !was_set_before(definition, assignment) &&
                !(done && *done && assignment->nic))
                assign(ctx, definition, assignment);
            if (done)
                *done = assignment->nic;
        }
    }
    if (type == TYPE_GROUP)
        note_group_type(ctx, definition);
}

static void set_before_nodes(const struct define_ctx *ctx, struct definition *definition)
{
    if (definition->type != TYPE_NODE && !type_is_row(definition->type))
        set_attributes(ctx, definition);
}

static void set_node(const struct define_ctx *ctx, struct definition *definition)
{
    if (definition->type == TYPE_NODE)
        set_attributes(ctx, definition);
}

/* These come last because a pdu is a row of its node, which is cleared if that node is replaced. */
static void set_row(const struct define_ctx *ctx, struct definition *definition)
{
    if (type_is_row(definition->type))
        set_attributes(ctx, definition);
}

void definitions_apply(struct db *db, struct definitions *definitions, enum define_mode mode,
                       enum assign_mode how)
{
    static step_f *const steps[] = {
        admit, drop_other_members, set_groups, set_members, set_before_nodes, set_node, set_row,
    };
    const struct define_ctx ctx = { db, definitions->file, mode, how };

    for (size_t i = 0; i < ARRAY_LENGTH(steps) && db_status(db, &(struct error){ 0 }) == 0; i++)
        FOR_EACH (definition, definitions)
            if (!definition->skipped)
                steps[i](&ctx, definition);
}

void definitions_free(struct definitions *definitions)
{
    free(definitions->items);
    pool_free(&definitions->pool);
    *definitions = (struct definitions){ 0 };
}
