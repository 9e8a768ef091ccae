/* identify.h - answers the boot server's questions about which host this is. */
#pragma once

#include "common/wire/identity.h"
#include "postscripts/runner/runner.h"

/* Sends the IDENTITY event for a request, and ALIVE events while the TPM is working. A TPM that
 * cannot be used is no error; the answer says why. */
int identify_answer(const struct identity_request *request, const struct event_sink *sink,
                    struct error *err);
