/* inputs.h - what the stock built-ins read from their job. */
#pragma once

#include "postscripts/runner/context.h"

/* The variable, or "otherwise" if it is unset or empty. */
const char *input_variable(const struct script_ctx *ctx, const char *name, const char *otherwise);

/* The text of the job's file PREFIX + NAME, or NULL. The caller frees it. */
char *input_file(const struct script_ctx *ctx, const char *prefix, const char *name);

/* Fails if the management node could not read what this built-in needs. */
int input_check_available(const struct script_ctx *ctx, struct error *err);

/* Fails for anything but an address or a host name, so that it is safe in a configuration file. */
int input_check_host(const char *variable, const char *host, struct error *err);

bool input_is_this_node(const struct script_ctx *ctx, const char *host);
bool input_is_management_node(const struct script_ctx *ctx);
