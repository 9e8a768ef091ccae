/* column.h - parses and formats one column of xCAT's nics table, which holds a value for each NIC:
 * "ib0!value,ib1!value". */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "common/strlist.h"

struct nic_cell {
    char *nic;
    char *value;
};

/* The cells are in the order in which they were written. A zeroed struct is an empty column. */
struct nic_column {
    struct nic_cell *items;
    size_t count;
    struct nic_place *by_name; /* an index, which only a long column has */
};

/* Parses a column. A comma separates two NICs only if "NAME!" follows it, so values and expressions
 * may contain commas. A text without any "!" may use ":" in its place. NULL is an empty column. On
 * failure *column is empty. */
int nic_column_parse(const char *text, struct nic_column *column, struct error *err);

const char *nic_column_get(const struct nic_column *column, const char *nic);

/* Replaces the NIC's value, or appends the NIC if it has none. NULL or "" removes the NIC. */
void nic_column_set(struct nic_column *column, const char *nic, const char *value);

/* Returns the column as text, which the caller frees. */
char *nic_column_format(const struct nic_column *column) NEVER_NULL;
void nic_column_free(struct nic_column *column);

/* True if the name consists of letters, digits and "_.:-", and starts with a letter, a digit or
 * "_". This does not check that the kernel would accept it as the name of a device. */
bool nic_name_is_valid(const char *name);
