/* listing.h - prints objects in the output formats of lsdef. */
#pragma once

#include "db/objects/describe.h"

enum output_format {
    FORMAT_NAMES,
    FORMAT_NAMES_NARROW,
    FORMAT_LONG,
    FORMAT_COMPACT,
    FORMAT_STANZA
};

struct listing {
    struct db *db;
    enum output_format format;
    bool json, with_origin, with_types, with_tables, with_image;
    bool printed; /* whether anything has been printed yet */
    struct buffer out;
};

void listing_print(struct listing *listing, enum object_type type, const char *name,
                   const struct view *view);
void listing_free(struct listing *listing);
