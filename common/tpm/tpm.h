/* tpm.h - what both programs know of TPM 2.0: its marshalling, endorsement keys, and the object to
 * which a credential is bound. The names are those of the TCG's TPM 2.0 Library, part 2. */
#pragma once

#include <stdint.h>

#include "common/buffer.h"

enum {
    TPM_ALG_RSA = 0x01,
    TPM_ALG_AES = 0x06,
    TPM_ALG_KEYEDHASH = 0x08,
    TPM_ALG_SHA256 = 0x0b,
    TPM_ALG_NULL = 0x10,
    TPM_ALG_ECC = 0x23,
    TPM_ALG_CFB = 0x43,
};

enum {
    TPM_DIGEST_SIZE = 32,
    TPM_ECC_SIZE = 32, /* This is the size of one coordinate on P-256. */
    TPM_RSA_SIZE = 256,
    TPM_CREDENTIAL_LIMIT = 1024,
};

/* The public part of an endorsement key that was made from the TCG's default template. A zeroed
 * struct stands for no key. */
struct endorsement_key {
    int algorithm;                     /* This is TPM_ALG_ECC or TPM_ALG_RSA. */
    unsigned char bytes[TPM_RSA_SIZE]; /* These are x and then y, or the modulus. */
};

/* Returns "ecc-p256" or "rsa-2048". */
const char *endorsement_key_type(const struct endorsement_key *key);

/* Returns "TYPE BASE64", which the caller frees. */
char *endorsement_key_text(const struct endorsement_key *key) NEVER_NULL;

/* Reads such a text. Returns false, and leaves no key, if it is NULL or malformed. */
bool endorsement_key_parse(const char *text, struct endorsement_key *key);

/* These append a number with the highest byte first, and bytes with their length (a TPM2B). */
void tpm_put_number(struct buffer *buffer, uint32_t number, size_t size);
void tpm_put_sized(struct buffer *buffer, const void *bytes, size_t length);

/* A TPM opens a credential only for the loaded object whose name the credential holds. Railyard
 * uses one fixed object without any secret, so that it can make a credential without asking the
 * node first. These append the object's TPMT_PUBLIC, its TPMT_SENSITIVE and its name. */
void tpm_object_put_public(struct buffer *buffer);
void tpm_object_put_sensitive(struct buffer *buffer);
void tpm_object_put_name(struct buffer *buffer);
