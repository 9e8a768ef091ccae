#include "postscripts/network/plan/cabling.h"

#include "common/text.h"

/* Returns YES and sets *witness if the port has a path to any of the GUIDs, and otherwise the least
 * certain answer. */
static enum fabric_presence find_any(const struct cabling_input *input, size_t rail,
                                     const struct guid_set *set, uint64_t own, uint64_t *witness)
{
    enum fabric_presence result = PRESENCE_NO;

    if (guid_set_has(set, own)) {
        *witness = own;
        return PRESENCE_YES;
    }
    for (size_t i = 0; i < set->count; i++) {
        enum fabric_presence answer = input->ask(input->context, rail, set->items[i]);

        if (answer == PRESENCE_YES) {
            *witness = set->items[i];
            return answer;
        }
        result = answer < result ? answer : result;
    }
    return result;
}

/* Tells whether the rail is on that fabric. Managers can all be gone, but switches stay, so only
 * their absence proves anything. Even that counts only if the administrator admits to the port's
 * own switch, since partitions can hide switches from a host. */
static enum fabric_presence locate(const struct cabling_input *input, size_t rail,
                                   const struct fabric_view *seen,
                                   const struct fabric_guids *fabric, uint64_t *witness)
{
    enum fabric_presence by_switch = find_any(input, rail, &fabric->switches, seen->leaf, witness);

    if (by_switch == PRESENCE_YES ||
        find_any(input, rail, &fabric->managers, seen->manager, witness) == PRESENCE_YES)
        return PRESENCE_YES;
    return by_switch == PRESENCE_NO && fabric->switches.count && seen->leaf && seen->manager &&
                   input->ask(input->context, rail, seen->leaf) == PRESENCE_YES
               ? PRESENCE_NO
               : PRESENCE_UNKNOWN;
}

static bool overlap(const struct guid_set *a, const struct guid_set *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (guid_set_has(b, a->items[i]))
            return true;
    return false;
}

/* True if the rail is on the fabric of another one, which is not also its own. */
static bool is_on_fabric_of(const struct cabling_input *input, const struct rail_records *rails,
                            size_t rail, size_t other)
{
    const struct fabric_guids *own = &input->expected[rail], *others = &input->expected[other];
    const struct fabric_view *seen = &rails->items[rail].seen;
    uint64_t witness;

    if (rails->items[rail].guid == rails->items[other].guid ||
        overlap(&own->switches, &others->switches) || overlap(&own->managers, &others->managers))
        return false;
    if (!seen->leaf && !seen->manager)
        return seen->prefix == others->prefix && seen->prefix != own->prefix;
    return locate(input, rail, seen, others, &witness) == PRESENCE_YES;
}

void cabling_judge(struct rail_records *rails, const struct cabling_input *input)
{
    for (size_t i = 0; i < rails->count; i++) {
        const struct fabric_guids *expected = &input->expected[i];
        struct rail_record *rail = &rails->items[i];
        enum fabric_presence presence;
        bool is_comparable;

        if (!rail->seen.prefix || !expected->prefix)
            continue;
        presence = locate(input, i, &rail->seen, expected, &rail->witness);
        is_comparable = expected->switches.count || expected->managers.count ||
                        expected->prefix != rail->seen.prefix;
        for (size_t other = 0; presence != PRESENCE_YES && is_comparable && other < rails->count;
             other++) {
            if (is_on_fabric_of(input, rails, i, other)) {
                RAIL_SET(rail->found_on, rails->items[other].nic);
                presence = PRESENCE_NO;
                break;
            }
        }
        rail->cabling = presence == PRESENCE_YES  ? CABLING_RIGHT
                        : presence == PRESENCE_NO ? CABLING_WRONG
                                                  : CABLING_UNKNOWN;
        if (!rail->cabling && rail->seen.manager &&
            input->ask(input->context, i, rail->seen.manager) == PRESENCE_UNKNOWN)
            rail->seen.manager = 0;
    }
}

static bool shows_its_fabric(const struct rail_record *rail, const struct fabric_guids *before)
{
    return rail_shows_its_fabric(rail, before->switches.count, before->managers.count);
}

static struct fabric_guids with_managers_of_siblings(const struct rail_records *rails,
                                                     const struct fabric_guids *expected,
                                                     size_t index)
{
    struct fabric_guids fabric = { .prefix = expected[index].prefix,
                                   .switches = expected[index].switches };

    for (size_t i = 0; i < rails->count; i++)
        if (shows_its_fabric(&rails->items[i], &expected[i]) && !rails->items[i].accepted &&
            overlap(&expected[i].managers, &expected[index].managers))
            fabric_guids_add(&fabric,
                             &(struct fabric_view){ .manager = rails->items[i].seen.manager });
    for (size_t i = 0; i < expected[index].managers.count; i++)
        fabric_guids_add(&fabric,
                         &(struct fabric_view){ .manager = expected[index].managers.items[i] });
    return fabric;
}

/* A rail that is right is remembered where it is, and any other where it should be. So the node
 * also learns from the management node that it has been wrong from the start. A rail that misses a
 * failover learns of it from the others on its fabric, or they would later seem to be on another.
 */
struct fabric_guids cabling_learn(const struct rail_records *rails,
                                  const struct fabric_guids *expected, size_t index)
{
    const struct rail_record *rail = &rails->items[index];
    const struct fabric_guids *before = &expected[index];
    struct fabric_guids fabric = { 0 };

    if (!shows_its_fabric(rail, before))
        return with_managers_of_siblings(rails, expected, index);
    fabric_guids_add(&fabric, &rail->seen);
    if (!rail->seen.leaf && !rail->accepted)
        fabric.switches = before->switches;
    return fabric;
}
