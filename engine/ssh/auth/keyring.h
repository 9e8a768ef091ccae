/* keyring.h - the keys that are offered to a node, in order: files first, then the agent's. */
#pragma once

#include "common/error.h"
#include "engine/settings.h"
#include "engine/ssh/encoding/ssh_buf.h"

struct keyring;
struct private_key;

/* Fails if there is no key at all. Release the result with keyring_free(), which accepts NULL. */
struct keyring *keyring_load(const struct ssh_settings *settings, const char *home,
                             struct error *err);
void keyring_free(struct keyring *keyring);

/* The public key of the nth offer, or NULL after the last. The agent is asked only when the files
 * have run out, and the user for a passphrase, once, only after that. */
const struct buffer *keyring_offer(struct keyring *keyring, size_t n);

/* Returns the nth offer's algorithm, fingerprint and source, for the debug log. The caller frees
 * it.
 */
char *keyring_describe_offer(const struct keyring *keyring, size_t n) NEVER_NULL;

/* The key behind the nth offer; NULL if the agent holds it. */
const struct private_key *keyring_file(const struct keyring *keyring, size_t n);

/* These sign a login request, by the algorithm that it names. The first is safe in any thread. */
int keyring_sign_with(const struct private_key *file, struct ssh_buf request,
                      struct buffer *signature, struct error *err);
int keyring_have_agent_sign(struct keyring *keyring, size_t n, struct ssh_buf request,
                            struct buffer *signature, struct error *err);

/* Which keys were offered and which could not be, for a message. */
const char *keyring_describe(const struct keyring *keyring);
