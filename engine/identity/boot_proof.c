#include "engine/identity/boot_proof.h"

#include "common/text.h"
#include "db/store/state.h"
#include "engine/identity/enrolment.h"
#include "engine/identity/host_keys.h"

/* A node that has been through more boards than this forgets the oldest keys. */
enum { MOST_REVOKED_KEYS = 64 };

static void apply_revocation(struct db *db, const char *node, struct boot_proof *proof)
{
    struct strlist revoked = { 0 };
    struct host_keys own = { 0 };

    host_keys_load(db, node, &own);
    FOR_EACH (key, &proof->revoked_keys) {
        bool is_back = false;

        FOR_EACH (each, &own)
            is_back = is_back || text_equal(each->public, *key);
        if (!is_back)
            strlist_add(&revoked, *key);
    }
    strlist_free(&proof->revoked_keys);
    proof->revoked_keys = revoked;
    if (!own.count) {
        FOR_EACH (key, &proof->given_keys)
            strlist_add_once(&proof->shown_keys, *key);
        strlist_free(&proof->given_keys);
        proof->token = (struct digest){ 0 };
        proof->is_revoked = proof_holds(proof->proof);
    }
    if (proof->is_revoked) {
        free(proof->note);
        proof->note = xstrdup("approve --replace has revoked its keys");
        proof->proof = PROOF_NONE;
        proof->failure = FAIL_UNPROVEN;
    }
    host_keys_free(&own);
}

static void load_as_stored(struct db *db, const char *node, struct boot_proof *proof)
{
    json_t *value = state_get(db, STATE_PROOFS, node);

    *proof = (struct boot_proof){
        .boot = json_to_text(json_object_get(value, "boot")),
        .proof = proof_from_name(json_string_at(value, "proof")),
        .failure = failure_from_name(json_string_at(value, "failure")),
        .note = json_to_text(json_object_get(value, "note")),
        .has_used_approval = json_is_true(json_object_get(value, "has_used_approval")),
    };
    /* What is missing or damaged stays empty, and so proves nothing. */
    (void)digest_parse(json_string_at(value, "token"), &proof->token);
    (void)json_to_list(json_object_get(value, "given_keys"), &proof->given_keys);
    (void)json_to_list(json_object_get(value, "shown_keys"), &proof->shown_keys);
    (void)json_to_list(json_object_get(value, STATE_REVOKED_KEYS), &proof->revoked_keys);
    json_decref(value);
}

void boot_proof_load(struct db *db, const char *node, struct boot_proof *proof)
{
    load_as_stored(db, node, proof);
    if (proof->revoked_keys.count)
        apply_revocation(db, node, proof);
}

void boot_proof_store(struct db *db, const char *node, const struct boot_proof *proof)
{
    json_t *value = json_must(json_pack("{ss? sb so so}", "proof", proof_name(proof->proof),
                                        "has_used_approval", proof->has_used_approval, "given_keys",
                                        json_from_list(&proof->given_keys), "shown_keys",
                                        json_from_list(&proof->shown_keys)));

    if (proof->revoked_keys.count)
        json_put(value, STATE_REVOKED_KEYS, json_from_list(&proof->revoked_keys));
    json_put_if_set(value, "boot", proof->boot);
    json_put_if_set(value, "failure", failure_name(proof->failure));
    json_put_if_set(value, "note", proof->note);
    json_put_if_set(value, "token", digest_is_set(&proof->token) ? proof->token.text : NULL);
    state_set(db, STATE_PROOFS, node, value);
    json_decref(value);
}

void boot_proof_free(struct boot_proof *proof)
{
    free(proof->boot);
    free(proof->note);
    strlist_free(&proof->revoked_keys);
    strlist_free(&proof->given_keys);
    strlist_free(&proof->shown_keys);
    *proof = (struct boot_proof){ 0 };
}

const char *boot_proof_words(enum proof proof)
{
    static const char *const words[] = {
        [PROOF_UNKNOWN] = "not asked for proof",     [PROOF_NONE] = "not proven",
        [PROOF_HOST_KEY] = "proven by its host key", [PROOF_TPM] = "proven by its TPM",
        [PROOF_APPROVAL] = "proven by an approval",  [PROOF_ADDRESS] = "trusted for its address",
    };

    return words[proof];
}

void boot_proof_revoke(struct db *db, const char *node)
{
    struct strlist revoked = { 0 };
    struct host_keys own = { 0 };
    struct boot_proof proof;

    host_keys_load(db, node, &own);
    load_as_stored(db, node, &proof);
    FOR_EACH (key, &own)
        strlist_add(&revoked, key->public);
    for (size_t i = 0; i < proof.revoked_keys.count && revoked.count < MOST_REVOKED_KEYS; i++)
        strlist_add_once(&revoked, proof.revoked_keys.items[i]);
    strlist_free(&proof.revoked_keys);
    proof.revoked_keys = revoked;
    if (own.count)
        boot_proof_store(db, node, &proof);
    enrolment_remove(db, node);
    host_keys_remove(db, node);
    host_keys_free(&own);
    boot_proof_free(&proof);
}
