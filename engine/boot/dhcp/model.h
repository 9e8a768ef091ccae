/* model.h - what a DHCP server is to hand out, whichever server it is. */
#pragma once

#include "common/buffer.h"
#include "engine/boot/netboot_config.h"
#include "engine/node_buckets.h"

#define DHCP_HEADER "Written by Railyard's makedhcp, which replaces this file."

/* The ports of one node that get one address, or that get no answer. */
struct dhcp_host {
    char *node;
    char *name; /* the host name; NULL for ports that get no answer */
    struct strlist macs;
    struct address address, next_server;
    char *netboot; /* or NULL */
};

/* All zero is empty. The entries are kept in the database as they were written, so that makedhcp of
 * one node does not bring in the changes to another. */
struct dhcp_hosts {
    struct dhcp_host *items; /* sorted by node */
    size_t count;
};

/* Fills an empty list. */
void dhcp_hosts_load(struct db *db, struct dhcp_hosts *hosts);

/* Stores them, and removes the entries of those of "earlier" (nodes) that have none now. */
void dhcp_hosts_store(struct db *db, const struct dhcp_hosts *hosts, const struct strlist *earlier);

/* Appends the nodes that have an entry, sorted. */
void dhcp_hosts_nodes(const struct dhcp_hosts *hosts, struct strlist *nodes);

/* Takes out those nodes (sorted; NULL for all), and those that are no longer defined. */
void dhcp_hosts_remove(struct dhcp_hosts *hosts, struct db *db, const struct strlist *nodes);

/* Replaces the entries of those nodes (sorted), and of any other whose old entry holds a MAC or an
 * address that has moved to one of them. A node without a MAC loses its entry. One that cannot have
 * an entry keeps what it has, and is added to *faults; with "all", having no MAC is no fault. */
void dhcp_hosts_refresh(struct dhcp_hosts *hosts, struct netboot_config *config,
                        const struct strlist *nodes, bool all, struct node_bucket **faults);

/* Appends the nodes whose entries differ between the two. */
void dhcp_hosts_compare(const struct dhcp_hosts *one, const struct dhcp_hosts *other,
                        struct strlist *nodes);

void dhcp_host_free(struct dhcp_host *host);
void dhcp_hosts_free(struct dhcp_hosts *hosts);

struct dhcp_option {
    int code;
    char *value; /* addresses parted by commas, a number or a domain */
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
    unsigned long lease; /* seconds */
    struct strlist interfaces;
    struct {
        struct dhcp_subnet *items;
        size_t count;
    } subnets;
};

/* Free it after a failure too. */
int dhcp_model_make(struct dhcp_model *model, struct netboot_config *config,
                    const struct dhcp_hosts *hosts, struct error *err);
void dhcp_model_free(struct dhcp_model *model);

enum { OPTION_ROUTER = 3, OPTION_NAME_SERVERS = 6 };

struct dhcp_server {
    const char *name; /* in site.dhcpbackend */
    const char *file;
    const char *program, *test_flags[2]; /* the file's name follows the flags */
    size_t lines_a_test;  /* if its lines stand alone, and testing many at once is slow; else 0 */
    const char *units[2]; /* as Debian and as Red Hat call it */
    void (*write)(const struct dhcp_model *model, struct buffer *text);
};

extern const struct dhcp_server dhcp_dnsmasq, dhcp_kea;
