/* roster.h - the nodes of one run with all that their jobs need, copied out of the definitions so
 * that the database is closed before the first connection. */
#pragma once

#include "engine/run/fanout.h"

struct roster;

struct roster_request {
    const char *range;
    const char *scripts; /* NULL: each node's postscripts, then its postbootscripts */
    bool everything;     /* files and packages are expected too */
    enum job_mode mode;
    unsigned time_limit;
};

/* An unknown node or script fails the whole run. Release the result with roster_free(), which
 * accepts NULL. */
struct roster *roster_create(const struct settings *settings, const struct roster_request *request,
                             struct error *err);
void roster_free(struct roster *roster);

const struct strlist *roster_nodes(const struct roster *roster);

/* As the "assign" of a fan-out. */
int roster_assign(const struct roster *roster, size_t node, struct assignment *assignment,
                  struct error *err);
