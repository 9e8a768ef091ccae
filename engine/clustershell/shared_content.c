#include "engine/clustershell/shared_content.h"

static void add_fileset(struct manifest *items, const struct fileset *fileset)
{
    if (!fileset)
        return;
    *APPEND(items) = (struct manifest_entry){ ENTRY_RUN_ALWAYS, xstrdup("/"),
                                              .digest = fileset_digest(fileset) };
    FOR_EACH (file, fileset_files(fileset))
        if (manifest_entry_has_content(&file->entry))
            *APPEND(items) = manifest_entry_copy(&file->entry);
}

static void keep_common(struct manifest *items, const struct node_task *other)
{
    size_t kept = 0;

    FOR_EACH (entry, items) {
        if (fileset_find(other->tree, &entry->digest) || fileset_find(other->files, &entry->digest))
            items->items[kept++] = *entry;
        else
            manifest_entry_free(entry);
    }
    items->count = kept;
}

/* ClusterShell's ssh cannot tell whether a diskless node is proven, so it carries no synced files
 * to one. */
static bool may_send_files(const struct targets *targets, const bool *chosen)
{
    for (size_t i = 0; i < targets->nodes.count; i++) {
        const struct diskless_keys *keys = &targets->items[i].diskless;

        if (chosen[i] && (keys->is_diskless || keys->shown.count || keys->revoked.count))
            return false;
    }
    return true;
}

void shared_content_find(struct shared_content *shared, const struct rollout *rollout, bool *chosen)
{
    struct node_task last = { 0 };
    struct error fails_in_the_run;
    bool sends_files = may_send_files(rollout->targets, chosen);

    *shared = (struct shared_content){ 0 };
    for (size_t i = 0; i < rollout->targets->nodes.count; i++) {
        struct node_task next = { 0 };

        if (!chosen[i])
            continue;
        if (targets_init_task(rollout->targets, i, &next, &fails_in_the_run) < 0 ||
            rollout->fill(rollout->context, i, &next, &fails_in_the_run) < 0) {
            chosen[i] = false;
            node_task_free(&next);
        } else if (!shared->sample.job.node) {
            shared->sample = next;
            add_fileset(&shared->items, next.tree);
            if (sends_files)
                add_fileset(&shared->items, next.files);
        } else {
            if (!last.job.node || next.tree != last.tree || next.files != last.files)
                keep_common(&shared->items, &next);
            node_task_free(&last);
            last = next;
        }
    }
    node_task_free(&last);
}

uint64_t shared_content_size(const struct shared_content *shared)
{
    uint64_t size = 0;

    FOR_EACH (entry, &shared->items)
        size += (uint64_t)entry->size;
    return size;
}

void shared_content_free(struct shared_content *shared)
{
    node_task_free(&shared->sample);
    manifest_free(&shared->items);
}
