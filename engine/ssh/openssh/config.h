/* config.h - asks "ssh -G" what the user's ssh_config says about the way to a node.
 *
 * Railyard makes every connection itself, also for ssh, so it must know the address, the port and
 * the proxy that ssh would have used. ssh applies all other settings by itself. */
#pragma once

#include "engine/settings.h"
#include "engine/ssh/openssh/launch.h"

/* A zeroed struct is empty. */
struct ssh_config {
    struct launched query;
    struct buffer output;

    bool is_read;
    char *host_name, *host_key_alias; /* These and the two proxies may be NULL. */
    char *proxy_command, *proxy_jump;
    bool proxy_passes_fd;
    int port;
    /* These options switch off settings that would bypass the check of the host key, or leave an
     * ssh behind. They cannot always be given, because not every ssh knows them. */
    struct strlist overrides;
};

/* Starts the query, whose answer comes on config->query.fd. */
int ssh_config_ask(struct ssh_config *config, const char *ssh, const struct ssh_settings *settings,
                   const char *node, struct error *err);

/* Takes what has come, and sets "is_read" once that is the whole answer. */
int ssh_config_read(struct ssh_config *config, struct error *err);

/* Fills in the settings from the whole output of "ssh -G". */
int ssh_config_parse(struct ssh_config *config, const char *output, struct error *err);

/* Returns the shell command that connects its standard streams to "host", or NULL with *err set.
 * Call it only if one of the proxies is set. The caller frees the result. */
char *ssh_config_proxy(const struct ssh_config *config, const char *ssh, const char *node,
                       const char *host, const char *user, struct error *err);

/* Stops the query, and leaves the struct zeroed. */
void ssh_config_free(struct ssh_config *config);
