#include "postscripts/files/pull.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "postscripts/system/sysfs.h"

enum { DEEPEST = 64 };

struct pull {
    struct script_ctx *ctx;
    bool recursive;
    const char *source; /* This is the path that was asked for. */
};

static int announce(const struct pull *pull, const char *name, const struct stat *status,
                    struct error *err)
{
    struct event file = { EVENT_FILE };
    int result;

    file.details = json_must(
        json_pack("{so sb si sI sI}", "path", json_from_text(name), "folder",
                  S_ISDIR(status->st_mode), "mode", (int)(status->st_mode & 0777), "modified",
                  (json_int_t)status->st_mtime, "size", (json_int_t)status->st_size));
    result = ctx_send_event(pull->ctx, &file, err);
    event_free(&file);
    return result;
}

/* Sends at most "size" bytes, so that a growing log is sent as it was. A size of 0, which files in
 * /proc have, means to read to the end. */
static int send_content(const struct pull *pull, int fd, const char *name, off_t size,
                        struct error *err)
{
    char bytes[FRAME_DATA_SIZE];
    off_t sent = 0;
    ssize_t got;

    do {
        got = read(fd, bytes,
                   size && size - sent < (off_t)sizeof(bytes) ? (size_t)(size - sent)
                                                              : sizeof(bytes));
        if (got < 0)
            return error_errno(err, "cannot read %s", name);
        if (ctx_send_event(pull->ctx, &(struct event){ EVENT_DATA, bytes, (size_t)got }, err) < 0)
            return -1;
        sent += got;
    } while (got);
    return 0;
}

static int send_entry(const struct pull *pull, int dir, const char *entry, const char *name,
                      int depth, struct error *err);

/* Sends the entries of a directory, and closes "fd". */
static int send_dir(const struct pull *pull, int fd, const char *name, int depth, struct error *err)
{
    DIR *dir = fdopendir(fd);
    const struct dirent *entry;
    int result = 0;

    if (!dir) {
        error_errno(err, "cannot read %s", name);
        close(fd);
        return -1;
    }
    while (result == 0 && (errno = 0, entry = readdir(dir))) {
        char *inner = xasprintf("%s/%s", name, entry->d_name);

        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            result = send_entry(pull, dirfd(dir), entry->d_name, inner, depth + 1, err);
        free(inner);
    }
    if (result == 0 && errno)
        result = error_errno(err, "cannot read %s", name);
    closedir(dir);
    return result;
}

/* Sends a file or directory. A symbolic link inside a directory is not followed, because its owner
 * could point it at any of root's files. */
static int send_entry(const struct pull *pull, int dir, const char *entry, const char *name,
                      int depth, struct error *err)
{
    struct stat status;
    int fd, result;

    if (fstatat(dir, entry, &status, depth ? AT_SYMLINK_NOFOLLOW : 0) < 0)
        return error_errno(err, "cannot read %s", depth ? name : "it");
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
        ctx_report(pull->ctx, pull->source, depth ? MESSAGE_WARNING : MESSAGE_FAILURE,
                   "%s skipped: only files and directories are copied",
                   depth ? "links and special files were" : "it was");
        return 0;
    }
    if (S_ISDIR(status.st_mode) && !pull->recursive)
        return error_set(err, ERR_USAGE, "it is a directory; add -R");
    if (depth > DEEPEST)
        return error_set(err, ERR_LIMIT, "%s is nested more than %d directories deep", name,
                         DEEPEST);
    fd =
        openat(dir, entry, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (depth ? O_NOFOLLOW : 0));
    if (fd < 0)
        return error_errno(err, "cannot read %s", name);
    result = announce(pull, name, &status, err);
    if (result == 0 && S_ISDIR(status.st_mode))
        return send_dir(pull, fd, name, depth, err);
    if (result == 0)
        result = send_content(pull, fd, name, status.st_size, err);
    close(fd);
    return result;
}

/* Appends the paths that match, or "path" itself if none does. Only the last component may be a
 * pattern. */
static void match(const char *path, struct strlist *paths)
{
    const char *pattern = basename(path);
    int dir_length = (int)(pattern - path);
    struct strlist names = { 0 };

    if (strpbrk(pattern, "*?[") && access(path, F_OK) < 0)
        sysfs_list(&names, "%.*s", dir_length, path);
    strlist_sort(&names);
    FOR_EACH (name, &names)
        if (fnmatch(pattern, *name, FNM_PERIOD) == 0)
            strlist_addf(paths, "%.*s%s", dir_length, path, *name);
    if (!paths->count)
        strlist_add(paths, path);
    strlist_free(&names);
}

void pull_execute(struct script_ctx *ctx, struct event *finish)
{
    struct pull pull = { ctx, ctx->words->count > 1 && text_equal(ctx->words->items[1], "-R") };
    struct error err;

    for (size_t i = 2; i < ctx->words->count; i++) {
        struct strlist paths = { 0 };

        pull.source = ctx->words->items[i];
        match(pull.source, &paths);
        FOR_EACH (path, &paths)
            if (send_entry(&pull, AT_FDCWD, *path, basename(*path), 0, &err) < 0)
                ctx_report(ctx, *path, MESSAGE_FAILURE, "%s", err.text);
        strlist_free(&paths);
    }
    ctx_finish(ctx, NULL, finish);
}
