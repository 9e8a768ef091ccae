/* pending_hostkeys.h - keeps a node trusted while a job replaces its host keys with the
 * cluster's. */
#pragma once

#include "common/strlist.h"
#include "engine/ssh/hostkeys/trust.h"

/* Records the key that the node is about to get. Call this after the login and before the job is
 * sent. "shown" is the key that passed trust_check(), and "pending" holds the cluster's keys as
 * "TYPE BASE64". The pending key of the same kind is recorded beside "shown", so the node is
 * accepted whether the job replaces its key, undoes that, or is cut off. Nothing is recorded for a
 * booting diskless node, whose keys the boot server stores.
 *
 * Returns 0, or -1 with *err set. A revoked key is an error, because the node would be refused
 * once it had that key. */
int trust_expect(const struct trust *trust, const struct host *host, struct ssh_buf shown,
                 const struct strlist *pending, struct error *err);
