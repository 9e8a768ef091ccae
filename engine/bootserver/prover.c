#include "engine/bootserver/prover.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <string.h>

#include "common/base64.h"
#include "common/text.h"
#include "common/wire/job.h"
#include "engine/identity/approval.h"
#include "engine/identity/boot_proof.h"
#include "engine/identity/credential.h"
#include "engine/identity/enrolment.h"

struct prover {
    struct prover_setup setup;
    struct host_keys cluster_keys;
    struct pairs password_files;

    /* The database held these when the push began. */
    struct enrolment enrolment;
    struct approval approval;
    struct boot_proof last;
    struct host_keys own_keys;

    struct proof_exchange *exchange; /* This is NULL before the session and after it. */
    enum { PROVER_ASKING, PROVER_AWAITING_CHECK, PROVER_AWAITING_COMMIT, PROVER_JOB_SENT } state;
    struct endorsement_key challenged; /* A credential was sent for this key. */
    char *secret;                      /* That credential holds this, in Base64. */

    struct boot_proof record;
    bool uses_approval, enrols, is_unsaved;
    struct host_keys keys; /* The node gets these. */
    char *summary;
};

struct prover *prover_create(struct db *db, const struct prover_setup *setup)
{
    struct prover *prover = xmalloc(sizeof(*prover));
    const struct root_password *password = setup->password;

    *prover = (struct prover){
        .setup = *setup,
        .enrolment = enrolment_load(db, setup->node),
        .approval = approval_load(db, setup->node),
    };
    prover->record.boot = xstrdup(setup->boot);
    boot_proof_load(db, setup->node, &prover->last);
    host_keys_load(db, setup->node, &prover->own_keys);
    FOR_EACH (key, setup->cluster_keys)
        host_keys_set(&prover->cluster_keys, key);
    if (password->hash || password->error)
        job_files_add(&prover->password_files, BUILTIN_FILE_IDENTITY,
                      password->hash ? IDENTITY_FILE_PASSWORD : IDENTITY_FILE_PASSWORD_ERROR,
                      password->hash ? password->hash : password->error);
    return prover;
}

void prover_free(struct prover *prover)
{
    if (!prover)
        return;
    host_keys_free(&prover->cluster_keys);
    pairs_free(&prover->password_files);
    boot_proof_free(&prover->last);
    host_keys_free(&prover->own_keys);
    free(prover->secret);
    boot_proof_free(&prover->record);
    host_keys_free(&prover->keys);
    free(prover->summary);
    free(prover);
}

const char *prover_summary(const struct prover *prover)
{
    return prover ? prover->summary : NULL;
}

/* Sets the keys that a proven host gets: the cluster's, and its own of every other type. */
static void choose_keys(struct prover *prover, const struct host_keys *own)
{
    host_keys_free(&prover->keys);
    strlist_free(&prover->record.given_keys);
    FOR_EACH (key, own)
        host_keys_set(&prover->keys, key);
    FOR_EACH (key, &prover->cluster_keys)
        host_keys_set(&prover->keys, key);
    FOR_EACH (key, &prover->keys)
        strlist_add(&prover->record.given_keys, key->public);
}

static void refuse(struct prover *prover, enum failure failure, char *note)
{
    struct boot_proof *record = &prover->record;

    free(record->note);
    record->note = note;
    record->proof = PROOF_NONE;
    record->failure = failure;
    record->token = (struct digest){ 0 };
    record->has_used_approval = prover->last.has_used_approval;
    strlist_free(&record->given_keys);
    strlist_add_all(&record->given_keys, &prover->last.given_keys);
    prover->uses_approval = prover->enrols = false;
}

static void send_job(struct prover *prover)
{
    const struct boot_proof *record = &prover->record;
    struct proof_result result = { record->proof, .failure = record->failure };
    struct pairs files = { 0 };
    char *cause = NULL;

    prover->summary = xasprintf("%s%s%s", boot_proof_words(record->proof), record->note ? ": " : "",
                                record->note ? record->note : "");
    result.note = prover->summary;
    if (proof_holds(record->proof)) {
        FOR_EACH (key, &prover->keys) {
            char *name = xasprintf("%s.pub", key->name);

            job_files_add(&files, BUILTIN_FILE_IDENTITY, key->name, key->private);
            job_files_add(&files, BUILTIN_FILE_IDENTITY, name, key->public);
            free(name);
        }
        FOR_EACH (file, &prover->password_files)
            pairs_set(&files, file->name, file->value);
        result.files = &files;
        result.given_keys = &record->given_keys;
    } else {
        result.cause = cause = xasprintf(
            "the host gets no secrets, since %s; if it is the node%s, run: railyard approve %s%s",
            record->note, record->failure == FAIL_WRONG_TPM ? " and has a new board" : "",
            record->failure == FAIL_WRONG_TPM ? "--replace " : "", prover->setup.node);
    }
    prover->state = PROVER_JOB_SENT;
    prover->exchange->send_job(prover->exchange, &result);
    pairs_free(&files);
    free(cause);
}

/* Sends a fresh credential for the key. Returns -1 if none can be made. */
static int challenge(struct prover *prover, const struct endorsement_key *key, struct error *err)
{
    struct identity_request request = { IDENTITY_OPEN_CREDENTIAL, key->algorithm };
    unsigned char secret[TPM_DIGEST_SIZE];
    struct buffer name = { 0 };
    int result;

    if (RAND_priv_bytes(secret, sizeof(secret)) != 1)
        return error_set(err, ERR_SYSTEM, "libcrypto has no random numbers");
    tpm_object_put_name(&name);
    result = credential_make(key, &name, secret, &request.credential, err);
    if (result == 0) {
        prover->challenged = *key;
        prover->secret = base64_encode(secret, sizeof(secret));
        prover->exchange->ask(prover->exchange, &request);
    }
    buffer_free(&request.credential);
    buffer_free(&name);
    return result;
}

static bool has_opened(const struct prover *prover, const struct identity_answer *answer)
{
    return prover->secret && answer->secret && strlen(answer->secret) == strlen(prover->secret) &&
           CRYPTO_memcmp(answer->secret, prover->secret, strlen(prover->secret)) == 0;
}

static const char *tpm_error_of(const struct identity_answer *answer)
{
    return answer->tpm_error ? answer->tpm_error : "the host's answer to the credential is wrong";
}

static void judge_enrolled(struct prover *prover, const struct identity_answer *answer)
{
    if (has_opened(prover, answer))
        prover->record.proof = PROOF_TPM;
    else if (!prover->secret)
        refuse(prover, FAIL_WRONG_TPM, xstrdup("the key of the enrolled TPM is damaged"));
    else if (answer->key.algorithm &&
             memcmp(&answer->key, &prover->enrolment.key, sizeof(answer->key)) != 0)
        refuse(prover, FAIL_WRONG_TPM, xstrdup("it has another TPM than the enrolled one"));
    else
        refuse(prover, FAIL_WRONG_TPM,
               xasprintf("a TPM is enrolled, but %s", tpm_error_of(answer)));
}

static void judge_unenrolled(struct prover *prover, const struct identity_answer *answer,
                             const char *key_error)
{
    struct boot_proof *record = &prover->record;
    const struct boot_proof *last = &prover->last;

    record->proof = PROOF_APPROVAL;
    record->has_used_approval = true;
    if (answer->token)
        record->token = digest_of_text(answer->token);
    if (digest_is_set(&last->token) && digest_equal(&last->token, &record->token) &&
        text_equal(last->boot, record->boot)) {
        record->note = last->note ? xstrdup(last->note) : NULL;
    } else if (approval_is_valid(&prover->approval)) {
        prover->uses_approval = true;
        prover->enrols = has_opened(prover, answer);
        record->note = prover->enrols ? xstrdup("its TPM is now enrolled")
                                      : xasprintf("no TPM was enrolled, since %s",
                                                  key_error ? key_error : tpm_error_of(answer));
    } else {
        refuse(prover, FAIL_UNPROVEN,
               xasprintf("no TPM is enrolled and %s",
                         prover->approval.given    ? "the approval has expired"
                         : last->has_used_approval ? "another boot has used the approval"
                                                   : "the boot was not approved"));
    }
}

static bool are_equal(const struct strlist *one, const struct strlist *other)
{
    for (size_t i = 0; one->count == other->count && i < one->count; i++)
        if (!text_equal(one->items[i], other->items[i]))
            return false;
    return one->count == other->count;
}

/* Returns true if "railyard approve --replace" has not taken away what the push began with. */
static bool identity_stands(const struct prover *prover, struct db *db)
{
    struct enrolment now = enrolment_load(db, prover->setup.node);

    return now.exists == prover->enrolment.exists &&
           memcmp(&now.key, &prover->enrolment.key, sizeof(now.key)) == 0 &&
           (!prover->own_keys.count || host_keys_exist(db, prover->setup.node));
}

static void refuse_as_ended(struct prover *prover)
{
    refuse(prover, FAIL_UNPROVEN, xstrdup("its approval or enrolment ended during the boot"));
}

/* "key_error" says why no credential could be made for the key in the answer, or is NULL. */
static void decide(struct prover *prover, const struct identity_answer *answer,
                   const char *key_error)
{
    struct boot_proof *record = &prover->record;

    record->has_used_approval = prover->last.has_used_approval;
    strlist_add(&record->shown_keys, prover->exchange->shown_key);
    if (!text_equal(answer->boot, record->boot))
        refuse(prover, FAIL_UNPROVEN, xstrdup("the call did not come from this boot"));
    else if (prover->setup.trusts_address)
        record->proof = PROOF_ADDRESS;
    else if (prover->enrolment.exists)
        judge_enrolled(prover, answer);
    else
        judge_unenrolled(prover, answer, key_error);
    if (proof_holds(record->proof))
        choose_keys(prover, &prover->own_keys);
    /* A node that got keys which the database does not know could not be reached afterwards. */
    if (proof_holds(record->proof) && (prover->uses_approval || !prover->own_keys.count ||
                                       !are_equal(&record->given_keys, &prover->last.given_keys)))
        prover->state = PROVER_AWAITING_COMMIT;
    else if (proof_holds(record->proof))
        prover->state = PROVER_AWAITING_CHECK;
    else
        send_job(prover);
    prover->is_unsaved = true;
    prover->setup.decided(prover->setup.context, answer->image);
}

static void step(void *context, struct proof_exchange *exchange,
                 const struct identity_answer *answer)
{
    struct prover *prover = context;
    bool uses_tpm = !prover->setup.trusts_address;
    bool may_enrol = uses_tpm && !prover->enrolment.exists && approval_is_valid(&prover->approval);
    struct error err;

    prover->exchange = exchange;
    if (!answer) {
        if (!uses_tpm || !prover->enrolment.key.algorithm ||
            challenge(prover, &prover->enrolment.key, &err) < 0)
            exchange->ask(exchange, &(struct identity_request){ may_enrol ? IDENTITY_READ_KEY
                                                                          : IDENTITY_BASICS });
    } else if (!may_enrol || prover->secret || !answer->key.algorithm) {
        decide(prover, answer, NULL);
    } else if (challenge(prover, &answer->key, &err) < 0) {
        decide(prover, answer, err.text);
    }
}

struct proof_hook prover_hook(struct prover *prover)
{
    return (struct proof_hook){ step, prover };
}

/* Stores what must be known before the job is sent. The database is read again first, because it
 * may have changed since the push began. */
static void store_grant(struct prover *prover, struct db *db)
{
    const char *node = prover->setup.node;
    struct approval approval = approval_load(db, node);
    struct host_keys own = { 0 };
    struct error err;

    host_keys_load(db, node, &own);
    if (!identity_stands(prover, db) || (prover->uses_approval && !approval_is_valid(&approval))) {
        refuse_as_ended(prover);
    } else if (!own.count && host_keys_create(db, node, &own, &err) < 0) {
        refuse(prover, FAIL_OTHER, xstrdup(err.text));
    } else {
        choose_keys(prover, &own);
        if (prover->uses_approval)
            approval_remove(db, node);
        if (prover->enrols)
            enrolment_store(db, node, &prover->challenged);
    }
    host_keys_free(&own);
}

void prover_store(struct prover *prover, struct db *db)
{
    struct boot_proof now;

    if (!prover || !prover->is_unsaved)
        return;
    if (prover->state == PROVER_AWAITING_COMMIT)
        store_grant(prover, db);
    else if (prover->state == PROVER_AWAITING_CHECK && !identity_stands(prover, db))
        refuse_as_ended(prover);
    boot_proof_load(db, prover->setup.node, &now);
    strlist_free(&prover->record.revoked_keys);
    strlist_add_all(&prover->record.revoked_keys, &now.revoked_keys);
    boot_proof_free(&now);
    /* A boot that needed no approval still uses up the one that was given for it. */
    if (proof_holds(prover->record.proof) && prover->record.proof != PROOF_APPROVAL &&
        host_keys_exist(db, prover->setup.node) &&
        approval_load(db, prover->setup.node).given == prover->approval.given)
        approval_remove(db, prover->setup.node);
    boot_proof_store(db, prover->setup.node, &prover->record);
}

void prover_stored(struct prover *prover)
{
    if (!prover)
        return;
    prover->is_unsaved = false;
    if ((prover->state == PROVER_AWAITING_CHECK || prover->state == PROVER_AWAITING_COMMIT) &&
        prover->exchange)
        send_job(prover);
}

void prover_not_stored(struct prover *prover)
{
    struct error err;
    struct db *db;
    bool stands;

    if (!prover || prover->state != PROVER_AWAITING_CHECK || !prover->exchange)
        return;
    db = db_open(prover->setup.state_dir, DB_READ, &err);
    stands = db && identity_stands(prover, db);
    if (!db || db_status(db, &err) < 0)
        refuse(prover, FAIL_OTHER, xstrdup(err.text));
    else if (!stands)
        refuse_as_ended(prover);
    db_close(db);
    send_job(prover);
}

void prover_end(struct prover *prover, bool has_keys)
{
    if (!prover)
        return;
    prover->exchange = NULL;
    if (prover->state != PROVER_JOB_SENT) { /* The approval stays for the next attempt. */
        prover->is_unsaved = false;
    } else if (has_keys && proof_holds(prover->record.proof)) {
        strlist_free(&prover->record.shown_keys);
        prover->is_unsaved = true;
    }
}
