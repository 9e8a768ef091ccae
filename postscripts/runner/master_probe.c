#include "postscripts/runner/master_probe.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"

/* These are the ports of SSH, HTTP and xcatd. A refused connection counts as an answer, so any one
 * port that a firewall does not drop is enough. */
static const int ports[] = { 22, 80, 3001 };

static int tcp_probe(const struct address *master, int port)
{
    struct sockaddr_storage peer;
    socklen_t size = address_to_socket(master, port, &peer);
    int fd = socket(peer.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd >= 0 && connect(fd, (struct sockaddr *)&peer, size) < 0 && errno != EINPROGRESS) {
        close(fd);
        fd = -1;
    }
    return fd;
}

static bool was_answered(int fd)
{
    socklen_t size = sizeof(int);
    int cause;

    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size) == 0 &&
           (!cause || cause == ECONNREFUSED);
}

static bool probe_until(const struct address *master, double deadline)
{
    struct pollfd probes[ARRAY_LENGTH(ports)];
    bool answered = false;

    for (size_t i = 0; i < ARRAY_LENGTH(ports); i++)
        probes[i] = (struct pollfd){ tcp_probe(master, ports[i]), POLLOUT };
    while (!answered && poll(probes, ARRAY_LENGTH(ports), clock_milliseconds_until(deadline)) > 0) {
        for (size_t i = 0; i < ARRAY_LENGTH(ports); i++) {
            if (!probes[i].revents)
                continue;
            answered = answered || was_answered(probes[i].fd);
            close(probes[i].fd);
            probes[i].fd = -1;
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(ports); i++)
        if (probes[i].fd >= 0)
            close(probes[i].fd);
    return answered;
}

bool master_answers(const struct address *master, double deadline)
{
    while (master->version && clock_now() < deadline)
        if (probe_until(master, clock_now() + 1))
            return true;
    return false;
}
