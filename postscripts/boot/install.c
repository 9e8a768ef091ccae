/* install.c - the built-ins setuppostbootscripts and releasenode, which install and remove the node
 * program and the systemd units that notify the server at each boot. */
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/agent_install/install.h"
#include "common/agent_install/units.h"
#include "common/exec_policy.h"
#include "common/file.h"
#include "common/text.h"
#include "postscripts/boot/boot_files.h"
#include "postscripts/boot/settings.h"
#include "postscripts/cache/cache.h"
#include "postscripts/runner/postscript.h"
#include "postscripts/runner/relabel.h"
#include "postscripts/system/systemd.h"

#define RESOURCE "boot"

struct install_state {
    bool removing;
    bool has_own_kit; /* A diskless node's program and units come with its image. */
    char *server;
    struct buffer program;
    struct install_changes changes;
    bool touched, had_units;
    bool has_dir[6];
};

static int read_server(struct script_ctx *ctx, struct install_state *install, struct error *err)
{
    const char *master = ctx_variable(ctx, "MASTER_IP"),
               *port = ctx_variable(ctx, NOTIFY_PORT_VARIABLE);
    unsigned long number = NOTIFY_PORT;
    struct address address;

    master = text_is_set(master) ? master : ctx_variable(ctx, "MASTER");
    if (!text_is_set(master) || address_parse(master, &address, err) < 0)
        return error_set(
            err, ERR_INPUT,
            "MASTER_IP is not an IP address; set the node's xcatmaster, or site.master");
    if (port && !text_to_number(port, 1, 65535, &number))
        return error_set(err, ERR_INPUT, NOTIFY_PORT_VARIABLE " is not a port number");
    install->server = xasprintf(address.version == 6 ? "[%s]:%lu" : "%s:%lu",
                                address_text(&address).text, number);
    return 0;
}

static int prepare(struct script_ctx *ctx, bool removing, void **state, struct error *err)
{
    struct install_state *install = *state = xcalloc(1, sizeof(*install));
    struct node_settings settings;
    struct error to_be_replaced;

    (void)node_settings_read(&settings, &to_be_replaced);
    install->removing = removing;
    install->had_units = node_notifies_server();
    install->has_own_kit = settings.diskless && install->had_units;
    if (install->removing || install->has_own_kit)
        return 0;
    if (is_on_noexec(NODE_PROGRAM))
        return error_named(err, ERR_REFUSED, FAIL_NOEXEC,
                           "the boot units could not start " NODE_PROGRAM
                           ", because its file system is mounted noexec");
    if (read_server(ctx, install, err) < 0)
        return -1;
    return file_read("/proc/self/exe", FILE_INPUT_LIMIT, &install->program, err);
}

static int prepare_setup(struct script_ctx *ctx, void **state, struct error *err)
{
    return prepare(ctx, false, state, err);
}

static int prepare_release(struct script_ctx *ctx, void **state, struct error *err)
{
    return prepare(ctx, true, state, err);
}

static void release(void *state)
{
    struct install_state *install = state;

    install_changes_free(&install->changes);
    buffer_free(&install->program);
    free(install->server);
    free(install);
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct install_state *install = state;

    install_changes_free(&install->changes);
    if (install->removing)
        return agent_plan_removal("", &install->changes, err);
    if (install->has_own_kit)
        return 0;
    if (agent_plan_install(&(struct agent_install){ "", &install->program, install->server },
                           &install->changes, err) < 0)
        return -1;
    FOR_EACH (path, &install->changes.files)
        relabel_watch(ctx, RESOURCE, *path, S_IFREG, false);
    FOR_EACH (path, &install->changes.links)
        relabel_watch(ctx, RESOURCE, *path, S_IFLNK, false);
    return 0;
}

static void plan(const void *state, struct plan *steps)
{
    const struct install_state *install = state;

    for (size_t i = 0; i < install->changes.count; i++) {
        const struct install_change *change = &install->changes.items[i];
        bool moves = change->action == INSTALL_MOVE;

        plan_add(steps, RESOURCE, install_action_name(change->action), moves ? change->path : NULL,
                 moves ? change->bytes.data : change->path, &i, sizeof(i));
    }
}

/* Stops the boot unit before it is removed. The targets are left running, because stopping one
 * would stop the services that require it, such as slurmd. */
static int stop_notifying(const struct install_state *install, struct error *err)
{
    if (!install->removing || install->touched || !install->had_units || !systemd_runs())
        return 0;
    return systemd_ask((const char *[]){ "stop", BOOT_UNIT, NULL }, NULL, err);
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    struct install_state *install = state;
    struct error not_loaded;

    if (stop_notifying(install, &not_loaded) < 0)
        ctx_report(ctx, RESOURCE, MESSAGE_WARNING, "%s", not_loaded.text);
    install->touched = true;
    return install_change_apply(&install->changes.items[*(const size_t *)step->change], err);
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct install_state *install = state;
    struct resource *resource = ctx_resource(ctx, RESOURCE);

    if (ctx_has_failed(ctx, RESOURCE))
        return VERIFY_DONE;
    if (install->touched && systemd_runs() &&
        systemd_ask((const char *[]){ "daemon-reload", NULL }, NULL, err) < 0)
        return -1;
    if (!install->removing && !root_has_systemd(""))
        ctx_report(ctx, RESOURCE, MESSAGE_WARNING,
                   "there is no systemd; have init run \"railyard-node boot\" once sshd is up");
    if (!install->changes.count)
        resource->summary = install->removing ? xstrdup("no unit of Railyard's")
                            : install->has_own_kit
                                ? xstrdup("the image calls in by itself")
                                : xasprintf("calls %s at each boot", install->server);
    return VERIFY_DONE;
}

static const struct builtin_stage stage = { observe, plan, apply, NULL, verify };

/* releasenode removes these directories. The ledger stays, because it records which of the node's
 * network settings are Railyard's. */
static const char *const kept_dirs[] = { CACHE_DIR,    WIRE_NODE_DIR "/uses", BOOT_FILES_DIR,
                                         ROLLBACK_DIR, EXEC_DIR_USUAL,        EXEC_DIR_SPARE };

static int observe_dirs(struct script_ctx *ctx, void *state, struct error *err)
{
    struct install_state *install = state;

    (void)ctx, (void)err;
    for (size_t i = 0; i < ARRAY_LENGTH(kept_dirs); i++)
        install->has_dir[i] = access(kept_dirs[i], F_OK) == 0;
    return 0;
}

static void plan_dirs(const void *state, struct plan *steps)
{
    for (size_t i = 0; i < ARRAY_LENGTH(kept_dirs); i++)
        if (((const struct install_state *)state)->has_dir[i])
            plan_add(steps, RESOURCE, "remove", NULL, kept_dirs[i], &i, sizeof(i));
}

static int remove_entry(const char *path, const struct stat *found, int kind, struct FTW *place)
{
    (void)found, (void)kind, (void)place;
    return remove(path);
}

static int remove_dir(struct script_ctx *ctx, void *state, const struct step *step,
                      struct error *err)
{
    (void)ctx, (void)state;
    if (nftw(step->to, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        return error_errno(err, "cannot remove %s", step->to);
    return APPLY_DONE;
}

static const struct builtin_stage dir_stage = { observe_dirs, plan_dirs, remove_dir };

static const struct builtin_stage *const stages[] = { &stage, NULL };
static const struct builtin_stage *const release_stages[] = { &stage, &dir_stage, NULL };

const struct postscript postscript_setuppostbootscripts = {
    .prepare = prepare_setup,
    .release = release,
    .stages = stages,
};

const struct postscript postscript_releasenode = {
    .prepare = prepare_release,
    .release = release,
    .stages = release_stages,
};
