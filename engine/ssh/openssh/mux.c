#include "engine/ssh/openssh/mux.h"

#include <string.h>
#include <utlist.h>

#define MUX_HELLO 1U
#define MUX_VERSION 4U
#define MUX_ASK_FOR_PROXY 0x1000000fU
#define MUX_PROXY_GRANTED 0x8000000fU

enum {
    MSG_OPEN = 90,
    MSG_OPEN_CONFIRMATION,
    MSG_OPEN_FAILURE,
    MSG_WINDOW_ADJUST,
    MSG_DATA,
    MSG_EXTENDED_DATA,
    MSG_EOF,
    MSG_CLOSE,
    MSG_REQUEST,
    MSG_SUCCESS,
    MSG_FAILURE,
};
enum { OPEN_PROHIBITED = 1, GREETINGS = 2, LONGEST_SIGNAL = 20 };
enum { WINDOW = 1 << 20, LARGEST_PACKET = 32 << 10, MESSAGE_LIMIT = 256 << 10 };
/* The limit is reached only if the node keeps sending requests and ssh never takes the replies. */
enum { QUEUE_TARGET = 128 << 10, QUEUE_LIMIT = 4 << 20 };

/* Returns the start of a message, for queue(). */
static struct buffer message_for(char type, const struct mux_channel *channel)
{
    struct buffer message = { 0 };

    buffer_add_char(&message, 0); /* the length of the padding */
    buffer_add_char(&message, type);
    if (channel)
        ssh_buf_put_number(&message, channel->peer_id);
    return message;
}

/* Takes ownership of the message. */
static void queue(struct mux *mux, struct buffer message)
{
    ssh_buf_put_string(&mux->out, message.data, message.length);
    buffer_free(&message);
}

void mux_init(struct mux *mux)
{
    static const uint32_t greetings[GREETINGS][2] = { { MUX_HELLO, MUX_VERSION },
                                                      { MUX_ASK_FOR_PROXY, 0 } };

    *mux = (struct mux){ 0 };
    for (size_t i = 0; i < GREETINGS; i++) {
        struct buffer message = { 0 };

        ssh_buf_put_number(&message, greetings[i][0]);
        ssh_buf_put_number(&message, greetings[i][1]);
        queue(mux, message);
    }
}

static void free_channel(struct mux_channel *channel)
{
    buffer_free(&channel->streams[0]);
    buffer_free(&channel->streams[1]);
    free(channel->signal);
    free(channel);
}

void mux_release(struct mux *mux, struct mux_channel *channel)
{
    DL_DELETE(mux->channels, channel);
    free_channel(channel);
}

void mux_free(struct mux *mux)
{
    for (struct mux_channel *channel = mux->channels, *next; channel; channel = next) {
        next = channel->next;
        free_channel(channel);
    }
    buffer_free(&mux->in);
    buffer_free(&mux->out);
    *mux = (struct mux){ 0 };
}

struct mux_channel *mux_open(struct mux *mux, const char *host, int port)
{
    struct mux_channel *channel = xcalloc(1, sizeof(*channel));
    struct buffer message = message_for(MSG_OPEN, NULL);

    channel->id = mux->next_id++;
    DL_APPEND(mux->channels, channel);
    ssh_buf_put_text(&message, host ? "direct-tcpip" : "session");
    ssh_buf_put_number(&message, channel->id);
    ssh_buf_put_number(&message, WINDOW);
    ssh_buf_put_number(&message, LARGEST_PACKET);
    if (host) {
        ssh_buf_put_text(&message, host);
        ssh_buf_put_number(&message, (uint32_t)port);
        ssh_buf_put_text(&message, "127.0.0.1"); /* The origin is only for sshd's log. */
        ssh_buf_put_number(&message, (uint32_t)port);
    }
    queue(mux, message);
    return channel;
}

void mux_exec(struct mux *mux, struct mux_channel *channel, const char *command)
{
    struct buffer message;

    if (channel->has_asked || channel->has_sent_close)
        return;
    channel->has_asked = true;
    message = message_for(MSG_REQUEST, channel);
    ssh_buf_put_text(&message, "exec");
    buffer_add_char(&message, 1); /* It wants a reply. */
    ssh_buf_put_text(&message, command);
    queue(mux, message);
}

void mux_close(struct mux *mux, struct mux_channel *channel)
{
    if (!channel->has_sent_close)
        queue(mux, message_for(MSG_CLOSE, channel));
    channel->has_sent_close = true;
}

size_t mux_read(struct mux *mux, struct mux_channel *channel, bool from_stderr, void *bytes,
                size_t size)
{
    struct buffer *stream = &channel->streams[from_stderr];
    size_t length = stream->length < size ? stream->length : size;
    uint32_t taken;

    memcpy(bytes, buffer_text(stream), length);
    buffer_drop_front(stream, length);
    taken = channel->unacknowledged -
            (uint32_t)(channel->streams[0].length + channel->streams[1].length);
    if (taken >= WINDOW / 4 && !channel->has_sent_close) {
        struct buffer message = message_for(MSG_WINDOW_ADJUST, channel);

        ssh_buf_put_number(&message, taken);
        queue(mux, message);
        channel->unacknowledged -= taken;
    }
    return length;
}

size_t mux_write(struct mux *mux, struct mux_channel *channel, const void *bytes, size_t length)
{
    struct buffer message;

    length = length < channel->window ? length : channel->window;
    length = length < channel->largest_packet ? length : channel->largest_packet;
    if (!length || channel->has_sent_close)
        return 0;
    if (mux->out.length >= QUEUE_TARGET) {
        mux->is_full = true;
        return 0;
    }
    message = message_for(MSG_DATA, channel);
    ssh_buf_put_string(&message, bytes, length);
    queue(mux, message);
    channel->window -= (uint32_t)length;
    return length;
}

bool mux_is_at_end(const struct mux_channel *channel)
{
    return channel->has_eof && !channel->streams[0].length && !channel->streams[1].length;
}

static bool take_answer_to_open(struct mux_channel *channel, int type, struct ssh_buf *message)
{
    if (type == MSG_OPEN_FAILURE) {
        channel->opened = MUX_REFUSED;
        channel->is_prohibited = ssh_buf_take_number(message) == OPEN_PROHIBITED;
        return true;
    }
    if (type != MSG_OPEN_CONFIRMATION)
        return false;
    channel->opened = MUX_GRANTED;
    channel->peer_id = ssh_buf_take_number(message);
    channel->window = ssh_buf_take_number(message);
    channel->largest_packet = ssh_buf_take_number(message);
    if (channel->largest_packet > LARGEST_PACKET)
        channel->largest_packet = LARGEST_PACKET;
    return true;
}

static bool take_data(struct mux_channel *channel, bool is_stderr, struct ssh_buf *message)
{
    struct ssh_buf data;

    if (is_stderr)
        ssh_buf_take_number(message); /* Only one kind of extended data is defined. */
    data = ssh_buf_take_string(message);
    if (data.length > WINDOW - channel->unacknowledged)
        return false;
    channel->unacknowledged += (uint32_t)data.length;
    buffer_add(&channel->streams[is_stderr], data.bytes, data.length);
    return true;
}

/* sshd's ClientAliveInterval sends requests too, and takes a refusal as a sign of life. */
static void take_request(struct mux *mux, struct mux_channel *channel, struct ssh_buf *message)
{
    struct ssh_buf name = ssh_buf_take_string(message), wants_reply = ssh_buf_take(message, 1);

    if (ssh_buf_is(name, "exit-status")) {
        channel->status = (int)ssh_buf_take_number(message);
    } else if (ssh_buf_is(name, "exit-signal") && !channel->signal) {
        struct ssh_buf signal = ssh_buf_take_string(message);

        channel->signal = xstrndup((const char *)signal.bytes,
                                   signal.length < LONGEST_SIGNAL ? signal.length : LONGEST_SIGNAL);
    }
    if (!wants_reply.broken && *wants_reply.bytes && !channel->has_sent_close)
        queue(mux, message_for(MSG_FAILURE, channel));
}

static bool take_on_open_channel(struct mux *mux, struct mux_channel *channel, int type,
                                 struct ssh_buf *message)
{
    uint32_t more;

    switch (type) {
    case MSG_WINDOW_ADJUST:
        more = ssh_buf_take_number(message);
        channel->window = more > UINT32_MAX - channel->window ? UINT32_MAX : channel->window + more;
        return true;
    case MSG_DATA:
    case MSG_EXTENDED_DATA:
        return take_data(channel, type == MSG_EXTENDED_DATA, message);
    case MSG_CLOSE:
        channel->is_closed = channel->has_eof = true;
        mux_close(mux, channel);
        return true;
    case MSG_EOF:
        channel->has_eof = true;
        return true;
    case MSG_REQUEST:
        take_request(mux, channel, message);
        return true;
    case MSG_SUCCESS:
    case MSG_FAILURE:
        channel->executed = type == MSG_SUCCESS ? MUX_GRANTED : MUX_REFUSED;
        return true;
    default:
        return false;
    }
}

static bool take_message(struct mux *mux, struct ssh_buf message)
{
    struct mux_channel *channel = mux->channels;
    struct ssh_buf head;
    uint32_t id;

    if (mux->greetings < GREETINGS)
        return ssh_buf_take_number(&message) == (mux->greetings++ ? MUX_PROXY_GRANTED : MUX_HELLO);
    head = ssh_buf_take(&message, 2); /* the length of the padding, and the type */
    id = ssh_buf_take_number(&message);
    while (channel && channel->id != id)
        channel = channel->next;
    if (message.broken || !channel || channel->opened == MUX_REFUSED || channel->is_closed)
        return !message.broken && id < mux->next_id;
    return (channel->opened == MUX_PENDING
                ? take_answer_to_open(channel, head.bytes[1], &message)
                : take_on_open_channel(mux, channel, head.bytes[1], &message)) &&
           !message.broken;
}

bool mux_receive(struct mux *mux, const void *bytes, size_t length)
{
    struct ssh_buf rest;

    buffer_add(&mux->in, bytes, length);
    for (rest = ssh_buf_of(&mux->in); rest.length >= sizeof(uint32_t);) {
        struct ssh_buf after = rest;
        uint32_t size = ssh_buf_take_number(&after);

        if (size > MESSAGE_LIMIT)
            return false;
        if (size > after.length)
            break;
        if (!take_message(mux, ssh_buf_take(&after, size)))
            return false;
        rest = after;
    }
    buffer_drop_front(&mux->in, mux->in.length - rest.length);
    return mux->out.length <= QUEUE_LIMIT;
}
