#include "tools/extract/entries.h"

#include <archive_entry.h>
#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/path_in_root.h"
#include "common/strlist.h"
#include "common/text.h"

#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

struct entry_writer {
    struct archive *archive, *disk;
    enum archive_kind kind;
    /* This search tree holds the paths that this layer has written, and their parents. A whiteout
     * spares them, wherever in the layer it stands. */
    void *written;
};

int entries_archive_error(struct archive *archive, struct error *err)
{
    const char *text = archive_error_string(archive);
    const int cause = archive_errno(archive);

    /* libarchive reports a malformed archive with EILSEQ or a negative number. */
    if (cause <= 0 || cause == EILSEQ)
        return error_set(err, ERR_INPUT, "%s", text ? text : "the archive is damaged");
    errno = cause;
    return error_errno(err, "%s", text ? text : "libarchive");
}

/* In the C locale libarchive warns of each name that is not ASCII, and then keeps its bytes, which
 * is what we want. In a UTF-8 locale it would normalise the name instead. */
int entries_next(struct archive *archive, struct archive_entry **entry, struct error *err)
{
    const int status = archive_read_next_header(archive, entry);

    if (status == ARCHIVE_EOF)
        return 0;
    if (status != ARCHIVE_OK && (status != ARCHIVE_WARN || archive_errno(archive) != EILSEQ))
        return entries_archive_error(archive, err);
    if (!archive_entry_pathname(*entry))
        return error_set(err, ERR_INPUT, "an entry has a name that cannot be read");
    return 1;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void note_written(struct entry_writer *writer, const char *path)
{
    char *part = xstrdup(path);

    while (*part && !tfind(part, &writer->written, compare_paths)) {
        if (!tsearch(xstrdup(part), &writer->written, compare_paths))
            out_of_memory();
        *strrchr(part, '/') = '\0';
    }
    free(part);
}

static int remove_unless(const char *path, void *const *spared, struct error *err);

static int remove_children(const char *path, void *const *spared, struct error *err)
{
    struct dirent **names;
    int count = scandir(*path ? path : "/", &names, NULL, NULL), result = 0;

    if (count < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot list %s", path);
    for (int i = 0; i < count; i++) {
        char *child = xasprintf("%s/%s", path, names[i]->d_name);

        if (result == 0 && !text_equal(names[i]->d_name, ".") &&
            !text_equal(names[i]->d_name, ".."))
            result = remove_unless(child, spared, err);
        free(child);
        free(names[i]);
    }
    free(names);
    return result;
}

/* Removes a file or a tree, except for the paths in the search tree "spared", which may be NULL. */
static int remove_unless(const char *path, void *const *spared, struct error *err)
{
    struct stat found;

    if (lstat(path, &found) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : error_errno(err, "cannot find %s", path);
    if (S_ISDIR(found.st_mode) && remove_children(path, spared, err) < 0)
        return -1;
    if ((!spared || !tfind(path, spared, compare_paths)) && remove(path) < 0)
        return error_errno(err, "cannot remove %s", path);
    return 0;
}

static int apply_whiteout(struct entry_writer *writer, const char *path, struct error *err)
{
    const char *name = strrchr(path, '/') + 1, *hidden = name + strlen(WHITEOUT);
    char *dir = xstrndup(path, (size_t)(name - 1 - path));
    char *target = xasprintf("%s/%s", dir, hidden);
    int result;

    if (text_equal(name, OPAQUE_WHITEOUT))
        result = remove_children(dir, &writer->written, err);
    else if (!*hidden || text_equal(hidden, ".") || text_equal(hidden, ".."))
        result = error_set(err, ERR_INPUT, "this whiteout names no file");
    else
        result = remove_unless(target, &writer->written, err);
    free(target);
    free(dir);
    return result;
}

/* Returns the name as a full path without links in its parents; "" is the root itself. The caller
 * frees it. */
static char *resolve(const char *name, struct error *err)
{
    char *slashed = xasprintf("/%s/", name), *path = NULL;
    size_t length = strlen(slashed);

    if (strstr(slashed, "/../")) {
        error_format(err, ERR_INPUT, "a name with '..' is not allowed");
    } else {
        while (length > 1 && slashed[length - 1] == '/')
            slashed[--length] = '\0';
        path = path_in_root("", slashed, false, err);
    }
    free(slashed);
    return path;
}

/* An ACL may give a name without its number. The name is then one of the image's own accounts. */
static long find_id(int tag, const char *name)
{
    const bool is_user = tag == ARCHIVE_ENTRY_ACL_USER;
    FILE *file = name ? fopen(is_user ? "/etc/passwd" : "/etc/group", "re") : NULL;
    long id = -1;

    if (!file)
        return -1;
    for (const struct passwd *user; is_user && id < 0 && (user = fgetpwent(file));)
        id = text_equal(user->pw_name, name) ? (long)user->pw_uid : -1;
    for (const struct group *group; !is_user && id < 0 && (group = fgetgrent(file));)
        id = text_equal(group->gr_name, name) ? (long)group->gr_gid : -1;
    (void)fclose(file);
    return id;
}

static la_int64_t look_up_user(void *unused, const char *name, la_int64_t id)
{
    (void)unused;
    return id >= 0 ? id : find_id(ARCHIVE_ENTRY_ACL_USER, name);
}

static la_int64_t look_up_group(void *unused, const char *name, la_int64_t id)
{
    (void)unused;
    return id >= 0 ? id : find_id(ARCHIVE_ENTRY_ACL_GROUP, name);
}

static int check_acl_names(struct archive_entry *entry, struct error *err)
{
    int type, permissions, tag, id;
    const char *name;

    (void)archive_entry_acl_reset(entry, ARCHIVE_ENTRY_ACL_TYPE_POSIX1E);
    while (archive_entry_acl_next(entry, ARCHIVE_ENTRY_ACL_TYPE_POSIX1E, &type, &permissions, &tag,
                                  &id, &name) == ARCHIVE_OK)
        if ((tag == ARCHIVE_ENTRY_ACL_USER || tag == ARCHIVE_ENTRY_ACL_GROUP) && id < 0 &&
            find_id(tag, name) < 0)
            return error_set(err, ERR_INPUT,
                             "its ACL names '%.100s' without a number; make the archive with tar "
                             "--xattrs --xattrs-include='*' instead of --acls",
                             name ? name : "");
    return 0;
}

static bool has_acl_attribute(struct archive_entry *entry)
{
    const char *name;
    const void *value;
    size_t size;

    (void)archive_entry_xattr_reset(entry);
    while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK)
        if (text_starts_with(name, "system.posix_acl_"))
            return true;
    return false;
}

/* Drops the text form of an ACL. While libarchive read it, it put the owning group's permissions
 * into the mode, where the kernel keeps the mask. */
static void drop_acl_text(struct archive_entry *entry)
{
    int type, permissions, tag, id;
    mode_t mode = archive_entry_perm(entry);
    const char *name;

    (void)archive_entry_acl_reset(entry, ARCHIVE_ENTRY_ACL_TYPE_ACCESS);
    while (archive_entry_acl_next(entry, ARCHIVE_ENTRY_ACL_TYPE_ACCESS, &type, &permissions, &tag,
                                  &id, &name) == ARCHIVE_OK)
        if (tag == ARCHIVE_ENTRY_ACL_MASK)
            mode = (mode & ~(mode_t)S_IRWXG) | ((mode_t)permissions << 3 & S_IRWXG);
    archive_entry_acl_clear(entry);
    archive_entry_set_perm(entry, mode);
}

/* libarchive would skip an ACL that is stored as an attribute, and only warn of other failures.
 * SELinux labels are those of the host that made the archive, and mean nothing here. */
static int set_attributes(struct archive_entry *entry, const char *path, struct error *err)
{
    const char *name;
    const void *value;
    size_t size;

    if (!archive_entry_acl_types(entry) && !archive_entry_hardlink(entry)) {
        /* These exist only if they were inherited from the directory's default ACL. */
        (void)lremovexattr(path, "system.posix_acl_access");
        (void)lremovexattr(path, "system.posix_acl_default");
    }
    (void)archive_entry_xattr_reset(entry);
    while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK)
        if (!text_equal(name, "security.selinux") && !text_starts_with(name, "com.apple.") &&
            lsetxattr(path, name, value, size, 0) < 0)
            return error_errno(err, "cannot set its attribute %.100s", name);
    return 0;
}

static int copy_data(struct entry_writer *writer, struct error *err)
{
    const void *block;
    la_int64_t offset;
    size_t size;
    int status;

    while ((status = archive_read_data_block(writer->archive, &block, &size, &offset)) ==
           ARCHIVE_OK)
        if (archive_write_data_block(writer->disk, block, size, offset) < ARCHIVE_OK)
            return entries_archive_error(writer->disk, err);
    return status == ARCHIVE_EOF ? 0 : entries_archive_error(writer->archive, err);
}

static void make_public(struct archive_entry *entry)
{
    const bool is_dir = archive_entry_filetype(entry) == AE_IFDIR;

    archive_entry_set_uid(entry, 0);
    archive_entry_set_gid(entry, 0);
    archive_entry_set_perm(entry, is_dir || archive_entry_perm(entry) & S_IXUSR ? 0755 : 0644);
}

/* Returns 1 if the entry is to be written, 0 if it is a hard link to itself, or -1. */
static int resolve_hard_link(struct archive_entry *entry, const char *path, struct error *err)
{
    char *target;
    int result;

    if (!archive_entry_hardlink(entry))
        return 1;
    target = resolve(archive_entry_hardlink(entry), err);
    if (!target)
        return error_prefix(err, "its link");
    archive_entry_copy_hardlink(entry, target);
    result = !text_equal(target, path);
    free(target);
    return result;
}

/* An entry replaces whatever has its name, except that two directories are merged. */
static int write_entry(struct entry_writer *writer, struct archive_entry *entry, const char *path,
                       struct error *err)
{
    const bool is_dir = archive_entry_filetype(entry) == AE_IFDIR;
    const char *name = *path ? path : "/";
    const int wanted = resolve_hard_link(entry, path, err);
    struct stat old;

    if (wanted <= 0)
        return wanted;
    if (!*path && !is_dir)
        return error_set(err, ERR_INPUT, "the root itself must be a directory");
    if (lstat(name, &old) == 0 && !(is_dir && S_ISDIR(old.st_mode)) &&
        remove_unless(name, NULL, err) < 0)
        return -1;
    if (writer->kind == KIND_MEDIA)
        make_public(entry);
    if (has_acl_attribute(entry))
        drop_acl_text(entry); /* The attribute has the same ACL, by number. */
    archive_entry_copy_pathname(entry, name);
    if (check_acl_names(entry, err) < 0)
        return -1;
    if (archive_write_header(writer->disk, entry) != ARCHIVE_OK)
        return entries_archive_error(writer->disk, err);
    if (archive_entry_size(entry) > 0 && copy_data(writer, err) < 0)
        return -1;
    if (archive_write_finish_entry(writer->disk) != ARCHIVE_OK)
        return entries_archive_error(writer->disk, err);
    if (writer->kind == KIND_LAYER)
        note_written(writer, path);
    return writer->kind == KIND_MEDIA ? 0 : set_attributes(entry, name, err);
}

static int take_entry(struct entry_writer *writer, struct archive_entry *entry, struct error *err)
{
    char *name = xstrdup(archive_entry_pathname(entry)), *path = resolve(name, err);
    int result = -1;

    if (path && *path && writer->kind == KIND_LAYER &&
        text_starts_with(strrchr(path, '/') + 1, WHITEOUT))
        result = apply_whiteout(writer, path, err);
    else if (path)
        result = write_entry(writer, entry, path, err);
    if (result < 0)
        error_format_prefix(err, "entry %.300s", name);
    free(path);
    free(name);
    return result;
}

int entries_write_all(struct archive *archive, enum archive_kind kind, struct error *err)
{
    const int options = ARCHIVE_EXTRACT_OWNER | ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME |
                        (kind == KIND_MEDIA ? 0 : ARCHIVE_EXTRACT_ACL);
    struct entry_writer writer = { archive, archive_write_disk_new(), kind };
    struct archive_entry *entry;
    int result = 0;

    if (!writer.disk)
        out_of_memory();
    if (archive_write_disk_set_options(writer.disk, options) != ARCHIVE_OK ||
        archive_write_disk_set_user_lookup(writer.disk, NULL, look_up_user, NULL) != ARCHIVE_OK ||
        archive_write_disk_set_group_lookup(writer.disk, NULL, look_up_group, NULL) != ARCHIVE_OK)
        result = entries_archive_error(writer.disk, err);
    while (result == 0 && (result = entries_next(archive, &entry, err)) > 0)
        result = take_entry(&writer, entry, err);
    if (result == 0 && archive_write_close(writer.disk) != ARCHIVE_OK)
        result = entries_archive_error(writer.disk, err);
    (void)archive_write_free(writer.disk);
    tdestroy(writer.written, free);
    return result;
}
