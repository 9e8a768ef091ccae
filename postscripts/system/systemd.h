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

/* Returns true if a shutdown or reboot has begun or is scheduled. If systemd does not answer it may
 * have exited already, and the value of "suspected" is returned. */
bool systemd_is_going_down(bool suspected);
