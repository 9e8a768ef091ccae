/* railyard-ssh - the private helper behind engine/ssh/openssh/. It has two uses:
 *
 *     railyard-ssh PARENT PATH [ARGUMENT]...   becomes that program, which dies with PARENT
 *     railyard-ssh --pass                      is ssh's ProxyCommand: it takes the connection from
 *                                              its standard error and gives it to ssh */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/pass_fd.h"
#include "common/subprocess.h"
#include "common/text.h"

static int fail(const char *what)
{
    fprintf(stderr, "railyard-ssh: %s: %s\n", what, strerror(errno));
    return SUBPROCESS_CANNOT_START;
}

static int pass_connection(void)
{
    int fd = pass_fd_receive(STDERR_FILENO);

    return fd < 0 || pass_fd_send(STDOUT_FILENO, fd) < 0 ? fail("cannot pass the connection") : 0;
}

static int become(pid_t parent, char **argv)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return fail("cannot watch railyard");
    if (getppid() != parent)
        return SUBPROCESS_CANNOT_START;
    execv(argv[0], argv);
    return fail(argv[0]);
}

int main(int argc, char **argv)
{
    unsigned long parent;

    if (argc == 2 && text_equal(argv[1], "--pass"))
        return pass_connection();
    if (argc > 2 && text_to_number(argv[1], 1, INT_MAX, &parent))
        return become((pid_t)parent, argv + 2);
    fputs("railyard-ssh is private to railyard\n", stderr);
    return 2;
}
