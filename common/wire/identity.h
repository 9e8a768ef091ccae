/* identity.h - the questions that the boot server asks a diskless host before it sends the job, to
 * learn whether the host is the node. Each request is a control frame, and each answer an IDENTITY
 * event. */
#pragma once

#include "common/tpm/tpm.h"
#include "common/wire/event.h"

/* How a host has shown which node it is. The names are stored and documented. */
enum proof {
    PROOF_UNKNOWN, /* The question has not come up. */
    PROOF_NONE,
    PROOF_HOST_KEY,
    PROOF_TPM,
    PROOF_APPROVAL,
    PROOF_ADDRESS, /* boot.trust_image_key is set. */
};

/* These convert PROOF_UNKNOWN to NULL, and any unknown name to PROOF_UNKNOWN. */
const char *proof_name(enum proof proof);
enum proof proof_from_name(const char *name);

/* Returns true if the host may get secrets. */
bool proof_holds(enum proof proof);

/* The node gives up on its TPM after this long. An old TPM needs up to a minute for an RSA key. */
enum { IDENTITY_TPM_SECONDS = 90 };

struct identity_request {
    enum {
        IDENTITY_BASICS, /* The TPM is not used. */
        IDENTITY_READ_KEY,
        IDENTITY_OPEN_CREDENTIAL,
    } task;
    int algorithm;            /* The credential is for the endorsement key of this algorithm. */
    struct buffer credential; /* This is a TPM2B_ID_OBJECT and a TPM2B_ENCRYPTED_SECRET. */
};

void identity_request_encode(const struct identity_request *request, struct buffer *stream);

/* Returns false if the frame is something else. The caller frees request->credential. */
bool identity_request_decode(const struct frame *frame, struct identity_request *request);

/* The answer owns its strings, each of which may be NULL. A zeroed answer is empty. */
struct identity_answer {
    char *boot;
    char *token; /* This random text is the same all through one boot, and only root can read it. */
    char *image; /* This is the kernel's argument railyard.image. */
    struct endorsement_key key;
    char *secret;    /* The credential held this, in Base64. */
    char *tpm_error; /* This says why the TPM could not do what was asked. */
};

/* Returns the "details" of the IDENTITY event. The caller releases them. */
json_t *identity_answer_encode(const struct identity_answer *answer) NEVER_NULL;

/* Reads the details, which may come from a hostile host. Anything that is malformed, too long or
 * not printable is left out. */
void identity_answer_decode(const json_t *details, struct identity_answer *answer);
void identity_answer_free(struct identity_answer *answer);
