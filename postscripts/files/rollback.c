#include "postscripts/files/rollback.h"

#include <unistd.h>

#include "common/content/lines.h"
#include "common/file.h"
#include "common/text.h"
#include "postscripts/files/sync.h"

struct restored_file {
    const struct logged_file *logged;
    struct file_state now;
    bool is_back, is_due;
    bool has_ended; /* It is refused, or is a directory that stays. */
    bool is_compared;
    json_t *diff;

    /* Under the watchdog, these hold what the rollback has replaced. */
    bool is_saved;
    struct file_state saved;
    struct buffer saved_content;
};

struct rollback {
    char *dir;
    struct rollback_log log;
    struct {
        struct restored_file *items;
        size_t count;
    } files; /* These are in the order of the log. */
    enum sync_phase phase;
    struct file_differ differ;
    size_t refusals;
    bool lacks_copies; /* The run's record says so, and no file has been named for it yet. */
    struct strlist due_scripts, ended_scripts;
};

struct restore_step {
    size_t file;
    bool undoes;
};

static int explain_absence(struct script_ctx *ctx, struct error *err)
{
    if (!text_equal(ctx->words->items[2], ROLLBACK_UNKNOWN))
        return error_named(err, ERR_NOT_FOUND, FAIL_NO_COPY,
                           "the node no longer has the old files of this run: later runs have "
                           "displaced them, they are over %d days old, or the node is diskless and "
                           "has rebooted",
                           ROLLBACK_DAYS);
    ctx_report(ctx, "files", MESSAGE_WARNING,
               "the run did not finish here, and the node has no old files of it: either it "
               "changed none, or they are gone");
    return 0;
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    struct rollback *rollback = *state = xcalloc(1, sizeof(*rollback));
    struct run_key run;

    rollback->differ.ctx = ctx;
    if (ctx->words->count != 3 || !run_key_parse(ctx->words->items[1], &run))
        return error_set(err, ERR_PROTOCOL, "the job names no run");
    rollback->dir = rollback_store_find(&run);
    if (!rollback->dir)
        return explain_absence(ctx, err);
    rollback->lacks_copies = text_equal(ctx->words->items[2], ROLLBACK_PARTLY_KEPT);
    if (rollback_store_read_log(rollback->dir, &rollback->log, err) < 0)
        return -1;
    FOR_EACH (logged, &rollback->log.files) {
        *APPEND(&rollback->files) = (struct restored_file){ .logged = logged };
        if (ctx->job->shows_diffs && logged->before.kind == PATH_DIR)
            file_differ_note_dir(&rollback->differ, logged->path, logged->before.permissions.mode,
                                 false);
        else if (ctx->job->shows_diffs && logged->after.kind == PATH_DIR)
            file_differ_note_dir(&rollback->differ, logged->path, 0755, true);
    }
    return 0;
}

static void release(void *state)
{
    struct rollback *rollback = state;

    FOR_EACH (file, &rollback->files) {
        file_state_free(&file->now);
        file_state_free(&file->saved);
        buffer_free(&file->saved_content);
        json_decref(file->diff);
    }
    free(rollback->files.items);
    strlist_free(&rollback->due_scripts);
    strlist_free(&rollback->ended_scripts);
    file_differ_free(&rollback->differ);
    rollback_log_free(&rollback->log);
    free(rollback->dir);
    free(rollback);
}

static bool is_new_dir(const struct logged_file *logged)
{
    return logged->before.kind == PATH_ABSENT && logged->after.kind == PATH_DIR;
}

static bool needs_content(const struct restored_file *file)
{
    return file->logged->before.kind == PATH_FILE &&
           !file_state_has_content(&file->now, &file->logged->before);
}

/* Reads the file, and sets "is_back". Fails if it is neither as the run found it nor as it left
 * it. */
static int compare(struct restored_file *file, struct error *err)
{
    const struct file_state *before = &file->logged->before, *after = &file->logged->after;
    off_t most =
        digest_is_set(&before->digest) && before->size > after->size ? before->size : after->size;

    file_state_free(&file->now);
    file->is_back = false;
    if (file_state_read(file->logged->path, most, &file->now, NULL, err) < 0)
        return -1;
    if (file_state_matches(&file->now, before))
        file->is_back = !before->label || text_equal(file->now.label, before->label);
    else if (is_new_dir(file->logged) ? file->now.kind != PATH_DIR
                                      : !file_state_matches(&file->now, after))
        return error_named(err, ERR_REFUSED, FAIL_CHANGED_SINCE,
                           "it has changed since that run, and is left as it is");
    return 0;
}

/* Reads the copy of one of APPEND's files. Returns 1, or 0 if the file was absent, or -1. */
static int read_memory(const struct rollback *rollback, const struct pair *memory,
                       struct buffer *content, struct error *err)
{
    struct digest digest = { 0 };

    if (!*memory->value)
        return 0;
    (void)digest_parse(memory->value, &digest); /* An unset digest has no copy. */
    return rollback_store_read_copy(rollback->dir, &digest, content, err) < 0 ? -1 : 1;
}

static int observe_file(struct script_ctx *ctx, struct rollback *rollback,
                        struct restored_file *file, struct error *err)
{
    const struct logged_file *logged = file->logged;
    struct buffer content = { 0 };
    int result = compare(file, err);

    if (result < 0 || file->is_back)
        return result;
    FOR_EACH (memory, &logged->memory) {
        if (result == 0 && read_memory(rollback, memory, &content, err) < 0)
            result = -1;
        buffer_free(&content);
    }
    if (result == 0 && needs_content(file))
        result = rollback_store_read_copy(rollback->dir, &logged->before.digest, &content, err);
    if (result == 0 && ctx->job->shows_diffs && !file->is_compared && file->now.kind != PATH_DIR)
        file->diff =
            file_differ_describe(&rollback->differ, logged->path, &logged->before, &content);
    file->is_compared = true;
    file->is_due = result == 0;
    buffer_free(&content);
    return result;
}

static int observe_phase(struct script_ctx *ctx, struct rollback *rollback, enum sync_phase phase)
{
    rollback->phase = phase;
    FOR_EACH (file, &rollback->files) {
        struct error err;

        if (file->logged->phase != phase)
            continue;
        file->is_due = false;
        if (file->has_ended || observe_file(ctx, rollback, file, &err) == 0)
            continue;
        file->has_ended = true;
        rollback->lacks_copies = rollback->lacks_copies && err.failure != FAIL_NO_COPY;
        if (rollback->refusals++ < SYNC_MOST_RESOURCES)
            ctx_report_named(ctx, file->logged->path, MESSAGE_FAILURE, err.failure, "%s", err.text);
        else
            ctx_report(ctx, "other files", MESSAGE_FAILURE, "more files cannot be put back");
    }
    return 0;
}

static int observe_access(struct script_ctx *ctx, void *state, struct error *err)
{
    (void)err;
    return observe_phase(ctx, state, SYNC_PHASE_ACCESS);
}

static int observe_accounts(struct script_ctx *ctx, void *state, struct error *err)
{
    (void)err;
    return observe_phase(ctx, state, SYNC_PHASE_ACCOUNTS);
}

static int observe_others(struct script_ctx *ctx, void *state, struct error *err)
{
    (void)err;
    return observe_phase(ctx, state, SYNC_PHASE_OTHERS);
}

static const char *action_for(const struct restored_file *file)
{
    const struct file_state *before = &file->logged->before;

    if (before->kind == PATH_ABSENT)
        return "remove";
    if (!file_state_has_content(&file->now, before))
        return before->kind == PATH_LINK ? "put back the link" : "put back";
    return file_state_matches(&file->now, before) ? "put back the label"
                                                  : "put back owner and mode";
}

/* The steps go backwards through the log, so that a directory comes after its files. */
static void plan(const void *state, struct plan *steps)
{
    const struct rollback *rollback = state;
    bool is_risky = rollback->phase != SYNC_PHASE_OTHERS;
    bool are_many = !is_risky && rollback->files.count > SYNC_MOST_RESOURCES;

    for (size_t i = rollback->files.count; i-- > 0;) {
        const struct restored_file *file = &rollback->files.items[i];
        const char *path = file->logged->path;

        if (file->is_due && file->logged->phase == rollback->phase)
            plan_add(steps, are_many ? "files" : path, action_for(file), NULL,
                     are_many ? path : NULL, &(struct restore_step){ .file = i },
                     sizeof(struct restore_step))
                ->risky = is_risky;
    }
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *steps)
{
    const struct rollback *rollback = state;

    for (size_t i = 0; i < rollback->files.count; i++) {
        const struct restored_file *file = &rollback->files.items[i];

        if (file->is_saved && strlist_has(resources, file->logged->path))
            plan_add(steps, file->logged->path, "put back the run's version", NULL, NULL,
                     &(struct restore_step){ .file = i, .undoes = true },
                     sizeof(struct restore_step));
    }
}

/* A file does not start a script that is this very file and that the rollback removes. */
static bool starts(const struct logged_file *logged, const struct logged_script *script)
{
    return strlist_has(&logged->then_run, script->name) &&
           (logged->before.kind == PATH_FILE ||
            !digest_equal(&logged->after.digest, &script->digest));
}

static int save(struct restored_file *file, struct error *err)
{
    if (file->is_saved || file->logged->phase == SYNC_PHASE_OTHERS)
        return 0;
    file_state_free(&file->saved);
    buffer_free(&file->saved_content);
    if (file_state_read(file->logged->path, (off_t)FILE_INPUT_LIMIT, &file->saved,
                        &file->saved_content, err) < 0)
        return -1;
    if (file->saved.kind == PATH_FILE && !digest_is_set(&file->saved.digest))
        return error_set(err, ERR_LIMIT, "it is too large to be changed under the watchdog");
    file->is_saved = true;
    return 0;
}

/* The file is compared again, since the wait for the watchdog or a lock may have been long. */
static int put_back(struct script_ctx *ctx, const struct rollback *rollback,
                    struct restored_file *file, struct error *err)
{
    const struct logged_file *logged = file->logged;
    struct buffer content = { 0 };
    int result = compare(file, err) < 0 ? -1 : save(file, err);

    if (result == 0 && needs_content(file))
        result = rollback_store_read_copy(rollback->dir, &logged->before.digest, &content, err);
    FOR_EACH (script, &rollback->log.scripts)
        if (result == 0 && starts(logged, script))
            result = sync_trigger(script->name, err);
    if (result == 0)
        result = file_state_write(logged->path, &logged->before,
                                  needs_content(file) ? &content : NULL, err);
    if (result < 0 && is_new_dir(logged) && file->now.kind == PATH_DIR &&
        err->kind == ERR_REFUSED) {
        ctx_log(ctx, "%s stays: %s", logged->path, err->text);
        file->has_ended = true;
        result = APPLY_NO_EFFECT;
    }
    buffer_free(&content);
    return result;
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    const struct restore_step *change = step->change;
    struct rollback *rollback = state;
    struct restored_file *file = &rollback->files.items[change->file];
    int lock = -1, result;

    if (change->undoes) {
        file->is_saved = false;
        return file_state_write(file->logged->path, &file->saved, &file->saved_content, err);
    }
    if (lines_account_fields(file->logged->path) && (lock = account_files_lock(err)) < 0)
        return -1;
    result = put_back(ctx, rollback, file, err);
    file_close(&lock);
    return result;
}

static int restore_memory(const struct rollback *rollback, const struct logged_file *logged,
                          struct error *err)
{
    int result = 0;

    for (size_t i = 0; result == 0 && i < logged->memory.count; i++) {
        const struct pair *memory = &logged->memory.items[i];
        struct buffer content = { 0 };

        result = read_memory(rollback, memory, &content, err);
        if (result >= 0)
            result = result ? file_update(memory->name, &content, 0600, err)
                            : file_remove(memory->name, err);
        buffer_free(&content);
    }
    return result;
}

static bool is_settled(const struct script_ctx *ctx, const struct restored_file *file)
{
    return file->is_back || (ctx_is_dry(ctx) && file->is_due);
}

/* By now the watchdog has confirmed the changes. APPEND's memory is restored also for a file that
 * was already back, since an earlier rollback may have been killed at this point. */
static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct rollback *rollback = state;

    FOR_EACH (file, &rollback->files)
        if (file->logged->phase == rollback->phase && is_settled(ctx, file) &&
            ((!ctx_is_dry(ctx) && restore_memory(rollback, file->logged, err) < 0) ||
             file_differ_send(&rollback->differ, file->diff, err) < 0))
            return -1;
    return VERIFY_DONE;
}

static void observe_script(struct script_ctx *ctx, struct rollback *rollback,
                           const struct logged_script *script)
{
    bool is_started = false, is_held = false, would_start = false;

    FOR_EACH (file, &rollback->files) {
        if (starts(file->logged, script)) {
            is_started = true;
            is_held = is_held || !is_settled(ctx, file);
            would_start = would_start || (ctx_is_dry(ctx) && file->is_due);
        }
    }
    if (script->runs_always)
        ctx_report(
            ctx, script->name, MESSAGE_NOTE,
            "not run: a rollback runs no EXECUTEALWAYS script, and cannot take back its work");
    else if (is_held)
        ctx_report(ctx, script->name, MESSAGE_NOTE, "not run, since its file is not back");
    else if (would_start || (is_started && sync_script_is_owed(script->name)))
        strlist_add(&rollback->due_scripts, script->name);
}

static int observe_scripts(struct script_ctx *ctx, void *state, struct error *err)
{
    struct rollback *rollback = state;

    (void)err;
    strlist_free(&rollback->due_scripts);
    FOR_EACH (script, &rollback->log.scripts)
        if (!strlist_has(&rollback->ended_scripts, script->name))
            observe_script(ctx, rollback, script);
    return 0;
}

static void plan_scripts(const void *state, struct plan *steps)
{
    const struct rollback *rollback = state;

    for (size_t i = 0; i < rollback->log.scripts.count; i++)
        if (strlist_has(&rollback->due_scripts, rollback->log.scripts.items[i].name))
            plan_add(steps, rollback->log.scripts.items[i].name, "run", NULL, NULL, &i, sizeof(i));
}

/* Returns where the script is installed, or NULL, and sets *digest to the version to run. If the
 * run has replaced the script itself, that is the old version, provided that only root can have
 * written it. */
static const char *choose_version(const struct rollback *rollback,
                                  const struct logged_script *script, struct digest *digest)
{
    struct file_state now = { 0 };
    struct error from_the_copy;
    bool is_installed;

    FOR_EACH (file, &rollback->files) {
        const struct file_state *before = &file->logged->before;
        mode_t mode = before->permissions.mode;

        if (file->is_back && digest_equal(&file->logged->after.digest, &script->digest) &&
            digest_is_set(&before->digest) && !digest_equal(&before->digest, &script->digest) &&
            before->permissions.owner == 0 && !(mode & (S_IWGRP | S_IWOTH))) {
            *digest = before->digest;
            return mode & S_IXUSR ? file->logged->path : NULL;
        }
    }
    *digest = script->digest;
    is_installed =
        script->installed &&
        file_state_read(script->installed, ROLLBACK_BYTES, &now, NULL, &from_the_copy) == 0 &&
        digest_equal(&now.digest, digest) && now.permissions.mode & S_IXUSR;
    file_state_free(&now);
    return is_installed ? script->installed : NULL;
}

static int run_script(struct script_ctx *ctx, void *state, const struct step *step,
                      struct error *err)
{
    struct rollback *rollback = state;
    const struct logged_script *script =
        &rollback->log.scripts.items[*(const size_t *)step->change];
    struct buffer content = { 0 };
    struct digest digest;
    const char *installed = choose_version(rollback, script, &digest);
    int result = 0;

    strlist_add(&rollback->ended_scripts, script->name);
    if (ctx->job->stops_on_error && sync_has_failure(ctx)) {
        ctx_report(ctx, script->name, MESSAGE_NOTE, "not run, after an earlier failure");
        return APPLY_NO_EFFECT;
    }
    if (!cache_has(&digest) &&
        (rollback_store_read_copy(rollback->dir, &digest, &content, err) < 0 ||
         file_make_dir(CACHE_DIR, 0700, err) < 0 ||
         file_update(cache_path(&digest).text, &content, 0700, err) < 0))
        result = -1;
    buffer_free(&content);
    return result < 0 ? -1 : sync_script_run(ctx, script->name, installed, &digest, err);
}

static int verify_whole(struct script_ctx *ctx, void *state, struct error *err)
{
    (void)ctx;
    if (((const struct rollback *)state)->lacks_copies)
        return error_named(err, ERR_NOT_FOUND, FAIL_NO_COPY,
                           "the node could not keep all that the run replaced; the warnings in "
                           "the run's output name those files");
    return VERIFY_DONE;
}

/* The two phases under the watchdog come in the opposite order to a sync's, so that the state
 * between them is one in which the node has been reached before. */
static const struct builtin_stage *const stages[] = {
    &(const struct builtin_stage){ .observe = observe_access,
                                   .plan = plan,
                                   .apply = apply,
                                   .plan_undo = plan_undo,
                                   .verify = verify },
    &(const struct builtin_stage){ .observe = observe_accounts,
                                   .plan = plan,
                                   .apply = apply,
                                   .plan_undo = plan_undo,
                                   .verify = verify },
    &(const struct builtin_stage){
        .observe = observe_others, .plan = plan, .apply = apply, .verify = verify },
    &(const struct builtin_stage){ .observe = observe_scripts,
                                   .plan = plan_scripts,
                                   .apply = run_script,
                                   .verify = verify_whole },
    NULL,
};

const struct postscript rollback_postscript = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};
