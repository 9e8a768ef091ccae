#include "postscripts/files/placement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/file.h"
#include "postscripts/files/path.h"

void placer_init(struct placer *placer, const struct script_ctx *ctx, bool flushes)
{
    *placer = (struct placer){ ctx, memo_open(WIRE_NODE_FOLDER "/digests"), .flushes = flushes };
}

void placer_free(struct placer *placer)
{
    memo_close(placer->memo);
    owners_forget(&placer->owners);
    *placer = (struct placer){ 0 };
}

static bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void choose_identity(struct placement *placement, struct placer *placer, bool exists)
{
    const struct item *item = placement->item;
    struct identity *wanted = &placement->wanted;

    *wanted = exists ? placement->now : (struct identity){ 0 };
    if (exists && item->kind == ITEM_FOLDER && item->keeps_mode)
        return;
    if (item->owner.name)
        wanted->owner = owners_number(&placer->owners, "passwd", &item->owner);
    if (item->group.name)
        wanted->group = owners_number(&placer->owners, "group", &item->group);
    if (!exists || !item->keeps_mode)
        wanted->mode = item->mode;
    if (placement->difference == DIFFERS_NOT &&
        (wanted->owner != placement->now.owner || wanted->group != placement->now.group ||
         wanted->mode != placement->now.mode))
        placement->difference = DIFFERS_IDENTITY;
}

static int compare_file(struct placement *placement, struct placer *placer,
                        const struct stat *status, struct error *err)
{
    const char *path = placement->path;
    struct digest found = { 0 };

    if (!S_ISREG(status->st_mode) && !S_ISLNK(status->st_mode))
        return error_set(err, ERR_REFUSED, "%s is in the file's place",
                         S_ISDIR(status->st_mode) ? "a folder" : "a device, socket or pipe");
    placement->takes_over = S_ISREG(status->st_mode);
    if (placement->takes_over && status->st_size == placement->item->size &&
        memo_digest(placer->memo, AT_FDCWD, path, path, status, &found, err) < 0)
        return -1;
    if (!digest_equal(&found, &placement->item->digest))
        placement->difference = DIFFERS_CONTENT;
    choose_identity(placement, placer, placement->takes_over);
    return 0;
}

int placement_observe(struct placement *placement, struct placer *placer, const struct item *item,
                      struct error *err)
{
    struct stat status;

    placement_free(placement);
    placement->item = item;
    placement->path = item->inner && is_folder(item->path)
                          ? xasprintf("%s/%s", item->path, item->inner)
                          : xstrdup(item->path);
    if (lstat(placement->path, &status) < 0) {
        if (errno != ENOENT)
            return error_errno(err, "cannot look at it");
        placement->difference = DIFFERS_MISSING;
        choose_identity(placement, placer, false);
        return 0;
    }
    placement->now = (struct identity){ status.st_uid, status.st_gid, status.st_mode & 07777 };
    if (item->kind != ITEM_FOLDER)
        return compare_file(placement, placer, &status, err);
    if (S_ISDIR(status.st_mode))
        choose_identity(placement, placer, true);
    else if (!is_folder(placement->path)) /* a link to one will do, as /lib often is */
        return error_set(err, ERR_REFUSED, "a file is in the folder's place");
    return 0;
}

bool placement_needs_content(const struct placement *placement)
{
    return (placement->difference == DIFFERS_MISSING || placement->difference == DIFFERS_CONTENT) &&
           item_has_content(placement->item);
}

/* In this order, since a change of owner clears the set-id bits. */
static int set_identity(int fd, const struct identity *identity)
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

static int fill(int fd, const struct script_ctx *ctx, const struct item *item,
                const struct buffer *content, struct error *err)
{
    struct fetch fetch;
    int result;

    if (content)
        return file_write_all(fd, content->data, content->length) < 0
                   ? error_set(err, ERR_SYSTEM, "%s", strerror(errno))
                   : 0;
    if (cache_has(&item->digest))
        return copy_entry(&item->digest, fd, err);
    result = fetch_begin(&fetch, ctx, &item->digest, 1, err);
    if (result == 0)
        result = fetch_receive(&fetch, &item->digest, fd, err);
    fetch_end(&fetch);
    return result;
}

static int finish_file(int fd, const struct placement *placement, const struct placer *placer)
{
    time_t modified = placement->item->modified;
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { modified } };

    if ((placement->takes_over && file_copy_attributes(placement->path, fd) < 0) ||
        set_identity(fd, &placement->wanted) < 0 || (modified && futimens(fd, times) < 0))
        return -1;
    return placer->flushes ? fsync(fd) : 0;
}

static int link_draft(int fd, int folder, const char *draft)
{
    char self[32];

    snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, self, folder, draft, AT_SYMLINK_FOLLOW);
}

/* Where it can, the draft has no name until it is whole, so a killed run leaves nothing behind. */
static int write_file(int folder, const struct placement *placement, const struct placer *placer,
                      const struct buffer *content, struct error *err)
{
    char draft[FILE_DRAFT_NAME_SIZE];
    bool is_nameless;
    int fd, result;

    if (file_name_draft(draft, err) < 0)
        return -1;
    fd = openat(folder, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    is_nameless = fd >= 0;
    if (!is_nameless)
        fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, "cannot write in its folder");
    result = fill(fd, placer->ctx, placement->item, content, err);
    if (result == 0 && (finish_file(fd, placement, placer) < 0 ||
                        (is_nameless && link_draft(fd, folder, draft) < 0)))
        result = error_errno(err, "cannot finish it");
    if (close(fd) < 0 && result == 0)
        result = error_errno(err, "cannot write it");
    if (result == 0 && renameat(folder, draft, folder, basename(placement->path)) < 0)
        result = error_errno(err, "cannot put it in place");
    if (result < 0)
        unlinkat(folder, draft, 0);
    return result;
}

static int adjust(int folder, const struct placement *placement, struct error *err)
{
    const char *name = basename(placement->path);
    int fd, result;

    if (placement->difference == DIFFERS_MISSING && mkdirat(folder, name, 0700) < 0 &&
        errno != EEXIST)
        return error_errno(err, "cannot make it");
    fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    result = fd < 0 || set_identity(fd, &placement->wanted) < 0
                 ? error_errno(err, "cannot set its owner and mode")
                 : 0;
    if (fd >= 0)
        close(fd);
    return result;
}

int placement_apply(const struct placement *placement, const struct placer *placer,
                    const struct buffer *content, struct error *err)
{
    int folder = path_open_parent(placement->path, true, err), result;

    if (folder < 0)
        return -1;
    result = placement_needs_content(placement)
                 ? write_file(folder, placement, placer, content, err)
                 : adjust(folder, placement, err);
    close(folder);
    return result;
}

void placement_free(struct placement *placement)
{
    free(placement->path);
    *placement = (struct placement){ 0 };
}
