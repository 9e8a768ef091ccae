/* job_inputs.h - reads what jobs need from outside the definitions: package lists and SSH keys.
 * Each is read once per run and stored once, however many nodes there are. */
#pragma once

#include "common/wire/job.h"
#include "db/cluster/cluster.h"
#include "engine/identity/host_keys.h"

struct job_inputs;

/* Release the result with job_inputs_free(), which accepts NULL. */
struct job_inputs *job_inputs_create(struct db *db, bool trusts_image_keys) NEVER_NULL;
void job_inputs_free(struct job_inputs *inputs);

/* Reads the package lists of the node's image. Call this for each node, with
 * the result of variables_of_node(). */
void job_inputs_add_node(struct job_inputs *inputs, struct db *db, const struct pairs *variables);

/* Adds the package variables to a job that has the node's variables. */
void job_inputs_add_variables(const struct job_inputs *inputs, struct job *job);

/* Adds the files for the built-ins that the job names (builtins.h).
 * Call this once the job has its variables and scripts; the database may be closed. A file that
 * cannot be read fails only the built-in that needs it.
 *
 * Returns the host keys that the job may install on the node, as "TYPE BASE64", or NULL. They
 * belong to "inputs", and are meant for trust_expect(). */
const struct strlist *job_inputs_attach(struct job_inputs *inputs, struct job *job);

/* See job_builder_cluster_keys(). If one of the keys cannot be read, there are none. */
const struct host_keys *job_inputs_cluster_keys(struct job_inputs *inputs,
                                                const struct strlist **public);

/* Returns why one of the wanted inputs (enum builtin_input) cannot be read for a node of that
 * image, or NULL. */
const char *job_inputs_fault(struct job_inputs *inputs, const char *image, unsigned wanted);
