#include "engine/content/packing.h"

#include <string.h>

#include "common/content/lines.h"
#include "common/hash.h"
#include "common/text.h"

struct path_slot {
    size_t index;
    UT_hash_handle hh;
};

struct packing {
    struct cargoes cargoes;
    struct path_slot *slots, *by_path; /* a slot for each of the chosen */
    struct strlist after_change;       /* the scripts that could be tied to a file, sorted */
    struct strlist tied;
};

static void tie_script(struct packing *packing, const char *origin, struct item *item)
{
    char *script =
        packing->after_change.count ? xasprintf("%s" PACKING_AFTER_CHANGE, origin) : NULL;

    if (script && !item->then_run && strlist_sorted_has(&packing->after_change, script)) {
        item->then_run = xstrdup(script);
        strlist_add(&packing->tied, script);
    }
    free(script);
}

static int amend(struct cargo *base, const struct cargo *part, struct error *err)
{
    if (base->item.kind != ITEM_FILE && base->item.kind != part->item.kind)
        return error_set(err, ERR_INPUT, "the synclist both amends %s and %s it", base->item.path,
                         base->item.kind == ITEM_FOLDER ? "makes a folder of" : "appends to");
    if (cargo_open(base, err) < 0)
        return -1;
    if (part->item.kind == ITEM_MERGE)
        lines_merge(&base->bytes, &part->bytes);
    else
        lines_append(&base->bytes, &part->bytes);
    cargo_seal(base);
    return 0;
}

/* The key is the chosen one's path, which outlives the packing. */
static int add_file(struct packing *packing, const struct cargo *cargo, struct error *err)
{
    const char *path = cargo->item.path;
    struct cargo *placed;
    struct path_slot *slot;

    HASH_FIND_STR(packing->by_path, path, slot);
    /* Whether "-> /tmp" is a folder, only the node knows; it lets the later win if it is not. */
    if (slot && cargo->item.inner &&
        !text_equal(cargo->item.inner, packing->cargoes.items[slot->index].item.inner)) {
        HASH_DEL(packing->by_path, slot);
        slot = NULL;
    }
    if (!slot) {
        slot = &packing->slots[packing->cargoes.count];
        slot->index = packing->cargoes.count;
        HASH_ADD_KEYPTR(hh, packing->by_path, path, strlen(path), slot);
        placed = APPEND(&packing->cargoes);
        *placed = cargo_copy(cargo);
    } else if (cargo->item.kind >= ITEM_APPEND) {
        placed = &packing->cargoes.items[slot->index];
        if (amend(placed, cargo, err) < 0)
            return -1;
    } else {
        placed = &packing->cargoes.items[slot->index];
        cargo_free(placed);
        *placed = cargo_copy(cargo);
    }
    if (cargo->source)
        tie_script(packing, cargo->source, &placed->item);
    return 0;
}

/* A script that is listed twice, or in both sections, runs once. */
static void add_scripts(struct packing *packing, const struct chosen_cargoes *chosen)
{
    struct strlist always = { 0 };
    struct path_slot *added = NULL;

    FOR_EACH (cargo, chosen)
        if ((*cargo)->item.kind == ITEM_RUN_ALWAYS)
            strlist_add(&always, (*cargo)->item.path);
    strlist_sort(&always);
    strlist_sort(&packing->tied);
    FOR_EACH (cargo, chosen) {
        const struct item *item = &(*cargo)->item;
        struct path_slot *slot;

        if (item->kind != ITEM_RUN_ALWAYS &&
            (item->kind != ITEM_RUN_CHANGED || !strlist_sorted_has(&packing->tied, item->path) ||
             strlist_sorted_has(&always, item->path)))
            continue;
        HASH_FIND_STR(added, item->path, slot);
        if (slot)
            continue;
        slot = &packing->slots[packing->cargoes.count];
        HASH_ADD_KEYPTR(hh, added, item->path, strlen(item->path), slot);
        *APPEND(&packing->cargoes) = cargo_copy(*cargo);
    }
    HASH_CLEAR(hh, added);
    strlist_free(&always);
}

/* Whole files come first, wherever their lines stand. */
static int add_all(struct packing *packing, const struct chosen_cargoes *chosen, struct error *err)
{
    FOR_EACH (cargo, chosen)
        if ((*cargo)->item.kind == ITEM_RUN_CHANGED)
            strlist_add(&packing->after_change, (*cargo)->item.path);
    strlist_sort(&packing->after_change);
    FOR_EACH (cargo, chosen)
        if ((*cargo)->item.kind < ITEM_APPEND && add_file(packing, *cargo, err) < 0)
            return -1;
    FOR_EACH (cargo, chosen)
        if (((*cargo)->item.kind == ITEM_APPEND || (*cargo)->item.kind == ITEM_MERGE) &&
            add_file(packing, *cargo, err) < 0)
            return -1;
    add_scripts(packing, chosen);
    return 0;
}

/* The folders among the chosen, and those above any of them; sorted. */
static void list_folders(const struct chosen_cargoes *chosen, struct strlist *folders)
{
    const char *last = "";

    FOR_EACH (cargo, chosen) {
        const struct item *item = &(*cargo)->item;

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
static void settle_targets(struct cargoes *cargoes, const struct chosen_cargoes *chosen)
{
    struct strlist folders = { 0 };

    list_folders(chosen, &folders);
    FOR_EACH (cargo, cargoes) {
        struct item *item = &cargo->item;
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

struct parcel *packing_make_parcel(const struct chosen_cargoes *chosen, struct error *err)
{
    struct packing packing = { .slots = xcalloc(chosen->count + 1, sizeof(struct path_slot)) };
    struct parcel *parcel = NULL;

    if (chosen->count > MANIFEST_ITEM_LIMIT) {
        error_format(err, ERR_LIMIT, "there are over %d files in its synclists",
                     MANIFEST_ITEM_LIMIT);
    } else if (add_all(&packing, chosen, err) == 0) {
        settle_targets(&packing.cargoes, chosen);
        parcel = parcel_create(&packing.cargoes);
    }

    HASH_CLEAR(hh, packing.by_path);
    free(packing.slots);
    cargoes_free(&packing.cargoes);
    strlist_free(&packing.after_change);
    strlist_free(&packing.tied);
    return parcel;
}
