#include "engine/identity/expected_keys.h"

#include "engine/identity/boot_proof.h"
#include "engine/image/keys.h"

void expected_keys_read(struct object *node, struct diskless_keys *keys)
{
    const char *image = image_of_diskless(node);
    struct boot_proof proof;

    boot_proof_load(node->db, node->name, &proof);
    /* An image that Railyard has never touched is booted by something else, such as xCAT. */
    *keys = (struct diskless_keys){
        .image = image ? image_key_name(node->db, image) : NULL,
        .is_diskless = image && (proof.proof || image_keys_are_recorded(node->db, image)),
    };
    strlist_add_all(&keys->given, &proof.given_keys);
    strlist_add_all(&keys->shown, &proof.shown_keys);
    strlist_add_all(&keys->revoked, &proof.revoked_keys);
    boot_proof_free(&proof);
}
