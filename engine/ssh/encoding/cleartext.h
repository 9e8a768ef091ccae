/* cleartext.h - reads the start of one direction of an SSH connection, which is not encrypted
 * (RFC 4253). That tells why libssh2 or ssh failed, without reading their messages, and which host
 * key ssh is about to be shown. Nothing in it is authenticated. */
#pragma once

#include "common/strlist.h"
#include "engine/ssh/encoding/ssh_buf.h"

/* These are in the order of the KEXINIT message. */
enum algorithm_kind {
    ALGORITHM_KEX,
    ALGORITHM_HOST_KEY,
    ALGORITHM_CIPHER_UP,
    ALGORITHM_CIPHER_DOWN,
    ALGORITHM_MAC_UP,
    ALGORITHM_MAC_DOWN,
    ALGORITHM_KINDS,
};

struct algorithms {
    struct strlist of[ALGORITHM_KINDS];
};

/* A zeroed struct has read nothing. */
struct cleartext {
    struct buffer unread;
    size_t total;

    char *version;       /* This is the line that starts with "SSH-", or NULL. */
    bool is_turned_away; /* sshd has said that it takes no connection from this host now. */
    bool has_offer;
    struct algorithms offer;
    unsigned replies;        /* This many of "reply" have come. */
    struct buffer reply[2];  /* These are the first strings of the key exchange's replies. */
    bool is_over, is_broken; /* The sender has accepted the new keys, or broken the protocol. */
};

/* Only stores the bytes, up to a limit, so that a connection which needs no answers pays little. */
void cleartext_add(struct cleartext *text, const void *bytes, size_t length);

/* Brings the members up to date with the stored bytes. */
void cleartext_parse(struct cleartext *text);

/* Returns the host key that the server has shown to this client, or NULL if it has not come yet. */
const struct buffer *cleartext_host_key(const struct cleartext *server,
                                        const struct cleartext *client);

/* Releases the memory, and leaves the struct zeroed. */
void cleartext_free(struct cleartext *text);

/* Returns the first of the client's names that the server has too, or NULL. */
const char *algorithms_choose(const struct strlist *client, const struct strlist *server);

/* Returns a kind of which the two have no algorithm in common, or ALGORITHM_KINDS. */
enum algorithm_kind algorithms_mismatch(const struct algorithms *client,
                                        const struct algorithms *server);

const char *algorithm_kind_name(enum algorithm_kind kind);
void algorithms_free(struct algorithms *algorithms);
