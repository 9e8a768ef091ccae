#include "engine/rails/rail_store.h"

#include <string.h>

#include "common/text.h"
#include "db/store/state.h"

void rail_store_get(struct db *db, const char *node, struct rail_records *rails)
{
    json_t *value = state_get(db, STATE_RAILS, node);

    rails_decode(value, rails);
    json_decref(value);
}

void rail_store_set(struct db *db, const char *node, const struct rail_records *rails)
{
    json_t *value = rails->count ? rails_encode(rails) : NULL;

    state_set(db, STATE_RAILS, node, value);
    json_decref(value);
}

void rail_store_read_named(struct db *db, const struct strlist *names, struct railed_nodes *nodes)
{
    *nodes = (struct railed_nodes){ 0 };
    FOR_EACH (name, names) {
        struct rail_records rails;

        rail_store_get(db, *name, &rails);
        if (rails.count)
            *APPEND(nodes) = (struct railed_node){ xstrdup(*name), rails };
    }
}

void rail_store_read(struct db *db, struct railed_nodes *nodes)
{
    struct strlist names = { 0 };

    state_names(db, STATE_RAILS, &names);
    rail_store_read_named(db, &names, nodes);
    strlist_free(&names);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct railed_node *)a)->name, ((const struct railed_node *)b)->name);
}

struct railed_node *railed_nodes_find(const struct railed_nodes *nodes, const char *name)
{
    return nodes->count ? bsearch(&(struct railed_node){ .name = (char *)name }, nodes->items,
                                  nodes->count, sizeof(*nodes->items), by_name)
                        : NULL;
}

void railed_nodes_sort(struct railed_nodes *nodes)
{
    if (nodes->count)
        qsort(nodes->items, nodes->count, sizeof(*nodes->items), by_name);
}

void railed_nodes_free(struct railed_nodes *nodes)
{
    FOR_EACH (node, nodes) {
        free(node->name);
        free(node->rails.items);
    }
    free(nodes->items);
    *nodes = (struct railed_nodes){ 0 };
}

static void inherit(struct rail_record *rail, const struct rail_record *old)
{
    if (*rail->group && text_equal(rail->group, old->group)) {
        rail->good = old->good;
        rail->accepted = rail->accepted || old->accepted;
    }
    if (rail->guid && rail->guid == old->guid && !*rail->firmware && !rail->has_counters) {
        memcpy(rail->firmware, old->firmware, sizeof(rail->firmware));
        memcpy(rail->counters, old->counters, sizeof(rail->counters));
        rail->has_counters = old->has_counters;
    }
}

/* "is_accepted" is false if the acceptance is that of an earlier run. */
static void note_good_fabric(struct rail_record *rail, bool is_accepted)
{
    const struct fabric_view before = rail->good;
    struct rail_record judged = *rail;

    judged.accepted = is_accepted;
    rail->has_new_manager = false;
    if (!rail_shows_its_fabric(&judged, before.leaf, before.manager))
        return;
    rail->has_new_manager = before.manager != rail->seen.manager;
    rail->good = rail->seen;
    if (!rail->seen.leaf && !is_accepted)
        rail->good.leaf = before.leaf;
}

void rails_inherit(struct rail_records *fresh, const struct rail_records *old)
{
    FOR_EACH (rail, fresh) {
        bool is_accepted = rail->accepted;

        rail->good = (struct fabric_view){ 0 };
        FOR_EACH (earlier, old)
            inherit(rail, earlier);
        note_good_fabric(rail, is_accepted);
    }
}
