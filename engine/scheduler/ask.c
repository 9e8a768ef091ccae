#include "engine/scheduler/ask.h"

#include "common/subprocess.h"

enum { ANSWER_SECONDS = 120, ANSWER_LIMIT = 1 << 30 };

int ask_command(const char *const *argv, struct buffer *answer, struct error *err)
{
    const struct subprocess_options options = {
        .argv = argv,
        .errors = { SUBPROCESS_COLLECT },
        .output_limit = ANSWER_LIMIT,
        .seconds = ANSWER_SECONDS,
    };
    struct buffer errors = { 0 };
    struct subprocess child;
    int status;

    if (subprocess_start(&child, &options, err) < 0)
        return -1;
    status = subprocess_wait(&child, answer, &errors, err);
    if (status < 0 && err->kind == ERR_TIMEOUT) {
        error_format(err, ERR_TIMEOUT, "%s did not answer within %d s", argv[0], ANSWER_SECONDS);
    } else if (status > 0) {
        /* scontrol prints some causes on its standard output. */
        char *cause = subprocess_last_line(errors.length ? &errors : answer);

        error_format(err, ERR_SYSTEM, "%s failed: %s", argv[0], cause);
        free(cause);
    }
    buffer_free(&errors);
    return status ? -1 : 0;
}
