#include "common/content/digest.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void hasher_init(struct hasher *hasher)
{
    SHA256Init(&hasher->state);
}

void hasher_add(struct hasher *hasher, const void *bytes, size_t length)
{
    SHA256Update(&hasher->state, bytes, length);
}

struct digest hasher_finish(struct hasher *hasher)
{
    struct digest digest;

    SHA256End(&hasher->state, digest.text);
    return digest;
}

struct digest digest_of_bytes(const void *bytes, size_t length)
{
    struct hasher hasher;

    hasher_init(&hasher);
    hasher_add(&hasher, bytes, length);
    return hasher_finish(&hasher);
}

struct digest digest_of_text(const char *text)
{
    return digest_of_bytes(text, strlen(text));
}

int digest_of_file(int fd, const char *name, struct digest *digest, struct error *err)
{
    struct hasher hasher;
    char bytes[65536];
    ssize_t got;

    hasher_init(&hasher);
    while ((got = read(fd, bytes, sizeof(bytes))) != 0) {
        if (got > 0)
            hasher_add(&hasher, bytes, (size_t)got);
        else if (errno != EINTR)
            return error_errno(err, "cannot read %s", name);
    }
    *digest = hasher_finish(&hasher);
    return 0;
}

bool digest_parse(const char *text, struct digest *digest)
{
    if (!text || strspn(text, "0123456789abcdef") != DIGEST_LENGTH || text[DIGEST_LENGTH])
        return false;
    memcpy(digest->text, text, sizeof(digest->text));
    return true;
}

bool digest_is_set(const struct digest *digest)
{
    return digest->text[0];
}

bool digest_equal(const struct digest *a, const struct digest *b)
{
    return strcmp(a->text, b->text) == 0;
}
