/* steps.h - the plumbing that the steps of packimage share: running a program that takes long,
 * hashing and copying large files, and removing a directory. */
#pragma once

#include "common/content/digest.h"
#include "engine/image/contain.h"

enum { STEP_REPORT_SECONDS = 10 };

/* "show" gets a line whenever a step starts, and every few seconds while it lasts. */
struct pack_progress {
    void (*show)(const void *context, const char *line);
    const void *context;
};

void step_say(const struct pack_progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);

/* Runs a program, and fails with the end of its output unless it succeeds. "growing" is the file
 * whose size shows how far it has come, or NULL. */
int step_run(const struct pack_progress *progress, const struct containment *where,
             const struct subprocess_options *options, const char *growing, struct error *err);

/* Hashes a file with libcrypto, which is several times as fast as digest_of_file(). */
int step_hash_file(const char *path, struct digest *digest, struct error *err);

/* This does the same, and calls "advance" now and then with the fraction that is done. If that
 * fails, so does the hashing. */
int step_hash_large_file(const char *path, struct digest *digest,
                         int (*advance)(void *context, double fraction, struct error *err),
                         void *context, struct error *err);

/* Copies a kernel or an initramfs, so that anyone can read the copy. */
int step_copy_file(const char *from, const char *to, struct error *err);

/* Flushes a file or a directory to the disk. */
int step_flush(const char *path, struct error *err);

/* Removes a file, or a directory with all that it holds. It need not exist. */
int step_remove(const char *path, struct error *err);
