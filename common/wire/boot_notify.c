#include "common/wire/boot_notify.h"

#include <string.h>

#include "common/text.h"

bool boot_notify_parse(const char *line, size_t length, struct boot_id *id)
{
    size_t start = strlen(NOTIFY_GREETING), end = start + BOOT_ID_LENGTH;

    if (length < end || memcmp(line, NOTIFY_GREETING, start) != 0 ||
        (length > end && line[end] != ' '))
        return false;
    *id = (struct boot_id){ 0 };
    memcpy(id->text, line + start, BOOT_ID_LENGTH);
    return strspn(id->text, TEXT_DIGITS "abcdef-") == BOOT_ID_LENGTH;
}
