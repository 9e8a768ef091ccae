/* boot_proof.h - records how a node's latest diskless boot was proven, and by which host keys later
 * commands know the node. */
#pragma once

#include "common/content/digest.h"
#include "common/wire/identity.h"
#include "db/store/db.h"

/* The record owns its members. A zeroed record describes a node that has had no diskless boot. */
struct boot_proof {
    char *boot; /* This is the id of the boot that was judged. */
    enum proof proof;
    enum failure failure; /* This names the reason for PROOF_NONE. */
    char *note;           /* This says why the host is not proven, or what became of its TPM. */

    /* The host that used the approval knows the token with this digest. If its push is cut short,
     * it needs no second approval, and no other host can take its place. */
    struct digest token;
    bool has_used_approval; /* This or an earlier boot has used one. */

    /* Keys are written as "TYPE BASE64". The given keys are those of the latest boot that was
     * proven, which may be an earlier one. The shown keys prove nothing. */
    struct strlist given_keys, shown_keys;

    /* The node had these keys before "railyard approve --replace", so they never prove a host. */
    struct strlist revoked_keys;
    bool is_revoked; /* The host was proven, but its keys have been revoked since. */
};

/* Loads the record into an empty *proof. Whether it is revoked follows from the node's present host
 * keys, so that an undo which brings them back ends the revocation. Free it with boot_proof_free().
 */
void boot_proof_load(struct db *db, const char *node, struct boot_proof *proof);
void boot_proof_store(struct db *db, const char *node, const struct boot_proof *proof);
void boot_proof_free(struct boot_proof *proof);

/* Returns words such as "proven by its TPM" or "not proven". */
const char *boot_proof_words(enum proof proof);

/* Forgets the node's TPM and its host keys, so that neither proves a host any more. A host that
 * still has the keys can be reached, but gets no secrets. The caller commits the change. */
void boot_proof_revoke(struct db *db, const char *node);
