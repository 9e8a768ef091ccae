/* The node program: "railyard-node NAME ...", or a link to it that is named NAME. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/text.h"
#include "postscripts/boot/boot.h"
#include "postscripts/boot/stored_job.h"
#include "postscripts/boot/systemctl_shim.h"
#include "postscripts/main/remote.h"
#include "postscripts/main/standalone.h"

static void list_postscripts(FILE *stream)
{
    fputs("usage: railyard-node NAME [ARGUMENT]...\n"
          "       railyard-node boot [--help]\n\n"
          "Runs a built-in postscript from xCAT's variables in the environment.\n\n",
          stream);
    for (const struct postscript *const *postscript = postscripts; *postscript; postscript++)
        fprintf(stream, "  %-21s %s\n", (*postscript)->name, (*postscript)->summary);
}

static int dispatch(int argc, char **argv)
{
    const struct postscript *postscript = argc > 0 ? postscript_find(basename(argv[0])) : NULL;

    if (postscript)
        return standalone_main(postscript, argv + 1);
    if (argc > 0 && text_equal(basename(argv[0]), "systemctl"))
        return systemctl_shim_main(argv);
    if (argc < 2) {
        list_postscripts(stderr);
        return 2;
    }
    postscript = postscript_find(argv[1]);
    if (postscript)
        return standalone_main(postscript, argv + 2);
    if (text_equal(argv[1], "boot"))
        return boot_main(argv + 2);
    if (argc == 3 && text_equal(argv[1], STORED_JOB_OPTION))
        return boot_stored_main(basename(argv[0]), argv[2]);
    if (text_equal(argv[1], "--job"))
        return remote_main(basename(argv[0]));
    if (text_equal(argv[1], "--version")) {
        puts(PACKAGE_STRING);
    } else if (text_equal(argv[1], "-h") || text_equal(argv[1], "--help")) {
        list_postscripts(stdout);
    } else {
        fprintf(stderr, "railyard-node: there is no built-in postscript '%s'; try --help\n",
                argv[1]);
        return 2;
    }
    return 0;
}

int main(int argc, char **argv)
{
    int status;

    umask(022);
    /* A lost connection must not end a change half way, and children must be there to wait for. */
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || signal(SIGHUP, SIG_IGN) == SIG_ERR ||
        signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        return 1;
    status = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0) {
        perror("railyard-node: cannot write the output");
        status = 1;
    }
    return status;
}
