#include "postscripts/files/sync.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "common/content/lines.h"
#include "postscripts/cache/uses.h"

enum {
    CACHED_BYTES = 64 << 20, /* the rest goes straight to its place, and takes room only once */
    LARGEST_CACHED = 16 << 20,
    MOST_RESOURCES = 1000, /* beyond, files are reported together, and the first failure ends it */
};

/* A step's description. */
struct change {
    size_t entry;
    bool restores;
};

static enum sync_turn turn_of_path(const char *path)
{
    static const char *const access[] = {
        "/root",         "/root/.bashrc",   "*/.ssh",           "*/.ssh/*",
        "/etc/ssh",      "/etc/ssh/*",      "/etc/pam.d/*",     "/etc/security/*",
        "/etc/sudoers*", "/etc/hosts.deny", "/etc/hosts.allow", "/etc/nsswitch.conf",
    };

    for (size_t i = 0; i < ARRAY_LENGTH(access); i++)
        if (fnmatch(access[i], path, 0) == 0)
            return TURN_ACCESS;
    return lines_account_fields(path) ? TURN_ACCOUNTS : TURN_OTHERS;
}

static enum sync_turn turn_of(const struct item *item)
{
    char *inside = item->inner ? xasprintf("%s/%s", item->path, item->inner) : NULL;
    enum sync_turn turn = turn_of_path(item->path), other = inside ? turn_of_path(inside) : turn;

    free(inside);
    return turn < other ? turn : other;
}

static int compare_entries(const void *a, const void *b)
{
    const struct sync_entry *const *left = a, *const *right = b;
    int order = strcmp((*left)->placement.path, (*right)->placement.path);

    return order ? order : *left < *right ? -1 : 1;
}

/* Only here is it known whether a target is a folder, and so whether two files are for one path. */
static void let_later_win(struct sync *sync)
{
    struct {
        struct sync_entry **items;
        size_t count;
    } sorted = { 0 };

    FOR_EACH (entry, &sync->entries)
        if (entry->placement.path && !entry->ended)
            *APPEND(&sorted) = entry;
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof(struct sync_entry *), compare_entries);
    for (size_t i = 1; i < sorted.count; i++) {
        struct sync_entry *earlier = sorted.items[i - 1];

        if (strcmp(earlier->placement.path, sorted.items[i]->placement.path) == 0) {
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
    if (ctx_refuse_arguments(ctx, err) < 0)
        return -1;
    if (!digest_is_set(digest)) {
        ctx_log(ctx, "nothing to do: files come from the image's synclists, by updatenode -F");
        return 0;
    }
    placer_init(&sync->placer, ctx, true);
    if (cache_read_manifest(ctx, digest, &sync->manifest, err) < 0)
        return -1;
    FOR_EACH (item, &sync->manifest)
        *APPEND(&sync->entries) = (struct sync_entry){ item, turn_of(item) };
    return uses_keep_manifest(ctx->words->items[0], digest, &sync->manifest, err);
}

static void release(void *state)
{
    struct sync *sync = state;

    FOR_EACH (entry, &sync->entries) {
        placement_free(&entry->placement);
        amendment_free(&entry->amendment);
        former_free(&entry->former);
    }
    free(sync->entries.items);
    strlist_free(&sync->would_trigger);
    placer_free(&sync->placer);
    manifest_free(&sync->manifest);
    free(sync);
}

static int observe_entry(struct sync *sync, struct sync_entry *entry, struct error *err)
{
    const struct item *item = entry->item;
    bool dry = ctx_is_dry(sync->placer.ctx), amends = item_is_amendment(item);

    if ((amends ? amendment_observe(&entry->amendment, &entry->placement, &sync->placer, item, err)
                : placement_observe(&entry->placement, &sync->placer, item, err)) < 0)
        return -1;
    entry->due = entry->placement.difference != DIFFERS_NOT;
    if (dry && entry->due && item->then_run)
        strlist_add_once(&sync->would_trigger, item->then_run);
    return 0;
}

/* Under the watchdog there is no connection, so there all must be cached first. */
static int fill_cache(struct sync *sync, struct error *err)
{
    struct digests wanted = { 0 };
    off_t bytes = 0;
    int result;

    FOR_EACH (entry, &sync->entries) {
        const struct item *item = entry->item;
        bool fits = item->size <= LARGEST_CACHED && bytes + item->size <= CACHED_BYTES;

        bytes += fits ? item->size : 0;
        if (item->kind == ITEM_FILE && (fits || sync->turn != TURN_OTHERS) && entry->due &&
            placement_needs_content(&entry->placement))
            *APPEND(&wanted) = item->digest;
    }
    result = cache_fill(sync->placer.ctx, &wanted, err);
    free(wanted.items);
    return result;
}

static int observe_turn(struct script_ctx *ctx, struct sync *sync, enum sync_turn turn,
                        struct error *err)
{
    sync->turn = turn;
    owners_forget(&sync->placer.owners);
    FOR_EACH (entry, &sync->entries) {
        const struct item *item = entry->item;

        entry->due = false;
        if (entry->ended || item->kind >= ITEM_RUN_CHANGED || entry->turn != turn ||
            observe_entry(sync, entry, err) == 0)
            continue;
        if (ctx->resources.count > 2 * MOST_RESOURCES)
            return error_prefix(err, "%s", item->path);
        entry->ended = true;
        ctx_report(ctx, item->path, MESSAGE_FAILURE, "%s", err->text);
    }
    let_later_win(sync);
    /* One request serves all small files. What it fails to bring is asked for file by file. */
    return !ctx_is_dry(ctx) && fill_cache(sync, err) < 0 && turn != TURN_OTHERS ? -1 : 0;
}

static int observe_accounts(struct script_ctx *ctx, void *state, struct error *err)
{
    return observe_turn(ctx, state, TURN_ACCOUNTS, err);
}

static int observe_access(struct script_ctx *ctx, void *state, struct error *err)
{
    return observe_turn(ctx, state, TURN_ACCESS, err);
}

static int observe_others(struct script_ctx *ctx, void *state, struct error *err)
{
    return observe_turn(ctx, state, TURN_OTHERS, err);
}

static const char *action_for(const struct sync_entry *entry)
{
    if (item_is_amendment(entry->item))
        return entry->amendment.action;
    if (entry->placement.difference == DIFFERS_IDENTITY)
        return "set owner and mode";
    if (entry->item->kind == ITEM_FOLDER)
        return "make folder";
    return entry->placement.difference == DIFFERS_MISSING ? "create" : "replace";
}

static char *identity_text(const struct identity *identity)
{
    return xasprintf("%u:%u %04o", identity->owner, identity->group, identity->mode);
}

static void add_step(struct plan *steps, const struct sync_entry *entry, size_t index, bool alone)
{
    const struct placement *placement = &entry->placement;
    bool shows_identity = placement->difference == DIFFERS_IDENTITY;
    char *from = identity_text(&placement->now), *to = identity_text(&placement->wanted);
    struct change change = { index };

    if (alone || entry->turn != TURN_OTHERS)
        plan_add(steps, placement->path, action_for(entry), shows_identity ? from : NULL,
                 shows_identity ? to : NULL, &change, sizeof(change))
            ->risky = entry->turn != TURN_OTHERS;
    else
        plan_add(steps, "files", action_for(entry), NULL, placement->path, &change, sizeof(change));
    free(from);
    free(to);
}

static void plan(const void *state, struct plan *steps)
{
    const struct sync *sync = state;
    size_t due = 0;

    FOR_EACH (entry, &sync->entries)
        due += entry->due;
    for (size_t i = 0; i < sync->entries.count; i++)
        if (sync->entries.items[i].due)
            add_step(steps, &sync->entries.items[i], i, due <= MOST_RESOURCES);
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *steps)
{
    const struct sync *sync = state;

    for (size_t i = sync->entries.count; i-- > 0;) {
        const struct former *former = &sync->entries.items[i].former;

        if (former->is_saved && strlist_has(resources, former->placement.path))
            plan_add(steps, former->placement.path, "put back", NULL, NULL,
                     &(struct change){ i, true }, sizeof(struct change));
    }
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    const struct change *change = step->change;
    struct sync *sync = state;
    struct sync_entry *entry = &sync->entries.items[change->entry];
    const struct item *item = entry->item;

    (void)ctx;
    entry->is_written = false;
    if (change->restores)
        return former_restore(&entry->former, &sync->placer, err);
    if ((entry->turn != TURN_OTHERS && former_save(&entry->former, &entry->placement, err) < 0) ||
        (item->then_run && sync_trigger(item->then_run, err) < 0) ||
        (item_is_amendment(item)
             ? amendment_apply(&entry->amendment, &entry->placement, &sync->placer, item, err)
             : placement_apply(&entry->placement, &sync->placer, NULL, err)) < 0)
        return -1;
    entry->is_written = true;
    return 0;
}

/* The empty plan has read every file back, and the watchdog has let the changes stand.
 * A large file that was staged in the cache has served its purpose. */
static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    struct sync *sync = state;

    FOR_EACH (entry, &sync->entries) {
        if (entry->is_written && item_is_amendment(entry->item) &&
            amendment_remember(&entry->amendment, entry->item, err) < 0)
            return -1;
        if (entry->is_written && entry->item->size > LARGEST_CACHED &&
            unlink(cache_path(&entry->item->digest).text) < 0 && errno != ENOENT)
            ctx_report(ctx, entry->placement.path, MESSAGE_WARNING, "its copy stays in the cache");
        entry->is_written = false;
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
    .name = "syncfiles",
    .summary = "copy the files of the image's synclists",
    .usage = "\n",
    .prepare = prepare,
    .release = release,
    .stages = stages,
};
