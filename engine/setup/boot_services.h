/* boot_services.h - describes the daemons that a node needs in order to boot, and tests them.
 *
 * The test fetches from each daemon what a node would fetch, and reports what is in the way. It
 * changes nothing. It runs on this host, so it cannot see a firewall or a cable. */
#pragma once

#include "engine/boot/dhcp/model.h"
#include "engine/boot/init_state.h"
#include "engine/boot/nodeset/bootloaders.h"
#include "engine/check/check.h"

#define BOOT_SERVER_UNIT "railyard-serve"

/* The files that init writes for the test: one where the nodes' boot files are, one where their
 * root images are, and one that must not be served. No node can have an "@" in its name. */
#define TEST_BOOT_FILE XNBA_DIR "/railyard@check"
#define TEST_ROOT_FILE "netboot/railyard@check/rootimg.gz"
#define TEST_PRIVATE_FILE "netboot/railyard@check/private"
#define TEST_FILE_TEXT "'railyard check --services' asks the web server for this file.\n"

/* This holds copies, so that the database can be closed before the test. */
struct boot_services {
    const struct settings *settings;
    struct boot_addresses addresses;
    char *tftpdir, *installdir;
    unsigned long http_port;
    const struct dhcp_server *dhcp;
    bool has_dns;
    struct boot_addresses name_servers; /* those of the addresses that DHCP offers as such */
};

/* Reads the addresses that init recorded, or else site.master. Call boot_services_free()
 * afterwards, even after a failure. */
int boot_services_read(struct boot_services *services, struct netboot_config *config,
                       const struct settings *settings, struct error *err);
void boot_services_free(struct boot_services *services);

/* The daemons. Each is tested as a whole, and has one unit. */
enum boot_daemon { DAEMON_DHCP, DAEMON_WEB, DAEMON_BOOT_SERVER, DAEMON_COUNT };

/* Returns the name of the daemon's unit, or NULL if it is not known. */
const char *boot_daemon_unit(const struct boot_services *services, enum boot_daemon daemon);

/* Returns true if the daemon passes its part of the test. */
bool boot_daemon_works(const struct boot_services *services, enum boot_daemon daemon);

/* Adds what would keep the daemons from starting: missing packages, and ports that are in use. */
void boot_services_find_obstacles(const struct boot_services *services,
                                  struct check_issues *issues);

/* Runs the test. Appends a line to *passed for each part that works. */
void boot_services_test(const struct boot_services *services, struct strlist *passed,
                        struct check_issues *issues);

/* Returns the distribution's file for a boot loader such as XNBA_BIOS_PROGRAM, or NULL. */
const char *boot_loader_source(const char *loader);
