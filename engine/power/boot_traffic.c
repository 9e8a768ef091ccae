#include "engine/power/boot_traffic.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "engine/boot/nodeset/nodeset.h"

enum {
    IPV4_HEADER = 20,
    IPV4_FRAGMENT = 6,
    IPV4_PROTOCOL = 9,
    IPV4_SOURCE = 12,
    FRAGMENT_OFFSET = 0x1fff
};
enum { UDP_HEADER = 8, DESTINATION_PORT = 2, DHCP_PORT = 67, TFTP_PORT = 69, TFTP_READ = 1 };
enum { TCP_HEADER = 20, TCP_ACKNOWLEDGED = 8, TCP_DATA_OFFSET = 12, TCP_FLAGS = 13, TCP_FIN = 1 };
enum { DHCP_OPTIONS = 240, DHCP_PAD = 0, DHCP_REQUESTED = 50, DHCP_TYPE = 53, DHCP_END = 255 };
enum { DHCP_REQUEST = 3, HTTP_GET = 0x47455420, RECEIVE_BUFFER = 4 << 20 };

static const struct {
    const char *name, *hint;
} stages[STAGE_COUNT] = {
    [STAGE_POWERED] = { "powered", "check its cable, its mac, makedhcp, and that its firmware can "
                                   "boot from the network" },
    [STAGE_ADDRESS] = { "address given", "check its netboot attribute and the TFTP server" },
    [STAGE_LOADER] = { "loader", "check that the boot loader is installed and suits its firmware" },
    [STAGE_KERNEL] = { "kernel", "the kernel did not start, or lacks the driver of its NIC" },
    [STAGE_ROOT_REQUESTED] = { "root requested", "check the web server and the node's memory" },
    [STAGE_ROOT_FETCHED] = { "root fetched", "the image did not start, or cannot reach the boot "
                                             "server" },
    [STAGE_CALLED] = { "called", "the boot server has not logged in to it" },
    [STAGE_SCRIPTS] = { "scripts", "a script is still running, or has rebooted the node" },
    [STAGE_BOOTED] = { "booted", "" },
};

const char *boot_stage_name(enum boot_stage stage)
{
    return stages[stage].name;
}

const char *boot_stage_hint(enum boot_stage stage)
{
    return stages[stage].hint;
}

/* The filter keeps the transfers themselves in the kernel. It passes UDP to the DHCP and TFTP
 * ports, and TCP that ends a connection or starts with "GET ". */
static int attach_filter(int fd)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, IPV4_PROTOCOL),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_UDP, 0, 3),
        BPF_STMT(BPF_LD | BPF_H | BPF_IND, DESTINATION_PORT),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, DHCP_PORT, 11, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TFTP_PORT, 10, 11),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_TCP, 0, 10),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, TCP_FLAGS),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TCP_FIN, 7, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, TCP_DATA_OFFSET),
        BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 4),
        BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 2),
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
        BPF_STMT(BPF_MISC | BPF_TAX, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_IND, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, HTTP_GET, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, BOOT_PACKET_BYTES),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog program = { ARRAY_LENGTH(code), code };

    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

int boot_traffic_open(struct error *err)
{
    /* With protocol 0 nothing arrives before bind(), and so nothing unfiltered. */
    int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const struct sockaddr_ll all = { .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_IP) };
    const int size = RECEIVE_BUFFER;

    if (fd >= 0 && attach_filter(fd) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)) == 0 &&
        bind(fd, (const struct sockaddr *)&all, sizeof(all)) == 0)
        return fd;
    error_errno(err, "cannot listen to the nodes' requests");
    file_close(&fd);
    return -1;
}

static uint16_t number16(const unsigned char *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

/* A client requests the address that it has been offered. */
static bool parse_dhcp(const unsigned char *bytes, size_t length, struct boot_packet *packet)
{
    bool is_request = false, has_address = false;

    for (size_t at = DHCP_OPTIONS; at + 1 < length && bytes[at] != DHCP_END;
         at += bytes[at] == DHCP_PAD ? 1 : 2U + bytes[at + 1]) {
        const unsigned char *value = bytes + at + 2;
        const size_t size = bytes[at + 1] <= length - at - 2 ? bytes[at + 1] : 0;

        if (bytes[at] == DHCP_TYPE && size == 1)
            is_request = *value == DHCP_REQUEST;
        if (bytes[at] == DHCP_REQUESTED && size == 4) {
            memcpy(packet->node.bytes, value, size);
            has_address = true;
        }
    }
    packet->stage = STAGE_ADDRESS;
    return is_request && has_address;
}

/* Whatever else a node reads from the TFTP directory is a loader or a loader's file. */
static bool parse_path(const unsigned char *bytes, size_t length, bool is_tftp,
                       struct boot_packet *packet)
{
    char *path = xstrndup((const char *)bytes, length);
    bool is_stage;

    path[strcspn(path, TEXT_BLANKS)] = '\0';
    packet->stage = strstr(path, "/rootimg.")          ? STAGE_ROOT_REQUESTED
                    : strstr(path, NODESET_IMAGES_DIR) ? STAGE_KERNEL
                                                       : STAGE_LOADER;
    is_stage = is_tftp || packet->stage != STAGE_LOADER || text_starts_with(path, "/tftpboot/");
    free(path);
    return is_stage;
}

static bool parse_udp(const unsigned char *bytes, size_t length, struct boot_packet *packet)
{
    if (length < UDP_HEADER + 2)
        return false;
    if (number16(bytes + DESTINATION_PORT) == DHCP_PORT)
        return parse_dhcp(bytes + UDP_HEADER, length - UDP_HEADER, packet);
    return number16(bytes + DESTINATION_PORT) == TFTP_PORT &&
           number16(bytes + UDP_HEADER) == TFTP_READ &&
           parse_path(bytes + UDP_HEADER + 2, length - UDP_HEADER - 2, true, packet);
}

static bool parse_tcp(const unsigned char *bytes, size_t length, struct boot_packet *packet)
{
    size_t path;

    if (length < TCP_HEADER)
        return false;
    path = (size_t)(bytes[TCP_DATA_OFFSET] >> 4) * 4 + strlen("GET ");
    packet->port = number16(bytes);
    packet->acknowledged =
        (uint32_t)number16(bytes + TCP_ACKNOWLEDGED) << 16 | number16(bytes + TCP_ACKNOWLEDGED + 2);
    packet->stage = STAGE_ROOT_FETCHED;
    if (path < length && memcmp(bytes + path - strlen("GET "), "GET ", strlen("GET ")) == 0)
        return parse_path(bytes + path, length - path, false, packet);
    return bytes[TCP_FLAGS] & TCP_FIN;
}

bool boot_packet_parse(const unsigned char *bytes, size_t length, struct boot_packet *packet)
{
    const size_t header = length ? (size_t)(bytes[0] & 0xf) * 4 : 0;

    if (header < IPV4_HEADER || header > length ||
        number16(bytes + IPV4_FRAGMENT) & FRAGMENT_OFFSET)
        return false;
    *packet = (struct boot_packet){ .node.version = 4 };
    memcpy(packet->node.bytes, bytes + IPV4_SOURCE, 4);
    if (bytes[IPV4_PROTOCOL] == IPPROTO_UDP)
        return parse_udp(bytes + header, length - header, packet);
    return bytes[IPV4_PROTOCOL] == IPPROTO_TCP &&
           parse_tcp(bytes + header, length - header, packet);
}
