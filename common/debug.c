/* debug.c - see debug.h. */
#include "common/debug.h"

#include <errno.h>
#include <stdarg.h>
#include <time.h>

#include "common/buffer.h"

enum { TEXT_MAX = 2048 };

static FILE *log_stream;

void debug_enable(FILE *stream)
{
    log_stream = stream;
}

bool debug_is_on(void)
{
    return log_stream != NULL;
}

static void add_time(struct buffer *line)
{
    struct timespec now;
    struct tm local;

    if (clock_gettime(CLOCK_REALTIME, &now) < 0 || !localtime_r(&now.tv_sec, &local))
        buffer_add_text(line, "??:??:??.??? ");
    else
        buffer_printf(line, "%02d:%02d:%02d.%03ld ", local.tm_hour, local.tm_min, local.tm_sec,
                      now.tv_nsec / 1000000);
}

static void add_escaped(struct buffer *line, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at > '~')
            buffer_printf(line, "\\x%02x", *at);
        else
            buffer_add_char(line, (char)*at);
    }
}

void debug_log(const char *format, ...)
{
    if (!log_stream)
        return;

    int saved_errno = errno;
    struct buffer line = { 0 };
    char text[TEXT_MAX];
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    buffer_add_text(&line, "debug ");
    add_time(&line);
    add_escaped(&line, length < 0 ? format : text);
    buffer_add_text(&line, length >= TEXT_MAX ? "...\n" : "\n");
    /* One call holds the stream's lock for the whole line, so threads do not mix their lines.
     * A log that cannot be written must not fail the work that it describes. */
    if (fwrite(line.data, 1, line.length, log_stream) == line.length)
        (void)fflush(log_stream);
    buffer_free(&line);
    errno = saved_errno;
}
