#include "engine/filesync/fileset_build.h"

#include <string.h>

#include "common/content/lines.h"
#include "common/hash.h"
#include "common/text.h"

struct path_slot {
    size_t index;
    UT_hash_handle hh;
};

struct fileset_builder {
    struct source_files files;
    struct path_slot *slots, *by_path; /* one slot per chosen file */
    struct strlist after_change;       /* the EXECUTE scripts, sorted */
    struct strlist tied;
};

static void tie_script(struct fileset_builder *builder, const char *origin,
                       struct manifest_entry *entry)
{
    char *script = builder->after_change.count ? xasprintf("%s" SYNC_POST_SUFFIX, origin) : NULL;

    if (script && !entry->then_run && strlist_sorted_has(&builder->after_change, script)) {
        entry->then_run = xstrdup(script);
        strlist_add(&builder->tied, script);
    }
    free(script);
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
        tie_script(builder, file->source, &placed->entry);
    return 0;
}

/* A script that is listed twice, or in both sections, runs once. */
static void add_scripts(struct fileset_builder *builder, const struct chosen_files *chosen)
{
    struct strlist always = { 0 };
    struct path_slot *added = NULL;

    FOR_EACH (file, chosen)
        if ((*file)->entry.kind == ENTRY_RUN_ALWAYS)
            strlist_add(&always, (*file)->entry.path);
    strlist_sort(&always);
    strlist_sort(&builder->tied);
    FOR_EACH (file, chosen) {
        const struct manifest_entry *entry = &(*file)->entry;
        struct path_slot *slot;

        if (entry->kind != ENTRY_RUN_ALWAYS &&
            (entry->kind != ENTRY_RUN_CHANGED || !strlist_sorted_has(&builder->tied, entry->path) ||
             strlist_sorted_has(&always, entry->path)))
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
    FOR_EACH (file, chosen)
        if ((*file)->entry.kind == ENTRY_RUN_CHANGED)
            strlist_add(&builder->after_change, (*file)->entry.path);
    strlist_sort(&builder->after_change);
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
    strlist_free(&builder.after_change);
    strlist_free(&builder.tied);
    return fileset;
}
