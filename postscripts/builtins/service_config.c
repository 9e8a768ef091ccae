#include "postscripts/builtins/service_config.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/runner/relabel.h"
#include "postscripts/system/textfile.h"

enum { DAEMON_SECONDS = 120 };

struct service_change {
    enum { WRITE, RESTORE, TEST, RELOAD, STOP, ENABLE, DISABLE } kind;
    size_t file;
};

struct stale_flag {
    char path[64];
};

static struct stale_flag stale_flag_of(const struct service_config *config)
{
    struct stale_flag flag;

    snprintf(flag.path, sizeof(flag.path), "/run/railyard-%s.stale", config->spec->daemon.program);
    return flag;
}

struct service_config *service_config_create(const struct service_spec *spec)
{
    struct service_config *config = xcalloc(1, sizeof(*config));

    config->spec = spec;
    return config;
}

void service_config_free(void *state)
{
    struct service_config *config = state;

    FOR_EACH (file, &config->files) {
        free(file->path);
        free(file->found);
        free(file->now);
        free(file->wanted);
    }
    free(config->files.items);
    free(config);
}

static bool is_daemon_file(const struct service_config *config, const struct service_file *file)
{
    return text_equal(file->resource, config->spec->resource);
}

struct service_file *service_config_add_file(struct service_config *config, const char *resource,
                                             const char *path, mode_t mode, struct error *err)
{
    struct service_file *file;
    char *found;

    if (textfile_read(path, &found, err) < 0)
        return NULL;
    file = APPEND(&config->files);
    *file = (struct service_file){ resource, xstrdup(path), mode, found,
                                   .wanted = found ? xstrdup(found) : NULL };
    config->has_daemon = config->has_daemon || is_daemon_file(config, file);
    return file;
}

void service_file_set(struct service_file *file, char *content)
{
    free(file->wanted);
    file->wanted = content;
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct service_config *config = state;

    FOR_EACH (file, &config->files) {
        free(file->now);
        if (textfile_read(file->path, &file->now, err) < 0)
            return -1;
        if (file->wanted && !config->spec->has_label_stage)
            relabel_watch_target(ctx, file->resource, file->path);
    }
    if (!config->has_daemon)
        return 0;
    if (daemon_observe(&config->spec->daemon, ctx_deadline_in(ctx, DAEMON_SECONDS), &config->now,
                       err) < 0)
        return -1;
    /* The daemon may have been unable to read a file with a wrong label. */
    config->stale = access(stale_flag_of(config).path, F_OK) == 0 ||
                    relabel_is_due(ctx, config->spec->resource);
    if (!config->observed)
        config->found = config->now;
    config->observed = true;
    return 0;
}

static void add_daemon_step(const struct service_config *config, const char *action,
                            struct service_change change, struct plan *plan)
{
    plan_add(plan, config->spec->resource, action, NULL, config->spec->daemon.program, &change,
             sizeof(change));
}

static const char *reload_action(const struct service_config *config)
{
    return !config->now.running ? "start" : config->spec->reload ? "reload" : "restart";
}

/* Plans a step for the file if it differs. Returns true if a step was added for one of the daemon's
 * files. */
static bool plan_file(const struct service_config *config, struct service_change change,
                      struct plan *plan)
{
    const struct service_file *file = &config->files.items[change.file];
    const char *content = change.kind == WRITE ? file->wanted : file->found;

    if (text_equal(file->now, content))
        return false;
    plan_add(plan, file->resource, content ? "write" : "remove", NULL, file->path, &change,
             sizeof(change));
    return is_daemon_file(config, file);
}

/* Returns true if the daemon is stopped and must stay so: it is masked, or it is disabled and this
 * built-in does not enable daemons. */
static bool is_held_back(const struct service_config *config)
{
    return !config->now.running &&
           (config->now.masked || (config->now.disabled && !config->spec->enables));
}

static void plan_config(const void *state, struct plan *plan)
{
    const struct service_config *config = state;
    const struct daemon_state *now = &config->now;
    bool writes = false, reloads;

    for (size_t i = 0; i < config->files.count; i++)
        writes |= plan_file(config, (struct service_change){ WRITE, i }, plan);
    if (!config->has_daemon)
        return;
    reloads = now->running
                  ? writes || config->stale
                  : config->spec->starts && !is_held_back(config) && now->init != INIT_INSTALLER;
    if (writes || reloads)
        add_daemon_step(config, "test the configuration of", (struct service_change){ TEST }, plan);
    if (reloads)
        add_daemon_step(config, reload_action(config), (struct service_change){ RELOAD }, plan);
    if (config->spec->enables && now->disabled)
        add_daemon_step(config, "enable", (struct service_change){ ENABLE }, plan);
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *plan)
{
    const struct service_config *config = state;
    bool restores = false;

    for (size_t i = config->files.count; i-- > 0;)
        if (strlist_has(resources, config->files.items[i].resource))
            restores |= plan_file(config, (struct service_change){ RESTORE, i }, plan);
    if (!config->has_daemon || !strlist_has(resources, config->spec->resource))
        return;
    if (config->found.disabled && !config->now.disabled)
        add_daemon_step(config, "disable", (struct service_change){ DISABLE }, plan);
    if (!config->found.running && config->now.running)
        add_daemon_step(config, "stop", (struct service_change){ STOP }, plan);
    else if (config->found.running && config->reloaded && (restores || !config->now.running))
        add_daemon_step(config, reload_action(config), (struct service_change){ RELOAD }, plan);
}

static int put_file(const struct service_file *file, const char *content, struct error *err)
{
    return textfile_write(file->path, content, file->mode, file->mode & 077 ? 0755 : 0700, err);
}

static int write_file(struct script_ctx *ctx, const struct service_config *config,
                      const struct service_file *file, struct error *err)
{
    if (is_daemon_file(config, file)) {
        if (config->spec->validate && config->spec->validate(ctx, file, err) < 0)
            return -1;
        if (config->now.running && file_replace(stale_flag_of(config).path, "", 0, 0600, err) < 0)
            return -1;
    }
    return put_file(file, file->wanted, err);
}

static int reload_daemon(struct script_ctx *ctx, struct service_config *config, double deadline,
                         struct error *err)
{
    int result;

    config->reloaded = config->now.service || config->spec->reload;
    if (config->now.running && config->spec->reload)
        result = config->spec->reload(ctx, config, err);
    else
        result = daemon_command(&config->now, reload_action(config), deadline, err);
    return result < 0 ? -1 : file_remove(stale_flag_of(config).path, err);
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    struct service_config *config = state;
    const struct service_change *change = step->change;
    const struct service_file *file = &config->files.items[change->file];
    double deadline = ctx_deadline_in(ctx, DAEMON_SECONDS);

    switch (change->kind) {
    case WRITE:
        return write_file(ctx, config, file, err);
    case RESTORE:
        return put_file(file, file->found, err);
    case TEST:
        return config->spec->test(ctx, err);
    case RELOAD:
        return reload_daemon(ctx, config, deadline, err);
    default:
        return daemon_command(&config->now, step->action, deadline, err);
    }
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct service_config *config = state;
    const struct service_spec *spec = config->spec;

    (void)err;
    /* A summary describes the wanted state, so drop it where that state was not reached. */
    FOR_EACH (resource, &ctx->resources) {
        if (ctx_has_failed(ctx, (*resource)->name) ||
            (ctx_is_dry(ctx) && ctx_would_change(ctx, (*resource)->name))) {
            free((*resource)->summary);
            (*resource)->summary = NULL;
        }
    }
    if (!config->has_daemon || ctx_has_failed(ctx, spec->resource))
        return VERIFY_DONE;
    if (spec->starts && is_held_back(config))
        ctx_report(ctx, spec->resource, MESSAGE_UNMET, "%s.service is %s, so it does not run",
                   config->now.service, config->now.masked ? "masked" : "disabled");
    if (spec->verify)
        spec->verify(ctx, config);
    return VERIFY_DONE;
}

const struct builtin_stage service_config_stage = { observe, plan_config, apply, plan_undo,
                                                    verify };

const struct builtin_stage *const service_config_stages[] = { &service_config_stage, NULL };
