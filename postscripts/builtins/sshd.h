/* sshd.h - queries, tests and reloads the node's sshd for the built-ins that install host keys. */
#pragma once

#include "postscripts/builtins/service_config.h"

/* Appends the values that "sshd -T" shows for a login by root. "keyword" must be in lower case. */
int sshd_setting(struct script_ctx *ctx, const char *keyword, struct strlist *values,
                 struct error *err);

/* These are the "test", "validate" and "reload" callbacks of a struct service_spec. */
int sshd_test(struct script_ctx *ctx, struct error *err);
int sshd_validate_key(struct script_ctx *ctx, const struct service_file *file, struct error *err);
int sshd_reload(struct script_ctx *ctx, const struct service_config *config, struct error *err);
