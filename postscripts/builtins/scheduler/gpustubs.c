/* gpustubs: on a node without a GPU, mounts a valid library over each placeholder that the GPU
 * nodes have left in a shared root. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "postscripts/builtins/scheduler/builtins.h"
#include "postscripts/builtins/scheduler/gpus.h"
#include "postscripts/builtins/scheduler/options.h"
#include "postscripts/builtins/scheduler/placeholders.h"
#include "postscripts/system/sysfs.h"

enum { DEFAULT_WAIT = 600, LOOK_EVERY_MS = 250 };

struct stubs {
    struct placeholders found;
    const char *flag;
    unsigned long wait;
    bool removes, ignores_gpu, awaited;
    char *gpu; /* why the node counts as having one, or NULL */
};

/* The root is opened anew each time, since it may get mounted during the wait. */
static int open_root(struct stubs *stubs, struct error *err)
{
    file_close(&stubs->found.root);
    stubs->found.root = open(stubs->found.root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return stubs->found.root < 0 ? error_errno(err, "cannot open %s", stubs->found.root_path) : 0;
}

/* Returns 1, 0 or -1. */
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

/* Another machine makes the flag, and a shared file system sends no event for that. */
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

/* Under some hypervisors only the device shows. */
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
    const char *wait = NULL;
    const struct option_rule rules[] = {
        { NULL, &stubs->found.root_path },           { "-r", .flag = &stubs->removes },
        { "--no-gpu", .flag = &stubs->ignores_gpu }, { "--flag", &stubs->flag },
        { "--libdir", &stubs->found.own_dir },       { "--wait", &wait },
    };

    *stubs = (struct stubs){ .flag = "etc/gpu_libs_installed.flag",
                             .wait = DEFAULT_WAIT,
                             .found.root = -1 };
    if (options_read(ctx->words, rules, ARRAY_LENGTH(rules), err) < 0)
        return -1;
    if (!stubs->found.root_path || *stubs->found.root_path != '/')
        return error_set(err, ERR_USAGE, "give the shared root as a full path: gpustubs /mnt/jail");
    if (wait && !text_to_number(wait, 0, 86400, &stubs->wait))
        return error_set(err, ERR_USAGE, "--wait takes 0 to 86400 seconds, not '%.100s'", wait);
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

/* Nothing is undone after a failure: each stub is of use by itself. */
static const struct builtin_stage stage = { observe, plan_steps, apply, .verify = verify };
static const struct builtin_stage *const stages[] = { &stage, NULL };

const struct postscript postscript_gpustubs = {
    "gpustubs",
    "cover the GPU libraries' placeholders in a shared root",
    "[OPTION]... ROOT\n"
    "  -r                take the stubs off\n"
    "  --wait SECONDS    how long to wait for the GPU nodes' flag (600)\n"
    "  --flag PATH       that flag, within ROOT (etc/gpu_libs_installed.flag)\n"
    "  --libdir PATH     the folder of libraries, within ROOT\n"
    "  --no-gpu          act even though a GPU shows, as in a container on a GPU host\n",
    prepare,
    release,
    stages,
};
