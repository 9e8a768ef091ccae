#include "common/shebang.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/file.h"
#include "common/text.h"

#define BLANKS " \t"

static void split_line(const char *line, struct strlist *words)
{
    const char *name = line + strspn(line, BLANKS), *argument = name + strcspn(name, BLANKS);
    size_t length;

    if (!*name)
        return;
    strlist_add_owned(words, xstrndup(name, (size_t)(argument - name)));
    argument += strspn(argument, BLANKS);
    length = strlen(argument);
    while (length && strchr(BLANKS, argument[length - 1]))
        length--;
    if (length)
        strlist_add_owned(words, xstrndup(argument, length));
}

bool shebang_parse(const char *bytes, size_t length, struct strlist *words)
{
    char start[SHEBANG_LIMIT] = "";

    memcpy(start, bytes, length < sizeof(start) ? length : sizeof(start) - 1);
    start[strcspn(start, "\n")] = '\0';
    if (text_starts_with(start, "#!"))
        split_line(start + strlen("#!"), words);
    return !text_starts_with(start, ELFMAG);
}

bool shebang_read(const char *path, struct strlist *words)
{
    char start[SHEBANG_LIMIT];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof(start));

    file_close(&fd);
    return length >= 0 && shebang_parse(start, (size_t)length, words);
}
