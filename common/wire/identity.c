#include "common/wire/identity.h"

#include <string.h>

#include "common/base64.h"
#include "common/text.h"

enum { LONGEST_TEXT = 400 };

static const char *const proof_names[] = {
    [PROOF_NONE] = "none",         [PROOF_HOST_KEY] = "host-key", [PROOF_TPM] = "tpm",
    [PROOF_APPROVAL] = "approval", [PROOF_ADDRESS] = "address",
};

const char *proof_name(enum proof proof)
{
    return proof_names[proof];
}

enum proof proof_from_name(const char *name)
{
    for (size_t i = PROOF_NONE; i < ARRAY_LENGTH(proof_names); i++)
        if (text_equal(name, proof_names[i]))
            return (enum proof)i;
    return PROOF_UNKNOWN;
}

bool proof_holds(enum proof proof)
{
    return proof > PROOF_NONE;
}

void identity_request_encode(const struct identity_request *request, struct buffer *stream)
{
    char *credential = base64_encode(buffer_text(&request->credential), request->credential.length);

    frame_add_control(stream,
                      json_must(json_pack("{si si ss}", "identify", request->task, "algorithm",
                                          request->algorithm, "credential", credential)));
    free(credential);
}

bool identity_request_decode(const struct frame *frame, struct identity_request *request)
{
    struct error another_frame;
    json_t *message = frame_control(frame, &another_frame);
    const char *credential;
    int task;
    bool valid;

    *request = (struct identity_request){ 0 };
    valid = json_unpack(message, "{si si ss}", "identify", &task, "algorithm", &request->algorithm,
                        "credential", &credential) == 0 &&
            task >= IDENTITY_BASICS && task <= IDENTITY_OPEN_CREDENTIAL &&
            base64_decode(credential, &request->credential) &&
            request->credential.length <= TPM_CREDENTIAL_LIMIT;
    if (valid)
        request->task = (unsigned)task;
    else
        buffer_free(&request->credential);
    json_decref(message);
    return valid;
}

json_t *identity_answer_encode(const struct identity_answer *answer)
{
    json_t *details = json_must(json_object());
    char *key = answer->key.algorithm ? endorsement_key_text(&answer->key) : NULL;

    json_put_if_set(details, "boot", answer->boot);
    json_put_if_set(details, "token", answer->token);
    json_put_if_set(details, "image", answer->image);
    json_put_if_set(details, "key", key);
    json_put_if_set(details, "secret", answer->secret);
    json_put_if_set(details, "tpm_error", answer->tpm_error);
    free(key);
    return details;
}

static char *plain_text(const json_t *details, const char *key)
{
    const char *text = json_string_value(json_object_get(details, key));

    if (!text_is_set(text) || strlen(text) > LONGEST_TEXT)
        return NULL;
    for (const char *c = text; *c; c++)
        if (*c < ' ' || *c > '~')
            return NULL;
    return xstrdup(text);
}

void identity_answer_decode(const json_t *details, struct identity_answer *answer)
{
    *answer = (struct identity_answer){
        .boot = plain_text(details, "boot"),
        .token = plain_text(details, "token"),
        .image = plain_text(details, "image"),
        .secret = plain_text(details, "secret"),
        .tpm_error = plain_text(details, "tpm_error"),
    };
    (void)endorsement_key_parse(json_string_value(json_object_get(details, "key")), &answer->key);
}

void identity_answer_free(struct identity_answer *answer)
{
    free(answer->boot);
    free(answer->token);
    free(answer->image);
    free(answer->secret);
    free(answer->tpm_error);
    *answer = (struct identity_answer){ 0 };
}
