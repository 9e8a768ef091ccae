#include "engine/ssh/gateway.h"

#include <unistd.h>
#include <utlist.h>

#include "common/hash.h"

enum {
    TUNNELS_PER_CONNECTION = 64,
    MOST_CONNECTING = 8, /* sshd drops those beyond ten */
    SHUNNED_SECONDS = 60,
};

static const double slow_open_seconds = 0.25, retry_seconds = 1;

struct gateway {
    struct ssh_client *client;
    struct jumps self; /* one */
    struct jump_connection *connections;
    struct tunnel *waiting;
    ev_timer timer;
    struct error failure; /* of the last link that could not be made */
    ev_tstamp failed_at;
    ev_tstamp served_at; /* a tunnel last left the queue for a link */
    UT_hash_handle hh;
};

static const char *name_of(const struct gateway *gateway)
{
    return gateway->self.items->name;
}

static void free_if_done(struct tunnel *tunnel)
{
    if (tunnel->owner || tunnel->state != TUNNEL_GONE)
        return;
    if (tunnel->owners_end >= 0)
        close(tunnel->owners_end);
    free(tunnel->host);
    free(tunnel);
}

static void unlist(struct tunnel **list, struct tunnel *tunnel)
{
    DL_DELETE(*list, tunnel);
}

static void enlist(struct tunnel **list, struct tunnel *tunnel)
{
    DL_APPEND(*list, tunnel);
}

void gateway_retire(struct tunnel *tunnel)
{
    struct jump_connection *connection = tunnel->connection;

    unlist(connection ? &connection->tunnels : &tunnel->gateway->waiting, tunnel);
    if (connection) {
        connection->tunnel_count--;
        connection->opening = connection->opening == tunnel ? NULL : connection->opening;
    }
    ev_io_stop(tunnel->gateway->client->loop, &tunnel->io);
    if (tunnel->io.fd >= 0)
        close(tunnel->io.fd);
    buffer_free(&tunnel->up);
    buffer_free(&tunnel->down);
    tunnel->connection = NULL;
    tunnel->state = TUNNEL_GONE;
    if (tunnel->owner)
        session_wake(tunnel->owner);
    free_if_done(tunnel);
}

static bool is_free(const struct jump_connection *connection)
{
    return connection->is_ready && !connection->opening && !connection->is_spent &&
           connection->tunnel_count < TUNNELS_PER_CONNECTION;
}

void gateway_serve(struct jump_connection *connection)
{
    struct tunnel *tunnel = connection->gateway->waiting;

    connection->is_ready = true;
    if (!tunnel || !is_free(connection))
        return;
    unlist(&connection->gateway->waiting, tunnel);
    enlist(&connection->tunnels, tunnel);
    connection->tunnel_count++;
    connection->opening = tunnel;
    connection->since = connection->gateway->served_at = ev_now(connection->gateway->client->loop);
    tunnel->connection = connection;
    tunnel->state = TUNNEL_OPENING;
    tunnel->was_tried = true;
    session_wake(tunnel->owner);
}

ev_tstamp gateway_served_at(const struct tunnel *tunnel)
{
    return tunnel->gateway->served_at;
}

static bool has_ready_connection(const struct gateway *gateway)
{
    for (const struct jump_connection *connection = gateway->connections; connection;
         connection = connection->next)
        if (connection->is_ready)
            return true;
    return false;
}

static void fail_all(struct tunnel *first, const struct error *failure)
{
    for (struct tunnel *tunnel = first, *next; tunnel; tunnel = next) {
        next = tunnel->next;
        tunnel->failure = *failure;
        tunnel->was_tried = false;
        gateway_retire(tunnel);
    }
}

static void on_connection_end(void *context, enum ssh_ending ending, const struct error *how)
{
    struct jump_connection *connection = context;
    struct gateway *gateway = connection->gateway;
    struct error failure;

    error_named(&failure, ERR_SYSTEM, FAIL_SERVICE_NODE, "the service node %s %s: %s",
                name_of(gateway), connection->is_ready ? "was lost" : "cannot be used", how->text);
    fail_all(connection->tunnels, &failure);
    DL_DELETE(gateway->connections, connection);
    if (!connection->is_ready && ending != SSH_STOPPED) {
        gateway->failure = failure;
        gateway->failed_at = ev_now(gateway->client->loop);
        if (!has_ready_connection(gateway))
            fail_all(gateway->waiting, &failure);
    }
    free(connection);
}

static void add_connection(struct gateway *gateway)
{
    static const struct ssh_handlers handlers = { .ended = on_connection_end };
    const struct jump *self = gateway->self.items;
    struct jump_connection *connection = xcalloc(1, sizeof(*connection));

    connection->gateway = gateway;
    DL_APPEND(gateway->connections, connection);
    connection->session =
        session_create(gateway->client, gateway->client->loop,
                       &(struct ssh_target){ self->name, self->qualified_name, self->address });
    connection->session->handlers = &handlers;
    connection->session->context = connection->session->connection = connection;
}

/* One more link for each that is held up, so that their number doubles while nodes are dead. */
static void dispatch(struct gateway *gateway)
{
    ev_tstamp now = ev_now(gateway->client->loop);
    size_t connecting = 0, wanted = 1, waiting = 0;
    bool flows = false;

    for (const struct jump_connection *connection = gateway->connections; connection;
         connection = connection->next) {
        bool is_slow = connection->opening && now - connection->since > slow_open_seconds;

        if (is_free(connection))
            session_wake(connection->session);
        flows = flows || is_free(connection) || (connection->opening && !is_slow);
        connecting += !connection->is_ready;
        wanted += is_slow;
    }
    for (const struct tunnel *tunnel = gateway->waiting; tunnel && waiting < MOST_CONNECTING;
         tunnel = tunnel->next)
        waiting++;
    if (!waiting)
        ev_timer_stop(gateway->client->loop, &gateway->timer);
    if (flows || (gateway->connections && now - gateway->failed_at < retry_seconds))
        return;
    for (; connecting < wanted && connecting < waiting; connecting++)
        add_connection(gateway);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    dispatch(timer->data);
}

static struct gateway *gateway_for(struct ssh_client *client, const struct jump *jump)
{
    struct gateway *gateway;

    HASH_FIND_STR(client->gateways, jump->name, gateway);
    if (gateway)
        return gateway;
    gateway = xcalloc(1, sizeof(*gateway));
    gateway->client = client;
    jumps_add(&gateway->self, jump);
    ev_timer_init(&gateway->timer, on_timer, 0, slow_open_seconds / 5);
    gateway->timer.data = gateway;
    HASH_ADD_KEYPTR(hh, client->gateways, name_of(gateway), strlen(name_of(gateway)), gateway);
    return gateway;
}

struct tunnel *gateway_request(struct ssh_session *owner, const struct jump *jump, const char *host,
                               bool has_choice)
{
    struct ssh_client *client = owner->client;
    struct gateway *gateway = gateway_for(client, jump);
    struct tunnel *tunnel = xmalloc(sizeof(*tunnel));

    *tunnel = (struct tunnel){ gateway, .owner = owner, .host = xstrdup(host), .owners_end = -1 };
    ev_init(&tunnel->io, NULL);
    tunnel->io.fd = -1;
    ev_now_update(client->loop);
    if (has_choice && ev_now(client->loop) - gateway->failed_at < SHUNNED_SECONDS &&
        !has_ready_connection(gateway)) {
        tunnel->failure = gateway->failure;
        tunnel->state = TUNNEL_GONE;
        return tunnel;
    }
    enlist(&gateway->waiting, tunnel);
    if (!ev_is_active(&gateway->timer))
        ev_timer_again(client->loop, &gateway->timer);
    dispatch(gateway);
    crew_rouse(client->crew, client->loop);
    return tunnel;
}

/* An open tunnel ends when its link finds the owner's end closed, after passing on its last words.
 */
void gateway_release(struct tunnel *tunnel)
{
    if (!tunnel)
        return;
    tunnel->owner = NULL;
    if (tunnel->owners_end >= 0)
        close(tunnel->owners_end);
    tunnel->owners_end = -1;
    if (tunnel->connection)
        session_wake(tunnel->connection->session);
    if (tunnel->state == TUNNEL_WAITING)
        gateway_retire(tunnel);
    else
        free_if_done(tunnel);
}

void gateways_free(struct ssh_client *client)
{
    struct gateway *next = client->gateways;

    HASH_CLEAR(hh, client->gateways);
    while (next) {
        struct gateway *gateway = next;

        next = gateway->hh.next;
        for (struct jump_connection *connection = gateway->connections, *later; connection;
             connection = later) {
            later = connection->next;
            session_end_now(connection->session);
        }
        ev_timer_stop(client->loop, &gateway->timer);
        jumps_free(&gateway->self);
        free(gateway);
    }
}
