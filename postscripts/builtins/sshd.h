/* sshd.h - asks the node's sshd about its configuration, and has it read that again. */
#pragma once

#include "postscripts/builtins/service_config.h"

/* Appends the values of a keyword, in lower case, as they hold for root. */
int sshd_setting(struct script_ctx *ctx, const char *keyword, struct strlist *values,
                 struct error *err);

/* These three are for a struct service_spec. */
int sshd_test(struct script_ctx *ctx, struct error *err);
int sshd_validate_key(struct script_ctx *ctx, const struct service_file *file, struct error *err);
int sshd_reload(struct script_ctx *ctx, const struct service_config *config, struct error *err);
