#include "db/input/host.h"

#include <string.h>

#include "common/text.h"
#include "db/limits.h"

int host_name_validate(const char *name, struct error *err)
{
    size_t length = strspn(name, TEXT_LETTERS TEXT_DIGITS "_.-");

    if (!length || name[length] || length > LIMIT_NAME || *name == '-' || *name == '.')
        return error_set(err, ERR_INPUT,
                         "'%.100s' is not a host name: use up to %d letters, digits and '_.-', and "
                         "no '.' or '-' in front",
                         name, LIMIT_NAME);
    return 0;
}

int mac_parse(const char *entry, struct mac *mac, struct error *err)
{
    const char *end = strchrnul(entry, '!'), *next = entry;
    bool parted = strcspn(entry, ":-!") < (size_t)(end - entry);

    *mac = (struct mac){ 0 };
    while (mac->length < sizeof(mac->bytes)) {
        size_t digits = strspn(next, TEXT_HEX_DIGITS);
        char pair[3] = "";

        if (!digits || (parted ? digits > 2 : digits < 2))
            break;
        memcpy(pair, next, digits > 2 ? 2 : digits);
        next += strlen(pair);
        mac->bytes[mac->length++] = (unsigned char)strtoul(pair, NULL, 16);
        if (next == end &&
            (mac->length == 6 || mac->length == 8 || mac->length == 9 || mac->length == 20))
            return 0;
        if (parted && *next != ':' && *next != '-')
            break;
        next += parted;
    }
    return error_set(err, ERR_INPUT, "'%.100s' is not a MAC such as 02:00:00:0a:0b:0c", entry);
}

int other_interface_parse(const char *entry, size_t *name_length, struct address *address,
                          struct error *err)
{
    const char *mark = strchr(entry, '!');

    *name_length = 0;
    if (!mark && address_parse(entry, address, err) == 0)
        return 0;
    if (!mark)
        mark = strchr(entry, ':');
    if (!mark)
        return error_set(err, ERR_INPUT, "'%.100s' is not NAME:ADDRESS or -SUFFIX:ADDRESS", entry);
    *name_length = (size_t)(mark - entry);
    return address_parse(mark + 1, address, err);
}
