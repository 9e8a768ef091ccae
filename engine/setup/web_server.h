/* web_server.h - gives nginx or Apache a virtual host for the nodes.
 *
 * The virtual host answers only at this host's addresses in the boot networks. Its rules are those
 * of share/railyard/nginx.conf or apache.conf, with the site's directories filled in. */
#pragma once

#include "common/address.h"

struct boot_services;

struct web_server {
    const char *program; /* also the name of its unit */
    const char *file;
    const char *link;      /* where Debian's Apache expects a link to the file, or NULL */
    const char *listen_in; /* the file that has Apache's Listen lines; NULL for nginx */
    const char *test[3];
    const char *sites[2]; /* patterns for the files of its virtual hosts */
};

/* Returns the server that has the port, or else the one that init has configured before, or else
 * the one that has port 80, beside which no other would start, or else the first that is installed.
 * Returns NULL if none is. */
const struct web_server *web_server_choose(const struct address *address, unsigned long port);

enum web_file_state {
    WEB_FILE_ABSENT,
    WEB_FILE_OF_SITE, /* init did not write it, and leaves it alone */
    WEB_FILE_OUT_OF_DATE,
    WEB_FILE_CURRENT,
};

enum web_file_state web_server_file_state(const struct web_server *server,
                                          const struct boot_services *services);

/* Fails if the site has a virtual host of its own on the port, at one of the addresses or at all.
 * Both servers would give all requests to that address to init's. */
int web_server_require_no_site(const struct web_server *server,
                               const struct boot_services *services, struct error *err);

/* Writes the file, and runs the server's test on its whole configuration. If that fails, the file
 * is put back as it was. */
int web_server_configure(const struct web_server *server, const struct boot_services *services,
                         struct error *err);
