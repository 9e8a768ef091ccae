/* source_file.h - files of the management node, each as the item that a node is to get. */
#pragma once

#include "common/content/digest_cache.h"
#include "common/content/manifest.h"
#include "common/strlist.h"

struct source_file {
    struct manifest_entry entry;
    char *source;   /* the file that it came from, or NULL */
    bool is_loaded; /* the content is in "bytes", and no longer read from there */
    struct buffer bytes;
    struct timespec read_at; /* the source's mtime then */
};

/* All zero is empty. */
struct source_files {
    struct source_file *items;
    size_t count;
};

/* What all reading of one run shares. */
struct file_scanner {
    struct digest_cache *digest_cache;
    struct strlist *notes; /* for the user */
    struct account last_owner, last_group;
};

void file_scanner_init(struct file_scanner *scanner, const char *state_dir, struct strlist *notes);
void file_scanner_free(struct file_scanner *scanner);

/* Adds a file as "path"; or a folder with all that is in it, sorted, less what "leaves_out" names.
 * Symbolic links are followed. Owner, mode and time are the source's. */
int source_files_scan(struct file_scanner *scanner, const char *source, const char *path,
                      bool (*leaves_out)(const char *name), struct source_files *files,
                      struct error *err);

/* Adds to *count the entries that source_files_scan() would load from "source", and fails with
 * ERR_LIMIT once *count is over the limit of a manifest. It only lists directories, so it refuses a
 * huge tree before any file is read. What cannot be listed is left for source_files_scan() to
 * report. */
int source_file_count(const char *source, size_t *count, struct error *err);

/* Brings the content into "bytes", where it can be changed; source_file_rehash must follow a
 * change. */
int source_file_load(struct source_file *file, struct error *err);
void source_file_rehash(struct source_file *file);

struct source_file source_file_copy(const struct source_file *file);
void source_file_free(struct source_file *file);
void source_files_free(struct source_files *files);
