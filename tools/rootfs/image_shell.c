/* The image-shell command, which runs a shell or a command inside an image's root. */
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "engine/image/image.h"
#include "engine/rootfs/root_lock.h"
#include "tools/rootfs/root_command.h"

enum { FLAG_DISCARD = FLAG_OWN };

/* Ctrl-C is for the program inside. Unlike SIG_IGN, a handler does not pass on to it. */
static void leave_to_program(int signal_number)
{
    (void)signal_number;
}

/* One word is a command line for the shell, as with ssh. Several are a program and its
 * arguments. */
static void add_command(const struct arguments *arguments, const char *root, struct strlist *words)
{
    size_t first = 1;

    if (arguments->words.count > first && strcmp(arguments->words.items[first], "--") == 0)
        first++;
    if (arguments->words.count <= first + 1)
        strlist_add(words, exists_in_root(root, "/bin/bash") ? "/bin/bash" : "/bin/sh");
    if (arguments->words.count == first + 1)
        strlist_add(words, "-c");
    for (size_t i = first; i < arguments->words.count; i++)
        strlist_add(words, arguments->words.items[i]);
}

static int run_inside(const struct command *command, const char *root, struct error *err)
{
    const struct subprocess_stream ours = { SUBPROCESS_INHERIT };
    struct pairs variables = { 0 };
    struct strlist words = { 0 };
    const char **argv;
    char *prompt;
    int status;

    if (signal(SIGINT, leave_to_program) == SIG_ERR || signal(SIGQUIT, leave_to_program) == SIG_ERR)
        return error_errno(err, "cannot handle signals");
    add_command(&command->arguments, root, &words);
    argv = subprocess_argv(&words);
    /* The prompt must not look like this host's. A root's bashrc sets PS1, but not this. */
    prompt = xasprintf("PS1='[%s] \\w \\$ '", command->arguments.words.items[0]);
    pairs_set(&variables, "PROMPT_COMMAND", prompt);
    /* packimage makes the initramfs, so a Debian kernel that is installed here need not. */
    pairs_set(&variables, "INITRD", "No");
    status = contain_run(
        &(struct containment){ .root = root,
                               .name_lookup = true,
                               .discard_writes = flag_given(&command->arguments, FLAG_DISCARD),
                               .owns_terminal = words.count == 1 },
        &(struct subprocess_options){ .argv = argv,
                                      .variables = &variables,
                                      .input = ours,
                                      .output = ours,
                                      .errors = ours,
                                      .deadline = INFINITY },
        NULL, err);
    free(prompt);
    free(argv);
    strlist_free(&words);
    pairs_free(&variables);
    return status;
}

static int image_shell(struct command *command, struct error *err)
{
    struct pool pool = { 0 };
    const char *name, *dir;
    int lock = -1, status = -1;

    if (words_expect(&command->arguments, 1, SIZE_MAX, "an osimage", err) < 0 ||
        root_command_require_root(err) < 0)
        return -1;
    name = command->arguments.words.items[0];
    dir = image_bootable_dir(command->db, name, &pool, err);
    command_close(command);
    if (dir && (lock = root_lock(name, dir, "image-shell", err)) >= 0)
        status = run_inside(command, pool_printf(&pool, "%s/rootimg", dir), err);
    file_close(&lock);
    pool_free(&pool);
    return status;
}

static const struct flag flags[] = {
    { FLAG_DISCARD, "discard", NULL, "keep the changes in memory, and drop them at the end" },
    { 0 },
};

const struct subcommand cmd_image_shell = {
    .name = "image-shell",
    .summary = "run a shell or a command inside an image's root",
    .usage = "Usage: railyard image-shell [OPTION]... OSIMAGE [COMMAND [ARGUMENT]...]\n",
    .operands = "OSIMAGE",
    .execute = image_shell,
    .flags = flags,
    .last_word = 1,
};
