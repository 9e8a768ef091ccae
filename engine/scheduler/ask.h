/* ask.h - queries a workload scheduler through its own command, such as scontrol or kubectl, which
 * knows where the scheduler is and how to log in. */
#pragma once

#include "common/buffer.h"

/* Runs the command and appends its standard output to *answer. It is an error if the command is not
 * on PATH, takes over two minutes or fails; a failure quotes the command's own message. */
int ask_command(const char *const *argv, struct buffer *answer, struct error *err);
