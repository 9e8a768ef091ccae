/* nm_properties.h - a profile in NetworkManager's words. */
#pragma once

#include "postscripts/network/persist/backend.h"
#include "postscripts/network/persist/nm_store.h"

/* NULL for a link that NetworkManager cannot be told how to make. */
const char *nm_type_of(const struct profile *profile);

/* What "existing", or a new connection if it is NULL, should have. Its other properties stay. */
void nm_properties_of(const struct profile *profile, const struct nm_connection *existing,
                      const struct backend_input *input, struct pairs *wanted);
