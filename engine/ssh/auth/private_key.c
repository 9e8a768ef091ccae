/* private_key.c - parses key files and signs with them. It uses the OpenSSL 1.1 API, which
 * OpenSSL 3 also provides, so the same code builds on every supported system. */
#define OPENSSL_API_COMPAT 0x10100000L

#include "engine/ssh/auth/private_key.h"

#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"

enum { ED25519_SIZE = 32, LARGEST_POINT = 133 };

struct private_key {
    EVP_PKEY *pair;
    struct buffer public;
};

static const struct curve {
    const char *type;
    const char *name;
    int nid;
    const EVP_MD *(*digest)(void);
} curves[] = {
    { "ecdsa-sha2-nistp256", "nistp256", NID_X9_62_prime256v1, EVP_sha256 },
    { "ecdsa-sha2-nistp384", "nistp384", NID_secp384r1, EVP_sha384 },
    { "ecdsa-sha2-nistp521", "nistp521", NID_secp521r1, EVP_sha512 },
};

static const struct curve *curve_for(struct ssh_buf type)
{
    for (size_t i = 0; i < ARRAY_LENGTH(curves); i++)
        if (ssh_buf_is(type, curves[i].type))
            return &curves[i];
    return NULL;
}

static BIGNUM *take_bignum(struct ssh_buf *blob)
{
    struct ssh_buf bytes = ssh_buf_take_string(blob);
    BIGNUM *number = BN_bin2bn(bytes.bytes, (int)bytes.length, NULL);

    if (!number)
        out_of_memory();
    return number;
}

static EVP_PKEY *take_ed25519(struct ssh_buf *blob)
{
    struct ssh_buf secret;

    ssh_buf_take_string(blob);
    secret = ssh_buf_take_string(blob);
    if (secret.length != 2 * ED25519_SIZE)
        return NULL;
    return EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, secret.bytes, ED25519_SIZE);
}

/* Returns d mod (prime - 1), which OpenSSH does not store, or NULL if the prime is invalid. */
static BIGNUM *crt_exponent(const BIGNUM *d, const BIGNUM *prime)
{
    BIGNUM *exponent = BN_new(), *modulus = BN_dup(prime);
    BN_CTX *context = BN_CTX_new();

    if (!exponent || !modulus || !context || !BN_sub_word(modulus, 1) ||
        !BN_mod(exponent, d, modulus, context)) {
        BN_clear_free(exponent);
        exponent = NULL;
    }
    BN_clear_free(modulus);
    BN_CTX_free(context);
    return exponent;
}

static EVP_PKEY *take_rsa(struct ssh_buf *blob)
{
    BIGNUM *n = take_bignum(blob), *e = take_bignum(blob), *d = take_bignum(blob);
    BIGNUM *inverse = take_bignum(blob), *p = take_bignum(blob), *q = take_bignum(blob);
    BIGNUM *dp = crt_exponent(d, p), *dq = crt_exponent(d, q);
    EVP_PKEY *pair = EVP_PKEY_new();
    RSA *rsa = RSA_new();

    if (!pair || !rsa || !RSA_set0_key(rsa, n, e, d) || !RSA_set0_factors(rsa, p, q) ||
        !EVP_PKEY_assign_RSA(pair, rsa))
        out_of_memory();
    if (RSA_set0_crt_params(rsa, dp, dq, inverse))
        return pair;
    BN_clear_free(dp);
    BN_clear_free(dq);
    BN_clear_free(inverse);
    EVP_PKEY_free(pair);
    return NULL;
}

static EVP_PKEY *take_ecdsa(struct ssh_buf *blob, const struct curve *curve)
{
    EC_KEY *ec = EC_KEY_new_by_curve_name(curve->nid);
    EVP_PKEY *pair = EVP_PKEY_new();
    struct ssh_buf point;
    BIGNUM *secret;

    ssh_buf_take_string(blob);
    point = ssh_buf_take_string(blob);
    secret = take_bignum(blob);
    if (!ec || !pair || !EC_KEY_oct2key(ec, point.bytes, point.length, NULL) ||
        !EC_KEY_set_private_key(ec, secret) || !EVP_PKEY_set1_EC_KEY(pair, ec)) {
        EVP_PKEY_free(pair);
        pair = NULL;
    }
    BN_clear_free(secret);
    EC_KEY_free(ec);
    return pair;
}

/* Parses a key in the format that OpenSSH's PROTOCOL.key describes. Returns NULL if the key is
 * malformed or encrypted. The public key that the file states is appended to *stated. */
static EVP_PKEY *parse_openssh(struct ssh_buf file, bool *encrypted, struct buffer *stated)
{
    struct ssh_buf cipher, public, secrets, type;
    const struct curve *curve;

    ssh_buf_take(&file, sizeof("openssh-key-v1"));
    cipher = ssh_buf_take_string(&file);
    ssh_buf_take_string(&file); /* Skip the key derivation function and its options. */
    ssh_buf_take_string(&file);
    ssh_buf_take_number(&file); /* Skip the number of keys. */
    public = ssh_buf_take_string(&file);
    secrets = ssh_buf_take_string(&file);
    *encrypted = !file.broken && !ssh_buf_is(cipher, "none");
    if (file.broken || *encrypted)
        return NULL;
    buffer_add(stated, public.bytes, public.length);
    ssh_buf_take(&secrets, 2 * sizeof(uint32_t));
    type = ssh_buf_take_string(&secrets);
    curve = curve_for(type);
    if (curve)
        return take_ecdsa(&secrets, curve);
    if (ssh_buf_is(type, "ssh-rsa"))
        return take_rsa(&secrets);
    return ssh_buf_is(type, "ssh-ed25519") ? take_ed25519(&secrets) : NULL;
}

static int decline_passphrase(char *buffer, int size, int writing, void *encrypted)
{
    (void)buffer, (void)size, (void)writing;
    *(bool *)encrypted = true;
    return -1;
}

static EVP_PKEY *parse(const struct buffer *text, bool *encrypted, struct buffer *stated)
{
    BIO *input = BIO_new_mem_buf(buffer_text(text), (int)text->length);
    char *name = NULL, *header = NULL;
    unsigned char *bytes = NULL;
    EVP_PKEY *pair = NULL;
    long length = 0;

    if (!input)
        out_of_memory();
    if (!strstr(buffer_text(text), "BEGIN OPENSSH PRIVATE KEY"))
        pair = PEM_read_bio_PrivateKey(input, NULL, decline_passphrase, encrypted);
    else if (PEM_read_bio(input, &name, &header, &bytes, &length))
        pair = parse_openssh((struct ssh_buf){ bytes, (size_t)length }, encrypted, stated);
    OPENSSL_free(name);
    OPENSSL_free(header);
    OPENSSL_clear_free(bytes, (size_t)length);
    BIO_free(input);
    return pair;
}

static bool encode_ecdsa(const EC_KEY *ec, struct buffer *public)
{
    const EC_GROUP *group = EC_KEY_get0_group(ec);
    unsigned char point[LARGEST_POINT];
    size_t size = EC_POINT_point2oct(group, EC_KEY_get0_public_key(ec),
                                     POINT_CONVERSION_UNCOMPRESSED, point, sizeof(point), NULL);

    for (size_t i = 0; size && i < ARRAY_LENGTH(curves); i++) {
        if (curves[i].nid == EC_GROUP_get_curve_name(group)) {
            ssh_buf_put_text(public, curves[i].type);
            ssh_buf_put_text(public, curves[i].name);
            ssh_buf_put_string(public, point, size);
            return true;
        }
    }
    return false;
}

static bool encode_public(EVP_PKEY *pair, struct buffer *public)
{
    unsigned char raw[ED25519_SIZE];
    size_t size = sizeof(raw);

    switch (EVP_PKEY_base_id(pair)) {
    case EVP_PKEY_RSA:
        ssh_buf_put_text(public, "ssh-rsa");
        ssh_buf_put_bignum(public, RSA_get0_e(EVP_PKEY_get0_RSA(pair)));
        ssh_buf_put_bignum(public, RSA_get0_n(EVP_PKEY_get0_RSA(pair)));
        return true;
    case EVP_PKEY_EC:
        return encode_ecdsa(EVP_PKEY_get0_EC_KEY(pair), public);
    case EVP_PKEY_ED25519:
        if (!EVP_PKEY_get_raw_public_key(pair, raw, &size))
            return false;
        ssh_buf_put_text(public, "ssh-ed25519");
        ssh_buf_put_string(public, raw, size);
        return true;
    default:
        return false;
    }
}

static struct private_key *load(const char *path, struct buffer *stated, struct error *err)
{
    struct private_key *key = xcalloc(1, sizeof(*key));
    struct buffer text = { 0 };
    bool encrypted = false;
    int result = file_read(path, 1 << 20, &text, err);

    if (result == 0) {
        key->pair = parse(&text, &encrypted, stated);
        if (encrypted)
            result = error_set(err, ERR_REFUSED, "%s has a passphrase; load it with ssh-add", path);
        else if (!key->pair || !encode_public(key->pair, &key->public))
            result =
                error_set(err, ERR_INPUT, "%s is not a private Ed25519, ECDSA or RSA key", path);
    }
    if (text.data)
        OPENSSL_cleanse(text.data, text.length);
    buffer_free(&text);
    if (result == 0)
        return key;
    private_key_free(key);
    return NULL;
}

struct private_key *private_key_load(const char *path, struct error *err)
{
    struct buffer stated = { 0 };
    struct private_key *key = load(path, &stated, err);

    buffer_free(&stated);
    return key;
}

char *private_key_read_public(const char *path, struct error *err)
{
    struct buffer stated = { 0 };
    struct private_key *key = load(path, &stated, err);
    char *text = NULL;

    if (key || ssh_buf_is(ssh_buf_key_type(ssh_buf_of(&stated)), "ssh-ed25519"))
        text = ssh_buf_key_text(ssh_buf_of(key ? &key->public : &stated));
    private_key_free(key);
    buffer_free(&stated);
    return text;
}

void private_key_free(struct private_key *key)
{
    if (!key)
        return;
    EVP_PKEY_free(key->pair);
    buffer_free(&key->public);
    free(key);
}

const struct buffer *private_key_public(const struct private_key *key)
{
    return &key->public;
}

static const EVP_MD *digest_for(struct ssh_buf algorithm)
{
    const struct curve *curve = curve_for(algorithm);

    if (curve)
        return curve->digest();
    if (ssh_buf_is(algorithm, "rsa-sha2-512"))
        return EVP_sha512();
    if (ssh_buf_is(algorithm, "rsa-sha2-256"))
        return EVP_sha256();
    /* Ed25519 takes no separate digest. */
    return ssh_buf_is(algorithm, "ssh-rsa") ? EVP_sha1() : NULL;
}

static bool put_ecdsa_signature(struct buffer *signature, const unsigned char *der, size_t size)
{
    ECDSA_SIG *numbers = d2i_ECDSA_SIG(NULL, &der, (long)size);

    if (!numbers)
        return false;
    ssh_buf_put_bignum(signature, ECDSA_SIG_get0_r(numbers));
    ssh_buf_put_bignum(signature, ECDSA_SIG_get0_s(numbers));
    ECDSA_SIG_free(numbers);
    return true;
}

bool private_key_sign(const struct private_key *key, struct ssh_buf algorithm, struct ssh_buf data,
                      struct buffer *signature)
{
    size_t size = (size_t)EVP_PKEY_size(key->pair);
    unsigned char *bytes = xmalloc(size);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool done = context &&
                EVP_DigestSignInit(context, NULL, digest_for(algorithm), NULL, key->pair) == 1 &&
                EVP_DigestSign(context, bytes, &size, data.bytes, data.length) == 1;

    if (done && curve_for(algorithm))
        done = put_ecdsa_signature(signature, bytes, size);
    else if (done)
        buffer_add(signature, bytes, size);
    EVP_MD_CTX_free(context);
    free(bytes);
    return done;
}
