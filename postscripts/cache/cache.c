#include "postscripts/cache/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "postscripts/runner/exec_dir.h"

#define INCOMING CACHE_DIR "/incoming"

struct cache_path cache_path(const struct digest *digest)
{
    struct cache_path path;

    snprintf(path.text, sizeof(path.text), CACHE_DIR "/%s", digest->text);
    return path;
}

bool cache_has(const struct digest *digest)
{
    int fd = open(cache_path(digest).text, O_RDONLY | O_CLOEXEC);
    struct error unreadable;
    struct digest found;
    bool whole =
        fd >= 0 && digest_of_file(fd, "", &found, &unreadable) == 0 && digest_equal(&found, digest);

    if (fd >= 0)
        close(fd);
    return whole;
}

static char *copy_to_exec_dir(const struct digest *digest, struct error *err)
{
    const char *exec_dir = exec_dir_make(CACHE_DIR, err);
    struct buffer content = { 0 };
    char *dir, *copy;

    if (!exec_dir)
        return NULL;
    dir = xasprintf("%s/cache", exec_dir);
    copy = xasprintf("%s/%s", dir, digest->text);
    if (file_make_dir(dir, 0700, err) < 0 ||
        file_read(cache_path(digest).text, FILE_INPUT_LIMIT, &content, err) < 0 ||
        file_update(copy, &content, 0700, err) < 0) {
        free(copy);
        copy = NULL;
    }
    buffer_free(&content);
    free(dir);
    return copy;
}

char *cache_program_path(const struct digest *digest, struct error *err)
{
    return is_on_noexec(CACHE_DIR) ? copy_to_exec_dir(digest, err)
                                   : xstrdup(cache_path(digest).text);
}

int cache_open_entry(struct atomic_file *entry, const struct digest *digest, struct error *err)
{
    if (atomic_file_create(entry, AT_FDCWD, cache_path(digest).text, INCOMING, 0700) == 0)
        return 0;
    atomic_file_free(entry);
    return error_errno(err, "cannot write");
}

int cache_close_entry(struct atomic_file *entry, int result, struct error *err)
{
    if (result == 0 && atomic_file_commit(entry) < 0)
        result = error_errno(err, "cannot write");
    atomic_file_free(entry);
    return result;
}

static int receive_entry(struct fetch *fetch, const struct digest *digest, struct error *err)
{
    struct atomic_file entry;
    struct error ignored;

    if (cache_open_entry(&entry, digest, err) == 0)
        return cache_close_entry(&entry, fetch_receive(fetch, digest, entry.fd, err), err);
    (void)fetch_receive(fetch, digest, -1, &ignored);
    return -1;
}

static int fill_batch(const struct script_ctx *ctx, const struct digest *digests, size_t count,
                      struct error *err)
{
    struct error ignored;
    struct fetch fetch;
    int result = fetch_begin(&fetch, ctx, digests, count, err);
    size_t asked = result == 0 ? count : 0;

    for (size_t i = 0; i < asked; i++) {
        if (result == 0)
            result = receive_entry(&fetch, &digests[i], err);
        else
            (void)fetch_receive(&fetch, &digests[i], -1, &ignored);
    }
    fetch_end(&fetch);
    return result < 0 ? error_prefix(err, "cannot fetch files into " CACHE_DIR) : 0;
}

static int compare_digests(const void *a, const void *b)
{
    return strcmp(a, b);
}

int cache_fill(const struct script_ctx *ctx, const struct digests *wanted, struct error *err)
{
    struct digests missing = { 0 };
    size_t count = 0;
    int result = 0;

    FOR_EACH (digest, wanted)
        if (!cache_has(digest))
            *APPEND(&missing) = *digest;
    if (missing.count) {
        qsort(missing.items, missing.count, sizeof(*missing.items), compare_digests);
        result = file_make_dir(CACHE_DIR, 0700, err);
    }
    FOR_EACH (digest, &missing)
        if (!count || !digest_equal(digest, &missing.items[count - 1]))
            missing.items[count++] = *digest;
    for (size_t at = 0; result == 0 && at < count; at += EVENT_NEED_LIMIT)
        result = fill_batch(ctx, missing.items + at,
                            count - at < EVENT_NEED_LIMIT ? count - at : EVENT_NEED_LIMIT, err);
    free(missing.items);
    return result;
}

int cache_fill_one(const struct script_ctx *ctx, const struct digest *digest, struct error *err)
{
    struct digest copy = *digest;

    return cache_fill(ctx, &(struct digests){ &copy, 1 }, err);
}

int cache_read(const struct script_ctx *ctx, const struct digest *digest, struct buffer *content,
               struct error *err)
{
    if (cache_fill_one(ctx, digest, err) < 0)
        return -1;
    return file_read(cache_path(digest).text, FILE_INPUT_LIMIT, content, err);
}

int cache_read_manifest(const struct script_ctx *ctx, const struct digest *digest,
                        struct manifest *manifest, struct error *err)
{
    struct buffer bytes = { 0 };
    int result = cache_read(ctx, digest, &bytes, err);

    *manifest = (struct manifest){ 0 };
    if (result == 0)
        result = manifest_decode(&bytes, manifest, err);
    buffer_free(&bytes);
    return result;
}
