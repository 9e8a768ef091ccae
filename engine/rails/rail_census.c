#include "engine/rails/rail_census.h"

#include <string.h>

#include "common/hash.h"
#include "common/text.h"

/* A switch or a manager. Those of one fabric form a tree, whose root stands for the fabric. */
struct fabric_part {
    uint64_t guid;
    struct fabric_part *parent;
    struct {
        int64_t *items;
        size_t count;
    } readings; /* of a root: the occasions on which its ports named their manager, sorted */
    const struct fabric_part
        *compared_with; /* this and the next keep are_distinct()'s last result */
    bool is_distinct;
    UT_hash_handle hh;
};

/* The votes of one group for one fabric. */
struct fabric_tally {
    struct fabric_part *fabric;
    size_t votes, accepted;
    struct fabric_guids guids;
    UT_hash_handle hh;
};

struct census_group {
    const char *name;
    struct subnet subnet; /* unset if the name does not start with one */
    struct {
        const struct rail_record **items;
        size_t count;
    } rails;
    const struct railed_node *last_node; /* whose rail was added last */
    struct fabric_tally *tallies;        /* sorted, the best first */
    struct guid_set sampled_switches;    /* this and the next serve rail_census_sample() */
    size_t sampled_nodes;
    bool has_moved; /* all of its rails have left the fabric that they were on */
    UT_hash_handle hh;
};

struct rail_census {
    struct fabric_part *parts;
    struct census_group *groups;
};

static struct fabric_part *root_of(const struct rail_census *census, uint64_t guid)
{
    struct fabric_part *part;

    HASH_FIND(hh, census->parts, &guid, sizeof(guid), part);
    for (; part && part->parent; part = part->parent)
        if (part->parent->parent)
            part->parent = part->parent->parent;
    return part;
}

static struct fabric_part *fabric_of(const struct rail_census *census,
                                     const struct fabric_view *view)
{
    return root_of(census, view->leaf ? view->leaf : view->manager);
}

static void join(struct rail_census *census, const struct fabric_view *view, uint64_t witness)
{
    const uint64_t guids[] = { view->manager, view->leaf, witness };
    struct fabric_part *first = NULL;

    for (size_t i = 0; i < ARRAY_LENGTH(guids); i++) {
        struct fabric_part *part = root_of(census, guids[i]);

        if (!guids[i])
            continue;
        if (!part) {
            part = xcalloc(1, sizeof(*part));
            part->guid = guids[i];
            HASH_ADD(hh, census->parts, guid, sizeof(part->guid), part);
        }
        if (first && part != first)
            part->parent = first;
        first = first ? first : part;
    }
}

static struct census_group *group_of(const struct rail_census *census,
                                     const struct rail_record *rail)
{
    struct census_group *group;

    HASH_FIND_STR(census->groups, rail->group, group);
    return group;
}

static struct subnet subnet_in(const char *group)
{
    char *text = xstrndup(group, strcspn(group, " "));
    struct subnet subnet;
    struct error malformed;

    if (subnet_parse(text, NULL, &subnet, &malformed) < 0)
        subnet = (struct subnet){ 0 };
    free(text);
    return subnet;
}

static void enrol(struct rail_census *census, const struct railed_node *node,
                  const struct rail_record *rail)
{
    struct census_group *group = group_of(census, rail);

    if (group && group->last_node == node)
        return;
    join(census, &rail->seen, rail->witness);
    join(census, &rail->good, 0);
    if (!*rail->group)
        return;
    if (!group) {
        group = xcalloc(1, sizeof(*group));
        group->name = rail->group;
        group->subnet = subnet_in(rail->group);
        HASH_ADD_KEYPTR(hh, census->groups, group->name, strlen(group->name), group);
    }
    *APPEND(&group->rails) = rail;
    group->last_node = node;
}

static const struct fabric_view *vote_of(const struct census_group *group,
                                         const struct rail_record *rail)
{
    return !group->has_moved && (rail->good.leaf || rail->good.manager) ? &rail->good : &rail->seen;
}

static int by_votes(const struct fabric_tally *a, const struct fabric_tally *b)
{
    if (a->votes != b->votes)
        return a->votes > b->votes ? -1 : 1;
    return (a->accepted < b->accepted) - (a->accepted > b->accepted);
}

static void forget_tallies(struct census_group *group)
{
    struct fabric_tally *tally = group->tallies, *next;

    HASH_CLEAR(hh, group->tallies);
    for (; tally; tally = next) {
        next = tally->hh.next;
        free(tally);
    }
}

static void count_votes(const struct rail_census *census, struct census_group *group)
{
    forget_tallies(group);
    FOR_EACH (rail, &group->rails) {
        struct fabric_part *fabric = fabric_of(census, vote_of(group, *rail));
        struct fabric_tally *tally;

        if (!fabric)
            continue;
        HASH_FIND_PTR(group->tallies, &fabric, tally);
        if (!tally) {
            tally = xcalloc(1, sizeof(*tally));
            tally->fabric = fabric;
            HASH_ADD_PTR(group->tallies, fabric, tally);
        }
        tally->votes++;
        tally->accepted += (*rail)->accepted;
        fabric_guids_add(&tally->guids, vote_of(group, *rail));
    }
    HASH_SORT(group->tallies, by_votes);
}

/* A rail that sees no fabric now may still be on the old one. A single rail has no other to agree
 * with, so it is held to its past. So are rails that have all been swapped, since the servers that
 * they must reach need not be among the nodes. */
static bool has_moved(const struct rail_census *census, const struct census_group *group)
{
    FOR_EACH (rail, &group->rails) {
        const struct fabric_part *fabric = fabric_of(census, &(*rail)->seen);

        if (!fabric || fabric == group->tallies->fabric || *(*rail)->found_on)
            return false;
    }
    return group->rails.count > 1;
}

static int by_time(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void note_reading(struct fabric_part *fabric, int64_t occasion)
{
    if (!fabric->readings.count || fabric->readings.items[fabric->readings.count - 1] != occasion)
        *APPEND(&fabric->readings) = occasion;
}

/* An occasion is one node's report, numbered below 0, or one command, named by its time. A command
 * counts only for a rail that had the same manager before, since that may change in its middle. */
static void note_readings(struct rail_census *census, const struct railed_nodes *nodes)
{
    FOR_EACH (node, nodes) {
        FOR_EACH (rail, &node->rails) {
            struct fabric_part *fabric = root_of(census, rail->seen.manager);

            if (fabric)
                note_reading(fabric, nodes->items - node - 1);
            if (fabric && !rail->has_new_manager)
                note_reading(fabric, rail->read_at);
        }
    }
    for (struct fabric_part *part = census->parts; part; part = part->hh.next)
        if (part->readings.count)
            qsort(part->readings.items, part->readings.count, sizeof(int64_t), by_time);
}

/* Records of one fabric may have nothing in common if its manager has changed between them. Two
 * fabrics are proven to differ only if a manager was seen on each on one occasion. */
static bool are_distinct(struct fabric_part *a, const struct fabric_part *b)
{
    if (a->compared_with == b)
        return a->is_distinct;
    a->compared_with = b;
    a->is_distinct = false;
    for (size_t i = 0; a != b && b->readings.count && !a->is_distinct && i < a->readings.count; i++)
        a->is_distinct = bsearch(&a->readings.items[i], b->readings.items, b->readings.count,
                                 sizeof(int64_t), by_time);
    return a->is_distinct;
}

static void add_fabric(struct fabric_guids *guids, const struct fabric_guids *more, size_t most)
{
    for (size_t i = 0; i < most; i++)
        fabric_guids_add(guids, &(struct fabric_view){ .prefix = more->prefix,
                                                       .manager = more->managers.items[i],
                                                       .leaf = more->switches.items[i] });
}

/* Where no switch answers, nothing connects a manager with its successor. Any manager of the group
 * must then pass, unless it is proven to be of another fabric. */
static void admit_other_managers(struct fabric_tally *best)
{
    for (struct fabric_tally *other = best->hh.next; other; other = other->hh.next)
        if (!best->guids.switches.count && !are_distinct(other->fabric, best->fabric))
            add_fabric(&best->guids, &(struct fabric_guids){ .managers = other->guids.managers },
                       MOST_FABRIC_GUIDS);
}

struct rail_census *rail_census_take(const struct railed_nodes *nodes)
{
    struct rail_census *census = xcalloc(1, sizeof(*census));

    FOR_EACH (node, nodes)
        FOR_EACH (rail, &node->rails)
            enrol(census, node, rail);
    note_readings(census, nodes);
    for (struct census_group *group = census->groups; group; group = group->hh.next) {
        count_votes(census, group);
        group->has_moved = group->tallies && has_moved(census, group);
        if (group->has_moved)
            count_votes(census, group);
        if (group->tallies)
            admit_other_managers(group->tallies);
    }
    return census;
}

void rail_census_free(struct rail_census *census)
{
    struct fabric_part *part = census ? census->parts : NULL, *next_part;
    struct census_group *group = census ? census->groups : NULL, *next_group;

    if (!census)
        return;
    HASH_CLEAR(hh, census->parts);
    HASH_CLEAR(hh, census->groups);
    for (; part; part = next_part) {
        next_part = part->hh.next;
        free(part->readings.items);
        free(part);
    }
    for (; group; group = next_group) {
        next_group = group->hh.next;
        forget_tallies(group);
        free(group->rails.items);
        free(group);
    }
    free(census);
}

static bool is_tied(const struct census_group *group)
{
    return group->tallies->hh.next && by_votes(group->tallies, group->tallies->hh.next) == 0;
}

/* In a tie either fabric may be the right one, so both pass. A rail that has no vote yet could
 * bring about a tie, and is held only to a lead of two. */
static struct fabric_guids expect(const struct rail_census *census,
                                  const struct census_group *group, const struct rail_record *own)
{
    const struct fabric_tally *best = group->tallies, *second = best ? best->hh.next : NULL;
    const struct fabric_part *vote = own ? fabric_of(census, vote_of(group, own)) : NULL;
    struct fabric_guids guids = { 0 };

    if (own && own->accepted && !group->has_moved) {
        fabric_guids_add(&guids, &own->good);
    } else if (best && (vote || best->votes >= (second ? second->votes : 0) + 2)) {
        if (vote && (vote == best->fabric || is_tied(group)))
            fabric_guids_add(&guids, vote_of(group, own)); /* this saves the node a query */
        add_fabric(&guids, &best->guids, is_tied(group) ? 3 : MOST_FABRIC_GUIDS);
        if (is_tied(group))
            add_fabric(&guids, &second->guids, MOST_FABRIC_GUIDS);
    }
    return guids;
}

json_t *rail_census_expectation(const struct rail_census *census, const struct rail_records *own,
                                const struct address *addresses, size_t count)
{
    json_t *fabrics = json_must(json_object());

    for (const struct census_group *group = census->groups; group; group = group->hh.next) {
        const struct rail_record *member = NULL;
        struct fabric_guids guids;
        bool concerns_node = false;

        for (size_t i = 0; group->subnet.address.version && i < count; i++)
            concerns_node = concerns_node || subnet_contains(&group->subnet, &addresses[i]);
        if (!concerns_node)
            continue;
        for (size_t i = 0; own && i < own->count; i++)
            if (text_equal(own->items[i].group, group->name))
                member = &own->items[i];
        guids = expect(census, group, member);
        if (guids.prefix)
            json_put(fabrics, group->name, fabric_guids_encode(&guids));
    }
    return fabrics;
}

static void find_whose_fabric(const struct rail_census *census, const struct rail_records *rails,
                              struct rail_record *rail)
{
    FOR_EACH (other, rails) {
        const struct census_group *group = group_of(census, other);

        if (!*rail->found_on && other->guid != rail->guid && group && group->tallies &&
            group->tallies->fabric == fabric_of(census, &rail->seen))
            RAIL_SET(rail->found_on, other->nic);
    }
}

/* Any node's report can make two fabrics seem one. To overrule a node that finds its rail wrong
 * therefore takes a switch or a manager that the group itself has named. */
static bool is_cleared(const struct rail_record *rail, const struct fabric_tally *best)
{
    return rail->cabling != CABLING_WRONG ||
           guid_set_has(&best->guids.managers, rail->seen.manager) ||
           guid_set_has(&best->guids.switches, rail->seen.leaf);
}

void rail_census_judge(const struct rail_census *census, struct rail_records *rails)
{
    FOR_EACH (rail, rails) {
        const struct census_group *group = group_of(census, rail);
        const struct fabric_tally *best = group ? group->tallies : NULL;
        struct fabric_part *fabric = fabric_of(census, &rail->seen);

        if (!best || !fabric || (rail->accepted && !group->has_moved))
            continue;
        if (is_tied(group)) {
            if (are_distinct(best->fabric, ((struct fabric_tally *)best->hh.next)->fabric))
                rail->cabling = CABLING_SPLIT;
        } else if (fabric == best->fabric && is_cleared(rail, best)) {
            rail->cabling = CABLING_RIGHT;
        } else if (are_distinct(fabric, best->fabric)) {
            rail->cabling = CABLING_WRONG;
        }
        if (rail->cabling == CABLING_WRONG)
            find_whose_fabric(census, rails, rail);
        else
            RAIL_SET(rail->found_on, NULL);
    }
}

bool rail_census_is_ordinary(const struct rail_census *census, const struct rail_records *rails)
{
    FOR_EACH (rail, rails) {
        const struct census_group *group = group_of(census, rail);
        const struct fabric_part *now = fabric_of(census, &rail->seen), *before;

        if (!group || !group->tallies)
            continue;
        before = fabric_of(census, &rail->good);
        if (group->has_moved || is_tied(group) || rail->accepted ||
            rail->cabling == CABLING_WRONG || (now && now != group->tallies->fabric) ||
            (before && before != group->tallies->fabric))
            return false;
    }
    return true;
}

bool rail_census_is_in_doubt(const struct rail_census *census, const struct rail_records *rails)
{
    FOR_EACH (rail, rails) {
        const struct census_group *group = group_of(census, rail);
        const struct fabric_part *fabric = fabric_of(census, &rail->seen);

        if (group && group->tallies && fabric && rail->has_new_manager && !rail->accepted &&
            rail->cabling < CABLING_WRONG && (is_tied(group) || fabric != group->tallies->fabric))
            return true;
    }
    return false;
}

/* A new rail is held only to a lead of two, and a node whose own switch has gone asks for others.
 */
static bool adds_to_sample(const struct rail_census *census, const struct rail_record *rail)
{
    struct census_group *group = group_of(census, rail);
    struct guid_set *switches = group ? &group->sampled_switches : NULL;
    bool has_new_switch;

    if (!group || !fabric_of(census, &rail->good))
        return false;
    has_new_switch = rail->good.leaf && switches->count < MOST_FABRIC_GUIDS &&
                     !guid_set_has(switches, rail->good.leaf);
    if (has_new_switch)
        switches->items[switches->count++] = rail->good.leaf;
    return group->sampled_nodes++ < 2 || has_new_switch;
}

bool rail_census_sample(const struct rail_census *census, const struct railed_nodes *nodes,
                        struct strlist *names)
{
    bool is_enough = true;

    FOR_EACH (node, nodes) {
        bool is_needed = false;

        if (!rail_census_is_ordinary(census, &node->rails))
            continue;
        FOR_EACH (rail, &node->rails)
            is_needed |= adds_to_sample(census, rail);
        if (is_needed)
            strlist_add(names, node->name);
    }
    for (struct census_group *group = census->groups; group; group = group->hh.next) {
        if (group->tallies && group->sampled_nodes < (group->rails.count > 1 ? 2 : 1))
            is_enough = false;
        group->sampled_nodes = group->sampled_switches.count = 0;
    }
    return is_enough;
}
