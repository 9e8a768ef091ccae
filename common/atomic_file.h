/* atomic_file.h - writes a file under a temporary name and then renames it, so that a reader sees
 * either the old content or the whole new content.
 *
 *     if (atomic_file_create(&file, AT_FDCWD, path, NULL, 0600) < 0 ||
 *         file_write_all(file.fd, bytes, length) < 0 || fsync(file.fd) < 0 ||
 *         atomic_file_commit(&file) < 0)
 *         result = error_errno(err, "cannot write %s", path);
 *     atomic_file_free(&file);
 *
 * The caller writes, sets the owner, mode and times, and flushes through "fd". Nothing is flushed
 * otherwise, because some callers flush thousands of files at once and others need no flush. To
 * replace a file with bytes from memory, use file_replace() instead.
 *
 * Under SELinux, the temporary file has the target's label from the start; see file_label.h.
 *
 * A call that fails returns -1 with errno set, and leaves the target as it was. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* All zero is empty, and may be freed. */
struct atomic_file {
    int fd;       /* This is open for writing from the creation until the close or the commit. */
    int dir;      /* Both names are relative to this descriptor, which the caller keeps open. */
    char *target; /* A symbolic link of this name is replaced, not followed. */
    char *tmp;
    bool is_open;
    bool has_name; /* This is true while "tmp" exists and is ours to remove. */
};

/* Creates the temporary file with "mode" less the umask. "dir" may be AT_FDCWD. If "tmp" is NULL,
 * the file gets a hidden, random name beside the target. Otherwise the caller must be the only
 * writer of "tmp", because a file of that name is taken for a leftover and removed. */
int atomic_file_create(struct atomic_file *file, int dir, const char *target, const char *tmp,
                       mode_t mode);

/* Does the same with mode 0600. Where the file system allows, the file has no name until it is
 * closed, so a process that is killed leaves nothing behind. This needs /proc. */
int atomic_file_create_unnamed(struct atomic_file *file, int dir, const char *target);

/* Creates a symbolic link to "link_text" instead of a file. */
int atomic_file_create_link(struct atomic_file *file, int dir, const char *target, const char *tmp,
                            const char *link_text);

/* Closes the descriptor and keeps the temporary file, for a caller that commits it later. */
int atomic_file_close(struct atomic_file *file);

/* Closes the file if it is open, and renames it to the target. */
int atomic_file_commit(struct atomic_file *file);

/* Flushes the target's directory, so that the commit survives a power failure. */
int atomic_file_sync_dir(const struct atomic_file *file);

/* Removes the temporary file unless it was committed, and leaves *file empty. It keeps errno. */
void atomic_file_free(struct atomic_file *file);

#define ATOMIC_FILE_PREFIX ".railyard-" /* Each random name starts with this. */

enum { ATOMIC_FILE_NAME_SIZE = 32 };

/* Makes a hidden file name. It is random, because several hosts may share a directory. */
void atomic_file_random_name(char name[ATOMIC_FILE_NAME_SIZE]);
