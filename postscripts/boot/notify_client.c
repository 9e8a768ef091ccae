#include "postscripts/boot/notify_client.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

enum { TIMEOUT_SECONDS = 10, HIGHEST_PORT = 1023, LOWEST_PORT = 512 };

/* Connects from a privileged port, which shows the server that the caller is root. */
static int connect_from(int port, const struct endpoint *server)
{
    struct timeval timeout = { TIMEOUT_SECONDS };
    struct sockaddr_storage own, peer;
    socklen_t size = address_to_socket(&server->address, server->port, &peer);
    int fd = socket(peer.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0), cause;

    address_to_socket(&(struct address){ server->address.version }, port, &own);
    if (fd < 0)
        return -1;
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
        bind(fd, (struct sockaddr *)&own, size) == 0 &&
        connect(fd, (struct sockaddr *)&peer, size) == 0)
        return fd;
    cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(fd);
    errno = cause;
    return -1;
}

static int parse_reply(const char *line, struct error *err)
{
    if (text_equal(line, NOTIFY_TAKEN "\n"))
        return NOTIFY_REPLY_TAKEN;
    if (text_equal(line, NOTIFY_DONE "\n"))
        return NOTIFY_REPLY_DONE;
    if (text_equal(line, NOTIFY_REFUSED "\n"))
        return error_set(err, ERR_REFUSED, "it cannot match this address to exactly one node");
    if (text_equal(line, NOTIFY_LATER "\n"))
        return error_set(err, ERR_REFUSED, "it cannot configure this node now; its log says why");
    return error_set(err, ERR_PROTOCOL, "it gave no answer");
}

int notify_server(const struct endpoint *server, const char *boot, struct error *err)
{
    char line[NOTIFY_LONGEST], answer[32] = "";
    int fd = -1, length = snprintf(line, sizeof(line), NOTIFY_GREETING "%.64s\n", boot);
    size_t got = 0;

    for (int port = HIGHEST_PORT; fd < 0 && port >= LOWEST_PORT; port--) {
        fd = connect_from(port, server);
        if (fd < 0 && errno != EADDRINUSE && errno != EADDRNOTAVAIL)
            break;
    }
    if (fd < 0 && errno == ECONNREFUSED)
        return error_set(err, ERR_REFUSED, "nothing listens there");
    if (fd < 0)
        return error_errno(err, "cannot connect");
    /* Even if this fails, there may be a refusal to read. */
    (void)file_write_all(fd, line, (size_t)length);
    for (ssize_t more = 1; more > 0 && got < sizeof(answer) - 1 && !strchr(answer, '\n');) {
        more = read(fd, answer + got, sizeof(answer) - 1 - got);
        got += more > 0 ? (size_t)more : 0;
    }
    close(fd);
    return parse_reply(answer, err);
}
