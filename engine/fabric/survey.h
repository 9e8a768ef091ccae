/* survey.h - judges swept fabrics against the definitions, against their own pattern, and against
 * the cabling that earlier sweeps have stored. */
#pragma once

#include "engine/fabric/node_rails.h"

enum fabric_finding_kind {
    FINDING_NO_MANAGER,
    FINDING_JOINED,
    FINDING_SILENT,
    FINDING_SWITCH_GONE,
    FINDING_WRONG_FABRIC,
    FINDING_MISSING,
    FINDING_NO_LID,
    FINDING_FEW_UPLINKS,
    FINDING_LOST_LINK,
    FINDING_SLOW_LINK,
    FINDING_MOVED,
    FINDING_ERRORS,
    FINDING_UNREAD,
    FINDING_NOT_SWEPT,
    FINDING_REPLACED,
    FINDING_UNDEFINED,
    FINDING_UNIDENTIFIED,
    FINDING_FIRMWARE,
};

/* Any pointer but "text" may be NULL. */
struct fabric_finding {
    enum fabric_finding_kind kind;
    bool is_note; /* It is no fault. */
    const struct fabric *fabric;
    const struct rail_node *node;
    const struct node_rail *rail;

    /* These say where to walk to. They may belong to the stored cabling. */
    const struct fabric_device *device;
    const struct fabric_port *port;

    const char *text; /* This names the place, but neither the node nor the NIC. */
};

struct survey {
    /* The caller fills these in, and leaves the rest zeroed. */
    struct fabrics fabrics;
    bool accepts; /* The present cabling is to count as right from now on. */

    struct rail_nodes nodes;
    struct topology before;
    bool is_outdated; /* A later sweep is stored, so this one is neither compared nor stored. */
    struct {
        struct fabric_finding *items;
        size_t count;
    } findings; /* Faults come before notes. */
    struct pool pool;
};

/* Findings about nodes other than the sorted "selected" are left out. */
int survey_judge(struct survey *survey, struct db *db, const struct strlist *selected,
                 struct error *err);

/* Stores the cabling for the next sweep, and the faults for "railyard status". What is stored about
 * other fabrics and about nodes that are not selected stays. The caller commits. This changes the
 * stored ports that findings point to, so show those first. */
void survey_store(struct survey *survey, struct db *db);
void survey_free(struct survey *survey);

const char *finding_kind_name(enum fabric_finding_kind kind);
