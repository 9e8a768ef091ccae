/* proof_exchange.h - lets the boot server question a host, inside the SSH session of the push,
 * before the job is sent. */
#pragma once

#include "common/pairs.h"
#include "common/wire/identity.h"

struct proof_result {
    enum proof proof;
    const char *note; /* This is one line for the record of the boot. */

    /* Without proof, the built-ins that need secrets fail with these. */
    enum failure failure;
    const char *cause;

    /* With proof, these files are added to the job, and give the node these host keys. */
    const struct pairs *files;
    const struct strlist *given_keys;
};

/* The session owns this. It is valid until the node's "ended" handler is called. */
struct proof_exchange {
    char *shown_key; /* This is the host's key, as "TYPE BASE64". */
    void (*ask)(struct proof_exchange *exchange, const struct identity_request *request);
    void (*send_job)(struct proof_exchange *exchange, const struct proof_result *result);
};

struct proof_hook {
    /* This is called once the node program is running, with a NULL answer, and then with each
     * answer. Each call must lead to one call of ask() or send_job(), at once or later. */
    void (*step)(void *context, struct proof_exchange *exchange,
                 const struct identity_answer *answer);
    void *context;
};
