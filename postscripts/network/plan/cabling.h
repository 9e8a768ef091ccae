/* cabling.h - decides whether each of a node's rails is cabled to the fabric of its group.
 *
 * A rail is wrong only on evidence. A new subnet manager is none, and neither is a new switch. */
#pragma once

#include "postscripts/network/kernel/subnet_query.h"

struct cabling_input {
    const struct fabric_guids *expected; /* one for each rail; empty if nothing is expected */
    /* Asks whether the port of the rail at that index has a path to the GUID. */
    enum fabric_presence (*ask)(void *context, size_t rail, uint64_t guid);
    void *context;
};

/* Sets "cabling", "witness" and "found_on" in each rail from what it has "seen". If a rail stays
 * unknown for want of an answer, its manager is cleared, so that nobody learns it as the right one.
 */
void cabling_judge(struct rail_records *rails, const struct cabling_input *input);

/* Returns what the node should expect of a rail that has been judged, the next time that it runs
 * alone. */
struct fabric_guids cabling_learn(const struct rail_records *rails,
                                  const struct fabric_guids *expected, size_t index);
