/* file.h - reads whole files up to a limit, replaces them atomically, and takes file locks. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"

#define FILE_INPUT_LIMIT ((size_t)256 << 20)

/* Appends the file to *content. A missing file is ERR_NOT_FOUND, and one that is over the limit is
 * ERR_LIMIT. */
int file_read(const char *path, size_t limit, struct buffer *content, struct error *err);
int file_read_fd(int fd, const char *name, size_t limit, struct buffer *content, struct error *err);

/* Refuses a file that file_read() would refuse for its size, before any work is spent on it. */
int file_check_size(const char *path, size_t limit, struct error *err);

/* Returns the text of a short file, such as one in sysfs, without leading or trailing white space.
 * The caller frees it. */
char *file_read_line(const char *path, struct error *err);

/* Writes every byte, or returns -1 with errno set. */
int file_write_all(int fd, const void *bytes, size_t length);

/* Closes *fd unless it is -1, and sets it to -1. This ignores errors, so do not use it for a file
 * that was written to. */
void file_close(int *fd);

/* Replaces a file so that after a crash it has either its old or its new content. A symbolic link
 * is followed. An existing file keeps its owner, mode and extended attributes, such as an ACL; a
 * new one gets "mode". All that this module creates is labelled as file_label.h says. */
int file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                 struct error *err);

/* Does the same for a secret. Only the caller can read the new file, whatever the owner and mode of
 * the old one were. */
int file_replace_private(const char *path, const void *bytes, size_t length, struct error *err);

/* Removes a file. It is not an error if the file does not exist. */
int file_remove(const char *path, struct error *err);

/* Copies the extended attributes, or returns -1 with errno set. */
int file_copy_attributes(const char *from, int to);

/* Returns true if the file can be read and has exactly this content. */
bool file_holds(const char *path, const struct buffer *content);

/* Does the same as file_replace(), but writes nothing if the file already has this content. */
int file_update(const char *path, const struct buffer *content, mode_t mode, struct error *err);

enum { FILE_SPARE_BYTES = 64 << 20 };

/* Returns true if the descriptor's file system would still have FILE_SPARE_BYTES free after this
 * many more bytes were written. */
bool file_system_has_room(int fd, double bytes);

/* Creates the directory with "mode", and any missing parents with 0755. */
int file_make_dir(const char *path, mode_t mode, struct error *err);

enum { FILE_LOCK_SECONDS = 120 };

/* Waits for an exclusive lock on a file, which is created if it is missing, and returns the
 * descriptor that holds the lock. "seconds" may be INFINITY. */
int file_lock(const char *path, double seconds, struct error *err);

/* These wait up to FILE_LOCK_SECONDS for a lock on a directory, or on a file in one. */
int file_lock_dir(const char *path, struct error *err);
int file_lock_in(const char *dir, const char *name, struct error *err);

bool file_exists_in(const char *dir, const char *name);
