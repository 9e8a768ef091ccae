/* local_networks.h - derives network definitions from this host's interfaces, for makenetworks. */
#pragma once

#include "db/cluster/define.h"

/* Appends to *definitions a network for each attached subnet that is not in the database yet. The
 * networks are named as xCAT names them. The database is not changed. Unless "defined" is NULL, it
 * gets the names of the networks that the other attached subnets have, disabled ones included. */
int local_networks_define(struct db *db, struct definitions *definitions, struct strlist *defined,
                          struct error *err);
