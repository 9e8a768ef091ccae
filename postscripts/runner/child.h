/* child.h - one script in a process and session of its own. So a crash or a hang fails only that
 * script, and the end of the SSH connection does not stop it half way. */
#pragma once

#include "postscripts/runner/runner.h"

/* Sends its output to the listener, and fills a FINISH event for the caller to free. */
void child_run(const struct job *job, const struct strlist *words, const struct listener *listener,
               struct event *finish);
