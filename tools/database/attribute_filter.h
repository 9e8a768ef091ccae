/* attribute_filter.h - narrows the changes in history to one attribute. */
#pragma once

#include "common/pool.h"
#include "db/store/history.h"

struct attribute_filter {
    const char *text;
    uint32_t columns[ALL_TABLE_COUNT]; /* a bit for each column that stores it, by table */
    const char *nic;                   /* or NULL */
    /* This has a kind for as long as the text is neither an attribute nor a key that the site table
     * is known to have had. */
    struct error unknown;
    struct pool pool;
};

/* "text" is an attribute of any type of object, ATTRIBUTE.NIC, TABLE.COLUMN or a key of the site.
 * It must outlive the filter. */
void attribute_filter_init(struct attribute_filter *filter, struct db *db, const char *text);

/* Leaves in *diffs only the changes of the attribute. Their cells are then valid until the filter
 * is freed. */
void attribute_filter_apply(struct attribute_filter *filter, struct row_diffs *diffs);

void attribute_filter_free(struct attribute_filter *filter);
