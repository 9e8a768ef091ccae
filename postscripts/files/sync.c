#include "postscripts/files/sync.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "common/content/lines.h"
#include "postscripts/cache/gc_roots.h"
#include "postscripts/runner/relabel.h"

enum {
    /* Files beyond this total are written directly to their targets, so they take space only
     * once. */
    CACHED_BYTES = 64 << 20,
    LARGEST_CACHED = 16 << 20,
};

/* The data of one step: the index of its entry, and whether it restores the backup. */
struct sync_change {
    size_t sync_file;
    bool restores;
};

/* This is a step that is being taken. */
struct sync_step {
    struct script_ctx *ctx;
    struct sync *sync;
    const struct sync_entry *file;
    const char *resource;
};

static enum sync_phase phase_of_path(const char *path)
{
    static const char *const access[] = {
        "/root",         "/root/.bashrc",   "*/.ssh",           "*/.ssh/*",
        "/etc/ssh",      "/etc/ssh/*",      "/etc/pam.d/*",     "/etc/security/*",
        "/etc/sudoers*", "/etc/hosts.deny", "/etc/hosts.allow", "/etc/nsswitch.conf",
    };

    for (size_t i = 0; i < ARRAY_LENGTH(access); i++)
        if (fnmatch(access[i], path, 0) == 0)
            return SYNC_PHASE_ACCESS;
    return lines_account_fields(path) ? SYNC_PHASE_ACCOUNTS : SYNC_PHASE_OTHERS;
}

static enum sync_phase phase_of(const struct manifest_entry *entry)
{
    char *inside = entry->inner ? xasprintf("%s/%s", entry->path, entry->inner) : NULL;
    enum sync_phase phase = phase_of_path(entry->path),
                    other = inside ? phase_of_path(inside) : phase;

    free(inside);
    return phase < other ? phase : other;
}

static int compare_entries(const void *a, const void *b)
{
    const struct sync_entry *const *left = a, *const *right = b;
    int order = strcmp((*left)->install.path, (*right)->install.path);

    return order ? order : *left < *right ? -1 : 1;
}

/* If two entries have the same target, drops the earlier. Only the node can decide this, because
 * the final path depends on whether the destination is a directory. */
static void let_later_win(struct sync *sync)
{
    struct {
        struct sync_entry **items;
        size_t count;
    } sorted = { 0 };

    FOR_EACH (sync_file, &sync->entries)
        if (sync_file->install.path && !sync_file->ended)
            *APPEND(&sorted) = sync_file;
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof(struct sync_entry *), compare_entries);
    for (size_t i = 1; i < sorted.count; i++) {
        struct sync_entry *earlier = sorted.items[i - 1];

        if (strcmp(earlier->install.path, sorted.items[i]->install.path) == 0) {
            earlier->due = false;
            earlier->ended = true;
        }
    }
    free(sorted.items);
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    struct sync *sync = xcalloc(1, sizeof(*sync));
    const struct digest *digest = &ctx->script->content;

    *state = sync;
    if (!digest_is_set(digest)) {
        ctx_log(ctx, "nothing to do: files come from the image's synclists, by updatenode -F");
        return 0;
    }
    install_ctx_init(&sync->installer, ctx, true);
    if (cache_read_manifest(ctx, digest, &sync->manifest, err) < 0)
        return -1;
    rollback_store_init(&sync->store, ctx->job);
    sync->differ.ctx = ctx;
    FOR_EACH (entry, &sync->manifest) {
        *APPEND(&sync->entries) = (struct sync_entry){ entry, phase_of(entry) };
        if (entry->kind < ENTRY_RUN_CHANGED)
            sync->first_script = sync->entries.count;
        if (entry->kind == ENTRY_DIR && ctx->job->shows_diffs)
            file_differ_note_dir(&sync->differ, entry->path, entry->mode, entry->keeps_mode);
    }
    return gc_roots_keep_manifest(ctx->words->items[0], digest, &sync->manifest, err);
}

static void release(void *state)
{
    struct sync *sync = state;

    FOR_EACH (sync_file, &sync->entries) {
        file_install_free(&sync_file->install);
        append_merge_free(&sync_file->append_merge);
        backup_free(&sync_file->backup);
        json_decref(sync_file->diff);
    }
    file_differ_free(&sync->differ);
    rollback_store_free(&sync->store);
    free(sync->entries.items);
    strlist_free(&sync->would_trigger);
    install_ctx_free(&sync->installer);
    manifest_free(&sync->manifest);
    free(sync);
}

static int observe_entry(struct sync *sync, struct sync_entry *sync_file, struct error *err)
{
    const struct manifest_entry *entry = sync_file->entry;
    bool dry = ctx_is_dry(sync->installer.ctx), appends_or_merges = is_append_or_merge(entry);

    if ((appends_or_merges
             ? append_merge_observe(&sync_file->append_merge, &sync_file->install, &sync->installer,
                                    entry, err)
             : file_install_observe(&sync_file->install, &sync->installer, entry, err)) < 0)
        return -1;
    sync_file->due = sync_file->install.difference != DIFFERS_NOT;
    if (dry && sync_file->due && entry->then_run)
        strlist_split(&sync->would_trigger, entry->then_run, "\n");
    return 0;
}

/* Fetches the small files in one request. In a phase under the watchdog the connection is closed,
 * so all files of such a phase are fetched first. So are the scripts that a rollback would run. */
static int fill_cache(struct sync *sync, struct error *err)
{
    struct digests wanted = { 0 };
    bool starts_scripts = false;
    off_t bytes = 0;
    int result;

    FOR_EACH (sync_file, &sync->entries) {
        const struct manifest_entry *entry = sync_file->entry;
        bool fits = entry->size <= LARGEST_CACHED && bytes + entry->size <= CACHED_BYTES;

        bytes += fits ? entry->size : 0;
        if (entry->kind == ENTRY_FILE && (fits || sync->phase != SYNC_PHASE_OTHERS) &&
            sync_file->due && file_install_needs_content(&sync_file->install))
            *APPEND(&wanted) = entry->digest;
        starts_scripts = starts_scripts || (sync_file->due && entry->then_run);
        if (entry->kind == ENTRY_RUN_CHANGED && starts_scripts &&
            rollback_store_is_on(&sync->store))
            *APPEND(&wanted) = entry->digest;
    }
    result = cache_fill(sync->installer.ctx, &wanted, err);
    free(wanted.items);
    return result;
}

static void watch_labels(struct script_ctx *ctx, const struct sync *sync)
{
    FOR_EACH (sync_file, &sync->entries)
        if (sync_file->install.path && !sync_file->ended && sync_file->phase == sync->phase)
            relabel_watch(ctx, sync_file->install.path, sync_file->install.path,
                          sync_file->entry->kind == ENTRY_DIR ? S_IFDIR : S_IFREG,
                          sync->phase != SYNC_PHASE_OTHERS);
}

static int keep_scripts(struct sync *sync, const char *then_run, struct error *err)
{
    struct strlist names = { 0 };
    int result = 0;

    strlist_split(&names, then_run, "\n");
    for (size_t i = sync->first_script; result == 0 && i < sync->manifest.count; i++)
        if (strlist_has(&names, sync->manifest.items[i].path))
            result = rollback_store_add_script(&sync->store, &sync->manifest.items[i], NULL, err);
    strlist_free(&names);
    return result;
}

/* A change that cannot be kept for a rollback is still made, since a full disk must not keep a fix
 * from a node. */
static void keep_change(const struct sync_step *step, const struct coming_change *change)
{
    struct error err;
    json_t *facts;

    if (!rollback_store_is_on(&step->sync->store))
        return;
    facts = ctx_resource(step->ctx, step->resource)->facts;
    if (rollback_store_add(&step->sync->store, change, &err) < 0 ||
        keep_scripts(step->sync, change->then_run, &err) < 0) {
        ctx_report(step->ctx, step->resource, MESSAGE_WARNING, "it cannot be rolled back: %s",
                   err.text);
        json_put(facts, ROLLBACK_SUBJECT_KEY, json_false());
    } else if (!json_object_get(facts, ROLLBACK_SUBJECT_KEY)) {
        json_put(facts, ROLLBACK_SUBJECT_KEY, json_true());
    }
}

static void keep_old_file(const void *context, const struct strlist *memory)
{
    const struct sync_step *step = context;
    const struct sync_entry *file = step->file;

    keep_change(step, &(struct coming_change){ .path = file->install.path,
                                               .phase = file->phase,
                                               .install = &file->install,
                                               .then_run = file->entry->then_run,
                                               .memory = memory });
}

/* The runner mends a wrong label before any step of this stage is taken. */
static void keep_old_labels(struct script_ctx *ctx, struct sync *sync)
{
    FOR_EACH (file, &ctx->watched_files) {
        struct wrong_label wrong = { 0 };
        struct error left_to_the_runner;

        if (file_label_check(file->path, &wrong, &left_to_the_runner) > 0)
            keep_change(&(struct sync_step){ .ctx = ctx, .sync = sync, .resource = file->resource },
                        &(struct coming_change){ .path = file->path, .phase = sync->phase });
        wrong_label_free(&wrong);
    }
}

static void describe_changes(struct sync *sync)
{
    FOR_EACH (file, &sync->entries) {
        struct file_state after;

        if (!file->due || file->is_compared)
            continue;
        after = file_state_after(&file->install);
        file->diff =
            file_differ_describe(&sync->differ, file->install.path, &after,
                                 is_append_or_merge(file->entry) ? &file->append_merge.new : NULL);
        file->is_compared = true;
    }
}

static int observe_phase(struct script_ctx *ctx, struct sync *sync, enum sync_phase phase,
                         struct error *err)
{
    sync->phase = phase;
    owners_forget(&sync->installer.owners);
    FOR_EACH (sync_file, &sync->entries) {
        const struct manifest_entry *entry = sync_file->entry;

        sync_file->due = false;
        if (sync_file->ended || entry->kind >= ENTRY_RUN_CHANGED || sync_file->phase != phase ||
            observe_entry(sync, sync_file, err) == 0)
            continue;
        if (ctx->resources.count > 2 * SYNC_MOST_RESOURCES)
            return error_prefix(err, "%s", entry->path);
        sync_file->ended = true;
        ctx_report(ctx, entry->path, MESSAGE_FAILURE, "%s", err->text);
    }
    let_later_win(sync);
    watch_labels(ctx, sync);
    /* Outside the watchdog a failure here is harmless: each missing file is fetched again later. */
    if (!ctx_is_dry(ctx) && fill_cache(sync, err) < 0 && phase != SYNC_PHASE_OTHERS)
        return -1;
    if (rollback_store_is_on(&sync->store))
        keep_old_labels(ctx, sync);
    if (ctx->job->shows_diffs)
        describe_changes(sync);
    return 0;
}

static int observe_accounts(struct script_ctx *ctx, void *state, struct error *err)
{
    return observe_phase(ctx, state, SYNC_PHASE_ACCOUNTS, err);
}

static int observe_access(struct script_ctx *ctx, void *state, struct error *err)
{
    return observe_phase(ctx, state, SYNC_PHASE_ACCESS, err);
}

static int observe_others(struct script_ctx *ctx, void *state, struct error *err)
{
    return observe_phase(ctx, state, SYNC_PHASE_OTHERS, err);
}

static const char *action_for(const struct sync_entry *sync_file)
{
    if (is_append_or_merge(sync_file->entry))
        return sync_file->append_merge.action;
    if (sync_file->install.difference == DIFFERS_PERMISSIONS)
        return "set owner and mode";
    if (sync_file->entry->kind == ENTRY_DIR)
        return "make folder";
    return sync_file->install.difference == DIFFERS_MISSING ? "create" : "replace";
}

static char *identity_text(const struct file_permissions *identity)
{
    return xasprintf("%u:%u %04o", identity->owner, identity->group, identity->mode);
}

static void add_step(struct plan *steps, const struct sync_entry *sync_file, size_t index,
                     bool alone)
{
    const struct file_install *install = &sync_file->install;
    bool shows_identity = install->difference == DIFFERS_PERMISSIONS;
    char *from = identity_text(&install->now), *to = identity_text(&install->wanted);
    struct sync_change change = { index };

    if (alone || sync_file->phase != SYNC_PHASE_OTHERS)
        plan_add(steps, install->path, action_for(sync_file), shows_identity ? from : NULL,
                 shows_identity ? to : NULL, &change, sizeof(change))
            ->risky = sync_file->phase != SYNC_PHASE_OTHERS;
    else
        plan_add(steps, "files", action_for(sync_file), NULL, install->path, &change,
                 sizeof(change));
    free(from);
    free(to);
}

static void plan(const void *state, struct plan *steps)
{
    const struct sync *sync = state;
    size_t due = 0;

    FOR_EACH (sync_file, &sync->entries)
        due += sync_file->due;
    for (size_t i = 0; i < sync->entries.count; i++)
        if (sync->entries.items[i].due)
            add_step(steps, &sync->entries.items[i], i, due <= SYNC_MOST_RESOURCES);
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *steps)
{
    const struct sync *sync = state;

    for (size_t i = sync->entries.count; i-- > 0;) {
        const struct backup *backup = &sync->entries.items[i].backup;

        if (backup->is_saved && strlist_has(resources, backup->install.path))
            plan_add(steps, backup->install.path, "put back", NULL, NULL,
                     &(struct sync_change){ i, true }, sizeof(struct sync_change));
    }
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    const struct sync_change *change = step->change;
    struct sync *sync = state;
    struct sync_entry *sync_file = &sync->entries.items[change->sync_file];
    const struct manifest_entry *entry = sync_file->entry;
    const struct sync_step taken = {
        .ctx = ctx, .sync = sync, .file = sync_file, .resource = step->resource
    };
    const struct append_merge_hook hook = { .before_write = keep_old_file, .context = &taken };

    sync_file->is_written = false;
    if (change->restores)
        return backup_restore(&sync_file->backup, &sync->installer, err);
    if ((sync_file->phase != SYNC_PHASE_OTHERS &&
         backup_save(&sync_file->backup, &sync_file->install, err) < 0) ||
        (entry->then_run && sync_trigger(entry->then_run, err) < 0))
        return -1;
    if (!is_append_or_merge(entry))
        keep_old_file(&taken, NULL);
    if ((is_append_or_merge(entry)
             ? append_merge_apply(&sync_file->append_merge, &sync_file->install, &sync->installer,
                                  entry, &hook, err)
             : file_install_apply(&sync_file->install, &sync->installer, NULL, err)) < 0)
        return -1;
    sync_file->is_written = true;
    return 0;
}

/* By now every file has been read back and the watchdog has confirmed the changes. This records the
 * appended lines, sends the diffs, and removes large pre-seeded files from the cache. */
static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    struct sync *sync = state;

    FOR_EACH (sync_file, &sync->entries) {
        if (sync_file->is_written && is_append_or_merge(sync_file->entry) &&
            append_merge_remember(&sync_file->append_merge, sync_file->entry, err) < 0)
            return -1;
        if ((sync_file->is_written || (sync_file->due && ctx_is_dry(ctx))) &&
            file_differ_send(&sync->differ, sync_file->diff, err) < 0)
            return -1;
        if (sync_file->is_written && sync_file->entry->size > LARGEST_CACHED &&
            unlink(cache_path(&sync_file->entry->digest).text) < 0 && errno != ENOENT)
            ctx_report(ctx, sync_file->install.path, MESSAGE_WARNING,
                       "cannot remove the copy of this file from the cache");
        sync_file->is_written = false;
    }
    return VERIFY_DONE;
}

static const struct builtin_stage accounts_stage = { observe_accounts, plan, apply, plan_undo,
                                                     verify };
static const struct builtin_stage access_stage = { observe_access, plan, apply, plan_undo, verify };
static const struct builtin_stage others_stage = { observe_others, plan, apply, NULL, verify };
static const struct builtin_stage *const stages[] = { &accounts_stage, &access_stage, &others_stage,
                                                      &sync_scripts_stage, NULL };

const struct postscript postscript_syncfiles = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};
