/* nm_store.h - NetworkManager's profiles, as nmcli shows them. Names may hold blanks and repeat, so
 * a profile is known by its UUID. */
#pragma once

#include "common/wire/job.h"

struct nm_connection {
    struct pairs properties;
    struct strlist devices; /* on which it is active */
    bool in_memory;
};

/* All zero is empty. */
struct nm_store {
    struct nm_connection *items;
    size_t count;
};

/* Free *store after a failure too. */
int nm_store_read(struct nm_store *store, double deadline, struct error *err);
void nm_store_free(struct nm_store *store);

/* As nmcli takes it back: "" if it is unset. */
const char *nm_get(const struct nm_connection *connection, const char *property);

/* Whether NetworkManager only made it up, to describe a link that it leaves to others. */
bool nm_is_description(const struct nm_connection *connection);

/* Whether Railyard made it, or has taken it over: it is named for its own link. */
bool nm_is_ours(const struct nm_connection *connection);

/* Whether it comes up on every link that it matches. */
bool nm_serves_many(const struct nm_connection *connection);

/* Whether the property means that value. The order of its parts counts only for DNS. */
bool nm_has(const struct nm_connection *connection, const char *property, const char *value);

/* Whether the list has that entry. */
bool nm_lists(const char *list, const char *entry);
