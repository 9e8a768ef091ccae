/* The stage that runs niccustomscripts. That attribute names a script of the site, which configures
 * one NIC in place of Railyard. */
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/network/context/net_context.h"
#include "postscripts/runner/exec_dir.h"
#include "postscripts/system/process.h"
#include "postscripts/system/systemctl_shim.h"

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct net_context *net_ctx = state;

    (void)err;
    net_ctx->skips_custom = ctx->job->mode == JOB_CHECK;
    return 0;
}

static bool is_due(const struct net_context *net_ctx, const struct nic_binding *binding)
{
    return binding->custom && !strlist_has(&net_ctx->customs_run, binding->nic->name);
}

static void plan(const void *state, struct plan *steps)
{
    const struct net_context *net_ctx = state;

    FOR_EACH (binding, &net_ctx->desired.bindings) {
        if (is_due(net_ctx, binding) && !net_ctx->skips_custom) {
            const char *entry = binding->nic->custom_script;
            char *name =
                xstrndup(entry, strcspn(entry, TEXT_BLANKS)); /* an argument may be a secret */

            plan_add(steps, binding->nic->name, "run", NULL, name, entry, strlen(entry) + 1);
            free(name);
        }
    }
}

static int run_script(const struct script_ctx *ctx, const struct strlist *words,
                      struct buffer *output, struct error *err)
{
    struct pairs variables = { 0 };
    int status;

    FOR_EACH (variable, &ctx->job->variables)
        *APPEND(&variables) = (struct pair){ xstrdup(variable->name), xstrdup(variable->value) };
    systemctl_shim_add(&ctx->job->variables, &variables);
    exec_dir_add_variables(&ctx->job->variables, &variables);
    status = process_run_script(words, &variables, ctx->deadline, output, err);
    pairs_free(&variables);
    return status;
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    struct strlist words = { 0 }, lines = { 0 };
    struct buffer output = { 0 };
    struct net_context *net_ctx = state;
    char *path;
    int status;

    strlist_add(&net_ctx->customs_run, step->resource);
    /* the current directory is the postscripts directory, as in xCAT */
    path = realpath(step->to, NULL);
    if (!path)
        return error_errno(err, "%s", step->to);
    strlist_split(&words, step->change, TEXT_BLANKS);
    free(words.items[0]);
    words.items[0] = path;
    status = run_script(ctx, &words, &output, err);
    strlist_split(&lines, buffer_text(&output), "\n");
    FOR_EACH (line, &lines)
        printf("%s: %s\n", step->resource, *line);
    if (status > 0)
        error_set(err, ERR_SYSTEM, "it exited with status %d", status);
    strlist_free(&lines);
    strlist_free(&words);
    buffer_free(&output);
    net_ctx->net_is_read = false;
    return status == 0 ? APPLY_DONE : -1;
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct net_context *net_ctx = state;

    (void)err;
    FOR_EACH (binding, &net_ctx->desired.bindings)
        if (is_due(net_ctx, binding) && net_ctx->skips_custom)
            ctx_report(ctx, binding->nic->name, MESSAGE_NOTE,
                       "not checked, because its niccustomscripts configures it");
    return VERIFY_DONE;
}

const struct builtin_stage custom_stage = { observe, plan, apply, NULL, verify };
