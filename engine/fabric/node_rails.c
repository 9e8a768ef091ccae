#include "engine/fabric/node_rails.h"

#include <inttypes.h>
#include <string.h>

#include "common/nic/nic.h"
#include "common/text.h"
#include "common/wire/rail.h"
#include "db/cluster/cluster.h"
#include "db/store/state.h"
#include "engine/power/bmc.h"

/* Returns the network of the NIC's first address, or else of the bond or partition above it. */
static const struct network *network_of(const struct networks *networks, const struct nics *nics,
                                        const struct nic *nic, size_t depth)
{
    const struct network *network = NULL;

    if (nic->addresses.count)
        return networks_containing(networks, &nic->addresses.items[0].address);
    FOR_EACH (upper, nics)
        if (!network && depth < 2 && strlist_has(&upper->lower, nic->name))
            network = network_of(networks, nics, upper, depth + 1);
    return network;
}

static void join_group(struct rail_nodes *nodes, struct node_rail *rail)
{
    size_t ordinal = 0;
    char *key;

    for (const struct node_rail *other = rail->node->rails.items; other < rail; other++)
        ordinal += text_equal(other->network, rail->network);
    key = xasprintf("%d %" PRIx64 " %zu %s", rail->is_accepted,
                    rail->is_accepted ? rail->good_manager : 0, ordinal, rail->network);
    HASH_FIND_STR(nodes->groups, key, rail->group);
    if (!rail->group) {
        struct rail_group *group = pool_alloc(&nodes->pool, sizeof(*group));

        group->key = pool_text(&nodes->pool, key);
        group->is_accepted = rail->is_accepted;
        group->name = ordinal ? pool_printf(&nodes->pool, "%s (%s)", rail->network, rail->nic)
                              : rail->network;
        if (group->is_accepted)
            group->name = pool_printf(&nodes->pool, "%s at %s", group->name, rail->node->name);
        HASH_ADD_KEYPTR(hh, nodes->groups, group->key, strlen(key), group);
        rail->group = group;
    }
    *APPEND(&rail->group->rails) = rail;
    free(key);
}

static int by_nic(const void *a, const void *b)
{
    return strverscmp(((const struct nic *)a)->name, ((const struct nic *)b)->name);
}

static void add_rails(struct rail_nodes *nodes, struct rail_node *node, const struct nics *nics,
                      const struct networks *networks)
{
    struct nics in_order = { 0 };

    /* The list itself must stay in the order in which nics_find() searches it. */
    FOR_EACH (nic, nics)
        *APPEND(&in_order) = *nic;
    if (in_order.count)
        qsort(in_order.items, in_order.count, sizeof(*in_order.items), by_nic);
    FOR_EACH (nic, &in_order) {
        const struct network *network = nic->type == NIC_INFINIBAND && !nic_is_virtual(nic)
                                            ? network_of(networks, nics, nic, 0)
                                            : NULL;

        if (!network)
            continue;
        *APPEND(&node->rails) = (struct node_rail){
            node,
            pool_text(&nodes->pool, nic->name),
            pool_text(&nodes->pool, network->name),
            .is_optional = nic->params.optional,
            .guid = nic->params.guid,
            .adapter = nic->params.hca ? pool_text(&nodes->pool, nic->params.hca) : NULL,
            .adapter_port = nic->params.hca_port,
        };
    }
    free(in_order.items);
}

/* Reads only what take_report() uses, which is a third of a report. */
static void read_reports(struct db *db, const char *node, struct rail_records *records)
{
    static const char *const keys[] = { "nic",          "adapter",          "port",
                                        "guid",         "firmware",         "accepted",
                                        "good_sm_guid", "good_switch_guid", NULL };
    json_t *value = state_get_members(db, STATE_RAILS, node, keys);

    rails_decode(value, records);
    json_decref(value);
}

/* The definition counts before the report, which may be older. A partition reports its parent's
 * port. */
static void take_report(struct rail_nodes *nodes, struct node_rail *rail, const struct nics *nics,
                        const struct rail_record *record)
{
    const struct nic *nic = nics_find(nics, record->nic);

    if (!nic || !(text_equal(nic->name, rail->nic) ||
                  (nic->type == NIC_INFINIBAND && strlist_has(&nic->lower, rail->nic))))
        return;
    rail->good_leaf = record->good.leaf;
    rail->good_manager = record->good.manager;
    rail->is_accepted = record->accepted;
    if (*record->firmware)
        rail->firmware = pool_text(&nodes->pool, record->firmware);
    if (rail->guid || (rail->adapter && !text_equal(rail->adapter, record->adapter)) ||
        (rail->adapter_port && rail->adapter_port != record->port))
        return;
    rail->guid = record->guid;
    rail->adapter = *record->adapter ? pool_text(&nodes->pool, record->adapter) : NULL;
    rail->adapter_port = record->port;
}

static void read_node(struct rail_nodes *nodes, struct rail_node *node, struct db *db,
                      const struct networks *networks)
{
    const struct row *row = db_enabled_row(db, type_table(TYPE_NODE), node->name);
    struct nic_attributes attributes = { 0 };
    struct rail_records reported = { 0 };
    struct nics nics = { 0 };
    struct error for_check;
    struct object object;

    node->is_off = row && text_equal(row_cell(row, "status"), STATUS_POWERING_OFF);
    node->status_time = cluster_status_time(row ? row_cell(row, "statustime") : NULL);
    object_open(&object, db, TYPE_NODE, node->name);
    if (node_value(&object, "nictypes", &attributes.types, &for_check) == 0 && attributes.types &&
        node_value(&object, "nicips", &attributes.ips, &for_check) == 0 &&
        node_value(&object, "nicnetworks", &attributes.networks, &for_check) == 0 &&
        node_value(&object, "nicextraparams", &attributes.extraparams, &for_check) == 0 &&
        node_value(&object, "nicdevices", &attributes.devices, &for_check) == 0 &&
        nics_resolve(&attributes, networks, &nics, &for_check) == 0)
        add_rails(nodes, node, &nics, networks);
    if (node->rails.count)
        read_reports(db, node->name, &reported);
    FOR_EACH (rail, &node->rails) {
        FOR_EACH (record, &reported)
            take_report(nodes, rail, &nics, record);
        join_group(nodes, rail);
    }
    free(reported.items);
    nics_free(&nics);
    object_close(&object);
}

int rail_nodes_read(struct rail_nodes *nodes, struct db *db, const struct strlist *selected,
                    struct error *err)
{
    struct networks networks = { 0 };
    struct strlist names = { 0 };
    const int result = cluster_networks(db, &networks, err);

    if (result == 0)
        object_names(db, TYPE_NODE, &names);
    FOR_EACH (name, &names)
        *APPEND(nodes) = (struct rail_node){ pool_text(&nodes->pool, *name),
                                             .is_selected = strlist_sorted_has(selected, *name) };
    FOR_EACH (node, nodes)
        read_node(nodes, node, db, &networks);
    strlist_free(&names);
    networks_free(&networks);
    return result < 0 ? -1 : db_status(db, err);
}

void rail_nodes_free(struct rail_nodes *nodes)
{
    for (struct rail_group *group = nodes->groups; group; group = group->hh.next)
        free(group->rails.items);
    HASH_CLEAR(hh, nodes->groups);
    FOR_EACH (node, nodes)
        free(node->rails.items);
    free(nodes->items);
    pool_free(&nodes->pool);
}
