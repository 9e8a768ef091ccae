/* state_file.h - JSON that one release writes and every later one reads: an object with a
 * "version". Readers pass over keys that they do not know, so a key can be added at any time. Raise
 * the version only if an older release would do harm with the file, and go on reading the older
 * versions. */
#pragma once

#include "common/json.h"

struct state_file_format {
    int version;      /* the one that is written */
    const char *hint; /* for a damaged file, such as "remove it and run makedhcp -a" */
};

/* An object with only the version. */
json_t *state_file_create(const struct state_file_format *format) NEVER_NULL;

/* The caller releases the object. A newer version is ERR_REFUSED, and a missing file ERR_NOT_FOUND.
 */
json_t *state_file_parse(const struct state_file_format *format, const char *path,
                         const char *bytes, size_t length, struct error *err);
json_t *state_file_load(const struct state_file_format *format, const char *path,
                        struct error *err);

/* For a reader that finds the members wrong. Returns -1. */
int state_file_damaged(const struct state_file_format *format, const char *path, struct error *err);

/* Replaces the file if it differs. A new one has mode 0600. */
int state_file_save(const char *path, const json_t *object, struct error *err);
