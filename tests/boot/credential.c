/* Runs Railyard's two halves of a credential by hand, so that tpm2-tools can play the other half.
 *   credential key                  prints the TPM's endorsement key
 *   credential name                 writes the name of the object that the node program loads
 *   credential make KEY NAME-FILE   writes a credential for the 32 bytes of standard input
 *   credential open KEY             writes the secret of the credential on standard input */
#include "engine/identity/credential.h"

#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/tpm/endorsement.h"

static int use_tpm(char **argv, struct endorsement_key *key, const struct buffer *input,
                   struct buffer *output, struct error *err)
{
    int fd = tpm_open(err);
    char *text;

    if (fd < 0)
        return -1;
    if (text_equal(argv[1], "open"))
        return tpm_open_credential(fd, key->algorithm, input, key, output, err);
    if (tpm_read_endorsement_key(fd, key, err) < 0)
        return -1;
    text = endorsement_key_text(key);
    buffer_printf(output, "%s\n", text);
    free(text);
    return 0;
}

int main(int argc, char **argv)
{
    struct buffer input = { 0 }, name = { 0 }, output = { 0 };
    struct error err = { .text = "wrong arguments" };
    struct endorsement_key key = { 0 };
    int result = 0;

    if (argc < 2 || (argc > 2 && (!endorsement_key_parse(argv[2], &key) ||
                                  file_read_fd(STDIN_FILENO, "the input", 4096, &input, &err) < 0)))
        result = -1;
    else if (text_equal(argv[1], "name"))
        tpm_object_put_name(&output);
    else if (argc < 4)
        result = use_tpm(argv, &key, &input, &output, &err);
    else
        result = input.length != TPM_DIGEST_SIZE || file_read(argv[3], 100, &name, &err) < 0
                     ? -1
                     : credential_make(&key, &name, (unsigned char *)input.data, &output, &err);
    if (result < 0)
        fprintf(stderr, "credential: %s\n", err.text);
    else
        result = file_write_all(STDOUT_FILENO, buffer_text(&output), output.length);
    buffer_free(&input);
    buffer_free(&name);
    buffer_free(&output);
    return result < 0;
}
