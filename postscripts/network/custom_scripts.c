/* The stage that runs niccustomscripts: a site's script in place of Railyard, for one NIC. */
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "postscripts/boot/systemctl_shim.h"
#include "postscripts/network/task.h"
#include "postscripts/system/process.h"

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct task *task = state;

    (void)err;
    task->skips_custom = ctx->job->mode == JOB_CHECK;
    return 0;
}

static bool is_due(const struct task *task, const struct want *want)
{
    return want->custom && !strlist_has(&task->customs_run, want->nic->name);
}

static void plan(const void *state, struct plan *steps)
{
    const struct task *task = state;

    FOR_EACH (want, &task->goal.wants) {
        if (is_due(task, want) && !task->skips_custom) {
            const char *entry = want->nic->custom_script;
            char *name =
                xstrndup(entry, strcspn(entry, TEXT_BLANKS)); /* an argument may be a secret */

            plan_add(steps, want->nic->name, "run", NULL, name, entry, strlen(entry) + 1);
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
    status = process_run_script(words, &variables, ctx->deadline, output, err);
    pairs_free(&variables);
    return status;
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    struct strlist words = { 0 }, lines = { 0 };
    struct buffer output = { 0 };
    struct task *task = state;
    char *path;
    int status;

    strlist_add(&task->customs_run, step->resource);
    path = realpath(step->to, NULL); /* the current folder is the tree, as it is inside xCAT */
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
    task->net_is_read = false;
    return status == 0 ? APPLY_DONE : -1;
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct task *task = state;

    (void)err;
    FOR_EACH (want, &task->goal.wants)
        if (is_due(task, want) && task->skips_custom)
            ctx_report(ctx, want->nic->name, MESSAGE_NOTE,
                       "not checked: it has a script of its own");
    return VERIFY_DONE;
}

const struct builtin_stage custom_stage = { observe, plan, apply, NULL, verify };
