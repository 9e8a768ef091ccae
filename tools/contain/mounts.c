#include "tools/contain/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/path_in_root.h"

enum { INERT = MS_NOSUID | MS_NODEV | MS_NOEXEC };

/* The layers are named through descriptors, so that no character of the root's path can be taken
 * for a separator of the options. The memory for the upper layer is mounted over the root. */
static int attach_overlay(const char *root, struct error *err)
{
    int lower = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC), result = 0;
    char *options = xasprintf("lowerdir=/proc/self/fd/%d,upperdir=upper,workdir=work", lower);
    int previous = open(".", O_PATH | O_CLOEXEC);

    if (lower < 0 || previous < 0 || mount("tmpfs", root, "tmpfs", 0, "mode=700") < 0 ||
        chdir(root) < 0 || mkdir("upper", 0755) < 0 || mkdir("work", 0700) < 0 ||
        mount("overlay", root, "overlay", 0, options) < 0 || fchdir(previous) < 0)
        result = error_errno(err, "cannot lay an overlay over %s", root);
    file_close(&lower);
    file_close(&previous);
    free(options);
    return result;
}

int mounts_attach_root(const struct root_mounts *mounts, bool discard_writes, struct error *err)
{
    if (discard_writes)
        return attach_overlay(mounts->root, err);
    if (mount(mounts->root, mounts->root, NULL, MS_BIND | MS_REC, NULL) < 0)
        return error_errno(err, "cannot mount %s", mounts->root);
    return 0;
}

/* Creates what is missing of a path, and adds it to *created. */
static int make_point(const char *path, bool is_dir, struct strlist *created, struct error *err)
{
    char *parent;
    int result;

    if (access(path, F_OK) == 0)
        return 0;
    parent = xstrndup(path, (size_t)(strrchr(path, '/') - path));
    result = *parent ? make_point(parent, true, created, err) : 0;
    free(parent);
    if (result < 0)
        return -1;
    if ((is_dir ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0)) < 0)
        return error_errno(err, "cannot create %s", path);
    strlist_add(created, path);
    return 0;
}

static int bind_at(const char *source, const char *path, bool writable, struct error *err)
{
    if (mount(source, path, NULL, MS_BIND, NULL) < 0 ||
        (!writable && mount(NULL, path, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL) < 0))
        return error_errno(err, "cannot mount %s on %s", source, path);
    return 0;
}

int mounts_bind(struct root_mounts *mounts, const char *source, const char *target, bool writable,
                struct error *err)
{
    struct stat found;
    char *path;
    int result = -1;

    if (stat(source, &found) < 0)
        return error_errno(err, "cannot mount %s", source);
    path = path_in_root(mounts->root, target, true, err);
    if (path && make_point(path, S_ISDIR(found.st_mode), &mounts->created, err) == 0)
        result = bind_at(source, path, writable, err);
    free(path);
    return result;
}

int mounts_show_root_at(struct root_mounts *mounts, const char *path, struct error *err)
{
    if (make_point(path, true, &mounts->created, err) < 0)
        return -1;
    if (mount(mounts->root, path, NULL, MS_BIND | MS_REC, NULL) < 0)
        return error_errno(err, "cannot mount the root on %s", path);
    return 0;
}

/* Every root needs these directories to boot, so one that has to be made is kept. */
static int mount_file_systems(const char *root, struct error *err)
{
    static const struct {
        const char *type, *target;
        unsigned long flags;
        const char *options;
    } systems[] = {
        { "proc", "/proc", INERT, NULL },
        { "sysfs", "/sys", INERT | MS_RDONLY, NULL },
        { "tmpfs", "/dev", MS_NOSUID, "mode=755" },
        { "devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666,mode=620,gid=5" },
        { "tmpfs", "/dev/shm", MS_NOSUID | MS_NODEV, "mode=1777" },
        { "tmpfs", "/run", MS_NOSUID | MS_NODEV, "mode=755" },
        { "tmpfs", "/run/lock", INERT, "mode=1777" },
    };
    int result = 0;

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(systems); i++) {
        char *path = path_in_root(root, systems[i].target, true, err);

        if (!path || file_make_dir(path, 0755, err) < 0)
            result = -1;
        else if (mount(systems[i].type, path, systems[i].type, systems[i].flags,
                       systems[i].options) < 0)
            result = error_errno(err, "cannot mount %s", path);
        free(path);
    }
    return result;
}

static int link_devices(const char *root, struct error *err)
{
    static const char *const links[][2] = {
        { "/dev/fd", "/proc/self/fd" },       { "/dev/stdin", "/proc/self/fd/0" },
        { "/dev/stdout", "/proc/self/fd/1" }, { "/dev/stderr", "/proc/self/fd/2" },
        { "/dev/ptmx", "pts/ptmx" },
    };
    int result = 0;

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(links); i++) {
        char *path = path_in_root(root, links[i][0], false, err);

        if (!path)
            result = -1;
        else if (symlink(links[i][1], path) < 0)
            result = error_errno(err, "cannot create %s", path);
        free(path);
    }
    return result;
}

int mounts_add_system(struct root_mounts *mounts, struct error *err)
{
    static const char *const devices[] = { "/dev/null",   "/dev/zero",    "/dev/full",
                                           "/dev/random", "/dev/urandom", "/dev/tty" };

    if (mount_file_systems(mounts->root, err) < 0 || link_devices(mounts->root, err) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LENGTH(devices); i++)
        if (mounts_bind(mounts, devices[i], devices[i], true, err) < 0)
            return -1;
    /* Packages run sysctl when they are installed, which must not tune the management node. */
    return mounts_bind(mounts, "/proc/sys", "/proc/sys", false, err);
}

void mounts_remove_points(const struct root_mounts *mounts)
{
    for (size_t i = mounts->created.count; i-- > 0;) {
        const char *path = mounts->created.items[i];
        struct stat found;

        while (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
            continue; /* A parent has no mount, and a repository may have several. */
        if (lstat(path, &found) == 0 && (S_ISDIR(found.st_mode) || found.st_size == 0))
            (void)remove(path);
    }
}
