/* label_policy.h - chooses the SELinux label that a file should have. Only file_label.c needs these
 * declarations; file_label.h has the rest. */
#pragma once

#include "common/file_label.h"

/* True if the kernel has loaded the policy. Call file_labels_are_set() first. */
bool label_policy_is_loaded(void);

/* Returns the path of an open file, or NULL with errno set. The caller frees it. */
char *label_path_of_fd(int fd);

/* Returns the absolute path without links, by which the policy knows a file. The caller frees it.
 */
char *label_real_path(int dir, const char *name, bool follow, struct error *err);

/* Returns the file's label, or NULL with errno set. The caller frees it. */
char *label_read(const char *real);

/* These two are file_label_choose() for a real path, and for a name in a directory. */
int label_choose(const char *real, mode_t type, char **label, struct error *err);
int label_choose_at(int dir, const char *name, mode_t type, char **label, struct error *err);

/* On a file system such as NFS, the kernel shows one label for all files, and takes no other. A
 * later mount covers an earlier one. */
bool label_can_be_stored(const char *real);
