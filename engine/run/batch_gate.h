/* batch_gate.h - runs the command of --gate on the management node, without blocking. */
#pragma once

#include <stdint.h>

#include "common/subprocess.h"

/* A zeroed struct is a gate that is not running. */
struct batch_gate {
    struct subprocess child;
    bool is_running;
};

struct gate_input {
    const char *command, *phase;
    int64_t run;
    struct strlist succeeded, others;
};

/* True if a gate has started this process. */
bool batch_gate_is_caller(void);

/* Fails if so many bytes of node names would not fit the command's environment. */
int batch_gate_check_size(size_t bytes, struct error *err);

int batch_gate_start(struct batch_gate *gate, const struct gate_input *input, struct error *err);

/* Returns 0 while the command runs, 1 if it has succeeded, and -1 if not. At its end, the lines
 * that it has printed are appended to *output. */
int batch_gate_poll(struct batch_gate *gate, struct strlist *output, struct error *err);

/* Kills the command if it is running. */
int batch_gate_stop(struct batch_gate *gate, struct error *err);
