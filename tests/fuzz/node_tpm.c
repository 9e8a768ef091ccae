/* Target: what a TPM answers. The input holds the responses, each behind two bytes of its length.
 * They reach the node program as separate reads, as from the kernel's device. The first is for
 * reading the endorsement key, and the rest follow as a credential is opened. */
#include <sys/socket.h>
#include <unistd.h>

#include "postscripts/tpm/endorsement.h"
#include "tests/fuzz/node.h"

enum { MOST_RESPONSES = 16, LONGEST_RESPONSE = 5000 };

static void queue_responses(const struct buffer *input, int fd)
{
    const unsigned char *bytes = (const unsigned char *)buffer_text(input);

    for (size_t at = 0, count = 0; at + 2 < input->length && count < MOST_RESPONSES; count++) {
        size_t length = ((size_t)bytes[at] << 8 | bytes[at + 1]) % LONGEST_RESPONSE;

        at += 2;
        length = length < input->length - at ? length : input->length - at;
        REQUIRE(write(fd, bytes + at, length) == (ssize_t)length);
        at += length;
    }
    REQUIRE(shutdown(fd, SHUT_WR) == 0);
}

bool fuzz_tpm(const struct buffer *input)
{
    struct endorsement_key key = { 0 }, again;
    struct buffer secret = { 0 };
    int ends[2];
    bool opened;

    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    queue_responses(input, ends[1]);
    opened = taken(tpm_read_endorsement_key(ends[0], &key, &why) == 0 &&
                   tpm_open_credential(ends[0], key.algorithm, &(struct buffer){ 0 }, &key, &secret,
                                       &why) == 0);
    REQUIRE(opened == (secret.length > 0) && secret.length <= TPM_DIGEST_SIZE);
    if (key.algorithm) {
        REQUIRE(endorsement_key_parse(kept(endorsement_key_text(&key)), &again));
        REQUIRE_SAME(kept(endorsement_key_text(&again)), kept(endorsement_key_text(&key)));
    }
    buffer_free(&secret);
    close(ends[0]);
    close(ends[1]);
    return opened;
}
