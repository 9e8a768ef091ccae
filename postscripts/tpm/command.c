#include "postscripts/tpm/command.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "common/file.h"

enum {
    HEADER_SIZE = 10,
    AUTHORIZATION_SIZE = 9,
    TPM_ST_RSP_COMMAND = 0x00c4, /* A TPM 1.2 answers with this tag. */
    TPM_ST_NO_SESSIONS = 0x8001,
    TPM_ST_SESSIONS = 0x8002,
    TPMA_CONTINUE_SESSION = 1,
    MOST_TRIES = 200,
    PAUSE_MILLISECONDS = 25,
};

enum {
    TPM_RC_FMT1 = 0x080,
    TPM_RC_FMT1_CODE = 0x0bf, /* The other bits say which handle, session or parameter is meant. */
    TPM_RC_HIERARCHY = 0x085,
    TPM_RC_AUTH_FAIL = 0x08e,
    TPM_RC_BAD_AUTH = 0x0a2,
    TPM_RC_INITIALIZE = 0x100,
    TPM_RC_FAILURE = 0x101,
    TPM_RC_DISABLED = 0x120,
    TPM_RC_YIELDED = 0x908,
    TPM_RC_TESTING = 0x90a,
    TPM_RC_LOCKOUT = 0x921,
    TPM_RC_RETRY = 0x922,
};

uint32_t tpm_take_number(struct tpm_response *response, size_t size)
{
    uint32_t number = 0;

    response->is_short = response->is_short || response->length - response->offset < size;
    while (!response->is_short && size--)
        number = number << 8 | response->bytes[response->offset++];
    return number;
}

const unsigned char *tpm_take_sized(struct tpm_response *response, size_t *length)
{
    *length = tpm_take_number(response, 2);
    if (response->length - response->offset < *length) {
        response->is_short = true;
        *length = 0;
    }
    response->offset += *length;
    return response->bytes + response->offset - *length;
}

int tpm_malformed(const char *command, struct error *err)
{
    return error_set(err, ERR_PROTOCOL, "the TPM's answer to %s is malformed", command);
}

static void marshal(const struct tpm_command *command, struct buffer *bytes)
{
    size_t sessions = !command->sessions[0] ? 0 : !command->sessions[1] ? 1 : 2;
    struct buffer body = { 0 };

    for (size_t i = 0; i < ARRAY_LENGTH(command->handles) && command->handles[i]; i++)
        tpm_put_number(&body, command->handles[i], 4);
    if (sessions)
        tpm_put_number(&body, (uint32_t)sessions * AUTHORIZATION_SIZE, 4);
    for (size_t i = 0; i < sessions; i++) {
        tpm_put_number(&body, command->sessions[i], 4);
        tpm_put_sized(&body, NULL, 0); /* There is no nonce, */
        tpm_put_number(&body, TPMA_CONTINUE_SESSION, 1);
        tpm_put_sized(&body, NULL, 0); /* and no password. */
    }
    buffer_add(&body, buffer_text(&command->parameters), command->parameters.length);
    tpm_put_number(bytes, sessions ? TPM_ST_SESSIONS : TPM_ST_NO_SESSIONS, 2);
    tpm_put_number(bytes, (uint32_t)(HEADER_SIZE + body.length), 4);
    tpm_put_number(bytes, command->code, 4);
    buffer_add(bytes, body.data, body.length);
    buffer_free(&body);
}

/* Reads one response, and sets *code to its response code. Each read asks for all that fits, since
 * older kernels drop the rest of a response that is read in parts. */
static int receive(int fd, const char *name, struct tpm_response *response, uint32_t *code,
                   struct error *err)
{
    size_t size = HEADER_SIZE;

    for (response->length = 0; response->length < size;) {
        ssize_t got = read(fd, response->bytes + response->length,
                           sizeof(response->bytes) - response->length);
        uint32_t tag;

        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return error_errno(err, "cannot read the TPM's answer to %s", name);
        if (got == 0)
            return tpm_malformed(name, err);
        response->length += (size_t)got;
        if (response->length < HEADER_SIZE)
            continue;
        response->offset = 0;
        response->is_short = false;
        tag = tpm_take_number(response, 2);
        size = tpm_take_number(response, 4);
        *code = tpm_take_number(response, 4);
        if (tag == TPM_ST_RSP_COMMAND)
            return error_set(err, ERR_REFUSED, "the TPM is of version 1.2, not 2.0");
        if ((tag != TPM_ST_NO_SESSIONS && tag != TPM_ST_SESSIONS) || size < response->length ||
            size > sizeof(response->bytes))
            return tpm_malformed(name, err);
    }
    return 0;
}

static int explain(const char *name, uint32_t code, struct error *err)
{
    switch (code & TPM_RC_FMT1 ? code & TPM_RC_FMT1_CODE : code) {
    case TPM_RC_AUTH_FAIL:
    case TPM_RC_BAD_AUTH:
        return error_set(err, ERR_REFUSED, "the TPM has an endorsement password");
    case TPM_RC_HIERARCHY:
    case TPM_RC_DISABLED:
        return error_set(err, ERR_REFUSED, "the TPM's endorsement hierarchy is disabled");
    case TPM_RC_LOCKOUT:
        return error_set(err, ERR_REFUSED, "the TPM is locked");
    case TPM_RC_INITIALIZE:
        return error_set(err, ERR_REFUSED, "the firmware has not started the TPM");
    case TPM_RC_FAILURE:
        return error_set(err, ERR_REFUSED, "the TPM reports a failure in %s", name);
    default:
        return error_set(err, ERR_INPUT, "the TPM refuses %s with code %#x", name, code);
    }
}

int tpm_execute(int fd, struct tpm_command *command, struct tpm_response *response,
                struct error *err)
{
    struct buffer bytes = { 0 };
    uint32_t code = 0;
    int result;

    marshal(command, &bytes);
    buffer_free(&command->parameters);
    for (int tries = 1;; tries++) {
        result = file_write_all(fd, bytes.data, bytes.length) < 0
                     ? error_errno(err, "cannot send %s to the TPM", command->name)
                     : receive(fd, command->name, response, &code, err);
        if (result < 0 || tries == MOST_TRIES ||
            (code != TPM_RC_RETRY && code != TPM_RC_YIELDED && code != TPM_RC_TESTING))
            break;
        (void)poll(NULL, 0, PAUSE_MILLISECONDS);
    }
    buffer_free(&bytes);
    return result == 0 && code ? explain(command->name, code, err) : result;
}
