#include "engine/bootserver/serve.h"

#include <signal.h>

#include "common/file.h"
#include "common/text.h"
#include "engine/boot/init_state.h"
#include "engine/boot/netboot_config.h"
#include "engine/bootserver/boot_queue.h"
#include "engine/bootserver/wake_fifo.h"

struct endpoints {
    struct endpoint *items;
    size_t count;
};

static int read_master(const struct settings *settings, struct endpoint *endpoint,
                       struct error *err)
{
    struct db *db = db_open(settings->state_dir, DB_READ, err);
    const char *master = db ? site_value(db, "master") : NULL;
    struct netboot_config site = { db };
    int result = db ? db_status(db, err) : -1;

    endpoint->port = settings->boot.port;
    if (result == 0 && !master)
        result =
            error_set(err, ERR_INPUT,
                      "no address to listen on is configured; set site.master, or boot.listen in "
                      "railyard.conf");
    else if (result == 0 && address_parse(master, &endpoint->address, err) < 0 &&
             netboot_config_resolve(&site, master, &endpoint->address, &endpoint->address, err) < 0)
        result = error_prefix(err, "site.master");
    netboot_config_close(&site);
    db_close(db);
    return result;
}

/* Adds the addresses that init has set up beside site.master, which is the first endpoint. One that
 * this host no longer has must not keep the server from starting. */
static int add_boot_addresses(const struct settings *settings, struct endpoints *endpoints,
                              struct error *err)
{
    struct db *db = db_open(settings->state_dir, DB_READ, err);
    struct netboot_config config = { 0 };
    struct init_state init;
    int result = 0;

    if (!db)
        return -1;
    init_state_load(db, &init);
    FOR_EACH (address, &init.addresses) {
        if (result < 0 || address_equal(address, &endpoints->items[0].address))
            continue;
        if (!config.db)
            result = netboot_config_open(&config, db, err);
        if (netboot_own_address(&config, address))
            *APPEND(endpoints) = (struct endpoint){ *address, settings->boot.port };
    }
    free(init.addresses.items);
    netboot_config_close(&config);
    db_close(db);
    return result;
}

static int read_endpoints(const struct settings *settings, struct endpoints *endpoints,
                          struct error *err)
{
    struct strlist texts = { 0 };
    int result = 0;

    strlist_split(&texts, settings->boot.listen, ", ");
    for (size_t i = 0; result == 0 && i < texts.count; i++)
        if (endpoint_parse(texts.items[i], settings->boot.port, APPEND(endpoints), err) < 0)
            result = error_prefix(err, "invalid address to listen on");
    strlist_free(&texts);
    if (endpoints->count)
        return result;
    return read_master(settings, APPEND(endpoints), err) < 0
               ? -1
               : add_boot_addresses(settings, endpoints, err);
}

static void on_signal(struct ev_loop *loop, ev_signal *signal, int events)
{
    (void)signal, (void)events;
    ev_break(loop, EVBREAK_ALL);
}

static void on_wake(struct ev_loop *loop, ev_io *fifo, int events)
{
    (void)loop, (void)events;
    wake_fifo_drain(fifo->fd);
    boot_queue_look_for_repeats(fifo->data, false);
}

static void run_until_stopped(struct ev_loop *loop, struct boot_queue *queue, int fifo)
{
    ev_signal terminate, interrupt;
    ev_io wake = { .data = queue };

    ev_io_init(&wake, on_wake, fifo, EV_READ);
    ev_io_start(loop, &wake);
    boot_queue_look_for_repeats(queue, true);
    ev_signal_init(&terminate, on_signal, SIGTERM);
    ev_signal_init(&interrupt, on_signal, SIGINT);
    ev_signal_start(loop, &terminate);
    ev_signal_start(loop, &interrupt);
    ev_run(loop, 0);
    ev_io_stop(loop, &wake);
    ev_signal_stop(loop, &terminate);
    ev_signal_stop(loop, &interrupt);
}

int serve_boots(const struct settings *settings, void (*log)(const char *format, ...),
                struct error *err)
{
    struct ev_loop *loop = ev_loop_new(EVFLAG_NOENV);
    struct endpoints endpoints = { 0 };
    struct boot_queue *queue = NULL;
    struct listener *listener = NULL;
    int result = -1, fifo = -1;

    if (!loop)
        return error_errno(err, "cannot make an event loop");
    if (read_endpoints(settings, &endpoints, err) == 0 &&
        (fifo = wake_fifo_listen(settings->state_dir, err)) >= 0 &&
        (queue = boot_queue_create(loop, settings, log, err))) {
        listener = listener_open(loop, settings->state_dir,
                                 &(struct listener_ops){ boot_queue_take, log, queue });
        result = 0;
    }
    for (size_t i = 0; result == 0 && i < endpoints.count; i++)
        if ((result = listener_listen(listener, &endpoints.items[i], err)) == 0)
            log("listening on %s port %d", address_text(&endpoints.items[i].address).text,
                endpoints.items[i].port);
    if (result == 0)
        run_until_stopped(loop, queue, fifo);
    listener_close(listener);
    boot_queue_free(queue);
    file_close(&fifo);
    ev_loop_destroy(loop);
    free(endpoints.items);
    return result;
}
