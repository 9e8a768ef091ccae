/* internal.h - what the files of a survey share. */
#pragma once

#include "common/json.h"
#include "engine/fabric/survey.h"

/* findings.c */

/* Adds a finding. Without a node, it gets the one that is cabled to its port. */
void survey_add(struct survey *survey, struct fabric_finding finding, const char *format, ...)
    PRINTF_LIKE(3, 4);
void survey_sort(struct survey *survey);

/* Returns "leaf1 port 3", and for a cable "leaf1 port 3 to spine2 port 1". A node's end is left
 * out, because the finding names the node. */
const char *port_words(struct survey *survey, const struct fabric_port *port);
const char *cable_words(struct survey *survey, const struct fabric_port *port);

/* These return what any swept fabric has for a stored port or switch, or NULL. The port has a
 * cable, or is silent. */
struct fabric_port *survey_port_now(const struct survey *survey, const struct fabric_port *old);
struct fabric_device *survey_device_now(const struct survey *survey,
                                        const struct fabric_device *old);

/* Returns the swept fabric that has this stored switch, or NULL. */
const struct fabric *survey_fabric_with(const struct survey *survey,
                                        const struct fabric_device *old);

/* Returns the swept fabric that has lost this stored switch, or NULL if it is not lost. */
const struct fabric *survey_fabric_that_lost(const struct survey *survey,
                                             const struct fabric_device *old);

/* Returns the stored port if it had the same cable as this one has, or NULL. */
const struct fabric_port *survey_same_cable(const struct survey *survey,
                                            const struct fabric_port *port);

/* Returns true for a cable between switches that were on different fabrics. */
bool survey_joins_fabrics(const struct survey *survey, const struct fabric_port *port);

/* Returns true if the rail, which may be NULL, was found on another fabric than its group. */
bool rail_is_misplaced(const struct node_rail *rail);

/* Each of these has a file of its name. judge_switches() runs first, since it finds which switches
 * were replaced. */
void judge_switches(struct survey *survey);
void judge_nodes(struct survey *survey);
void judge_uplinks(struct survey *survey, const struct fabric *fabric);
void judge_cables(struct survey *survey, const struct fabric *fabric);
void judge_counters(struct survey *survey, const struct fabric *fabric);

/* survey.c */

/* Returns the lowest GUID of its switches, or of its ports if it has no switch. */
uint64_t fabric_lowest_guid(const struct fabric *fabric);

/* cabling.c */

/* Fills an empty topology. It returns false, and leaves it empty, if the value is malformed. */
bool cabling_decode(const json_t *value, struct topology *cabling);
json_t *cabling_encode(const struct topology *cabling) NEVER_NULL;

/* Brings survey->before up to date with the swept fabrics. */
void cabling_update(struct survey *survey);
