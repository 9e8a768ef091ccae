#include "engine/power/boot_watch.h"

#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "db/cluster/cluster.h"
#include "engine/bootserver/boot_record.h"

/* The size of a root that xCAT packed is not known, but it is larger than any error page. */
enum { SMALLEST_ROOT = 1 << 20, MOST_PACKETS_AT_ONCE = 1024 };

static const double poll_seconds = 0.25;

static void reach(struct watched_boot *boot, enum boot_stage stage)
{
    if (stage <= boot->stage)
        return;
    boot->stage = stage;
    boot->changed(boot);
}

/* A download that was cut is continued, so the connections add up. TCP counts modulo 4 GiB. */
static void take_packet(struct watched_boot *boot, const struct boot_packet *packet)
{
    if (packet->stage == STAGE_ROOT_REQUESTED)
        boot->root_request = *packet;
    if (packet->stage != STAGE_ROOT_FETCHED) {
        reach(boot, packet->stage);
    } else if (boot->root_request.port && packet->port == boot->root_request.port) {
        boot->root_request.port = 0;
        boot->root_received += packet->acknowledged - boot->root_request.acknowledged;
        if (boot->root_received >= (boot->root_size ? boot->root_size & UINT32_MAX : SMALLEST_ROOT))
            reach(boot, STAGE_ROOT_FETCHED);
    }
}

static void on_packets(struct ev_loop *loop, ev_io *packets, int events)
{
    const struct boot_watch *watch = packets->data;
    unsigned char bytes[BOOT_PACKET_BYTES];

    (void)loop, (void)events;
    for (int i = 0; i < MOST_PACKETS_AT_ONCE; i++) {
        ssize_t got = read(packets->fd, bytes, sizeof(bytes));
        struct watched_boot *boot = NULL;
        struct boot_packet packet;

        if (got < 0)
            break;
        if (boot_packet_parse(bytes, (size_t)got, &packet))
            HASH_FIND(hh, watch->boots, &packet.node, sizeof(packet.node), boot);
        if (boot)
            take_packet(boot, &packet);
    }
}

/* Returns the value of a kernel argument that nodeset has chosen, or NULL. The caller frees it. */
static char *kernel_argument(struct db *db, const char *node, const char *name)
{
    const struct row *row = db_enabled_row(db, table_named("bootparams"), node);
    const char *line = row ? row_cell(row, "kcmdline") : NULL;
    const char *word = line ? strstr(line, name) : NULL;

    return word ? xstrndup(word + strlen(name), strcspn(word + strlen(name), " ")) : NULL;
}

static void read_version(struct db *db, struct watched_boot *boot)
{
    char *size = kernel_argument(db, boot->node, "railyard.size=");

    boot->root_size = size ? strtoull(size, NULL, 10) : 0;
    boot->image = kernel_argument(db, boot->node, "railyard.image=");
    free(size);
}

/* A stale boot file, as in a cache, starts an old version. One that was packed during the wait is
 * as good as the first. */
static bool is_other_image(struct db *db, const struct watched_boot *boot, const char *running)
{
    char *present = kernel_argument(db, boot->node, "railyard.image=");
    bool is_other = running && !text_equal(running, boot->image) && !text_equal(running, present);

    free(present);
    return is_other;
}

/* The status may still be that of the earlier boot, so it counts only if the new boot is done or
 * the status has just changed. */
static void read_record(struct db *db, struct watched_boot *boot)
{
    const struct row *row = db_row(db, table_named("nodelist"), boot->node);
    const char *status = row ? row_cell(row, "status") : NULL;
    const bool has_failed_status = text_equal(status, "failed");
    struct boot_record record = { 0 };

    boot_record_load(db, boot->node, &record);
    if (*record.boot.text && !text_equal(record.boot.text, boot->earlier_boot.text)) {
        reach(boot, STAGE_CALLED);
        if (record.done || text_equal(status, "postbooting"))
            reach(boot, STAGE_SCRIPTS);
        boot->runs_other_image = record.done && is_other_image(db, boot, record.image);
        boot->has_failed = boot->runs_other_image ||
                           (has_failed_status && (record.done || !boot->had_failed_status));
        if (boot->has_failed)
            boot->changed(boot);
        else if (record.done && text_equal(status, "booted"))
            reach(boot, STAGE_BOOTED);
    }
    boot->had_failed_status = has_failed_status;
    boot_record_free(&record);
}

/* A database that cannot be read is tried again, until the nodes' deadlines pass. */
static void on_poll(struct ev_loop *loop, ev_timer *timer, int events)
{
    const struct boot_watch *watch = timer->data;
    struct error tried_again;
    struct db *db = db_open(watch->state_dir, DB_READ, &tried_again);

    (void)loop, (void)events;
    for (struct watched_boot *boot = db ? watch->boots : NULL; boot; boot = boot->hh.next) {
        if (!boot->image)
            read_version(db, boot);
        if (!boot->has_failed && boot->stage != STAGE_BOOTED)
            read_record(db, boot);
    }
    db_close(db);
}

void boot_watch_init(struct boot_watch *watch, struct ev_loop *loop, const char *state_dir)
{
    *watch = (struct boot_watch){ .loop = loop, .state_dir = state_dir };
    ev_timer_init(&watch->poll, on_poll, poll_seconds, poll_seconds);
    ev_init(&watch->packets, on_packets);
    watch->poll.data = watch->packets.data = watch;
}

void boot_watch_add(struct boot_watch *watch, struct watched_boot *boot)
{
    int fd = watch->boots ? -1 : boot_traffic_open(&watch->traffic_failure);

    if (fd >= 0) {
        ev_io_set(&watch->packets, fd, EV_READ);
        ev_io_start(watch->loop, &watch->packets);
    }
    ev_timer_start(watch->loop, &watch->poll);
    boot->is_watched = boot->had_failed_status = true;
    HASH_ADD(hh, watch->boots, address, sizeof(boot->address), boot);
}

void boot_watch_remove(struct boot_watch *watch, struct watched_boot *boot)
{
    if (!boot->is_watched)
        return;
    boot->is_watched = false;
    free(boot->image);
    HASH_DEL(watch->boots, boot);
    if (watch->boots)
        return;
    ev_timer_stop(watch->loop, &watch->poll);
    if (ev_is_active(&watch->packets)) {
        ev_io_stop(watch->loop, &watch->packets);
        close(watch->packets.fd);
    }
}
