#include "common/address.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"

static const char *ipv4_error(const char *text)
{
    for (const char *part = text; part; part = strchr(part, '.')) {
        part += *part == '.';
        if (part[0] == '0' && strspn(part, TEXT_DIGITS) > 1)
            return "a number in it starts with 0, which some programs read as octal";
    }
    if (strchr(text, '/'))
        return "leave out the /LENGTH; the mask comes from the network";
    return "expected four numbers from 0 to 255, joined by dots";
}

int address_parse(const char *text, struct address *address, struct error *err)
{
    bool ipv6 = strchr(text, ':');

    *address = (struct address){ 0 };
    if (inet_pton(ipv6 ? AF_INET6 : AF_INET, text, address->bytes) == 1) {
        address->version = ipv6 ? 6 : 4;
        return 0;
    }
    if (ipv6)
        return error_set(err, ERR_INPUT, "'%.100s' is not an IPv6 address", text);
    return error_set(err, ERR_INPUT, "'%.100s' is not an IP address: %s", text, ipv4_error(text));
}

bool address_equal(const struct address *a, const struct address *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

size_t address_size(const struct address *address)
{
    return address->version == 6 ? 16 : 4;
}

socklen_t address_to_socket(const struct address *address, int port, struct sockaddr_storage *peer)
{
    struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };
    struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = ipv4.sin_port };
    bool six = address->version == 6;
    socklen_t size = six ? sizeof(ipv6) : sizeof(ipv4);

    memcpy(six ? (void *)&ipv6.sin6_addr : &ipv4.sin_addr, address->bytes, address_size(address));
    memcpy(peer, six ? (void *)&ipv6 : &ipv4, size);
    return size;
}

struct address address_from_socket(const struct sockaddr *peer, int *port)
{
    struct address address = { peer->sa_family == AF_INET6 ? 6 : 4 };
    size_t offset = address.version == 6 ? offsetof(struct sockaddr_in6, sin6_addr)
                                         : offsetof(struct sockaddr_in, sin_addr);
    in_port_t raw; /* at the same offset in both structs */

    memcpy(address.bytes, (const char *)peer + offset, address_size(&address));
    memcpy(&raw, (const char *)peer + offsetof(struct sockaddr_in, sin_port), sizeof(raw));
    if (port)
        *port = ntohs(raw);
    return address;
}

struct address_text address_text(const struct address *address)
{
    struct address_text out;

    if (!inet_ntop(address->version == 6 ? AF_INET6 : AF_INET, address->bytes, out.text,
                   sizeof(out.text)))
        out.text[0] = '\0';
    return out;
}

struct address_text subnet_text(const struct subnet *subnet)
{
    struct address_text out = address_text(&subnet->address);
    size_t length = strlen(out.text);

    snprintf(out.text + length, sizeof(out.text) - length, "/%u", subnet->prefix);
    return out;
}

static bool bit_is_set(const struct address *address, size_t bit)
{
    return address->bytes[bit / 8] & (0x80 >> bit % 8);
}

int mask_parse(const char *text, unsigned char *prefix, struct error *err)
{
    struct address mask;
    unsigned long length;
    size_t bits;

    if (text_to_number(text + (*text == '/'), 0, 128, &length)) {
        *prefix = (unsigned char)length;
        return 0;
    }
    if (address_parse(text, &mask, err) < 0)
        return error_set(err, ERR_INPUT, "'%.100s' is not a mask such as 255.255.0.0 or /64", text);
    bits = 8 * address_size(&mask);
    for (length = 0; length < bits && bit_is_set(&mask, length);)
        length++;
    for (size_t bit = length; bit < bits; bit++)
        if (bit_is_set(&mask, bit))
            return error_set(err, ERR_INPUT, "'%s' is not a mask: its one bits have a gap", text);
    *prefix = (unsigned char)length;
    return 0;
}

int subnet_parse(const char *net, const char *mask, struct subnet *subnet, struct error *err)
{
    const char *slash = strchr(net, '/');
    char *host;
    unsigned char prefix = 0;
    int result;

    *subnet = (struct subnet){ .address.version = 4 };
    if (text_equal(net, "default"))
        return 0;
    host = xstrndup(net, strcspn(net, "/"));
    result = address_parse(host, &subnet->address, err);
    free(host);
    if (result < 0 || (slash && mask_parse(slash, &subnet->prefix, err) < 0))
        return -1;
    if (text_is_set(mask)) {
        if (mask_parse(mask, &prefix, err) < 0)
            return -1;
        if (slash && prefix != subnet->prefix)
            return error_set(err, ERR_INPUT, "net %s and mask %s give different lengths", net,
                             mask);
        if (subnet->address.version == 6 && strchr(mask, '.'))
            return error_set(err, ERR_INPUT, "%s is IPv6, so its mask is a length such as /64",
                             net);
        subnet->prefix = prefix;
    } else if (!slash) {
        return error_set(err, ERR_INPUT, "net %s has no mask", net);
    }
    if (subnet->prefix > 8 * address_size(&subnet->address))
        return error_set(err, ERR_INPUT, "/%u is too long for the IPv4 net %s", subnet->prefix,
                         net);
    return 0;
}

static struct address with_host_bits(const struct subnet *subnet, bool set)
{
    struct address address = subnet->address;

    for (size_t i = subnet->prefix / 8U; i < address_size(&address); i++) {
        unsigned host = i == subnet->prefix / 8U ? 0xffU >> subnet->prefix % 8 : 0xffU;

        address.bytes[i] =
            (unsigned char)(set ? address.bytes[i] | host : address.bytes[i] & ~host);
    }
    return address;
}

struct address subnet_first(const struct subnet *subnet)
{
    return with_host_bits(subnet, false);
}

struct address subnet_last(const struct subnet *subnet)
{
    return with_host_bits(subnet, true);
}

bool subnet_equal(const struct subnet *a, const struct subnet *b)
{
    return a->prefix == b->prefix && address_equal(&a->address, &b->address);
}

bool subnet_contains(const struct subnet *subnet, const struct address *address)
{
    size_t whole = subnet->prefix / 8U, bits = subnet->prefix % 8U;

    return subnet->address.version == address->version &&
           memcmp(subnet->address.bytes, address->bytes, whole) == 0 &&
           (!bits || !((subnet->address.bytes[whole] ^ address->bytes[whole]) >> (8 - bits)));
}

bool subnet_overlaps(const struct subnet *a, const struct subnet *b)
{
    return subnet_contains(a, &b->address) || subnet_contains(b, &a->address);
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
