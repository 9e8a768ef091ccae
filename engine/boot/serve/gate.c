#include "engine/boot/serve/gate.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "common/hash.h"
#include "engine/boot/serve/allowance.h"
#include "engine/boot/serve/callers.h"

enum {
    NOTIFY_SECONDS = 5,
    OPEN_CALLS_OF_A_NODE = 2,
    CALLS_IN_A_BURST = 20, /* of a node; then one a second */
    LINES_IN_A_BURST = 20, /* about callers that are turned away; then one in LINE_SECONDS */
    LINE_SECONDS = 10,
    ACCEPTS_AT_ONCE = 64, /* then the pushes get their turn */
    FIRST_OPEN_PORT = 1024,
};

/* Only defined nodes get one, so strangers cost no memory. */
struct visitor {
    char *node;
    int open_calls;
    struct allowance calls;
    UT_hash_handle hh;
};

struct notify_connection {
    struct gate *gate;
    struct visitor *visitor;
    struct ev_io readable;
    struct ev_timer deadline;
    char line[NOTIFY_LONGEST];
    size_t length;
    struct notify_connection *prev, *next;
};

struct door {
    struct gate *gate;
    struct ev_io knocked;
    struct ev_timer rest;
    struct door *next;
};

struct gate {
    struct ev_loop *loop;
    struct gate_keeper keeper;
    struct callers *callers;
    struct door *doors;
    struct notify_connection *calls;
    struct visitor *visitors;
    struct allowance lines;
    unsigned long unlogged;
};

static void complain(struct gate *gate, const char *who, const char *why)
{
    if (!allowance_take(&gate->lines, LINES_IN_A_BURST, LINE_SECONDS)) {
        gate->unlogged++;
        return;
    }
    if (gate->unlogged)
        gate->keeper.log("%lu more calls were turned away", gate->unlogged);
    gate->unlogged = 0;
    gate->keeper.log("%s: call turned away: %s", who, why);
}

/* The few bytes fit any socket's buffer; a caller that misses them calls again. */
static void answer(int fd, const char *word)
{
    char line[32];
    int length = snprintf(line, sizeof(line), "%s\n", word);

    (void)send(fd, line, (size_t)length, MSG_NOSIGNAL);
}

static void hang_up(struct notify_connection *call)
{
    ev_io_stop(call->gate->loop, &call->readable);
    ev_timer_stop(call->gate->loop, &call->deadline);
    close(call->readable.fd);
    call->visitor->open_calls--;
    DL_DELETE(call->gate->calls, call);
    free(call);
}

static void on_silence(struct ev_loop *loop, struct ev_timer *timer, int events)
{
    struct notify_connection *call = timer->data;

    (void)loop;
    (void)events;
    complain(call->gate, call->visitor->node, "it sent no whole line in time");
    hang_up(call);
}

static void on_bytes(struct ev_loop *loop, struct ev_io *watcher, int events)
{
    struct notify_connection *call = watcher->data;
    const struct gate_keeper *keeper = &call->gate->keeper;
    ssize_t got = read(watcher->fd, call->line + call->length, sizeof(call->line) - call->length);
    struct boot_id boot;
    const char *end;

    (void)loop;
    (void)events;
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    call->length += got > 0 ? (size_t)got : 0;
    end = memchr(call->line, '\n', call->length);
    if (!end && got > 0 && call->length < sizeof(call->line))
        return;
    if (end && boot_notify_parse(call->line, (size_t)(end - call->line), &boot))
        answer(watcher->fd, keeper->take(keeper->context, call->visitor->node, &boot));
    else
        complain(call->gate, call->visitor->node, "what it sent is no boot call");
    hang_up(call);
}

static struct visitor *visitor_named(struct gate *gate, const char *node)
{
    struct visitor *visitor;

    HASH_FIND_STR(gate->visitors, node, visitor);
    if (!visitor) {
        visitor = xcalloc(1, sizeof(*visitor));
        visitor->node = xstrdup(node);
        HASH_ADD_KEYPTR(hh, gate->visitors, visitor->node, strlen(node), visitor);
    }
    return visitor;
}

/* A user on a node cannot spend its allowance, since the port is looked at first. */
static struct visitor *admit(struct gate *gate, const struct address *address, int port,
                             struct error *err)
{
    struct visitor *visitor;
    const char *node;

    if (port >= FIRST_OPEN_PORT) {
        error_format(err, ERR_REFUSED, "it does not come from a port below 1024");
        return NULL;
    }
    node = callers_identify(gate->callers, address, err);
    if (!node)
        return NULL;
    visitor = visitor_named(gate, node);
    if (visitor->open_calls < OPEN_CALLS_OF_A_NODE &&
        allowance_take(&visitor->calls, CALLS_IN_A_BURST, 1))
        return visitor;
    error_format(err, ERR_LIMIT, "%s calls too often", node);
    return NULL;
}

static void receive(struct gate *gate, int fd, const struct sockaddr_storage *peer)
{
    int port;
    struct address address = address_from_socket((const struct sockaddr *)peer, &port);
    struct error err;
    struct visitor *visitor = admit(gate, &address, port, &err);
    struct notify_connection *call;

    if (!visitor) {
        complain(gate, address_text(&address).text, err.text);
        answer(fd, err.kind == ERR_REFUSED ? NOTIFY_REFUSED : NOTIFY_LATER);
        close(fd);
        return;
    }
    call = xcalloc(1, sizeof(*call));
    *call =
        (struct notify_connection){ gate, visitor, .readable.data = call, .deadline.data = call };
    visitor->open_calls++;
    DL_APPEND(gate->calls, call);
    ev_io_init(&call->readable, on_bytes, fd, EV_READ);
    ev_timer_init(&call->deadline, on_silence, NOTIFY_SECONDS, 0);
    ev_set_priority(&call->deadline, -1); /* after a stall, what has arrived is read first */
    ev_io_start(gate->loop, &call->readable);
    ev_timer_start(gate->loop, &call->deadline);
}

static void on_rested(struct ev_loop *loop, struct ev_timer *timer, int events)
{
    (void)events;
    ev_io_start(loop, &((struct door *)timer->data)->knocked);
}

static void on_knock(struct ev_loop *loop, struct ev_io *watcher, int events)
{
    struct door *door = watcher->data;

    (void)events;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct sockaddr_storage peer = { 0 };
        socklen_t size = sizeof(peer);
        int fd =
            accept4(watcher->fd, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd >= 0) {
            receive(door->gate, fd, &peer);
        } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            complain(door->gate, "a caller", strerror(errno));
            ev_io_stop(loop, watcher); /* the callers wait in the kernel's queue */
            ev_timer_set(&door->rest, 0.5, 0);
            ev_timer_start(loop, &door->rest);
            return;
        } else if (errno == EAGAIN) {
            return;
        }
    }
}

int gate_listen(struct gate *gate, const struct endpoint *endpoint, struct error *err)
{
    struct sockaddr_storage own;
    socklen_t size = address_to_socket(&endpoint->address, endpoint->port, &own);
    int fd = socket(own.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), yes = 1;
    struct door *door;

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) < 0 ||
        (own.ss_family == AF_INET6 &&
         setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &yes, sizeof(yes)) < 0) ||
        bind(fd, (struct sockaddr *)&own, size) < 0 || listen(fd, SOMAXCONN) < 0) {
        error_format_errno(err, "cannot listen on %s port %d",
                           address_text(&endpoint->address).text, endpoint->port);
        if (fd >= 0)
            close(fd);
        return -1;
    }
    door = xcalloc(1, sizeof(*door));
    *door = (struct door){ gate, .knocked.data = door, .rest.data = door };
    LL_APPEND(gate->doors, door);
    ev_io_init(&door->knocked, on_knock, fd, EV_READ);
    ev_init(&door->rest, on_rested);
    ev_io_start(gate->loop, &door->knocked);
    return 0;
}

struct gate *gate_open(struct ev_loop *loop, const char *state_folder,
                       const struct gate_keeper *keeper)
{
    struct gate *gate = xcalloc(1, sizeof(*gate));

    *gate = (struct gate){ loop, *keeper, callers_create(loop, state_folder) };
    return gate;
}

void gate_close(struct gate *gate)
{
    struct visitor *visitor, *next_visitor;
    struct notify_connection *call, *next_call;
    struct door *door, *next_door;

    if (!gate)
        return;
    DL_FOREACH_SAFE (gate->calls, call, next_call)
        hang_up(call);
    LL_FOREACH_SAFE (gate->doors, door, next_door) {
        ev_io_stop(gate->loop, &door->knocked);
        ev_timer_stop(gate->loop, &door->rest);
        close(door->knocked.fd);
        free(door);
    }
    visitor = gate->visitors;
    HASH_CLEAR(hh, gate->visitors);
    for (; visitor; visitor = next_visitor) {
        next_visitor = visitor->hh.next;
        free(visitor->node);
        free(visitor);
    }
    callers_free(gate->callers);
    free(gate);
}
