#include "engine/image/pack/usage.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/text.h"
#include "engine/boot/nodeset/bootloaders.h"
#include "engine/boot/nodeset/nodeset.h"
#include "engine/bootserver/boot_record.h"
#include "engine/image/image.h"
#include "engine/image/pack/steps.h"

enum { LATEST_KEPT = 2 };

static void find_images(struct db *db, const char *dir, struct strlist *images)
{
    struct strlist all = { 0 };
    struct pool pool = { 0 };
    char *real = realpath(dir, NULL);

    object_names(db, TYPE_OSIMAGE, &all);
    FOR_EACH (name, &all) {
        const char *its = image_dir(db, *name, &pool);
        char *its_real = its ? realpath(its, NULL) : NULL;

        if (text_equal(its, dir) || (real && text_equal(its_real, real)))
            strlist_add(images, *name);
        free(its_real);
    }
    strlist_free(&all);
    pool_free(&pool);
    free(real);
}

static void add_node(struct object *node, const struct strlist *images, struct version_usage *usage)
{
    const char *image = nodeset_recorded_image(node), *running;
    struct boot_record record = { 0 };

    if (image && strlist_has(images, image)) {
        bool is_pinned;
        const char *id = version_id_in(nodeset_recorded_version(node, &is_pinned));

        if (is_pinned)
            node_buckets_add(&usage->pinned, id, node->name);
        else if (text_starts_with(nodeset_recorded_state(node), "netboot "))
            node_buckets_add(&usage->following, id ? id : "", node->name);
    }
    boot_record_load(node->db, node->name, &record);
    running = version_id_in(record.image);
    if (running && strlist_has(images, pool_bytes(&node->pool, record.image,
                                                  (size_t)(running - record.image) - 1)))
        node_buckets_add(&usage->running, running, node->name);
    boot_record_free(&record);
}

void version_usage_read(struct db *db, const char *dir, struct version_usage *usage)
{
    struct strlist images = { 0 }, nodes = { 0 };

    *usage = (struct version_usage){ 0 };
    find_images(db, dir, &images);
    object_names(db, TYPE_NODE, &nodes);
    FOR_EACH (name, &nodes) {
        struct object node;

        object_open(&node, db, TYPE_NODE, *name);
        add_node(&node, &images, usage);
        object_close(&node);
    }
    strlist_free(&images);
    strlist_free(&nodes);
}

void version_usage_free(struct version_usage *usage)
{
    node_buckets_free(&usage->running);
    node_buckets_free(&usage->following);
    node_buckets_free(&usage->pinned);
}

const struct strlist *version_users(const struct node_bucket *set, const char *id)
{
    static const struct strlist none;

    for (; set; set = set->hh.next)
        if (text_equal(set->key, id))
            return &set->nodes;
    return &none;
}

void version_usage_find_behind(const struct version_usage *usage, const char *id,
                               struct strlist *nodes)
{
    for (const struct node_bucket *set = usage->following; set; set = set->hh.next)
        if (!text_equal(set->key, id))
            FOR_EACH (node, &set->nodes)
                strlist_add(nodes, *node);
    strlist_sort(nodes);
}

static void find_tftp_dirs(struct db *db, struct strlist *dirs)
{
    const char *of_site = site_value(db, "tftpdir");
    struct strlist nodes = { 0 };

    strlist_add(dirs, of_site ? of_site : "/tftpboot");
    object_names(db, TYPE_NODE, &nodes);
    FOR_EACH (name, &nodes) {
        struct error has_no_files;
        struct object node;
        const char *dir;

        object_open(&node, db, TYPE_NODE, *name);
        if ((dir = boot_tftpdir(&node, &has_no_files)))
            strlist_add_once(dirs, dir);
        object_close(&node);
    }
    strlist_free(&nodes);
}

/* The files are read as well as the definitions, which differ from them after a crash and in a copy
 * of the state directory. */
static int find_needed(struct db *db, const char *dir, struct strlist *ids, struct error *err)
{
    struct strlist tftp_dirs = { 0 };
    struct version_usage usage;
    int result = 0;

    version_usage_read(db, dir, &usage);
    for (const struct node_bucket *set = usage.following; set; set = set->hh.next)
        strlist_add(ids, set->key);
    for (const struct node_bucket *set = usage.pinned; set; set = set->hh.next)
        strlist_add(ids, set->key);
    find_tftp_dirs(db, &tftp_dirs);
    FOR_EACH (tftp_dir, &tftp_dirs)
        if (result == 0)
            result = bootloaders_find_versions(*tftp_dir, ids, err);
    version_usage_free(&usage);
    strlist_free(&tftp_dirs);
    return result < 0 ? -1 : db_status(db, err);
}

int versions_retire(struct db *db, const char *dir, struct strlist *dropped, struct error *err)
{
    struct image_versions versions;
    struct strlist needed = { 0 };
    int result = image_versions_load(dir, &versions, err);

    if (result == 0 && versions.count > LATEST_KEPT)
        result = find_needed(db, dir, &needed, err);
    for (size_t i = versions.count; result == 0 && i-- > LATEST_KEPT;) {
        if (strlist_has(&needed, versions.items[i].id))
            continue;
        strlist_add(dropped, versions.items[i].id);
        image_versions_drop(&versions, &versions.items[i]);
    }
    if (dropped->count)
        result = image_versions_save(dir, &versions, err);
    image_versions_free(&versions);
    strlist_free(&needed);
    return result;
}

/* Removes the entries of a directory that are named PREFIX and the ID of no version to keep. */
static int sweep(const char *dir, const char *prefix, const struct strlist *kept, struct error *err)
{
    DIR *listing = opendir(dir);
    const struct dirent *entry;
    int result = 0;

    while (result == 0 && listing && (entry = readdir(listing))) {
        const char *id =
            text_starts_with(entry->d_name, prefix) ? entry->d_name + strlen(prefix) : "";
        char *path;

        if (!version_id_is_valid(id) || strlist_has(kept, id))
            continue;
        path = xasprintf("%s/%s", dir, entry->d_name);
        result = step_remove(path, err);
        free(path);
    }
    if (listing)
        closedir(listing);
    return result;
}

/* Appends the directories that hold the image's kernels, and then the one with its versions. */
static void find_places(struct db *db, const char *dir, struct strlist *places)
{
    struct strlist images = { 0 }, tftp_dirs = { 0 };

    find_images(db, dir, &images);
    find_tftp_dirs(db, &tftp_dirs);
    FOR_EACH (tftp_dir, &tftp_dirs)
        FOR_EACH (image, &images)
            strlist_addf(places, "%s/" NODESET_IMAGES_DIR "%s", *tftp_dir, *image);
    strlist_addf(places, "%s/" VERSIONS_DIR, dir);
    strlist_free(&images);
    strlist_free(&tftp_dirs);
}

/* Removes the drafts of the index that killed commands have left. Returns 1 if there is a version
 * that is not listed, 0 if there is none, or -1. */
static int inspect_store(const char *dir, const struct strlist *listed, struct error *err)
{
    char *store = xasprintf("%s/" VERSIONS_DIR, dir);
    DIR *listing = opendir(store);
    const struct dirent *entry;
    int result = 0;

    while (result >= 0 && listing && (entry = readdir(listing))) {
        const char *name = entry->d_name;

        if (version_id_is_valid(name) && !strlist_has(listed, name))
            result = 1;
        else if (text_starts_with(name, ATOMIC_FILE_PREFIX) &&
                 unlinkat(dirfd(listing), name, 0) < 0)
            result = error_errno(err, "cannot remove %s/%s", store, name);
    }
    if (listing)
        closedir(listing);
    free(store);
    return result;
}

/* If the index was lost, it does not list the versions that pinned nodes boot. Those stay. The
 * version's own directory goes last, so that the next call finishes after a crash. */
int versions_sweep(struct db *db, const char *dir, struct error *err)
{
    static const char *const prefixes[] = { VERSION_KERNEL "-", VERSION_INITRD "-", "" };
    struct strlist kept = { 0 }, places = { 0 };
    struct image_versions versions;
    int result = image_versions_load(dir, &versions, err);

    FOR_EACH (version, &versions)
        strlist_add(&kept, version->id);
    if (result == 0 && (result = inspect_store(dir, &kept, err)) > 0) {
        result = find_needed(db, dir, &kept, err);
        find_places(db, dir, &places);
    }
    FOR_EACH (place, &places)
        for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(prefixes); i++)
            result = sweep(*place, prefixes[i], &kept, err);
    image_versions_free(&versions);
    strlist_free(&kept);
    strlist_free(&places);
    return result;
}
