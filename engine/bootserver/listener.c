#include "engine/bootserver/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "common/hash.h"
#include "engine/bootserver/peer_index.h"
#include "engine/bootserver/ratelimit.h"

enum {
    NOTIFY_SECONDS = 5,
    OPEN_CALLS_PER_NODE = 2,
    CALLS_IN_A_BURST = 20, /* After this many calls, a node is allowed one per second. */
    /* After this many log lines about rejected calls, one is written per LINE_SECONDS. */
    LINES_IN_A_BURST = 20,
    LINE_SECONDS = 10,
    ACCEPTS_AT_ONCE = 64, /* After this many, the pushes get a turn. */
    FIRST_UNPRIVILEGED_PORT = 1024,
};

/* This state is allocated only for defined nodes, so unknown hosts cost no memory. */
struct peer_state {
    char *node;
    int open_calls;
    struct ratelimit calls;
    UT_hash_handle hh;
};

struct notify_connection {
    struct listener *listener;
    struct peer_state *client;
    struct ev_io readable;
    struct ev_timer deadline;
    char line[NOTIFY_LONGEST];
    size_t length;
    struct notify_connection *prev, *next;
};

struct listen_socket {
    struct listener *listener;
    struct ev_io acceptable;
    struct ev_timer backoff;
    struct listen_socket *next;
};

struct listener {
    struct ev_loop *loop;
    struct listener_ops ops;
    struct peer_index *peers;
    struct listen_socket *listen_sockets;
    struct notify_connection *calls;
    struct peer_state *clients;
    struct ratelimit lines;
    unsigned long unlogged;
};

static void log_rejection(struct listener *listener, const char *who, const char *why)
{
    if (!ratelimit_take(&listener->lines, LINES_IN_A_BURST, LINE_SECONDS)) {
        listener->unlogged++;
        return;
    }
    if (listener->unlogged)
        listener->ops.log("%lu more calls were turned away", listener->unlogged);
    listener->unlogged = 0;
    listener->ops.log("%s: call turned away: %s", who, why);
}

/* The reply fits any socket buffer. An error is ignored, because a node that gets no reply calls
 * again. */
static void answer(int fd, const char *word)
{
    char line[32];
    int length = snprintf(line, sizeof(line), "%s\n", word);

    (void)send(fd, line, (size_t)length, MSG_NOSIGNAL);
}

static void hang_up(struct notify_connection *call)
{
    ev_io_stop(call->listener->loop, &call->readable);
    ev_timer_stop(call->listener->loop, &call->deadline);
    close(call->readable.fd);
    call->client->open_calls--;
    DL_DELETE(call->listener->calls, call);
    free(call);
}

static void on_silence(struct ev_loop *loop, struct ev_timer *timer, int events)
{
    struct notify_connection *call = timer->data;

    (void)loop;
    (void)events;
    log_rejection(call->listener, call->client->node,
                  "the node did not send a complete line in time");
    hang_up(call);
}

static void on_bytes(struct ev_loop *loop, struct ev_io *watcher, int events)
{
    struct notify_connection *call = watcher->data;
    const struct listener_ops *ops = &call->listener->ops;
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
        answer(watcher->fd, ops->take(ops->context, call->client->node, &boot));
    else
        log_rejection(call->listener, call->client->node, "the data is not a valid boot call");
    hang_up(call);
}

static struct peer_state *client_named(struct listener *listener, const char *node)
{
    struct peer_state *client;

    HASH_FIND_STR(listener->clients, node, client);
    if (!client) {
        client = xcalloc(1, sizeof(*client));
        client->node = xstrdup(node);
        HASH_ADD_KEYPTR(hh, listener->clients, client->node, strlen(node), client);
    }
    return client;
}

/* Returns the calling node's state, or NULL with *err set if the call is rejected. The source
 * port is checked first, so an unprivileged user on a node cannot use up that node's rate limit. */
static struct peer_state *admit(struct listener *listener, const struct address *address, int port,
                                struct error *err)
{
    struct peer_state *client;
    const char *node;

    if (port >= FIRST_UNPRIVILEGED_PORT) {
        error_format(err, ERR_REFUSED, "the call does not come from a port below 1024");
        return NULL;
    }
    node = peer_index_identify(listener->peers, address, err);
    if (!node)
        return NULL;
    client = client_named(listener, node);
    if (client->open_calls < OPEN_CALLS_PER_NODE &&
        ratelimit_take(&client->calls, CALLS_IN_A_BURST, 1))
        return client;
    error_format(err, ERR_LIMIT, "%s calls too often", node);
    return NULL;
}

static void receive(struct listener *listener, int fd, const struct sockaddr_storage *peer)
{
    int port;
    struct address address = address_from_socket((const struct sockaddr *)peer, &port);
    struct error err;
    struct peer_state *client = admit(listener, &address, port, &err);
    struct notify_connection *call;

    if (!client) {
        log_rejection(listener, address_text(&address).text, err.text);
        answer(fd, err.kind == ERR_REFUSED ? NOTIFY_REFUSED : NOTIFY_LATER);
        close(fd);
        return;
    }
    call = xcalloc(1, sizeof(*call));
    *call = (struct notify_connection){ listener, client, .readable.data = call,
                                        .deadline.data = call };
    client->open_calls++;
    DL_APPEND(listener->calls, call);
    ev_io_init(&call->readable, on_bytes, fd, EV_READ);
    ev_timer_init(&call->deadline, on_silence, NOTIFY_SECONDS, 0);
    /* After a stall, data that has arrived is read before the timeout is handled. */
    ev_set_priority(&call->deadline, -1);
    ev_io_start(listener->loop, &call->readable);
    ev_timer_start(listener->loop, &call->deadline);
}

static void on_backoff_end(struct ev_loop *loop, struct ev_timer *timer, int events)
{
    (void)events;
    ev_io_start(loop, &((struct listen_socket *)timer->data)->acceptable);
}

static void on_acceptable(struct ev_loop *loop, struct ev_io *watcher, int events)
{
    struct listen_socket *listen_socket = watcher->data;

    (void)events;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct sockaddr_storage peer = { 0 };
        socklen_t size = sizeof(peer);
        int fd =
            accept4(watcher->fd, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd >= 0) {
            receive(listen_socket->listener, fd, &peer);
        } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            log_rejection(listen_socket->listener, "a caller", strerror(errno));
            ev_io_stop(loop, watcher); /* Meanwhile, callers wait in the kernel's backlog. */
            ev_timer_set(&listen_socket->backoff, 0.5, 0);
            ev_timer_start(loop, &listen_socket->backoff);
            return;
        } else if (errno == EAGAIN) {
            return;
        }
    }
}

int listener_listen(struct listener *listener, const struct endpoint *endpoint, struct error *err)
{
    struct sockaddr_storage own;
    socklen_t size = address_to_socket(&endpoint->address, endpoint->port, &own);
    int fd = socket(own.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), yes = 1;
    struct listen_socket *listen_socket;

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
    listen_socket = xcalloc(1, sizeof(*listen_socket));
    *listen_socket = (struct listen_socket){ listener, .acceptable.data = listen_socket,
                                             .backoff.data = listen_socket };
    LL_APPEND(listener->listen_sockets, listen_socket);
    ev_io_init(&listen_socket->acceptable, on_acceptable, fd, EV_READ);
    ev_init(&listen_socket->backoff, on_backoff_end);
    ev_io_start(listener->loop, &listen_socket->acceptable);
    return 0;
}

struct listener *listener_open(struct ev_loop *loop, const char *state_dir,
                               const struct listener_ops *ops)
{
    struct listener *listener = xcalloc(1, sizeof(*listener));

    *listener = (struct listener){ loop, *ops, peer_index_create(loop, state_dir) };
    return listener;
}

void listener_close(struct listener *listener)
{
    struct peer_state *client, *next_client;
    struct notify_connection *call, *next_call;
    struct listen_socket *listen_socket, *next_socket;

    if (!listener)
        return;
    DL_FOREACH_SAFE (listener->calls, call, next_call)
        hang_up(call);
    LL_FOREACH_SAFE (listener->listen_sockets, listen_socket, next_socket) {
        ev_io_stop(listener->loop, &listen_socket->acceptable);
        ev_timer_stop(listener->loop, &listen_socket->backoff);
        close(listen_socket->acceptable.fd);
        free(listen_socket);
    }
    client = listener->clients;
    HASH_CLEAR(hh, listener->clients);
    for (; client; client = next_client) {
        next_client = client->hh.next;
        free(client->node);
        free(client);
    }
    peer_index_free(listener->peers);
    free(listener);
}
