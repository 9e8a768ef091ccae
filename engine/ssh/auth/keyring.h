/* keyring.h - the user's SSH keys, which are offered to a node one after another at login.
 *
 * Key files without a passphrase come first, then the keys in ssh-agent, and last the key files
 * that need a passphrase. */
#pragma once

#include "common/error.h"
#include "common/strlist.h"
#include "engine/settings.h"
#include "engine/ssh/encoding/ssh_buf.h"

struct keyring;
struct private_key;

/* Loads ssh.identity or, if that is unset, the usual key files in home/.ssh. Returns NULL with
 * *err set if there is no usable key. Free the result with keyring_free(), which accepts NULL. */
struct keyring *keyring_load(const struct ssh_settings *settings, const char *home,
                             struct error *err);
void keyring_free(struct keyring *keyring);

/* Returns the public key of the nth offer, which the keyring owns, or NULL after the last. The
 * agent is contacted only when the files have run out. After the agent's keys, the user is asked
 * for each passphrase, once. */
const struct buffer *keyring_offer(struct keyring *keyring, size_t n);

/* Returns true if there is an nth offer for which no passphrase has to be asked. */
bool keyring_has_unlocked(struct keyring *keyring, size_t n);

/* Returns true if one of the offers so far is a key of that type. */
bool keyring_has_type(const struct keyring *keyring, const char *type);

/* Appends the paths from which another program of this user can read the key files that are loaded,
 * without a passphrase. */
void keyring_list_files(const struct keyring *keyring, struct strlist *paths);

/* Returns how many keys ssh-agent has that are in none of the loaded files. */
size_t keyring_count_agent_keys(struct keyring *keyring);

/* Returns true if more than "count" key files are loaded, after asking for passphrases if needed.
 */
bool keyring_unlock_more(struct keyring *keyring, size_t count);

/* Returns the nth offer's algorithm, fingerprint and source, for the debug log. The caller frees
 * it.
 */
char *keyring_describe_offer(const struct keyring *keyring, size_t n) NEVER_NULL;

/* Returns the private key of the nth offer, or NULL if the agent holds that key. */
const struct private_key *keyring_file(const struct keyring *keyring, size_t n);

/* These two sign a login request with the algorithm that the request names, and append the
 * signature. They return 0, or -1 with *err set. keyring_sign_with() is safe in any thread. */
int keyring_sign_with(const struct private_key *file, struct ssh_buf request,
                      struct buffer *signature, struct error *err);
int keyring_have_agent_sign(struct keyring *keyring, size_t n, struct ssh_buf request,
                            struct buffer *signature, struct error *err);

/* Returns text for an error message that lists the keys offered and those that could not be
 * used. The keyring owns the text. */
const char *keyring_describe(const struct keyring *keyring);
