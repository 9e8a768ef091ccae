/* trust.h - whether a host key is the node's.
 *
 * Entries under the node's names decide; only without any do those under its address. Else a
 * mistyped ip would pass for the node whose address it is. Railyard's own file comes first. */
#pragma once

#include "engine/settings.h"
#include "engine/ssh/hostkeys/known_hosts.h"

struct trust;

struct host {
    const char *name;
    const char *qualified_name; /* or NULL */
    const char *address;

    /* These two count with boot.trust_image_key, under which the images' keys are read. */
    const char *image;  /* NULL, or as from image_key_name */
    bool needs_own_key; /* no image's key will do */
};

/* Release the result with trust_free(), which accepts NULL. */
struct trust *trust_load(const struct settings *settings, const char *home, struct error *err);
void trust_free(struct trust *trust);

/* Appends the entries that decide; none for a new host. */
void trust_find(const struct trust *trust, const struct host *host,
                struct known_host_keys *expected);

/* The same, and returns true, unless that means trying many hashed lines. Then it appends keys of
 * the types that the host is likely known by, and trust_find_shown must follow once it has shown
 * one. */
bool trust_find_if_cheap(const struct trust *trust, const struct host *host,
                         struct known_host_keys *expected);

/* As trust_find, but if one of the entries has that key, the others may be left out. */
void trust_find_shown(const struct trust *trust, const struct host *host, struct ssh_buf key,
                      struct known_host_keys *expected);

/* Whether one of the entries is of that key's type. */
bool trust_knows_type(const struct known_host_keys *expected, struct ssh_buf key);

/* Host key algorithms, those of the expected keys first. The caller frees the list. */
char *trust_algorithms(const struct known_host_keys *expected) NEVER_NULL;

int trust_check(const struct trust *trust, const struct host *host,
                const struct known_host_keys *expected, struct ssh_buf key, struct error *err);

/* Adds a new host to Railyard's own file. */
int trust_remember(const struct trust *trust, const struct host *host, struct ssh_buf key,
                   struct error *err);

/* Whether that file has the key under the host's name. */
bool trust_has_remembered(const struct trust *trust, const struct host *host, struct ssh_buf key);
