#include "engine/ssh/encoding/ssh_buf.h"

#include <arpa/inet.h>
#include <openssl/sha.h>
#include <string.h>

#include "common/base64.h"

struct ssh_buf ssh_buf_of(const struct buffer *buffer)
{
    return (struct ssh_buf){ (const unsigned char *)buffer_text(buffer), buffer->length };
}

struct ssh_buf ssh_buf_take(struct ssh_buf *buf, size_t length)
{
    struct ssh_buf part = { buf->bytes, length };

    if (buf->broken || length > buf->length) {
        buf->broken = true;
        return (struct ssh_buf){ buf->bytes, 0, true };
    }
    buf->bytes += length;
    buf->length -= length;
    return part;
}

uint32_t ssh_buf_take_number(struct ssh_buf *buf)
{
    struct ssh_buf part = ssh_buf_take(buf, sizeof(uint32_t));
    uint32_t number = 0;

    memcpy(&number, part.bytes, part.length);
    return ntohl(number);
}

struct ssh_buf ssh_buf_take_string(struct ssh_buf *buf)
{
    return ssh_buf_take(buf, ssh_buf_take_number(buf));
}

bool ssh_buf_is(struct ssh_buf buf, const char *text)
{
    return buf.length == strlen(text) && memcmp(buf.bytes, text, buf.length) == 0;
}

bool ssh_buf_equal(struct ssh_buf one, struct ssh_buf other)
{
    return one.length == other.length &&
           (!one.length || memcmp(one.bytes, other.bytes, one.length) == 0);
}

struct ssh_buf ssh_buf_key_type(struct ssh_buf key)
{
    return ssh_buf_take_string(&key);
}

char *ssh_buf_key_text(struct ssh_buf key)
{
    struct ssh_buf type = ssh_buf_key_type(key);
    char *encoded = base64_encode(key.bytes, key.length);
    char *text = xasprintf("%.*s %s", (int)type.length, (const char *)type.bytes, encoded);

    free(encoded);
    return text;
}

char *ssh_buf_key_fingerprint(struct ssh_buf key)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char *text;

    if (!SHA256(key.bytes, key.length, digest))
        out_of_memory();
    text = base64_encode(digest, sizeof(digest));
    text[strcspn(text, "=")] = '\0';
    return text;
}

void ssh_buf_put_number(struct buffer *buffer, uint32_t number)
{
    number = htonl(number);
    buffer_add(buffer, &number, sizeof(number));
}

void ssh_buf_put_string(struct buffer *buffer, const void *bytes, size_t length)
{
    ssh_buf_put_number(buffer, (uint32_t)length);
    buffer_add(buffer, bytes, length);
}

void ssh_buf_put_text(struct buffer *buffer, const char *text)
{
    ssh_buf_put_string(buffer, text, strlen(text));
}

void ssh_buf_put_bignum(struct buffer *buffer, const BIGNUM *number)
{
    /* OpenSSL's MPI format equals SSH's mpint: a length, then the number in two's complement. */
    unsigned char *bytes = xmalloc((size_t)BN_bn2mpi(number, NULL));

    buffer_add(buffer, bytes, (size_t)BN_bn2mpi(number, bytes));
    free(bytes);
}
