/* xcat_log.h - writes /var/log/xcat/xcat.log, where administrators and scripts expect the output of
 * postscripts.
 *
 * The run record has the same output, so a failure to write the log is ignored. */
#pragma once

#include "common/wire/event.h"

struct log {
    int fd;      /* This is -1 if nothing is logged. */
    size_t room; /* The current script may still add this many bytes. */
    bool mid_line;
};

struct log log_open(void);

/* Logs a START, OUTPUT or FINISH event of the named script, and ignores other events. */
void log_event(struct log *log, const char *name, const struct event *event);
void log_close(struct log *log);
