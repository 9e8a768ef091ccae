/* The phases up to an open TCP connection. */
#include <string.h>

#include "engine/ssh/session.h"

static void on_lookup(void *context, const struct lookup_result *result)
{
    struct ssh_session *session = context;

    session->lookup = NULL;
    session->found = *result;
    session_wake(session);
}

enum progress session_resolve(struct ssh_session *session)
{
    const char *name = session->target.address ? session->target.address : session->host.name;
    struct error not_numeric;

    if (session->found.count)
        return PROGRESS_NEXT;
    if (session->found.failure)
        return session_fail(session, "cannot look up the name (%s); set the node's ip with chdef",
                            session->found.failure);
    if (address_parse(name, session->found.addresses,
                      session->target.address ? &session->failure : &not_numeric) == 0) {
        session->found.count = 1;
        return PROGRESS_NEXT;
    }
    /* getaddrinfo would read 10.1 as 10.0.0.1, and an ip that is a name could be anyone's. */
    if (session->target.address) {
        error_prefix(&session->failure, "ip");
        return PROGRESS_FAILED;
    }
    if (!session->lookup)
        session->lookup =
            resolver_start(session->client->resolver, name, on_lookup, session, &session->failure);
    return session->lookup ? PROGRESS_WAIT : PROGRESS_FAILED;
}

enum progress session_connect(struct ssh_session *session)
{
    const struct address *address = &session->found.addresses[session->address];
    int port = session->client->settings->port, state = 0;

    if (ev_now(session->client->loop) < session->not_before)
        return PROGRESS_WAIT;
    if (session->socket.fd < 0) {
        session->address_text = address_text(address);
        session->host.address =
            session->target.known_at ? session->target.known_at : session->address_text.text;
        state = ssh_socket_open(&session->socket, address, port);
    }
    if (state == 0)
        state = ssh_socket_connected(&session->socket);
    if (state < 0)
        return session_fail(session, "cannot connect to port %d: %s", port,
                            strerror(session->socket.failure));
    return state ? PROGRESS_NEXT : PROGRESS_WAIT;
}
