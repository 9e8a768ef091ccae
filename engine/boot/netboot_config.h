/* netboot_config.h - the site settings and node attributes that both nodeset and makedhcp need,
 * read and validated in one place. */
#pragma once

#include "db/cluster/cluster.h"
#include "db/store/validate.h"
#include "engine/resolve/own_addresses.h"

/* The boot programs that DHCP names, relative to the TFTP directory. */
#define XNBA_BIOS_PROGRAM "xcat/xnba.kpxe"
#define XNBA_UEFI_PROGRAM "xcat/xnba.efi"
#define XNBA_DIR "xcat/xnba/nodes"
#define PXE_PROGRAM "pxelinux.0"
#define PETITBOOT_DIR "petitboot"
#define GRUB_DIR "boot/grub2"
#define GRUB_PROGRAM_PREFIX GRUB_DIR "/grub2-" /* followed by the node's name */

/* The URL path at which the web server must serve the TFTP directory. */
#define TFTP_URL_PATH "/tftpboot"

/* The site-wide settings. The strings are valid as long as the database handle. */
struct netboot_config {
    struct db *db;
    const char *tftpdir, *installdir;
    unsigned long http_port, xcatd_port;
    struct networks networks;
    struct strlist domains; /* those of all networks, and then the site's */
    struct own_addresses own;
    struct resolved_name *names;
    struct hosts_index *hosts;
    bool
        /* For checks: it is not an error if this host has no address in a node's network. */
        is_any_host;
};

/* Reads the site's settings, the networks and this host's addresses. Call netboot_config_close()
 * afterwards, even after a failure. */
int netboot_config_open(struct netboot_config *config, struct db *db, struct error *err);
void netboot_config_close(struct netboot_config *config);

/* Returns the entry of "own" that has exactly this address, or NULL. */
const struct own_address *netboot_own_address(const struct netboot_config *config,
                                              const struct address *address);

/* Returns this host's address in the subnet that contains "peer", or NULL. */
const struct own_address *netboot_local_addr_for(const struct netboot_config *config,
                                                 const struct address *peer);

/* Converts an IPv4 address or a host name to *address. NULL and "<xcatmaster>" mean this host's
 * address in the subnet of "peer" or, if it has none there, site.master. */
int netboot_config_resolve(struct netboot_config *config, const char *text,
                           const struct address *peer, struct address *address, struct error *err);

enum bootloader_kind {
    BOOTLOADER_NONE,
    BOOTLOADER_XNBA,
    BOOTLOADER_PXE,
    BOOTLOADER_GRUB,
    BOOTLOADER_PETITBOOT,
    BOOTLOADER_COUNT
};

/* One entry of the mac attribute. */
struct boot_port {
    char mac[18];
    /* This is the name after "!". It is NULL if there is none, and after boot_host_locate() also if
     * it stands for the node's own address. */
    const char *name;
    /* boot_host_locate() sets one of these two, unless the name is PORT_WITHOUT_ADDRESS. */
    struct address address;
    const char *fault;
};

#define PORT_WITHOUT_ADDRESS "*NOIP*"

/* A node's boot attributes. The strings are valid as long as the node's object. */
struct boot_host {
    const char *netboot;
    enum bootloader_kind loader; /* BOOTLOADER_NONE if unset or not supported */
    struct address address;
    struct address master, tftp_server;
    struct {
        struct boot_port *items;
        size_t count;
    } ports; /* Ethernet only; the caller frees "items" */
    bool has_infiniband_port;
};

/* Initializes *host with the node's netboot method and MACs. This needs no addresses, so it is
 * enough for "nodeset offline". */
int boot_host_read(struct object *node, struct boot_host *host, struct error *err);

/* Fills in the addresses of the node, its ports, its master and its TFTP server, after
 * boot_host_read(). */
int boot_host_locate(struct netboot_config *config, struct object *node, struct boot_host *host,
                     struct error *err);

/* Returns the boot loader for a netboot value, or BOOTLOADER_NONE. "netboot" may be NULL. */
enum bootloader_kind bootloader_named(const char *netboot);

/* Returns true if the node's name can be used as the name of a boot file. */
bool boot_name_is_usable(const char *node);

/* Returns the node's tftpdir, or else the site's, or NULL on failure. The string is valid as long
 * as the object. */
const char *boot_tftpdir(struct object *node, struct error *err);

/* Returns true if the text needs no quoting in a URL or in the file of any boot loader or DHCP
 * server. */
bool boot_word_is_plain(const char *text);
