/* local_networks.h - the networks that this host is attached to. */
#pragma once

#include "db/cluster/define.h"

/* Appends a network for each subnet that the database lacks, named as xCAT names them. */
int local_networks_define(struct db *db, struct definitions *definitions, struct error *err);
