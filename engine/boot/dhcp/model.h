/* model.h - what a DHCP server is to hand out, whichever server it is. */
#pragma once

#include "common/buffer.h"
#include "engine/boot/site.h"

#define DHCP_HEADER "Written by Railyard's makedhcp, which replaces this file."

/* The ports of one node that get one address, or that get no answer. */
struct dhcp_host {
    char *node;
    char *name; /* the host name; NULL for ports that get no answer */
    struct strlist macs;
    struct address address, next_server;
    char *netboot; /* or NULL */
};

/* All zero is empty. It is kept in the state folder, so that makedhcp of one node never changes
 * another's entry. */
struct dhcp_hosts {
    struct dhcp_host *items;
    size_t count;
    bool set_up;  /* makedhcp has run */
    bool pending; /* the server has not read the last file */
};

int dhcp_hosts_load(const char *state_folder, struct dhcp_hosts *hosts, struct error *err);
int dhcp_hosts_store(const char *state_folder, const struct dhcp_hosts *hosts, struct error *err);

/* Takes out those nodes (sorted; NULL for all), and those that are no longer defined. */
void dhcp_hosts_remove(struct dhcp_hosts *hosts, struct db *db, const struct strlist *nodes);

/* Replaces the entries of those nodes (sorted). One that cannot have any keeps what it has, and is
 * a fault of the database handle; but with "all", one without a MAC is only a warning. */
void dhcp_hosts_refresh(struct dhcp_hosts *hosts, struct boot_site *site,
                        const struct strlist *nodes, bool all);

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
};

struct dhcp_model {
    const struct boot_site *site;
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
int dhcp_model_make(struct dhcp_model *model, struct boot_site *site,
                    const struct dhcp_hosts *hosts, struct error *err);
void dhcp_model_free(struct dhcp_model *model);

enum { OPTION_ROUTER = 3, OPTION_NAME_SERVERS = 6 };

struct dhcp_server {
    const char *name; /* in site.dhcpbackend */
    const char *file;
    const char *program, *test_flags[2]; /* the file's name follows the flags */
    const char *units[2];                /* as Debian and as Red Hat call it */
    void (*write)(const struct dhcp_model *model, struct buffer *text);
};

extern const struct dhcp_server dhcp_dnsmasq, dhcp_kea;
