/* purge.h - removes objects for nodepurge and rmdef, after taking the nodes among them out of the
 * files that Railyard has written for them. */
#pragma once

#include "tools/cli/command.h"

enum { PURGE_DHCP = 1, PURGE_DNS = 2, PURGE_HOSTS = 4, PURGE_HOST_KEYS = 8 };

/* Runs makedhcp -d and the like for the parts that are in use, and then makes the removal the
 * command's pending change. "objects" has one list for each type. No file is touched if the removal
 * would be refused. The command's database must be open and unchanged, and may be opened anew. */
int purge_objects(struct command *command, const struct strlist *objects, unsigned parts,
                  struct error *err);
