/* rail_survey.h - reads each rail's port and fabric, and checks its cabling.
 *
 * A job from the management node says where the rails belong. Without one, the node compares them
 * with what it saw at its last good run. */
#pragma once

#include "common/wire/rail.h"
#include "postscripts/network/context/net_context.h"

enum survey_mode {
    SURVEY_CHECK, /* fails each miscabled rail that the run configures, and remembers the others */
    SURVEY_QUERY, /* also reads the firmware and the counters, and writes nothing */
};

/* Puts the rails into the result, under RAILS_SUBJECT. */
void rail_survey(const struct net_context *net_ctx, struct script_ctx *ctx, enum survey_mode mode);

/* Fills in all that the port and its fabric tell, for a port that need not be a rail. */
void rail_read_port(const struct port *port, struct rail_record *rail);
