/* digest.h - SHA-256 digests, which identify content in manifests and in a node's cache. */
#pragma once

#include <sha2.h>
#include <stdbool.h>

#include "common/error.h"

enum { DIGEST_LENGTH = 64 };

/* A digest in lower-case hexadecimal. A zeroed struct means no digest. */
struct digest {
    char text[DIGEST_LENGTH + 1];
};

struct hasher {
    SHA2_CTX state;
};

void hasher_init(struct hasher *hasher);
void hasher_add(struct hasher *hasher, const void *bytes, size_t length);
struct digest hasher_finish(struct hasher *hasher);

struct digest digest_of_bytes(const void *bytes, size_t length);
struct digest digest_of_text(const char *text);

/* Hashes from the descriptor's current offset to the end. "name" is for error messages. */
int digest_of_file(int fd, const char *name, struct digest *digest, struct error *err);

/* Accepts only 64 lower-case hexadecimal digits, so the result is safe to use as a file name.
 * Returns false for anything else, including NULL. */
bool digest_parse(const char *text, struct digest *digest);

bool digest_is_set(const struct digest *digest);
bool digest_equal(const struct digest *a, const struct digest *b);
