/* ssh_agent.h - a client of ssh-agent. libssh2's own has no time limit, and in 1.10 no SHA-2 for
 * RSA.
 */
#pragma once

#include "common/error.h"
#include "engine/ssh/encoding/ssh_buf.h"

struct ssh_agent;

/* A call waits at most "timeout" seconds, and after one such wait every call fails at once.
 * Release the result with ssh_agent_close(), which accepts NULL. */
struct ssh_agent *ssh_agent_open(const char *socket_path, int timeout, struct error *err);
void ssh_agent_close(struct ssh_agent *agent);

/* Appends each public key as an SSH string. */
int ssh_agent_list(struct ssh_agent *agent, struct buffer *keys, struct error *err);

/* Appends the bare signature. */
int ssh_agent_sign(struct ssh_agent *agent, struct ssh_buf key, struct ssh_buf algorithm,
                   struct ssh_buf data, struct buffer *signature, struct error *err);
