/* xcatinfo.h - keeps /opt/xcat/xcatinfo, in which other programs look up the node's name in the
 * cluster and the address of its server. */
#pragma once

#include "common/wire/job.h"

/* Brings the file up to date if the job applies scripts or software, and keeps its other lines.
 * Nothing is written if it is right already. */
int xcatinfo_update(const struct job *job, struct error *err);
