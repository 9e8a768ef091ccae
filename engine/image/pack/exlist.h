/* exlist.h - reads an image's exlist, which names the files that are not packed.
 *
 * As in xCAT, each line is a pattern of "find . -path", so "*" also matches a slash. A line that
 * starts with "+" keeps files, whatever other lines say. "#" starts a comment, and #INCLUDE:FILE#
 * reads another list. */
#pragma once

#include "common/strlist.h"
#include "engine/image/pack/scan.h"

/* A zeroed struct is an empty list. */
struct exlist {
    struct strlist excluded, kept;
};

/* Reads the files of a comma-separated list, which may be NULL. Call exlist_free() afterwards, even
 * after a failure. */
int exlist_read(const char *paths, struct exlist *exlist, struct error *err);
void exlist_free(struct exlist *exlist);

/* Marks what the list leaves out. A directory stays as long as a file in it does. Appends to
 * *warnings the lines that cannot do what their author must have meant. */
void exlist_apply(const struct exlist *exlist, struct root_scan *scan, struct strlist *warnings);
