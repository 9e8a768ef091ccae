#include "common/tpm/tpm.h"

#include <sha2.h>
#include <string.h>

#include "common/base64.h"
#include "common/text.h"

/* With noDA the object can be used while the TPM is locked out, as it can be after many power
 * cuts. */
enum { TPMA_USER_WITH_AUTH = 1 << 6, TPMA_NO_DA = 1 << 10 };

#define OBJECT_DATA "railyard"

static const unsigned char object_seed[TPM_DIGEST_SIZE];

static size_t size_of(const struct endorsement_key *key)
{
    return key->algorithm == TPM_ALG_ECC ? 2 * TPM_ECC_SIZE : TPM_RSA_SIZE;
}

const char *endorsement_key_type(const struct endorsement_key *key)
{
    return key->algorithm == TPM_ALG_ECC ? "ecc-p256" : "rsa-2048";
}

char *endorsement_key_text(const struct endorsement_key *key)
{
    char *encoded = base64_encode(key->bytes, size_of(key));
    char *text = xasprintf("%s %s", endorsement_key_type(key), encoded);

    free(encoded);
    return text;
}

bool endorsement_key_parse(const char *text, struct endorsement_key *key)
{
    struct buffer bytes = { 0 };
    const char *type;
    bool valid;

    *key = (struct endorsement_key){ text && *text == 'e' ? TPM_ALG_ECC : TPM_ALG_RSA };
    type = endorsement_key_type(key);
    valid = text && text_starts_with(text, type) && text[strlen(type)] == ' ' &&
            base64_decode(text + strlen(type) + 1, &bytes) && bytes.length == size_of(key);
    if (valid)
        memcpy(key->bytes, bytes.data, bytes.length);
    else
        key->algorithm = 0;
    buffer_free(&bytes);
    return valid;
}

void tpm_put_number(struct buffer *buffer, uint32_t number, size_t size)
{
    while (size--)
        buffer_add_char(buffer, (char)(number >> 8 * size));
}

void tpm_put_sized(struct buffer *buffer, const void *bytes, size_t length)
{
    tpm_put_number(buffer, (uint32_t)length, 2);
    if (length)
        buffer_add(buffer, bytes, length);
}

static void put_digest(struct buffer *buffer, const struct buffer *bytes)
{
    unsigned char digest[TPM_DIGEST_SIZE];
    SHA2_CTX context;

    SHA256Init(&context);
    SHA256Update(&context, (const unsigned char *)bytes->data, bytes->length);
    SHA256Final(digest, &context);
    buffer_add(buffer, digest, sizeof(digest));
}

void tpm_object_put_public(struct buffer *buffer)
{
    struct buffer sealed = { 0 };

    buffer_add(&sealed, object_seed, sizeof(object_seed));
    buffer_add_text(&sealed, OBJECT_DATA);
    tpm_put_number(buffer, TPM_ALG_KEYEDHASH, 2);
    tpm_put_number(buffer, TPM_ALG_SHA256, 2);
    tpm_put_number(buffer, TPMA_USER_WITH_AUTH | TPMA_NO_DA, 4);
    tpm_put_sized(buffer, NULL, 0);          /* It has no policy. */
    tpm_put_number(buffer, TPM_ALG_NULL, 2); /* It has no scheme. */
    tpm_put_number(buffer, TPM_DIGEST_SIZE, 2);
    put_digest(buffer, &sealed);
    buffer_free(&sealed);
}

void tpm_object_put_sensitive(struct buffer *buffer)
{
    tpm_put_number(buffer, TPM_ALG_KEYEDHASH, 2);
    tpm_put_sized(buffer, NULL, 0); /* It has no password. */
    tpm_put_sized(buffer, object_seed, sizeof(object_seed));
    tpm_put_sized(buffer, OBJECT_DATA, strlen(OBJECT_DATA));
}

void tpm_object_put_name(struct buffer *buffer)
{
    struct buffer public = { 0 };

    tpm_object_put_public(&public);
    tpm_put_number(buffer, TPM_ALG_SHA256, 2);
    put_digest(buffer, &public);
    buffer_free(&public);
}
