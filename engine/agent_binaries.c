#include "engine/agent_binaries.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "common/content/digest_cache.h"
#include "common/file.h"
#include "common/text.h"
#include "engine/installed.h"

/* Reads the program and computes its digest. This uses pread(), because a forked process shares the
 * descriptor's file offset. */
static int read_bytes(struct agent_binary *binary, struct digest *digest, struct error *err)
{
    char piece[1 << 16];
    ssize_t length = 1;

    while (length > 0 && binary->bytes.length <= binary->size) {
        length = pread(binary->fd, piece, sizeof(piece), (off_t)binary->bytes.length);
        if (length < 0)
            return error_errno(err, "cannot read %s", binary->path);
        buffer_add(&binary->bytes, piece, (size_t)length);
    }
    *digest = digest_of_bytes(buffer_text(&binary->bytes), binary->bytes.length);
    return 0;
}

int agent_binary_read(struct agent_binary *binary, struct error *err)
{
    struct digest digest;
    int result;

    if (binary->bytes.length)
        return 0;
    result = read_bytes(binary, &digest, err);
    if (result == 0 && !text_equal(digest.text, binary->hash))
        result = error_set(err, ERR_SYSTEM, "%s was overwritten after this command started",
                           binary->path);
    if (result < 0)
        buffer_free(&binary->bytes);
    return result;
}

int agent_binary_compress(struct agent_binary *binary, struct error *err)
{
    enum { WINDOW_BITS = 15, GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    z_stream stream = { 0 };
    unsigned char *bytes;
    bool done;

    if (binary->compressed.length)
        return 0;
    if (agent_binary_read(binary, err) < 0)
        return -1;
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_BITS + GZIP_HEADER,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    stream.next_in = (unsigned char *)binary->bytes.data;
    stream.avail_in = (unsigned)binary->bytes.length;
    stream.avail_out = (unsigned)deflateBound(&stream, stream.avail_in);
    stream.next_out = bytes = xmalloc(stream.avail_out);
    done = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    if (done) {
        buffer_printf(&binary->compressed, "%lu\n", stream.total_out);
        buffer_add(&binary->compressed, bytes, stream.total_out);
    }
    (void)deflateEnd(&stream); /* It only repeats the failure of deflate(). */
    free(bytes);
    return done ? 0 : error_set(err, ERR_SYSTEM, "cannot compress %s", binary->path);
}

static int add_program(struct agent_binaries *binaries, char *path,
                       struct digest_cache *digest_cache, struct error *err)
{
    struct agent_binary *binary = APPEND(binaries);
    struct digest digest;
    struct stat status;

    binary->path = xstrdup(path);
    binary->machine = xstrdup(basename(dirname(path)));
    binary->fd = open(binary->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (binary->fd < 0 || fstat(binary->fd, &status) < 0)
        return error_errno(err, "cannot read %s", binary->path);
    /* The directory's name becomes a word of a shell command, so it must not need quoting. */
    if (binary->machine[strspn(binary->machine, TEXT_LETTERS TEXT_DIGITS "_")])
        return error_set(err, ERR_INPUT, "%s/%s is not named as uname -m names a machine",
                         binaries->dir, binary->machine);
    binary->size = (size_t)status.st_size;
    if (!S_ISREG(status.st_mode) || !binary->size || binary->size > FILE_INPUT_LIMIT)
        return error_set(err, ERR_INPUT, "%s is not a program; install it again", binary->path);
    if ((digest_cache ? digest_cache_get(digest_cache, AT_FDCWD, binary->path, binary->path,
                                         &status, &digest, err)
                      : read_bytes(binary, &digest, err)) < 0)
        return -1;
    snprintf(binary->hash, sizeof(binary->hash), "%s", digest.text);
    return 0;
}

static char *pattern_below(const char *dir)
{
    struct buffer pattern = { 0 };

    for (const char *c = dir; *c; c++) {
        if (strchr("*?[\\", *c))
            buffer_add_char(&pattern, '\\');
        buffer_add_char(&pattern, *c);
    }
    buffer_add_text(&pattern, "/*/railyard-node");
    return buffer_take(&pattern);
}

static int find_programs(struct agent_binaries *binaries, struct digest_cache *digest_cache,
                         struct error *err)
{
    glob_t found = { 0 };
    char *pattern;
    int result = 0;

    *binaries = (struct agent_binaries){ .dir = installed_path(NULL) };
    pattern = pattern_below(binaries->dir);
    if (glob(pattern, 0, NULL, &found) != 0)
        result = error_set(err, ERR_NOT_FOUND,
                           "there is no %s/MACHINE/railyard-node; install Railyard again",
                           binaries->dir);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        result = add_program(binaries, found.gl_pathv[i], digest_cache, err);
    globfree(&found);
    free(pattern);
    return result;
}

int agent_binaries_open(struct agent_binaries *binaries, const char *state_dir, struct error *err)
{
    /* The programs have a cache file of their own, because the one for the site's files can be
     * large. */
    char *path = xasprintf("%s/program-digests", state_dir);
    struct digest_cache *digest_cache = digest_cache_open(path);
    int result = find_programs(binaries, digest_cache, err);

    digest_cache_close(digest_cache);
    free(path);
    return result;
}

int agent_binaries_load(struct agent_binaries *binaries, struct error *err)
{
    return find_programs(binaries, NULL, err);
}

void agent_binaries_free(struct agent_binaries *binaries)
{
    FOR_EACH (binary, binaries) {
        if (binary->fd >= 0)
            close(binary->fd);
        free(binary->machine);
        free(binary->path);
        buffer_free(&binary->bytes);
        buffer_free(&binary->compressed);
    }
    free(binaries->items);
    free(binaries->dir);
    *binaries = (struct agent_binaries){ 0 };
}
