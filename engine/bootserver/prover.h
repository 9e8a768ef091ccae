/* prover.h - decides, for one push to a diskless node, whether the host is that node.
 *
 *   - If a TPM is enrolled, the host must open a fresh credential for it. Nothing else counts.
 *   - Otherwise it needs an approval, which it uses up. If it has a TPM that opens a credential,
 *     that TPM is enrolled.
 *   - With boot.trust_image_key, any host at the node's address is the node.
 *
 * A host that is not proven still gets its job, without the secrets. The job of a proven host waits
 * for the caller's next transaction, which checks that the node's identity has not been revoked
 * meanwhile. If the proof changes what the database must know, such as that the approval is used,
 * the job leaves only after the commit. */
#pragma once

#include "engine/identity/host_keys.h"
#include "engine/identity/root_password.h"
#include "engine/job/proof_exchange.h"

struct prover;

struct prover_setup {
    const char *node;      /* This must outlive the prover. */
    const char *boot;      /* This is the boot id of the node's call. */
    const char *state_dir; /* This must outlive the prover too. */
    bool trusts_address;
    const struct root_password *password;
    const struct host_keys *cluster_keys; /* These take the place of the node's own. */

    /* This is called when there is something new to store. The caller then calls prover_store() in
     * a transaction, and prover_stored() after its commit. "image" is what the host says that it
     * has booted, or NULL. */
    void (*decided)(void *context, const char *image);
    void *context;
};

/* Reads what is known of the node. Release the result with prover_free(), which accepts NULL. */
struct prover *prover_create(struct db *db, const struct prover_setup *setup) NEVER_NULL;
void prover_free(struct prover *prover);

struct proof_hook prover_hook(struct prover *prover);

/* These three accept NULL. If the commit fails, call prover_store() again in another transaction.
 */
void prover_store(struct prover *prover, struct db *db);
void prover_stored(struct prover *prover);

/* Call this if the transaction has failed. A job that needs no commit then leaves all the same. */
void prover_not_stored(struct prover *prover);

/* Call this when the push has ended, and then store the prover once more. "has_keys" is true if the
 * node has installed its host keys. */
void prover_end(struct prover *prover, bool has_keys);

/* Returns how the host was proven, in one line, or NULL if it has not been decided. */
const char *prover_summary(const struct prover *prover);
