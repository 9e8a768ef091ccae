/* purge.h - takes nodes out of the files that Railyard has written for them, before nodepurge or
 * rmdef -C removes their definitions. */
#pragma once

#include "tools/cli/command.h"

enum { PURGE_DHCP = 1, PURGE_DNS = 2, PURGE_HOSTS = 4, PURGE_HOST_KEYS = 8 };

/* Runs makedhcp -d and the like for the nodes, where there is something to remove. It does nothing
 * if the nodes could not be removed afterwards. The command's database must be open and unchanged,
 * and is opened anew. */
int purge_files(struct command *command, const struct strlist *nodes, unsigned parts,
                struct error *err);
