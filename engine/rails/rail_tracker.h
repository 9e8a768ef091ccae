/* rail_tracker.h - connects the jobs of a command or of the boot server with the stored rails. It
 * tells each job where its rails belong, and collects and stores what the nodes report.
 *
 * A command on a few nodes must not pay for the whole cluster. The store therefore names a sample
 * of nodes that shows where each group belongs. While the command's own nodes agree with the
 * sample, no others are read. Any report that does not agree removes the sample. */
#pragma once

#include "common/wire/report.h"
#include "engine/rails/rail_census.h"

/* Set "state_dir", and perhaps "nodes", in a zeroed struct. The other members may be read. */
struct rail_tracker {
    const char *state_dir;
    const struct strlist *nodes; /* the nodes that matter, or NULL for all */
    struct railed_nodes known;   /* the store, as it was last read */
    bool is_partial;             /* "known" has only those nodes and the sample */
    struct rail_census *census;
    double stale_at;
    struct railed_nodes fresh; /* what has been reported since, in the order of arrival */
    int64_t read_at;
};

void rail_tracker_free(struct rail_tracker *tracker);

/* Reads the store, unless that has been done. */
int rail_tracker_load(struct rail_tracker *tracker, struct error *err);

/* Begins a new round of jobs in a tracker that lives long. The store is read again, though not so
 * often that this takes more than a twentieth of the time. */
void rail_tracker_renew(struct rail_tracker *tracker);

/* Adds FABRICS_VARIABLE to a job whose scripts look at the rails. */
int rail_tracker_prepare(struct rail_tracker *tracker, struct job *job, struct error *err);

/* Collects the rails in a node's report, and returns them, or NULL if it has none. The pointer is
 * valid until the next call. */
const struct rail_records *rail_tracker_take(struct rail_tracker *tracker,
                                             const struct report *report);

/* Writes what was collected. Call rail_tracker_stored() once the handle has been committed. */
void rail_tracker_store(struct rail_tracker *tracker, struct db *db);
void rail_tracker_stored(struct rail_tracker *tracker);

/* Ends a command's collecting. It reads the rest of the store if the reports call for that, and
 * with "stores" writes those that bring news. What was collected stays in "fresh". */
int rail_tracker_settle(struct rail_tracker *tracker, bool stores, struct error *err);

/* Merges what was collected into "known", and judges all of that. Then "known" has the cabling as
 * the whole cluster shows it, and "fresh", which is now sorted, as each node judged it. */
void rail_tracker_judge(struct rail_tracker *tracker);
