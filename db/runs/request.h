/* request.h - what a run was asked to do, and at what pace. */
#pragma once

#include "common/json.h"

/* Two runs of one verb do the same work if these are equal. All zero is empty. */
struct run_work {
    bool sync_files, install_packages, run_scripts; /* updatenode's parts */
    char *scripts; /* its list, joined with commas; NULL for each node's own lists */
    char *digest;  /* of a shell command or of what is copied, which may hold secrets; or NULL */
};

/* One of the flags that set the pace. */
struct policy_flag {
    bool given;
    unsigned long number;
};

enum { POLICY_FANOUT, POLICY_CANARY, POLICY_BATCH, POLICY_MAX_FAILURES, POLICY_FLAG_COUNT };

struct run_policy {
    struct policy_flag flags[POLICY_FLAG_COUNT];
    bool batch_is_percent;
};

/* All zero is empty. */
struct run_request {
    struct run_work work;
    struct run_policy policy;
    bool is_retry;
    bool cannot_compare; /* the run cannot tell whether it changed a node, as with xdsh */
};

bool run_work_equal(const struct run_work *a, const struct run_work *b);

/* Whether a node on which "done" has succeeded has had "work" done too. */
bool run_work_covers(const struct run_work *done, const struct run_work *work);

/* Gives *pace the flags of "earlier" that it lacks. */
void run_policy_inherit(struct run_policy *policy, const struct run_policy *earlier);

/* As JSON. The caller frees the text. */
char *run_request_encode(const struct run_request *request) NEVER_NULL;

/* Fills an empty one. What the text lacks stays empty; it may be NULL. */
void run_request_decode(const char *text, struct run_request *request);

struct run_request run_request_copy(const struct run_request *request);
void run_request_free(struct run_request *request);
