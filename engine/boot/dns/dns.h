/* dns.h - makes dnsmasq answer for the nodes' names, and forward other questions.
 *
 * There are two files. One has dnsmasq's options. The other has the records, in the format of a
 * hosts file, and is edited as makehosts edits that. dnsmasq reads the records again without a
 * restart, so DHCP goes on meanwhile. Call the functions in the order in which they are declared,
 * with DHCP_LOCK held unless this is a dry run. */
#pragma once

#include "engine/boot/dhcp/update.h"
#include "engine/daemons/dnsmasq_config.h"
#include "engine/hosts/hostsfile.h"

#define DNS_RECORDS_FILE "/etc/dnsmasq.railyard.hosts"

struct dns_update {
    const struct settings *settings;
    enum hosts_action action;
    struct host_entries records; /* including the faults of the nodes that are left out */
    struct buffer options;
    struct address server; /* an address of this host at which the nodes ask */
    bool needs_restart;
    bool shares_dhcp; /* the same dnsmasq serves DHCP, so makedhcp's file is planned too */
    struct dhcp_update dhcp;
    struct file_txn txn;
    char *advice; /* what is left for the administrator to do, or NULL */
};

/* Plans the change for the nodes. With HOSTS_START_ANEW, the records also get this host's name, and
 * the other lines of the hosts file that lie in a defined network. Close the database after this
 * call. Call dns_update_free() at the end, even after a failure. */
int dns_update_plan(struct dns_update *update, struct netboot_config *config,
                    const struct settings *settings, const struct strlist *nodes,
                    enum hosts_action action, struct error *err);

/* Appends what would change, for a dry run. */
int dns_update_describe(const struct dns_update *update, struct buffer *lines, struct error *err);

/* Writes the files, has dnsmasq read them, and asks it for some of the names. */
int dns_update_apply(struct dns_update *update, struct error *err);

void dns_update_free(struct dns_update *update);

/* Asks the server for the first and the last of the records, forward and in reverse. */
int dns_verify(const struct address *server, struct error *err);
