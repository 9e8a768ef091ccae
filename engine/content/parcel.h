/* parcel.h - a manifest with the content that it names. A node gets only what its parcels hold. */
#pragma once

#include "engine/content/cargo.h"

struct parcel;

/* Takes over the cargoes. Many jobs share a parcel: each parcel_hold, like the creation, is
 * matched by a parcel_release, which accepts NULL. */
struct parcel *parcel_create(struct cargoes *cargoes) NEVER_NULL;
struct parcel *parcel_hold(struct parcel *parcel);
void parcel_release(struct parcel *parcel);

/* The manifest's. */
struct digest parcel_digest(const struct parcel *parcel);

/* The manifest or an item with that digest; or NULL, also for a NULL parcel. */
const struct cargo *parcel_find(const struct parcel *parcel, const struct digest *digest);
const struct cargoes *parcel_cargoes(const struct parcel *parcel);
