/* synclist.h - the syntax of xCAT's lists of files to sync. See railyard-synclist(5). */
#pragma once

#include "common/content/manifest.h"
#include "common/strlist.h"

/* One line. A script has one source, and no target. */
struct sync_rule {
    enum manifest_entry_kind kind;
    struct strlist sources; /* paths or patterns */
    char *range;            /* NULL: every node */
    char *target;
    char *place; /* "FILE:LINE" */
};

/* All zero is empty. */
struct sync_rules {
    struct sync_rule *items;
    size_t count;
};

/* Appends the file's rules. Free *rules after a failure too. */
int synclist_read(const char *path, struct sync_rules *rules, struct error *err);
void sync_rules_free(struct sync_rules *rules);
