/* credential.h - makes a credential that only one TPM can open, as TPM2_MakeCredential does
 * (TPM 2.0 Library, part 1, "Credential Protection"). */
#pragma once

#include "common/error.h"
#include "common/tpm/tpm.h"

/* Appends a credential that holds "secret", for the TPM with that endorsement key and for the
 * object of that name. The key may come from a hostile host; an invalid one is an error. */
int credential_make(const struct endorsement_key *key, const struct buffer *name,
                    const unsigned char secret[TPM_DIGEST_SIZE], struct buffer *credential,
                    struct error *err);
