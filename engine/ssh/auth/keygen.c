/* This file uses the OpenSSL 1.1 API, which OpenSSL 3 also provides. */
#define OPENSSL_API_COMPAT 0x10100000L

#include "engine/ssh/auth/keygen.h"

#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <string.h>

#include "common/base64.h"
#include "engine/ssh/encoding/ssh_buf.h"

enum { ED25519_SIZE = 32, P256_POINT_SIZE = 65, BLOCK_SIZE = 8, LINE_LENGTH = 70 };

/* Writes the format of OpenSSH's PROTOCOL.key, without a passphrase, and frees both buffers.
 * "secret" holds the fields that follow those of the public key. */
static void format(struct buffer *key, struct buffer *secret, char **private, char **public)
{
    struct buffer section = { 0 }, file = { 0 }, text = { 0 };
    char *encoded;

    ssh_buf_put_number(&section, 0); /* Two equal numbers show that the passphrase was right. */
    ssh_buf_put_number(&section, 0);
    buffer_add(&section, key->data, key->length);
    buffer_add(&section, secret->data, secret->length);
    ssh_buf_put_text(&section, ""); /* There is no comment. */
    for (char padding = 1; section.length % BLOCK_SIZE; padding++)
        buffer_add_char(&section, padding);

    buffer_add(&file, "openssh-key-v1", sizeof("openssh-key-v1"));
    ssh_buf_put_text(&file, "none"); /* There is no cipher, */
    ssh_buf_put_text(&file, "none"); /* and no key derivation function. */
    ssh_buf_put_text(&file, "");
    ssh_buf_put_number(&file, 1);
    ssh_buf_put_string(&file, key->data, key->length);
    ssh_buf_put_string(&file, section.data, section.length);

    encoded = base64_encode(file.data, file.length);
    buffer_add_text(&text, "-----BEGIN OPENSSH PRIVATE KEY-----\n");
    for (size_t at = 0, length = strlen(encoded); at < length; at += LINE_LENGTH)
        buffer_printf(&text, "%.*s\n", LINE_LENGTH, encoded + at);
    buffer_add_text(&text, "-----END OPENSSH PRIVATE KEY-----\n");
    *private = buffer_take(&text);
    *public = ssh_buf_key_text(ssh_buf_of(key));
    free(encoded);
    buffer_free(&file);
    buffer_free(&section);
    buffer_free(secret);
    buffer_free(key);
}

bool keygen_ed25519(char **private, char **public)
{
    unsigned char halves[2 * ED25519_SIZE]; /* The seed comes first, and then the public key. */
    size_t size = ED25519_SIZE;
    EVP_PKEY *pair = RAND_priv_bytes(halves, ED25519_SIZE) == 1
                         ? EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, halves, size)
                         : NULL;
    bool done = pair && EVP_PKEY_get_raw_public_key(pair, halves + ED25519_SIZE, &size);
    struct buffer key = { 0 }, secret = { 0 };

    if (done) {
        ssh_buf_put_text(&key, "ssh-ed25519");
        ssh_buf_put_string(&key, halves + ED25519_SIZE, ED25519_SIZE);
        ssh_buf_put_string(&secret, halves, sizeof(halves));
        format(&key, &secret, private, public);
    }
    EVP_PKEY_free(pair);
    return done;
}

bool keygen_ecdsa(char **private, char **public)
{
    EC_KEY *pair = EC_KEY_new_by_curve_name(NID_X9_62_prime256v1);
    unsigned char point[P256_POINT_SIZE];
    bool done = pair && EC_KEY_generate_key(pair) &&
                EC_POINT_point2oct(EC_KEY_get0_group(pair), EC_KEY_get0_public_key(pair),
                                   POINT_CONVERSION_UNCOMPRESSED, point, sizeof(point),
                                   NULL) == sizeof(point);
    struct buffer key = { 0 }, secret = { 0 };

    if (done) {
        ssh_buf_put_text(&key, "ecdsa-sha2-nistp256");
        ssh_buf_put_text(&key, "nistp256");
        ssh_buf_put_string(&key, point, sizeof(point));
        ssh_buf_put_bignum(&secret, EC_KEY_get0_private_key(pair));
        format(&key, &secret, private, public);
    }
    EC_KEY_free(pair);
    return done;
}
