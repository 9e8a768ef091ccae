/* dnsmasq_config.h - reads the whole configuration of the distribution's dnsmasq, of which
 * Railyard's files are only a part.
 *
 * A file that is valid by itself can still stop dnsmasq, because many options may be given only
 * once and some exclude each other. */
#pragma once

#include "common/pairs.h"
#include "common/strlist.h"

#define DNSMASQ_MAIN_FILE "/etc/dnsmasq.conf"
#define DNSMASQ_DIR "/etc/dnsmasq.d"
#define DNS_OPTIONS_FILE DNSMASQ_DIR "/railyard-dns.conf" /* written by makedns */
#define DNSMASQ_OWN_HEADER "# Written by Railyard's "     /* how each of Railyard's files begins */

/* Returns true if the distribution's dnsmasq reads a file of this path. */
bool dnsmasq_reads(const char *path);

/* What the present configuration says that bears on Railyard's files. */
struct dnsmasq_usage {
    /* Some file sets bind-interfaces, as the stock file of EL9 and libvirt's on Debian do. dnsmasq
     * then refuses to start with bind-dynamic, although its syntax test accepts the two. */
    bool binds_interfaces;
    bool names_interfaces; /* without that, dnsmasq serves all of them */
    /* Where a file of the site first configures each service, as "line 3 of PATH", or "". */
    char site_dns[200], site_dhcp[200];
};

struct dnsmasq_usage dnsmasq_read_usage(void);

/* Fails if the site uses dnsmasq on all interfaces, since the first "interface" line of Railyard's
 * would end that service on the others. */
int dnsmasq_require_named_interfaces(struct error *err);

/* Runs dnsmasq's syntax test on the configuration as it would be with these files, which are given
 * by path and content. An error names the file and line at fault. */
int dnsmasq_test_with(const struct pairs *files, struct error *err);

/* Splits a line into its option and value, which the caller frees. Returns false for a line that is
 * empty or a comment. */
bool dnsmasq_line_parse(const char *line, struct pair *option);
