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

/* Returns true if the distribution's dnsmasq reads a file of this path. */
bool dnsmasq_reads(const char *path);

/* Returns true if some file sets bind-interfaces, as the stock file of EL9 and libvirt's on Debian
 * do. dnsmasq then refuses to start with bind-dynamic, although its syntax test accepts the two. */
bool dnsmasq_binds_interfaces(void);

/* Runs dnsmasq's syntax test on the configuration as it would be with these files, which are given
 * by path and content. An error names the file and line at fault. */
int dnsmasq_test_with(const struct pairs *files, struct error *err);

/* Splits a line into its option and value, which the caller frees. Returns false for a line that is
 * empty or a comment. */
bool dnsmasq_line_parse(const char *line, struct pair *option);
