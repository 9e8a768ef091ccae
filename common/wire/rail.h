/* rail.h - what a node reports of each of its rails, and what identifies a fabric.
 *
 * Two fabrics often have the same subnet prefix and the same LIDs, and their subnet managers come
 * and go. A fabric is therefore known by the GUIDs of its switches, and only in second place by
 * those of its managers. */
#pragma once

#include <stdint.h>

#include "common/json.h"

/* The subject of a script's result that has the rails, as an array under the key "rails". */
#define RAILS_SUBJECT "fabric"

/* This variable of a job says where its rails belong. It is a JSON object that maps each rail group
 * to an encoded struct fabric_guids. */
#define FABRICS_VARIABLE "RAILYARD_FABRICS"

enum { MOST_RAILS_OF_NODE = 256, MOST_FABRIC_GUIDS = 8, RAIL_COUNTER_COUNT = 12 };

/* What one port sees of its fabric. A member that is not known is 0. */
struct fabric_view {
    uint64_t prefix;
    uint64_t manager; /* the port GUID of the master subnet manager */
    uint64_t leaf;    /* the GUID of the switch at the other end of the cable */
};

/* Some switches and subnet managers of a fabric. A zeroed struct has none. */
struct fabric_guids {
    uint64_t prefix;
    struct guid_set {
        uint64_t items[MOST_FABRIC_GUIDS];
        size_t count;
    } switches, managers;
};

enum rail_cabling {
    CABLING_UNKNOWN,
    CABLING_RIGHT,
    CABLING_WRONG,
    CABLING_SPLIT, /* its group is on several fabrics, and none of them has a majority */
};

/* A rail is an InfiniBand NIC with an address, or a member of a bond that has one. All texts are
 * printable ASCII, and are empty if they are not known. */
struct rail_record {
    char nic[80], interface[16], network[80];
    /* The rails of one group belong on one fabric. A group is a subnet, or a subnet and a NIC's
     * name if the node has several rails in that subnet. */
    char group[136];
    char state[24]; /* "up", or the reason why it is not */
    bool optional;

    char adapter[64], firmware[64], speed[8];
    unsigned port, lanes, lid, manager_lid, leaf_port;
    uint64_t guid;
    double rate; /* Gb/s */
    bool has_counters;
    uint64_t counters[RAIL_COUNTER_COUNT];

    struct fabric_view seen;
    uint64_t witness; /* a known switch or manager of its group that the port has a path to */
    enum rail_cabling cabling;
    char found_on[80]; /* if it is wrong: the node's NIC on whose fabric it is */
    bool accepted;     /* an administrator has accepted this cabling */

    /* Only the management node sets these. */
    struct fabric_view good; /* what it saw when it was last not wrong */
    bool has_new_manager;    /* it is not wrong, and was under another manager before, or none */
    int64_t read_at;         /* milliseconds since 1970; equal for all rails of one command */
};

/* A zeroed struct is an empty list. Release it with free(list.items). */
struct rail_records {
    struct rail_record *items;
    size_t count;
};

/* The names of the error counters, as in sysfs. */
extern const char *const rail_counter_names[RAIL_COUNTER_COUNT];

/* Copies the text into one of the members above. NULL counts as empty. */
#define RAIL_SET(member, text) rail_copy_text(member, sizeof(member), text)
void rail_copy_text(char *place, size_t size, const char *text);

/* Members that are not known are left out. Decoding ignores whatever is malformed. */
json_t *rail_encode(const struct rail_record *rail) NEVER_NULL;
void rail_decode(const json_t *object, struct rail_record *rail);
json_t *rails_encode(const struct rail_records *rails) NEVER_NULL;
void rails_decode(const json_t *array, struct rail_records *rails);

/* True if the records differ at most in when they were read. */
bool rail_is_same(const struct rail_record *a, const struct rail_record *b);

/* Returns the rail of that NIC, or NULL. */
const struct rail_record *rail_named(const struct rail_records *rails, const char *nic);

/* True if what a rail sees now may replace what is known of its fabric. A rail that could not be
 * judged must have seen as much as is known, or a lost answer would make a wrong cable right. */
bool rail_shows_its_fabric(const struct rail_record *rail, bool knows_switch, bool knows_manager);

/* Returns the rail with which this wrong one has changed places, or NULL. */
const struct rail_record *rail_swapped_with(const struct rail_records *rails,
                                            const struct rail_record *rail);

/* Says what is wrong with the rail's cabling. "reference" is what it was compared with, such as
 * "at its last good run", or NULL for the rest of its network. The caller frees the text. */
char *rail_describe_miscabling(const struct rail_records *rails, const struct rail_record *rail,
                               const char *reference) NEVER_NULL;

bool guid_set_has(const struct guid_set *set, uint64_t guid);
/* Adds what the view knows, as far as there is room. */
void fabric_guids_add(struct fabric_guids *guids, const struct fabric_view *view);
json_t *fabric_guids_encode(const struct fabric_guids *guids) NEVER_NULL;
struct fabric_guids fabric_guids_decode(const json_t *object);
