/* cargo.h - files of the management node, each as the item that a node is to get. */
#pragma once

#include "common/content/manifest.h"
#include "common/content/memo.h"
#include "common/strlist.h"

struct cargo {
    struct item item;
    char *source; /* the file that it came from, or NULL */
    bool is_open; /* the content is in "bytes", and no longer read from there */
    struct buffer bytes;
    struct timespec read_at; /* the source's mtime then */
};

/* All zero is empty. */
struct cargoes {
    struct cargo *items;
    size_t count;
};

/* What all reading of one run shares. */
struct file_scanner {
    struct memo *memo;
    struct strlist *notes; /* for the user */
    struct account last_owner, last_group;
};

void file_scanner_init(struct file_scanner *scanner, const char *state_folder,
                       struct strlist *notes);
void file_scanner_free(struct file_scanner *scanner);

/* Adds a file as "path"; or a folder with all that is in it, sorted, less what "leaves_out" names.
 * Symbolic links are followed. Owner, mode and time are the source's. */
int cargo_load(struct file_scanner *scanner, const char *source, const char *path,
               bool (*leaves_out)(const char *name), struct cargoes *cargoes, struct error *err);

/* Adds to *count the entries that cargo_load() would load from "source", and fails with ERR_LIMIT
 * once *count is over the limit of a manifest. It only lists directories, so it refuses a huge tree
 * before any file is read. What cannot be listed is left for cargo_load() to report. */
int cargo_count(const char *source, size_t *count, struct error *err);

/* Brings the content into "bytes", where it can be changed; cargo_seal must follow a change. */
int cargo_open(struct cargo *cargo, struct error *err);
void cargo_seal(struct cargo *cargo);

struct cargo cargo_copy(const struct cargo *cargo);
void cargo_free(struct cargo *cargo);
void cargoes_free(struct cargoes *cargoes);
