/* file_label.h - gives the files that Railyard makes the SELinux label that the policy names.
 *
 * The kernel labels a new file after its directory, and a rename changes nothing. atomic_file.h and
 * file.h therefore create everything through this module, so most code needs nothing from here. The
 * label is the one that restorecon would set, which includes the rules of "semanage fcontext". Two
 * choices that a site has made with chcon stand: a customizable type, and any type for a path that
 * the policy has no rule for but default_t.
 *
 * Labels are set if the kernel has loaded a policy, or if this is a chroot, such as an installer's,
 * into a system that will load one. Anywhere else, each function only does its plain work. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/error.h"

bool file_labels_are_set(void);

/* Drops all that this thread knows of the policy, which may have changed. */
void file_label_forget(void);

/* Says that this file, of a type such as S_IFREG, may be made or checked later. The policy is asked
 * about all such files at once, so call this first for each of many. */
void file_label_expect(const char *path, mode_t type);

/* Says that everything below the directory is labelled like it, so the policy need not be asked.
 * This is for state that no other program reads, and for trees that are not this system's. Call it
 * before any thread starts. */
void file_label_inherit_below(const char *dir);

/* Sets *label to the one that the file would get if it were made or replaced now, or to NULL if
 * that is left to the kernel. The caller frees it. */
int file_label_choose(const char *path, mode_t type, char **label, struct error *err);

/* Asks the policy about a file that is to be made. The three calls below would do that too, but
 * they can report a failure only as EIO. */
int file_label_prepare(const char *path, mode_t type, struct error *err);

/* These work like the system calls, but what they create has its label from the start. "final" is
 * the name that the file will have in the end, or NULL if that is "name". */
int labelled_mkdirat(int dir, const char *name, mode_t mode);
int labelled_openat(int dir, const char *name, const char *final, int flags, mode_t mode);
int labelled_symlinkat(const char *link_text, int dir, const char *name, const char *final);

/* A zeroed struct is empty. */
struct wrong_label {
    char *path; /* This is the real path. */
    char *now;  /* This is NULL if the file has no label. */
    char *wanted;
};

/* Returns 1 and fills *wrong if the file's label is wrong, 0 if it is not, or -1. A link at the end
 * of the path is not followed. A missing file is not wrong, nor is one with several names or on a
 * file system that stores no labels. */
int file_label_check(const char *path, struct wrong_label *wrong, struct error *err);
void wrong_label_free(struct wrong_label *wrong);

/* Labels the file with this real path. It fails if a directory on the way has become a link. */
int file_label_set(const char *path, const char *label, struct error *err);

/* Checks the file's label, and sets it if it is wrong. */
int file_label_mend(const char *path, struct error *err);

/* Gives a directory, and all below it on the same file system, the label of the directory "final".
 * No other user may be able to write to the tree. */
int file_label_tree(const char *dir, const char *final, struct error *err);
