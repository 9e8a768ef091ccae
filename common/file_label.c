/* Creates files with their labels, and checks and mends the labels of existing ones. */
#include "common/file_label.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/fd_path.h"
#include "common/file.h"
#include "common/label_policy.h"
#include "common/selinux.h"
#include "common/text.h"

/* Tells the kernel the label of the files that this thread creates from now on; "" ends that. */
static int create_with(const char *label)
{
    int fd = open("/proc/thread-self/attr/fscreate", O_WRONLY | O_CLOEXEC);
    int result = fd < 0 || write(fd, label, strlen(label)) < 0 ? -1 : 0, cause = errno;

    file_close(&fd);
    errno = cause;
    return result;
}

/* Sets *label, which end_creation() frees. */
static int begin_creation(int dir, const char *final, mode_t type, char **label)
{
    struct error unasked;

    if (label_choose_at(dir, final, type, label, &unasked) < 0) {
        errno = EIO;
        return -1;
    }
    return *label && label_policy_is_loaded() ? create_with(*label) : 0;
}

/* A kernel without a policy stores the label like any other attribute. */
static int store_label(int dir, const char *name, int fd, const char *label)
{
    struct error unfound;
    char *real = fd < 0 ? label_real_path(dir, name, false, &unfound) : NULL;
    int result = fd >= 0 ? fsetxattr(fd, SELINUX_ATTRIBUTE, label, strlen(label) + 1, 0)
                 : real  ? lsetxattr(real, SELINUX_ATTRIBUTE, label, strlen(label) + 1, 0)
                         : -1;

    free(real);
    return result < 0 && errno != ENOTSUP ? -1 : 0;
}

/* "result" is that of the system call, and "fd" is the new file's descriptor or -1. */
static int end_creation(int result, int dir, const char *name, int fd, char *label)
{
    int cause = errno;

    if (label &&
        (label_policy_is_loaded() ? create_with("") < 0
                                  : result >= 0 && store_label(dir, name, fd, label) < 0)) {
        cause = errno;
        file_close(&fd);
        result = -1;
    }
    free(label);
    errno = cause;
    return result;
}

/* Returns true if there is nothing to label, so that the policy need not be asked. */
static bool needs_no_label(int dir, const char *name)
{
    struct stat found;

    return !file_labels_are_set() || fstatat(dir, name, &found, AT_SYMLINK_NOFOLLOW) == 0;
}

int labelled_mkdirat(int dir, const char *name, mode_t mode)
{
    char *label = NULL;
    int result = needs_no_label(dir, name) ? 0 : begin_creation(dir, name, S_IFDIR, &label);

    return end_creation(result < 0 ? -1 : mkdirat(dir, name, mode), dir, name, -1, label);
}

int labelled_openat(int dir, const char *name, const char *final, int flags, mode_t mode)
{
    char *label = NULL;
    int fd = !final && needs_no_label(dir, name)
                 ? 0
                 : begin_creation(dir, final ? final : name, S_IFREG, &label);

    fd = fd < 0 ? -1 : openat(dir, name, flags, mode);
    return end_creation(fd, dir, name, fd, label);
}

int labelled_symlinkat(const char *link_text, int dir, const char *name, const char *final)
{
    char *label = NULL;
    int result = begin_creation(dir, final ? final : name, S_IFLNK, &label);

    return end_creation(result < 0 ? -1 : symlinkat(link_text, dir, name), dir, name, -1, label);
}

int file_label_check(const char *path, struct wrong_label *wrong, struct error *err)
{
    struct stat found;
    int result = 0;

    *wrong = (struct wrong_label){ 0 };
    if (!file_labels_are_set() || lstat(path, &found) < 0 ||
        (S_ISREG(found.st_mode) && found.st_nlink > 1))
        return 0;
    wrong->path = label_real_path(AT_FDCWD, path, false, err);
    if (!wrong->path ||
        label_choose(wrong->path, found.st_mode & S_IFMT, &wrong->wanted, err) < 0) {
        result = -1;
    } else if (wrong->wanted) {
        wrong->now = label_read(wrong->path);
        result = !selinux_same_type(wrong->now, wrong->wanted) && label_can_be_stored(wrong->path);
    }
    if (result <= 0)
        wrong_label_free(wrong);
    return result;
}

void wrong_label_free(struct wrong_label *wrong)
{
    free(wrong->path);
    free(wrong->now);
    free(wrong->wanted);
    *wrong = (struct wrong_label){ 0 };
}

/* The label goes through a descriptor, because the directories may be a user's. */
int file_label_set(const char *path, const char *label, struct error *err)
{
    int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC), result = 0;
    char *opened = fd < 0 ? NULL : label_path_of_fd(fd);

    if (opened && !text_equal(opened, path))
        result = error_set(err, ERR_REFUSED, "%s has moved", path);
    else if (!opened ||
             setxattr(fd_path(fd).text, SELINUX_ATTRIBUTE, label, strlen(label) + 1, 0) < 0)
        result = error_errno(err, "cannot give %s the SELinux label %s", path, label);
    file_close(&fd);
    free(opened);
    return result;
}

int file_label_mend(const char *path, struct error *err)
{
    struct wrong_label wrong;
    int result = file_label_check(path, &wrong, err);

    if (result > 0)
        result = file_label_set(wrong.path, wrong.wanted, err);
    wrong_label_free(&wrong);
    return result;
}

static int label_entry(const FTSENT *entry, dev_t device, const char *label, struct error *err)
{
    char *now;
    bool is_right;

    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
        return entry->fts_errno == ENOENT ? 0
                                          : error_set(err, ERR_SYSTEM, "cannot read %s: %s",
                                                      entry->fts_path, strerror(entry->fts_errno));
    if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS ||
        (entry->fts_info == FTS_D && entry->fts_statp->st_dev != device))
        return 0;
    now = label_read(entry->fts_path);
    is_right = selinux_same_type(now, label);
    free(now);
    if (is_right ||
        lsetxattr(entry->fts_path, SELINUX_ATTRIBUTE, label, strlen(label) + 1, 0) == 0 ||
        errno == ENOENT || errno == ENOTSUP)
        return 0;
    return error_errno(err, "cannot give %s the SELinux label %s", entry->fts_path, label);
}

static int label_all(char *top, const char *label, struct error *err)
{
    FTS *tree = fts_open((char *[]){ top, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    struct stat found;
    int result = !tree || stat(top, &found) < 0 ? error_errno(err, "cannot read %s", top) : 0;

    for (const FTSENT *entry; result == 0 && (entry = fts_read(tree));)
        result = label_entry(entry, found.st_dev, label, err);
    if (tree)
        (void)fts_close(tree);
    return result;
}

int file_label_tree(const char *dir, const char *final, struct error *err)
{
    char *top = NULL, *real = NULL, *label = NULL;
    int result = -1;

    if (!file_labels_are_set())
        return 0;
    if ((top = label_real_path(AT_FDCWD, dir, true, err)) &&
        (real = label_real_path(AT_FDCWD, final, true, err)) &&
        label_choose(real, S_IFDIR, &label, err) == 0)
        result = label && label_can_be_stored(top) ? label_all(top, label, err) : 0;
    free(label);
    free(real);
    free(top);
    return result;
}
