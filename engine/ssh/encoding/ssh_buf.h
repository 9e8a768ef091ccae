/* ssh_buf.h - reads and writes SSH's encoding of numbers and strings (RFC 4251, section 5),
 * which keys, signatures and the agent protocol use. */
#pragma once

#include <openssl/bn.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/buffer.h"

/* A view of bytes that remain to be read; it owns no memory. Reading past the end yields zeros
 * and sets "broken", so one check after the last read is enough. */
struct ssh_buf {
    const unsigned char *bytes;
    size_t length;
    bool broken;
};

struct ssh_buf ssh_buf_of(const struct buffer *buffer);
/* The take functions return the next item and advance "buf" past it. */
struct ssh_buf ssh_buf_take(struct ssh_buf *buf, size_t length);
uint32_t ssh_buf_take_number(struct ssh_buf *buf);
struct ssh_buf ssh_buf_take_string(struct ssh_buf *buf);
bool ssh_buf_is(struct ssh_buf buf, const char *text);
bool ssh_buf_equal(struct ssh_buf one, struct ssh_buf other);

/* These return a public key's type, and the key as "TYPE BASE64". The caller frees the latter. */
struct ssh_buf ssh_buf_key_type(struct ssh_buf key);
char *ssh_buf_key_text(struct ssh_buf key) NEVER_NULL;

/* Returns what ssh-keygen -l shows after "SHA256:" for a public key. The caller frees it. */
char *ssh_buf_key_fingerprint(struct ssh_buf key) NEVER_NULL;

/* The put functions append one encoded item to the buffer. */
void ssh_buf_put_number(struct buffer *buffer, uint32_t number);
void ssh_buf_put_string(struct buffer *buffer, const void *bytes, size_t length);
void ssh_buf_put_text(struct buffer *buffer, const char *text);
void ssh_buf_put_bignum(struct buffer *buffer, const BIGNUM *number);
