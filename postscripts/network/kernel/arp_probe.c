#include "postscripts/network/kernel/arp_probe.h"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "common/buffer.h"
#include "common/clock.h"
#include "common/text.h"
#include "postscripts/system/sysfs.h"

enum { LONGEST_ADDRESS = 20, GUID_BYTES = 8, PROBES = 2, PROBE_MILLISECONDS = 150 };

struct arp_packet {
    struct arphdr header;
    unsigned char addresses[2 * (LONGEST_ADDRESS + 4)];
};

/* struct sockaddr_ll has no room for an InfiniBand address. */
union link_socket_address {
    struct sockaddr_ll link;
    unsigned char bytes[offsetof(struct sockaddr_ll, sll_addr) + LONGEST_ADDRESS];
};

/* Returns the length of the address. */
static size_t read_address(const struct link *link, const char *file, unsigned char *bytes)
{
    char *text = sysfs_text("/sys/class/net/%s/%s", link->name.text, file);
    struct strlist parts = { 0 };
    size_t length = 0;

    strlist_split(&parts, text, ":");
    for (; length < parts.count && length < LONGEST_ADDRESS; length++)
        bytes[length] = (unsigned char)strtoul(parts.items[length], NULL, 16);
    strlist_free(&parts);
    free(text);
    return length;
}

/* Returns the sender of a reply for the address, unless that is one of this node's own links, which
 * answer for it too. */
static char *other_sender(const struct net_state *net, const struct arp_packet *reply, size_t size,
                          const struct address *address)
{
    size_t length = reply->header.ar_hln, first = length > GUID_BYTES ? length - GUID_BYTES : 0;
    struct buffer text = { 0 };

    if (!length || length > LONGEST_ADDRESS || size < sizeof(reply->header) + length + 4 ||
        reply->header.ar_op != htons(ARPOP_REPLY) ||
        memcmp(reply->addresses + length, address->bytes, 4) != 0)
        return NULL;
    FOR_EACH (link, &net->links) {
        unsigned char own[LONGEST_ADDRESS];

        if (read_address(link, "address", own) == length &&
            memcmp(own + first, reply->addresses + first, length - first) == 0)
            return NULL;
    }
    for (size_t i = first; i < length; i++)
        buffer_printf(&text, "%s%02x", i > first ? ":" : "", reply->addresses[i]);
    return buffer_take(&text);
}

static char *await_reply(int fd, const struct net_state *net, const struct address *address)
{
    double deadline = clock_now() + PROBE_MILLISECONDS / 1000.0;
    char *holder = NULL;

    while (!holder && clock_now() < deadline) {
        struct arp_packet reply = { 0 };
        ssize_t size =
            poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, clock_milliseconds_until(deadline)) > 0
                ? recv(fd, &reply, sizeof(reply), MSG_DONTWAIT)
                : -1;

        holder = size > 0 ? other_sender(net, &reply, (size_t)size, address) : NULL;
    }
    return holder;
}

int arp_find_other_holder(const struct net_state *net, const struct link *link,
                          const struct address *address, char **holder, struct error *err)
{
    struct arp_packet probe = { .header = { .ar_hrd = htons(link->infiniband ? ARPHRD_INFINIBAND
                                                                             : ARPHRD_ETHER),
                                            .ar_pro = htons(ETHERTYPE_IP),
                                            .ar_pln = 4,
                                            .ar_op = htons(ARPOP_REQUEST) } };
    size_t length = read_address(link, "address", probe.addresses);
    union link_socket_address to = { .link = { .sll_family = AF_PACKET,
                                               .sll_protocol = htons(ETHERTYPE_ARP),
                                               .sll_ifindex = link->index,
                                               .sll_halen = (unsigned char)length } };
    int fd, result = 0;

    *holder = NULL;
    if (!length || read_address(link, "broadcast",
                                to.bytes + offsetof(struct sockaddr_ll, sll_addr)) != length)
        return 0; /* the link has no ARP */
    probe.header.ar_hln = (unsigned char)length;
    memcpy(probe.addresses + 2 * length + 4, address->bytes, 4);
    fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&to, sizeof(to)) < 0)
        result = error_errno(err, "cannot listen for ARP on %s", link->name.text);
    for (int i = 0; result == 0 && !*holder && i < PROBES; i++) {
        if (sendto(fd, &probe, sizeof(probe.header) + 2 * (length + 4), 0, (struct sockaddr *)&to,
                   sizeof(to)) < 0)
            result = error_errno(err, "cannot send an ARP probe on %s", link->name.text);
        else
            *holder = await_reply(fd, net, address);
    }
    if (fd >= 0)
        close(fd);
    return result;
}
