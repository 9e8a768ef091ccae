/* host.h - parses and validates a host's name, and the values of its attributes mac and
 * otherinterfaces. */
#pragma once

#include "common/address.h"

/* Accepts only letters, digits and "_.-", which are safe in a hosts file, in a file name and in a
 * noderange. */
int host_name_validate(const char *name, struct error *err);

struct mac {
    unsigned char length; /* 6, or 8, 9 or 20 for InfiniBand; unused bytes are zero */
    unsigned char bytes[20];
};

/* Parses one entry of the mac attribute: MAC or MAC!NAME. */
int mac_parse(const char *entry, struct mac *mac, struct error *err);

/* Parses one entry of otherinterfaces: NAME:ADDRESS, NAME!ADDRESS or ADDRESS. *name_length is 0 if
 * there is no name. */
int other_interface_parse(const char *entry, size_t *name_length, struct address *address,
                          struct error *err);
