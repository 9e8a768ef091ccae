#include "engine/image/pack/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

enum { LINES_QUOTED = 3, CHUNK_SIZE = 1 << 20, OPEN_DIRS = 16 };
enum { LARGEST_COPY = 2000 << 20 };

void step_say(const struct pack_progress *progress, const char *format, ...)
{
    va_list args;
    char *line;

    va_start(args, format);
    line = xvasprintf(format, args);
    va_end(args);
    progress->show(progress->context, line);
    free(line);
}

/* The last line of dracut or mksquashfs often says only that they give up. */
static int quote_failure(const char *name, int status, const struct buffer *output,
                         struct error *err)
{
    struct strlist lines = { 0 };
    size_t first;
    char *text;

    strlist_split(&lines, output->data, "\r\n");
    first = lines.count > LINES_QUOTED ? lines.count - LINES_QUOTED : 0;
    text = strlist_join(
        &(struct strlist){ first ? lines.items + first : lines.items, lines.count - first }, "; ");
    error_format(err, ERR_SYSTEM, "%s failed with status %d%s%.700s", name, status,
                 *text ? ": " : "", text);
    strlist_free(&lines);
    free(text);
    return -1;
}

int step_run(const struct pack_progress *progress, const struct containment *where,
             const struct subprocess_options *options, const char *growing, struct error *err)
{
    double began = clock_now(), reported = began;
    struct buffer output = { 0 };
    struct subprocess child;
    struct stat found;
    int status;

    if (contain_start(&child, where, options, err) < 0)
        return -1;
    while (!subprocess_has_ended(&child) && clock_now() < child.deadline) {
        (void)nanosleep(&(struct timespec){ .tv_nsec = 50000000 }, NULL);
        if (clock_now() < reported + STEP_REPORT_SECONDS)
            continue;
        reported = clock_now();
        if (growing && stat(growing, &found) == 0)
            step_say(progress, "%s has written %lld MiB in %.0f s", options->argv[0],
                     (long long)found.st_size >> 20, reported - began);
        else
            step_say(progress, "%s has run for %.0f s", options->argv[0], reported - began);
    }
    status = subprocess_wait(&child, &output, NULL, err);
    if (status > 0)
        status = quote_failure(options->argv[0], status, &output, err);
    buffer_free(&output);
    return status;
}

int step_hash_large_file(const char *path, struct digest *digest,
                         int (*advance)(void *context, double fraction, struct error *err),
                         void *context, struct error *err)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat file = { 0 };
    int result = fd < 0 || fstat(fd, &file) < 0 ? error_errno(err, "cannot read %s", path) : 0;
    unsigned char *chunk = xmalloc(CHUNK_SIZE), sum[EVP_MAX_MD_SIZE];
    EVP_MD_CTX *hasher = EVP_MD_CTX_new();
    bool hashed = hasher && EVP_DigestInit_ex(hasher, EVP_sha256(), NULL) == 1;
    ssize_t length = 0;
    off_t done = 0;

    while (result == 0 && (length = read(fd, chunk, CHUNK_SIZE)) > 0) {
        hashed = hashed && EVP_DigestUpdate(hasher, chunk, (size_t)length) == 1;
        done += length;
        if (advance && done <= file.st_size)
            result = advance(context, (double)done / (double)file.st_size, err);
    }
    if (length < 0)
        result = error_errno(err, "cannot read %s", path);
    if (result == 0 && (!hashed || EVP_DigestFinal_ex(hasher, sum, NULL) != 1))
        result = error_set(err, ERR_SYSTEM, "libcrypto cannot compute the SHA-256 of %s", path);
    for (size_t i = 0; result == 0 && i < DIGEST_LENGTH / 2; i++)
        snprintf(digest->text + 2 * i, 3, "%02x", sum[i]);
    EVP_MD_CTX_free(hasher);
    file_close(&fd);
    free(chunk);
    return result;
}

int step_hash_file(const char *path, struct digest *digest, struct error *err)
{
    return step_hash_large_file(path, digest, NULL, NULL, err);
}

int step_copy_file(const char *from, const char *to, struct error *err)
{
    struct buffer content = { 0 };
    int result = file_read(from, LARGEST_COPY, &content, err) < 0
                     ? -1
                     : file_replace(to, buffer_text(&content), content.length, 0644, err);

    buffer_free(&content);
    return result;
}

int step_flush(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int result = fd < 0 || fsync(fd) < 0 ? error_errno(err, "cannot write %s", path) : 0;

    file_close(&fd);
    return result;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

int step_remove(const char *path, struct error *err)
{
    if (nftw(path, remove_one, OPEN_DIRS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) < 0 && errno != ENOENT)
        return error_errno(err, "cannot remove %s", path);
    return 0;
}
