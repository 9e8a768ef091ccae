#include "postscripts/runner/statedir.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/exec_policy.h"
#include "common/file.h"
#include "common/file_label.h"
#include "common/wire/frame.h"

int mkdir_root_only(const char *path, mode_t mode, struct error *err)
{
    struct stat dir;

    if (file_make_dir(path, mode, err) < 0)
        return -1;
    if (stat(path, &dir) < 0)
        return error_errno(err, "cannot use %s", path);
    if (dir.st_uid != 0 || (dir.st_mode & (S_IWGRP | S_IWOTH)))
        return error_set(err, ERR_REFUSED,
                         "%s is not owned by root, or other users can write to it; remove it",
                         path);
    return 0;
}

/* The shell that stored this program may have made the directory, without asking the policy. */
static int label_own_tree(const char *dir, struct error *err)
{
    if (!file_labels_are_set() || access(dir, W_OK) < 0)
        return 0;
    file_label_inherit_below(dir);
    return file_label_tree(dir, dir, err);
}

int statedir_open_lock(struct error *err)
{
    int fd;

    if (geteuid() != 0)
        return error_set(err, ERR_REFUSED, "postscripts must run as root");
    if (mkdir_root_only(WIRE_NODE_DIR, 0700, err) < 0 || label_own_tree(WIRE_NODE_DIR, err) < 0 ||
        label_own_tree(EXEC_DIR_USUAL, err) < 0 || label_own_tree(EXEC_DIR_SPARE, err) < 0)
        return -1;
    fd = labelled_openat(AT_FDCWD, WIRE_NODE_DIR "/lock", NULL, O_RDONLY | O_CREAT | O_CLOEXEC,
                         0600);
    return fd < 0 ? error_errno(err, "cannot open " WIRE_NODE_DIR "/lock") : fd;
}
