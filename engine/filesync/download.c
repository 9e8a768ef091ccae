#include "engine/filesync/download.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/content/manifest.h"
#include "common/file.h"
#include "common/text.h"

enum { MEASURE_EVERY = 4 << 20, MOST_COMPARED = 10000 };

struct download {
    const struct pull_request *request;
    char *node;
    size_t entries;
    struct strlist sources; /* the base names received so far */

    /* The file being received. These fields are valid while "file" is open. */
    struct atomic_file file;
    int dir;
    char *name;
    json_int_t room, unmeasured, modified;
    mode_t mode;
};

struct download *download_create(const struct pull_request *request, const char *node)
{
    struct download *download = xmalloc(sizeof(*download));

    *download = (struct download){ request, xstrdup(node), .dir = -1 };
    return download;
}

static void drop_file(struct download *download)
{
    atomic_file_free(&download->file);
    file_close(&download->dir);
    free(download->name);
    download->name = NULL;
}

void download_free(struct download *download)
{
    if (!download)
        return;
    drop_file(download);
    strlist_free(&download->sources);
    free(download->node);
    free(download);
}

static bool was_asked_for(const struct pull_request *request, const char *name)
{
    FOR_EACH (source, &request->sources)
        if (text_equal(basename(*source), name) || fnmatch(basename(*source), name, 0) == 0)
            return true;
    return false;
}

static bool is_plain_name(const char *name)
{
    return *name && !strchr(name, '/') && !text_equal(name, ".") && !text_equal(name, "..");
}

/* Sets download->dir and download->name for a path that the node sent. Symbolic links are not
 * followed, so nothing can be written outside the target directory. */
static int find_place(struct download *download, char *path, struct error *err)
{
    char *part = strsep(&path, "/");

    if (!is_plain_name(part) || !is_plain_name(download->node) ||
        !was_asked_for(download->request, part) || (path && !download->request->recursive))
        return error_set(err, ERR_PROTOCOL, "the node sent a file that was not asked for");
    if (!path && download->request->sources.count > 1) {
        if (strlist_has(&download->sources, part))
            return error_set(err, ERR_INPUT,
                             "two sources are called %.200s; pull them with separate commands",
                             part);
        if (download->sources.count < MOST_COMPARED)
            strlist_add(&download->sources, part);
    }
    download->name = xasprintf("%s._%s", part, download->node);
    download->dir = fcntl(download->request->dir, F_DUPFD_CLOEXEC, 0);
    while (download->dir >= 0 && (part = strsep(&path, "/"))) {
        int outer = download->dir;

        if (!is_plain_name(part))
            return error_set(err, ERR_PROTOCOL,
                             "the node sent a path that leaves the target directory");
        download->dir =
            openat(outer, download->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (download->dir >= 0) {
            free(download->name);
            download->name = xstrdup(part);
        }
        close(outer);
    }
    return download->dir < 0 ? error_errno(err, "cannot enter %s", download->name) : 0;
}

/* Fails if "size" more bytes would nearly fill the disk. A node must not be able to do that to the
 * management node. */
static int check_room(struct download *download, json_int_t size, struct error *err)
{
    download->unmeasured = 0;
    if (!file_system_has_room(download->dir, (double)size))
        return error_set(err, ERR_LIMIT, "%s would leave under %d MiB free on the target's disk",
                         download->name, FILE_SPARE_BYTES >> 20);
    return 0;
}

static int open_tmp(struct download *download, json_int_t size, struct error *err)
{
    if (check_room(download, size, err) < 0)
        return -1;
    download->room = size ? size : (json_int_t)FILE_INPUT_LIMIT;
    if (atomic_file_create(&download->file, download->dir, download->name, NULL, 0600) < 0)
        return error_errno(err, "cannot write %s", download->name);
    return 0;
}

static int begin_entry(struct download *download, json_t *details, struct error *err)
{
    char *path = json_to_text(json_object_get(details, "path"));
    int is_dir, mode, result;
    json_int_t size;

    drop_file(download);
    if (!path ||
        json_unpack(details, "{sb si sI sI}", "folder", &is_dir, "mode", &mode, "modified",
                    &download->modified, "size", &size) < 0 ||
        size < 0 || (is_dir && !download->request->recursive)) {
        free(path);
        return error_set(err, ERR_PROTOCOL, "a file's description is malformed");
    }
    download->mode = (mode_t)mode & 0777 & ~download->request->umask;
    result = ++download->entries > MANIFEST_ENTRY_LIMIT
                 ? error_set(err, ERR_LIMIT, "the node sent over %d files", MANIFEST_ENTRY_LIMIT)
                 : find_place(download, path, err);
    free(path);
    if (result < 0 || !is_dir)
        return result < 0 ? -1 : open_tmp(download, size, err);
    if (mkdirat(download->dir, download->name, (download->mode & 0755) | 0700) < 0 &&
        errno != EEXIST)
        return error_errno(err, "cannot make %s", download->name);
    return 0;
}

static int finish_file(struct download *download, struct error *err)
{
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { (time_t)download->modified } };
    int fd = download->file.fd;

    if (fchmod(fd, download->mode) < 0 ||
        (download->request->keeps_time && futimens(fd, times) < 0) ||
        atomic_file_commit(&download->file) < 0)
        return error_errno(err, "cannot write %s", download->name);
    return 0;
}

static int add_data(struct download *download, const struct event *event, struct error *err)
{
    if (!download->file.is_open)
        return error_set(err, ERR_PROTOCOL, "the node sent data without naming a file");
    if (!event->length)
        return finish_file(download, err);
    download->room -= (json_int_t)event->length;
    download->unmeasured += (json_int_t)event->length;
    if (download->room < 0)
        return error_set(err, ERR_LIMIT, "%s is longer than the node announced, or has no end",
                         download->name);
    if (download->unmeasured > MEASURE_EVERY && check_room(download, 0, err) < 0)
        return -1;
    if (file_write_all(download->file.fd, event->bytes, event->length) < 0)
        return error_errno(err, "cannot write %s", download->name);
    return 0;
}

static int take(struct download *download, const struct event *event, struct error *err)
{
    if (event->kind == EVENT_FILE)
        return begin_entry(download, event->details, err);
    if (event->kind == EVENT_DATA)
        return add_data(download, event, err);
    if (download->file.is_open && event->outcome != OUTCOME_FAILED)
        return error_set(err, ERR_PROTOCOL, "the node stopped sending in the middle of %s",
                         download->name);
    return 0;
}

int download_take(struct download *download, const struct event *event, struct error *err)
{
    if (take(download, event, err) == 0)
        return 0;
    /* That name sends the user to the node's disks, and this one is the management node's. */
    if (err->failure == FAIL_DISK_FULL)
        err->failure = FAIL_OTHER;
    return -1;
}
