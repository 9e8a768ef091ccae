/* judge_cables.c - finds cables that are slow, that have moved, or that join two fabrics. */
#include "engine/fabric/internal.h"

/* A switch has at least this many ports only when it is set up for splitter cables. */
enum { FEWEST_PORTS_WHEN_SPLIT = 80, SPLIT_WIDTH = 2 };

/* This many nodes of a leaf do not all have the same bad cable. */
enum { FEWEST_LINKS_BY_DESIGN = 3 };

/* Links are alike if they join the same models on the same level, and agree in being split and in
 * being inside a chassis. */
struct link_class {
    uint64_t key;
    struct {
        struct rate_tally {
            struct link_rate rate;
            size_t links;
        } * items;
        size_t count;
    } rates;
    UT_hash_handle hh;
};

static bool is_narrow(const struct fabric_port *port)
{
    return port && port->peer && port->rate.width && port->rate.width <= SPLIT_WIDTH;
}

/* A splitter feeds an odd port and the next, and a whole cable only the odd one. So a narrow link
 * is split if the switch has any even port in use, even where the other branch hangs loose. */
static bool is_split_end(const struct fabric_port *port)
{
    if (!is_narrow(port) || port->device->port_count < FEWEST_PORTS_WHEN_SPLIT)
        return false;
    for (unsigned number = 2; number < port->device->slots; number += 2)
        if (is_narrow(port->device->ports[number]))
            return true;
    return false;
}

static bool is_split(const struct fabric_port *port)
{
    return is_split_end(port) || is_split_end(port->peer);
}

static struct link_class *class_of(struct link_class **classes, const struct fabric_port *port,
                                   struct pool *pool)
{
    const struct fabric_device *near = port->device, *far = port->peer->device;
    const unsigned level = far->type == DEVICE_SWITCH ? near->level : 0;
    const uint64_t key = (uint64_t)near->model << 48 | (uint64_t)far->model << 32 |
                         (uint64_t)(level & UINT16_MAX) << 16 |
                         (uint64_t)port_is_internal(port) << 4 | (uint64_t)far->type << 2 |
                         (uint64_t)device_is_host(far) << 1 | is_split(port);
    struct link_class *class;

    HASH_FIND(hh, *classes, &key, sizeof(key), class);
    if (!class) {
        class = pool_alloc(pool, sizeof(*class));
        class->key = key;
        HASH_ADD(hh, *classes, key, sizeof(key), class);
    }
    return class;
}

static void count_rate(struct link_class *class, struct link_rate rate)
{
    FOR_EACH (tally, &class->rates) {
        if (tally->rate.width == rate.width && tally->rate.lane_speed == rate.lane_speed) {
            tally->links++;
            return;
        }
    }
    if (link_rate_total(rate))
        *APPEND(&class->rates) = (struct rate_tally){ rate, 1 };
}

/* Returns the commonest rate, and in a tie the higher. */
static struct link_rate usual_rate(const struct link_class *class)
{
    struct rate_tally best = { 0 };

    FOR_EACH (tally, &class->rates)
        if (tally->links > best.links ||
            (tally->links == best.links &&
             link_rate_total(tally->rate) > link_rate_total(best.rate)))
            best = *tally;
    return best.rate;
}

static bool leads_to_like_host(const struct fabric_port *port, const struct fabric_port *other)
{
    return device_is_host(other->peer->device) &&
           other->peer->device->model == port->peer->device->model;
}

/* Returns the first of the leaf's fastest links to adapters of this model, if there are enough of
 * them to set the rate of that leaf, or else NULL. Adapters of one model are sold for several
 * rates. */
static const struct fabric_port *leaf_standard(const struct fabric_port *port)
{
    const struct fabric_port *best = NULL;
    size_t count = 0;

    FOR_EACH_LINK (other, port->device) {
        if (!leads_to_like_host(port, other))
            continue;
        if (!best || link_rate_total(other->rate) > link_rate_total(best->rate)) {
            best = other;
            count = 0;
        }
        count += link_rate_total(other->rate) == link_rate_total(best->rate);
    }
    return count >= FEWEST_LINKS_BY_DESIGN && best->rate.width > 1 ? best : NULL;
}

/* Returns the rate that the link should have. A leaf whose nodes are all slower gets one note. */
static struct link_rate expected_rate(struct survey *survey, const struct fabric *fabric,
                                      struct fabric_port *port, struct link_rate usual)
{
    const struct fabric_port *standard = NULL, *old;

    if (link_rate_total(port->rate) < link_rate_total(usual) && device_is_host(port->peer->device))
        standard = leaf_standard(port);
    if (!standard || link_rate_total(standard->rate) >= link_rate_total(usual))
        return usual;
    old = survey_same_cable(survey, port);
    if (standard == port && !(old && old->is_accepted) && link_rate_total(port->rate)) {
        port->is_accepted = port->peer->is_accepted = survey->accepts;
        survey_add(
            survey,
            (struct fabric_finding){ FINDING_SLOW_LINK, true, fabric, .device = port->device },
            "the hosts on %s run at %s, but similar ones on other switches run at %s",
            port->device->name, link_rate_text(port->rate, &survey->pool),
            link_rate_text(usual, &survey->pool));
    }
    return standard->rate;
}

static void judge_rate(struct survey *survey, const struct fabric *fabric, struct fabric_port *port,
                       struct link_rate usual)
{
    const struct fabric_port *old = survey_same_cable(survey, port);
    const uint64_t total = link_rate_total(port->rate);
    const bool is_accepted = old && old->is_accepted;
    struct pool *pool = &survey->pool;
    const char *contrast;

    /* The link to the aggregation node inside a switch has no cable. */
    if (!total ||
        (port->peer->device->type == DEVICE_ADAPTER && !device_is_host(port->peer->device)))
        return;
    usual = expected_rate(survey, fabric, port, usual);
    if (total < link_rate_total(usual) && !is_accepted)
        contrast = pool_printf(pool, "similar links run at %s", link_rate_text(usual, pool));
    else if (old && total < link_rate_total(old->rate))
        contrast = pool_printf(pool, "it ran at %s before", link_rate_text(old->rate, pool));
    else if (port->rate.width == 1 && !is_split(port) && !is_accepted &&
             port->peer->device->type != DEVICE_ROUTER)
        contrast = "a sound link has more than one lane";
    else
        return;
    port->is_accepted = port->peer->is_accepted = survey->accepts;
    survey_add(survey, (struct fabric_finding){ FINDING_SLOW_LINK, false, fabric, .port = port },
               "the link at %s runs at %s, but %s", cable_words(survey, port),
               link_rate_text(port->rate, pool), contrast);
}

/* Returns the port that this one was cabled to, if that is no longer so. A switch that took the
 * place of another has the same cables at the same ports. */
static const struct fabric_port *former_peer(const struct survey *survey,
                                             const struct fabric_port *port)
{
    const struct fabric_port *old = topology_same_port(&survey->before, port);

    if (!old || !old->peer || port_is_same(old->peer, port->peer) ||
        (old->peer->device->is_replaced && old->peer->number == port->peer->number))
        return NULL;
    return old->peer;
}

/* A rail on the wrong fabric has a finding that says more than that it has moved. */
static void judge_place(struct survey *survey, const struct fabric *fabric,
                        const struct fabric_port *port)
{
    struct fabric_finding finding = { FINDING_MOVED, false, fabric, .port = port };
    const struct fabric_port *former;

    if (survey_joins_fabrics(survey, port)) {
        finding.kind = FINDING_JOINED;
        survey_add(survey, finding, "the cable from %s joins two fabrics that were apart",
                   cable_words(survey, port));
    } else if (rail_is_misplaced(port->peer->rail)) {
        return;
    } else if ((former = former_peer(survey, port->peer))) {
        survey_add(survey, finding, "the cable%s%s has moved from %s to %s",
                   port->peer->node ? "" : " from ",
                   port->peer->node ? "" : port_words(survey, port->peer),
                   port_words(survey, former), port_words(survey, port));
    } else if (port_is_on_switch(port->peer) && (former = former_peer(survey, port))) {
        survey_add(survey, finding, "the cable from %s has moved from %s to %s",
                   port_words(survey, port), port_words(survey, former),
                   port_words(survey, port->peer));
    }
}

void judge_cables(struct survey *survey, const struct fabric *fabric)
{
    struct link_class *classes = NULL;
    struct pool pool = { 0 };

    FOR_EACH_DEVICE (device, &fabric->topology)
        FOR_EACH_LINK (port, device)
            if (port_is_first_end(port))
                count_rate(class_of(&classes, port, &pool), port->rate);
    FOR_EACH_DEVICE (device, &fabric->topology) {
        FOR_EACH_LINK (port, device) {
            if (!port_is_first_end(port))
                continue;
            judge_rate(survey, fabric, port, usual_rate(class_of(&classes, port, &pool)));
            judge_place(survey, fabric, port);
        }
    }
    for (struct link_class *class = classes; class; class = class->hh.next)
        free(class->rates.items);
    HASH_CLEAR(hh, classes);
    pool_free(&pool);
}
