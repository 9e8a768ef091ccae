/* master.h - runs one ssh that encrypts and logs in, and does nothing else.
 *
 * It makes no connection, but is handed a socket that the caller relays to the node. It trusts no
 * host key until the caller names one. It runs no command, but offers a control socket (mux.h).
 * Every option used here exists in OpenSSH 8.0. */
#pragma once

#include "engine/settings.h"
#include "engine/ssh/encoding/ssh_buf.h"
#include "engine/ssh/openssh/launch.h"

struct master_options {
    const char *ssh;
    const struct ssh_settings *settings;
    const char *node;
    bool reads_config;
    const struct strlist *overrides; /* These are more options, for config.h. */
    const struct strlist *key_files;
    bool omits_agent;
    const char *host_key_algorithms;
    const char *key_exchange; /* NULL leaves the choice to ssh. */
    const char *principal;    /* A host certificate must be for this name. */
};

/* A zeroed struct has not been started. */
struct master {
    struct launched program;
    int wire;           /* This carries the SSH connection. It is -1 once ssh has closed it. */
    bool has_logged_in; /* program.fd carries ssh's messages until then, and mux.h's afterwards. */
    struct buffer messages;
    char *dir; /* This has ssh's files until the login. */
    struct strlist files;
};

/* Call master_stop() afterwards, even after a failure. */
int master_start(struct master *master, const struct master_options *options, struct error *err);

/* Makes ssh accept that host key, or the certificates that it has signed. Call this before the key
 * is relayed to ssh. */
int master_trust(const struct master *master, struct ssh_buf key, bool is_authority,
                 struct error *err);

/* Takes ssh's messages. Returns 1 once ssh has logged in, 0 until then, or -1 if it has ended. */
int master_read_messages(struct master *master);

/* After the login, replaces program.fd with the control socket and removes ssh's files. */
int master_connect(struct master *master, struct error *err);

/* Kills ssh, and leaves the struct zeroed. */
void master_stop(struct master *master);
