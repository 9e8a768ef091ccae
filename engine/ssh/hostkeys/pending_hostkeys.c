#include "engine/ssh/hostkeys/pending_hostkeys.h"

#include <string.h>

#include "common/base64.h"

/* Returns true if "key" would replace "shown" in sshd. sshd keeps one ECDSA key of any curve, so
 * only the first five letters of the type are compared. */
static bool is_of_same_kind(struct ssh_buf shown, const char *key)
{
    struct ssh_buf type = ssh_buf_take_string(&shown);

    return type.length >= 5 && strncmp(key, (const char *)type.bytes, 5) == 0;
}

static bool holds(const struct known_host_keys *keys, struct ssh_buf key)
{
    FOR_EACH (known, keys)
        if (known_host_key_is(*known, key))
            return true;
    return false;
}

/* Records "key" unless it is known. "shown" is recorded first, because an entry in Railyard's
 * file hides the node's entries in the user's file. That is not needed for the key of a diskless
 * boot, and must not happen to that of an image. */
static int record(const struct trust *trust, const struct host *host, struct ssh_buf shown,
                  struct ssh_buf key, struct error *err)
{
    struct known_host_keys expected = { 0 };
    bool is_known;

    trust_find_shown(trust, host, key, &expected);
    is_known = holds(&expected, key);
    free(expected.items);
    if (is_known)
        return 0;
    if (!(host->diskless && host->diskless->is_diskless) && !trust_is_image_key(trust, shown) &&
        !trust_has_remembered(trust, host, shown) && trust_remember(trust, host, shown, err) < 0)
        return -1;
    return trust_remember(trust, host, key, err);
}

int trust_expect(const struct trust *trust, const struct host *host, struct ssh_buf shown,
                 const struct strlist *pending, struct error *err)
{
    int result = 0;

    for (size_t i = 0; result == 0 && i < pending->count; i++) {
        struct known_host_key key = { 0 };

        if (!base64_decode(strchr(pending->items[i], ' ') + 1, &key.key))
            result = error_set(err, ERR_INPUT, "the key is damaged");
        else
            result = trust_check_revocation(trust, ssh_buf_of(&key.key), err);
        if (result < 0)
            error_format_prefix(err, "remoteshell cannot install the cluster's key");
        else if (!host->is_booting && is_of_same_kind(shown, pending->items[i]))
            result = record(trust, host, shown, ssh_buf_of(&key.key), err);
        buffer_free(&key.key);
    }
    return result;
}
