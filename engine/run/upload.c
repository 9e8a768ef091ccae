#include "engine/run/upload.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/wire/event.h"

enum { PIECE_SIZE = 2 * FRAME_DATA_SIZE };

int upload_add(struct upload *upload, const struct node_task *task, const struct digest *digest,
               struct error *err)
{
    const struct source_file *file = fileset_find(task->tree, digest);

    file = file ? file : fileset_find(task->files, digest);
    if (!file)
        return error_set(err, ERR_PROTOCOL, "it asked for a file that is not in its job");
    *APPEND(&upload->queue) = file;
    return 0;
}

int upload_begin(struct upload *upload, const struct node_task *task, const json_t *digests,
                 struct error *err)
{
    if (upload->next < upload->queue.count || json_array_size(digests) > EVENT_NEED_LIMIT)
        return error_set(err, ERR_PROTOCOL, "it asked for too many files at once");
    free(upload->queue.items);
    *upload = (struct upload){ .piece = upload->piece };
    for (size_t i = 0; i < json_array_size(digests); i++) {
        struct digest digest;

        if (!digest_parse(json_string_value(json_array_get(digests, i)), &digest))
            return error_set(err, ERR_PROTOCOL, "it asked for a file by an invalid digest");
        if (upload_add(upload, task, &digest, err) < 0)
            return -1;
    }
    return 0;
}

/* Reads part of a file. The file is reopened for each piece, so that a run on many nodes holds
 * no descriptors for it. A change that this function misses fails the node's digest check. */
static ssize_t read_part(const struct source_file *file, off_t offset, char *bytes, size_t size,
                         struct error *err)
{
    struct stat now;
    ssize_t got;
    int fd;

    if (!size)
        return 0;
    if (file->is_loaded) {
        memcpy(bytes, file->bytes.data + offset, size);
        return (ssize_t)size;
    }
    fd = open(file->source, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    got = fd < 0 || fstat(fd, &now) < 0 ? -1 : pread(fd, bytes, size, offset);
    if (got < 0)
        error_errno(err, "the management node cannot read %s", file->source);
    else if (now.st_mtim.tv_sec != file->read_at.tv_sec ||
             now.st_mtim.tv_nsec != file->read_at.tv_nsec)
        got = error_set(err, ERR_SYSTEM, "%s has changed since the run began; run it again",
                        file->source);
    if (fd >= 0)
        close(fd);
    return got;
}

bool upload_next(struct upload *upload)
{
    char bytes[FRAME_DATA_SIZE];
    struct error err;

    buffer_truncate(&upload->piece, 0);
    while (upload->next < upload->queue.count && upload->piece.length < PIECE_SIZE) {
        const struct source_file *file = upload->queue.items[upload->next];
        off_t left = file->entry.size - upload->offset;
        ssize_t got = read_part(file, upload->offset, bytes,
                                left < FRAME_DATA_SIZE ? (size_t)left : sizeof(bytes), &err);

        if (got < 0)
            frame_add(&upload->piece, FRAME_FAULT, err.text, strlen(err.text));
        else
            frame_add(&upload->piece, FRAME_DATA, bytes, (size_t)got);
        upload->offset = got > 0 ? upload->offset + got : 0;
        upload->next += got <= 0;
    }
    if (!upload->piece.length)
        buffer_free(&upload->piece);
    return upload->piece.length;
}

void upload_free(struct upload *upload)
{
    free(upload->queue.items);
    buffer_free(&upload->piece);
    *upload = (struct upload){ 0 };
}
