#include "engine/identity/host_keys.h"

#include "common/text.h"
#include "db/store/state.h"
#include "engine/ssh/auth/keygen.h"

static void free_key(struct host_key *key)
{
    free(key->name);
    free(key->private);
    free(key->public);
}

static struct host_key copy_of(const struct host_key *key)
{
    return (struct host_key){ xstrdup(key->name), xstrdup(key->private), xstrdup(key->public) };
}

void host_keys_set(struct host_keys *keys, const struct host_key *key)
{
    struct host_key copy = copy_of(key);
    size_t at = 0;

    while (at < keys->count && !text_equal(keys->items[at].name, copy.name))
        at++;
    if (at < keys->count) {
        free_key(&keys->items[at]);
        keys->items[at] = copy;
    } else {
        *APPEND(keys) = copy;
    }
}

void host_keys_free(struct host_keys *keys)
{
    FOR_EACH (key, keys)
        free_key(key);
    free(keys->items);
    *keys = (struct host_keys){ 0 };
}

bool host_keys_exist(struct db *db, const char *node)
{
    return state_has(db, STATE_HOST_KEYS, node);
}

void host_keys_load(struct db *db, const char *node, struct host_keys *keys)
{
    json_t *value = state_get(db, STATE_HOST_KEYS, node), *entry;
    size_t at;

    json_array_foreach (value, at, entry) {
        struct host_key key;

        if (json_unpack(entry, "{ss ss ss}", "name", &key.name, "private", &key.private, "public",
                        &key.public) == 0)
            *APPEND(keys) = copy_of(&key);
    }
    json_decref(value);
}

int host_keys_create(struct db *db, const char *node, struct host_keys *keys, struct error *err)
{
    static const struct {
        const char *name;
        __typeof__(keygen_ed25519) *make;
    } kinds[] = {
        { "ssh_host_ed25519_key", keygen_ed25519 },
        { "ssh_host_ecdsa_key", keygen_ecdsa },
    };
    json_t *value = json_must(json_array());

    /* In FIPS mode there is no Ed25519, and the other key is enough. */
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        struct host_key key;

        if (kinds[i].make(&key.private, &key.public)) {
            key.name = xstrdup(kinds[i].name);
            *APPEND(keys) = key;
            json_push(value, json_pack("{ss ss ss}", "name", key.name, "private", key.private,
                                       "public", key.public));
        }
    }
    if (keys->count)
        state_set(db, STATE_HOST_KEYS, node, value);
    json_decref(value);
    return keys->count ? 0 : error_set(err, ERR_SYSTEM, "libcrypto cannot make a host key");
}

void host_keys_remove(struct db *db, const char *node)
{
    state_set(db, STATE_HOST_KEYS, node, NULL);
}
