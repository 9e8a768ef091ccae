#include "postscripts/builtins/scheduler/placeholders.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/fd_path.h"
#include "common/file.h"
#include "common/file_label.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "common/wire/frame.h"
#include "postscripts/builtins/scheduler/stub.h"
#include "postscripts/system/sysfs.h"

#define STUB_NAME "/gpu-stub.so"
/* Under SELinux the stub lies where the policy labels it as a library, since a confined program may
 * load no other file. */
#define LIBRARY_DIR "/usr/local/lib/railyard"

enum {
    PLACEHOLDER_BELOW = 64, /* No ELF file has fewer bytes than this. */
    STUB_BELOW = 1 << 20,
};

/* Returns the id of the file's mount, or -1. st_dev cannot be used, because a bind mount within one
 * file system does not change it. */
static long mount_id(int fd)
{
    char *text = sysfs_value("mnt_id:", "/proc/self/fdinfo/%d", fd);
    long id = text ? strtol(text, NULL, 10) : -1;

    free(text);
    return id;
}

static bool has_mark(int fd)
{
    struct buffer content = { 0 };
    struct error unreadable;
    bool found = file_read(fd_path(fd).text, STUB_BELOW, &content, &unreadable) == 0 &&
                 memmem(buffer_text(&content), content.length, STUB_MARK, strlen(STUB_MARK));

    buffer_free(&content);
    return found;
}

enum file_kind { FILE_OTHER, FILE_PLACEHOLDER, FILE_STUBBED };

/* Classifies a file. A mount that Railyard did not make is left alone, whatever its size. */
static enum file_kind kind_of(const struct dir *dir, int fd)
{
    struct stat status;

    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size >= STUB_BELOW)
        return FILE_OTHER;
    if (mount_id(fd) != mount_id(dir->fd))
        return has_mark(fd) ? FILE_STUBBED : FILE_OTHER;
    return status.st_size < PLACEHOLDER_BELOW ? FILE_PLACEHOLDER : FILE_OTHER;
}

static int open_library(const struct dir *dir, const char *name)
{
    return openat(dir->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static int scan_dir(struct placeholders *found, const struct dir *dir, struct error *err)
{
    struct strlist names = { 0 };
    int result = 0;

    if (access(fd_path(dir->fd).text, R_OK) < 0)
        return error_errno(err, "cannot read %s in %s", dir->path, found->root_path);
    sysfs_list(&names, "%s", fd_path(dir->fd).text);
    strlist_sort(&names);
    FOR_EACH (name, &names) {
        enum file_kind kind;
        int fd;

        if (fnmatch("lib*.so.*", *name, 0) != 0)
            continue;
        fd = open_library(dir, *name);
        if (fd < 0) {
            if (errno != ENOENT)
                result = error_errno(err, "cannot open %s/%s", dir->path, *name);
            continue;
        }
        kind = kind_of(dir, fd);
        close(fd);
        if (kind != FILE_OTHER)
            *APPEND(&found->libraries) =
                (struct library){ dir, xstrdup(*name), xasprintf("%s/%s", dir->path, *name),
                                  kind == FILE_STUBBED };
    }
    strlist_free(&names);
    return result;
}

/* Adds the directory if it exists and is not listed yet. One directory often has several names,
 * such as lib and usr/lib. */
static int add_dir(struct placeholders *found, const char *path, struct error *err)
{
    struct dir dir = { .fd = open_in_root(found->root, path) };
    bool is_new;

    if (dir.fd < 0)
        return errno == ENOENT ? 0
                               : error_errno(err, "cannot open %s in %s", path, found->root_path);
    is_new = fstat(dir.fd, &dir.status) == 0 && S_ISDIR(dir.status.st_mode);
    FOR_EACH (known, &found->dirs)
        is_new = is_new && (known->status.st_dev != dir.status.st_dev ||
                            known->status.st_ino != dir.status.st_ino);
    if (is_new) {
        dir.path = xstrdup(path + strspn(path, "/"));
        *APPEND(&found->dirs) = dir;
    } else {
        close(dir.fd);
    }
    return 0;
}

static int find_dirs(struct placeholders *found, struct error *err)
{
    struct strlist paths = { 0 };
    struct utsname host;
    const char *machine;
    int result = 0;

    if (uname(&host) < 0)
        return error_errno(err, "cannot determine the architecture");
    machine = text_equal(host.machine, "ppc64le") ? "powerpc64le" : host.machine;
    if (found->own_dir) {
        strlist_add(&paths, found->own_dir);
    } else {
        strlist_addf(&paths, "usr/lib/%s-linux-gnu", machine);
        strlist_addf(&paths, "lib/%s-linux-gnu", machine);
        strlist_split(&paths, "usr/lib64 lib64", " ");
    }
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        result = add_dir(found, paths.items[i], err);
    if (result == 0 && !found->dirs.count)
        result = error_set(err, ERR_NOT_FOUND,
                           "%s has no directory %s; check that the shared root is mounted there, "
                           "or name another directory with --libdir",
                           found->root_path, paths.items[0]);
    strlist_free(&paths);
    return result;
}

int placeholders_find(struct placeholders *found, struct error *err)
{
    if (find_dirs(found, err) < 0)
        return -1;
    if (mount_id(found->root) < 0)
        return error_set(err, ERR_NOT_FOUND, "/proc is not mounted");
    FOR_EACH (dir, &found->dirs)
        if (scan_dir(found, dir, err) < 0)
            return -1;
    return 0;
}

void placeholders_free(struct placeholders *found)
{
    FOR_EACH (library, &found->libraries) {
        free(library->name);
        free(library->path);
    }
    FOR_EACH (dir, &found->dirs) {
        free(dir->path);
        close(dir->fd);
    }
    free(found->libraries.items);
    free(found->dirs.items);
    memset(&found->libraries, 0, sizeof(found->libraries));
    memset(&found->dirs, 0, sizeof(found->dirs));
}

/* The unmount is lazy, so programs that have the stub loaded keep it. */
static int unmount_stub(int fd, struct error *err)
{
    return umount2(fd_path(fd).text, MNT_DETACH) < 0 ? error_errno(err, "umount") : 0;
}

/* Bind-mounts the stub read-only. The remount also clears any noexec flag inherited from the file
 * system that holds the stub. */
static int mount_stub(const struct library *library, int placeholder, struct error *err)
{
    bool is_labelled = file_labels_are_set();
    const char *path = is_labelled ? LIBRARY_DIR STUB_NAME : WIRE_NODE_DIR STUB_NAME;
    struct buffer stub = { 0 };
    int result = is_labelled ? file_make_dir(LIBRARY_DIR, 0755, err) : 0, mounted;

    buffer_add(&stub, stub_bytes, stub_size);
    if (result == 0)
        result = file_update(path, &stub, 0755, err);
    buffer_free(&stub);
    if (result < 0)
        return -1;
    if (mount(path, fd_path(placeholder).text, NULL, MS_BIND, NULL) < 0)
        return error_errno(err, "mount");
    mounted = open_library(library->dir, library->name);
    if (mounted < 0)
        return error_errno(err, "cannot open the file");
    if (mount(NULL, fd_path(mounted).text, NULL,
              MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL) < 0) {
        result = error_errno(err, "cannot make the mount read-only");
        /* The first error is the one to report. */
        (void)umount2(fd_path(mounted).text, MNT_DETACH);
    }
    close(mounted);
    return result;
}

/* The file is checked again and changed through the same descriptor, because other nodes write to
 * the directory too. */
int placeholder_toggle(const struct library *library, struct error *err)
{
    int fd = open_library(library->dir, library->name), result = 0;

    if (fd < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot open the file");
    if (kind_of(library->dir, fd) == (library->stubbed ? FILE_STUBBED : FILE_PLACEHOLDER))
        result =
            (library->stubbed ? unmount_stub(fd, err) : mount_stub(library, fd, err)) < 0 ? -1 : 1;
    close(fd);
    return result;
}
