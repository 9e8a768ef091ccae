/* nm_store.h - reads NetworkManager's profiles through nmcli. A profile is identified by its UUID,
 * because names may contain whitespace and need not be unique. */
#pragma once

#include "common/wire/job.h"

struct nm_connection {
    struct pairs properties;
    struct strlist devices; /* the devices on which it is active */
    bool in_memory;
};

/* A zeroed struct is an empty list. */
struct nm_store {
    struct nm_connection *items;
    size_t count;
};

/* The caller frees *store, even after a failure. */
int nm_store_read(struct nm_store *store, double deadline, struct error *err);
void nm_store_free(struct nm_store *store);

/* Reads the devices instead of the profiles. Each has the properties GENERAL.DEVICE, TYPE, DRIVER,
 * HWADDR and STATE. */
int nm_devices_read(struct nm_store *devices, double deadline, struct error *err);

/* Returns the property's value in a form that nmcli accepts as input, or "" if it is not set. */
const char *nm_get(const struct nm_connection *connection, const char *property);

/* True if NetworkManager generated the profile only to describe a link that something else
 * configures. */
bool nm_is_description(const struct nm_connection *connection);

/* True if Railyard created the profile or took it over. Such a profile is named railyard-LINK. */
bool nm_is_ours(const struct nm_connection *connection);

/* True if the profile comes up on every link that it matches. */
bool nm_serves_many(const struct nm_connection *connection);

/* True if the property's value is equivalent to this one. The order of a list matters only for DNS
 * settings. */
bool nm_has(const struct nm_connection *connection, const char *property, const char *value);

/* True if the comma-separated list has an equivalent entry. */
bool nm_lists(const char *list, const char *entry);
