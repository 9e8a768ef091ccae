/* xcat_log.h - /var/log/xcat/xcat.log, where administrators and scripts expect a run's lines.
 * The run record has them too, so a log that cannot be written stops nothing. */
#pragma once

#include "common/wire/event.h"

struct log {
    int fd;      /* -1: nothing is logged */
    size_t room; /* what the current script may still add */
    bool mid_line;
};

struct log log_open(void);

/* Takes the START, OUTPUT and FINISH events of the script with that name. */
void log_event(struct log *log, const char *name, const struct event *event);
void log_close(struct log *log);
