#include "postscripts/boot/identify.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base64.h"
#include "common/clock.h"
#include "common/file.h"
#include "postscripts/boot/settings.h"
#include "postscripts/system/frames.h"
#include "postscripts/system/milestones.h"
#include "postscripts/tpm/endorsement.h"

#define TOKEN_FILE MILESTONE_DIR "/token"

/* Returns this boot's token, making it at the first call. The caller frees it. */
static char *boot_token(struct error *err)
{
    unsigned char random[32];
    char *token = file_read_line(TOKEN_FILE, err);

    if (token || err->kind != ERR_NOT_FOUND)
        return token;
    if (getrandom(random, sizeof(random), 0) != sizeof(random)) {
        error_format_errno(err, "cannot make a token");
        return NULL;
    }
    token = base64_encode(random, sizeof(random));
    if (file_make_dir(MILESTONE_DIR, 0755, err) == 0 &&
        file_replace_private(TOKEN_FILE, token, strlen(token), err) == 0)
        return token;
    free(token);
    return NULL;
}

/* Does the TPM's part of the request, writes an IDENTITY event to "output", and exits. */
static _Noreturn void use_tpm(const struct identity_request *request, int output)
{
    struct identity_answer answer = { 0 };
    struct buffer secret = { 0 };
    struct error err;
    int fd = tpm_open(&err), result = -1;

    if (fd >= 0 && request->task == IDENTITY_READ_KEY)
        result = tpm_read_endorsement_key(fd, &answer.key, &err);
    else if (fd >= 0)
        result = tpm_open_credential(fd, request->algorithm, &request->credential, &answer.key,
                                     &secret, &err);
    answer.tpm_error = result < 0 ? err.text : NULL;
    answer.secret = secret.length ? base64_encode(secret.data, secret.length) : NULL;
    _exit(frames_send(output, &(struct event){ EVENT_IDENTITY,
                                               .details = identity_answer_encode(&answer) }) < 0);
}

static void await_tpm(int input, const struct event_sink *sink, struct identity_answer *answer)
{
    double deadline = clock_now() + IDENTITY_TPM_SECONDS;
    struct frame_reader reader = { 0 };
    struct event event = { 0 };
    struct frame frame;
    struct error err;
    int result;

    do
        result = frames_read(&reader, input, clock_now() + 1, &frame, &err);
    while (result < 0 && err.kind == ERR_TIMEOUT && clock_now() < deadline &&
           sink->send(sink->context, &(struct event){ EVENT_ALIVE }) == 0);
    if (result == 0 && event_decode(&frame, &event, &err) == 0)
        identity_answer_decode(event.details, answer);
    else if (err.kind == ERR_TIMEOUT)
        answer->tpm_error = xasprintf("the TPM did not answer in %d s", IDENTITY_TPM_SECONDS);
    else
        answer->tpm_error = xstrdup("the process that asked the TPM has died");
    event_free(&event);
    buffer_free(&reader.received);
}

/* The TPM is used from a child process, because the kernel's driver cannot be interrupted while it
 * waits for a TPM that is stuck. Such a child is left behind. */
static int ask_tpm(const struct identity_request *request, const struct event_sink *sink,
                   struct identity_answer *answer, struct error *err)
{
    int ends[2];
    pid_t child;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot make a pipe");
    child = fork();
    if (child == 0) {
        /* The child must not keep the SSH session open. */
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            close(fd);
        use_tpm(request, ends[1]);
    }
    if (child < 0)
        error_format_errno(err, "cannot start a process");
    close(ends[1]);
    if (child > 0) {
        await_tpm(ends[0], sink, answer);
        if (kill(child, SIGKILL) == 0)
            (void)waitpid(child, NULL, answer->tpm_error ? WNOHANG : 0);
    }
    close(ends[0]);
    return child < 0 ? -1 : 0;
}

int identify_answer(const struct identity_request *request, const struct event_sink *sink,
                    struct error *err)
{
    struct identity_answer answer = { 0 };
    struct event event = { EVENT_IDENTITY };
    int result = request->task == IDENTITY_BASICS ? 0 : ask_tpm(request, sink, &answer, err);

    if (result == 0 && !(answer.token = boot_token(err)))
        result = -1;
    if (result == 0) {
        answer.boot = xstrdup(this_boot());
        answer.image = node_kernel_argument("railyard.image=");
        event.details = identity_answer_encode(&answer);
        if (sink->send(sink->context, &event) < 0)
            result = error_errno(err, "lost the connection to the management node");
    }
    event_free(&event);
    identity_answer_free(&answer);
    return result;
}
