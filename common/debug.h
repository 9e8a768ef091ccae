/* debug.h - the debug log, which -V turns on.
 *
 * Administrators paste this log into bug reports, so it must never hold a secret. Do not log job
 * variables, script arguments, commands that the user typed, file content or program output. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "common/error.h"

/* Sends the log to the stream, or turns it off if that is NULL. Call this before any thread starts.
 */
void debug_enable(FILE *stream);

/* Test this first where the arguments of debug_log() cost something to compute. */
bool debug_is_on(void);

/* Writes one line, "debug HH:MM:SS.mmm TEXT", if the log is on. Bytes that are not printable ASCII
 * are written as \xNN, so text from another host cannot forge a line or control the terminal.
 * Any thread may call this. It does not change errno. */
void debug_log(const char *format, ...) PRINTF_LIKE(1, 2);
