#include "db/input/input.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

static int from_utf16(struct input *input, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t left = input->text.length, size = left / 2 * 3 + 1, room = size - 1;
    char *in = input->text.data, *text, *out;
    int result = 0;

    if ((intptr_t)converter == -1)
        return error_errno(err, "%s: cannot read UTF-16", input->name);
    out = text = xcalloc(size, 1);
    if (iconv(converter, &in, &left, &out, &room) == (size_t)-1)
        result = error_set(err, ERR_INPUT, "%s: invalid UTF-16 at byte %zu", input->name,
                           input->text.length - left);
    iconv_close(converter);
    buffer_free(&input->text);
    input->text = (struct buffer){ text, (size_t)(out - text), size };
    return result;
}

/* Normalizes line endings and removes byte-order marks. A mark may start any line, because
 * concatenated files each bring one. */
static int tidy_lines(struct input *input, struct error *err)
{
    const char *in = buffer_text(&input->text), *end = in + input->text.length;
    size_t length = 0;

    for (size_t line = 1; in < end;) {
        size_t size, ends;

        in = text_skip_bom(in);
        size = strcspn(in, "\r\n");
        memmove(input->text.data + length, in, size);
        length += size;
        in += size;
        if (in == end)
            break;
        if (!*in)
            return error_set(err, ERR_INPUT,
                             "%s:%zu: it holds a NUL byte; save the file as UTF-8 text",
                             input->name, line);
        size = strspn(in, "\r");
        ends = in[size] == '\n' ? 1 : size;
        in += size + (in[size] == '\n');
        memset(input->text.data + length, '\n', ends);
        length += ends;
        line += ends;
    }
    buffer_truncate(&input->text, length);
    if (length && input->text.data[length - 1] != '\n')
        buffer_add_char(&input->text, '\n');
    return 0;
}

static int decode(struct input *input, struct error *err)
{
    const char *text = buffer_text(&input->text);

    if ((text_starts_with(text, "\xff\xfe") || text_starts_with(text, "\xfe\xff")) &&
        from_utf16(input, err) < 0)
        return -1;
    return tidy_lines(input, err);
}

int input_read(struct input *input, const char *path, struct error *err)
{
    int result;

    *input = (struct input){ .name = xstrdup(path ? path : "standard input") };
    if (path)
        result = file_read(path, FILE_INPUT_LIMIT, &input->text, err);
    else
        result = file_read_fd(STDIN_FILENO, input->name, FILE_INPUT_LIMIT, &input->text, err);
    return result < 0 ? -1 : decode(input, err);
}

void input_free(struct input *input)
{
    free(input->name);
    buffer_free(&input->text);
    *input = (struct input){ 0 };
}

char *input_line(struct input *input)
{
    char *line, *end;

    if (input->next >= input->text.length)
        return NULL;
    line = input->text.data + input->next;
    end = strchrnul(line, '\n');
    *end = '\0';
    input->next += (size_t)(end - line) + 1;
    input->line++;
    return line;
}
