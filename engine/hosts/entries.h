/* entries.h - computes the lines that makehosts writes to a hosts file for a set of nodes.
 *
 * A node gets a line for its ip, for each of its otherinterfaces and for each address in nicips.
 * The lines match xCAT's, including their whitespace. hostsfile.h merges them into the file. */
#pragma once

#include "common/address.h"
#include "db/objects/object.h"

struct hosts_style {
    bool long_name_first, aliases_first, qualified_aliases;
    bool link_local;  /* derive the main address from the MAC address */
    bool removing;    /* for removal, so conflicts are not errors */
    const char *file; /* the hosts file, where site.master is looked up if it is a name */
};

struct host_entry {
    struct address address;
    const char *short_name, *long_name; /* long_name may be NULL */
    const char *line;                   /* without the newline */
    const char *node;
    bool shares_address; /* Another host has the address too. This happens only in a removal. */
};

/* The lines, and the errors found while making them. A zeroed struct is an empty list. */
struct host_entries {
    struct host_entry *items;
    size_t count;
    struct {
        struct host_fault {
            const char *node, *text;
            enum { HOST_FAULT_ADDRESS, HOST_FAULT_NAME, HOST_FAULT_SHARED_NAME } kind;
        } * items;
        size_t count;
    } faults;
    struct pool pool;
};

/* Adds the nodes' lines to *entries: first those for ip and otherinterfaces, then those for NICs.
 * An address that cannot have a line, or an alias that is already the name of another address, is
 * left out and described in entries->faults; the function still returns 0. Returns -1 if the
 * definitions cannot be read. Call host_entries_free() in either case. */
int host_entries_make(struct db *db, const struct strlist *nodes, const struct hosts_style *style,
                      struct host_entries *entries, struct error *err);
void host_entries_free(struct host_entries *entries);
