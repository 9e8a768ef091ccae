/* secret_gate.h - decides what of a task one host may get. Every job and every upload of an agent
 * session passes through here, so no command can send a secret to a host that is not proven. */
#pragma once

#include "engine/job/node_task.h"

/* Returns the result for a host whose key is all that is known of it. */
struct proof_result secret_gate_judge_key(const struct node_task *task, enum proof proof);

/* Appends the frame of the task's job, with or without its secrets. */
void secret_gate_encode_job(const struct node_task *task, const struct proof_result *result,
                            struct buffer *frame);

/* Fails if the host is not proven and one of the digests names a secret of the task. */
int secret_gate_check_request(const struct node_task *task, bool is_proven, const json_t *digests,
                              struct error *err);
