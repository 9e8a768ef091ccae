/* repeats.h - finds the finished boots that "railyard approve" wants pushed again. */
#pragma once

#include "common/strlist.h"
#include "db/store/db.h"

/* Appends the nodes whose approval asks for another push. */
void repeats_find_requested(struct db *db, struct strlist *nodes);

/* Appends the nodes whose second push began and did not finish, as when the server was stopped. */
void repeats_find_unfinished(struct db *db, struct strlist *nodes);

/* Takes the requests out of the nodes' approvals, in one transaction that waits for no other. It
 * reopens the boots of the nodes that are waiting, and appends these to *accepted. */
int repeats_accept(const char *state_dir, const struct strlist *nodes, struct strlist *accepted,
                   struct error *err);
