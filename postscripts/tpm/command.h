/* command.h - sends one command to a TPM 2.0 and reads its response. The node program is static,
 * and the TPM software stack has no static libraries. */
#pragma once

#include "common/error.h"
#include "common/tpm/tpm.h"

enum { TPM_RS_PW = 0x40000009 }; /* This session authorizes with the empty password. */

struct tpm_command {
    const char *name; /* Error messages show this. */
    uint32_t code;
    uint32_t handles[2], sessions[2]; /* Each list ends at the first 0. */
    struct buffer parameters;
};

/* A response is read from the front. Reading past its end yields zeros and sets "is_short", so one
 * check after the last read is enough. */
struct tpm_response {
    unsigned char bytes[4096];
    size_t length, offset;
    bool is_short;
};

/* Runs the command, frees its parameters, and leaves the response just behind its header. It blocks
 * for as long as the TPM does. The error is ERR_INPUT if the TPM lacks what the command asks for,
 * such as an algorithm. */
int tpm_execute(int fd, struct tpm_command *command, struct tpm_response *response,
                struct error *err);

uint32_t tpm_take_number(struct tpm_response *response, size_t size);

/* Returns the bytes of a TPM2B, and sets *length. They belong to the response. */
const unsigned char *tpm_take_sized(struct tpm_response *response, size_t *length) NEVER_NULL;

/* Fills *err for a response that is not what the command promises, and returns -1. */
int tpm_malformed(const char *command, struct error *err);
