#include "engine/daemons/requests.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/wire/boot_notify.h"
#include "engine/daemons/ports.h"

enum {
    REQUEST_SECONDS = 10,
    LONGEST_ANSWER = 16 << 20,
    TFTP_BLOCK = 512,
    DNS_HEADER = 12,
    LONGEST_NAME = 255,
};
enum { TFTP_READ = 1, TFTP_DATA = 3, TFTP_ACK, TFTP_ERROR };

struct exchange {
    int fd;
    double deadline;
    struct sockaddr_storage peer; /* TFTP answers from another port, which then replaces this. */
    socklen_t peer_size;
};

static int refuse_errno(struct error *err)
{
    if (errno == ECONNREFUSED)
        return error_set(err, ERR_NOT_FOUND, "nothing listens there");
    return error_errno(err, "the request failed");
}

static int await(const struct exchange *exchange, short events, struct error *err)
{
    struct pollfd watched = { exchange->fd, events };
    int ready;

    do
        ready = poll(&watched, 1, clock_milliseconds_until(exchange->deadline));
    while (ready < 0 && errno == EINTR);
    if (ready == 0 || clock_now() > exchange->deadline)
        return error_set(err, ERR_TIMEOUT, "there was no whole answer within %d s",
                         REQUEST_SECONDS);
    return ready < 0 ? refuse_errno(err) : 0;
}

/* Takes a port below 1024, as a booting node does, if this user may. */
static void bind_privileged(int fd)
{
    struct sockaddr_storage own;

    for (int port = 1023; port >= 512; port--) {
        socklen_t size = address_to_socket(&(struct address){ 4 }, port, &own);

        if (bind(fd, (struct sockaddr *)&own, size) == 0 || errno != EADDRINUSE)
            return;
    }
}

/* The caller closes exchange->fd, also after a failure. */
static int begin(struct exchange *exchange, int type, const struct endpoint *server,
                 bool privileged, struct error *err)
{
    int yes = 1;

    exchange->deadline = clock_now() + REQUEST_SECONDS;
    exchange->peer_size = address_to_socket(&server->address, server->port, &exchange->peer);
    exchange->fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (exchange->fd < 0)
        return refuse_errno(err);
    if (type == SOCK_DGRAM) /* Without this, a closed port would look like a silent server. */
        return setsockopt(exchange->fd, IPPROTO_IP, IP_RECVERR, &yes, sizeof(yes)) < 0
                   ? refuse_errno(err)
                   : 0;
    if (privileged)
        bind_privileged(exchange->fd);
    if (connect(exchange->fd, (struct sockaddr *)&exchange->peer, exchange->peer_size) < 0 &&
        errno != EINPROGRESS)
        return refuse_errno(err);
    return await(exchange, POLLOUT, err);
}

static int send_packet(const struct exchange *exchange, const void *bytes, size_t length,
                       struct error *err)
{
    if (sendto(exchange->fd, bytes, length, 0, (const struct sockaddr *)&exchange->peer,
               exchange->peer_size) < 0)
        return refuse_errno(err);
    return 0;
}

static int receive_packet(struct exchange *exchange, struct buffer *packet, struct error *err)
{
    char bytes[4096];
    ssize_t got;

    if (await(exchange, POLLIN, err) < 0)
        return -1;
    got = recvfrom(exchange->fd, bytes, sizeof(bytes), 0, (struct sockaddr *)&exchange->peer,
                   &exchange->peer_size);
    if (got < 0)
        return refuse_errno(err);
    buffer_truncate(packet, 0);
    buffer_add(packet, bytes, (size_t)got);
    return 0;
}

/* Sends the request, and reads until the server closes the connection. */
static int converse(const struct endpoint *server, bool privileged, const char *request,
                    struct buffer *answer, struct error *err)
{
    struct exchange exchange;
    int result = begin(&exchange, SOCK_STREAM, server, privileged, err);

    /* A server may answer and hang up before it has read anything. */
    if (result == 0 && send(exchange.fd, request, strlen(request), MSG_NOSIGNAL) < 0 &&
        errno != EPIPE && errno != ECONNRESET)
        result = refuse_errno(err);
    while (result == 0 && (result = await(&exchange, POLLIN, err)) == 0) {
        char bytes[4096];
        ssize_t got = read(exchange.fd, bytes, sizeof(bytes));

        if (got == 0 || (got < 0 && errno == ECONNRESET))
            break;
        if (got < 0)
            result = refuse_errno(err);
        else if (answer->length > LONGEST_ANSWER)
            result = error_set(err, ERR_LIMIT, "the answer is too long");
        else
            buffer_add(answer, bytes, (size_t)got);
    }
    file_close(&exchange.fd);
    return result;
}

static unsigned number_at(const struct buffer *packet, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)packet->data;

    return at + 2 <= packet->length ? (unsigned)bytes[at] << 8 | bytes[at + 1] : 0;
}

static void add_number(struct buffer *packet, unsigned number)
{
    buffer_add_char(packet, (char)(number >> 8));
    buffer_add_char(packet, (char)number);
}

int tftp_block_parse(const struct buffer *packet, unsigned block, struct buffer *content,
                     struct error *err)
{
    if (packet->length >= 4 && number_at(packet, 0) == TFTP_ERROR)
        return error_set(err, ERR_REFUSED, "the server says: %.200s", packet->data + 4);
    if (packet->length < 4 || packet->length > 4 + TFTP_BLOCK ||
        number_at(packet, 0) != TFTP_DATA || number_at(packet, 2) != block)
        return error_set(err, ERR_PROTOCOL, "the answer is not TFTP");
    buffer_add(content, packet->data + 4, packet->length - 4);
    return packet->length == 4 + TFTP_BLOCK;
}

int request_tftp(const struct address *server, const char *path, struct buffer *content,
                 struct error *err)
{
    struct buffer packet = { 0 };
    struct exchange exchange;
    int more = 1;

    add_number(&packet, TFTP_READ);
    buffer_add(&packet, path, strlen(path) + 1);
    buffer_add(&packet, "octet", sizeof("octet"));
    if (begin(&exchange, SOCK_DGRAM, &(struct endpoint){ *server, TFTP_PORT }, false, err) < 0 ||
        send_packet(&exchange, packet.data, packet.length, err) < 0)
        more = -1;
    for (unsigned block = 1; more > 0; block++) {
        const unsigned char ack[] = { 0, TFTP_ACK, (unsigned char)(block >> 8),
                                      (unsigned char)block };

        if (receive_packet(&exchange, &packet, err) < 0 ||
            (more = tftp_block_parse(&packet, block, content, err)) < 0 ||
            send_packet(&exchange, ack, sizeof(ack), err) < 0)
            more = -1;
    }
    file_close(&exchange.fd);
    buffer_free(&packet);
    return more;
}

int http_answer_parse(const struct buffer *answer, struct buffer *body, struct error *err)
{
    const char *text = buffer_text(answer), *status = strchr(text, ' '),
               *end = strstr(text, "\r\n\r\n");

    if (!text_starts_with(text, "HTTP/") || !end || !status || strspn(status + 1, TEXT_DIGITS) != 3)
        return error_set(err, ERR_PROTOCOL, "the answer is not HTTP");
    end += strlen("\r\n\r\n");
    buffer_add(body, end, answer->length - (size_t)(end - text));
    return (int)strtol(status, NULL, 10);
}

int request_http(const struct endpoint *server, const char *path, struct buffer *body,
                 struct error *err)
{
    char *request = xasprintf("GET %s HTTP/1.0\r\nHost: %s:%d\r\nUser-Agent: railyard\r\n\r\n",
                              path, address_text(&server->address).text, server->port);
    struct buffer answer = { 0 };
    int status = converse(server, false, request, &answer, err) < 0
                     ? -1
                     : http_answer_parse(&answer, body, err);

    buffer_free(&answer);
    free(request);
    return status;
}

/* The server looks the caller up in the definitions, and refuses it because it is not a node. If
 * this host is defined as a node, the server hangs up on the malformed call instead. It then still
 * refuses a call from an ordinary port. */
int request_boot_call(const struct endpoint *server, struct error *err)
{
    struct buffer answer = { 0 };
    int result = converse(server, true, NOTIFY_GREETING "check\n", &answer, err);

    if (result == 0 && !answer.length)
        result = converse(server, false, NOTIFY_GREETING "check\n", &answer, err);
    if (result == 0 && text_equal(buffer_text(&answer), NOTIFY_LATER "\n"))
        result = error_set(err, ERR_REFUSED, "the server cannot take calls now; its log says why");
    else if (result == 0 && !text_equal(buffer_text(&answer), NOTIFY_REFUSED "\n"))
        result = error_set(err, ERR_PROTOCOL, "the answer is not a boot server's");
    buffer_free(&answer);
    return result;
}

/* Appends the name at *at, which RFC 1035 lets point into earlier names, and steps over it. */
static bool take_name(const struct buffer *packet, size_t *at, struct buffer *name)
{
    size_t next = *at, end = 0;

    for (int steps = 0; steps < LONGEST_NAME && next < packet->length; steps++) {
        size_t length = (unsigned char)packet->data[next];

        if (!length) {
            *at = end ? end : next + 1;
            return true;
        }
        if (next + 2 > packet->length || (length < 0xc0 && next + 1 + length > packet->length))
            return false;
        if (length >= 0xc0) {
            end = end ? end : next + 2;
            next = number_at(packet, next) & 0x3fff;
        } else {
            buffer_printf(name, "%s%.*s", name->length ? "." : "", (int)length,
                          packet->data + next + 1);
            next += 1 + length;
        }
    }
    return false;
}

static bool take_record(const struct buffer *packet, size_t *at, enum dns_type type,
                        struct strlist *answers)
{
    struct buffer owner = { 0 }, name = { 0 };
    bool valid = take_name(packet, at, &owner) && *at + 10 <= packet->length;
    size_t data = *at + 10, length = number_at(packet, *at + 8);
    bool is_wanted = number_at(packet, *at) == type;
    struct address address = { 4 };

    *at = data + length;
    valid = valid && *at <= packet->length;
    if (valid && is_wanted && type == DNS_A && length == 4) {
        memcpy(address.bytes, packet->data + data, length);
        strlist_add(answers, address_text(&address).text);
    } else if (valid && is_wanted && (valid = type == DNS_PTR && take_name(packet, &data, &name))) {
        strlist_add(answers, buffer_text(&name));
    }
    buffer_free(&owner);
    buffer_free(&name);
    return valid;
}

int dns_answer_parse(const struct buffer *packet, enum dns_type type, struct strlist *answers,
                     struct error *err)
{
    struct buffer question = { 0 };
    size_t at = DNS_HEADER;
    bool valid = number_at(packet, 4) == 1 && take_name(packet, &at, &question);

    at += 4;
    for (unsigned left = number_at(packet, 6); valid && left; left--)
        valid = take_record(packet, &at, type, answers);
    buffer_free(&question);
    return valid ? 0 : error_set(err, ERR_PROTOCOL, "the answer is not DNS");
}

int request_dns(const struct address *server, const char *name, enum dns_type type,
                struct strlist *answers, struct error *err)
{
    static const unsigned char header[DNS_HEADER] = { 'r', 'y', 1 /* recursion */, [5] = 1 };
    struct strlist labels = { 0 };
    struct buffer packet = { 0 };
    struct exchange exchange;
    int result = -1;

    buffer_add(&packet, header, sizeof(header));
    strlist_split(&labels, name, ".");
    FOR_EACH (label, &labels)
        buffer_printf(&packet, "%c%s", (char)strlen(*label), *label);
    buffer_add_char(&packet, '\0');
    add_number(&packet, type);
    add_number(&packet, 1); /* the class IN */
    if (begin(&exchange, SOCK_DGRAM, &(struct endpoint){ *server, DNS_PORT }, false, err) == 0 &&
        send_packet(&exchange, packet.data, packet.length, err) == 0 &&
        receive_packet(&exchange, &packet, err) == 0)
        result = dns_answer_parse(&packet, type, answers, err);
    file_close(&exchange.fd);
    strlist_free(&labels);
    buffer_free(&packet);
    return result;
}
