#include "postscripts/network/netlink/attributes.h"

#include <string.h>

#include "common/text.h"

struct nlattr *attr_find(const struct nlattr *nest, int type)
{
    return nest ? nla_find(nla_data(nest), nla_len(nest), type) : NULL;
}

unsigned attr_number(const struct nlattr *attribute)
{
    int size = attribute ? nla_len(attribute) : 0;

    return size >= 4   ? nla_get_u32(attribute)
           : size == 2 ? nla_get_u16(attribute)
           : size == 1 ? nla_get_u8(attribute)
                       : 0;
}

void attr_put(struct nl_msg *request, int type, const void *bytes, size_t size)
{
    if (nla_put(request, type, (int)size, bytes) < 0)
        out_of_memory();
}

void attr_put_short(struct nl_msg *request, int type, unsigned number)
{
    attr_put(request, type, &(uint16_t){ (uint16_t)number }, sizeof(uint16_t));
}

void attr_put_number(struct nl_msg *request, int type, uint32_t number)
{
    attr_put(request, type, &number, sizeof(number));
}

void attr_put_text(struct nl_msg *request, int type, const char *text)
{
    attr_put(request, type, text, strlen(text) + 1);
}

void attr_put_address(struct nl_msg *request, int type, const struct address *address)
{
    if (address->version)
        attr_put(request, type, address->bytes, address_size(address));
}

struct nlattr *attr_nest(struct nl_msg *request, int type)
{
    struct nlattr *nest = nla_nest_start(request, type);

    if (!nest)
        out_of_memory();
    return nest;
}

void attr_end_nest(struct nl_msg *request, struct nlattr *nest)
{
    if (nla_nest_end(request, nest) < 0)
        out_of_memory();
}
