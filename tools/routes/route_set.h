/* route_set.h - the routes that makeroutes is to add or remove, as setroute takes them. */
#pragma once

#include "common/address.h"
#include "common/pairs.h"
#include "common/strlist.h"
#include "db/store/db.h"

/* A zeroed struct is empty. */
struct route_set {
    struct strlist names;
    struct subnet *destinations; /* There is one for each name. */
    struct pairs variables;      /* This has ROUTE_NAME for each name. */
};

/* Reads the routes of a list of names, and fails if one is not defined. Free *routes even then. */
int route_set_read(struct route_set *routes, struct db *db, const char *list, struct error *err);
void route_set_free(struct route_set *routes);
