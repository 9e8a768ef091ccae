#include "postscripts/tpm/endorsement.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "postscripts/tpm/command.h"

#define RESOURCE_MANAGER "/dev/tpmrm0"
#define RAW_DEVICE "/dev/tpm0"

enum {
    TPM_CC_CREATE_PRIMARY = 0x131,
    TPM_CC_ACTIVATE_CREDENTIAL = 0x147,
    TPM_CC_POLICY_SECRET = 0x151,
    TPM_CC_FLUSH_CONTEXT = 0x165,
    TPM_CC_LOAD_EXTERNAL = 0x167,
    TPM_CC_START_AUTH_SESSION = 0x176,
    TPM_RH_NULL = 0x40000007,
    TPM_RH_ENDORSEMENT = 0x4000000b,
    TPM_SE_POLICY = 1,
    TPM_ECC_NIST_P256 = 3,
    /* These are fixedTPM, fixedParent, sensitiveDataOrigin, adminWithPolicy, restricted and
     * decrypt. */
    ENDORSEMENT_KEY_ATTRIBUTES = 0x000300b2,
    NONCE_SIZE = 16,
};

static const unsigned char zeros[TPM_RSA_SIZE];

/* This is the digest of the policy "PolicySecret(TPM_RH_ENDORSEMENT)". */
static const unsigned char endorsement_policy[TPM_DIGEST_SIZE] = {
    0x83, 0x71, 0x97, 0x67, 0x44, 0x84, 0xb3, 0xf8, 0x1a, 0x90, 0xcc, 0x8d, 0x46, 0xa5, 0xd7, 0x24,
    0xfd, 0x52, 0xd7, 0x6e, 0x06, 0x52, 0x0b, 0x64, 0xf2, 0xa1, 0xda, 0x1b, 0x33, 0x14, 0x69, 0xaa,
};

int tpm_open(struct error *err)
{
    int fd = open(RESOURCE_MANAGER, O_RDWR | O_NOCTTY | O_CLOEXEC);

    if (fd >= 0)
        return fd;
    if (errno != ENOENT)
        return error_errno(err, "cannot open " RESOURCE_MANAGER);
    /* The kernel has a resource manager for every TPM 2.0. */
    if (access(RAW_DEVICE, F_OK) == 0)
        return error_set(err, ERR_REFUSED, "the TPM is of version 1.2, not 2.0");
    return error_set(err, ERR_NOT_FOUND, "the host has no TPM");
}

/* Appends the template L-1 or L-2 of the TCG's EK Credential Profile, without its last field. */
static void put_template_head(struct buffer *template, int algorithm)
{
    tpm_put_number(template, (uint32_t)algorithm, 2);
    tpm_put_number(template, TPM_ALG_SHA256, 2);
    tpm_put_number(template, ENDORSEMENT_KEY_ATTRIBUTES, 4);
    tpm_put_sized(template, endorsement_policy, sizeof(endorsement_policy));
    tpm_put_number(template, TPM_ALG_AES, 2);
    tpm_put_number(template, 128, 2);
    tpm_put_number(template, TPM_ALG_CFB, 2);
    tpm_put_number(template, TPM_ALG_NULL, 2); /* It has no scheme. */
    if (algorithm == TPM_ALG_ECC) {
        tpm_put_number(template, TPM_ECC_NIST_P256, 2);
        tpm_put_number(template, TPM_ALG_NULL, 2); /* It has no key derivation function. */
    } else {
        tpm_put_number(template, 8 * TPM_RSA_SIZE, 2);
        tpm_put_number(template, 0, 4); /* It has the default exponent. */
    }
}

/* Derives the endorsement key, and sets *handle as soon as there is something to flush. */
static int create_key(int fd, int algorithm, uint32_t *handle, struct endorsement_key *key,
                      struct error *err)
{
    struct tpm_command command = { "CreatePrimary", TPM_CC_CREATE_PRIMARY,
                                   .handles = { TPM_RH_ENDORSEMENT }, .sessions = { TPM_RS_PW } };
    size_t parts = algorithm == TPM_ALG_ECC ? 2 : 1, head, length;
    size_t part_size = algorithm == TPM_ALG_ECC ? TPM_ECC_SIZE : TPM_RSA_SIZE;
    struct endorsement_key found = { algorithm };
    struct buffer template = { 0 };
    struct tpm_response response;

    put_template_head(&template, algorithm);
    head = template.length;
    for (size_t i = 0; i < parts; i++)
        tpm_put_sized(&template, zeros, part_size);
    tpm_put_sized(&command.parameters, zeros, 4); /* It has no password and no data. */
    tpm_put_sized(&command.parameters, template.data, template.length);
    tpm_put_sized(&command.parameters, NULL, 0); /* There is no outside information, */
    tpm_put_number(&command.parameters, 0, 4);   /* and no PCR is selected. */
    buffer_free(&template);
    if (tpm_execute(fd, &command, &response, err) < 0)
        return -1;
    *handle = tpm_take_number(&response, 4);
    /* Skip the sizes of the parameters and of the public area, and the head of the template. */
    for (size_t i = 0; i < 4 + 2 + head; i++)
        (void)tpm_take_number(&response, 1);
    for (size_t i = 0; i < parts; i++) {
        const unsigned char *part = tpm_take_sized(&response, &length);

        if (length != part_size)
            return tpm_malformed(command.name, err);
        memcpy(found.bytes + i * part_size, part, part_size);
    }
    *key = found;
    return 0;
}

/* A failure is ignored, because the kernel flushes what is left when the device is closed. */
static void flush(int fd, uint32_t handle)
{
    struct tpm_command command = { "FlushContext", TPM_CC_FLUSH_CONTEXT, .handles = { handle } };
    struct tpm_response response;
    struct error ignored;

    if (handle)
        (void)tpm_execute(fd, &command, &response, &ignored);
}

static int read_key(int fd, int algorithm, struct endorsement_key *key, struct error *err)
{
    uint32_t handle = 0;
    int result = create_key(fd, algorithm, &handle, key, err);

    flush(fd, handle);
    return result;
}

int tpm_read_endorsement_key(int fd, struct endorsement_key *key, struct error *err)
{
    if (read_key(fd, TPM_ALG_ECC, key, err) == 0)
        return 0;
    return err->kind == ERR_INPUT ? read_key(fd, TPM_ALG_RSA, key, err) : -1;
}

static int execute_for_handle(int fd, struct tpm_command *command, uint32_t *handle,
                              struct error *err)
{
    struct tpm_response response;

    if (tpm_execute(fd, command, &response, err) < 0)
        return -1;
    *handle = tpm_take_number(&response, 4);
    return *handle ? 0 : tpm_malformed(command->name, err);
}

static int load_object(int fd, uint32_t *handle, struct error *err)
{
    struct tpm_command command = { "LoadExternal", TPM_CC_LOAD_EXTERNAL };
    struct buffer sensitive = { 0 }, public = { 0 };

    tpm_object_put_sensitive(&sensitive);
    tpm_object_put_public(&public);
    tpm_put_sized(&command.parameters, sensitive.data, sensitive.length);
    tpm_put_sized(&command.parameters, public.data, public.length);
    tpm_put_number(&command.parameters, TPM_RH_NULL, 4);
    buffer_free(&sensitive);
    buffer_free(&public);
    return execute_for_handle(fd, &command, handle, err);
}

static int start_policy_session(int fd, uint32_t *handle, struct error *err)
{
    struct tpm_command command = { "StartAuthSession", TPM_CC_START_AUTH_SESSION,
                                   .handles = { TPM_RH_NULL, TPM_RH_NULL } };

    /* The session has no key, so its nonce need not be random. */
    tpm_put_sized(&command.parameters, zeros, NONCE_SIZE);
    tpm_put_sized(&command.parameters, NULL, 0);
    tpm_put_number(&command.parameters, TPM_SE_POLICY, 1);
    tpm_put_number(&command.parameters, TPM_ALG_NULL, 2);
    tpm_put_number(&command.parameters, TPM_ALG_SHA256, 2);
    return execute_for_handle(fd, &command, handle, err);
}

static int satisfy_policy(int fd, uint32_t session, struct error *err)
{
    struct tpm_command command = { "PolicySecret", TPM_CC_POLICY_SECRET,
                                   .handles = { TPM_RH_ENDORSEMENT, session },
                                   .sessions = { TPM_RS_PW } };
    struct tpm_response response;

    /* There is no nonce, command digest, reference or expiration. */
    buffer_add(&command.parameters, zeros, 2 + 2 + 2 + 4);
    return tpm_execute(fd, &command, &response, err);
}

static int activate(int fd, struct tpm_command *command, const struct buffer *credential,
                    struct buffer *secret, struct error *err)
{
    struct tpm_response response;
    const unsigned char *bytes;
    size_t length;

    buffer_add(&command->parameters, buffer_text(credential), credential->length);
    if (tpm_execute(fd, command, &response, err) < 0)
        return -1;
    (void)tpm_take_number(&response, 4); /* Skip the size of the parameters. */
    bytes = tpm_take_sized(&response, &length);
    if (!length || length > TPM_DIGEST_SIZE)
        return tpm_malformed(command->name, err);
    buffer_add(secret, bytes, length);
    return 0;
}

int tpm_open_credential(int fd, int algorithm, const struct buffer *credential,
                        struct endorsement_key *key, struct buffer *secret, struct error *err)
{
    uint32_t key_handle = 0, object = 0, session = 0;
    int result = -1;

    if (create_key(fd, algorithm, &key_handle, key, err) == 0 &&
        load_object(fd, &object, err) == 0 && start_policy_session(fd, &session, err) == 0 &&
        satisfy_policy(fd, session, err) == 0)
        result = activate(fd,
                          &(struct tpm_command){ "ActivateCredential", TPM_CC_ACTIVATE_CREDENTIAL,
                                                 .handles = { object, key_handle },
                                                 .sessions = { TPM_RS_PW, session } },
                          credential, secret, err);
    flush(fd, session);
    flush(fd, object);
    flush(fd, key_handle);
    return result;
}
