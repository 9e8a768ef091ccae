#include "engine/power/line_program.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

enum { CHUNK = 16384, LONGEST_LINE = 16384 };

static void reap(struct line_program *program)
{
    struct error stuck; /* Nothing more can be done about a program that the kernel holds. */

    ev_io_stop(program->loop, &program->output);
    close(program->output.fd);
    (void)subprocess_stop(&program->child, &stuck);
    buffer_free(&program->partial);
}

static void on_output(struct ev_loop *loop, ev_io *output, int events)
{
    struct line_program *program = output->data;
    char bytes[CHUNK];
    ssize_t got = read(output->fd, bytes, sizeof(bytes));

    (void)loop, (void)events;
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        reap(program);
        program->on_end(program->context);
        return;
    }
    for (ssize_t i = 0; i < got; i++) {
        if (bytes[i] == '\n') {
            program->on_line(program->context, buffer_text(&program->partial));
            buffer_truncate(&program->partial, 0);
        } else if (program->partial.length < LONGEST_LINE) {
            buffer_add_char(&program->partial, bytes[i]);
        }
    }
}

int line_program_start(struct line_program *program, struct ev_loop *loop,
                       struct subprocess_options options, struct error *err)
{
    int ends[2], result;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "cannot make a pipe");
    options.output = (struct subprocess_stream){ SUBPROCESS_FD, ends[1] };
    options.errors = options.output;
    options.deadline = INFINITY;
    options.own_group = true;
    result = fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0
                 ? error_errno(err, "cannot make a pipe")
                 : subprocess_start(&program->child, &options, err);
    close(ends[1]);
    if (result < 0) {
        close(ends[0]);
        return -1;
    }
    program->loop = loop;
    ev_io_init(&program->output, on_output, ends[0], EV_READ);
    program->output.data = program;
    ev_io_start(loop, &program->output);
    return 0;
}

void line_program_kill(const struct line_program *program)
{
    subprocess_signal(&program->child, SIGKILL);
}

void line_program_finish(struct line_program *program, double deadline)
{
    struct pollfd output = { .fd = program->output.fd, .events = POLLIN };
    char unwanted[CHUNK];

    while (clock_now() < deadline && poll(&output, 1, clock_milliseconds_until(deadline)) > 0 &&
           read(output.fd, unwanted, sizeof(unwanted)) > 0)
        continue;
    reap(program);
}

int memory_file(const char *text, bool inherited, struct error *err)
{
    int fd = memfd_create("input", inherited ? 0 : MFD_CLOEXEC);

    if (fd >= 0 && file_write_all(fd, text, strlen(text)) == 0 && lseek(fd, 0, SEEK_SET) == 0)
        return fd;
    error_errno(err, "cannot prepare a program's input");
    file_close(&fd);
    return -1;
}

char *find_packaged_program(const char *name, const char *debian, const char *red_hat,
                            struct error *err)
{
    const char *dirs = getenv("PATH");
    char *path = dirs ? subprocess_find(name, dirs) : NULL;

    if (!path)
        path = subprocess_find(name, "/usr/local/sbin:/usr/sbin:/sbin");
    if (!path)
        error_format(err, ERR_NOT_FOUND,
                     "%s is missing; install %s (Debian, Ubuntu) or %s (Red Hat family)", name,
                     debian, red_hat);
    return path;
}
