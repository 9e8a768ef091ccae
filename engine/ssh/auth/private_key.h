/* private_key.h - parses a private key file once for all connections. libssh2 would parse the
 * file again for each connection. */
#pragma once

#include "common/error.h"
#include "engine/ssh/encoding/ssh_buf.h"

struct private_key;

/* Reads an Ed25519, ECDSA or RSA key in OpenSSH or PEM format. Returns NULL with *err set on
 * failure; the kind is ERR_REFUSED if the key has a passphrase. Free the result with
 * private_key_free(), which accepts NULL. */
struct private_key *private_key_load(const char *path, struct error *err);
void private_key_free(struct private_key *key);

/* Like private_key_load(), but for a key with a passphrase. ssh-keygen asks for the passphrase
 * and removes it from a copy in memory. Blocks until the user answers or two minutes pass. On
 * success, *copy is a descriptor of that copy, which the caller closes. */
struct private_key *private_key_unlock(const char *path, int *copy, struct error *err);

/* Returns the public half of a key file as "TYPE BASE64", which the caller frees, or NULL. It also
 * works for a type that libcrypto refuses, as it does Ed25519 in FIPS mode. */
char *private_key_read_public(const char *path, struct error *err);

/* Returns the public key in SSH wire format. The private key owns the buffer. */
const struct buffer *private_key_public(const struct private_key *key);

/* Signs "data" with the named SSH algorithm and appends the signature, without the algorithm's
 * name. Returns false on failure. */
bool private_key_sign(const struct private_key *key, struct ssh_buf algorithm, struct ssh_buf data,
                      struct buffer *signature);
