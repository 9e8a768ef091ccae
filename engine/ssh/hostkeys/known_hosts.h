/* known_hosts.h - one file in OpenSSH's format. libssh2's reader ignores @revoked and wildcards,
 * and stops at the first line that it does not understand. */
#pragma once

#include "common/error.h"
#include "engine/ssh/encoding/ssh_buf.h"

struct known_hosts;

struct known_host_key {
    struct buffer key;
    const char *path;
    unsigned line;
};

/* The keys belong to their files. All zero is empty; free "items". */
struct known_host_keys {
    const struct known_host_key **items;
    size_t count;
};

/* A missing file is an empty one. Release the result with known_hosts_free(), which accepts NULL.
 */
struct known_hosts *known_hosts_load(const char *path, struct error *err);
struct known_hosts *
known_hosts_create(const char *path) NEVER_NULL; /* empty; the path is for messages */
void known_hosts_free(struct known_hosts *hosts);

/* Names a file in which to remember, between runs, whose the hashed lines are. */
void known_hosts_use_hints(struct known_hosts *hosts, const char *path);

/* Opens the file and locks it against other writers, who may replace it. -1 with errno set. */
int known_hosts_lock(const char *path, int flags);

/* Takes in a line that was appended to the file since. */
void known_hosts_add(struct known_hosts *hosts, const char *line);

/* Appends the keys listed for a host, written as "name" or "[name]:port". A line with a damaged
 * key counts, with an empty key, so that damage never makes a host look new. */
void known_hosts_find(const struct known_hosts *hosts, const char *host,
                      struct known_host_keys *keys);

/* Whether known_hosts_find would have to try many hashed lines. If so, appends to *usual a key of
 * each type that is common among them. */
bool known_hosts_are_costly(const struct known_hosts *hosts, const char *host,
                            struct known_host_keys *usual);

/* A line for that host with that key, or NULL. It is quick however many lines are hashed. */
const struct known_host_key *known_hosts_find_key(const struct known_hosts *hosts, const char *host,
                                                  struct ssh_buf key);

/* A line that has the key, for whatever host, or NULL. */
const struct known_host_key *known_hosts_line_with(const struct known_hosts *hosts,
                                                   struct ssh_buf key);

/* The line that revokes the key, for whatever host, or NULL. */
const struct known_host_key *known_hosts_revocation(const struct known_hosts *hosts,
                                                    struct ssh_buf key);

bool known_host_key_is(const struct known_host_key *known, struct ssh_buf key);
