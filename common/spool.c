#include "common/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/file.h"

enum { IN_MEMORY = 32 << 10 };

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Maps a stream offset to a file offset. The file holds the head, then the tail as a ring
 * buffer. */
static off_t place_of(uint64_t position)
{
    return (off_t)(position < SPOOL_HALF ? position : SPOOL_HALF + position % SPOOL_HALF);
}

static size_t run_at(uint64_t position, uint64_t wanted)
{
    return (size_t)least(wanted, SPOOL_HALF - position % SPOOL_HALF);
}

static int open_nameless(const char *dir)
{
    char *path;
    int fd;

    if (!dir)
        return memfd_create("spool", MFD_CLOEXEC);
    path = xasprintf("%s/spool-XXXXXX", dir);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0 && unlink(path) < 0) {
        close(fd);
        fd = -1;
    }
    free(path);
    return fd;
}

void spool_add(struct spool *spool, const char *bytes, size_t length)
{
    size_t size = (size_t)least(length, IN_MEMORY - spool->start.length);

    buffer_add(&spool->start, bytes, size);
    if (size < length && !spool->has_file && !spool->broken) {
        spool->fd = open_nameless(spool->dir);
        spool->has_file = spool->fd >= 0;
        spool->broken = spool->fd < 0;
    }
    for (size_t done = size; done < length && !spool->broken; done += size) {
        uint64_t position = spool->length + done;

        size = run_at(position, length - done);
        spool->broken =
            (position < 2 * SPOOL_HALF && !file_system_has_room(spool->fd, (double)size)) ||
            pwrite(spool->fd, bytes + done, size, place_of(position)) != (ssize_t)size;
    }
    spool->length += length;
    spool->whole = spool->broken ? spool->whole : least(spool->length, SPOOL_HALF);
}

static void read_file(const struct spool *spool, uint64_t from, uint64_t to, struct buffer *bytes)
{
    char chunk[65536];

    to = spool->broken ? least(to, spool->whole) : to;
    while (spool->has_file && from < to) {
        ssize_t got =
            pread(spool->fd, chunk, run_at(from, least(to - from, sizeof(chunk))), place_of(from));

        if (got <= 0)
            return;
        buffer_add(bytes, chunk, (size_t)got);
        from += (uint64_t)got;
    }
}

void spool_read(const struct spool *spool, uint64_t from, uint64_t to, struct buffer *bytes)
{
    uint64_t tail = spool->length > 2 * SPOOL_HALF ? spool->length - SPOOL_HALF : SPOOL_HALF;

    if (from < spool->start.length) {
        buffer_add(bytes, spool->start.data + from,
                   (size_t)(least(to, spool->start.length) - from));
        from = spool->start.length;
    }
    read_file(spool, from, least(to, SPOOL_HALF), bytes);
    read_file(spool, from > tail ? from : tail, to, bytes);
}

void spool_free(struct spool *spool)
{
    if (spool->has_file)
        close(spool->fd);
    buffer_free(&spool->start);
    *spool = (struct spool){ spool->dir };
}
