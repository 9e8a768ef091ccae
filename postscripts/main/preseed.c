#include "postscripts/main/preseed.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "postscripts/cache/gc_roots.h"
#include "postscripts/files/file_install.h"
#include "postscripts/runner/statedir.h"

struct preseed_input {
    struct frame_reader *reader;
    int silence;
    uint64_t bytes;
};

static int next_frame(struct preseed_input *input, struct frame *frame, struct error *err)
{
    if (frames_read(input->reader, STDIN_FILENO, clock_now() + input->silence, frame, err) < 0)
        return -1;
    return frame->type == FRAME_DATA
               ? 0
               : error_set(err, ERR_SYSTEM, "%.*s", (int)frame->length, frame->payload);
}

static int read_manifest(struct preseed_input *input, struct manifest *manifest, struct error *err)
{
    struct buffer bytes = { 0 };
    struct frame frame;
    int result = next_frame(input, &frame, err);

    if (result == 0) {
        buffer_add(&bytes, frame.payload, frame.length);
        result = manifest_decode(&bytes, manifest, err);
    }
    buffer_free(&bytes);
    return result;
}

/* Returns a flag per entry that says whether the node needs its content; a file that is already
 * installed or cached is not needed. The caller frees the array. */
static bool *find_lacking(const struct manifest *manifest)
{
    bool *lacks = xcalloc(manifest->count + 1, sizeof(*lacks));
    struct file_install install = { 0 };
    struct error left_to_the_job;
    struct install_ctx installer;

    install_ctx_init(&installer, NULL, false);
    for (size_t i = 0; i < manifest->count; i++) {
        const struct manifest_entry *entry = &manifest->items[i];

        lacks[i] = (entry->kind != ENTRY_FILE ||
                    (file_install_observe(&install, &installer, entry, &left_to_the_job) == 0 &&
                     file_install_needs_content(&install))) &&
                   !cache_has(&entry->digest);
    }
    file_install_free(&install);
    install_ctx_free(&installer);
    return lacks;
}

/* Writes one file's content to "fd" and computes its digest. If "fd" is -1, the content is
 * discarded. */
static int take_content(struct preseed_input *input, int fd, struct digest *digest,
                        struct error *err)
{
    struct hasher hasher;
    struct frame frame;

    hasher_init(&hasher);
    do {
        uint64_t before = input->bytes;

        if (next_frame(input, &frame, err) < 0)
            return -1;
        if (fd >= 0 && file_write_all(fd, frame.payload, frame.length) < 0)
            return error_errno(err, "cannot write in " CACHE_DIR);
        hasher_add(&hasher, frame.payload, fd >= 0 ? frame.length : 0);
        input->bytes += FRAME_HEADER_SIZE + frame.length;
        if (before / STAGING_REPORT_BYTES != input->bytes / STAGING_REPORT_BYTES &&
            dprintf(STDOUT_FILENO, WIRE_MARK " got %" PRIu64 "\n", input->bytes) < 0)
            return error_errno(err, "lost the connection to the management node");
    } while (frame.length);
    *digest = hasher_finish(&hasher);
    return 0;
}

/* Receives one entry into the cache. This needs room for two copies, because the job will copy the
 * file to a target that may be on the same disk. */
static int take_entry(struct preseed_input *input, const struct manifest_entry *entry,
                      bool is_wanted, struct error *err)
{
    struct atomic_file file;
    struct digest arrived;
    int result;

    if (!is_wanted)
        return take_content(input, -1, &arrived, err);
    if (cache_open_entry(&file, &entry->digest, err) < 0)
        return -1;
    result = file_system_has_room(file.fd, 2.0 * (double)entry->size)
                 ? take_content(input, file.fd, &arrived, err)
                 : error_set(err, ERR_LIMIT, CACHE_DIR " has no room for it");
    if (result == 0 && !digest_equal(&arrived, &entry->digest))
        result = error_set(err, ERR_PROTOCOL, "a file arrived damaged");
    return cache_close_entry(&file, result, err);
}

static int receive(struct preseed_input *input, const struct manifest *manifest, const bool *lacks,
                   struct error *err)
{
    if (gc_roots_keep_manifest("staged", &(struct digest){ 0 }, manifest, err) < 0)
        return -1;
    for (size_t i = 0; i < manifest->count; i++)
        if (take_entry(input, &manifest->items[i], lacks[i], err) < 0)
            return -1;
    return 0;
}

void preseed_serve(enum staging_request order, int silence, const char *program,
                   struct frame_reader *reader)
{
    struct preseed_input input = { reader, silence };
    struct manifest manifest = { 0 };
    struct buffer ranges = { 0 };
    struct error err;
    bool *lacks = NULL;
    int lock = statedir_open_lock(&err), result = lock < 0 ? -1 : 0;

    if (result == 0 && flock(lock, LOCK_EX | LOCK_NB) < 0)
        result = error_set(&err, ERR_REFUSED, "another run holds the node");
    if (result == 0)
        result = gc_roots_keep("program", program, &err) < 0
                     ? -1
                     : read_manifest(&input, &manifest, &err);
    if (result == 0)
        lacks = find_lacking(&manifest);
    if (result == 0 && order == STAGING_RECEIVE)
        result = receive(&input, &manifest, lacks, &err);
    else if (result == 0)
        staging_add_ranges(&ranges, lacks, manifest.count);
    if (result < 0)
        printf(WIRE_MARK " stop %s\n", err.text);
    else
        printf(WIRE_MARK " %s%s\n", order == STAGING_RECEIVE ? "done" : "lacks ",
               buffer_text(&ranges));
    if (lock >= 0)
        close(lock);
    free(lacks);
    buffer_free(&ranges);
    manifest_free(&manifest);
}
