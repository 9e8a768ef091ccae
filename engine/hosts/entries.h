/* entries.h - the lines that nodes should have in a hosts file. */
#pragma once

#include "common/address.h"
#include "db/objects/object.h"

struct hosts_style {
    bool long_name_first, aliases_first, qualified_aliases;
    bool link_local;  /* the main address comes from the MAC */
    bool removing;    /* so an address in conflict is no fault */
    const char *file; /* the hosts file, where site.master is looked up if it is a name */
};

struct host_entry {
    struct address address;
    const char *short_name, *long_name; /* the second may be NULL */
    const char *line;                   /* without its end */
    const char *node;
};

/* All zero is empty. */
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

/* Main and otherinterfaces lines first, then those of NICs. What cannot have a line, and an
 * alias that is another address's name, is left out and added to the faults. */
int host_entries_make(struct db *db, const struct strlist *nodes, const struct hosts_style *style,
                      struct host_entries *entries, struct error *err);
void host_entries_free(struct host_entries *entries);
