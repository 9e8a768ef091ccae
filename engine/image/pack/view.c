#include "engine/image/pack/view.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "engine/image/pack/labels.h"

/* This is 1 January 2000. systemd takes a unit with the time 0 for one that is not on a disk. */
enum { TIME_OF_NEW_FILES = 946684800 };

int view_isolate(const char *root, struct error *err)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return error_errno(err, "cannot make a mount namespace, which needs root");
    if (mount(root, root, NULL, MS_BIND, NULL) < 0 || mount(NULL, root, NULL, MS_PRIVATE, NULL) < 0)
        return error_errno(err, "cannot mount %s", root);
    return 0;
}

/* The top of an overlay has the attributes of its upper directory. */
static int make_upper(const char *upper, int lower)
{
    struct stat top;

    return fstat(lower, &top) < 0 || mkdir(upper, 0700) < 0 ||
                   chown(upper, top.st_uid, top.st_gid) < 0 ||
                   chmod(upper, (top.st_mode & ALLPERMS) | 0555) < 0
               ? -1
               : 0;
}

/* The layers are named through descriptors, so that no character of a path can be taken for a
 * separator of the options. Without metacopy, labelling would copy every file into memory. */
static int mount_overlay(const struct root_view *view, struct error *err)
{
    int lower = open(view->source, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int memory = open(view->memory, O_PATH | O_DIRECTORY | O_CLOEXEC), result = 0;
    char *upper = xasprintf("%s/upper", view->memory);
    char *options =
        xasprintf("lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d/upper,"
                  "workdir=/proc/self/fd/%d/work%s",
                  lower, memory, memory, labels_are_wanted(view->source) ? ",metacopy=on" : "");

    if (lower < 0 || memory < 0 || make_upper(upper, lower) < 0 ||
        mkdirat(memory, "work", 0700) < 0 || mkdir(view->path, 0700) < 0 ||
        mount("overlay", view->path, "overlay", 0, options) < 0)
        result = error_errno(err, "cannot lay an overlay over %s", view->source);
    file_close(&lower);
    file_close(&memory);
    free(upper);
    free(options);
    return result;
}

int view_open(struct root_view *view, const char *root, const char *place, struct error *err)
{
    char *memory = xasprintf("%s/view", place);

    *view = (struct root_view){ root, .path = xasprintf("%s/root", memory) };
    if (mkdir(memory, 0700) < 0 || mount("tmpfs", memory, "tmpfs", 0, "mode=700") < 0) {
        error_format_errno(err, "cannot mount a tmpfs on %s", memory);
        free(memory);
        return -1;
    }
    view->memory = memory;
    return mount_overlay(view, err);
}

void view_close(struct root_view *view)
{
    if (view->memory && umount2(view->memory, MNT_DETACH) == 0)
        (void)rmdir(view->memory);
    free(view->memory);
    free(view->path);
    *view = (struct root_view){ 0 };
}

int view_prune(const struct root_view *view, const struct root_scan *scan, struct error *err)
{
    int result = 0;

    for (size_t i = scan->count; result == 0 && i-- > 1;) {
        char *path;

        if (!scan->items[i].is_left_out)
            continue;
        path = xasprintf("%s%s", view->path, scan->items[i].path);
        if (remove(path) < 0 && errno != ENOENT)
            result = error_errno(err, "cannot leave out %s", scan->items[i].path);
        free(path);
    }
    return result;
}

static int restore_time(const struct root_view *view, const char *path, struct error *err)
{
    char *original = xasprintf("%s%s", view->source, path);
    char *shown = xasprintf("%s%s", view->path, path);
    struct timespec time = { TIME_OF_NEW_FILES };
    struct stat found;
    int result = 0;

    if (lstat(original, &found) == 0)
        time = found.st_mtim;
    if (utimensat(AT_FDCWD, shown, (struct timespec[]){ time, time }, AT_SYMLINK_NOFOLLOW) < 0)
        result = error_errno(err, "cannot set the time of %s", path);
    free(original);
    free(shown);
    return result;
}

/* The upper directory holds what has changed. A character device there stands for a removal. */
int view_restore_times(const struct root_view *view, struct error *err)
{
    char *upper = xasprintf("%s/upper", view->memory);
    struct root_scan changed;
    int result = root_scan(upper, &changed, err);

    FOR_EACH (file, &changed)
        if (result == 0 && !S_ISCHR(file->mode))
            result = restore_time(view, file->path, err);
    root_scan_free(&changed);
    free(upper);
    return result;
}
