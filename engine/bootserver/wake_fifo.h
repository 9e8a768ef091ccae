/* wake_fifo.h - lets "railyard approve" tell the boot server to look at the approvals. The FIFO is
 * in the state directory, and carries no data. */
#pragma once

#include "common/error.h"

/* Creates the FIFO and returns a descriptor that becomes readable at each wake-up, or -1. */
int wake_fifo_listen(const char *state_dir, struct error *err);
void wake_fifo_drain(int fd);

/* Wakes the server. Returns a descriptor on which poll() reports an error once the server has
 * ended, or -1. The error is ERR_NOT_FOUND if no server is running. */
int wake_fifo_call(const char *state_dir, struct error *err);
