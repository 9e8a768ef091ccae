#include "postscripts/runner/exec_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/file_label.h"
#include "common/wire/job.h"
#include "postscripts/runner/statedir.h"

const char *const exec_dirs[] = { EXEC_DIR_USUAL, EXEC_DIR_SPARE, NULL };

const char *exec_dir_make(const char *blocked, struct error *err)
{
    struct error try_the_next;

    for (const char *const *dir = exec_dirs; *dir; dir++)
        if (!is_on_noexec(*dir) && file_make_dir(*dir, 0755, &try_the_next) == 0 &&
            access(*dir, W_OK) == 0)
            return mkdir_root_only(*dir, 0755, err) < 0 ? NULL : *dir;
    (void)error_named(err, ERR_SYSTEM, FAIL_NOEXEC, "%s is mounted noexec, and " NO_EXEC_DIR_CAUSE,
                      blocked);
    return NULL;
}

static int copy_executable(const FTSENT *entry, const char *copy, struct error *err)
{
    struct buffer content = { 0 };
    int result = file_read(entry->fts_path, FILE_INPUT_LIMIT, &content, err) < 0
                     ? -1
                     : file_update(copy, &content, 0700, err);

    buffer_free(&content);
    return result;
}

static int link_to_original(const FTSENT *entry, const char *copy, struct error *err)
{
    char text[PATH_MAX] = "";
    bool is_link = S_ISLNK(entry->fts_statp->st_mode);

    if ((is_link && readlink(entry->fts_path, text, sizeof(text) - 1) < 0) ||
        labelled_symlinkat(is_link ? text : entry->fts_path, AT_FDCWD, copy, NULL) < 0)
        return error_errno(err, "cannot make %s", copy);
    return 0;
}

/* What another user can change is only linked to. A copy would give that user a place to run
 * programs, and the user could put a link to any file in the way of the copying. */
static int copy_entry(FTS *tree, FTSENT *entry, const char *exec_dir, struct error *err)
{
    const struct stat *status = entry->fts_statp;
    char *copy = xasprintf("%s%s", exec_dir, entry->fts_path);
    bool is_roots = status->st_uid == 0 && !(status->st_mode & (S_IWGRP | S_IWOTH));
    int result = 0;

    if (is_roots &&
        (entry->fts_info == FTS_D || (entry->fts_info == FTS_F && (status->st_mode & S_IXUSR)))) {
        result = entry->fts_info == FTS_D ? file_make_dir(copy, 0700, err)
                                          : copy_executable(entry, copy, err);
        if (result == 0 && (chown(copy, status->st_uid, status->st_gid) < 0 ||
                            chmod(copy, status->st_mode & ACCESSPERMS) < 0))
            result = error_errno(err, "cannot set the permissions of %s", copy);
    } else if (entry->fts_info != FTS_DP) {
        result = fts_set(tree, entry, FTS_SKIP) < 0
                     ? error_errno(err, "cannot skip %s", entry->fts_path)
                     : link_to_original(entry, copy, err);
    }
    free(copy);
    return result;
}

static int remove_entry(FTS *tree, FTSENT *entry, const char *exec_dir, struct error *err)
{
    (void)tree, (void)exec_dir;
    if (entry->fts_info == FTS_D || remove(entry->fts_path) == 0)
        return 0;
    return error_errno(err, "cannot remove %s", entry->fts_path);
}

static int walk(char *top, int (*visit)(FTS *, FTSENT *, const char *, struct error *),
                const char *exec_dir, struct error *err)
{
    FTS *tree = fts_open((char *[]){ top, NULL },
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
    int result = 0;

    if (!tree)
        return error_errno(err, "cannot read %s", top);
    for (FTSENT *entry; result == 0 && (entry = fts_read(tree));) {
        errno = entry->fts_errno;
        result = errno ? error_errno(err, "cannot read %s", entry->fts_path)
                       : visit(tree, entry, exec_dir, err);
    }
    (void)fts_close(tree); /* It was only read. */
    return result;
}

int exec_dir_remove_scripts(struct error *err)
{
    int result = 0;

    for (const char *const *dir = exec_dirs; result == 0 && *dir; dir++) {
        char *copy = xasprintf("%s" JOB_TREE, *dir);

        if (access(copy, W_OK) == 0)
            result =
                mkdir_root_only(*dir, 0755, err) < 0 ? -1 : walk(copy, remove_entry, *dir, err);
        free(copy);
    }
    return result;
}

void exec_dir_copy_scripts(struct script_ctx *ctx, struct event *finish)
{
    struct error err;
    const char *dir = exec_dir_make(JOB_TREE, &err);
    char original[] = JOB_TREE;

    (void)ctx;
    *finish = (struct event){ EVENT_FINISH };
    if (!dir || exec_dir_remove_scripts(&err) < 0 || walk(original, copy_entry, dir, &err) < 0)
        event_fail(finish, 1, err.failure, err.text);
}

int exec_dir_enter_scripts(struct error *err)
{
    const char *dir = exec_dir_make(JOB_TREE, err);
    char *copy = dir ? xasprintf("%s" JOB_TREE, dir) : NULL;
    int result = !copy ? -1 : chdir(copy) < 0 ? error_errno(err, "cannot enter %s", copy) : 0;

    free(copy);
    return result;
}

static bool is_working_directory(const char *path)
{
    struct stat there, here;

    return stat(path, &there) == 0 && stat(".", &here) == 0 && there.st_dev == here.st_dev &&
           there.st_ino == here.st_ino;
}

void exec_dir_add_variables(const struct pairs *variables, struct pairs *overrides)
{
    for (const char *const *dir = exec_dirs; *dir; dir++) {
        const char *path = pairs_get(pairs_get(overrides, "PATH") ? overrides : variables, "PATH");
        char *copy = xasprintf("%s" JOB_TREE, *dir);

        if (path && is_working_directory(copy)) {
            char *longer = xasprintf("%s:%s", copy, path);

            pairs_set(overrides, "PATH", longer);
            pairs_set(overrides, "PWD", copy);
            free(longer);
        }
        free(copy);
    }
}
