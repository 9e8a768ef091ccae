#include "engine/rootfs/staged_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/file_label.h"
#include "common/path_in_root.h"
#include "common/text.h"

enum { REMOVE_SECONDS = 3600 };

bool dir_has_entries(const char *path)
{
    DIR *dir = opendir(path);
    bool found = false;

    if (!dir)
        return errno != ENOENT;
    for (const struct dirent *entry; !found && (entry = readdir(dir));)
        found = !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..");
    (void)closedir(dir);
    return found;
}

int dir_list_mounts(const char *path, struct strlist *mounts, struct error *err)
{
    FILE *table = setmntent("/proc/self/mounts", "re");

    if (!table)
        return error_errno(err, "cannot read /proc/self/mounts");
    for (const struct mntent *mount; (mount = getmntent(table));)
        if (text_starts_with(mount->mnt_dir, path) && strchr("/", mount->mnt_dir[strlen(path)]))
            strlist_add(mounts, mount->mnt_dir);
    (void)endmntent(table);
    return 0;
}

/* Recipes mount this host's /dev or /home in a root. Removing the old content would empty them. */
static int check_no_mounts(const char *path, struct error *err)
{
    struct strlist mounts = { 0 };
    int result = dir_list_mounts(path, &mounts, err);

    if (mounts.count)
        result = error_set(err, ERR_REFUSED, "a file system is mounted on %s; unmount it first",
                           mounts.items[mounts.count - 1]);
    strlist_free(&mounts);
    return result;
}

static int remove_tree(const char *path, struct error *err)
{
    const char *const argv[] = { "rm", "-rf", "--one-file-system", "--", path, NULL };

    if (access(path, F_OK) < 0 && errno == ENOENT)
        return 0;
    if (check_no_mounts(path, err) < 0)
        return -1;
    return contain_check(&(struct containment){ 0 },
                         &(struct subprocess_options){ .argv = argv, .seconds = REMOVE_SECONDS },
                         NULL, err);
}

static bool is_half_exchanged(const struct staged_dir *dir)
{
    return access(dir->previous, F_OK) == 0 && access(dir->content, F_OK) == 0;
}

static int undo_half_exchange(const struct staged_dir *dir, struct error *err)
{
    if (is_half_exchanged(dir) && rename(dir->previous, dir->target) < 0)
        return error_errno(err, "cannot move %s back to %s", dir->previous, dir->target);
    return 0;
}

static int clear_staging(const struct staged_dir *dir, struct error *err)
{
    return undo_half_exchange(dir, err) < 0 ? -1 : remove_tree(dir->staging, err);
}

static int find_paths(struct staged_dir *dir, const char *target, struct error *err)
{
    char *real = path_in_root("", target, true, err);
    const char *name;

    *dir = (struct staged_dir){ 0 };
    if (!real)
        return -1;
    dir->target = pool_take(&dir->pool, real);
    name = strrchr(dir->target, '/');
    if (!name)
        return error_set(err, ERR_REFUSED, "%s is this host's own root", target);
    dir->staging = pool_printf(&dir->pool, "%.*s/.%s.staging", (int)(name - dir->target),
                               dir->target, name + 1);
    dir->content = pool_printf(&dir->pool, "%s/content", dir->staging);
    dir->scratch = pool_printf(&dir->pool, "%s/scratch", dir->staging);
    dir->previous = pool_printf(&dir->pool, "%s/previous", dir->staging);
    return 0;
}

bool staged_dir_is_half_exchanged(const char *target)
{
    struct staged_dir dir;
    struct error unresolved;
    const bool found = find_paths(&dir, target, &unresolved) == 0 && is_half_exchanged(&dir);

    pool_free(&dir.pool);
    return found;
}

int staged_dir_recover(const char *target, struct error *err)
{
    struct staged_dir dir;
    const int result = find_paths(&dir, target, err) < 0 ? -1 : undo_half_exchange(&dir, err);

    pool_free(&dir.pool);
    return result;
}

int staged_dir_open(struct staged_dir *dir, const char *target, struct step_observer *observer,
                    struct error *err)
{
    if (find_paths(dir, target, err) < 0 || check_no_mounts(dir->target, err) < 0)
        return -1;
    if (access(dir->staging, F_OK) == 0)
        root_step_begin(observer, "removing what an interrupted command left in %s", dir->staging);
    if (clear_staging(dir, err) < 0)
        return -1;
    dir->has_old = dir_has_entries(dir->target);
    if (mkdir(dir->staging, 0700) < 0 || mkdir(dir->content, 0755) < 0 ||
        mkdir(dir->scratch, 0755) < 0)
        return error_errno(err, "cannot create %s", dir->staging);
    return 0;
}

static int flush_file_system(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = fd < 0 || syncfs(fd) < 0 ? error_errno(err, "cannot flush %s", path) : 0;

    file_close(&fd);
    return result;
}

int staged_dir_flush(const struct staged_dir *dir, struct step_observer *observer,
                     struct error *err)
{
    root_step_begin(observer, "flushing to disk");
    /* A copy keeps the SELinux labels of its source, and rpm sets those of the root's own paths. */
    if (remove_tree(dir->scratch, err) < 0 || file_label_tree(dir->content, dir->target, err) < 0 ||
        flush_file_system(dir->content, err) < 0 || check_no_mounts(dir->target, err) < 0)
        return -1;
    return root_step_check_interrupt(observer, err);
}

/* NFS and some parallel file systems cannot exchange two names, so there it takes two steps. */
static int exchange(const struct staged_dir *dir)
{
    if (!dir_has_entries(dir->target))
        return rename(dir->content, dir->target);
    if (renameat2(AT_FDCWD, dir->content, AT_FDCWD, dir->target, RENAME_EXCHANGE) == 0)
        return 0;
    if ((errno != EINVAL && errno != ENOSYS) || rename(dir->target, dir->previous) < 0)
        return -1;
    return rename(dir->content, dir->target);
}

int staged_dir_commit(const struct staged_dir *dir, struct error *err)
{
    if (exchange(dir) < 0)
        return error_errno(err, "cannot replace %s", dir->target);
    return flush_file_system(dir->target, err);
}

void staged_dir_close(struct staged_dir *dir, struct step_observer *observer)
{
    struct error err;

    if (dir->staging && clear_staging(dir, &err) < 0)
        root_step_warn(observer, "%s is left behind: %s", dir->staging, err.text);
    pool_free(&dir->pool);
    *dir = (struct staged_dir){ 0 };
}
