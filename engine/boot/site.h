/* site.h - what the boot files and the DHCP settings both need to know of the site and of a node.
 */
#pragma once

#include "db/cluster.h"
#include "db/store/validate.h"

/* Its texts live as long as the database handle. */
struct boot_site {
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
int boot_site_open(struct boot_site *site, struct db *db, struct error *err);
void boot_site_close(struct boot_site *site);

/* This host's address in the network of "peer", or NULL. */
const struct own_address *boot_site_facing(const struct boot_site *site,
                                           const struct address *peer);

/* An IPv4 address or a host's name. NULL and <xcatmaster> mean this host as "peer" sees it, else
 * site.master. */
int boot_site_resolve(struct boot_site *site, const char *text, const struct address *peer,
                      struct address *address, struct error *err);

enum loader_kind { LOADER_NONE, LOADER_XNBA, LOADER_PXE, LOADER_GRUB };

/* One entry of the mac attribute. */
struct boot_port {
    char mac[18];
    const char *name; /* after the "!", unless that is the node's; else NULL */
};

#define PORT_WITHOUT_ADDRESS "*NOIP*"

/* Its texts live as long as the node's object. */
struct boot_host {
    const char *netboot;
    enum loader_kind loader; /* LOADER_NONE also for a method that Railyard lacks */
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
int boot_host_locate(struct boot_site *site, struct object *node, struct boot_host *host,
                     struct error *err);

enum loader_kind loader_named(const char *netboot);

/* Whether a node of that name can have boot files. */
bool boot_name_is_usable(const char *node);

/* The node's own tftpdir, else the site's. It lives as long as the object. */
const char *boot_tftpdir(struct object *node, struct error *err);

/* Whether it can stand as it is in a URL and in every loader's and server's file. */
bool boot_word_is_plain(const char *text);
