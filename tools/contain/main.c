/* railyard-contain - the private helper behind engine/image/contain.h, which describes its flags.
 *
 * It is three processes. The first makes the namespaces and waits. The second is their process 1:
 * it mounts, and the kernel kills all the others when it ends. The third enters the root and
 * becomes the program, so the second can still reach this host's files to tidy up. The first two
 * die with their parents. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/text.h"
#include "engine/image/contain.h"
#include "tools/contain/mounts.h"

struct contain_request {
    struct containment where;
    struct {
        struct contain_bind *items;
        size_t count;
    } binds;
    unsigned long parent;
    char **argv;
};

static _Noreturn void fail(const struct error *err, int status)
{
    fprintf(stderr, "railyard: %s\n", err->text);
    _exit(status);
}

static _Noreturn void fail_errno(const char *what)
{
    struct error err;

    error_format_errno(&err, "cannot %s", what);
    fail(&err, CONTAIN_FAILED);
}

static bool parse(int argc, char **argv, struct contain_request *request)
{
    static const struct option flags[] = {
        { "parent", required_argument, NULL, 'p' },
        { "root", required_argument, NULL, 'r' },
        { "on-host", no_argument, NULL, 'h' },
        { "shown-at", required_argument, NULL, 'a' },
        { "discard-writes", no_argument, NULL, 'd' },
        { "name-lookup", no_argument, NULL, 'n' },
        { "terminal", no_argument, NULL, 't' },
        { "source", required_argument, NULL, 's' },
        { "bind", required_argument, NULL, 'w' },
        { "bind-read-only", required_argument, NULL, 'b' },
        { 0 },
    };
    const char *source = NULL;

    for (int flag; (flag = getopt_long(argc, argv, "+", flags, NULL)) != -1;) {
        if (flag == 'r')
            request->where.root = optarg;
        else if (flag == 'h')
            request->where.on_host = true;
        else if (flag == 'a')
            request->where.shown_at = optarg;
        else if (flag == 'd')
            request->where.discard_writes = true;
        else if (flag == 'n')
            request->where.name_lookup = true;
        else if (flag == 't')
            request->where.owns_terminal = true;
        else if (flag == 's')
            source = optarg;
        else if ((flag == 'w' || flag == 'b') && source)
            *APPEND(&request->binds) = (struct contain_bind){ source, optarg, flag == 'w' };
        else if (flag != 'p' || !text_to_number(optarg, 1, INT_MAX, &request->parent))
            return false;
    }
    request->argv = argv + optind;
    return optind < argc && request->parent;
}

static int mount_root(const struct contain_request *request, struct root_mounts *mounts,
                      struct error *err)
{
    static const char *const lookup[] = { "/etc/resolv.conf", "/etc/hosts" };

    mounts->root = realpath(request->where.root, NULL);
    if (!mounts->root)
        return error_errno(err, "cannot enter %s", request->where.root);
    if (text_equal(mounts->root, "/"))
        return error_set(err, ERR_REFUSED, "%s is this host's own root", request->where.root);
    if (mounts_attach_root(mounts, request->where.discard_writes, err) < 0 ||
        mounts_add_system(mounts, err) < 0)
        return -1;
    for (size_t i = 0; request->where.name_lookup && i < ARRAY_LENGTH(lookup); i++)
        if (access(lookup[i], F_OK) == 0 &&
            mounts_bind(mounts, lookup[i], lookup[i], false, err) < 0)
            return -1;
    FOR_EACH (bind, &request->binds)
        if (mounts_bind(mounts, bind->source, bind->target, bind->writable, err) < 0)
            return -1;
    return request->where.shown_at ? mounts_show_root_at(mounts, request->where.shown_at, err) : 0;
}

static _Noreturn void become_program(const struct contain_request *request, const char *root)
{
    const bool inside = root && !request->where.on_host;
    struct error err;

    if (inside && (chroot(root) < 0 || chdir("/") < 0))
        fail_errno("enter the root");
    execvp(request->argv[0], request->argv);
    error_format_errno(&err, "cannot run %s%s", request->argv[0], inside ? " in the image" : "");
    fail(&err, err.kind == ERR_NOT_FOUND ? CONTAIN_NO_PROGRAM : SUBPROCESS_CANNOT_START);
}

/* Returns the status of the child, as a shell would give it, and reaps orphans meanwhile. The
 * caller of the helper keeps the deadline. */
static int await_child(pid_t child)
{
    int status;

    for (pid_t ended = 0; ended != child;)
        if ((ended = wait(&status)) < 0 && errno != EINTR)
            fail_errno("wait for the program");
    return WIFEXITED(status) ? WEXITSTATUS(status) : SUBPROCESS_SIGNALLED + WTERMSIG(status);
}

/* A process that is not in the foreground may hand over the terminal only with SIGTTOU ignored. */
static void take_terminal(void)
{
    void (*before)(int) = signal(SIGTTOU, SIG_IGN);

    (void)tcsetpgrp(STDIN_FILENO, getpgrp()); /* Without it a shell only lacks job control. */
    (void)signal(SIGTTOU, before);
}

/* "lifeline" is a socket whose other end only the parent holds. Process 1 cannot see its parent's
 * number, so this is how it learns that the parent died before PR_SET_PDEATHSIG was in force. */
static _Noreturn void be_init(const struct contain_request *request, int lifeline)
{
    struct pollfd parent = { .fd = lifeline, .events = POLLIN };
    struct root_mounts mounts = { 0 };
    struct error err;
    pid_t program;
    int status;

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || poll(&parent, 1, 0) != 0)
        _exit(CONTAIN_FAILED);
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        fail_errno("make the mounts private");
    umask(022);
    if (request->where.root && mount_root(request, &mounts, &err) < 0) {
        mounts_remove_points(&mounts);
        fail(&err, CONTAIN_FAILED);
    }
    if (request->where.owns_terminal && setpgid(0, 0) == 0)
        take_terminal();
    program = fork();
    if (program < 0)
        fail_errno("start a process");
    if (program == 0)
        become_program(request, mounts.root);
    status = await_child(program);
    (void)kill(-1, SIGKILL); /* This reaches only the namespace of which we are process 1. */
    mounts_remove_points(&mounts);
    _exit(status);
}

/* Unlike SIG_IGN, a handler does not pass on to the program. */
static void leave_to_program(int signal_number)
{
    (void)signal_number;
}

int main(int argc, char **argv)
{
    static struct contain_request request;
    int lifeline[2], status;
    pid_t init;

    if (!parse(argc, argv, &request)) {
        fputs("railyard-contain is a private part of railyard; see railyard-image-shell(8)\n",
              stderr);
        return CONTAIN_FAILED;
    }
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != (pid_t)request.parent)
        return CONTAIN_FAILED;
    if (signal(SIGINT, leave_to_program) == SIG_ERR || signal(SIGQUIT, leave_to_program) == SIG_ERR)
        fail_errno("handle signals");
    request.where.owns_terminal &= tcgetpgrp(STDIN_FILENO) == getpgrp();
    if (unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
        fail_errno("make namespaces, which needs root with CAP_SYS_ADMIN");
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) < 0 || (init = fork()) < 0)
        fail_errno("start a process");
    (void)close(lifeline[init == 0]);
    if (init == 0)
        be_init(&request, lifeline[0]);
    status = await_child(init);
    if (request.where.owns_terminal)
        take_terminal();
    _exit(status); /* No further process can start here, which a sanitizer would try at exit(). */
}
