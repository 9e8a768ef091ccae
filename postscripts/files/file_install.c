#include "postscripts/files/file_install.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/fd_path.h"
#include "common/file.h"
#include "common/file_label.h"
#include "postscripts/files/safe_path.h"

void install_ctx_init(struct install_ctx *installer, const struct script_ctx *ctx, bool flushes)
{
    *installer = (struct install_ctx){ ctx, digest_cache_open(WIRE_NODE_DIR "/digests"),
                                       .flushes = flushes };
}

void install_ctx_free(struct install_ctx *installer)
{
    digest_cache_close(installer->digest_cache);
    owners_forget(&installer->owners);
    *installer = (struct install_ctx){ 0 };
}

static bool is_dir(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void choose_identity(struct file_install *install, struct install_ctx *installer,
                            bool exists)
{
    const struct manifest_entry *entry = install->entry;
    struct file_permissions *wanted = &install->wanted;

    *wanted = exists ? install->now : (struct file_permissions){ 0 };
    if (exists && entry->kind == ENTRY_DIR && entry->keeps_mode)
        return;
    if (entry->owner.name)
        wanted->owner = owners_number(&installer->owners, "passwd", &entry->owner);
    if (entry->group.name)
        wanted->group = owners_number(&installer->owners, "group", &entry->group);
    if (!exists || !entry->keeps_mode)
        wanted->mode = entry->mode;
    if (install->difference == DIFFERS_NOT &&
        (wanted->owner != install->now.owner || wanted->group != install->now.group ||
         wanted->mode != install->now.mode))
        install->difference = DIFFERS_PERMISSIONS;
}

static int compare_file(struct file_install *install, struct install_ctx *installer,
                        const struct stat *status, struct error *err)
{
    const char *path = install->path;
    struct digest found = { 0 };

    if (!S_ISREG(status->st_mode) && !S_ISLNK(status->st_mode))
        return error_set(err, ERR_REFUSED, "%s already exists at this path",
                         S_ISDIR(status->st_mode) ? "a directory" : "a device, socket or pipe");
    install->takes_over = S_ISREG(status->st_mode);
    if (install->takes_over && status->st_size == install->entry->size &&
        digest_cache_get(installer->digest_cache, AT_FDCWD, path, path, status, &found, err) < 0)
        return -1;
    if (!digest_equal(&found, &install->entry->digest))
        install->difference = DIFFERS_CONTENT;
    choose_identity(install, installer, install->takes_over);
    return 0;
}

int file_install_observe(struct file_install *install, struct install_ctx *installer,
                         const struct manifest_entry *entry, struct error *err)
{
    struct stat status;

    file_install_free(install);
    install->entry = entry;
    install->path = entry->inner && is_dir(entry->path)
                        ? xasprintf("%s/%s", entry->path, entry->inner)
                        : xstrdup(entry->path);
    if (lstat(install->path, &status) < 0) {
        if (errno != ENOENT)
            return error_errno(err, "cannot read the file's status");
        install->difference = DIFFERS_MISSING;
        choose_identity(install, installer, false);
        return 0;
    }
    install->now =
        (struct file_permissions){ status.st_uid, status.st_gid, status.st_mode & 07777 };
    if (entry->kind != ENTRY_DIR)
        return compare_file(install, installer, &status, err);
    if (S_ISDIR(status.st_mode))
        choose_identity(install, installer, true);
    else if (!is_dir(install->path)) /* A link to a directory, as /lib often is, will do. */
        return error_set(err, ERR_REFUSED, "a file already exists at the path of this directory");
    return 0;
}

bool file_install_needs_content(const struct file_install *install)
{
    return (install->difference == DIFFERS_MISSING || install->difference == DIFFERS_CONTENT) &&
           manifest_entry_has_content(install->entry);
}

/* The owner is set before the mode, because a change of owner clears the set-id bits. */
static int set_identity(int fd, const struct file_permissions *identity)
{
    return fchown(fd, identity->owner, identity->group) < 0 ? -1 : fchmod(fd, identity->mode);
}

static int copy_entry(const struct digest *digest, int to, struct error *err)
{
    int from = open(cache_path(digest).text, O_RDONLY | O_CLOEXEC), result;
    ssize_t copied = -1;

    while (from >= 0 && (copied = sendfile(to, from, NULL, 1 << 30)) > 0)
        continue;
    result = copied < 0 ? error_set(err, ERR_SYSTEM, "%s", strerror(errno)) : 0;
    if (from >= 0)
        close(from);
    return result;
}

static int fill(int fd, const struct script_ctx *ctx, const struct manifest_entry *entry,
                const struct buffer *content, struct error *err)
{
    struct fetch fetch;
    int result;

    if (content)
        return file_write_all(fd, content->data, content->length) < 0
                   ? error_set(err, ERR_SYSTEM, "%s", strerror(errno))
                   : 0;
    if (cache_has(&entry->digest))
        return copy_entry(&entry->digest, fd, err);
    result = fetch_begin(&fetch, ctx, &entry->digest, 1, err);
    if (result == 0)
        result = fetch_receive(&fetch, &entry->digest, fd, err);
    fetch_end(&fetch);
    return result;
}

/* The old file is opened in the directory that was checked, since a user may own the path and put
 * a link there. */
static int take_attributes(int dir, const char *name, int to)
{
    int from = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), result;

    if (from < 0)
        return -1;
    result = file_copy_attributes(fd_path(from).text, to);
    close(from);
    return result;
}

static int finish_file(int dir, int fd, const struct file_install *install,
                       const struct install_ctx *installer)
{
    time_t modified = install->entry->modified;
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { modified } };

    if ((install->takes_over && take_attributes(dir, basename(install->path), fd) < 0) ||
        set_identity(fd, &install->wanted) < 0 || (modified && futimens(fd, times) < 0))
        return -1;
    return installer->flushes ? fsync(fd) : 0;
}

static int write_file(int dir, const struct file_install *install,
                      const struct install_ctx *installer, const struct buffer *content,
                      struct error *err)
{
    struct atomic_file file;
    int result = atomic_file_create_unnamed(&file, dir, basename(install->path)) < 0
                     ? error_errno(err, "cannot create a file in the target directory")
                     : fill(file.fd, installer->ctx, install->entry, content, err);

    if (result == 0 && finish_file(dir, file.fd, install, installer) < 0)
        result = error_errno(err, "cannot set the new file's attributes or flush it to disk");
    if (result == 0 && atomic_file_close(&file) < 0)
        result = error_errno(err, "cannot write the file");
    if (result == 0 && atomic_file_commit(&file) < 0)
        result = error_errno(err, "cannot rename the new file into place");
    atomic_file_free(&file);
    return result;
}

static int adjust(int dir, const struct file_install *install, struct error *err)
{
    const char *name = basename(install->path);
    int fd, result;

    if (install->difference == DIFFERS_MISSING && labelled_mkdirat(dir, name, 0700) < 0 &&
        errno != EEXIST)
        return error_errno(err, "cannot create the directory");
    fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    result = fd < 0 || set_identity(fd, &install->wanted) < 0
                 ? error_errno(err, "cannot set its owner and mode")
                 : 0;
    if (fd >= 0)
        close(fd);
    return result;
}

int file_install_apply(const struct file_install *install, const struct install_ctx *installer,
                       const struct buffer *content, struct error *err)
{
    int dir = safe_path_open_parent(install->path, true, err), result;

    if (dir < 0)
        return -1;
    result = file_install_needs_content(install) ? write_file(dir, install, installer, content, err)
                                                 : adjust(dir, install, err);
    close(dir);
    return result;
}

void file_install_free(struct file_install *install)
{
    free(install->path);
    *install = (struct file_install){ 0 };
}
