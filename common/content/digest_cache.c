#include "common/content/digest_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/text.h"

/* A file that changed this recently is not cached. If it changed again within one tick of the file
 * system's clock, its timestamps would stay the same. */
enum { SETTLED_SECONDS = 2 };

struct stamp {
    char text[128];
};

/* One cache entry. On disk it is the path, the stamp and the digest, each terminated by NUL. */
struct known {
    char *path;
    struct stamp stamp;
    struct digest digest;
    bool used;
    UT_hash_handle hh;
};

struct digest_cache {
    char *path;
    struct known *known;
    bool learnt;
};

static struct stamp stamp_of(const struct stat *status)
{
    struct stamp stamp;

    snprintf(stamp.text, sizeof(stamp.text), "%jx %jx %jx.%lx %jx.%lx", (uintmax_t)status->st_ino,
             (uintmax_t)status->st_size, (uintmax_t)status->st_mtim.tv_sec,
             (unsigned long)status->st_mtim.tv_nsec, (uintmax_t)status->st_ctim.tv_sec,
             (unsigned long)status->st_ctim.tv_nsec);
    return stamp;
}

static struct known *find(const struct digest_cache *cache, const char *path)
{
    struct known *known;

    HASH_FIND_STR(cache->known, path, known);
    return known;
}

static struct known *remember(struct digest_cache *cache, const char *path, const char *stamp,
                              const struct digest *digest)
{
    struct known *known = find(cache, path);

    if (!known) {
        known = xcalloc(1, sizeof(*known));
        known->path = xstrdup(path);
        HASH_ADD_KEYPTR(hh, cache->known, known->path, strlen(known->path), known);
    }
    snprintf(known->stamp.text, sizeof(known->stamp.text), "%s", stamp);
    known->digest = *digest;
    return known;
}

static void parse(struct digest_cache *cache, const struct buffer *content)
{
    const char *fields[3];
    struct digest digest;

    for (size_t at = 0, i = 0; at < content->length; at += strlen(content->data + at) + 1, i++) {
        fields[i % 3] = content->data + at;
        if (i % 3 == 2 && digest_parse(fields[2], &digest))
            remember(cache, fields[0], fields[1], &digest);
    }
}

struct digest_cache *digest_cache_open(const char *path)
{
    struct digest_cache *cache = xcalloc(1, sizeof(*cache));
    struct buffer content = { 0 };
    struct error unreadable;

    cache->path = xstrdup(path);
    if (file_read(path, FILE_INPUT_LIMIT, &content, &unreadable) == 0)
        parse(cache, &content);
    buffer_free(&content);
    return cache;
}

static bool is_current(const struct known *known)
{
    struct stat status;

    return known->used || (stat(known->path, &status) == 0 &&
                           text_equal(stamp_of(&status).text, known->stamp.text));
}

static void save(const struct digest_cache *cache)
{
    struct buffer content = { 0 };
    struct error only_slower;

    for (const struct known *known = cache->known; known; known = known->hh.next) {
        const char *fields[] = { known->path, known->stamp.text, known->digest.text };

        if (is_current(known))
            for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
                buffer_add(&content, fields[i], strlen(fields[i]) + 1);
    }
    (void)file_replace(cache->path, buffer_text(&content), content.length, 0600, &only_slower);
    buffer_free(&content);
}

void digest_cache_close(struct digest_cache *cache)
{
    struct known *next;

    if (!cache)
        return;
    if (cache->learnt)
        save(cache);
    next = cache->known;
    HASH_CLEAR(hh, cache->known);
    while (next) {
        struct known *known = next;

        next = known->hh.next;
        free(known->path);
        free(known);
    }
    free(cache->path);
    free(cache);
}

int digest_cache_get(struct digest_cache *cache, int dir, const char *name, const char *path,
                     const struct stat *status, struct digest *digest, struct error *err)
{
    struct known *known = find(cache, path);
    struct stamp stamp = stamp_of(status);
    bool settled = status->st_ctime + SETTLED_SECONDS < time(NULL);
    struct stat opened;
    int fd, result;

    if (known && text_equal(known->stamp.text, stamp.text)) {
        known->used = true;
        *digest = known->digest;
        return 0;
    }
    fd = openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &opened) < 0)
        result = error_errno(err, "cannot read %s", path);
    else if (!S_ISREG(opened.st_mode) || opened.st_ino != status->st_ino)
        result = error_set(err, ERR_SYSTEM, "%s was replaced while it was read", path);
    else
        result = digest_of_file(fd, path, digest, err);
    if (fd >= 0)
        close(fd);
    if (result == 0 && settled) {
        remember(cache, path, stamp.text, digest)->used = true;
        cache->learnt = true;
    }
    return result;
}
