#include "engine/ssh/openssh/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "engine/installed.h"

enum { SECONDS_TO_DIE = 5, KEPT_ERRORS = 64 << 10, QUOTED_LINES = 3, LONGEST_QUOTE = 150 };

char *launch_find_ssh(struct error *err)
{
    const char *dirs = getenv("PATH");
    char *path = subprocess_find("ssh", dirs ? dirs : "/usr/bin:/bin");

    if (!path)
        error_format(err, ERR_NOT_FOUND,
                     "ssh is not on PATH; install openssh-client (Debian) or openssh-clients (Red "
                     "Hat) on this host");
    return path;
}

int launch_socket_pair(int ends[2], struct error *err)
{
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket for ssh");
    if (fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0)
        return 0;
    error_format_errno(err, "cannot set up a socket for ssh");
    file_close(&ends[0]);
    file_close(&ends[1]);
    return -1;
}

static int start(struct subprocess *process, const struct strlist *words,
                 enum launch_streams streams, int fd, struct error *err)
{
    const struct subprocess_stream socket = { SUBPROCESS_FD, fd };
    struct strlist all = { 0 };
    struct pairs variables = { 0 };
    struct subprocess_options options = {
        .name = "ssh",
        .logged_arguments = words->count + 1,
        .variables = &variables,
        .output = socket,
        .output_limit = KEPT_ERRORS,
        .truncate_output = true,
        .deadline = INFINITY, /* The session has the deadlines, and stops the program. */
        .own_group = true,
    };
    const char **argv;
    int result;

    if (streams == LAUNCH_INPUT_AND_OUTPUT) {
        options.input = socket;
        options.errors.kind = SUBPROCESS_COLLECT;
    }
    strlist_add_owned(&all, installed_path("railyard-ssh"));
    strlist_addf(&all, "%d", (int)getpid());
    strlist_add_all(&all, words);
    pairs_set(&variables, HELPER_VARIABLE, all.items[0]);
    pairs_set(&variables, "SHELL", "/bin/sh"); /* ssh runs its commands through this shell. */
    options.argv = argv = subprocess_argv(&all);
    result = subprocess_start(process, &options, err);
    free(argv);
    pairs_free(&variables);
    strlist_free(&all);
    return result;
}

int launch(struct launched *program, const struct strlist *words, enum launch_streams streams,
           struct error *err)
{
    int ends[2];

    if (launch_socket_pair(ends, err) < 0)
        return -1;
    program->is_running = start(&program->process, words, streams, ends[1], err) == 0;
    program->fd = ends[0];
    file_close(&ends[1]);
    if (!program->is_running)
        file_close(&program->fd);
    return program->is_running ? 0 : -1;
}

int launch_stop(struct launched *program, struct buffer *errors)
{
    struct error logged;

    if (!program->is_running)
        return -1;
    program->is_running = false;
    subprocess_signal(&program->process, SIGKILL);
    file_close(&program->fd);
    program->process.deadline = clock_now() + SECONDS_TO_DIE;
    return subprocess_wait(&program->process, NULL, errors, &logged);
}

ssize_t launch_read(int fd, void *bytes, size_t size)
{
    ssize_t got = recv(fd, bytes, size, 0);

    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    return got ? got : -1;
}

char *launch_last_words(const struct buffer *messages)
{
    struct strlist lines = { 0 };
    struct buffer words = { 0 };

    strlist_split(&lines, buffer_text(messages), "\r\n");
    for (size_t i = lines.count > QUOTED_LINES ? lines.count - QUOTED_LINES : 0; i < lines.count;
         i++)
        buffer_printf(&words, "%s%.*s", words.length ? " " : "", LONGEST_QUOTE, lines.items[i]);
    strlist_free(&lines);
    for (size_t i = 0; i < words.length; i++)
        if ((unsigned char)words.data[i] < ' ')
            words.data[i] = '?';
    if (!words.length)
        buffer_add_text(&words, "it gave no cause");
    return buffer_take(&words);
}

bool launch_takes_name(const char *name)
{
    return *name && *name != '-' && !name[strspn(name, TEXT_LETTERS TEXT_DIGITS "._-:")];
}
