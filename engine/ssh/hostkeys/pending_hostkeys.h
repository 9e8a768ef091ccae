/* pending_hostkeys.h - keeps a node known while a job gives it the cluster's host keys. */
#pragma once

#include "common/strlist.h"
#include "engine/ssh/hostkeys/trust.h"

/* Call after the login and before the job is sent. "shown" is the key that passed trust_check(),
 * "coming" the cluster's as "TYPE BASE64". It records the one of the same kind beside "shown", so
 * the node is accepted whether the job replaces its key, undoes that, or is cut off. A revoked key
 * is a failure, as the node would be refused from then on. */
int trust_expect(const struct trust *trust, const struct host *host, struct ssh_buf shown,
                 const struct strlist *pending, struct error *err);
