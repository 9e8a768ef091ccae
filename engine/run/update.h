/* update.h - a run of updatenode, from the definitions to each node's updatestatus. */
#pragma once

#include "engine/job/roster.h"

struct update_request {
    struct roster_request roster;
    size_t fanout;
    bool keeps_output;
};

/* "node" counts from 0, in the order of the names. */
struct update_watcher {
    void (*began)(void *context, size_t nodes);
    void (*event)(void *context, size_t node, const struct report *report,
                  const struct event *event);
    void (*ended)(void *context, size_t node, const struct report *report);
    void *context;
};

/* The nodes' results go to the watcher. It fails before "began", with no node touched, or after
 * the last "ended", if their status could not be stored. */
int update_run(const struct settings *settings, const struct update_request *request,
               const struct update_watcher *watcher, struct error *err);
