/* removals.c - implements check_removals(), which finds the nodes that a change would leave without
 * their image or their service node. */
#include "common/text.h"
#include "db/cluster/addresses.h"
#include "db/expression/expression.h"
#include "engine/boot/nodeset/nodeset.h"
#include "engine/check/check.h"

/* Lists, sorted, the objects of this type that the pending change removes or renames. */
static void find_lost_names(struct db *db, enum object_type type, struct strlist *names)
{
    const struct rows *touched = db_touched_rows(db);

    FOR_EACH (row, touched) {
        const char *old = state_cell(&(*row)->before, 0);

        if ((*row)->table == type_table(type) && old && !object_exists(db, type, old) &&
            !(type == TYPE_NODE && node_is_management_node(db, old)))
            strlist_add(names, old);
    }
    strlist_sort_unique(names);
}

/* Returns the first item of a comma-separated list that is in "names", or NULL. The caller frees
 * it. */
static char *first_among(const char *list, const struct strlist *names)
{
    struct strlist items = { 0 };
    char *found = NULL;

    strlist_split(&items, list, ",");
    FOR_EACH (item, &items)
        if (!found && strlist_sorted_has(names, *item))
            found = xstrdup(*item);
    strlist_free(&items);
    return found;
}

/* Returns false if no stored servicenode value can refer to one of the names. Most removed nodes
 * serve no other, and this shows it without evaluating every node. */
static bool may_be_service_nodes(struct db *db, const struct strlist *names)
{
    const struct rows *rows = db_rows(db, table_named("noderes"));
    bool may = false;

    FOR_EACH (row, rows) {
        const char *cell = may ? NULL : row_cell(*row, "servicenode");
        char *named = first_among(cell, names);

        may = may || named || (cell && is_expression(cell));
        free(named);
    }
    return may;
}

static void check_node(struct object *node, const struct strlist *images,
                       const struct strlist *servers, struct node_bucket **faults,
                       struct node_bucket **warnings)
{
    const char *next = object_text(node, attribute_named(TYPE_NODE, "provmethod"), NULL);
    const char *booted = text_starts_with(nodeset_recorded_state(node), "netboot ")
                             ? nodeset_recorded_image(node)
                             : NULL;
    char *server =
        first_among(object_text(node, attribute_named(TYPE_NODE, "servicenode"), NULL), servers);

    if (booted && strlist_sorted_has(images, booted))
        node_buckets_add(faults,
                         pool_printf(&node->pool,
                                     "it is set to boot the image %s, which this change removes or "
                                     "renames; give it another state with nodeset",
                                     booted),
                         node->name);
    else if (next &&
             strlist_sorted_has(images, next)) /* sites remove an image in order to redefine it */
        node_buckets_add(warnings,
                         pool_printf(&node->pool,
                                     "its provmethod is the image %s, which this change removes or "
                                     "renames; change or clear provmethod",
                                     next),
                         node->name);
    if (server)
        node_buckets_add(faults,
                         pool_printf(&node->pool,
                                     "its servicenode is %s, which this change removes or renames; "
                                     "change or clear servicenode",
                                     server),
                         node->name);
    free(server);
}

void check_removals(struct db *db, void (*note)(struct db *db, const char *format, ...))
{
    struct strlist images = { 0 }, servers = { 0 }, nodes = { 0 };
    struct node_bucket *faults = NULL, *warnings = NULL;

    find_lost_names(db, TYPE_OSIMAGE, &images);
    find_lost_names(db, TYPE_NODE, &servers);
    if (images.count || (servers.count && may_be_service_nodes(db, &servers)))
        object_names(db, TYPE_NODE, &nodes);
    FOR_EACH (name, &nodes) {
        struct object node;

        object_open(&node, db, TYPE_NODE, *name);
        check_node(&node, &images, &servers, &faults, &warnings);
        object_close(&node);
    }
    node_buckets_note(&faults, db, note);
    node_buckets_note(&warnings, db, db_warn);
    strlist_free(&images);
    strlist_free(&servers);
    strlist_free(&nodes);
}
