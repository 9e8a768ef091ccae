#include "tools/output/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/noderange/noderange.h"
#include "engine/node_buckets.h"

long terminal_control_code(const char *bytes, size_t size)
{
    static const struct {
        long first, last;
    } controls[] = {
        { 0x00, 0x1f },     /* C0 */
        { 0x7f, 0x9f },     /* DEL and C1 */
        { 0x061c, 0x061c }, /* the Arabic letter mark */
        { 0x200e, 0x200f }, /* the marks of direction */
        { 0x2028, 0x202e }, /* line and paragraph separators, embeddings and overrides */
        { 0x2066, 0x206f }, /* isolates, and the deprecated controls of mirroring and shaping */
    };
    long code;

    if (!size)
        return -1;
    code = (unsigned char)bytes[0] & (size == 1 ? 0x7f : 0x7f >> size);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (bytes[i] & 0x3f);
    for (size_t i = 0; i < ARRAY_LENGTH(controls) && code >= controls[i].first; i++)
        if (code <= controls[i].last)
            return code;
    return -1;
}

void terminal_add_sanitized(struct buffer *text, const char *bytes, size_t length)
{
    while (length) {
        size_t size = text_utf8_length(bytes, length);
        unsigned char first = (unsigned char)bytes[0];
        bool control = first != '\t' && terminal_control_code(bytes, size) >= 0;

        if (!size || control) {
            buffer_printf(text, "\\x%02x", first);
            size = 1;
        } else {
            buffer_add(text, bytes, size);
        }
        bytes += size;
        length -= size;
    }
}

void terminal_add_escaped(struct buffer *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n\t");

        terminal_add_sanitized(out, text, length);
        text += length;
        if (*text)
            buffer_add_text(out, *text++ == '\n' ? "\\n" : "\\t");
    }
}

struct stream_filter {
    int fd;
    FILE *stream;
    bool is_open;       /* true while terminal_write_raw() bypasses the filter */
    struct buffer held; /* the start of a UTF-8 character that is not yet complete */
};

static struct stream_filter filters[] = { { STDOUT_FILENO }, { STDERR_FILENO } };

static size_t unfinished_length(const struct buffer *text)
{
    for (size_t length = 1; length < 4 && length <= text->length; length++) {
        unsigned char byte = (unsigned char)text->data[text->length - length];

        if ((byte & 0xc0) != 0x80)
            return length < (byte >= 0xf0   ? 4U
                             : byte >= 0xe0 ? 3U
                             : byte >= 0xc0 ? 2U
                                            : 0)
                       ? length
                       : 0;
    }
    return 0;
}

static ssize_t write_guarded(void *cookie, const char *bytes, size_t length)
{
    struct stream_filter *filter = cookie;
    struct buffer out = { 0 };
    size_t ready;
    int result;

    if (filter->is_open)
        return file_write_all(filter->fd, bytes, length) < 0 ? 0 : (ssize_t)length;
    buffer_add(&filter->held, bytes, length);
    ready = filter->held.length - unfinished_length(&filter->held);
    for (size_t at = 0; at < ready;) {
        const char *line = filter->held.data + at, *newline = memchr(line, '\n', ready - at);
        size_t size = newline ? (size_t)(newline - line) : ready - at;

        terminal_add_sanitized(&out, line, size);
        buffer_add(&out, "\n", newline != NULL);
        at += size + 1;
    }
    buffer_drop_front(&filter->held, ready);
    result = file_write_all(filter->fd, out.data, out.length);
    buffer_free(&out);
    return result < 0 ? 0 : (ssize_t)length;
}

int terminal_sanitize_streams(struct error *err)
{
    FILE **streams[] = { &stdout, &stderr };

    for (size_t i = 0; i < ARRAY_LENGTH(filters); i++) {
        if (!isatty(filters[i].fd))
            continue;
        filters[i].stream =
            fopencookie(&filters[i], "w", (cookie_io_functions_t){ .write = write_guarded });
        if (!filters[i].stream ||
            setvbuf(filters[i].stream, NULL, streams[i] == &stdout ? _IOLBF : _IONBF, 0) != 0)
            return error_errno(err, "cannot set up the terminal");
        *streams[i] = filters[i].stream;
    }
    return 0;
}

/* Returns the file descriptor behind stdout or stderr. fileno() does not work on a sanitizing
 * stream. */
static int terminal_descriptor(FILE *stream)
{
    return stream == stderr ? STDERR_FILENO : STDOUT_FILENO;
}

/* Write errors are left in the stream, which main() checks. */
void terminal_write_raw(FILE *stream, const char *text)
{
    struct stream_filter *filter = &filters[stream == stderr];

    if (filter->stream)
        fflush(stream);
    filter->is_open = true;
    fputs(text, stream);
    if (filter->stream)
        fflush(stream);
    filter->is_open = false;
}

void terminal_say(FILE *stream, const char *format, ...)
{
    struct buffer line = { 0 };
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    terminal_add_sanitized(&line, text, strlen(text));
    buffer_add_char(&line, '\n');
    fwrite(line.data, 1, line.length, stream);
    buffer_free(&line);
    free(text);
}

bool terminal_is_live(FILE *stream)
{
    return isatty(terminal_descriptor(stream)) && !text_equal(getenv("TERM"), "dumb");
}

bool terminal_has_colour(FILE *stream)
{
    return terminal_is_live(stream) && !text_is_set(getenv("NO_COLOR"));
}

int terminal_width(FILE *stream)
{
    struct winsize window = { 0 };

    return ioctl(terminal_descriptor(stream), TIOCGWINSZ, &window) == 0 && window.ws_col
               ? window.ws_col
               : 80;
}

void terminal_paint(FILE *stream, const char *result, const char *text)
{
    static const struct {
        const char *result, *colour;
    } colours[] = {
        { "unchanged", "\033[32m" },   { "changed", "\033[33m" }, { "failed", "\033[1;31m" },
        { "unreachable", "\033[31m" }, { "skipped", "\033[36m" },
    };
    bool wanted = terminal_has_colour(stream);

    for (size_t i = 0; wanted && i < ARRAY_LENGTH(colours); i++) {
        if (text_equal(result, colours[i].result)) {
            terminal_write_raw(stream, colours[i].colour);
            fputs(text, stream);
            terminal_write_raw(stream, "\033[m");
            return;
        }
    }
    fputs(text, stream);
}

void terminal_say_buckets(const struct node_bucket *buckets, const char *indent, FILE *stream)
{
    for (const struct node_bucket *bucket = buckets; bucket; bucket = bucket->hh.next) {
        char *range = noderange_fold(&bucket->nodes);

        terminal_say(stream, "%s%s: %s", indent, range, bucket->key);
        free(range);
    }
}
