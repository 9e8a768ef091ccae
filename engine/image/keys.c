#include "engine/image/keys.h"

#include <string.h>

#include "common/content/digest.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "db/store/state.h"
#include "engine/image/image.h"

/* This stands in the place of "TYPE BASE64" for an image that has no key. */
#define NO_KEY "none -"

static char *name_for(const char *root)
{
    return xasprintf("image-%.20s", digest_of_bytes(root, strlen(root)).text);
}

/* Returns the ROOT part of a stored key's name, which is "TYPE BASE64 ROOT". */
static const char *root_in(const char *name)
{
    for (int i = 0; i < 2; i++) {
        name += strcspn(name, " ");
        name += *name == ' ';
    }
    return name;
}

static void set_current(struct db *db, const char *name, bool current)
{
    json_t *value = json_must(json_pack("{sb}", "current", current));

    state_set(db, STATE_IMAGE_KEYS, name, value);
    json_decref(value);
}

int image_keys_record(const char *state_dir, const char *root, const struct strlist *keys,
                      struct error *err)
{
    struct db *db = db_open(state_dir, DB_WRITE, err);
    struct strlist names = { 0 };
    int result;

    if (!db)
        return -1;
    state_names(db, STATE_IMAGE_KEYS, &names);
    FOR_EACH (name, &names)
        if (text_equal(root_in(*name), root))
            set_current(db, *name, false);
    strlist_free(&names);
    for (size_t i = 0; i == 0 || i < keys->count; i++) {
        char *name = xasprintf("%s %s", keys->count ? keys->items[i] : NO_KEY, root);

        set_current(db, name, true);
        free(name);
    }
    result = db_commit(db, NULL, err);
    db_close(db);
    return result;
}

int image_keys_list(const char *state_dir, struct strlist *lines, struct error *err)
{
    struct db *db = db_open(state_dir, DB_READ, err);
    struct strlist names = { 0 };
    int result;

    if (!db)
        return -1;
    state_names(db, STATE_IMAGE_KEYS, &names);
    FOR_EACH (name, &names) {
        json_t *value = state_get(db, STATE_IMAGE_KEYS, *name);
        char *image = name_for(root_in(*name));

        if (!text_starts_with(*name, NO_KEY))
            strlist_addf(lines, "%s%s %s",
                         json_is_true(json_object_get(value, "current")) ? "" : "former-", image,
                         *name);
        json_decref(value);
        free(image);
    }
    strlist_free(&names);
    result = db_status(db, err);
    db_close(db);
    return result;
}

void image_keys_known(struct db *db, struct strlist *keys)
{
    struct strlist names = { 0 };

    state_names(db, STATE_IMAGE_KEYS, &names);
    FOR_EACH (name, &names)
        if (root_in(*name) > *name)
            strlist_add_owned(keys, xstrndup(*name, (size_t)(root_in(*name) - *name) - 1));
    strlist_free(&names);
}

bool image_keys_are_recorded(struct db *db, const char *name)
{
    char *root = image_root(db, name);
    struct strlist names = { 0 };
    bool found = false;

    state_names(db, STATE_IMAGE_KEYS, &names);
    FOR_EACH (key, &names)
        found = found || text_equal(root_in(*key), root);
    strlist_free(&names);
    free(root);
    return found;
}

const char *image_of_diskless(struct object *node)
{
    const char *image = object_text(node, attribute_named(TYPE_NODE, "provmethod"), NULL);

    return image_is_diskless(node->db, image) &&
                   !text_equal(object_text(node, attribute_named(TYPE_NODE, "currstate"), NULL),
                               "boot")
               ? image
               : NULL;
}

bool node_is_diskless(struct db *db, const char *name)
{
    struct object node;
    bool is_diskless;

    object_open(&node, db, TYPE_NODE, name);
    is_diskless = image_of_diskless(&node);
    object_close(&node);
    return is_diskless;
}

char *image_key_name(struct db *db, const char *name)
{
    char *root = image_root(db, name), *key_name = root ? name_for(root) : NULL;

    free(root);
    return key_name;
}

char *image_root(struct db *db, const char *name)
{
    struct pool pool = { 0 };
    const char *dir = image_dir(db, name, &pool);
    struct error a_loop;
    char *root =
        dir ? path_in_root("", pool_printf(&pool, "%s/rootimg", dir), true, &a_loop) : NULL;

    pool_free(&pool);
    return root;
}
