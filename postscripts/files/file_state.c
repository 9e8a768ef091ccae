#include "postscripts/files/file_state.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base64.h"
#include "common/fd_path.h"
#include "common/file.h"
#include "common/file_label.h"
#include "common/selinux.h"
#include "common/text.h"
#include "postscripts/files/safe_path.h"

#define CAPABILITY_ATTRIBUTE "security.capability"

static int open_entry(int dir, const char *name)
{
    return openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static char *attribute_of(int fd, const char *name)
{
    char value[4096];
    ssize_t length = getxattr(fd_path(fd).text, name, value, sizeof(value));

    return length > 0 ? base64_encode(value, (size_t)length) : NULL;
}

static int read_content(int entry, const char *path, off_t most, struct file_state *state,
                        struct buffer *content, struct error *err)
{
    int fd = open(fd_path(entry).text, O_RDONLY | O_CLOEXEC);
    int result = fd < 0    ? error_errno(err, "cannot read %s", path)
                 : content ? file_read_fd(fd, path, (size_t)most, content, err)
                           : digest_of_file(fd, path, &state->digest, err);

    if (result == 0 && content)
        state->digest = digest_of_bytes(buffer_text(content), content->length);
    file_close(&fd);
    return result;
}

static enum path_kind kind_of(const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        return PATH_FILE;
    return S_ISDIR(status->st_mode) ? PATH_DIR : S_ISLNK(status->st_mode) ? PATH_LINK : PATH_ABSENT;
}

static int read_entry(int fd, const char *path, struct file_state *state, struct error *err)
{
    char text[PATH_MAX] = "";
    struct stat status;

    if (fstat(fd, &status) < 0 ||
        (S_ISLNK(status.st_mode) && readlinkat(fd, "", text, sizeof(text) - 1) < 0))
        return error_errno(err, "cannot read %s", path);
    if (kind_of(&status) == PATH_ABSENT)
        return error_set(err, ERR_REFUSED, "%s is a device, socket or pipe", path);
    *state = (struct file_state){
        .kind = kind_of(&status),
        .permissions = { status.st_uid, status.st_gid, status.st_mode & 07777 },
        .size = status.st_size,
        .modified = status.st_mtim,
        .link_text = *text ? xstrdup(text) : NULL,
        .label = attribute_of(fd, SELINUX_ATTRIBUTE),
        .capabilities = attribute_of(fd, CAPABILITY_ATTRIBUTE),
    };
    return 0;
}

int file_state_read(const char *path, off_t most, struct file_state *state, struct buffer *content,
                    struct error *err)
{
    int dir = safe_path_open_parent(path, false, err), fd, result;

    *state = (struct file_state){ 0 };
    if (dir < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    fd = open_entry(dir, basename(path));
    if (fd < 0)
        result = errno == ENOENT ? 0 : error_errno(err, "cannot read %s", path);
    else
        result = read_entry(fd, path, state, err);
    if (result == 0 && state->kind == PATH_FILE && state->size <= most)
        result = read_content(fd, path, most, state, content, err);
    file_close(&fd);
    close(dir);
    return result;
}

struct file_state file_state_after(const struct file_install *install)
{
    return (struct file_state){ .kind = install->entry->kind == ENTRY_DIR ? PATH_DIR : PATH_FILE,
                                .permissions = install->wanted,
                                .size = install->entry->size,
                                .digest = install->entry->digest };
}

bool file_state_has_content(const struct file_state *now, const struct file_state *wanted)
{
    if (now->kind != wanted->kind || now->kind != PATH_FILE)
        return now->kind == wanted->kind && text_equal(now->link_text, wanted->link_text);
    if (digest_is_set(&wanted->digest))
        return digest_equal(&now->digest, &wanted->digest);
    return now->size == wanted->size && now->modified.tv_sec == wanted->modified.tv_sec &&
           now->modified.tv_nsec == wanted->modified.tv_nsec;
}

bool file_state_matches(const struct file_state *now, const struct file_state *wanted)
{
    return file_state_has_content(now, wanted) &&
           now->permissions.owner == wanted->permissions.owner &&
           now->permissions.group == wanted->permissions.group &&
           now->permissions.mode == wanted->permissions.mode;
}

static int set_attribute(int fd, const char *name, const char *encoded)
{
    char *now = attribute_of(fd, name);
    struct buffer value = { 0 };
    int result = 0;

    if (encoded && !text_equal(now, encoded) && base64_decode(encoded, &value))
        result = setxattr(fd_path(fd).text, name, value.data, value.length, 0);
    buffer_free(&value);
    free(now);
    return result;
}

/* The owner comes first, because a change of it clears the set-id bits and the capabilities. */
static int set_metadata(int fd, const struct file_state *state)
{
    const struct file_permissions *wanted = &state->permissions;
    struct stat status;

    if (fstat(fd, &status) < 0)
        return -1;
    if (kind_of(&status) != state->kind) {
        errno = EEXIST;
        return -1;
    }
    if (fchownat(fd, "", wanted->owner, wanted->group, AT_EMPTY_PATH) < 0 ||
        (state->kind != PATH_LINK && chmod(fd_path(fd).text, wanted->mode) < 0) ||
        set_attribute(fd, CAPABILITY_ATTRIBUTE, state->capabilities) < 0)
        return -1;
    return set_attribute(fd, SELINUX_ATTRIBUTE, state->label);
}

static int adjust(int dir, const char *name, const struct file_state *state)
{
    int fd = open_entry(dir, name), result = fd < 0 ? -1 : set_metadata(fd, state), cause = errno;

    file_close(&fd);
    errno = cause;
    return result;
}

/* The present file has taken over the old one's other attributes, such as an ACL, and hands them
 * back. It is opened first, so that a user cannot swap it for a link to another file. */
static int take_attributes(int dir, const char *name, int to)
{
    int fd = open_entry(dir, name), result = 0, cause;
    struct stat present;

    if (fd >= 0 && fstat(fd, &present) == 0 && S_ISREG(present.st_mode))
        result = file_copy_attributes(fd_path(fd).text, to);
    cause = errno;
    file_close(&fd);
    errno = cause;
    return result;
}

static int fill(int fd, int dir, const char *name, const struct file_state *state,
                const struct buffer *content)
{
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, state->modified };

    if (file_write_all(fd, content->data, content->length) < 0 ||
        take_attributes(dir, name, fd) < 0 || set_metadata(fd, state) < 0 ||
        futimens(fd, times) < 0)
        return -1;
    return fsync(fd);
}

static int replace(int dir, const char *path, const struct file_state *state,
                   const struct buffer *content)
{
    const char *name = basename(path);
    struct atomic_file file;
    bool failed = state->kind == PATH_LINK
                      ? atomic_file_create_link(&file, dir, name, NULL, state->link_text) < 0 ||
                            adjust(dir, file.tmp, state) < 0
                      : atomic_file_create_unnamed(&file, dir, name) < 0 ||
                            fill(file.fd, dir, name, state, content) < 0;

    failed = failed || atomic_file_commit(&file) < 0 || atomic_file_sync_dir(&file) < 0;
    atomic_file_free(&file);
    return failed ? -1 : 0;
}

static int write_in(int dir, const char *path, const struct file_state *state,
                    const struct buffer *content)
{
    const char *name = basename(path);

    if (state->kind == PATH_ABSENT) {
        if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
            return 0;
        return errno == EISDIR ? unlinkat(dir, name, AT_REMOVEDIR) : -1;
    }
    if (state->kind == PATH_LINK || (state->kind == PATH_FILE && content))
        return replace(dir, path, state, content);
    if (state->kind == PATH_DIR && labelled_mkdirat(dir, name, 0700) < 0 && errno != EEXIST)
        return -1;
    return adjust(dir, name, state);
}

int file_state_write(const char *path, const struct file_state *state, const struct buffer *content,
                     struct error *err)
{
    int dir = safe_path_open_parent(path, false, err), result = 0;

    if (dir < 0)
        return state->kind == PATH_ABSENT && err->kind == ERR_NOT_FOUND ? 0 : -1;
    if (write_in(dir, path, state, content) < 0)
        result = errno == ENOTEMPTY ? error_set(err, ERR_REFUSED, "the directory is not empty")
                                    : error_errno(err, "cannot write %s", path);
    close(dir);
    return result;
}

json_t *file_state_encode(const struct file_state *state)
{
    json_t *object = json_must(
        json_pack("{si sI sI si sI s[II] ss}", "kind", state->kind, "owner",
                  (json_int_t)state->permissions.owner, "group",
                  (json_int_t)state->permissions.group, "mode", (int)state->permissions.mode,
                  "size", (json_int_t)state->size, "modified", (json_int_t)state->modified.tv_sec,
                  (json_int_t)state->modified.tv_nsec, "digest", state->digest.text));

    json_put_if_set(object, "link", state->link_text);
    json_put_if_set(object, "label", state->label);
    json_put_if_set(object, "capabilities", state->capabilities);
    return object;
}

bool file_state_decode(json_t *object, struct file_state *state)
{
    json_int_t owner, group, size, seconds, nanoseconds;
    const char *digest;
    int kind, mode;

    if (json_unpack(object, "{si sI sI si sI s[II] ss}", "kind", &kind, "owner", &owner, "group",
                    &group, "mode", &mode, "size", &size, "modified", &seconds, &nanoseconds,
                    "digest", &digest) < 0 ||
        kind < PATH_ABSENT || kind > PATH_LINK)
        return false;
    *state = (struct file_state){
        .kind = (enum path_kind)kind,
        .permissions = { (uid_t)owner, (gid_t)group, (mode_t)mode & 07777 },
        .size = (off_t)size,
        .modified = { (time_t)seconds, (long)nanoseconds },
        .link_text = json_to_text(json_object_get(object, "link")),
        .label = json_to_text(json_object_get(object, "label")),
        .capabilities = json_to_text(json_object_get(object, "capabilities")),
    };
    return (!*digest || digest_parse(digest, &state->digest)) &&
           (kind == PATH_LINK) == (state->link_text != NULL);
}

void file_state_free(struct file_state *state)
{
    free(state->link_text);
    free(state->label);
    free(state->capabilities);
    *state = (struct file_state){ 0 };
}
