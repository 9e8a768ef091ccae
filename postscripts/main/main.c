/* main.c - the entry point of the node program. It is started as "railyard-node NAME ...", or
 * through a link named NAME, and connects the runner to the built-ins and the boot hooks. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/option_reader.h"
#include "common/text.h"
#include "postscripts/boot/boot.h"
#include "postscripts/boot/boot_hooks.h"
#include "postscripts/boot/stored_job.h"
#include "postscripts/cache/gc_roots.h"
#include "postscripts/external/script.h"
#include "postscripts/external/status_flags.h"
#include "postscripts/files/pull.h"
#include "postscripts/files/rollback.h"
#include "postscripts/files/script_dir.h"
#include "postscripts/main/remote.h"
#include "postscripts/main/standalone.h"
#include "postscripts/runner/postscript.h"
#include "postscripts/system/systemctl_shim.h"

/* The code of each built-in, in the order of builtins[]. */
static const struct postscript *const implementations[] = {
#define BUILTIN(name, ...) &postscript_##name,
#include "common/wire/builtins.def"
#undef BUILTIN
};

static void execute(struct script_ctx *ctx, struct event *finish)
{
    *finish = (struct event){ 0 };
    ctx->builtin = job_script_builtin(ctx->script);
    if (ctx->builtin)
        postscript_execute(implementations[ctx->builtin - builtins], ctx, finish);
    else if (ctx->script->kind == SCRIPT_BUILTIN)
        event_fail(finish, 127, FAIL_BAD_DEFINITION, "there is no such built-in postscript");
    else if (ctx->script->kind == SCRIPT_PULL)
        pull_execute(ctx, finish);
    else if (ctx->script->kind == SCRIPT_ROLLBACK)
        postscript_execute(&rollback_postscript, ctx, finish);
    else if (ctx->script->kind == SCRIPT_CHECKED && ctx_is_dry(ctx))
        script_dir_preview(ctx, script_execute, finish);
    else
        script_execute(ctx, finish);
    status_flags_collect(finish);
}

static int keep_program(const char *program, struct error *err)
{
    return gc_roots_keep("program", program, err);
}

static const struct runner_ops ops = {
    .execute = execute,
    .install_scripts = script_dir_execute,
    .keep_program = keep_program,
    .hooks = &boot_hooks,
};

static void list_postscripts(FILE *stream)
{
    fputs("usage: railyard-node NAME [ARGUMENT]...\n"
          "       railyard-node boot [--help]\n\n"
          "Runs a built-in postscript from xCAT's variables in the environment.\n\n",
          stream);
    for (const struct builtin *builtin = builtins; builtin->name; builtin++)
        fprintf(stream, "  %-21s %s\n", builtin->name, builtin->summary);
}

static int dispatch(int argc, char **argv)
{
    static const struct option options[] = {
        { "job", no_argument, NULL, 'j' },
        { STORED_JOB_OPTION_NAME, required_argument, NULL, 's' },
        { "version", no_argument, NULL, 'v' },
        { "help", no_argument, NULL, 'h' },
        { "h", no_argument, NULL, 'h' },
        { 0 },
    };
    struct option_reader reader = { .words = argv, .count = argc, .options = options };
    const char *program = argc > 0 ? basename(argv[0]) : "";
    const struct builtin *builtin = builtin_find(program);
    int option;

    if (builtin)
        return standalone_main(&ops, builtin, argc, argv);
    if (text_equal(program, "systemctl"))
        return systemctl_shim_main(argv);
    option = option_next(&reader);
    if (option == OPTION_END) {
        list_postscripts(stderr);
        return 2;
    }
    builtin = builtin_find(reader.word);
    if (builtin)
        return standalone_main(&ops, builtin, argc - 1, argv + 1);
    if (text_equal(reader.word, "boot"))
        return boot_main(&ops, argc - 1, argv + 1);
    if (option == 's' && *reader.value && reader.position == argc - 1)
        return boot_stored_main(&ops, program, reader.value);
    if (option == 'j')
        return remote_main(&ops, program);
    if (option == 'v') {
        puts(PACKAGE_STRING);
    } else if (option == 'h') {
        list_postscripts(stdout);
    } else {
        fprintf(stderr, "railyard-node: there is no built-in postscript '%s'; try --help\n",
                reader.word);
        return 2;
    }
    return 0;
}

int main(int argc, char **argv)
{
    int status;

    umask(022);
    /* Ignore SIGPIPE and SIGHUP so that a lost connection cannot stop a change half way. Reset
     * SIGCHLD so that children can be waited for. */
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
