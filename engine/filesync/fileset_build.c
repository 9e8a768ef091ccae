#include "engine/filesync/fileset_build.h"

#include <string.h>

#include "common/content/lines.h"
#include "common/hash.h"
#include "common/text.h"

struct path_slot {
    size_t index;
    UT_hash_handle hh;
};

/* A source that scripts depend on. */
struct trigger {
    char *source;
    struct strlist after_change; /* its EXECUTE scripts */
    bool is_chosen;
    UT_hash_handle hh;
};

struct fileset_builder {
    struct source_files files;
    struct path_slot *slots, *by_path; /* one slot per chosen file */
    struct trigger *triggers;
};

char *fileset_script_trigger(enum manifest_entry_kind kind, const char *script)
{
    const char *name = basename(script), *end = name + strlen(name);

    for (const char *at = name; kind == ENTRY_RUN_CHANGED && (at = strstr(at, ".post")); at++)
        end = at > name ? at : end;
    return xstrndup(script, (size_t)(end - script));
}

static struct trigger *trigger_of(struct fileset_builder *builder,
                                  const struct manifest_entry *script)
{
    char *source = fileset_script_trigger(script->kind, script->path);
    struct trigger *trigger;

    HASH_FIND_STR(builder->triggers, source, trigger);
    if (trigger) {
        free(source);
        return trigger;
    }
    trigger = xcalloc(1, sizeof(*trigger));
    trigger->source = source;
    HASH_ADD_KEYPTR(hh, builder->triggers, source, strlen(source), trigger);
    return trigger;
}

static void triggers_free(struct trigger **triggers)
{
    struct trigger *next = *triggers;

    HASH_CLEAR(hh, *triggers);
    while (next) {
        struct trigger *trigger = next;

        next = trigger->hh.next;
        strlist_free(&trigger->after_change);
        free(trigger->source);
        free(trigger);
    }
}

static void tie_scripts(struct fileset_builder *builder, const char *source,
                        struct manifest_entry *entry)
{
    struct strlist scripts = { 0 };
    struct trigger *trigger;

    HASH_FIND_STR(builder->triggers, source, trigger);
    if (!trigger)
        return;
    trigger->is_chosen = true;
    strlist_split(&scripts, entry->then_run, "\n");
    strlist_add_all(&scripts, &trigger->after_change);
    strlist_drop_repeats(&scripts);
    free(entry->then_run);
    entry->then_run = scripts.count ? strlist_join(&scripts, "\n") : NULL;
    strlist_free(&scripts);
}

static int amend(struct source_file *base, const struct source_file *part, struct error *err)
{
    if (base->entry.kind != ENTRY_FILE && base->entry.kind != part->entry.kind)
        return error_set(err, ERR_INPUT, "the synclist both appends or merges into %s and %s it",
                         base->entry.path,
                         base->entry.kind == ENTRY_DIR ? "makes a directory of" : "appends to");
    if (source_file_load(base, err) < 0)
        return -1;
    if (part->entry.kind == ENTRY_MERGE)
        lines_merge(&base->bytes, &part->bytes);
    else
        lines_append(&base->bytes, &part->bytes);
    source_file_rehash(base);
    return 0;
}

/* Adds one file, or replaces or amends an earlier one with the same path. The hash key is the
 * chosen file's own path, which outlives the builder. */
static int add_file(struct fileset_builder *builder, const struct source_file *file,
                    struct error *err)
{
    const char *path = file->entry.path;
    struct source_file *placed;
    struct path_slot *slot;

    HASH_FIND_STR(builder->by_path, path, slot);
    /* Only the node knows whether a target such as "-> /tmp" is a directory, so keep both files. If
     * it is not one, the node lets the later file win. */
    if (slot && file->entry.inner &&
        !text_equal(file->entry.inner, builder->files.items[slot->index].entry.inner)) {
        HASH_DEL(builder->by_path, slot);
        slot = NULL;
    }
    if (!slot) {
        slot = &builder->slots[builder->files.count];
        slot->index = builder->files.count;
        HASH_ADD_KEYPTR(hh, builder->by_path, path, strlen(path), slot);
        placed = APPEND(&builder->files);
        *placed = source_file_copy(file);
    } else if (file->entry.kind >= ENTRY_APPEND) {
        placed = &builder->files.items[slot->index];
        if (amend(placed, file, err) < 0)
            return -1;
    } else {
        placed = &builder->files.items[slot->index];
        source_file_free(placed);
        *placed = source_file_copy(file);
    }
    if (file->source)
        tie_scripts(builder, file->source, &placed->entry);
    return 0;
}

/* A script that is listed twice, or in both sections, runs once. */
static void add_scripts(struct fileset_builder *builder, const struct chosen_files *chosen)
{
    struct strlist always = { 0 };
    struct path_slot *added = NULL;

    FOR_EACH (file, chosen)
        if ((*file)->entry.kind == ENTRY_RUN_ALWAYS &&
            trigger_of(builder, &(*file)->entry)->is_chosen)
            strlist_add(&always, (*file)->entry.path);
    strlist_sort(&always);
    FOR_EACH (file, chosen) {
        const struct manifest_entry *entry = &(*file)->entry;
        struct path_slot *slot;

        if (entry->kind < ENTRY_RUN_CHANGED || !trigger_of(builder, entry)->is_chosen ||
            (entry->kind == ENTRY_RUN_CHANGED && strlist_sorted_has(&always, entry->path)))
            continue;
        HASH_FIND_STR(added, entry->path, slot);
        if (slot)
            continue;
        slot = &builder->slots[builder->files.count];
        HASH_ADD_KEYPTR(hh, added, entry->path, strlen(entry->path), slot);
        *APPEND(&builder->files) = source_file_copy(*file);
    }
    HASH_CLEAR(hh, added);
    strlist_free(&always);
}

/* Adds whole files first, then APPEND and MERGE content, then scripts, whatever the order of the
 * lines in the synclist. */
static int add_all(struct fileset_builder *builder, const struct chosen_files *chosen,
                   struct error *err)
{
    FOR_EACH (file, chosen) {
        const struct manifest_entry *entry = &(*file)->entry;
        struct trigger *trigger =
            entry->kind >= ENTRY_RUN_CHANGED ? trigger_of(builder, entry) : NULL;

        if (entry->kind == ENTRY_RUN_CHANGED)
            strlist_add(&trigger->after_change, entry->path);
    }
    FOR_EACH (file, chosen)
        if ((*file)->entry.kind < ENTRY_APPEND && add_file(builder, *file, err) < 0)
            return -1;
    FOR_EACH (file, chosen)
        if (((*file)->entry.kind == ENTRY_APPEND || (*file)->entry.kind == ENTRY_MERGE) &&
            add_file(builder, *file, err) < 0)
            return -1;
    add_scripts(builder, chosen);
    return 0;
}

/* Lists, sorted, the chosen directories and the parent directories of everything chosen. */
static void list_dirs(const struct chosen_files *chosen, struct strlist *dirs)
{
    const char *last = "";

    FOR_EACH (file, chosen) {
        const struct manifest_entry *entry = &(*file)->entry;

        if (entry->kind > ENTRY_DIR)
            continue;
        for (const char *slash = entry->path; (slash = strchr(slash, '/')); slash++)
            if (strncmp(entry->path, last, (size_t)(slash - entry->path) + 1) != 0)
                strlist_add_owned(dirs, xstrndup(entry->path, (size_t)(slash - entry->path)));
        if (entry->kind == ENTRY_DIR)
            strlist_add(dirs, entry->path);
        last = entry->path;
    }
    strlist_sort(dirs);
}

/* If another line makes a file's target a directory, puts the file inside that directory, even if
 * the node does not have it yet. */
static void resolve_dir_targets(struct source_files *files, const struct chosen_files *chosen)
{
    struct strlist dirs = { 0 };

    list_dirs(chosen, &dirs);
    FOR_EACH (file, files) {
        struct manifest_entry *entry = &file->entry;
        char *target = entry->path;

        if (!entry->inner || !strlist_sorted_has(&dirs, target))
            continue;
        entry->path = xasprintf("%s/%s", target, entry->inner);
        free(target);
        free(entry->inner);
        entry->inner = NULL;
    }
    strlist_free(&dirs);
}

struct fileset *fileset_build(const struct chosen_files *chosen, struct error *err)
{
    struct fileset_builder builder = { .slots =
                                           xcalloc(chosen->count + 1, sizeof(struct path_slot)) };
    struct fileset *fileset = NULL;

    if (chosen->count > MANIFEST_ENTRY_LIMIT) {
        error_format(err, ERR_LIMIT, "there are over %d files in the node's synclists",
                     MANIFEST_ENTRY_LIMIT);
    } else if (add_all(&builder, chosen, err) == 0) {
        resolve_dir_targets(&builder.files, chosen);
        fileset = fileset_create(&builder.files);
    }

    HASH_CLEAR(hh, builder.by_path);
    free(builder.slots);
    source_files_free(&builder.files);
    triggers_free(&builder.triggers);
    return fileset;
}
