/* file.h - whole files, read within a bound and replaced atomically. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"

#define FILE_INPUT_LIMIT ((size_t)256 << 20)

/* Appends the file to *content. A missing file is ERR_NOT_FOUND, a longer one ERR_LIMIT. */
int file_read(const char *path, size_t limit, struct buffer *content, struct error *err);
int file_read_fd(int fd, const char *name, size_t limit, struct buffer *content, struct error *err);

/* Refuses a file that file_read would refuse for its size, before any work is spent on it. */
int file_check_size(const char *path, size_t limit, struct error *err);

/* The text of a short file, as in sysfs, without blanks round it. The caller frees it. */
char *file_read_line(const char *path, struct error *err);

/* Writes every byte, or returns -1 with errno set. */
int file_write_all(int fd, const void *bytes, size_t length);

/* Closes *fd unless it is -1, and makes it -1. Not for a file that was written to. */
void file_close(int *fd);

/* After a crash the file has its old or its new content. A symbolic link is followed. An existing
 * file keeps its owner, mode and extended attributes (ACL, SELinux label); a new one gets "mode".
 */
int file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                 struct error *err);

/* The same for a secret: whatever the old file's owner and mode, the new one is the caller's alone.
 */
int file_replace_private(const char *path, const void *bytes, size_t length, struct error *err);

/* A file that is not there counts as removed. */
int file_remove(const char *path, struct error *err);

enum { FILE_TMP_NAME_SIZE = 32 };

/* A hidden name for a file that is being written. It is random, as hosts may share the folder. */
int file_tmp_name(char name[FILE_TMP_NAME_SIZE], struct error *err);

/* Copies the extended attributes, or returns -1 with errno set. */
int file_copy_attributes(const char *from, int to);

bool file_holds(const char *path, const struct buffer *content);

/* The same as file_replace, but writes nothing if the file has that content. */
int file_update(const char *path, const struct buffer *content, mode_t mode, struct error *err);

enum { FILE_SPARE_BYTES = 64 << 20 };

/* Whether that many more bytes would leave FILE_SPARE_BYTES free where the descriptor is. */
bool file_system_has_room(int fd, double bytes);

/* Makes the folder with "mode", and missing parents with 0755. */
int file_make_dir(const char *path, mode_t mode, struct error *err);

enum { FILE_LOCK_SECONDS = 120 };

/* Waits for an exclusive lock on a file, which is made if it is missing, or for FILE_LOCK_SECONDS
 * for one on a folder. Returns the descriptor that holds it. "seconds" may be INFINITY. */
int file_lock(const char *path, double seconds, struct error *err);
int file_lock_dir(const char *path, struct error *err);

/* As file_lock, for FILE_LOCK_SECONDS, on the file of that name in the folder. */
int file_lock_in(const char *dir, const char *name, struct error *err);

bool file_exists_in(const char *dir, const char *name);
