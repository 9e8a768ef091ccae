/* inputs.h - helpers with which the built-ins read the variables and files of their job. */
#pragma once

#include "postscripts/runner/context.h"

/* Returns the value of the job's variable, or "otherwise" if it is unset or empty. */
const char *input_variable(const struct script_ctx *ctx, const char *name, const char *otherwise);

/* Returns the text of the job's file named PREFIX + NAME, or NULL if the job has no such file. The
 * caller frees the result. */
char *input_file(const struct script_ctx *ctx, const char *prefix, const char *name);

/* Fails if the management node could not read what this built-in needs. */
int input_check_available(const struct script_ctx *ctx, struct error *err);

/* Fails unless "host" is an IP address or a host name, and therefore safe to write into a
 * configuration file. "variable" names the setting in the error message. */
int input_check_host(const char *variable, const char *host, struct error *err);

/* Returns true if "host" is this node's name, one of its addresses, or "localhost". */
bool input_is_this_node(const struct script_ctx *ctx, const char *host);
bool input_is_management_node(const struct script_ctx *ctx);
