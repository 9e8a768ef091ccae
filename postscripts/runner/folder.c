#include "postscripts/runner/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/file.h"
#include "common/strlist.h"
#include "common/text.h"
#include "common/wire/frame.h"

#define CACHE WIRE_NODE_FOLDER "/cache"
#define IN_USE WIRE_NODE_FOLDER "/cache.used" /* a line of hashes a job: current, then previous */

enum { ABANDONED_AFTER = 3600 }; /* seconds; a younger partial upload may still be growing */

int folder_open_lock(struct error *err)
{
    struct stat folder;
    int fd;

    if (geteuid() != 0)
        return error_set(err, ERR_REFUSED, "postscripts must run as root");
    if (file_make_folder(WIRE_NODE_FOLDER, 0700, err) < 0)
        return -1;
    if (stat(WIRE_NODE_FOLDER, &folder) < 0)
        return error_errno(err, "cannot use " WIRE_NODE_FOLDER);
    if (folder.st_uid != 0 || (folder.st_mode & (S_IWGRP | S_IWOTH)))
        return error_set(err, ERR_REFUSED,
                         WIRE_NODE_FOLDER " is not root's, or others can write to it; remove it");
    fd = open(WIRE_NODE_FOLDER "/lock", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd < 0 ? error_errno(err, "cannot open " WIRE_NODE_FOLDER "/lock") : fd;
}

static bool is_wanted(int folder, const char *name, const struct strlist *kept)
{
    struct stat file;

    if (text_starts_with(name, "part."))
        return fstatat(folder, name, &file, 0) < 0 || time(NULL) - file.st_mtime < ABANDONED_AFTER;
    return name[0] == '.' || strlist_has(kept, name);
}

static int remove_others(const char *in_use, struct error *err)
{
    DIR *cache = opendir(CACHE);
    struct strlist kept = { 0 };
    const struct dirent *entry;
    int result = 0;

    if (!cache)
        return error_errno(err, "cannot read " CACHE);
    strlist_split(&kept, in_use, TEXT_BLANKS);
    while (result == 0 && (entry = readdir(cache)))
        if (!is_wanted(dirfd(cache), entry->d_name, &kept) &&
            unlinkat(dirfd(cache), entry->d_name, 0) < 0 && errno != ENOENT)
            result = error_errno(err, "cannot remove " CACHE "/%s", entry->d_name);
    strlist_free(&kept);
    closedir(cache);
    return result;
}

int folder_prune_cache(const char *program, struct error *err)
{
    struct buffer content = { 0 };
    char *current = NULL, *in_use = NULL;
    int result = 0;

    if (file_read(IN_USE, FILE_INPUT_LIMIT, &content, err) < 0 && err->kind != ERR_NOT_FOUND) {
        buffer_free(&content);
        return -1;
    }
    current = xstrndup(buffer_text(&content), strcspn(buffer_text(&content), "\n"));
    if (!text_equal(current, program)) {
        in_use = xasprintf("%s\n%s\n", program, current);
        result = file_replace(IN_USE, in_use, strlen(in_use), 0600, err);
    }
    if (result == 0)
        result = remove_others(in_use ? in_use : buffer_text(&content), err);
    free(in_use);
    free(current);
    buffer_free(&content);
    return result;
}
