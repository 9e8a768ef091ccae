/* synclist.h - parses xCAT's synclist files, which list the files to copy to nodes. Only the syntax
 * is handled here; sync_plan.h applies the rules. See railyard-synclist(5). */
#pragma once

#include "common/content/manifest.h"
#include "common/strlist.h"

/* One line of a synclist. A line that names a script has one source and no target. */
struct sync_rule {
    enum manifest_entry_kind kind;
    struct strlist sources; /* paths or patterns */
    char *range;            /* NULL: every node */
    char *target;
    char *place; /* "FILE:LINE" */
};

/* A zeroed struct is an empty list. */
struct sync_rules {
    struct sync_rule *items;
    size_t count;
};

/* Appends the rules of the file, and of the files that it includes, to *rules. Variables are
 * replaced from "environvar", the osimage's attribute, which may be NULL. Call sync_rules_free()
 * afterwards, even after a failure. */
int synclist_read(const char *path, const char *environvar, struct sync_rules *rules,
                  struct error *err);
void sync_rules_free(struct sync_rules *rules);
