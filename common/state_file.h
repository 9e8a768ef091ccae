/* state_file.h - JSON files that one release writes and every later release must be able to read.
 *
 * Each file is an object with a "version". Readers ignore keys that they do not know, so a key can
 * be added at any time. Raise the version only if an older release would do harm with the file, and
 * keep reading the older versions. */
#pragma once

#include "common/json.h"

struct state_file_format {
    int version;      /* the version that this release writes */
    const char *hint; /* advice for a damaged file, such as "remove it and run makedhcp -a" */
};

/* Returns a new object that contains only the version. */
json_t *state_file_create(const struct state_file_format *format) NEVER_NULL;

/* These parse a state file from memory, or read it from disk. They return the object, which the
 * caller releases, or NULL. A newer version is ERR_REFUSED, and a missing file is ERR_NOT_FOUND. */
json_t *state_file_parse(const struct state_file_format *format, const char *path,
                         const char *bytes, size_t length, struct error *err);
json_t *state_file_load(const struct state_file_format *format, const char *path,
                        struct error *err);

/* Fills *err with the "is damaged" message and returns -1. Call this when a member is wrong. */
int state_file_damaged(const struct state_file_format *format, const char *path, struct error *err);

/* Replaces the file atomically, unless it is unchanged. A new file gets mode 0600. */
int state_file_save(const char *path, const json_t *object, struct error *err);
