/* ssh_agent.h - a client of ssh-agent. It exists because libssh2's client has no timeout and, in
 * version 1.10, cannot ask for SHA-2 signatures with RSA keys. */
#pragma once

#include "common/error.h"
#include "engine/ssh/encoding/ssh_buf.h"

struct ssh_agent;

/* Connects to the agent, or returns NULL with *err set. Later calls wait at most "timeout"
 * seconds; after one has timed out, all others fail at once. Free the result with
 * ssh_agent_close(), which accepts NULL. */
struct ssh_agent *ssh_agent_open(const char *socket_path, int timeout, struct error *err);
void ssh_agent_close(struct ssh_agent *agent);

/* Appends each of the agent's public keys as an SSH string. Returns 0, or -1 with *err set. */
int ssh_agent_list(struct ssh_agent *agent, struct buffer *keys, struct error *err);

/* Has the agent sign "data", and appends the signature without the algorithm's name. Returns 0,
 * or -1 with *err set. */
int ssh_agent_sign(struct ssh_agent *agent, struct ssh_buf key, struct ssh_buf algorithm,
                   struct ssh_buf data, struct buffer *signature, struct error *err);
