#include "postscripts/files/append_merge.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/content/lines.h"
#include "common/file.h"
#include "common/file_label.h"
#include "postscripts/files/safe_path.h"

#define APPENDED WIRE_NODE_DIR "/appended"
/* xCAT keeps the original files in the same place. */
#define ORIGINALS "/var/xcat/node/syncfiles/append/org"
/* A copy with this suffix, beside the original, holds the file as Railyard first found it. */
#define AS_FOUND ".railyard"
#define ACCOUNTS_LOCK "/etc/.pwd.lock"

enum { LOCK_SECONDS = 15 };

bool is_append_or_merge(const struct manifest_entry *entry)
{
    return entry->kind == ENTRY_APPEND || entry->kind == ENTRY_MERGE;
}

/* Returns the path that records the lines last appended. The caller frees the result, as it does
 * that of original_of(). */
static char *record_of(const struct manifest_entry *entry)
{
    return xasprintf(APPENDED "/%s%s", digest_of_text(entry->path).text,
                     entry->origin_list ? digest_of_text(entry->origin_list).text : "");
}

static char *original_of(const struct manifest_entry *entry, const char *suffix)
{
    return xasprintf(ORIGINALS "%s%s", entry->path, suffix);
}

/* Reads the file and frees "path". Returns 1 if the file exists, 0 if not, and -1 on error. */
static int read_if_there(char *path, struct buffer *content, struct error *err)
{
    int result = file_read(path, FILE_INPUT_LIMIT, content, err);

    free(path);
    return result == 0 ? 1 : err->kind == ERR_NOT_FOUND ? 0 : -1;
}

/* Removes what xCAT appended. Until Railyard has written the file, that is whatever follows the
 * content of the saved original. */
static int cut_to_original(struct append_merge *append_merge, const struct manifest_entry *entry,
                           struct error *err)
{
    struct buffer original = { 0 }, *file = &append_merge->new;
    char *mark = original_of(entry, AS_FOUND);
    int found = access(mark, F_OK) == 0 ? 0 : read_if_there(original_of(entry, ""), &original, err);

    if (found > 0 && original.length < file->length &&
        memcmp(buffer_text(file), buffer_text(&original), original.length) == 0) {
        buffer_truncate(file, original.length);
        append_merge->action = "replace what xCAT appended";
    }
    buffer_free(&original);
    free(mark);
    return found < 0 ? -1 : 0;
}

static int append(struct append_merge *append_merge, const struct manifest_entry *entry,
                  struct error *err)
{
    const struct buffer *wanted = &append_merge->addition;
    struct buffer last = { 0 }, *new = &append_merge->new;
    int result = read_if_there(record_of(entry), &last, err) < 0 ? -1 : 0;
    bool is_there = lines_find(new, wanted);

    /* If one block contains the other, the longer one is the block that is in the file. */
    if (last.length && (!is_there || last.length > wanted->length) &&
        lines_replace(new, &last, wanted)) {
        append_merge->action = "replace the appended lines";
    } else if (!is_there) {
        result = result < 0 ? -1 : cut_to_original(append_merge, entry, err);
        lines_append(new, wanted);
    }
    buffer_free(&last);
    return result;
}

/* Returns the path of the file to change; the caller frees it. A symbolic link owned by root is
 * followed, so that the link itself stays. */
static char *file_behind(const char *path)
{
    struct stat link;
    char *target = lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid == 0
                       ? realpath(path, NULL)
                       : NULL;

    return target ? target : xstrdup(path);
}

int append_merge_observe(struct append_merge *append_merge, struct file_install *install,
                         struct install_ctx *installer, const struct manifest_entry *entry,
                         struct error *err)
{
    append_merge_free(append_merge);
    append_merge->whole =
        (struct manifest_entry){ ENTRY_FILE, file_behind(entry->path), .keeps_mode = true };
    if (cache_read(installer->ctx, &entry->digest, &append_merge->addition, err) < 0)
        return -1;
    if (safe_path_read(append_merge->whole.path, &append_merge->old, err) < 0)
        return error_prefix(err, "%s needs an existing file",
                            entry->kind == ENTRY_MERGE ? "MERGE" : "APPEND");
    buffer_add(&append_merge->new, append_merge->old.data, append_merge->old.length);
    append_merge->action = entry->kind == ENTRY_MERGE ? "merge entries" : "append lines";
    if (entry->kind == ENTRY_MERGE) {
        lines_merge(&append_merge->new, &append_merge->addition);
    } else if (append(append_merge, entry, err) < 0) {
        return -1;
    }
    append_merge->whole.size = (off_t)append_merge->new.length;
    append_merge->whole.digest =
        digest_of_bytes(buffer_text(&append_merge->new), append_merge->new.length);
    return file_install_observe(install, installer, &append_merge->whole, err);
}

/* fcntl() cannot wait with a deadline, so this polls. */
int account_files_lock(struct error *err)
{
    int fd = labelled_openat(AT_FDCWD, ACCOUNTS_LOCK, NULL, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    double deadline = clock_now() + LOCK_SECONDS;

    while (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0) {
        if ((errno != EAGAIN && errno != EACCES) || clock_now() > deadline ||
            nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL) < 0) {
            error_errno(err, "cannot lock " ACCOUNTS_LOCK);
            close(fd);
            return -1;
        }
    }
    return fd < 0 ? error_errno(err, "cannot open " ACCOUNTS_LOCK) : fd;
}

/* Saves a copy of the file as it was before the first APPEND, unless that copy exists. */
static int keep_once(const struct append_merge *append_merge, const struct manifest_entry *entry,
                     const char *suffix, struct error *err)
{
    char *path = original_of(entry, suffix);
    int result = 0;

    if (entry->kind == ENTRY_APPEND && access(path, F_OK) < 0) {
        int dir = safe_path_open_parent(path, true, err);

        result = dir < 0 ? -1 : file_update(path, &append_merge->old, 0600, err);
        if (dir >= 0)
            close(dir);
    }
    free(path);
    return result;
}

static void call_hook(const struct manifest_entry *entry, const struct append_merge_hook *hook)
{
    static const char *const suffixes[] = { AS_FOUND, "" };
    struct strlist memory = { 0 };

    for (size_t i = 0; entry->kind == ENTRY_APPEND && i < ARRAY_LENGTH(suffixes); i++) {
        char *path = original_of(entry, suffixes[i]);

        if (access(path, F_OK) < 0)
            strlist_add(&memory, path);
        free(path);
    }
    if (entry->kind == ENTRY_APPEND)
        strlist_add_owned(&memory, record_of(entry));
    hook->before_write(hook->context, &memory);
    strlist_free(&memory);
}

int append_merge_apply(struct append_merge *append_merge, struct file_install *install,
                       struct install_ctx *installer, const struct manifest_entry *entry,
                       const struct append_merge_hook *hook, struct error *err)
{
    bool locks = lines_account_fields(entry->path);
    int lock = locks ? account_files_lock(err) : -1, result = -1;

    if ((!locks || lock >= 0) &&
        append_merge_observe(append_merge, install, installer, entry, err) == 0) {
        call_hook(entry, hook);
        if (keep_once(append_merge, entry, AS_FOUND, err) == 0 &&
            keep_once(append_merge, entry, "", err) == 0)
            result = file_install_apply(install, installer, &append_merge->new, err);
    }
    if (lock >= 0)
        close(lock);
    return result;
}

int append_merge_remember(const struct append_merge *append_merge,
                          const struct manifest_entry *entry, struct error *err)
{
    char *path = record_of(entry);
    int result = 0;

    if (entry->kind == ENTRY_APPEND && (file_make_dir(APPENDED, 0700, err) < 0 ||
                                        file_update(path, &append_merge->addition, 0600, err) < 0))
        result = -1;
    free(path);
    return result;
}

void append_merge_free(struct append_merge *append_merge)
{
    buffer_free(&append_merge->addition);
    buffer_free(&append_merge->old);
    buffer_free(&append_merge->new);
    manifest_entry_free(&append_merge->whole);
    *append_merge = (struct append_merge){ 0 };
}
