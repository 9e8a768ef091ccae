#include "postscripts/cache/gc_roots.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/cache/cache.h"
#include "postscripts/runner/exec_dir.h"
#include "postscripts/system/sysfs.h"

/* This directory has a file per root, with a line for the current set and one for the previous. */
#define GC_ROOTS WIRE_NODE_DIR "/uses"

/* A partial upload of a program that is younger than this many seconds may still be growing. */
enum { ABANDONED_AFTER = 3600 };

static int read_root(const char *path, struct buffer *content, struct error *err)
{
    return file_read(path, FILE_INPUT_LIMIT, content, err) < 0 && err->kind != ERR_NOT_FOUND ? -1
                                                                                             : 0;
}

static int read_kept(struct strlist *kept, struct error *err)
{
    struct strlist roots = { 0 };
    int result = 0;

    sysfs_list(&roots, GC_ROOTS);
    for (size_t i = 0; result == 0 && i < roots.count; i++) {
        char *path = xasprintf(GC_ROOTS "/%s", roots.items[i]);
        struct buffer content = { 0 };

        result = read_root(path, &content, err);
        strlist_split(kept, buffer_text(&content), TEXT_BLANKS);
        buffer_free(&content);
        free(path);
    }
    strlist_sort(kept);
    strlist_free(&roots);
    return result;
}

static bool is_wanted(int dir, const char *name, const struct strlist *kept)
{
    struct stat file;

    if (text_starts_with(name, "part."))
        return fstatat(dir, name, &file, 0) < 0 || time(NULL) - file.st_mtime < ABANDONED_AFTER;
    return name[0] == '.' || strlist_sorted_has(kept, name);
}

static int remove_unused_in(const char *path, const struct strlist *kept, struct error *err)
{
    DIR *dir = opendir(path);
    const struct dirent *dirent;
    int result = 0;

    if (!dir)
        return error_errno(err, "cannot read %s", path);
    while (result == 0 && (dirent = readdir(dir)))
        if (!is_wanted(dirfd(dir), dirent->d_name, kept) &&
            unlinkat(dirfd(dir), dirent->d_name, 0) < 0 && errno != ENOENT)
            result = error_errno(err, "cannot remove %s/%s", path, dirent->d_name);
    closedir(dir);
    return result;
}

/* The copies in an exec directory go with their originals, unless it has become read-only. */
static int remove_unused(struct error *err)
{
    struct strlist kept = { 0 };
    int result = read_kept(&kept, err) < 0 ? -1 : remove_unused_in(CACHE_DIR, &kept, err);

    for (const char *const *dir = exec_dirs; result == 0 && *dir; dir++) {
        char *copies = xasprintf("%s/cache", *dir);

        if (access(copies, W_OK) == 0)
            result = remove_unused_in(copies, &kept, err);
        free(copies);
    }
    strlist_free(&kept);
    return result;
}

int gc_roots_keep(const char *root, const char *names, struct error *err)
{
    char *path = xasprintf(GC_ROOTS "/%s", root);
    struct buffer old = { 0 }, new = { 0 };
    int result = read_root(path, &old, err);

    buffer_printf(&new, "%s\n", names);
    if (result == 0 && !text_starts_with(buffer_text(&old), new.data)) {
        buffer_printf(&new, "%.*s\n", (int)strcspn(buffer_text(&old), "\n"), buffer_text(&old));
        if (file_make_dir(GC_ROOTS, 0700, err) < 0 ||
            file_replace(path, new.data, new.length, 0600, err) < 0 || remove_unused(err) < 0)
            result = -1;
    }
    buffer_free(&old);
    buffer_free(&new);
    free(path);
    return result;
}

void gc_roots_add_manifest(struct buffer *names, const struct digest *digest,
                           const struct manifest *manifest)
{
    buffer_add_text(names, digest->text);
    FOR_EACH (entry, manifest)
        if (manifest_entry_has_content(entry))
            buffer_printf(names, " %s", entry->digest.text);
}

int gc_roots_keep_manifest(const char *root, const struct digest *digest,
                           const struct manifest *manifest, struct error *err)
{
    struct buffer names = { 0 };
    int result;

    gc_roots_add_manifest(&names, digest, manifest);
    result = gc_roots_keep(root, buffer_text(&names), err);
    buffer_free(&names);
    return result;
}
