/* model.h - describes what the DHCP server must hand out, independently of the server.
 *
 * The nodes' entries are built in hosts.c and saved in the database by store.c. model.c combines
 * them with the networks, and dnsmasq.c or kea.c writes the result in its server's syntax. */
#pragma once

#include "common/buffer.h"
#include "engine/boot/netboot_config.h"
#include "engine/node_buckets.h"

#define DHCP_HEADER "Written by Railyard's makedhcp, which replaces this file."

/* One DHCP entry: the ports of a node that share one address, or that must get no answer. */
struct dhcp_host {
    char *node;
    char *name; /* the host name; NULL for ports that get no answer */
    struct strlist macs;
    struct address address, next_server;
    char *netboot; /* or NULL */
};

/* The entries of all nodes. A zeroed struct is an empty list. Entries are saved in the database as
 * they were last written, so that running makedhcp on one node does not also apply changes made to
 * the definition of another. */
struct dhcp_hosts {
    struct dhcp_host *items; /* sorted by node */
    size_t count;
};

/* Fills an empty list with the saved entries. A malformed entry is skipped with a warning. */
void dhcp_hosts_load(struct db *db, struct dhcp_hosts *hosts);

/* Saves the entries, and deletes the saved entries of the nodes in "earlier" that now have none. */
void dhcp_hosts_store(struct db *db, const struct dhcp_hosts *hosts, const struct strlist *earlier);

/* Appends the nodes that have an entry, sorted. */
void dhcp_hosts_nodes(const struct dhcp_hosts *hosts, struct strlist *nodes);

/* Removes the entries of "nodes" (sorted, or NULL for all) and of nodes that are no longer
 * defined. */
void dhcp_hosts_remove(struct dhcp_hosts *hosts, struct db *db, const struct strlist *nodes);

/* Rebuilds the entries of "nodes" (sorted), and of any other node whose old entry has a MAC or an
 * address that has moved to one of them.
 *
 * A node without a MAC loses its entry. A node whose entry cannot be built keeps the old one and is
 * added to *faults. If "all" is set, a missing MAC is only a warning. */
void dhcp_hosts_refresh(struct dhcp_hosts *hosts, struct netboot_config *config,
                        const struct strlist *nodes, bool all, struct node_bucket **faults);

/* Appends the nodes whose entries differ between the two lists. */
void dhcp_hosts_compare(const struct dhcp_hosts *one, const struct dhcp_hosts *other,
                        struct strlist *nodes);

void dhcp_host_free(struct dhcp_host *host);
void dhcp_hosts_free(struct dhcp_hosts *hosts);

struct dhcp_option {
    int code;
    char *value; /* comma-separated addresses, a number or comma-separated domains */
};

struct dhcp_subnet {
    const struct network *network;
    struct {
        struct dhcp_option *items;
        size_t count;
    } options;
    struct {
        struct dhcp_range {
            struct address first, last;
        } * items;
        size_t count;
    } ranges;
    struct {
        const struct dhcp_host **items;
        size_t count;
    } hosts;
};

struct dhcp_model {
    const struct netboot_config *config;
    const struct dhcp_hosts *hosts;
    bool keep_dns;
    bool binds_interfaces; /* another of dnsmasq's files sets bind-interfaces */
    bool has_site_ranges;  /* another of dnsmasq's files has a dhcp-range */
    unsigned long lease;   /* seconds */
    struct strlist interfaces;
    bool leaves_out_entries; /* some lie in a network on an interface that init was not given */
    struct {
        struct dhcp_subnet *items;
        size_t count;
    } subnets;
};

/* Builds the model from the entries and the networks table. The model points into "config" and
 * "hosts". Call dhcp_model_free() afterwards, even after a failure. */
int dhcp_model_make(struct dhcp_model *model, struct netboot_config *config,
                    const struct dhcp_hosts *hosts, struct error *err);
void dhcp_model_free(struct dhcp_model *model);

/* Appends the interfaces that site.dhcpinterfaces names for this host. Its value is "eth1,eth2" or
 * "HOSTS|eth1,eth2;HOSTS|bond0". Returns true if the key is set. */
bool dhcp_site_interfaces(struct netboot_config *config, struct strlist *interfaces);

/* Returns the URL of the node's file for Petitboot. The caller frees it. */
char *dhcp_petitboot_url(const struct dhcp_model *model, const struct dhcp_host *host) NEVER_NULL;

enum {
    OPTION_ROUTER = 3,
    OPTION_NAME_SERVERS = 6,
    OPTION_DOMAIN = 15,
    OPTION_MTU = 26,
    OPTION_DOMAIN_SEARCH = 119,
    OPTION_CONFIG_FILE = 209,
};

/* Fills subnet->options from the definition of subnet->network. The caller frees them, even after a
 * failure. */
int dhcp_subnet_add_options(struct netboot_config *config, struct dhcp_subnet *subnet,
                            struct error *err);

/* Describes one supported DHCP server: its file, its syntax test and its systemd units. */
struct dhcp_server {
    const char *name; /* the value of site.dhcpbackend */
    const char *file;
    const char *program, *test_flags[2]; /* the syntax test; the file's path is appended */
    /* If not 0, a long file is tested in parts of this many lines. This is for a server whose lines
     * are independent and whose test is slow on many lines. */
    size_t lines_a_test;
    const char *units[2]; /* the unit's names on Debian and on Red Hat */
    void (*write)(const struct dhcp_model *model, struct buffer *text);
};

extern const struct dhcp_server dhcp_dnsmasq, dhcp_kea;
