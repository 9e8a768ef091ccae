/* rollback.h - what both programs know about putting back the files of a run.
 *
 * A node keeps the old files of a run under the run's key. The key is the time at which the run
 * began, to the microsecond, since the numbers of runs start again with a new runs.db. */
#pragma once

#include <stdbool.h>

#include "common/wire/frame.h"

#define ROLLBACK_DIR WIRE_NODE_DIR "/rollback"

/* In a script's result, each subject that is a changed file has this key. Its value says whether
 * the node has kept all that a rollback needs. */
#define ROLLBACK_SUBJECT_KEY "backup"

/* The words of a SCRIPT_ROLLBACK are its name, the run's key, and one of these, which tells what
 * the run's record says of the node. */
#define ROLLBACK_ALL_KEPT "all"
#define ROLLBACK_PARTLY_KEPT "part"
#define ROLLBACK_UNKNOWN "unknown"

/* A zeroed struct means no run. */
struct run_key {
    char text[32];
};

/* "began" is in seconds since 1970. */
struct run_key run_key_of(double began);

/* Accepts only a text that is safe as part of a file name. */
bool run_key_parse(const char *text, struct run_key *key);
