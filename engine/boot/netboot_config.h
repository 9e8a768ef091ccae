/* netboot_config.h - what the boot files and the DHCP settings both need to know of the site and of
 * a node.
 */
#pragma once

#include "db/cluster/cluster.h"
#include "db/store/validate.h"

/* Its texts live as long as the database handle. */
struct netboot_config {
    struct db *db;
    const char *tftpdir, *installdir;
    unsigned long http_port, xcatd_port;
    struct networks networks;
    struct {
        struct own_address {
            struct subnet subnet;
            char interface[16];
        } * items;
        size_t count;
    } own; /* this host's IPv4 addresses */
    struct resolved_name *names;
    struct hosts_index *hosts;
    bool
        is_any_host; /* for checks: that this host has no address in a node's network is no fault */
};

/* Close it after a failure too. */
int netboot_config_open(struct netboot_config *config, struct db *db, struct error *err);
void netboot_config_close(struct netboot_config *config);

/* This host's address in the network of "peer", or NULL. */
const struct own_address *netboot_local_addr_for(const struct netboot_config *config,
                                                 const struct address *peer);

/* An IPv4 address or a host's name. NULL and <xcatmaster> mean this host as "peer" sees it, else
 * site.master. */
int netboot_config_resolve(struct netboot_config *config, const char *text,
                           const struct address *peer, struct address *address, struct error *err);

enum bootloader_kind { BOOTLOADER_NONE, BOOTLOADER_XNBA, BOOTLOADER_PXE, BOOTLOADER_GRUB };

/* One entry of the mac attribute. */
struct boot_port {
    char mac[18];
    const char *name; /* after the "!", unless that is the node's; else NULL */
};

#define PORT_WITHOUT_ADDRESS "*NOIP*"

/* Its texts live as long as the node's object. */
struct boot_host {
    const char *netboot;
    enum bootloader_kind loader; /* BOOTLOADER_NONE also for a method that Railyard lacks */
    struct address address;
    struct address master, tftp_server;
    struct {
        struct boot_port *items;
        size_t count;
    } ports; /* Ethernet only; free "items" */
};

/* The method and the ports, which "nodeset offline" needs too. */
int boot_host_read(struct object *node, struct boot_host *host, struct error *err);

/* The addresses. */
int boot_host_locate(struct netboot_config *config, struct object *node, struct boot_host *host,
                     struct error *err);

enum bootloader_kind bootloader_named(const char *netboot);

/* Whether a node of that name can have boot files. */
bool boot_name_is_usable(const char *node);

/* The node's own tftpdir, else the site's. It lives as long as the object. */
const char *boot_tftpdir(struct object *node, struct error *err);

/* Whether it can stand as it is in a URL and in every loader's and server's file. */
bool boot_word_is_plain(const char *text);
