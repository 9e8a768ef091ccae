/* address.h - parses, formats and compares IPv4 and IPv6 addresses and subnets, as they are written
 * in xCAT's tables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

#include "common/error.h"

/* The struct has no padding and unused bytes are zero, so it can be used as a hash key. */
struct address {
    unsigned char version; /* 4 or 6; 0 for none */
    unsigned char bytes[16];
};

/* An address and a prefix length. The host bits are kept, so it also describes an interface. */
struct subnet {
    struct address address;
    unsigned char prefix;
};

struct address_text {
    char text[52];
};

/* Parses an address strictly. Forms such as 10.0.0.07 and 10.1 are refused, since programs disagree
 * on what they mean. */
int address_parse(const char *text, struct address *address, struct error *err);

bool address_equal(const struct address *a, const struct address *b);
size_t address_size(const struct address *address); /* 4 or 16 */

/* Fills *peer with the address and port, and returns the length to pass to connect(). */
socklen_t address_to_socket(const struct address *address, int port, struct sockaddr_storage *peer);

/* Extracts the address and port from an AF_INET or AF_INET6 socket address. "port" may be NULL. */
struct address address_from_socket(const struct sockaddr *peer, int *port);

/* These return the text by value, so it is valid until the end of the full expression, as in
 * printf("%s", address_text(a).text). */
struct address_text address_text(const struct address *address);
struct address_text subnet_text(const struct subnet *subnet);

/* Converts a mask, written as 255.255.0.0, /16 or 16, to a prefix length. */
int mask_parse(const char *text, unsigned char *prefix, struct error *err);

/* Parses xCAT's net and mask columns. "net" is "default" or an address with an optional /LENGTH.
 * "mask" may be NULL if "net" gives the length. */
int subnet_parse(const char *net, const char *mask, struct subnet *subnet, struct error *err);

bool subnet_equal(const struct subnet *a, const struct subnet *b);
bool subnet_contains(const struct subnet *subnet, const struct address *address);
bool subnet_overlaps(const struct subnet *a, const struct subnet *b);
/* These return the subnet's address with all host bits cleared, or all set. */
struct address subnet_first(const struct subnet *subnet);
struct address subnet_last(const struct subnet *subnet);

struct endpoint {
    struct address address;
    int port;
};

/* Parses ADDRESS, ADDRESS:PORT or [ADDRESS]:PORT. Host names are not accepted. */
int endpoint_parse(const char *text, int default_port, struct endpoint *endpoint,
                   struct error *err);
