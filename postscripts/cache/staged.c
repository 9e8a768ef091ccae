#include "postscripts/cache/staged.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "postscripts/cache/uses.h"
#include "postscripts/files/placement.h"
#include "postscripts/runner/statedir.h"

struct arrival {
    struct frame_reader *reader;
    int silence;
    uint64_t bytes;
};

static int next_frame(struct arrival *arrival, struct frame *frame, struct error *err)
{
    if (frames_read(arrival->reader, STDIN_FILENO, clock_now() + arrival->silence, frame, err) < 0)
        return -1;
    return frame->type == FRAME_DATA
               ? 0
               : error_set(err, ERR_SYSTEM, "%.*s", (int)frame->length, frame->payload);
}

static int read_manifest(struct arrival *arrival, struct manifest *manifest, struct error *err)
{
    struct buffer bytes = { 0 };
    struct frame frame;
    int result = next_frame(arrival, &frame, err);

    if (result == 0) {
        buffer_add(&bytes, frame.payload, frame.length);
        result = manifest_decode(&bytes, manifest, err);
    }
    buffer_free(&bytes);
    return result;
}

/* A file that is in its place is not needed. The caller frees the flags. */
static bool *find_lacking(const struct manifest *manifest)
{
    bool *lacks = xcalloc(manifest->count + 1, sizeof(*lacks));
    struct placement placement = { 0 };
    struct error left_to_the_job;
    struct placer placer;

    placer_init(&placer, NULL, false);
    for (size_t i = 0; i < manifest->count; i++) {
        const struct item *item = &manifest->items[i];

        lacks[i] = (item->kind != ITEM_FILE ||
                    (placement_observe(&placement, &placer, item, &left_to_the_job) == 0 &&
                     placement_needs_content(&placement))) &&
                   !cache_has(&item->digest);
    }
    placement_free(&placement);
    placer_free(&placer);
    return lacks;
}

/* With -1 the content is passed over. */
static int take_content(struct arrival *arrival, int fd, struct digest *digest, struct error *err)
{
    struct hasher hasher;
    struct frame frame;

    hasher_init(&hasher);
    do {
        uint64_t before = arrival->bytes;

        if (next_frame(arrival, &frame, err) < 0)
            return -1;
        if (fd >= 0 && file_write_all(fd, frame.payload, frame.length) < 0)
            return error_errno(err, "cannot write in " CACHE_FOLDER);
        hasher_add(&hasher, frame.payload, fd >= 0 ? frame.length : 0);
        arrival->bytes += FRAME_HEADER_SIZE + frame.length;
        if (before / STAGING_REPORT_BYTES != arrival->bytes / STAGING_REPORT_BYTES &&
            dprintf(STDOUT_FILENO, WIRE_MARK " got %" PRIu64 "\n", arrival->bytes) < 0)
            return error_errno(err, "nobody listens");
    } while (frame.length);
    *digest = hasher_finish(&hasher);
    return 0;
}

/* It is copied from the cache to its place, which may be on the same disk. */
static int take_item(struct arrival *arrival, const struct item *item, bool is_wanted,
                     struct error *err)
{
    int fd = is_wanted ? cache_open_entry(err) : -1, result;
    struct digest arrived;

    if (is_wanted && fd < 0)
        return -1;
    result = is_wanted && !file_system_has_room(fd, 2.0 * (double)item->size)
                 ? error_set(err, ERR_LIMIT, CACHE_FOLDER " has no room for it")
                 : take_content(arrival, fd, &arrived, err);
    if (!is_wanted)
        return result;
    if (result == 0 && !digest_equal(&arrived, &item->digest))
        result = error_set(err, ERR_PROTOCOL, "a file arrived damaged");
    return cache_close_entry(fd, &item->digest, result, err);
}

static int receive(struct arrival *arrival, const struct manifest *manifest, const bool *lacks,
                   struct error *err)
{
    if (uses_keep_manifest("staged", &(struct digest){ 0 }, manifest, err) < 0)
        return -1;
    for (size_t i = 0; i < manifest->count; i++)
        if (take_item(arrival, &manifest->items[i], lacks[i], err) < 0)
            return -1;
    return 0;
}

void staged_serve(enum staging_order order, int silence, const char *program,
                  struct frame_reader *reader)
{
    struct arrival arrival = { reader, silence };
    struct manifest manifest = { 0 };
    struct buffer ranges = { 0 };
    struct error err;
    bool *lacks = NULL;
    int lock = statedir_open_lock(&err), result = lock < 0 ? -1 : 0;

    if (result == 0 && flock(lock, LOCK_EX | LOCK_NB) < 0)
        result = error_set(&err, ERR_REFUSED, "another run holds the node");
    if (result == 0)
        result =
            uses_keep("program", program, &err) < 0 ? -1 : read_manifest(&arrival, &manifest, &err);
    if (result == 0)
        lacks = find_lacking(&manifest);
    if (result == 0 && order == STAGING_RECEIVE)
        result = receive(&arrival, &manifest, lacks, &err);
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
