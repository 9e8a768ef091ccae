#include "common/call.h"

#include <string.h>

#include "common/text.h"

bool call_parse(const char *line, size_t length, struct boot_id *id)
{
    size_t start = strlen(CALL_GREETING), end = start + BOOT_ID_LENGTH;

    if (length < end || memcmp(line, CALL_GREETING, start) != 0 ||
        (length > end && line[end] != ' '))
        return false;
    *id = (struct boot_id){ 0 };
    memcpy(id->text, line + start, BOOT_ID_LENGTH);
    return strspn(id->text, TEXT_DIGITS "abcdef-") == BOOT_ID_LENGTH;
}

int endpoint_parse(const char *text, int default_port, struct endpoint *endpoint, struct error *err)
{
    const char *colon = strrchr(text, ':'), *bracket = *text == '[' ? strchr(text, ']') : NULL;
    bool has_port = bracket ? bracket[1] : colon && colon == strchr(text, ':');
    const char *start = bracket ? text + 1 : text;
    const char *end = bracket ? bracket : has_port ? colon : text + strlen(text);
    char *address = xstrndup(start, (size_t)(end - start));
    unsigned long port = (unsigned long)default_port;
    int result = address_parse(address, &endpoint->address, err);

    free(address);
    if (result == 0 && has_port &&
        (!colon || colon != end + (bracket != NULL) || !text_to_number(colon + 1, 1, 65535, &port)))
        return error_set(err, ERR_INPUT, "'%.100s' does not end in a port from 1 to 65535", text);
    endpoint->port = (int)port;
    return result;
}
