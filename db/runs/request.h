/* request.h - what a run was asked to do, and its rollout policy: the flags that decide when each
 * node is worked on. */
#pragma once

#include <stdint.h>

#include "common/json.h"

/* The work of a run. Two runs of the same command do the same work if these members are equal. A
 * zeroed struct means no work. */
struct run_work {
    bool sync_files, install_packages, run_scripts; /* updatenode's -F, -S and -P */
    char *scripts; /* the scripts, joined by commas; NULL for each node's own lists */
    /* A digest of the shell command or of the copied files, which may contain secrets; or NULL. */
    char *digest;
};

/* The value of one flag of the rollout policy, and whether it was given. */
struct policy_flag {
    bool given;
    unsigned long number;
};

enum {
    POLICY_FANOUT,
    POLICY_CANARY,
    POLICY_BATCH,
    POLICY_MAX_FAILURES,
    POLICY_BATCH_BY,
    POLICY_GATE,
    POLICY_STOP_ON_ERROR,
    POLICY_DRAIN,
    POLICY_DRAIN_TIMEOUT,
    POLICY_FLAG_COUNT
};

/* A flag without a value has the number 1. */
struct run_policy {
    struct policy_flag flags[POLICY_FLAG_COUNT];
    bool batch_is_percent;
    char batch_by[128], gate[4096]; /* An empty text turns the flag off. */
};

/* Everything that a retry needs to know about a run. A zeroed struct is an empty request. */
struct run_request {
    struct run_work work;
    struct run_policy policy;
    bool is_retry;
    bool cannot_compare; /* the run cannot tell whether it changed a node, as with xdsh */
    bool keeps_files;    /* the nodes keep the files that it replaces, for a rollback */
    int64_t last_change; /* the newest change to the definitions when it began, or 0 */
};

bool run_work_equal(const struct run_work *a, const struct run_work *b);

/* True if "done" includes all of "work", so that a node on which "done" succeeded no longer owes
 * "work". */
bool run_work_covers(const struct run_work *done, const struct run_work *work);

/* Copies from "earlier" each flag that was not given in *policy. */
void run_policy_inherit(struct run_policy *policy, const struct run_policy *earlier);

/* Encodes the request as JSON. The caller frees the text. */
char *run_request_encode(const struct run_request *request) NEVER_NULL;

/* Decodes JSON into an empty request. Members that the text lacks stay empty, and "text" may be
 * NULL. */
void run_request_decode(const char *text, struct run_request *request);

struct run_request run_request_copy(const struct run_request *request);
void run_request_free(struct run_request *request);
