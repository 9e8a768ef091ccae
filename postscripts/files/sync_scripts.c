/* sync_scripts.c - the stage of syncfiles that runs a synclist's EXECUTE and EXECUTEALWAYS
 * scripts. */
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "postscripts/external/script.h"
#include "postscripts/files/sync.h"

/* This directory has a flag file for each script that has yet to succeed. */
#define OWED WIRE_NODE_DIR "/owed"

/* Returns the path of the script's flag file. The caller frees the result. */
static char *pending_flag_path(const char *script)
{
    return xasprintf(OWED "/%s", digest_of_text(script).text);
}

int sync_trigger(const char *then_run, struct error *err)
{
    struct strlist scripts = { 0 };
    int result = file_make_dir(OWED, 0700, err);

    strlist_split(&scripts, then_run, "\n");
    for (size_t i = 0; result == 0 && i < scripts.count; i++) {
        char *flag = pending_flag_path(scripts.items[i]);

        result = file_update(flag, &(struct buffer){ 0 }, 0600, err);
        free(flag);
    }
    strlist_free(&scripts);
    return result;
}

bool sync_script_is_owed(const char *name)
{
    char *flag = pending_flag_path(name);
    bool owed = access(flag, F_OK) == 0;

    free(flag);
    return owed;
}

static bool is_pending(const struct sync *sync, const struct manifest_entry *script)
{
    return sync_script_is_owed(script->path) || strlist_has(&sync->would_trigger, script->path);
}

bool sync_has_failure(const struct script_ctx *ctx)
{
    FOR_EACH (resource, &ctx->resources)
        if ((*resource)->messages[MESSAGE_FAILURE].count)
            return true;
    return false;
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct sync *sync = state;

    (void)err;
    FOR_EACH (sync_file, &sync->entries) {
        const struct manifest_entry *entry = sync_file->entry;

        sync_file->due = !sync_file->ended &&
                         ((entry->kind == ENTRY_RUN_ALWAYS && ctx->job->mode != JOB_CHECK) ||
                          (entry->kind == ENTRY_RUN_CHANGED && is_pending(sync, entry)));
        /* The script might otherwise restart a service with only some of the new files. */
        if (sync_file->due && sync_has_failure(ctx)) {
            ctx_report(ctx, entry->path, MESSAGE_NOTE, "not run, since a file is not in place");
            sync_file->due = false;
            sync_file->ended = true;
        }
    }
    return 0;
}

static void plan(const void *state, struct plan *steps)
{
    const struct sync *sync = state;

    for (size_t i = 0; i < sync->entries.count; i++)
        if (sync->entries.items[i].due)
            plan_add(steps, sync->entries.items[i].entry->path, "run", NULL, NULL, &i, sizeof(i));
}

/* Returns the path at which the synclist installs the script, or NULL. That copy is preferred, so
 * that the script finds the files beside it. */
static const char *copy_of(const struct sync *sync, const struct manifest_entry *script)
{
    FOR_EACH (sync_file, &sync->entries)
        if (sync_file->entry->kind == ENTRY_FILE && !sync_file->ended && sync_file->install.path &&
            digest_equal(&sync_file->entry->digest, &script->digest) &&
            (sync_file->install.wanted.mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
            return sync_file->install.path;
    return NULL;
}

int sync_script_run(struct script_ctx *ctx, const char *name, const char *installed,
                    const struct digest *content, struct error *err)
{
    int result = script_run_synced(ctx, installed, content, err);
    char *flag;

    if (result) {
        if (!err->kind)
            error_set(err, ERR_SYSTEM, "exit code %d", result);
        ctx_report_named(ctx, name, MESSAGE_FAILURE, err->failure, "%s", err->text);
        return APPLY_DONE;
    }
    flag = pending_flag_path(name);
    result = file_remove(flag, err);
    free(flag);
    return result;
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    struct sync *sync = state;
    struct sync_entry *sync_file = &sync->entries.items[*(const size_t *)step->change];
    const char *copy = copy_of(sync, sync_file->entry);
    struct error runs_from_its_copy;

    sync_file->ended = true;
    if (ctx->job->stops_on_error && sync_has_failure(ctx)) {
        ctx_report(ctx, step->resource, MESSAGE_NOTE,
                   "not run, since an earlier script has failed");
        return APPLY_NO_EFFECT;
    }
    if (sync->store.dir)
        (void)rollback_store_add_script(&sync->store, sync_file->entry, copy, &runs_from_its_copy);
    return sync_script_run(ctx, step->resource, copy, &sync_file->entry->digest, err);
}

const struct builtin_stage sync_scripts_stage = { observe, plan, apply };
