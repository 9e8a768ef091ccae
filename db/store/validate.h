/* validate.h - the syntax that a write insists on. What values mean together is for checks. */
#pragma once

#include "db/input/host.h"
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
bool value_looks_like_dir(struct field field, const char *value);
