/* digest.h - SHA-256, by which content is named. */
#pragma once

#include <sha2.h>
#include <stdbool.h>

#include "common/error.h"

enum { DIGEST_LENGTH = 64 };

/* In lower-case hexadecimal. All zero is none. */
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

/* Reads from the descriptor's position to the end. */
int digest_of_file(int fd, const char *name, struct digest *digest, struct error *err);

/* Takes only what a digest can be, so the result is safe as a file's name. */
bool digest_parse(const char *text, struct digest *digest);

bool digest_is_set(const struct digest *digest);
bool digest_equal(const struct digest *a, const struct digest *b);
