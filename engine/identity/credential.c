/* This file uses the OpenSSL 1.1 API, which OpenSSL 3 also provides. */
#define OPENSSL_API_COMPAT 0x10100000L

#include "engine/identity/credential.h"

#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>
#include <string.h>

enum { AES_SIZE = 16, POINT_SIZE = 1 + 2 * TPM_ECC_SIZE };

/* A label is used with its closing NUL. */
static const char identity_label[] = "IDENTITY";

struct seed {
    unsigned char bytes[TPM_DIGEST_SIZE];
};

static bool hmac(const unsigned char key[TPM_DIGEST_SIZE], const struct buffer *data,
                 unsigned char digest[TPM_DIGEST_SIZE])
{
    return HMAC(EVP_sha256(), key, TPM_DIGEST_SIZE, (const unsigned char *)data->data, data->length,
                digest, NULL);
}

/* This is KDFa, for a key of up to one digest. */
static bool derive_key(const struct seed *seed, const char *label, const struct buffer *context,
                       uint32_t size, unsigned char key[TPM_DIGEST_SIZE])
{
    struct buffer data = { 0 };
    bool done;

    tpm_put_number(&data, 1, 4);
    buffer_add(&data, label, strlen(label) + 1);
    buffer_add(&data, buffer_text(context), context->length);
    tpm_put_number(&data, 8 * size, 4);
    done = hmac(seed->bytes, &data, key);
    buffer_free(&data);
    return done;
}

/* This is KDFe. The arguments are the x coordinates of the shared point and of the two keys. */
static bool derive_seed(const unsigned char *shared, const unsigned char *ours,
                        const unsigned char *theirs, struct seed *seed)
{
    struct buffer data = { 0 };
    bool done;

    tpm_put_number(&data, 1, 4);
    buffer_add(&data, shared, TPM_ECC_SIZE);
    buffer_add(&data, identity_label, sizeof(identity_label));
    buffer_add(&data, ours, TPM_ECC_SIZE);
    buffer_add(&data, theirs, TPM_ECC_SIZE);
    done = EVP_Digest(data.data, data.length, seed->bytes, NULL, EVP_sha256(), NULL);
    buffer_free(&data);
    return done;
}

/* These two choose a seed, and append it in a form that only the TPM can read. */
static bool share_seed_by_ecc(const struct endorsement_key *key, struct seed *seed,
                              struct buffer *encrypted)
{
    EC_KEY *ephemeral = EC_KEY_new_by_curve_name(NID_X9_62_prime256v1);
    const EC_GROUP *group = ephemeral ? EC_KEY_get0_group(ephemeral) : NULL;
    EC_POINT *point = group ? EC_POINT_new(group) : NULL;
    unsigned char theirs[POINT_SIZE] = { POINT_CONVERSION_UNCOMPRESSED }, ours[POINT_SIZE],
                  shared[TPM_ECC_SIZE];
    bool done;

    memcpy(theirs + 1, key->bytes, POINT_SIZE - 1);
    /* Decoding the point checks that it is on the curve. */
    done =
        point && EC_POINT_oct2point(group, point, theirs, sizeof(theirs), NULL) &&
        EC_KEY_generate_key(ephemeral) &&
        EC_POINT_point2oct(group, EC_KEY_get0_public_key(ephemeral), POINT_CONVERSION_UNCOMPRESSED,
                           ours, sizeof(ours), NULL) == POINT_SIZE &&
        ECDH_compute_key(shared, sizeof(shared), point, ephemeral, NULL) == TPM_ECC_SIZE &&
        derive_seed(shared, ours + 1, theirs + 1, seed);
    for (size_t i = 0; done && i < 2; i++)
        tpm_put_sized(encrypted, ours + 1 + i * TPM_ECC_SIZE, TPM_ECC_SIZE);
    EC_POINT_free(point);
    EC_KEY_free(ephemeral);
    return done;
}

static bool share_seed_by_rsa(const struct endorsement_key *key, struct seed *seed,
                              struct buffer *encrypted)
{
    BIGNUM *modulus = BN_bin2bn(key->bytes, TPM_RSA_SIZE, NULL), *exponent = BN_new();
    unsigned char padded[TPM_RSA_SIZE], result[TPM_RSA_SIZE];
    RSA *rsa = RSA_new();
    bool done;

    if (!modulus || !exponent || !rsa || !BN_set_word(exponent, RSA_F4) ||
        !RSA_set0_key(rsa, modulus, exponent, NULL))
        out_of_memory();
    done = BN_num_bits(modulus) == 8 * TPM_RSA_SIZE && BN_is_odd(modulus) &&
           RAND_bytes(seed->bytes, sizeof(seed->bytes)) == 1 &&
           RSA_padding_add_PKCS1_OAEP_mgf1(padded, sizeof(padded), seed->bytes, sizeof(seed->bytes),
                                           (const unsigned char *)identity_label,
                                           sizeof(identity_label), EVP_sha256(), EVP_sha256()) &&
           RSA_public_encrypt(sizeof(padded), padded, result, rsa, RSA_NO_PADDING) == TPM_RSA_SIZE;
    if (done)
        buffer_add(encrypted, result, sizeof(result));
    RSA_free(rsa);
    return done;
}

static bool encrypt_secret(const struct seed *seed, const struct buffer *name,
                           const unsigned char *secret, struct buffer *encrypted)
{
    static const unsigned char iv[AES_SIZE];
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    unsigned char key[TPM_DIGEST_SIZE], *bytes;
    int length;
    bool done;

    tpm_put_sized(encrypted, secret, TPM_DIGEST_SIZE);
    bytes = (unsigned char *)encrypted->data;
    done = context && derive_key(seed, "STORAGE", name, AES_SIZE, key) &&
           EVP_EncryptInit_ex(context, EVP_aes_128_cfb128(), NULL, key, iv) &&
           EVP_EncryptUpdate(context, bytes, &length, bytes, (int)encrypted->length);
    EVP_CIPHER_CTX_free(context);
    return done;
}

/* Appends the content of the TPM2B_ID_OBJECT: an HMAC, and the encrypted secret. */
static bool protect_secret(const struct seed *seed, const struct buffer *name,
                           const unsigned char *secret, struct buffer *object)
{
    unsigned char key[TPM_DIGEST_SIZE], digest[TPM_DIGEST_SIZE];
    struct buffer data = { 0 };
    bool done = encrypt_secret(seed, name, secret, &data);
    size_t encrypted_length = data.length;

    buffer_add(&data, name->data, name->length);
    done = done && derive_key(seed, "INTEGRITY", &(struct buffer){ 0 }, sizeof(key), key) &&
           hmac(key, &data, digest);
    if (done) {
        tpm_put_sized(object, digest, sizeof(digest));
        buffer_add(object, data.data, encrypted_length);
    }
    buffer_free(&data);
    return done;
}

int credential_make(const struct endorsement_key *key, const struct buffer *name,
                    const unsigned char secret[TPM_DIGEST_SIZE], struct buffer *credential,
                    struct error *err)
{
    struct buffer encrypted_seed = { 0 }, object = { 0 };
    struct seed seed;
    bool done = (key->algorithm == TPM_ALG_ECC ? share_seed_by_ecc(key, &seed, &encrypted_seed)
                                               : share_seed_by_rsa(key, &seed, &encrypted_seed)) &&
                protect_secret(&seed, name, secret, &object);

    if (done) {
        tpm_put_sized(credential, object.data, object.length);
        tpm_put_sized(credential, encrypted_seed.data, encrypted_seed.length);
    }
    buffer_free(&encrypted_seed);
    buffer_free(&object);
    return done ? 0
                : error_set(err, ERR_INPUT, "no credential can be made for the TPM's %s key",
                            endorsement_key_type(key));
}
