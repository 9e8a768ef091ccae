/* diags_host.h - runs a program of infiniband-diags, on this host or on a node. */
#pragma once

#include "engine/job/targets.h"
#include "engine/settings.h"

struct diags_host {
    const struct settings *settings;
    const char *node; /* NULL means this host. */
    struct targets targets;
};

struct diags_answer {
    int status;
    struct buffer output, complaints;
};

/* Call diags_host_close() afterwards, even after a failure. */
int diags_host_open(struct diags_host *host, const struct settings *settings, const char *node,
                    struct error *err);
void diags_host_close(struct diags_host *host);

/* Replaces *answer, which starts zeroed, with the program's. It fails only if the program could not
 * be run to its end, and not for its exit status. */
int diags_host_run(const struct diags_host *host, const char *const *argv,
                   struct diags_answer *answer, struct error *err);
void diags_answer_free(struct diags_answer *answer);
