/* versions.c - adds to the health summary the version of its image that each node runs, and the
 * latest version of that image. */
#include <string.h>

#include "common/pairs.h"
#include "common/text.h"
#include "engine/boot/nodeset/nodeset.h"
#include "engine/bootserver/boot_record.h"
#include "engine/health/cluster_health.h"
#include "engine/image/image.h"

/* Returns NAME@ID, or "" if the image has no version. "known" keeps the answers. */
static const char *latest_of(struct db *db, const char *image, struct pairs *known,
                             struct strlist *warnings)
{
    struct image_versions versions = { 0 };
    struct pool pool = { 0 };
    struct error unreadable;
    const char *dir;

    if (pairs_get(known, image))
        return pairs_get(known, image);
    dir = image_dir(db, image, &pool);
    if (dir && image_versions_load(dir, &versions, &unreadable) < 0)
        strlist_add_once(warnings, unreadable.text);
    pairs_set(known, image,
              versions.count ? pool_printf(&pool, "%s@%s", image, versions.items->id) : "");
    image_versions_free(&versions);
    pool_free(&pool);
    return pairs_get(known, image);
}

/* The running version comes from the node, so it counts only if it names an image that is defined.
 */
static void add_node(struct db *db, struct node_health *health, const char *running,
                     struct pairs *known, struct strlist *warnings)
{
    const char *id = version_id_in(running), *latest, *next;
    char *image = id ? xstrndup(running, (size_t)(id - running) - 1) : NULL;
    struct object node;
    bool is_pinned;

    if (image && object_exists(db, TYPE_OSIMAGE, image)) {
        latest = latest_of(db, image, known, warnings);
        health->image = xstrdup(running);
        health->latest_image = *latest ? xstrdup(latest) : NULL;
        object_open(&node, db, TYPE_NODE, health->node);
        next = nodeset_recorded_version(&node, &is_pinned);
        health->is_pinned = is_pinned && text_equal(next, running);
        object_close(&node);
    }
    free(image);
}

void cluster_health_add_versions(struct db *db, struct cluster_health *cluster)
{
    struct pairs known = { 0 };

    FOR_EACH (node, cluster) {
        struct boot_record record = { 0 };

        boot_record_load(db, node->node, &record);
        add_node(db, node, record.image, &known, &cluster->warnings);
        boot_record_free(&record);
    }
    pairs_free(&known);
}

bool node_health_is_outdated(const struct node_health *node)
{
    return node->latest_image && !text_equal(node->image, node->latest_image);
}
