#include "postscripts/files/sync.h"

#include <string.h>

#include "common/content/lines.h"
#include "postscripts/cache/uses.h"

enum {
    CACHED_BYTES = 64 << 20, /* the rest goes straight to its place, and takes room only once */
    LARGEST_CACHED = 16 << 20,
    MOST_SUBJECTS = 1000, /* beyond, files are reported together, and the first failure ends it */
};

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

static int prepare(struct run *run, void **state, struct error *err)
{
    struct sync *sync = xcalloc(1, sizeof(*sync));
    const struct digest *digest = &run->script->content;

    *state = sync;
    if (run->words->count > 1)
        return error_set(err, ERR_USAGE, "unknown argument '%.100s'", run->words->items[1]);
    if (!digest_is_set(digest)) {
        run_say(run, "nothing to do: files come from the image's synclists, by updatenode -F");
        return 0;
    }
    placer_init(&sync->placer, run, true);
    if (cache_read_manifest(run, digest, &sync->manifest, err) < 0)
        return -1;
    FOR_EACH (item, &sync->manifest)
        APPEND(&sync->entries)->item = item;
    return uses_keep_manifest(run->words->items[0], digest, &sync->manifest, err);
}

static void release(void *state)
{
    struct sync *sync = state;

    FOR_EACH (entry, &sync->entries) {
        placement_free(&entry->placement);
        amendment_free(&entry->amendment);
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
    bool dry = run_is_dry(sync->placer.run), amends = item_is_amendment(item);

    if ((amends ? amendment_observe(&entry->amendment, &entry->placement, &sync->placer, item, err)
                : placement_observe(&entry->placement, &sync->placer, item, err)) < 0)
        return -1;
    entry->due = entry->placement.difference != DIFFERS_NOT;
    if (dry && entry->due && item->then_run)
        strlist_add_once(&sync->would_trigger, item->then_run);
    return amends && !dry && !entry->due ? amendment_remember(&entry->amendment, item, err) : 0;
}

static int observe_some(struct run *run, struct sync *sync, bool accounts, struct error *err)
{
    sync->filled = false;
    owners_forget(&sync->placer.owners);
    FOR_EACH (entry, &sync->entries) {
        const struct item *item = entry->item;

        entry->due = false;
        if (entry->ended || item->kind >= ITEM_RUN_CHANGED ||
            (lines_account_fields(item->path) > 0) != accounts ||
            observe_entry(sync, entry, err) == 0)
            continue;
        if (run->subjects.count > 2 * MOST_SUBJECTS)
            return error_prefix(err, "%s", item->path);
        entry->ended = true;
        run_find(run, item->path, FINDING_FAILURE, "%s", err->text);
    }
    let_later_win(sync);
    return 0;
}

/* These come first, since they name the owners of the others. */
static int observe_accounts(struct run *run, void *state, struct error *err)
{
    return observe_some(run, state, true, err);
}

static int observe_files(struct run *run, void *state, struct error *err)
{
    return observe_some(run, state, false, err);
}

static const char *action_for(const struct sync_entry *entry)
{
    if (item_is_amendment(entry->item))
        return entry->item->kind == ITEM_MERGE ? "merge entries" : "append lines";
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
    bool shows_identity = alone && placement->difference == DIFFERS_IDENTITY;
    char *from = identity_text(&placement->now), *to = identity_text(&placement->wanted);

    plan_add(steps, alone ? placement->path : "files", action_for(entry),
             shows_identity ? from : NULL,
             shows_identity ? to
             : alone        ? NULL
                            : placement->path,
             &index, sizeof(index));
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
            add_step(steps, &sync->entries.items[i], i, due <= MOST_SUBJECTS);
}

/* One request serves all small files. What it fails to bring is asked for file by file. */
static void fill_cache(struct sync *sync)
{
    struct digests wanted = { 0 };
    struct error left_to_each;
    off_t bytes = 0;

    FOR_EACH (entry, &sync->entries) {
        const struct item *item = entry->item;

        if (item->kind != ITEM_FILE || item->size > LARGEST_CACHED)
            continue;
        bytes += item->size;
        if (bytes <= CACHED_BYTES && entry->due && placement_needs_content(&entry->placement))
            *APPEND(&wanted) = item->digest;
    }
    (void)cache_fill(sync->placer.run, &wanted, &left_to_each);
    free(wanted.items);
    sync->filled = true;
}

static int apply(struct run *run, void *state, const struct step *step, struct error *err)
{
    struct sync *sync = state;
    struct sync_entry *entry = &sync->entries.items[*(const size_t *)step->change];
    const struct item *item = entry->item;

    (void)run;
    if (!sync->filled)
        fill_cache(sync);
    if (item->then_run && sync_trigger(item->then_run, err) < 0)
        return -1;
    if (item_is_amendment(item))
        return amendment_apply(&entry->amendment, &entry->placement, &sync->placer, item, err);
    return placement_apply(&entry->placement, &sync->placer, NULL, err);
}

static int verify(struct run *run, void *state, struct error *err)
{
    (void)run, (void)state, (void)err;
    return VERIFY_DONE; /* the empty plan has read every file back */
}

static const struct stage accounts_stage = { observe_accounts, plan, apply, NULL, verify };
static const struct stage files_stage = { observe_files, plan, apply, NULL, verify };
static const struct stage *const stages[] = { &accounts_stage, &files_stage, &sync_scripts_stage,
                                              NULL };

const struct postscript postscript_syncfiles = {
    .name = "syncfiles",
    .summary = "copy the files of the image's synclists",
    .usage = "\n",
    .prepare = prepare,
    .release = release,
    .stages = stages,
};
