/* nm_properties.h - translates a profile into the properties of a NetworkManager connection. */
#pragma once

#include "postscripts/network/persist/backend.h"
#include "postscripts/network/persist/nm_store.h"

/* Returns the connection.type, or NULL for a link that Railyard cannot describe to
 * NetworkManager. */
const char *nm_type_of(const struct profile *profile);

/* Fills "wanted" with the properties that the connection should have. "existing" is NULL for a new
 * connection. A property that is not in "wanted" keeps its value. */
void nm_properties_of(const struct profile *profile, const struct nm_connection *existing,
                      const struct backend_input *input, struct pairs *wanted);
