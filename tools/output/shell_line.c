#include "tools/output/shell_line.h"

#include <string.h>

#include "common/text.h"

enum { LONGEST_LINE = 64 << 10 };

void shell_line_add_word(struct buffer *line, const char *word)
{
    char *quoted = text_shell_word(word);
    bool is_plain = *word && !word[strspn(word, TEXT_LETTERS TEXT_DIGITS "_.,:=+-/@%^")];

    buffer_printf(line, " %s", is_plain ? word : quoted);
    free(quoted);
}

char *shell_line_of(int argc, char *const *argv)
{
    struct buffer line = { 0 };

    for (int i = 0; i < argc && line.length <= LONGEST_LINE; i++) {
        if (i)
            shell_line_add_word(&line, argv[i]);
        else
            buffer_add_text(&line, basename(argv[i]));
    }
    if (line.length > LONGEST_LINE) {
        buffer_truncate(&line, LONGEST_LINE);
        buffer_add_text(&line, " [the rest was not kept]");
    }
    return buffer_take(&line);
}
