#include "postscripts/builtins/setup.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/system/textfile.h"

enum { DAEMON_SECONDS = 120 };

struct change {
    enum { WRITE, RESTORE, TEST, TELL, STOP, ENABLE, DISABLE } kind;
    size_t file;
};

struct mark {
    char path[64];
};

static struct mark stale_mark(const struct setup *setup)
{
    struct mark mark;

    snprintf(mark.path, sizeof(mark.path), "/run/railyard-%s.stale", setup->rules->daemon.program);
    return mark;
}

struct setup *setup_create(const struct setup_rules *rules)
{
    struct setup *setup = xcalloc(1, sizeof(*setup));

    setup->rules = rules;
    return setup;
}

void setup_release(void *state)
{
    struct setup *setup = state;

    FOR_EACH (file, &setup->files) {
        free(file->path);
        free(file->found);
        free(file->now);
        free(file->wanted);
    }
    free(setup->files.items);
    free(setup);
}

static bool is_daemons(const struct setup *setup, const struct setup_file *file)
{
    return text_equal(file->resource, setup->rules->resource);
}

struct setup_file *setup_add_file(struct setup *setup, const char *resource, const char *path,
                                  mode_t mode, struct error *err)
{
    struct setup_file *file;
    char *found;

    if (textfile_read(path, &found, err) < 0)
        return NULL;
    file = APPEND(&setup->files);
    *file = (struct setup_file){ resource, xstrdup(path), mode, found,
                                 .wanted = found ? xstrdup(found) : NULL };
    setup->has_daemon = setup->has_daemon || is_daemons(setup, file);
    return file;
}

void setup_want(struct setup_file *file, char *content)
{
    free(file->wanted);
    file->wanted = content;
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct setup *setup = state;

    FOR_EACH (file, &setup->files) {
        free(file->now);
        if (textfile_read(file->path, &file->now, err) < 0)
            return -1;
    }
    if (!setup->has_daemon)
        return 0;
    if (daemon_observe(&setup->rules->daemon, ctx_deadline_in(ctx, DAEMON_SECONDS), &setup->now,
                       err) < 0)
        return -1;
    setup->stale = access(stale_mark(setup).path, F_OK) == 0;
    if (!setup->observed)
        setup->found = setup->now;
    setup->observed = true;
    return 0;
}

static void add_daemon_step(const struct setup *setup, const char *action, struct change change,
                            struct plan *plan)
{
    plan_add(plan, setup->rules->resource, action, NULL, setup->rules->daemon.program, &change,
             sizeof(change));
}

static const char *way_to_tell(const struct setup *setup)
{
    return !setup->now.running ? "start" : setup->rules->reload ? "reload" : "restart";
}

/* Returns whether it is a step for the daemon's file. */
static bool plan_file(const struct setup *setup, struct change change, struct plan *plan)
{
    const struct setup_file *file = &setup->files.items[change.file];
    const char *content = change.kind == WRITE ? file->wanted : file->found;

    if (text_equal(file->now, content))
        return false;
    plan_add(plan, file->resource, content ? "write" : "remove", NULL, file->path, &change,
             sizeof(change));
    return is_daemons(setup, file);
}

/* Somebody has switched it off, and the built-in is not one that switches it on. */
static bool is_held_back(const struct setup *setup)
{
    return !setup->now.running &&
           (setup->now.masked || (setup->now.disabled && !setup->rules->enables));
}

static void plan_setup(const void *state, struct plan *plan)
{
    const struct setup *setup = state;
    const struct daemon_state *now = &setup->now;
    bool writes = false, tells;

    for (size_t i = 0; i < setup->files.count; i++)
        writes |= plan_file(setup, (struct change){ WRITE, i }, plan);
    if (!setup->has_daemon)
        return;
    tells = now->running
                ? writes || setup->stale
                : setup->rules->starts && !is_held_back(setup) && now->keeper != KEEPER_INSTALLER;
    if (writes || tells)
        add_daemon_step(setup, "test the configuration of", (struct change){ TEST }, plan);
    if (tells)
        add_daemon_step(setup, way_to_tell(setup), (struct change){ TELL }, plan);
    if (setup->rules->enables && now->disabled)
        add_daemon_step(setup, "enable", (struct change){ ENABLE }, plan);
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *plan)
{
    const struct setup *setup = state;
    bool restores = false;

    for (size_t i = setup->files.count; i-- > 0;)
        if (strlist_has(resources, setup->files.items[i].resource))
            restores |= plan_file(setup, (struct change){ RESTORE, i }, plan);
    if (!setup->has_daemon || !strlist_has(resources, setup->rules->resource))
        return;
    if (setup->found.disabled && !setup->now.disabled)
        add_daemon_step(setup, "disable", (struct change){ DISABLE }, plan);
    if (!setup->found.running && setup->now.running)
        add_daemon_step(setup, "stop", (struct change){ STOP }, plan);
    else if (setup->found.running && setup->told && (restores || !setup->now.running))
        add_daemon_step(setup, way_to_tell(setup), (struct change){ TELL }, plan);
}

static int put_file(const struct setup_file *file, const char *content, struct error *err)
{
    return textfile_write(file->path, content, file->mode, file->mode & 077 ? 0755 : 0700, err);
}

static int write_file(struct script_ctx *ctx, const struct setup *setup,
                      const struct setup_file *file, struct error *err)
{
    if (is_daemons(setup, file)) {
        if (setup->rules->vet && setup->rules->vet(ctx, file, err) < 0)
            return -1;
        if (setup->now.running && file_replace(stale_mark(setup).path, "", 0, 0600, err) < 0)
            return -1;
    }
    return put_file(file, file->wanted, err);
}

static int tell(struct script_ctx *ctx, struct setup *setup, double deadline, struct error *err)
{
    int result;

    setup->told = setup->now.service || setup->rules->reload;
    if (setup->now.running && setup->rules->reload)
        result = setup->rules->reload(ctx, setup, err);
    else
        result = daemon_command(&setup->now, way_to_tell(setup), deadline, err);
    return result < 0 ? -1 : file_remove(stale_mark(setup).path, err);
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    struct setup *setup = state;
    const struct change *change = step->change;
    const struct setup_file *file = &setup->files.items[change->file];
    double deadline = ctx_deadline_in(ctx, DAEMON_SECONDS);

    switch (change->kind) {
    case WRITE:
        return write_file(ctx, setup, file, err);
    case RESTORE:
        return put_file(file, file->found, err);
    case TEST:
        return setup->rules->test(ctx, err);
    case TELL:
        return tell(ctx, setup, deadline, err);
    default:
        return daemon_command(&setup->now, step->action, deadline, err);
    }
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct setup *setup = state;
    const struct setup_rules *rules = setup->rules;

    (void)err;
    /* A summary tells what is wanted, which a failed subject has not got. */
    FOR_EACH (resource, &ctx->resources) {
        if (ctx_has_failed(ctx, (*resource)->name) ||
            (ctx_is_dry(ctx) && ctx_would_change(ctx, (*resource)->name))) {
            free((*resource)->summary);
            (*resource)->summary = NULL;
        }
    }
    if (!setup->has_daemon || ctx_has_failed(ctx, rules->resource))
        return VERIFY_DONE;
    if (rules->starts && is_held_back(setup))
        ctx_report(ctx, rules->resource, MESSAGE_UNMET, "%s.service is %s, so it does not run",
                   setup->now.service, setup->now.masked ? "masked" : "disabled");
    if (rules->verify)
        rules->verify(ctx, setup);
    return VERIFY_DONE;
}

static const struct builtin_stage stage = { observe, plan_setup, apply, plan_undo, verify };

const struct builtin_stage *const setup_stages[] = { &stage, NULL };
