#include "engine/filesync/source_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>

#include "common/file.h"
#include "common/text.h"

struct dir_walk {
    struct file_scanner *scanner;
    bool (*leaves_out)(const char *name);
    struct source_files *files;
};

struct ancestor {
    const struct stat *status;
    const struct ancestor *parent;
};

void file_scanner_init(struct file_scanner *scanner, const char *state_dir, struct strlist *notes)
{
    char *path = xasprintf("%s/digests", state_dir);

    *scanner = (struct file_scanner){ digest_cache_open(path), notes };
    free(path);
}

void file_scanner_free(struct file_scanner *scanner)
{
    digest_cache_close(scanner->digest_cache);
    free(scanner->last_owner.name);
    free(scanner->last_group.name);
    *scanner = (struct file_scanner){ 0 };
}

static const char *user_name(unsigned number)
{
    const struct passwd *user = getpwuid(number);

    return user ? user->pw_name : "";
}

static const char *group_name(unsigned number)
{
    const struct group *group = getgrgid(number);

    return group ? group->gr_name : "";
}

/* Returns the account for an id, and caches the last one. Neighbouring files usually have the same
 * owner, and a lookup may go over the network. */
static struct account account_for(struct account *last, unsigned number,
                                  const char *(*name_of)(unsigned))
{
    if (!last->name || last->number != number) {
        free(last->name);
        *last = (struct account){ xstrdup(number ? name_of(number) : "root"), number };
    }
    return (struct account){ xstrdup(last->name), number };
}

static struct source_file *add(const struct dir_walk *walk, const char *path,
                               const struct stat *status)
{
    struct source_file *file = APPEND(walk->files);
    bool is_dir = S_ISDIR(status->st_mode);

    file->entry = (struct manifest_entry){
        .kind = is_dir ? ENTRY_DIR : ENTRY_FILE,
        .path = xstrdup(path),
        .size = is_dir ? 0 : status->st_size,
        .mode = status->st_mode & 07777,
        .owner = account_for(&walk->scanner->last_owner, status->st_uid, user_name),
        .group = account_for(&walk->scanner->last_group, status->st_gid, group_name),
        .modified = is_dir ? 0 : status->st_mtime,
    };
    return file;
}

static int list_dir(const struct dir_walk *walk, const char *source, struct strlist *names,
                    struct error *err)
{
    DIR *dir = opendir(source);
    const struct dirent *dirent;
    int result;

    if (!dir)
        return error_errno(err, "cannot read %s", source);
    while ((errno = 0, dirent = readdir(dir)))
        if (!text_equal(dirent->d_name, ".") && !text_equal(dirent->d_name, "..") &&
            !(walk->leaves_out && walk->leaves_out(dirent->d_name)))
            strlist_add(names, dirent->d_name);
    result = errno ? error_errno(err, "cannot read %s", source) : 0;
    closedir(dir);
    strlist_sort(names);
    return result;
}

static bool is_own_ancestor(const struct ancestor *self)
{
    for (const struct ancestor *above = self->parent; above; above = above->parent)
        if (above->status->st_ino == self->status->st_ino &&
            above->status->st_dev == self->status->st_dev)
            return true;
    return false;
}

static void count_entries(const char *source, const struct ancestor *parent, size_t *count)
{
    struct stat status;
    struct ancestor self = { &status, parent };
    const struct dirent *dirent;
    DIR *dir;

    if (stat(source, &status) < 0 || is_own_ancestor(&self))
        return;
    *count += S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
    dir = S_ISDIR(status.st_mode) ? opendir(source) : NULL;
    if (!dir)
        return;
    while (*count <= MANIFEST_ENTRY_LIMIT + 1 && (dirent = readdir(dir))) {
        if (dirent->d_type == DT_REG) {
            ++*count;
        } else if (!text_equal(dirent->d_name, ".") && !text_equal(dirent->d_name, "..")) {
            char *inner = xasprintf("%s/%s", source, dirent->d_name);

            count_entries(inner, &self, count);
            free(inner);
        }
    }
    closedir(dir);
}

int source_file_count(const char *source, size_t *count, struct error *err)
{
    size_t before = *count;

    count_entries(source, NULL, count);
    /* For "DIRECTORY/" and "DIRECTORY/.", the directory itself is not sent. */
    *count -= *count > before && (text_ends_with(source, "/") || text_ends_with(source, "."));
    if (*count > MANIFEST_ENTRY_LIMIT)
        return error_set(err, ERR_LIMIT, "there are over %d files, at %s", MANIFEST_ENTRY_LIMIT,
                         source);
    return 0;
}

static int scan_entry(const struct dir_walk *walk, const char *source, const char *path,
                      const struct ancestor *parent, struct error *err);

static int scan_dir(const struct dir_walk *walk, const char *source, const char *path,
                    const struct ancestor *self, struct error *err)
{
    struct strlist names = { 0 };
    int result;

    if (is_own_ancestor(self)) {
        strlist_addf(walk->scanner->notes,
                     "%s is left out: it is a link to one of its parent directories", source);
        return 0;
    }
    add(walk, path, self->status);
    result = list_dir(walk, source, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        char *inner_source = xasprintf("%s/%s", source, names.items[i]);
        char *inner_path = xasprintf("%s/%s", text_equal(path, "/") ? "" : path, names.items[i]);

        result = scan_entry(walk, inner_source, inner_path, self, err);
        free(inner_source);
        free(inner_path);
    }
    strlist_free(&names);
    return result;
}

static int scan_entry(const struct dir_walk *walk, const char *source, const char *path,
                      const struct ancestor *parent, struct error *err)
{
    struct stat status = { 0 };
    struct source_file *file;

    if (walk->files->count >= MANIFEST_ENTRY_LIMIT)
        return error_set(err, ERR_LIMIT, "there are over %d files, at %s", MANIFEST_ENTRY_LIMIT,
                         source);
    if (stat(source, &status) < 0 && !(parent && (errno == ENOENT || errno == ELOOP)))
        return error_errno(err, "cannot read %s", source);
    if (S_ISDIR(status.st_mode))
        return scan_dir(walk, source, path, &(struct ancestor){ &status, parent }, err);
    if (!S_ISREG(status.st_mode) && !parent)
        return error_set(err, ERR_INPUT, "%s is neither a file nor a directory", source);
    if (!S_ISREG(status.st_mode)) {
        strlist_addf(walk->scanner->notes, "%s is left out: it is %s", source,
                     status.st_mode ? "neither a file nor a directory"
                                    : "a dangling symbolic link");
        return 0;
    }
    file = add(walk, path, &status);
    file->source = xstrdup(source);
    file->read_at = status.st_mtim;
    if (status.st_size)
        return digest_cache_get(walk->scanner->digest_cache, AT_FDCWD, source, source, &status,
                                &file->entry.digest, err);
    return source_file_load(file, err); /* files in /proc have content but size 0 */
}

int source_files_scan(struct file_scanner *scanner, const char *source, const char *path,
                      bool (*leaves_out)(const char *name), struct source_files *files,
                      struct error *err)
{
    return scan_entry(&(struct dir_walk){ scanner, leaves_out, files }, source, path, NULL, err);
}

int source_file_load(struct source_file *file, struct error *err)
{
    if (!file->is_loaded && file_read(file->source, FILE_INPUT_LIMIT, &file->bytes, err) < 0)
        return -1;
    source_file_rehash(file);
    return 0;
}

void source_file_rehash(struct source_file *file)
{
    file->is_loaded = true;
    file->entry.size = (off_t)file->bytes.length;
    file->entry.digest = digest_of_bytes(buffer_text(&file->bytes), file->bytes.length);
}

struct source_file source_file_copy(const struct source_file *file)
{
    struct source_file copy = { manifest_entry_copy(&file->entry),
                                file->source ? xstrdup(file->source) : NULL, file->is_loaded,
                                .read_at = file->read_at };

    buffer_add(&copy.bytes, file->bytes.data, file->bytes.length);
    return copy;
}

void source_file_free(struct source_file *file)
{
    manifest_entry_free(&file->entry);
    free(file->source);
    buffer_free(&file->bytes);
}

void source_files_free(struct source_files *files)
{
    FOR_EACH (file, files)
        source_file_free(file);
    free(files->items);
    *files = (struct source_files){ 0 };
}
