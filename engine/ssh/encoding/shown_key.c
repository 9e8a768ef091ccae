#include "engine/ssh/encoding/shown_key.h"

static const struct key_layout {
    const char *plain, *certified;
    int fields;
} layouts[] = {
    { "ssh-ed25519", "ssh-ed25519" CERTIFICATE_SUFFIX, 1 },
    { "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256" CERTIFICATE_SUFFIX, 2 },
    { "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384" CERTIFICATE_SUFFIX, 2 },
    { "ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521" CERTIFICATE_SUFFIX, 2 },
    { "ssh-rsa", "ssh-rsa" CERTIFICATE_SUFFIX, 2 },
};

/* Reads what follows the key in a certificate. */
static void take_certificate(struct ssh_buf *rest, struct shown_key *key)
{
    ssh_buf_take(rest, sizeof(uint64_t) + sizeof(uint32_t)); /* serial number, kind */
    ssh_buf_take_string(rest);                               /* identifier */
    key->principals = ssh_buf_take_string(rest);
    ssh_buf_take(rest, 2 * sizeof(uint64_t)); /* validity */
    for (int i = 0; i < 3; i++)               /* options, extensions, reserved */
        ssh_buf_take_string(rest);
    key->authority = ssh_buf_take_string(rest);
    ssh_buf_take_string(rest); /* signature */
}

static bool read_as(const struct key_layout *layout, bool is_certified, struct ssh_buf rest,
                    struct shown_key *key)
{
    if (is_certified)
        ssh_buf_take_string(&rest); /* nonce */
    ssh_buf_put_text(&key->plain, layout->plain);
    for (int i = 0; i < layout->fields; i++) {
        struct ssh_buf field = ssh_buf_take_string(&rest);

        ssh_buf_put_string(&key->plain, field.bytes, field.length);
    }
    if (is_certified)
        take_certificate(&rest, key);
    return !rest.broken && !rest.length;
}

bool shown_key_read(struct ssh_buf bytes, struct shown_key *key)
{
    struct ssh_buf type = ssh_buf_take_string(&bytes);

    *key = (struct shown_key){ 0 };
    for (size_t i = 0; i < ARRAY_LENGTH(layouts); i++)
        if (ssh_buf_is(type, layouts[i].plain) || ssh_buf_is(type, layouts[i].certified))
            return read_as(&layouts[i], !ssh_buf_is(type, layouts[i].plain), bytes, key);
    return false;
}

bool shown_key_names(const struct shown_key *key, const char *name)
{
    for (struct ssh_buf rest = key->principals; rest.length && !rest.broken;)
        if (ssh_buf_is(ssh_buf_take_string(&rest), name))
            return true;
    return false;
}
