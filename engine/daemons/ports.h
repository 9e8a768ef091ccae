/* ports.h - finds out which programs listen on a port of this host, so that an error can name the
 * one that is in the way. */
#pragma once

#include "common/address.h"
#include "common/strlist.h"

enum { DNS_PORT = 53, DHCP_PORT = 67, TFTP_PORT = 69 };

/* Stands for a program whose name only root could find out. */
#define PORT_HOLDER_UNKNOWN "an unknown program"

/* Appends the names of the programs that listen on the port, either at this IPv4 address or at all
 * addresses. "protocol" is "tcp" or "udp". */
void port_holders(const char *protocol, const struct address *address, unsigned long port,
                  struct strlist *programs);

/* Fails if any program other than "expected" listens there. The message names the programs. */
int port_require_free(const char *protocol, const struct address *address, unsigned long port,
                      const char *expected, struct error *err);
