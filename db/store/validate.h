/* validate.h - the syntax that a write insists on. What values mean together is for checks. */
#pragma once

#include "common/address.h"
#include "common/buffer.h"
#include "db/store/rows.h"

/* A value as it is stored, so it may be an expression. */
int value_validate(struct field field, const char *value, struct error *err);

/* One NIC's part of such a value. */
int nic_value_validate(struct field field, const char *value, struct error *err);

/* What an expression gave; for a NIC attribute, one NIC's part. */
int result_validate(struct field field, const char *value, struct error *err);

/* Cells that are each valid, together. */
int row_validate(const struct table *table, const char *const *cells, struct error *err);

/* Such as /srv/boot/, which has the shape of an expression. */
bool value_looks_like_folder(struct field field, const char *value);

/* A row other than "own", which may be NULL, with that very net and mask. */
const struct row *network_twin(struct db *db, const struct row *own, const char *net,
                               const char *mask);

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
