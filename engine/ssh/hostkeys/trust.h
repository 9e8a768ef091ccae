/* trust.h - decides whether the host key that a server presents belongs to the node.
 *
 * Railyard's own known_hosts file is searched first, then the user's, then the system's. Entries
 * under the node's names decide. Entries under its address are used only if there are none under
 * a name; otherwise a mistyped ip would let another host pass as this node.
 *
 * Anyone can download an image, so a key from an image is never learned and proves nothing. A host
 * that shows one may be let in, but gets no secrets. The same holds for the key that a diskless
 * node makes for itself when it starts. */
#pragma once

#include "common/wire/identity.h"
#include "engine/settings.h"
#include "engine/ssh/hostkeys/diskless_keys.h"
#include "engine/ssh/hostkeys/known_hosts.h"

struct trust;

struct host {
    const char *name;
    const char *qualified_name; /* This may be NULL. */
    const char *address;

    const struct diskless_keys *diskless; /* This may be NULL. */
    bool is_booting;                      /* The host is asked for proof after the login. */

    /* These come from the user's ssh_config. The alias counts as an address does. */
    const char *alias; /* This may be NULL. */
    int port;          /* If this is 0, ssh.port applies. */
};

/* Reads the known_hosts files, or returns NULL with *err set. Free the result with trust_free(),
 * which accepts NULL. */
struct trust *trust_load(const struct settings *settings, const char *home, struct error *err);
void trust_free(struct trust *trust);

/* Appends the keys that the host is expected to have. Appends nothing for a new host. */
void trust_find(const struct trust *trust, const struct host *host,
                struct known_host_keys *expected);

/* Does the same as trust_find() and returns true, unless that would mean trying many hashed
 * lines. In that case it appends keys of the types that the host probably has and returns false;
 * the caller must then call trust_find_shown() once the host has presented a key. */
bool trust_find_if_cheap(const struct trust *trust, const struct host *host,
                         struct known_host_keys *expected);

/* Like trust_find(), but if one of the entries has "key", the others may be left out. */
void trust_find_shown(const struct trust *trust, const struct host *host, struct ssh_buf key,
                      struct known_host_keys *expected);

/* Returns true if one of the expected keys has the same type as "key". */
bool trust_knows_type(const struct known_host_keys *expected, struct ssh_buf key);

/* These append host key algorithms, best first: those for the expected keys, or those for all keys.
 */
void trust_known_algorithms(const struct known_host_keys *expected, struct strlist *algorithms);
void trust_all_algorithms(struct strlist *algorithms);

/* Appends the keys of the @cert-authority lines that match one of the host's names or its address.
 */
void trust_find_authorities(const struct trust *trust, const struct host *host,
                            struct known_host_keys *authorities);

struct key_verdict {
    enum proof proof; /* This is PROOF_HOST_KEY, PROOF_ADDRESS or PROOF_NONE. */
    bool is_new;      /* The key is to be recorded after the login. */
};

/* Returns 0 and fills *verdict if Railyard may log in to a host that shows this key. Returns -1
 * with *err set otherwise. */
int trust_check(const struct trust *trust, const struct host *host,
                const struct known_host_keys *expected, struct ssh_buf key,
                struct key_verdict *verdict, struct error *err);

/* Fails if a known_hosts file revokes the key. */
int trust_check_revocation(const struct trust *trust, struct ssh_buf key, struct error *err);

/* Returns true if the key is, or once was, that of an image. */
bool trust_is_image_key(const struct trust *trust, struct ssh_buf key);

/* Appends the host's key to Railyard's own file. Returns 0, or -1 with *err set. */
int trust_remember(const struct trust *trust, const struct host *host, struct ssh_buf key,
                   struct error *err);

/* Returns true if Railyard's own file has the key under the host's name. */
bool trust_has_remembered(const struct trust *trust, const struct host *host, struct ssh_buf key);
