#include "common/agent_install/reboots.h"

#include <string.h>

#include "common/file.h"
#include "common/text.h"

static bool mentions_reboot(const char *bytes, size_t length)
{
    static const char *const words[] = { "reboot", "shutdown -",  "shutdown now", "kexec",
                                         "init 6", "power cycle", "power reset",  "sysrq-trigger" };

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (memmem(bytes, length, words[i], strlen(words[i])))
            return true;
    return false;
}

bool script_may_reboot(const char *dir, const char *name)
{
    char *path = xasprintf("%s/%s", dir, name);
    bool found = mentions_reboot(name, strlen(name));
    struct buffer text = { 0 };
    struct error too_long; /* then only the part read is searched */

    (void)file_read(path, 1 << 20, &text, &too_long);
    for (const char *line = buffer_text(&text); !found && *line; line += strcspn(line, "\n")) {
        line += strspn(line, TEXT_BLANKS);
        found = *line != '#' && mentions_reboot(line, strcspn(line, "\n"));
    }
    buffer_free(&text);
    free(path);
    return found;
}
