/* channels_openssh.c - the channels of a session that OpenSSH's ssh carries. These calls only use
 * the buffers that relay.c fills and empties. */
#include "engine/ssh/relay.h"

static int open_channel(struct ssh_session *session, const char *host, int port, void **channel,
                        bool *is_prohibited)
{
    struct relay *relay = session->relay;
    struct mux_channel *opening =
        relay->opening ? relay->opening : mux_open(&relay->mux, host, port);

    relay->opening = opening->opened == MUX_PENDING ? opening : NULL;
    if (relay->opening)
        return LIBSSH2_ERROR_EAGAIN;
    if (opening->opened == MUX_GRANTED) {
        *channel = opening;
        return 0;
    }
    *is_prohibited = opening->is_prohibited;
    mux_release(&relay->mux, opening);
    return LIBSSH2_ERROR_CHANNEL_FAILURE;
}

static int exec(struct ssh_session *session, void *opaque, const char *command)
{
    struct mux_channel *channel = opaque;

    mux_exec(&session->relay->mux, channel, command);
    if (channel->executed == MUX_GRANTED)
        return 0;
    return channel->executed == MUX_REFUSED || channel->is_closed
               ? LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED
               : LIBSSH2_ERROR_EAGAIN;
}

static ssize_t read_channel(struct ssh_session *session, void *channel, bool from_stderr,
                            char *bytes, size_t size)
{
    return (ssize_t)mux_read(&session->relay->mux, channel, from_stderr, bytes, size);
}

static ssize_t write_channel(struct ssh_session *session, void *opaque, const char *bytes,
                             size_t length)
{
    struct mux_channel *channel = opaque;
    size_t sent = mux_write(&session->relay->mux, channel, bytes, length);

    if (channel->is_closed)
        return LIBSSH2_ERROR_CHANNEL_CLOSED;
    return sent ? (ssize_t)sent : LIBSSH2_ERROR_EAGAIN;
}

static unsigned long window(void *channel)
{
    return ((const struct mux_channel *)channel)->window;
}

static bool is_at_end(void *channel)
{
    return mux_is_at_end(channel);
}

static int finish(struct ssh_session *session, void *opaque, int *status, char **signal)
{
    struct mux_channel *channel = opaque;

    mux_close(&session->relay->mux, channel);
    if (!channel->is_closed)
        return LIBSSH2_ERROR_EAGAIN;
    *status = channel->status;
    *signal = channel->signal ? xstrdup(channel->signal) : NULL;
    return 0;
}

static int release(struct ssh_session *session, void *opaque)
{
    struct mux_channel *channel = opaque;

    mux_close(&session->relay->mux, channel);
    if (!channel->is_closed)
        return LIBSSH2_ERROR_EAGAIN;
    mux_release(&session->relay->mux, channel);
    return 0;
}

/* ssh sends keepalives by itself, and relay.c notes the replies. */
static int keep_alive(struct ssh_session *session)
{
    (void)session;
    return 0;
}

/* A refusal is the only error that ends a session here. */
static const char *last_error(const struct ssh_session *session)
{
    (void)session;
    return "sshd refused";
}

const struct channel_ops openssh_channels = {
    .open = open_channel,
    .exec = exec,
    .read = read_channel,
    .write = write_channel,
    .window = window,
    .is_at_end = is_at_end,
    .finish = finish,
    .release = release,
    .keep_alive = keep_alive,
    .last_error = last_error,
};
