/* channels_libssh2.c - the channels of a session that libssh2 carries. */
#include <string.h>

#include "engine/ssh/session.h"

static const char *last_error(const struct ssh_session *session)
{
    char *text = NULL;

    libssh2_session_last_error(session->ssh, &text, NULL, 0);
    return text;
}

static int open_channel(struct ssh_session *session, const char *host, int port, void **channel,
                        bool *is_prohibited)
{
    const char *text;
    int result;

    *channel = host ? libssh2_channel_direct_tcpip(session->ssh, host, port)
                    : libssh2_channel_open_session(session->ssh);
    if (*channel)
        return 0;
    result = libssh2_session_last_errno(session->ssh);
    text = last_error(session); /* libssh2 gives the reason for a refusal in no other form. */
    *is_prohibited = text && strstr(text, "prohibited");
    return result < 0 ? result : LIBSSH2_ERROR_PROTO;
}

static int exec(struct ssh_session *session, void *channel, const char *command)
{
    (void)session;
    return libssh2_channel_process_startup(channel, "exec", 4, command, (unsigned)strlen(command));
}

static ssize_t read_channel(struct ssh_session *session, void *channel, bool from_stderr,
                            char *bytes, size_t size)
{
    (void)session;
    return libssh2_channel_read_ex(channel, from_stderr ? SSH_EXTENDED_DATA_STDERR : 0, bytes,
                                   size);
}

static ssize_t write_channel(struct ssh_session *session, void *channel, const char *bytes,
                             size_t length)
{
    (void)session;
    return libssh2_channel_write(channel, bytes, length);
}

static unsigned long window(void *channel)
{
    return libssh2_channel_window_write(channel);
}

static bool is_at_end(void *channel)
{
    return libssh2_channel_eof(channel) == 1;
}

/* libssh2 reports an exit status of 0 until the channel has closed, and also when a signal killed
 * the command. */
static int finish(struct ssh_session *session, void *channel, int *status, char **signal)
{
    int result = libssh2_channel_close(channel);

    (void)session;
    if (result == 0)
        result = libssh2_channel_wait_closed(channel);
    if (result == 0)
        result = libssh2_channel_get_exit_signal(channel, signal, NULL, NULL, NULL, NULL, NULL);
    *status = libssh2_channel_get_exit_status(channel);
    return result;
}

static int release(struct ssh_session *session, void *channel)
{
    (void)session;
    return libssh2_channel_free(channel);
}

static int keep_alive(struct ssh_session *session)
{
    int next;

    libssh2_keepalive_config(session->ssh, 1,
                             (unsigned)(session->client->settings->connect_timeout + 1) / 2);
    return libssh2_keepalive_send(session->ssh, &next);
}

const struct channel_ops libssh2_channels = {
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
