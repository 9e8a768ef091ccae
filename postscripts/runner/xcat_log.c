#include "postscripts/runner/xcat_log.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/file.h"
#include "common/file_label.h"

#define DIRECTORY "/var/log/xcat"
#define LOG DIRECTORY "/xcat.log"

/* The log is limited in size, because on a diskless node it takes memory. */
enum { SCRIPT_SHARE = 1 << 20, LONGEST_LOG = 16 << 20 };

struct log log_open(void)
{
    struct log log = { -1 };
    struct error unlogged;
    struct stat old;

    if (file_make_dir(DIRECTORY, 0755, &unlogged) < 0 ||
        (lstat(LOG, &old) == 0 && old.st_size > LONGEST_LOG && rename(LOG, LOG ".old") < 0))
        return log;
    log.fd =
        labelled_openat(AT_FDCWD, LOG, NULL,
                        O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (log.fd >= 0 && fchmod(log.fd, 0600) < 0)
        log_close(&log);
    return log;
}

static void add(struct log *log, const char *bytes, size_t length)
{
    if (!length)
        return;
    log->mid_line = bytes[length - 1] != '\n';
    if (log->fd >= 0 && file_write_all(log->fd, bytes, length) < 0)
        log_close(log);
}

static void add_heading(struct log *log, const char *name, const struct event *event)
{
    struct buffer line = { 0 };
    time_t now = time(NULL);
    char date[64] = "";
    struct tm local;

    if (localtime_r(&now, &local))
        (void)strftime(date, sizeof(date), "%a %b %e %T %Z %Y", &local);
    buffer_printf(&line, "%s%s [info]: xcat.updatenode.postscript: ", log->mid_line ? "\n" : "",
                  date);
    if (event->kind == EVENT_START)
        buffer_printf(&line, "postscript start..: %s\n", name);
    else
        buffer_printf(&line, "postscript end...: %s return with %d%s\n", name, event->code,
                      log->room ? "" : " (its output was cut at 1 MiB)");
    add(log, line.data, line.length);
    buffer_free(&line);
}

void log_event(struct log *log, const char *name, const struct event *event)
{
    if (event->kind == EVENT_OUTPUT) {
        size_t length = event->length < log->room ? event->length : log->room;

        add(log, event->bytes, length);
        log->room -= length;
    } else if (log->fd >= 0 && (event->kind == EVENT_START || event->kind == EVENT_FINISH)) {
        add_heading(log, name, event);
        log->room = SCRIPT_SHARE;
    }
}

void log_close(struct log *log)
{
    if (log->fd >= 0)
        close(log->fd);
    log->fd = -1;
}
