/* attributes.h - reads and writes the attributes of netlink messages, on top of libnl.
 *
 * Writing cannot fail: a message has a page to itself, and Railyard's are far smaller. */
#pragma once

#include <netlink/attr.h>
#include <netlink/msg.h>

#include "common/address.h"

/* Finds an attribute inside a nested one. Returns NULL if it is missing, or if "nest" is NULL. */
struct nlattr *attr_find(const struct nlattr *nest, int type);

/* Reads a number of one, two or four bytes. Returns 0 if "attribute" is NULL. */
unsigned attr_number(const struct nlattr *attribute);

void attr_put(struct nl_msg *request, int type, const void *bytes, size_t size);
void attr_put_short(struct nl_msg *request, int type, unsigned number);  /* two bytes */
void attr_put_number(struct nl_msg *request, int type, uint32_t number); /* four bytes */
void attr_put_text(struct nl_msg *request, int type, const char *text);

/* Adds nothing if the address is not set. */
void attr_put_address(struct nl_msg *request, int type, const struct address *address);

/* The attributes that are put between these two calls are nested in one of the given type. */
struct nlattr *attr_nest(struct nl_msg *request, int type);
void attr_end_nest(struct nl_msg *request, struct nlattr *nest);
