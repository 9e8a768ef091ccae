#include "postscripts/pushed.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "postscripts/runner/runner.h"

enum { PATIENCE_MS = 120000 };

static int send_event(void *context, const struct event *event)
{
    struct buffer frame = { 0 };
    int result;

    (void)context;
    event_encode(event, &frame);
    result = file_write_all(STDOUT_FILENO, frame.data, frame.length);
    buffer_free(&frame);
    return result;
}

static int read_more(struct buffer *stream, struct error *err)
{
    struct pollfd input = { STDIN_FILENO, POLLIN };
    char bytes[65536];
    ssize_t got;

    if (poll(&input, 1, PATIENCE_MS) == 0)
        return error_set(err, ERR_TIMEOUT, "the job did not arrive in time");
    got = read(STDIN_FILENO, bytes, sizeof(bytes));
    if (got == 0)
        return error_set(err, ERR_PROTOCOL, "the job was cut short");
    if (got < 0)
        return errno == EINTR ? 0 : error_errno(err, "cannot read the job");
    buffer_add(stream, bytes, (size_t)got);
    return 0;
}

static int read_job(struct job *job, struct error *err)
{
    struct buffer stream = { 0 };
    struct frame frame;
    size_t offset = 0;
    int found = 0;

    while (found == 0)
        found = read_more(&stream, err) < 0
                    ? -1
                    : frame_next(&stream, &offset, FRAME_LIMIT_TO_NODE, &frame, err);
    if (found > 0)
        found = job_decode(&frame, job, err);
    buffer_free(&stream);
    return found;
}

int pushed_main(const char *program)
{
    static const char ready[] = WIRE_MARK " ready\n";
    struct job job = { 0 };
    struct error err;
    int status = 0;

    if (file_write_all(STDOUT_FILENO, ready, strlen(ready)) < 0)
        return 1;
    if (read_job(&job, &err) == 0)
        runner_run(&job, program, &(struct listener){ send_event });
    else
        status = send_event(NULL, &(struct event){ EVENT_END, .cause = err.text }) < 0 ? 2 : 1;
    job_free(&job);
    return status;
}
