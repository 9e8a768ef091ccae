/* source_file.h - scans files on the management node, and describes each with the manifest entry
 * that a node will receive. Digests are cached in the state directory, so an unchanged file is not
 * read again. */
#pragma once

#include "common/content/digest_cache.h"
#include "common/content/manifest.h"
#include "common/strlist.h"

struct source_file {
    struct manifest_entry entry;
    char *source;   /* the path on the management node, or NULL */
    bool is_loaded; /* the content is in "bytes"; "source" is not read again */
    struct buffer bytes;
    struct timespec read_at; /* the source's mtime when it was scanned */
};

/* A zeroed struct is an empty list. */
struct source_files {
    struct source_file *items;
    size_t count;
};

/* State shared by all scans of one run: the digest cache, and the last owner and group looked
 * up. */
struct file_scanner {
    struct digest_cache *digest_cache;
    struct strlist *notes; /* receives messages for the user */
    struct account last_owner, last_group;
};

/* Opens the digest cache in the state directory. file_scanner_free() saves it again. */
void file_scanner_init(struct file_scanner *scanner, const char *state_dir, struct strlist *notes);
void file_scanner_free(struct file_scanner *scanner);

/* Appends the file "source" to *files, with "path" as its path on the node. A directory is added
 * with all its contents in sorted order, except names for which the optional "leaves_out" returns
 * true. Symbolic links are followed. Owner, mode and mtime are taken from the source. */
int source_files_scan(struct file_scanner *scanner, const char *source, const char *path,
                      bool (*leaves_out)(const char *name), struct source_files *files,
                      struct error *err);

/* Adds to *count the entries that source_files_scan() would load from "source", and fails with
 * ERR_LIMIT once *count is over the limit of a manifest. It only lists directories, so it refuses a
 * huge tree before any file is read. What cannot be listed is left for source_files_scan() to
 * report. */
int source_file_count(const char *source, size_t *count, struct error *err);

/* Reads the content into file->bytes, where the caller may change it. Call source_file_rehash()
 * after any change, to update the size and digest. */
int source_file_load(struct source_file *file, struct error *err);
void source_file_rehash(struct source_file *file);

/* Returns a deep copy, which the caller releases with source_file_free(). */
struct source_file source_file_copy(const struct source_file *file);
void source_file_free(struct source_file *file);
void source_files_free(struct source_files *files);
