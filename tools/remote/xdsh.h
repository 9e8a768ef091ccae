/* xdsh.h - lets another command run xdsh and take its output. */
#pragma once

#include "tools/remote/printer.h"

struct command;

/* Does what "xdsh RANGE TEXT" does, with the flag -l of "command", but hands the nodes'
 * standard output to "capture". Returns the exit status, or -1. */
int xdsh_capture(const struct command *command, const char *range, const char *text,
                 const struct output_capture *capture, struct error *err);
