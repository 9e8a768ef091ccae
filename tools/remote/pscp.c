/* pscp.c - the pscp and prsync commands, which are xdcp with the arguments of scp and rsync. */
#include <fts.h>
#include <string.h>

#include "common/text.h"
#include "tools/remote/dsh.h"
#include "tools/remote/interface.h"
#include "tools/remote/xdcp.h"

static const struct flag shared_flags[] = {
    { 'f', NULL, "N", "the same as --fanout" },
    INTERFACE_FLAG,
    REMOTE_DRY_RUN,
    REMOTE_DIFF,
    REMOTE_PACING_FLAGS,
    { 0 },
};

static const struct flag pscp_flags[] = {
    { 'r', NULL, NULL, "copy directories recursively" },
    { 'p', NULL, NULL, "keep the sources' mode and time" },
    { 'q', NULL, NULL, NO_EFFECT },
    { 'C', NULL, NULL, NO_EFFECT },
    { 'B', NULL, NULL, NO_EFFECT },
    { 'o', .refusal = "scp is not run; see the ssh settings in railyard.conf(5)" },
    { 'P', .refusal = "set ssh.port in railyard.conf(5)" },
    { 'l', .refusal = "the bandwidth cannot be limited; lower the fan-out instead" },
    { 0 },
};

static const struct flag prsync_flags[] = {
    { 'o', "options", "OPTIONS", "more options of rsync, besides -az" },
    { 0 },
};

static int push(struct remote_cmd *remote, const struct copy_options *options, struct error *err)
{
    remote->interface = flag_value(&remote->arguments, 'i');
    remote->style.success_line = "done";
    return xdcp_push(remote, options, err);
}

static int execute_pscp(struct remote_cmd *remote, struct error *err)
{
    const struct copy_options options = { .recursive = flag_given(&remote->arguments, 'r'),
                                          .keeps_mode = flag_given(&remote->arguments, 'p'),
                                          .keeps_time = flag_given(&remote->arguments, 'p') };

    return push(remote, &options, err);
}

/* Warns of the first symbolic link in a source, which rsync would have copied as a link. A source
 * that cannot be read is left for the copy to report. */
static bool warn_of_link(const char *source, struct strlist *notes)
{
    char *paths[] = { xstrdup(source), NULL };
    FTS *tree = fts_open(paths, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    const FTSENT *entry;

    while ((entry = tree ? fts_read(tree) : NULL) && entry->fts_info != FTS_SL)
        continue;
    if (entry)
        strlist_addf(notes, "warning: symbolic links, such as %s, are copied as what they point to",
                     entry->fts_path);
    if (tree)
        (void)fts_close(tree);
    free(paths[0]);
    return entry;
}

static int execute_prsync(struct remote_cmd *remote, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    struct copy_options options = { .recursive = true,
                                    .keeps_mode = true,
                                    .keeps_time = true,
                                    .keeps_owner = true,
                                    .keeps_group = true };

    if (xdcp_read_options(arguments, false, &options, err) < 0)
        return -1;
    for (size_t i = 1; !options.follows_links && i + 1 < arguments->words.count; i++)
        if (warn_of_link(arguments->words.items[i], &remote->notes))
            break;
    return push(remote, &options, err);
}

static int read_work(const struct remote_cmd *remote, struct run_work *work, struct error *err)
{
    (void)err;
    work->digest = dsh_work_digest(&remote->arguments, (const int[]){ 'r', 'p', 0 }, true);
    return work->digest != NULL;
}

/* Rearranges SOURCE... NODERANGE:TARGET into the words of xdcp, and runs the copy. A noderange may
 * contain colons, so it ends at the one in front of the target's slash. */
static int run(struct command *command,
               int (*execute)(struct remote_cmd *remote, struct error *err), struct error *err)
{
    const struct remote_cmd_ops ops = { .read_work = read_work,
                                        .needed_again = "the files",
                                        .execute = execute };
    const struct arguments *given = &command->arguments;
    size_t first = given->words.count && !given->words.items[0]; /* --retry came before any word */
    struct command copy = *command;
    const char *last, *colon;
    char *range;
    int status;

    if (words_expect(given, first + 2, SIZE_MAX, "the sources, and NODERANGE:TARGET", err) < 0)
        return -1;
    last = given->words.items[given->words.count - 1];
    colon = strstr(last, ":/");
    if (!colon || colon == last)
        return error_set(err, ERR_USAGE,
                         "'%.200s' is not NODERANGE:TARGET, with a target that starts with /",
                         last);
    range = xstrndup(last, (size_t)(colon - last));
    copy.arguments = (struct arguments){ .flags = given->flags };
    *APPEND(&copy.arguments.words) = range;
    for (size_t i = first; i + 1 < given->words.count; i++)
        *APPEND(&copy.arguments.words) = given->words.items[i];
    *APPEND(&copy.arguments.words) = colon + 1;
    status = remote_cmd_main(&copy, &ops, err);
    free(copy.arguments.words.items);
    free(range);
    return status;
}

static int pscp(struct command *command, struct error *err)
{
    return run(command, execute_pscp, err);
}

static int prsync(struct command *command, struct error *err)
{
    return run(command, execute_prsync, err);
}

const struct subcommand cmd_pscp = {
    .name = "pscp",
    .summary = "copy files to nodes, with the arguments of scp",
    .usage = "Usage: pscp [OPTION]... SOURCE... NODERANGE:TARGET\n" REMOTE_EXIT_STATUS,
    .operands = "FILE...",
    .execute = pscp,
    .flags = pscp_flags,
    .family_flags = shared_flags,
    .traits = REMOTE_TRAITS,
};

const struct subcommand cmd_prsync = {
    .name = "prsync",
    .summary = "copy trees to nodes, with the arguments of rsync -a",
    .usage = "Usage: prsync [OPTION]... SOURCE... NODERANGE:TARGET\n" REMOTE_EXIT_STATUS,
    .operands = "FILE...",
    .execute = prsync,
    .flags = prsync_flags,
    .family_flags = shared_flags,
    .traits = REMOTE_TRAITS,
};
