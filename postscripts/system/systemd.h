/* systemd.h - finds out whether systemd manages the node, and sends it commands through
 * systemctl. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"
#include "common/error.h"

bool systemd_runs(void);
/* Like systemd_runs(), but also requires systemd to be process 1. In a container, /run alone may be
 * systemd's. */
bool systemd_is_first(void);

/* Runs systemctl with the arguments, which end with NULL, and fails unless it exits with 0.
 * "output" may be NULL. */
int systemd_ask(const char *const *arguments, struct buffer *output, struct error *err);

/* Runs systemctl for a request that is safe to repeat, such as a question, and repeats it if it
 * times out, as it may on a node that is busy booting. Returns its exit status and fills the empty
 * *output. A timeout is never returned as a status, because a caller would take it for an answer:
 * it gives -1. The further attempts end within half of the time that is left, so that the caller
 * can still do its work if systemd never answers. */
int systemd_query(const char *const *argv, double deadline, struct buffer *output,
                  struct error *err);

/* Returns true if a shutdown or reboot has begun or is scheduled. If systemd does not answer it may
 * have exited already, and the value of "suspected" is returned. */
bool systemd_is_going_down(bool suspected);
