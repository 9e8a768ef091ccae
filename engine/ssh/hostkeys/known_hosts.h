/* known_hosts.h - reads and searches one known_hosts file in OpenSSH's format. libssh2's reader
 * is not used because it ignores @revoked and wildcards, and stops at the first line that it
 * does not understand. */
#pragma once

#include "common/error.h"
#include "engine/ssh/encoding/ssh_buf.h"

struct known_hosts;

struct known_host_key {
    struct buffer key;
    const char *path;
    unsigned line;
};

/* A list of keys, which remain owned by their files. A zeroed list is empty. The caller frees
 * only "items". */
struct known_host_keys {
    const struct known_host_key **items;
    size_t count;
};

/* Reads a file, treating a missing file as empty. Returns NULL with *err set on failure. Free
 * the result with known_hosts_free(), which accepts NULL. */
struct known_hosts *known_hosts_load(const char *path, struct error *err);
/* Returns an empty set of hosts. The path is used only in messages. */
struct known_hosts *known_hosts_create(const char *path) NEVER_NULL;
void known_hosts_free(struct known_hosts *hosts);

/* Names a file that records, between runs, which host each hashed line belongs to. */
void known_hosts_use_hints(struct known_hosts *hosts, const char *path);

/* Opens the file and locks it against other writers, reopening it if one of them replaced it
 * meanwhile. Returns the descriptor, or -1 with errno set. */
int known_hosts_lock(const char *path, int flags);

/* Adds a line in memory only, such as one that was appended to the file after it was loaded. */
void known_hosts_add(struct known_hosts *hosts, const char *line);

/* Appends the keys listed for a host, which is written as "name" or "[name]:port". A line with a
 * damaged key yields an empty key, so that damage never makes a host look new. */
void known_hosts_find(const struct known_hosts *hosts, const char *host,
                      struct known_host_keys *keys);

/* Returns true if known_hosts_find() would have to try many hashed lines. In that case it
 * appends to *usual the host's unhashed keys or, if there are none, one key of each type that is
 * common among the hashed lines. */
bool known_hosts_are_costly(const struct known_hosts *hosts, const char *host,
                            struct known_host_keys *usual);

/* Returns a line that has both the host and the key, or NULL. This is fast however many lines
 * are hashed. */
const struct known_host_key *known_hosts_find_key(const struct known_hosts *hosts, const char *host,
                                                  struct ssh_buf key);

/* Returns the file's @cert-authority lines as a set of their own, or NULL if it has none. */
const struct known_hosts *known_hosts_authorities(const struct known_hosts *hosts);

/* Returns a line that has the key, for any host, or NULL. */
const struct known_host_key *known_hosts_line_with(const struct known_hosts *hosts,
                                                   struct ssh_buf key);

/* Returns the line that revokes the key, for any host, or NULL. */
const struct known_host_key *known_hosts_revocation(const struct known_hosts *hosts,
                                                    struct ssh_buf key);

bool known_host_key_is(const struct known_host_key *known, struct ssh_buf key);
