/* launch.h - what the verbs that work on nodes share: flags for pace and output, --retry, and the
 * way from a rollout to the exit status. */
#pragma once

#include "tools/frame/arguments.h"
#include "tools/run/printer.h"
#include "tools/verb.h"

#define LAUNCH_USAGE                                                                               \
    "  --canary N        first N nodes; the rest only if all of those succeed\n"                   \
    "  --batch N|N%      that many at a time, each batch after the last has ended\n"               \
    "  --max-failures N  start no more nodes once more than N have failed\n"                       \
    "  --retry           only the nodes that did not succeed in your last such run\n"              \
    "  --fold            print equal output once, under its noderange\n"                           \
    "  --json            print one JSON object for each node\n"                                    \
    "The exit status is the number of nodes that failed, at most 100.\n"

/* A verb numbers its own flags from LAUNCH_OWN, and may give these a letter too. */
enum {
    FLAG_FANOUT = FLAG_OWN,
    FLAG_CANARY,
    FLAG_BATCH,
    FLAG_MAX_FAILURES,
    FLAG_RETRY,
    FLAG_FOLD,
    FLAG_CHECK,
    FLAG_VIA,
    LAUNCH_OWN,
};

struct launch {
    const struct verb *verb;
    struct arguments arguments;
    struct settings settings; /* a shallow copy */
    struct node_choice nodes;
    struct rollout rollout;
    struct print_style style;
    enum job_mode mode;
    struct strlist notes; /* printed before the run */

    char *earlier_request; /* with --retry, that run's; else NULL */
    struct strlist earlier_failures;
    char *user;
};

struct launcher {
    const struct verb *verb; /* its flags are taken, besides the shared ones */
    size_t last_word;        /* after that many words nothing is a flag; 0 for no such end */
    char fanout_letter, version_letter; /* as in xCAT, where they differ by verb; or 0 */
    const char *stray_flag_advice;      /* for an unknown flag after the second word; or NULL */
    int (*perform)(struct launch *launch, struct error *err);
};

/* Reads the shared flags, with -l and the first word as the noderange, and then calls "perform". */
int launch_main(const struct launcher *launcher, const struct settings *settings, int argc,
                char **argv, struct error *err);

/* Leaves *number as it is without the flag. */
int launch_number(const struct launch *launch, int key, const char *name, unsigned long lowest,
                  unsigned long highest, unsigned long *number, struct error *err);

/* Runs launch->rollout, and returns the exit status or -1. "shown" follows the verb and the
 * noderange in the run's record. */
int launch_run(struct launch *launch, const char *shown, struct error *err);

/* As a rollout's "fill", with a roster as its context. */
int launch_fill_from_roster(const void *roster, size_t node, struct assignment *assignment,
                            struct error *err);
