#include "engine/boot/file_txn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/file_label.h"
#include "common/text.h"

#define TMP_SUFFIX ".railyard-new"

static bool holds_text(const char *path, const char *text)
{
    struct buffer content = { 0 };
    struct error differs;
    bool same = file_read(path, strlen(text), &content, &differs) == 0 &&
                text_equal(buffer_text(&content), text);

    buffer_free(&content);
    return same;
}

static bool is_in_place(enum file_txn_action action, const char *path, const char *text)
{
    char target[PATH_MAX] = "";
    struct stat found, source;

    if (lstat(path, &found) < 0)
        return action == FILE_TXN_REMOVE && (errno == ENOENT || errno == ENOTDIR);
    switch (action) {
    case FILE_TXN_WRITE:
        return S_ISREG(found.st_mode) && holds_text(path, text);
    case FILE_TXN_COPY: /* a copy is given its source's mtime */
        return stat(text, &source) == 0 && source.st_size == found.st_size &&
               source.st_mtim.tv_sec == found.st_mtim.tv_sec &&
               source.st_mtim.tv_nsec == found.st_mtim.tv_nsec;
    case FILE_TXN_LINK:
        return readlink(path, target, sizeof(target) - 1) > 0 && text_equal(target, text);
    default:
        return false;
    }
}

static mode_t type_of(enum file_txn_action action)
{
    return action == FILE_TXN_LINK ? S_IFLNK : S_IFREG;
}

void file_txn_add(struct file_txn *txn, enum file_txn_action action, char *path, const char *text)
{
    if (action != FILE_TXN_REMOVE)
        file_label_expect(path, type_of(action));
    if (!is_in_place(action, path, text))
        *APPEND(txn) = (struct file_txn_item){ action, path, text ? xstrdup(text) : NULL };
    else if (action != FILE_TXN_REMOVE && file_labels_are_set())
        strlist_add_owned(&txn->kept, path);
    else
        free(path);
}

static int copy_into(int fd, const char *source)
{
    int from = open(source, O_RDONLY | O_CLOEXEC);
    ssize_t sent = from < 0 ? -1 : 1;
    struct stat found;

    if (sent > 0 && fstat(from, &found) < 0)
        sent = -1;
    while (sent > 0)
        sent = sendfile(fd, from, NULL, 1 << 30);
    if (sent == 0)
        sent = futimens(fd, (struct timespec[]){ found.st_atim, found.st_mtim });
    if (from >= 0)
        close(from);
    return (int)sent;
}

/* Creates the temporary file. It is world-readable whatever the umask, because the TFTP and HTTP
 * servers run as their own users. */
static int fill(struct file_txn_item *item, const char *tmp)
{
    struct atomic_file *file = &item->staged;
    int result;

    if (item->action == FILE_TXN_LINK)
        return atomic_file_create_link(file, AT_FDCWD, item->path, tmp, item->text);
    if (atomic_file_create(file, AT_FDCWD, item->path, tmp, 0644) < 0)
        return -1;
    result = item->action == FILE_TXN_COPY
                 ? copy_into(file->fd, item->text)
                 : file_write_all(file->fd, item->text, strlen(item->text));
    return result < 0 ? -1 : atomic_file_close(file);
}

static char *dir_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? xstrndup(path, (size_t)(slash - path) + 1) : xstrdup("./");
}

/* Returns the temporary name for a path. It starts with a dot, because dnsmasq reads every other
 * file in its configuration directory. */
static char *tmp_of(const char *path)
{
    char *dir = dir_of(path), *tmp = xasprintf("%s.%s" TMP_SUFFIX, dir, basename(path));

    free(dir);
    return tmp;
}

/* Removes the temporary files in a list of NUL-terminated paths, and then the list. Errors are
 * ignored, since a leftover temporary file is harmless. */
static void remove_listed(const char *list)
{
    struct buffer paths = { 0 };
    struct error none;

    if (file_read(list, FILE_INPUT_LIMIT, &paths, &none) == 0) {
        for (size_t at = 0; at < paths.length; at += strlen(paths.data + at) + 1)
            if (text_ends_with(paths.data + at, TMP_SUFFIX))
                (void)unlink(paths.data + at);
        (void)unlink(list);
    }
    buffer_free(&paths);
}

void file_txn_remove_abandoned(const char *dir, const char *list, const char *lock)
{
    char *list_path = xasprintf("%s/%s", dir, list), *lock_path = xasprintf("%s/%s", dir, lock);
    struct error is_held;
    int fd = access(list_path, F_OK) == 0 ? file_lock(lock_path, 0, &is_held) : -1;

    if (fd >= 0)
        remove_listed(list_path);
    file_close(&fd);
    free(list_path);
    free(lock_path);
}

static int list_tmp_files(const struct file_txn *txn, struct error *err)
{
    struct buffer paths = { 0 };
    int fd, result = 0;

    FOR_EACH (item, txn) {
        char *tmp = item->action == FILE_TXN_REMOVE ? NULL : tmp_of(item->path);

        if (tmp) {
            buffer_add_text(&paths, tmp);
            buffer_add_char(&paths, '\0');
        }
        free(tmp);
    }
    if (!paths.length)
        return 0;
    fd = open(txn->tmp_list, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || file_write_all(fd, paths.data, paths.length) < 0 || fsync(fd) < 0)
        result = error_errno(err, "cannot write %s", txn->tmp_list);
    if (fd >= 0 && close(fd) < 0 && result == 0)
        result = error_errno(err, "cannot write %s", txn->tmp_list);
    buffer_free(&paths);
    return result;
}

static void drop_tmp_files(struct file_txn *txn)
{
    FOR_EACH (item, txn)
        atomic_file_free(&item->staged);
    if (txn->tmp_list)
        (void)unlink(txn->tmp_list);
    free(txn->tmp_list);
    txn->tmp_list = NULL;
}

static int stage(struct file_txn_item *item, struct error *err)
{
    char *dir = dir_of(item->path), *tmp = tmp_of(item->path);
    struct stat found;
    int result = file_make_dir(dir, 0755, err);

    if (result == 0 && lstat(item->path, &found) == 0 && S_ISDIR(found.st_mode))
        result = error_set(err, ERR_INPUT, "cannot write %s: it is a directory", item->path);
    if (result == 0)
        result = file_label_prepare(item->path, type_of(item->action), err);
    if (result == 0 && fill(item, tmp) < 0)
        result = error_errno(err, "cannot write %s", item->path);
    free(tmp);
    free(dir);
    return result;
}

/* Calls syncfs() once per file system. An fsync() per file would take minutes in a large
 * cluster. */
static int flush(const struct file_txn *txn, struct error *err)
{
    struct stat last = { 0 }, now;
    int result = 0;

    FOR_EACH (item, txn) {
        char *dir = dir_of(item->path);
        int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

        if (fd < 0 || fstat(fd, &now) < 0 || (now.st_dev != last.st_dev && syncfs(fd) < 0))
            result = error_errno(err, "cannot flush %s", dir);
        else
            last = now;
        if (fd >= 0)
            close(fd);
        free(dir);
    }
    return result;
}

int file_txn_stage(struct file_txn *txn, const char *dir, const char *list, struct error *err)
{
    mode_t mask = umask(022);
    int result;

    txn->tmp_list = xasprintf("%s/%s", dir, list);
    remove_listed(txn->tmp_list);
    result = list_tmp_files(txn, err);

    FOR_EACH (path, &txn->kept)
        if (result == 0)
            result = file_label_mend(*path, err);
    FOR_EACH (item, txn)
        if (result == 0 && item->action != FILE_TXN_REMOVE)
            result = stage(item, err);
    umask(mask);
    return result < 0 ? -1 : flush(txn, err);
}

int file_txn_publish(struct file_txn *txn, struct error *err)
{
    int result = 0;

    for (size_t i = 0; result == 0 && i < txn->count; i++) {
        struct file_txn_item *item = &txn->items[i];

        if (item->action == FILE_TXN_REMOVE)
            result = file_remove(item->path, err);
        else if (atomic_file_commit(&item->staged) < 0)
            result = error_errno(err, "cannot replace %s", item->path);
    }
    drop_tmp_files(txn);
    return result < 0 ? -1 : flush(txn, err);
}

void file_txn_describe(const struct file_txn *txn, struct buffer *lines)
{
    FOR_EACH (item, txn) {
        if (item->action == FILE_TXN_WRITE)
            buffer_printf(lines, "would write %s:\n%s", item->path, item->text);
        else if (item->action == FILE_TXN_COPY)
            buffer_printf(lines, "would copy %s to %s\n", item->text, item->path);
        else if (item->action == FILE_TXN_LINK)
            buffer_printf(lines, "would link %s to %s\n", item->path, item->text);
        else
            buffer_printf(lines, "would remove %s\n", item->path);
    }
}

void file_txn_truncate(struct file_txn *txn, size_t count)
{
    while (txn->count > count) {
        struct file_txn_item *item = &txn->items[--txn->count];

        free(item->path);
        free(item->text);
    }
}

void file_txn_free(struct file_txn *txn)
{
    drop_tmp_files(txn);
    file_txn_truncate(txn, 0);
    free(txn->items);
    strlist_free(&txn->kept);
    *txn = (struct file_txn){ 0 };
}
