/* boot_traffic.h - tells how far a network boot has come from the requests that reach this host.
 *
 * Listening to the packets works with every DHCP, TFTP and web server, and needs none of their
 * logs. Anyone on the network can forge a packet, so a stage only informs the administrator; no
 * success depends on it. */
#pragma once

#include <stdint.h>

#include "common/address.h"

/* These are in the order in which a boot passes them. */
enum boot_stage {
    STAGE_POWERED,
    STAGE_ADDRESS,
    STAGE_LOADER,
    STAGE_KERNEL,
    STAGE_ROOT_REQUESTED,
    STAGE_ROOT_FETCHED,
    STAGE_CALLED,
    STAGE_SCRIPTS,
    STAGE_BOOTED,
    STAGE_COUNT,
};

const char *boot_stage_name(enum boot_stage stage);

/* Returns what to look at if a boot gets no further than this stage. */
const char *boot_stage_hint(enum boot_stage stage);

struct boot_packet {
    struct address node;
    /* STAGE_ROOT_FETCHED stands for the end of any TCP connection. The port and the acknowledgement
     * number then show whether it was the root's, and how much the node has received. */
    enum boot_stage stage;
    uint16_t port;
    uint32_t acknowledged;
};

/* Returns a non-blocking socket that receives the starts of the IPv4 packets that may mark a stage,
 * or -1. This needs root. */
int boot_traffic_open(struct error *err);

enum { BOOT_PACKET_BYTES = 1024 };

/* Returns false if the packet, which starts with its IP header, marks no stage. */
bool boot_packet_parse(const unsigned char *bytes, size_t length, struct boot_packet *packet);
