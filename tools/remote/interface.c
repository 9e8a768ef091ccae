#include "tools/remote/interface.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"
#include "engine/hosts/entries.h"
#include "engine/resolve/routable_address.h"

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct host_entry *)a)->short_name,
                  ((const struct host_entry *)b)->short_name);
}

/* "entries" must be sorted. The result has version 0 if the name is unknown. */
static struct address address_of(const char *name, const struct host_entries *entries,
                                 struct hosts_index *index)
{
    const struct host_entry *entry =
        entries->count ? bsearch(&(struct host_entry){ .short_name = name }, entries->items,
                                 entries->count, sizeof(*entry), compare_entries)
                       : NULL;

    return entry ? entry->address : routable_address(index, name);
}

static void readdress(struct target *target, const char *node, const char *interface,
                      const struct host_entries *entries, struct hosts_index *index)
{
    const char *conflict = pairs_get(&target->conflicts, interface);
    char *name = xasprintf("%s-%s", node, interface);
    struct address address = conflict ? (struct address){ 0 } : address_of(name, entries, index);

    if (conflict) {
        target->fault = xasprintf("%s: %s", interface, conflict);
    } else if (!address.version) {
        target->fault = xasprintf("%s has no address; set nicips.%s", name, interface);
    } else {
        free(target->address);
        target->address = xstrdup(address_text(&address).text);
    }
    free(name);
}

int interface_readdress(struct targets *targets, const char *state_dir, const char *interface,
                        struct error *err)
{
    struct host_entries entries = { 0 };
    struct hosts_index *index;
    struct db *db;
    int result;

    if (!nic_name_is_valid(interface))
        return error_set(err, ERR_USAGE, "-i: '%.100s' cannot name an interface", interface);
    db = db_open(state_dir, DB_READ, err);
    if (!db)
        return -1;
    result = host_entries_make(db, &targets->nodes, &(struct hosts_style){ 0 }, &entries, err);
    db_close(db);
    if (entries.count)
        qsort(entries.items, entries.count, sizeof(*entries.items), compare_entries);
    index = hosts_index_create("/etc/hosts");
    for (size_t i = 0; result == 0 && i < targets->nodes.count; i++)
        if (!targets->items[i].fault)
            readdress(&targets->items[i], targets->nodes.items[i], interface, &entries, index);
    hosts_index_free(index);
    host_entries_free(&entries);
    return result;
}
