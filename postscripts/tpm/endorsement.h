/* endorsement.h - uses a TPM's endorsement key, which is the same all through the TPM's life.
 * Nothing here writes to the TPM's storage or counts towards its lockout. */
#pragma once

#include "common/error.h"
#include "common/tpm/tpm.h"

/* Opens the kernel's resource manager for the first TPM, and returns the descriptor or -1. */
int tpm_open(struct error *err);

/* Reads the ECC key, or the RSA key if the TPM has no P-256. */
int tpm_read_endorsement_key(int fd, struct endorsement_key *key, struct error *err);

/* Appends the secret of a credential that was made for the key of that algorithm and for the object
 * of common/tpm/tpm.h. *key is set as soon as the TPM has shown it, so also if the credential is
 * for another TPM. */
int tpm_open_credential(int fd, int algorithm, const struct buffer *credential,
                        struct endorsement_key *key, struct buffer *secret, struct error *err);
