/* configcgroup.c - the built-in that adapts Slurm's cgroup settings to the node, so that slurmd
 * starts. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "postscripts/builtins/scheduler/cgroup.h"
#include "postscripts/runner/postscript.h"
#include "postscripts/runner/relabel.h"

enum { VERSION_SECONDS = 60 };

struct cgroup_context {
    struct cgroup_options options;
    struct cgroup_facts facts;
    bool wrote_cgroup_conf, wrote_slurm_conf;
};

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct cgroup_context *context = state;

    if (cgroup_observe(&context->facts, &context->options, ctx_deadline_in(ctx, VERSION_SECONDS),
                       err) < 0)
        return -1;
    if (context->facts.cgroup_path)
        relabel_watch_target(ctx, CGROUP_RESOURCE, context->facts.cgroup_path);
    return 0;
}

static void plan_steps(const void *state, struct plan *plan)
{
    const struct cgroup_context *context = state;
    struct cgroup_plan outcome = { 0 };

    cgroup_decide(&context->facts, &context->options, &outcome);
    *plan = outcome.plan;
    outcome.plan = (struct plan){ 0 };
    cgroup_plan_free(&outcome);
}

static int enable_controller(const struct cgroup_change *change, struct error *err)
{
    char *path = xasprintf("%s/cgroup.subtree_control", change->path);
    int fd = open(path, O_WRONLY | O_CLOEXEC), result = 0;

    if (fd < 0 || dprintf(fd, "+%s", change->key) < 0)
        result = errno == EBUSY ? error_set(err, ERR_REFUSED,
                                            "that cgroup has processes, as a container's root has; "
                                            "move them into a cgroup below it first")
                                : error_errno(err, "%s", path);
    if (fd >= 0)
        close(fd);
    free(path);
    return result;
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    const struct cgroup_change *change = step->change;
    struct cgroup_context *context = state;

    (void)ctx;
    if (change->kind == ENABLE_CONTROLLER)
        return enable_controller(change, err);
    if (change->kind == MAKE_SLICE)
        return mkdir(change->path, 0755) < 0 ? error_errno(err, "mkdir") : 0;
    if (slurm_conf_set(change->path, change->key, step->to, err) < 0)
        return -1;
    if (text_equal(change->path, context->facts.slurm_path))
        context->wrote_slurm_conf = true;
    else
        context->wrote_cgroup_conf = true;
    return 0;
}

static void describe(struct resource *resource, const struct cgroup_facts *facts, bool without)
{
    static const char *const modes[] = { "none", "v1", "v2" };
    char *version = xasprintf("%u.%02u", facts->version / 100, facts->version % 100);

    resource->summary =
        xasprintf("Slurm %s, cgroup %s%s, %s systemd, %s D-Bus", version, modes[facts->mode],
                  without ? " (not used)" : "", facts->has_systemd ? "with" : "no",
                  facts->has_bus ? "with" : "no");
    json_put_if_set(resource->facts, "slurm", version);
    json_put_if_set(resource->facts, "cgroup", modes[facts->mode]);
    json_put_if_set(resource->facts, "plugin_folder", facts->plugin_dirs);
    json_put(resource->facts, "systemd", json_boolean(facts->has_systemd));
    json_put(resource->facts, "dbus", json_boolean(facts->has_bus));
    free(version);
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct cgroup_context *context = state;
    struct cgroup_plan outcome = { 0 };

    (void)err;
    cgroup_decide(&context->facts, &context->options, &outcome);
    FOR_EACH (failure, &outcome.failures)
        ctx_report(ctx, CGROUP_RESOURCE, MESSAGE_FAILURE, "%s", *failure);
    FOR_EACH (warning, &outcome.warnings)
        if (!outcome.failures.count)
            ctx_report(ctx, CGROUP_RESOURCE, MESSAGE_WARNING, "%s", *warning);
    if (context->wrote_slurm_conf)
        ctx_report(ctx, CGROUP_RESOURCE, MESSAGE_WARNING,
                   "%s now differs from the controller's; make the same change there",
                   context->facts.slurm_path);
    if ((context->wrote_slurm_conf || context->wrote_cgroup_conf) && !ctx_is_at_boot(ctx))
        ctx_report(ctx, CGROUP_RESOURCE, MESSAGE_NOTE,
                   "the change takes effect when slurmd next starts");
    describe(ctx_resource(ctx, CGROUP_RESOURCE), &context->facts, outcome.without_cgroups);
    cgroup_plan_free(&outcome);
    return VERIFY_DONE;
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    struct cgroup_context *context = *state = xcalloc(1, sizeof(*context));
    struct cgroup_options *options = &context->options;
    const char *conf = builtin_option(&ctx->arguments, "conf");

    (void)err;
    options->node = ctx->job->node;
    options->allows_disable = builtin_option(&ctx->arguments, "allow-disable");
    options->slurmd = builtin_option(&ctx->arguments, "slurmd");
    if (conf)
        options->conf = conf;
    else if (text_is_set(ctx_variable(ctx, "SLURM_CONF")))
        options->conf = ctx_variable(ctx, "SLURM_CONF");
    return 0;
}

static void release(void *state)
{
    cgroup_facts_free(&((struct cgroup_context *)state)->facts);
    free(state);
}

/* Nothing is undone after a failure: slurmd did not start with the old settings either. */
static const struct builtin_stage stage = { observe, plan_steps, apply, .verify = verify };
static const struct builtin_stage *const stages[] = { &stage, NULL };

const struct postscript postscript_configcgroup = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};
