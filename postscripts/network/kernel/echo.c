#include "postscripts/network/kernel/echo.h"

#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/clock.h"

enum { TRIES = 4, LARGE_AT_ONCE = 16, LARGEST_PACKET = 65535, SOCKET_BYTES = 8 << 20 };

_Static_assert(IP_PMTUDISC_PROBE == IPV6_PMTUDISC_PROBE, "one value serves both IP versions");

struct echo_header {
    uint8_t type, code;
    uint16_t checksum, id, peer;
    uint64_t nonce; /* tells our replies from those to another run */
};

struct echo_run {
    int fd, version;
    const struct address *peers;
    enum echo_result *results;
    size_t count;
    uint64_t nonce;
    unsigned char *packet;
};

static int open_socket(const struct link *link, const struct address *source, struct error *err)
{
    bool is_six = source->version == 6;
    int fd = socket(is_six ? AF_INET6 : AF_INET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC,
                    is_six ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
    int unfragmented = IP_PMTUDISC_PROBE, bytes = SOCKET_BYTES;
    struct sockaddr_storage own;
    socklen_t length = address_to_socket(source, 0, &own);

    if (fd < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, link->name.text, sizeof(link->name.text)) < 0 ||
        setsockopt(fd, is_six ? IPPROTO_IPV6 : IPPROTO_IP,
                   is_six ? IPV6_MTU_DISCOVER : IP_MTU_DISCOVER, &unfragmented,
                   sizeof(unfragmented)) < 0 ||
        bind(fd, (struct sockaddr *)&own, length) < 0) {
        error_format_errno(err, "cannot send pings on %s", link->name.text);
        if (fd >= 0)
            close(fd);
        return -1;
    }
    /* A container may not enlarge the buffers. More packets then need a second try. */
    (void)setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &bytes, sizeof(bytes));
    (void)setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes));
    return fd;
}

/* The rest of the packet is zero, so only the header counts. The kernel does this for IPv6. */
static uint16_t checksum_of(const struct echo_header *header)
{
    uint16_t words[sizeof(*header) / 2];
    uint32_t sum = 0;

    memcpy(words, header, sizeof(words));
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        sum += words[i];
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)~sum;
}

static void send_request(const struct echo_run *run, size_t peer, size_t size)
{
    struct echo_header header = { .type = run->version == 6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO,
                                  .id = (uint16_t)run->nonce,
                                  .peer = (uint16_t)peer,
                                  .nonce = run->nonce };
    struct sockaddr_storage to;
    socklen_t length = address_to_socket(&run->peers[peer], 0, &to);

    header.checksum = run->version == 6 ? 0 : checksum_of(&header);
    memcpy(run->packet, &header, sizeof(header));
    /* A packet that cannot be sent counts as lost. */
    (void)sendto(run->fd, run->packet, size, 0, (struct sockaddr *)&to, length);
}

static void take_replies(const struct echo_run *run, size_t size, enum echo_result goal)
{
    for (int i = 0; i < LARGE_AT_ONCE * TRIES; i++) {
        unsigned char start[60 + sizeof(struct echo_header)] = { 0 };
        struct sockaddr_storage from = { 0 };
        socklen_t from_length = sizeof(from);
        ssize_t length = recvfrom(run->fd, start, sizeof(start), MSG_TRUNC,
                                  (struct sockaddr *)&from, &from_length);
        size_t skipped = run->version == 6 ? 0 : 4 * (start[0] & 0xfU);
        struct echo_header header;
        struct address sender;

        if (length < 0)
            return;
        memcpy(&header, start + skipped, sizeof(header));
        sender = address_from_socket((struct sockaddr *)&from, NULL);
        if ((size_t)length == skipped + size && header.nonce == run->nonce &&
            header.type == (run->version == 6 ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY) &&
            header.peer < run->count && address_equal(&sender, &run->peers[header.peer]))
            run->results[header.peer] = goal;
    }
}

static bool any_waits(const struct echo_run *run, size_t first, size_t end, enum echo_result goal)
{
    for (size_t i = first; i < end; i++)
        if (run->results[i] + 1 == goal)
            return true;
    return false;
}

/* Tries to bring those peers that are one step below the goal up to it. */
static void try_peers(const struct echo_run *run, size_t first, size_t end, size_t size,
                      enum echo_result goal)
{
    for (int try = 0; try < TRIES; try++) {
        double deadline = clock_now() + 1;

        for (size_t i = first; i < end; i++)
            if (run->results[i] + 1 == goal)
                send_request(run, i, size);
        while (any_waits(run, first, end, goal) && clock_now() < deadline)
            if (poll(&(struct pollfd){ run->fd, POLLIN, 0 }, 1,
                     clock_milliseconds_until(deadline)) > 0)
                take_replies(run, size, goal);
    }
}

int echo_peers(const struct link *link, const struct address *source, const struct address *peers,
               size_t count, enum echo_result *results, struct error *err)
{
    struct echo_run run = {
        .version = source->version, .peers = peers, .results = results, .count = count
    };
    size_t full = (link->mtu < LARGEST_PACKET ? link->mtu : LARGEST_PACKET) -
                  (source->version == 6 ? 40 : 20);

    if (getrandom(&run.nonce, sizeof(run.nonce), 0) != sizeof(run.nonce))
        return error_errno(err, "cannot get a random number");
    run.fd = open_socket(link, source, err);
    if (run.fd < 0)
        return -1;
    run.packet = xcalloc(1, LARGEST_PACKET);
    for (size_t i = 0; i < count; i++)
        results[i] = ECHO_LOST;
    try_peers(&run, 0, count, sizeof(struct echo_header), ECHO_SMALL_ONLY);
    for (size_t i = 0; i < count; i += LARGE_AT_ONCE)
        try_peers(&run, i, i + LARGE_AT_ONCE < count ? i + LARGE_AT_ONCE : count, full,
                  ECHO_ANSWERED);
    free(run.packet);
    close(run.fd);
    return 0;
}
