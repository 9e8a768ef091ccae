/* shown_key.h - takes apart what a server shows as its host key: a plain key, or one of OpenSSH's
 * certificates. It does not verify a certificate; ssh does that. */
#pragma once

#include "engine/ssh/encoding/ssh_buf.h"

#define CERTIFICATE_SUFFIX "-cert-v01@openssh.com"

/* The views point into the bytes that were read. */
struct shown_key {
    struct buffer plain;
    struct ssh_buf authority;  /* This key has signed the certificate. It is empty without one. */
    struct ssh_buf principals; /* These strings are the names that the certificate is for. */
};

/* Returns false unless the key is an Ed25519, ECDSA or RSA key, or a certificate for one. The
 * caller frees key->plain in either case. */
bool shown_key_read(struct ssh_buf bytes, struct shown_key *key);

/* Returns true if the certificate lists exactly this name. */
bool shown_key_names(const struct shown_key *key, const char *name);
