/* intake.h - the files that one node sends in a pull. Each lands in the target folder as
 * NAME._NODE, whole or not at all. The node is not trusted with a path, a size or a mode. */
#pragma once

#include "common/strlist.h"
#include "common/wire/event.h"

struct intake;

struct pull_order {
    int folder;             /* open */
    struct strlist sources; /* on the node; the last part of each may be a pattern */
    bool recursive, keeps_identity;
    mode_t umask;
};

/* The order must outlive it. Release the result with intake_free(), which accepts NULL. */
struct intake *intake_create(const struct pull_order *order, const char *node) NEVER_NULL;
void intake_free(struct intake *intake);

/* Takes FILE, DATA and FINISH events. */
int intake_take(struct intake *intake, const struct event *event, struct error *err);
