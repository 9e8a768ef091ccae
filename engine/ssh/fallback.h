/* fallback.h - decides which nodes are reached through OpenSSH's ssh. This header is private to
 * engine/ssh.
 *
 * The decision rests on the algorithms that sshd offers and the types of the known keys, and is
 * made before any key is judged or offered. A changed key or a refused login thus never leads to
 * ssh. */
#pragma once

#include "engine/ssh/session.h"

/* Sets session->hint for a new session. */
void fallback_choose(struct ssh_session *session);

/* Returns why libssh2 cannot reach the node, or NULL if it can. The session's "expected" keys must
 * be known, and sshd must have sent its offer. */
const char *fallback_reason(struct ssh_session *session);

/* Makes the session connect again for ssh, or fails it if there is no ssh. */
enum ssh_progress fallback_begin(struct ssh_session *session, const char *reason);

/* Records, from sshd's offer, how the next session should reach the node. */
void fallback_update_hint(struct ssh_session *session);

/* Returns the keys of the authorities that may certify the node's key. The caller frees "items". */
struct known_host_keys fallback_authorities(const struct ssh_session *session);
