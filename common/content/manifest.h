/* manifest.h - a set of files for a node. It names their content by digest, and is itself content:
 * a job carries only its digest. */
#pragma once

#include <sys/types.h>

#include "common/buffer.h"
#include "common/content/digest.h"

enum { MANIFEST_ENTRY_LIMIT = 1000000 };

enum manifest_entry_kind {
    ENTRY_FILE,
    ENTRY_DIR,
    ENTRY_APPEND,      /* lines for the end of a file that the node has */
    ENTRY_MERGE,       /* entries for one of its account files */
    ENTRY_RUN_CHANGED, /* a script to run after a file that names it in "then_run" has changed */
    ENTRY_RUN_ALWAYS,
};

/* The node's own number for the name counts, if it has one. */
struct account {
    char *name; /* NULL: a file that is there keeps its own, and a new one is root's */
    unsigned number;
};

struct manifest_entry {
    enum manifest_entry_kind kind;
    char *path;        /* on the node; a script's is on the management node, and only names it */
    char *inner;       /* NULL, or its name inside "path" if that is a folder on the node */
    char *then_run;    /* NULL, or the path of a script */
    char *origin_list; /* whose appended lines these are: a synclist, or NULL for the image's */
    struct digest digest;
    off_t size;
    mode_t mode;
    bool keeps_mode; /* "mode" is only for a new one; so is a folder's owner */
    struct account owner, group;
    time_t modified; /* 0: now. It is set with the content, and never a difference by itself. */
};

/* All zero is empty. */
struct manifest {
    struct manifest_entry *items;
    size_t count;
};

bool manifest_entry_has_content(const struct manifest_entry *entry);
struct manifest_entry manifest_entry_copy(const struct manifest_entry *entry);
void manifest_entry_free(struct manifest_entry *entry);

void manifest_encode(const struct manifest *manifest, struct buffer *bytes);

/* Free *manifest after a failure too. */
int manifest_decode(const struct buffer *bytes, struct manifest *manifest, struct error *err);
void manifest_free(struct manifest *manifest);
