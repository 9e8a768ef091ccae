/* judge_uplinks.c - finds leaves with fewer uplinks than similar ones, and other cables between
 * switches that have gone down. */
#include "engine/fabric/internal.h"

/* The leaves of one model, either inside a chassis or not. Their ports are used in the same way as
 * a rule. */
struct leaf_class {
    uint64_t key;
    size_t leaves;
    unsigned most_hosts;
    size_t with_uplinks[TOPOLOGY_LAST_PORT + 1], with_uplink_at[TOPOLOGY_LAST_PORT + 1];
    UT_hash_handle hh;
};

static bool is_in_chassis(const struct fabric_device *leaf)
{
    FOR_EACH_LINK (port, leaf)
        if (port_is_internal(port))
            return true;
    return false;
}

static struct leaf_class *class_of(struct leaf_class **classes, const struct fabric_device *leaf,
                                   struct pool *pool)
{
    const uint64_t key = (uint64_t)leaf->model << 32 | leaf->port_count << 1 | is_in_chassis(leaf);
    struct leaf_class *class;

    HASH_FIND(hh, *classes, &key, sizeof(key), class);
    if (!class) {
        class = pool_alloc(pool, sizeof(*class));
        class->key = key;
        HASH_ADD(hh, *classes, key, sizeof(key), class);
    }
    return class;
}

static const struct fabric_port *stored_port(const struct survey *survey,
                                             const struct fabric_device *device, unsigned number)
{
    return device_port(topology_device(&survey->before, device->guid), number);
}

/* A port that leads to a silent or vanished switch counts, since that has its own finding, unless
 * the loss of the switch is being accepted. */
static bool is_uplink(const struct survey *survey, const struct fabric_device *leaf,
                      unsigned number)
{
    const struct fabric_port *port = device_port(leaf, number);
    const struct fabric_port *old = stored_port(survey, leaf, number);

    if (port && port->peer)
        return port_is_on_switch(port->peer);
    if (old && old->peer)
        return port_is_on_switch(old->peer) && !old->peer->device->is_replaced &&
               ((port && port->is_silent) ||
                (!survey->accepts && survey_fabric_that_lost(survey, old->peer->device)));
    return false;
}

static unsigned count_uplinks(const struct survey *survey, const struct fabric_device *leaf)
{
    unsigned count = 0;

    for (unsigned number = 1; number <= leaf->port_count; number++)
        count += is_uplink(survey, leaf, number);
    return count;
}

/* Returns the commonest number, and in a tie the higher. */
static unsigned usual_uplinks(const struct leaf_class *class)
{
    unsigned usual = 0;

    for (unsigned count = 1; count <= TOPOLOGY_LAST_PORT; count++)
        if (class->with_uplinks[count] >= class->with_uplinks[usual])
            usual = count;
    return usual;
}

/* Returns true for a stored cable between switches that are both there, and both without it. */
static bool is_lost(const struct survey *survey, const struct fabric_port *old)
{
    return old && port_is_on_switch(old->peer) && survey_device_now(survey, old->peer->device) &&
           !survey_port_now(survey, old) && !survey_port_now(survey, old->peer);
}

static void report_leaf(struct survey *survey, const struct fabric *fabric,
                        struct fabric_device *leaf, const struct leaf_class *class, unsigned count)
{
    const char *lead = pool_printf(&survey->pool, "%s has %u uplink%s, and similar leaves have %u",
                                   leaf->name, count, count == 1 ? "" : "s", usual_uplinks(class));
    struct fabric_finding finding = { FINDING_FEW_UPLINKS, false, fabric, .device = leaf };

    leaf->accepted_uplinks = count;
    for (unsigned number = 1; number <= leaf->port_count; number++) {
        const struct fabric_port *old = stored_port(survey, leaf, number);

        if (is_lost(survey, old)) {
            finding.port = old;
            survey_add(survey, finding, "%s; the link from %s is down", lead,
                       cable_words(survey, old));
        } else if (!device_port(leaf, number) && !is_uplink(survey, leaf, number) &&
                   2 * class->with_uplink_at[number] >= class->leaves) {
            struct fabric_port *empty = pool_alloc(&survey->pool, sizeof(*empty));

            *empty = (struct fabric_port){ leaf, number };
            finding.port = empty;
            survey_add(survey, finding, "%s; port %u is an uplink on those, and has no link here",
                       lead, number);
        }
    }
    if (!finding.port)
        survey_add(survey, finding, "%s", lead);
}

/* A leaf for storage or management has few hosts, and uplinks in proportion. */
static bool is_small(const struct fabric_device *leaf, const struct leaf_class *class,
                     unsigned count)
{
    const unsigned usual = usual_uplinks(class);

    return 2 * count <= usual && leaf->hosts * usual <= class->most_hosts * count;
}

static void judge_leaf(struct survey *survey, const struct fabric *fabric,
                       struct fabric_device *leaf, const struct leaf_class *class)
{
    const struct fabric_device *old = topology_device(&survey->before, leaf->guid);
    const unsigned count = count_uplinks(survey, leaf);

    if (count >= usual_uplinks(class) ||
        (old && old->accepted_uplinks && count >= old->accepted_uplinks))
        return;
    if (!is_small(leaf, class, count)) {
        report_leaf(survey, fabric, leaf, class, count);
        return;
    }
    leaf->accepted_uplinks = survey->accepts ? count : 0;
    survey_add(survey, (struct fabric_finding){ FINDING_FEW_UPLINKS, true, fabric, .device = leaf },
               "%s has %u uplink%s where similar leaves have %u, but it also has fewer hosts",
               leaf->name, count, count == 1 ? "" : "s", usual_uplinks(class));
}

static bool was_reported(const struct survey *survey, const struct fabric_port *old)
{
    return survey_device_now(survey, old->device)->accepted_uplinks;
}

static void judge_lost_links(struct survey *survey, const struct fabric *fabric,
                             const struct fabric_device *old_switch)
{
    FOR_EACH_LINK (old, old_switch)
        if (is_lost(survey, old) && port_is_first_end(old) && !was_reported(survey, old) &&
            !was_reported(survey, old->peer))
            survey_add(survey,
                       (struct fabric_finding){ FINDING_LOST_LINK, false, fabric, .port = old },
                       "the link from %s is down", cable_words(survey, old));
}

void judge_uplinks(struct survey *survey, const struct fabric *fabric)
{
    struct leaf_class *classes = NULL;
    struct pool pool = { 0 };

    FOR_EACH_DEVICE (device, &fabric->topology) {
        struct leaf_class *class = device->level == 1 ? class_of(&classes, device, &pool) : NULL;

        if (!class)
            continue;
        class->leaves++;
        class->most_hosts = device->hosts > class->most_hosts ? device->hosts : class->most_hosts;
        class->with_uplinks[count_uplinks(survey, device)]++;
        for (unsigned number = 1; number <= device->port_count; number++)
            class->with_uplink_at[number] += is_uplink(survey, device, number);
    }
    FOR_EACH_DEVICE (device, &fabric->topology)
        if (device->level == 1)
            judge_leaf(survey, fabric, device, class_of(&classes, device, &pool));
    FOR_EACH_DEVICE (device, &fabric->topology) {
        const struct fabric_device *old = topology_device(&survey->before, device->guid);

        if (old && device->type == DEVICE_SWITCH)
            judge_lost_links(survey, fabric, old);
    }
    HASH_CLEAR(hh, classes);
    pool_free(&pool);
}
