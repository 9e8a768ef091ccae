#include "engine/ssh/jump_host.h"

#include <unistd.h>
#include <utlist.h>

#include "common/debug.h"
#include "common/hash.h"

enum {
    TUNNELS_PER_CONNECTION = 64,
    MOST_CONNECTING = 8, /* By default, sshd starts dropping logins beyond ten at once. */
    SKIP_FAILED_SECONDS = 60,
    /* Each refused login earns a penalty, so a refusal stands for all nodes for this long. */
    SKIP_REFUSING_SECONDS = 10,
};

static const double slow_open_seconds = 0.25, retry_seconds = 1;

struct jump_host {
    struct ssh_client *client;
    struct jump_list self; /* This list has one entry, the service node itself. */
    struct jump_connection *connections;
    struct tunnel *waiting;
    ev_timer timer;
    struct error failure; /* This is why the last connection attempt failed. */
    ev_tstamp failed_at;
    bool has_refused;    /* That attempt failed for the keys or the algorithms. */
    ev_tstamp served_at; /* This is when a connection last took a tunnel from the queue. */
    UT_hash_handle hh;
};

static const char *name_of(const struct jump_host *jump_host)
{
    return jump_host->self.items->name;
}

static void free_if_done(struct tunnel *tunnel)
{
    if (tunnel->owner || tunnel->state != TUNNEL_GONE)
        return;
    if (tunnel->owner_fd >= 0)
        close(tunnel->owner_fd);
    free(tunnel->host);
    free(tunnel);
}

static void remove_tunnel_from(struct tunnel **list, struct tunnel *tunnel)
{
    DL_DELETE(*list, tunnel);
}

static void add_tunnel_to(struct tunnel **list, struct tunnel *tunnel)
{
    DL_APPEND(*list, tunnel);
}

void jump_host_retire(struct tunnel *tunnel)
{
    struct jump_connection *connection = tunnel->connection;

    remove_tunnel_from(connection ? &connection->tunnels : &tunnel->jump_host->waiting, tunnel);
    if (connection) {
        connection->tunnel_count--;
        connection->opening = connection->opening == tunnel ? NULL : connection->opening;
    }
    ev_io_stop(tunnel->jump_host->client->loop, &tunnel->io);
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

void jump_host_serve(struct jump_connection *connection)
{
    struct tunnel *tunnel = connection->jump_host->waiting;

    connection->is_ready = true;
    if (!tunnel || !is_free(connection))
        return;
    remove_tunnel_from(&connection->jump_host->waiting, tunnel);
    add_tunnel_to(&connection->tunnels, tunnel);
    connection->tunnel_count++;
    connection->opening = tunnel;
    connection->since = connection->jump_host->served_at =
        ev_now(connection->jump_host->client->loop);
    tunnel->connection = connection;
    tunnel->state = TUNNEL_OPENING;
    tunnel->was_tried = true;
    session_wake(tunnel->owner);
}

ev_tstamp jump_host_served_at(const struct tunnel *tunnel)
{
    return tunnel->jump_host->served_at;
}

static bool has_ready_connection(const struct jump_host *jump_host)
{
    for (const struct jump_connection *connection = jump_host->connections; connection;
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
        jump_host_retire(tunnel);
    }
}

static void on_connection_end(void *context, enum ssh_ending ending, const struct error *how)
{
    struct jump_connection *connection = context;
    struct jump_host *jump_host = connection->jump_host;
    struct error failure;

    error_named(&failure, ERR_SYSTEM, FAIL_SERVICE_NODE, "the service node %s %s: %s",
                name_of(jump_host), connection->is_ready ? "was lost" : "cannot be used",
                how->text);
    fail_all(connection->tunnels, &failure);
    DL_DELETE(jump_host->connections, connection);
    if (!connection->is_ready && ending != SSH_STOPPED) {
        jump_host->failure = failure;
        jump_host->has_refused = ssh_penalty_seconds(how->failure) > 0;
        jump_host->failed_at = ev_now(jump_host->client->loop);
        if (!has_ready_connection(jump_host))
            fail_all(jump_host->waiting, &failure);
    }
    free(connection);
}

static void add_connection(struct jump_host *jump_host)
{
    static const struct ssh_handlers handlers = { .ended = on_connection_end };
    const struct jump *self = jump_host->self.items;
    struct jump_connection *connection = xcalloc(1, sizeof(*connection));

    debug_log("%s: opening a connection to this service node", self->name);
    connection->jump_host = jump_host;
    DL_APPEND(jump_host->connections, connection);
    connection->session =
        session_create(jump_host->client, jump_host->client->loop,
                       &(struct ssh_target){ self->name, self->qualified_name, self->address,
                                             .diskless = &self->diskless });
    connection->session->handlers = &handlers;
    connection->session->context = connection->session->connection = connection;
}

/* Wakes the free connections, or opens more if all are blocked. One is added for each connection
 * that is stuck opening a tunnel, so their number doubles while nodes are dead. */
static void dispatch(struct jump_host *jump_host)
{
    ev_tstamp now = ev_now(jump_host->client->loop);
    double pause = jump_host->has_refused ? SKIP_REFUSING_SECONDS : retry_seconds;
    size_t connecting = 0, wanted = 1, waiting = 0;
    bool flows = false;

    for (const struct jump_connection *connection = jump_host->connections; connection;
         connection = connection->next) {
        bool is_slow = connection->opening && now - connection->since > slow_open_seconds;

        if (is_free(connection))
            session_wake(connection->session);
        flows = flows || is_free(connection) || (connection->opening && !is_slow);
        if (connection->session->turned_away_at > 0)
            jump_host->served_at = now;
        connecting += !connection->is_ready;
        wanted += is_slow;
    }
    for (const struct tunnel *tunnel = jump_host->waiting; tunnel && waiting < MOST_CONNECTING;
         tunnel = tunnel->next)
        waiting++;
    if (!waiting)
        ev_timer_stop(jump_host->client->loop, &jump_host->timer);
    if (flows || (jump_host->connections && now - jump_host->failed_at < pause))
        return;
    for (; connecting < wanted && connecting < waiting; connecting++)
        add_connection(jump_host);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    dispatch(timer->data);
}

static struct jump_host *jump_host_for(struct ssh_client *client, const struct jump *jump)
{
    struct jump_host *jump_host;

    HASH_FIND_STR(client->jump_hosts, jump->name, jump_host);
    if (jump_host)
        return jump_host;
    jump_host = xcalloc(1, sizeof(*jump_host));
    jump_host->client = client;
    jump_list_add(&jump_host->self, jump);
    ev_timer_init(&jump_host->timer, on_timer, 0, slow_open_seconds / 5);
    jump_host->timer.data = jump_host;
    HASH_ADD_KEYPTR(hh, client->jump_hosts, name_of(jump_host), strlen(name_of(jump_host)),
                    jump_host);
    return jump_host;
}

struct tunnel *jump_host_request(struct ssh_session *owner, const struct jump *jump,
                                 const char *host, bool has_fallback)
{
    struct ssh_client *client = owner->client;
    struct jump_host *jump_host = jump_host_for(client, jump);
    struct tunnel *tunnel = xmalloc(sizeof(*tunnel));
    double skipped_for = has_fallback             ? SKIP_FAILED_SECONDS
                         : jump_host->has_refused ? SKIP_REFUSING_SECONDS
                                                  : 0;

    *tunnel = (struct tunnel){ jump_host, .owner = owner, .host = xstrdup(host),
                               .port = session_port(owner), .owner_fd = -1 };
    ev_init(&tunnel->io, NULL);
    tunnel->io.fd = -1;
    ev_now_update(client->loop);
    if (skipped_for > 0 && ev_now(client->loop) - jump_host->failed_at < skipped_for &&
        !has_ready_connection(jump_host)) {
        tunnel->failure = jump_host->failure;
        tunnel->state = TUNNEL_GONE;
        return tunnel;
    }
    add_tunnel_to(&jump_host->waiting, tunnel);
    if (!ev_is_active(&jump_host->timer))
        ev_timer_again(client->loop, &jump_host->timer);
    dispatch(jump_host);
    loop_pool_wake(client->loop_pool, client->loop);
    return tunnel;
}

/* An open tunnel is not freed here. Its connection first relays the remaining data, and ends the
 * tunnel when it finds the owner's end closed. */
void jump_host_release(struct tunnel *tunnel)
{
    if (!tunnel)
        return;
    tunnel->owner = NULL;
    if (tunnel->owner_fd >= 0)
        close(tunnel->owner_fd);
    tunnel->owner_fd = -1;
    if (tunnel->connection)
        session_wake(tunnel->connection->session);
    if (tunnel->state == TUNNEL_WAITING)
        jump_host_retire(tunnel);
    else
        free_if_done(tunnel);
}

void jump_hosts_free(struct ssh_client *client)
{
    struct jump_host *next = client->jump_hosts;

    HASH_CLEAR(hh, client->jump_hosts);
    while (next) {
        struct jump_host *jump_host = next;

        next = jump_host->hh.next;
        for (struct jump_connection *connection = jump_host->connections, *later; connection;
             connection = later) {
            later = connection->next;
            session_end_now(connection->session);
        }
        ev_timer_stop(client->loop, &jump_host->timer);
        jump_list_free(&jump_host->self);
        free(jump_host);
    }
}
