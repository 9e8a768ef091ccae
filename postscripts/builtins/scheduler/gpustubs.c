/* gpustubs.c - the built-in that, on a node without a GPU, mounts a valid library over each
 * placeholder that the GPU nodes have left in a shared root. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "postscripts/builtins/scheduler/gpus.h"
#include "postscripts/builtins/scheduler/placeholders.h"
#include "postscripts/runner/postscript.h"
#include "postscripts/system/sysfs.h"

enum { DEFAULT_WAIT = 600, LOOK_EVERY_MS = 250 };

struct stubs {
    struct placeholders found;
    const char *flag;
    unsigned long wait;
    bool removes, ignores_gpu, awaited;
    char *gpu; /* This is the evidence that the node has a GPU, or NULL. */
};

/* The root is opened anew each time, since it may get mounted during the wait. */
static int open_root(struct stubs *stubs, struct error *err)
{
    file_close(&stubs->found.root);
    stubs->found.root = open(stubs->found.root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return stubs->found.root < 0 ? error_errno(err, "cannot open %s", stubs->found.root_path) : 0;
}

/* Returns 1 if the flag file exists, 0 if it does not, and -1 on error. */
static int flag_is_up(struct stubs *stubs, struct error *err)
{
    int fd;

    if (open_root(stubs, err) < 0)
        return -1;
    fd = open_in_root(stubs->found.root, stubs->flag);
    if (fd < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot look for %s", stubs->flag);
    close(fd);
    return 1;
}

/* Waits for the flag file by polling. Another machine creates it, and a shared file system sends no
 * inotify event for that. */
static int await_flag(struct script_ctx *ctx, struct stubs *stubs, struct error *err)
{
    double deadline = ctx_deadline_in(ctx, (double)stubs->wait);
    int up = flag_is_up(stubs, err);

    if (up == 0 && ctx_is_dry(ctx)) {
        ctx_report(ctx, stubs->found.root_path, MESSAGE_UNMET,
                   "there is no %s yet; a run would wait for it", stubs->flag);
        return 0;
    }
    if (up == 0 && stubs->wait)
        ctx_log(ctx, "waiting up to %lu s for a GPU node to make %s", stubs->wait, stubs->flag);
    while (up == 0 && clock_now() < deadline) {
        if (poll(NULL, 0, LOOK_EVERY_MS) < 0 && errno != EINTR)
            return error_errno(err, "cannot wait");
        up = flag_is_up(stubs, err);
    }
    if (up == 0)
        return error_set(err, ERR_TIMEOUT,
                         "no GPU node has made %s in %s within %lu s; start one, or give a longer "
                         "--wait or another --flag",
                         stubs->flag, stubs->found.root_path, stubs->wait);
    return up < 0 ? -1 : 0;
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct stubs *stubs = state;

    placeholders_free(&stubs->found);
    if (stubs->gpu)
        return 0;
    if (!stubs->removes && !stubs->awaited && await_flag(ctx, stubs, err) < 0)
        return -1;
    stubs->awaited = true;
    return open_root(stubs, err) < 0 ? -1 : placeholders_find(&stubs->found, err);
}

static void add_step(const struct stubs *stubs, const struct library *library, struct plan *plan)
{
    char *action = xasprintf(
        "%s %s", library->stubbed ? "unmount the stub from" : "mount the stub on", library->path);

    plan_add(plan, stubs->found.root_path, action, NULL, NULL, &library, sizeof(library));
    free(action);
}

static void plan_steps(const void *state, struct plan *plan)
{
    const struct stubs *stubs = state;

    FOR_EACH (library, &stubs->found.libraries)
        if (library->stubbed == stubs->removes)
            add_step(stubs, library, plan);
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    int done = placeholder_toggle(*(const struct library *const *)step->change, err);

    (void)ctx, (void)state;
    return done < 0 ? -1 : done ? APPLY_DONE : APPLY_NO_EFFECT;
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct stubs *stubs = state;
    struct resource *resource = ctx_resource(ctx, stubs->found.root_path);
    struct strlist stubbed = { 0 };

    (void)err;
    FOR_EACH (library, &stubs->found.libraries)
        if (library->stubbed)
            strlist_add(&stubbed, library->path);
    resource->summary = stubs->gpu ? xasprintf("this node has a GPU (%s)", stubs->gpu)
                                   : xasprintf("%zu of %zu placeholders have the stub",
                                               stubbed.count, stubs->found.libraries.count);
    json_put(resource->facts, "stubs", json_from_list(&stubbed));
    strlist_free(&stubbed);
    return VERIFY_DONE;
}

/* Returns the first sign of a GPU, which the caller frees, or NULL. /dev is searched too, because
 * under some hypervisors only the device file is visible. */
static char *find_gpu(void)
{
    struct strlist signs = { 0 }, devices = { 0 };
    char *first;

    gpus_list(&signs);
    sysfs_list(&devices, "/dev");
    FOR_EACH (device, &devices)
        if (fnmatch("nvidia[0-9]*", *device, 0) == 0)
            strlist_addf(&signs, "/dev/%s", *device);
    first = signs.count ? xstrdup(signs.items[0]) : NULL;
    strlist_free(&signs);
    strlist_free(&devices);
    return first;
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    struct stubs *stubs = *state = xcalloc(1, sizeof(*stubs));
    const struct builtin_arguments *arguments = &ctx->arguments;
    const char *wait = builtin_option(arguments, "wait"), *flag = builtin_option(arguments, "flag");

    (void)err;
    *stubs = (struct stubs){
        .removes = builtin_option(arguments, "r"),
        .ignores_gpu = builtin_option(arguments, "no-gpu"),
        .flag = flag ? flag : "etc/gpu_libs_installed.flag",
        .wait = wait ? strtoul(wait, NULL, 10) : DEFAULT_WAIT,
        .found = { .root = -1,
                   .root_path = arguments->operands.items[0],
                   .own_dir = builtin_option(arguments, "libdir") },
    };
    stubs->gpu = stubs->removes || stubs->ignores_gpu ? NULL : find_gpu();
    return 0;
}

static void release(void *state)
{
    struct stubs *stubs = state;

    placeholders_free(&stubs->found);
    file_close(&stubs->found.root);
    free(stubs->gpu);
    free(stubs);
}

/* Nothing is undone after a failure, because each stub is useful by itself. */
static const struct builtin_stage stage = { observe, plan_steps, apply, .verify = verify };
static const struct builtin_stage *const stages[] = { &stage, NULL };

const struct postscript postscript_gpustubs = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};
