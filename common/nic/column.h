/* column.h - one column of xCAT's nics table: "ib0!value,ib1!value". */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "common/strlist.h"

struct nic_cell {
    char *nic;
    char *value;
};

/* In the order written. All zero is empty. */
struct nic_column {
    struct nic_cell *items;
    size_t count;
    struct nic_place *by_name; /* only of a long column */
};

/* A comma parts two NICs only in front of "NAME!", so values and expressions may hold commas.
 * A text with no "!" may use ":" instead. NULL is an empty column. On failure *column is empty. */
int nic_column_parse(const char *text, struct nic_column *column, struct error *err);

const char *nic_column_get(const struct nic_column *column, const char *nic);

/* Replaces the value in place or appends it; NULL or "" removes the NIC. */
void nic_column_set(struct nic_column *column, const char *nic, const char *value);

/* The caller frees the result. */
char *nic_column_format(const struct nic_column *column) NEVER_NULL;
void nic_column_free(struct nic_column *column);

/* Letters, digits and "_.:-". Whether the kernel can have such a device is not asked here. */
bool nic_name_is_valid(const char *name);
