/* host.h - a host's name, MACs and further interfaces, as its attributes spell them. */
#pragma once

#include "common/address.h"

/* Letters, digits and "_.-": safe in a hosts file, a file's name and a noderange. */
int host_name_validate(const char *name, struct error *err);

struct mac {
    unsigned char length; /* 6, or 8 or 20 for InfiniBand; unused bytes are zero */
    unsigned char bytes[20];
};

/* One entry of the mac attribute: MAC or MAC!NAME. */
int mac_parse(const char *entry, struct mac *mac, struct error *err);

/* One entry of otherinterfaces: NAME:ADDRESS, NAME!ADDRESS or ADDRESS. *name_length may be 0. */
int other_interface_parse(const char *entry, size_t *name_length, struct address *address,
                          struct error *err);
