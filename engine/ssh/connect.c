/* connect.c - the session states that resolve the node's name and open the TCP connection. */
#include <errno.h>
#include <string.h>

#include "common/debug.h"
#include "common/text.h"
#include "engine/ssh/jump_host.h"

const struct jump *session_jump(const struct ssh_session *session)
{
    const struct jump_list *jumps = session->target.jumps;

    return jumps && !jumps->items[session->jump].is_here ? &jumps->items[session->jump] : NULL;
}

int session_port(const struct ssh_session *session)
{
    return session->host.port ? session->host.port : session->client->settings->port;
}

/* The node's definition comes before the user's ssh_config. */
static const char *destination(const struct ssh_session *session)
{
    if (session->target.address)
        return session->target.address;
    return session->config.is_read ? session->config.host_name : session->host.name;
}

bool session_uses_proxy(const struct ssh_session *session)
{
    return !session_jump(session) && (session->config.proxy_command || session->config.proxy_jump);
}

static enum ssh_progress read_ssh_config(struct ssh_session *session)
{
    struct ssh_client *client = session->client;
    struct ssh_config *config = &session->config;

    if (!config->query.is_running) {
        if (!gate_enter(&client->exchanging, &session->turn, session))
            return PROGRESS_WAIT;
        if (ssh_config_ask(config, client->ssh_program, client->settings, session->host.name,
                           &session->failure) < 0)
            return PROGRESS_FAILED;
    }
    ev_io_stop(session->loop, &session->io);
    if (ssh_config_read(config, &session->failure) < 0)
        return PROGRESS_FAILED;
    if (!config->is_read) {
        session_watch(session, &session->io, config->query.fd, EV_READ);
        return PROGRESS_WAIT;
    }
    gate_leave(&session->turn);
    session->host.port = config->port;
    session->host.alias = config->host_key_alias ? config->host_key_alias : config->host_name;
    return PROGRESS_NEXT;
}

/* Does what a session through ssh needs before it connects. A connection to a service node needs no
 * place, since the sessions that wait for it could hold them all. */
static enum ssh_progress prepare_for_ssh(struct ssh_session *session)
{
    if (!session->connection && !gate_enter(&session->client->connecting, &session->place, session))
        return PROGRESS_WAIT;
    return session->client->reads_ssh_config && !session->config.is_read ? read_ssh_config(session)
                                                                         : PROGRESS_NEXT;
}

static void on_lookup(void *context, const struct lookup_result *result)
{
    struct ssh_session *session = context;

    session->lookup = NULL;
    session->found = *result;
    for (size_t i = 0; debug_is_on() && i < result->count; i++)
        debug_log("%s: the name resolves to %s", session->host.name,
                  address_text(&result->addresses[i]).text);
    session_wake(session);
}

enum ssh_progress session_resolve(struct ssh_session *session)
{
    enum ssh_progress prepared = session->hint ? prepare_for_ssh(session) : PROGRESS_NEXT;
    const char *name = destination(session);
    struct error not_numeric;

    if (prepared != PROGRESS_NEXT)
        return prepared;
    /* A service node or a proxy resolves the node's name itself. */
    if ((session_jump(session) || session_uses_proxy(session)) && !session->target.address)
        return PROGRESS_NEXT;
    if (session->target.found && !session->target.address && text_equal(name, session->target.name))
        session->found = *session->target.found;
    if (session->found.count)
        return PROGRESS_NEXT;
    if (session->found.failure)
        return session_fail(
            session, FAIL_NAME_LOOKUP, "cannot look up the name (%s); %s", session->found.failure,
            session->connection ? "correct servicenode, or give that host an ip with chdef"
                                : "set the node's ip with chdef");
    if (address_parse(name, session->found.addresses,
                      session->target.address ? &session->failure : &not_numeric) == 0) {
        session->found.count = 1;
        return PROGRESS_NEXT;
    }
    /* The ip attribute must be a strict numeric address. getaddrinfo() would read 10.1 as
     * 10.0.0.1, and a name could resolve to any host. */
    if (session->target.address) {
        error_prefix(&session->failure, "ip");
        session->failure.failure = FAIL_BAD_DEFINITION;
        return PROGRESS_FAILED;
    }
    if (!session->lookup)
        session->lookup =
            resolver_start(session->client->resolver, name, on_lookup, session, &session->failure);
    return session->lookup ? PROGRESS_WAIT : PROGRESS_FAILED;
}

static enum ssh_progress connect_through(struct ssh_session *session, const struct jump *jump)
{
    const char *host = destination(session);
    double limit = session->client->settings->connect_timeout, timeout = session->target.timeout;
    struct tunnel *tunnel;

    if (!session->tunnel) {
        debug_log("%s: connecting to %s through the service node %s", session->host.name, host,
                  jump->name);
        session->tunnel = jump_host_request(session, jump, host,
                                            session->jump + 1 < session->target.jumps->count);
    }
    tunnel = session->tunnel;
    if (tunnel->owner_fd >= 0) {
        session->host.address = session->target.known_at ? session->target.known_at : host;
        session->socket = (struct ssh_socket){
            tunnel->owner_fd, .is_tunnel = true,
            .round_trip = tunnel->connection ? tunnel->connection->session->socket.round_trip : 0
        };
        tunnel->owner_fd = -1;
        return PROGRESS_NEXT;
    }
    if (tunnel->state > TUNNEL_OPEN)
        return session_fail(session, tunnel->failure.failure, "%s", tunnel->failure.text);
    /* Each dead node ahead in the queue costs another login to the service node. That delay must
     * not count against this node, so the deadline moves whenever the queue does. */
    if (tunnel->state == TUNNEL_WAITING && jump_host_served_at(tunnel) > session->began) {
        session->deadline += jump_host_served_at(tunnel) - session->began;
        session->began = session->last_moved = jump_host_served_at(tunnel);
    }
    if (tunnel->state == TUNNEL_OPENING && !session->awaits_open) {
        session->awaits_open = true;
        ssh_session_expect(session, session->activity,
                           timeout > 0 && timeout < limit ? timeout : limit);
    }
    return PROGRESS_WAIT;
}

/* The proxy is started in the session's turn, so that its own sshd sees few logins at once. */
static enum ssh_progress connect_by_proxy(struct ssh_session *session)
{
    struct ssh_client *client = session->client;
    const char *host = destination(session);
    struct strlist words = { 0 };
    char *command;
    int result;

    if (!gate_enter(&client->exchanging, &session->turn, session))
        return PROGRESS_WAIT;
    command = ssh_config_proxy(&session->config, client->ssh_program, session->host.name, host,
                               client->settings->user, &session->failure);
    if (!command)
        return PROGRESS_FAILED;
    debug_log("%s: connecting to %s through the proxy of ssh_config", session->host.name, host);
    strlist_split(&words, "/bin/sh -c", " ");
    strlist_add_owned(&words, command);
    result = launch(&session->proxy, &words, LAUNCH_INPUT_AND_OUTPUT, &session->failure);
    strlist_free(&words);
    if (result < 0)
        return PROGRESS_FAILED;
    session->host.address = session->target.known_at ? session->target.known_at : host;
    session->socket = (struct ssh_socket){ session->proxy.fd, .is_tunnel = true };
    session->proxy.fd = -1;
    return PROGRESS_NEXT;
}

static enum failure failure_of_connect(int error_number)
{
    switch (error_number) {
    case ECONNREFUSED:
        return FAIL_CONNECTION_REFUSED;
    case EHOSTUNREACH:
    case ENETUNREACH:
        return FAIL_NO_ROUTE;
    case ETIMEDOUT:
        return FAIL_CONNECT_TIMEOUT;
    default:
        return FAIL_OTHER;
    }
}

enum ssh_progress session_connect(struct ssh_session *session)
{
    const struct address *address = &session->found.addresses[session->address];
    int port = session_port(session), state = 0;

    if (ev_now(session->loop) < session->not_before)
        return PROGRESS_WAIT;
    if (session_jump(session))
        return connect_through(session, session_jump(session));
    if (session_uses_proxy(session))
        return connect_by_proxy(session);
    if (session->socket.fd < 0) {
        session->address_text = address_text(address);
        session->host.address =
            session->target.known_at ? session->target.known_at : session->address_text.text;
        debug_log("%s: connecting to %s port %d", session->host.name, session->address_text.text,
                  port);
        state = ssh_socket_open(&session->socket, address, port);
    }
    if (state == 0)
        state = ssh_socket_connected(&session->socket);
    if (state < 0)
        return session_fail(session, failure_of_connect(session->socket.failure),
                            "cannot connect to port %d: %s", port,
                            strerror(session->socket.failure));
    return state ? PROGRESS_NEXT : PROGRESS_WAIT;
}
