/* private_key.h - a key file, parsed once. libssh2 would parse it again for each connection. */
#pragma once

#include "common/error.h"
#include "engine/ssh/encoding/ssh_buf.h"

struct private_key;

/* Reads Ed25519, ECDSA and RSA keys in OpenSSH's or PEM format. A key with a passphrase is
 * ERR_REFUSED. Release the result with private_key_free(), which accepts NULL. */
struct private_key *private_key_load(const char *path, struct error *err);
void private_key_free(struct private_key *key);

/* The same for a key with a passphrase, which OpenSSH's ssh-keygen asks for and takes off a copy in
 * memory. It blocks until the user has answered. */
struct private_key *private_key_unlock(const char *path, struct error *err);

/* The public half, as SSH encodes it. */
const struct buffer *private_key_public(const struct private_key *key);

/* Appends the bare signature by the named SSH algorithm. */
bool private_key_sign(const struct private_key *key, struct ssh_buf algorithm, struct ssh_buf data,
                      struct buffer *signature);
