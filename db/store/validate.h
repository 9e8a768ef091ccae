/* validate.h - checks the syntax of values before they are stored. Whether values make sense
 * together is checked in engine/check. */
#pragma once

#include "db/input/host.h"
#include "db/store/rows.h"

/* Validates a value as it is stored, so it may be an expression. */
int value_validate(struct field field, const char *value, struct error *err);

/* Validates one NIC's part of a stored value. */
int nic_value_validate(struct field field, const char *value, struct error *err);

/* Validates the result of an expression. For a NIC attribute, pass one NIC's part. */
int result_validate(struct field field, const char *value, struct error *err);

/* Validates a row as a whole, once each of its cells is known to be valid. */
int row_validate(const struct table *table, const char *const *cells, struct error *err);

/* True for a value such as /srv/boot/, which is probably meant as a directory but has the form of
 * an expression. */
bool value_looks_like_dir(struct field field, const char *value);
