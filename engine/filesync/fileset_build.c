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
    struct path_slot *slots, *by_path; /* a slot for each of the chosen */
    struct strlist after_change;       /* the scripts that could be tied to a file, sorted */
    struct strlist tied;
};

static void tie_script(struct fileset_builder *builder, const char *origin, struct item *item)
{
    char *script = builder->after_change.count ? xasprintf("%s" SYNC_POST_SUFFIX, origin) : NULL;

    if (script && !item->then_run && strlist_sorted_has(&builder->after_change, script)) {
        item->then_run = xstrdup(script);
        strlist_add(&builder->tied, script);
    }
    free(script);
}

static int amend(struct source_file *base, const struct source_file *part, struct error *err)
{
    if (base->item.kind != ITEM_FILE && base->item.kind != part->item.kind)
        return error_set(err, ERR_INPUT, "the synclist both amends %s and %s it", base->item.path,
                         base->item.kind == ITEM_FOLDER ? "makes a folder of" : "appends to");
    if (source_file_load(base, err) < 0)
        return -1;
    if (part->item.kind == ITEM_MERGE)
        lines_merge(&base->bytes, &part->bytes);
    else
        lines_append(&base->bytes, &part->bytes);
    source_file_rehash(base);
    return 0;
}

/* The key is the chosen one's path, which outlives the packing. */
static int add_file(struct fileset_builder *builder, const struct source_file *file,
                    struct error *err)
{
    const char *path = file->item.path;
    struct source_file *placed;
    struct path_slot *slot;

    HASH_FIND_STR(builder->by_path, path, slot);
    /* Whether "-> /tmp" is a folder, only the node knows; it lets the later win if it is not. */
    if (slot && file->item.inner &&
        !text_equal(file->item.inner, builder->files.items[slot->index].item.inner)) {
        HASH_DEL(builder->by_path, slot);
        slot = NULL;
    }
    if (!slot) {
        slot = &builder->slots[builder->files.count];
        slot->index = builder->files.count;
        HASH_ADD_KEYPTR(hh, builder->by_path, path, strlen(path), slot);
        placed = APPEND(&builder->files);
        *placed = source_file_copy(file);
    } else if (file->item.kind >= ITEM_APPEND) {
        placed = &builder->files.items[slot->index];
        if (amend(placed, file, err) < 0)
            return -1;
    } else {
        placed = &builder->files.items[slot->index];
        source_file_free(placed);
        *placed = source_file_copy(file);
    }
    if (file->source)
        tie_script(builder, file->source, &placed->item);
    return 0;
}

/* A script that is listed twice, or in both sections, runs once. */
static void add_scripts(struct fileset_builder *builder, const struct chosen_files *chosen)
{
    struct strlist always = { 0 };
    struct path_slot *added = NULL;

    FOR_EACH (file, chosen)
        if ((*file)->item.kind == ITEM_RUN_ALWAYS)
            strlist_add(&always, (*file)->item.path);
    strlist_sort(&always);
    strlist_sort(&builder->tied);
    FOR_EACH (file, chosen) {
        const struct item *item = &(*file)->item;
        struct path_slot *slot;

        if (item->kind != ITEM_RUN_ALWAYS &&
            (item->kind != ITEM_RUN_CHANGED || !strlist_sorted_has(&builder->tied, item->path) ||
             strlist_sorted_has(&always, item->path)))
            continue;
        HASH_FIND_STR(added, item->path, slot);
        if (slot)
            continue;
        slot = &builder->slots[builder->files.count];
        HASH_ADD_KEYPTR(hh, added, item->path, strlen(item->path), slot);
        *APPEND(&builder->files) = source_file_copy(*file);
    }
    HASH_CLEAR(hh, added);
    strlist_free(&always);
}

/* Whole files come first, wherever their lines stand. */
static int add_all(struct fileset_builder *builder, const struct chosen_files *chosen,
                   struct error *err)
{
    FOR_EACH (file, chosen)
        if ((*file)->item.kind == ITEM_RUN_CHANGED)
            strlist_add(&builder->after_change, (*file)->item.path);
    strlist_sort(&builder->after_change);
    FOR_EACH (file, chosen)
        if ((*file)->item.kind < ITEM_APPEND && add_file(builder, *file, err) < 0)
            return -1;
    FOR_EACH (file, chosen)
        if (((*file)->item.kind == ITEM_APPEND || (*file)->item.kind == ITEM_MERGE) &&
            add_file(builder, *file, err) < 0)
            return -1;
    add_scripts(builder, chosen);
    return 0;
}

/* The folders among the chosen, and those above any of them; sorted. */
static void list_folders(const struct chosen_files *chosen, struct strlist *folders)
{
    const char *last = "";

    FOR_EACH (file, chosen) {
        const struct item *item = &(*file)->item;

        if (item->kind > ITEM_FOLDER)
            continue;
        for (const char *slash = item->path; (slash = strchr(slash, '/')); slash++)
            if (strncmp(item->path, last, (size_t)(slash - item->path) + 1) != 0)
                strlist_add_owned(folders, xstrndup(item->path, (size_t)(slash - item->path)));
        if (item->kind == ITEM_FOLDER)
            strlist_add(folders, item->path);
        last = item->path;
    }
    strlist_sort(folders);
}

/* A target that another line makes a folder is one, even before the node has it. */
static void settle_targets(struct source_files *files, const struct chosen_files *chosen)
{
    struct strlist folders = { 0 };

    list_folders(chosen, &folders);
    FOR_EACH (file, files) {
        struct item *item = &file->item;
        char *target = item->path;

        if (!item->inner || !strlist_sorted_has(&folders, target))
            continue;
        item->path = xasprintf("%s/%s", target, item->inner);
        free(target);
        free(item->inner);
        item->inner = NULL;
    }
    strlist_free(&folders);
}

struct fileset *fileset_build(const struct chosen_files *chosen, struct error *err)
{
    struct fileset_builder builder = { .slots =
                                           xcalloc(chosen->count + 1, sizeof(struct path_slot)) };
    struct fileset *fileset = NULL;

    if (chosen->count > MANIFEST_ITEM_LIMIT) {
        error_format(err, ERR_LIMIT, "there are over %d files in its synclists",
                     MANIFEST_ITEM_LIMIT);
    } else if (add_all(&builder, chosen, err) == 0) {
        settle_targets(&builder.files, chosen);
        fileset = fileset_create(&builder.files);
    }

    HASH_CLEAR(hh, builder.by_path);
    free(builder.slots);
    source_files_free(&builder.files);
    strlist_free(&builder.after_change);
    strlist_free(&builder.tied);
    return fileset;
}
