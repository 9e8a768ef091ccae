/* ask.h - asks a scheduler through its own command, which knows where it is and how to log in. */
#pragma once

#include "common/buffer.h"

/* Appends the standard output. A command that is not on PATH, fails, or takes over two minutes is
 * an error, which quotes its complaint. */
int ask_command(const char *const *argv, struct buffer *answer, struct error *err);
