/* xdcp.c - the xdcp command, which copies files to or from nodes. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/file_label.h"
#include "common/text.h"
#include "engine/filesync/copy.h"
#include "engine/filesync/fileset_build.h"
#include "engine/job/job_builder.h"
#include "tools/remote/dsh.h"
#include "tools/remote/xdcp.h"

enum { FLAG_SUDO = REMOTE_FLAG_OWN, FLAG_VERBOSE };

static const struct flag flags[] = {
    { 'R', "recursive", NULL, "copy directories recursively" },
    { 'p', "preserve", NULL, "keep the sources' owner, mode and time" },
    { 'P', "pull", NULL, "copy from the nodes into the directory TARGET, as NAME._NODE" },
    { 'F', "File", "FILE", "copy the files that the synclist FILE names" },
    { FLAG_VERBOSE, "verbose", NULL, "print each step" },
    REMOTE_DRY_RUN,
    REMOTE_CHECK,
    REMOTE_DIFF,
    { 't', "timeout", "SECONDS", "the time limit (default 3600)" },
    REMOTE_VIA,
    DSH_FLAGS,
    { FLAG_SUDO, "sudo", NULL, NO_EFFECT },
    { 'r', "node-rcp", "PROGRAM", "rsync or scp; says only whose options -o gives" },
    { 'o', "node-options", "OPTIONS", "options of rsync or scp, such as -t" },
    { 'i', "rootimg", .refusal = "copy into the image's directory with cp" },
    { 's', .refusal = "service nodes keep no copies; see --via" },
    { 0 },
};

extern const struct subcommand cmd_xdcp;

struct transfer {
    const struct remote_cmd *remote;
    struct copy_options options;
    unsigned time_limit;
    struct fileset *fileset; /* This is set only for a push. */
    struct pull_request pull;
};

static int fill(const void *context, size_t node, struct node_task *task, struct error *err)
{
    const struct transfer *transfer = context;
    struct job_script *script = job_add_script(&task->job, "xdcp", PART_FILES);

    (void)node, (void)err;
    task->job.mode = transfer->remote->mode;
    task->job.time_limit = transfer->time_limit;
    if (transfer->fileset) {
        task->files = fileset_ref(transfer->fileset);
        script->content = fileset_digest(transfer->fileset);
        return 0;
    }
    script->kind = SCRIPT_PULL;
    strlist_add(&script->words, transfer->pull.recursive ? "-R" : "-");
    FOR_EACH (source, &transfer->pull.sources)
        strlist_add(&script->words, *source);
    task->download = download_create(&transfer->pull, task->job.node);
    return 0;
}

static int run_transfer(struct remote_cmd *remote, const struct transfer *transfer,
                        struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    struct buffer shown = { 0 };
    int status;

    buffer_printf(&shown, "%s%s%s %s", transfer->fileset ? "" : "-P ", arguments->words.items[1],
                  arguments->words.count > 3 ? " ..." : "",
                  arguments->words.items[arguments->words.count - 1]);
    remote->rollout.fill = fill;
    remote->rollout.context = transfer;
    status = remote_cmd_run_on_range(remote, shown.data, err);
    buffer_free(&shown);
    return status;
}

/* Without -p, xdcp behaves like cp: an existing file keeps its owner and mode, and a new file
 * belongs to root. */
static void drop_attributes(struct manifest_entry *entry, const struct copy_options *options)
{
    if (!options->keeps_owner) {
        free(entry->owner.name);
        entry->owner = (struct account){ 0 };
        entry->mode &= ~(unsigned)S_ISUID; /* the copy may belong to root */
    }
    if (!options->keeps_group) {
        free(entry->group.name);
        entry->group = (struct account){ 0 };
        entry->mode &= ~(unsigned)S_ISGID;
    }
    if (!options->keeps_mode) {
        entry->mode &= 0755;
        entry->keeps_mode = true;
    }
    if (!options->keeps_time)
        entry->modified = 0;
}

static int refuse_dirs(const struct strlist *sources, const char *flag, struct error *err)
{
    struct stat status;

    FOR_EACH (source, sources)
        if (stat(*source, &status) == 0 && S_ISDIR(status.st_mode))
            return error_set(err, ERR_USAGE, "%s is a directory; add %s", *source, flag);
    return 0;
}

static int push(struct remote_cmd *remote, struct transfer *transfer, const char *target,
                struct error *err)
{
    const struct strlist *sources = &transfer->pull.sources;
    struct chosen_files chosen = { 0 };
    struct source_files files = { 0 };
    struct file_scanner scanner;
    int result = transfer->options.recursive
                     ? 0
                     : refuse_dirs(sources, remote->subcommand == &cmd_xdcp ? "-R" : "-r", err);

    for (size_t i = 0, count = 0; result == 0 && i < sources->count; i++)
        result = source_file_count(sources->items[i], &count, err);
    file_scanner_init(&scanner, remote->settings.state_dir, &remote->notes);
    if (result == 0)
        result = copy_load(&scanner, sources, target, false, &files, err);
    file_scanner_free(&scanner);
    FOR_EACH (file, &files) {
        drop_attributes(&file->entry, &transfer->options);
        *APPEND(&chosen) = file;
    }
    transfer->fileset = result == 0 ? fileset_build(&chosen, err) : NULL;
    free(chosen.items);
    source_files_free(&files);
    result = transfer->fileset ? run_transfer(remote, transfer, err) : -1;
    fileset_unref(transfer->fileset);
    return result;
}

static int pull(struct remote_cmd *remote, struct transfer *transfer, const char *target,
                struct error *err)
{
    int status;

    if (remote->mode != JOB_APPLY || remote->style.diff)
        return error_set(err, ERR_USAGE, "a pull changes no node, and has no dry run or diff");
    FOR_EACH (source, &transfer->pull.sources) {
        char *tidy = copy_tidy_path(*source);

        free(*source);
        *source = tidy;
        if (*tidy != '/' || !tidy[1] || text_equal(basename(tidy), ".."))
            return error_set(err, ERR_USAGE, "'%.200s' must start with / and end in a name", tidy);
    }
    if (copy_check_names(&transfer->pull.sources, err) < 0)
        return -1;
    transfer->pull.recursive = transfer->options.recursive;
    transfer->pull.keeps_time = transfer->options.keeps_time;
    if (!transfer->options.keeps_mode) {
        transfer->pull.umask = umask(0);
        umask(transfer->pull.umask);
    }
    file_label_inherit_below(target); /* The nodes choose the names, one at a time. */
    transfer->pull.dir = open(target, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (transfer->pull.dir < 0)
        return error_errno(err, "cannot open the target directory %s", target);
    remote->style.quiet = flag_given(&remote->arguments, 'Q');
    status = run_transfer(remote, transfer, err);
    close(transfer->pull.dir);
    return status;
}

static int sync_list(struct remote_cmd *remote, unsigned time_limit, struct error *err)
{
    const char *list = flag_value(&remote->arguments, 'F');
    struct job_spec request = { remote->nodes, .files = true, .synclist = list,
                                .mode = remote->mode, .time_limit = time_limit };
    struct job_builder *builder;
    char *shown;
    int status;

    if (words_expect(&remote->arguments, 0, 1, "", err) < 0)
        return -1;
    if (!*list)
        return error_set(err, ERR_USAGE, "-F needs a synclist");
    builder = job_builder_create(&remote->settings, &request, &remote->notes, err);
    if (!builder)
        return -1;
    remote->style.quiet = flag_given(&remote->arguments, 'Q');
    shown = xasprintf("-F %s", list);
    status = remote_cmd_run_jobs(remote, builder, shown, err);
    job_builder_free(builder);
    free(shown);
    return status;
}

/* Reads the time limit, and what else every kind of copy shares. */
static int begin_transfer(struct remote_cmd *remote, struct transfer *transfer, struct error *err)
{
    unsigned long seconds = JOB_DEFAULT_TIME_LIMIT;

    if (dsh_read_policy(remote, &seconds, err) < 0)
        return -1;
    transfer->time_limit = (unsigned)seconds;
    remote->request.keeps_files = !flag_given(&remote->arguments, 'P');
    if (transfer->options.is_dry_run && remote->mode == JOB_APPLY) {
        remote->mode = JOB_DRY_RUN;
        remote->style.dry = true;
    }
    remote->style.quiet =
        remote->mode == JOB_APPLY && !flag_given(&remote->arguments, FLAG_VERBOSE);
    return 0;
}

static int copy_words(struct remote_cmd *remote, struct transfer *transfer, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    int status;

    if (words_expect(arguments, 3, SIZE_MAX, "a noderange, sources and a target", err) < 0)
        return -1;
    for (size_t i = 1; i + 1 < arguments->words.count; i++)
        strlist_add(&transfer->pull.sources, arguments->words.items[i]);
    status = (flag_given(arguments, 'P') ? pull : push)(
        remote, transfer, arguments->words.items[arguments->words.count - 1], err);
    strlist_free(&transfer->pull.sources);
    return status;
}

int xdcp_push(struct remote_cmd *remote, const struct copy_options *options, struct error *err)
{
    struct transfer transfer = { .remote = remote, .options = *options };

    return begin_transfer(remote, &transfer, err) < 0 ? -1 : copy_words(remote, &transfer, err);
}

int xdcp_read_options(const struct arguments *arguments, bool for_scp, struct copy_options *options,
                      struct error *err)
{
    FOR_EACH (flag, &arguments->flags)
        if (flag->key == 'o' && copy_options_read(options, flag->value, for_scp, err) < 0)
            return -1;
    return 0;
}

static int read_options(struct remote_cmd *remote, struct copy_options *options, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    const char *program = flag_given(arguments, 'r') ? flag_value(arguments, 'r')
                                                     : dsh_variable(arguments, "DSH_NODE_RCP");
    bool preserves = flag_given(arguments, 'p');

    *options = (struct copy_options){ .recursive = flag_given(arguments, 'R'),
                                      .keeps_mode = preserves,
                                      .keeps_time = preserves,
                                      .keeps_owner = preserves,
                                      .keeps_group = preserves };
    /* That variable also holds the options of xdsh, which are for ssh. */
    if (!flag_given(arguments, 'o') && dsh_variable(arguments, "DSH_NODE_OPTS"))
        strlist_add(&remote->notes, "warning: DSH_NODE_OPTS has no effect on xdcp; use -o");
    return xdcp_read_options(arguments, program && !text_equal(basename(program), "rsync"), options,
                             err);
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    struct transfer transfer = { .remote = remote };

    if (flags_exclude(&remote->arguments, "FP", err) < 0 ||
        read_options(remote, &transfer.options, err) < 0 ||
        begin_transfer(remote, &transfer, err) < 0)
        return -1;
    return flag_given(&remote->arguments, 'F') ? sync_list(remote, transfer.time_limit, err)
                                               : copy_words(remote, &transfer, err);
}

static int read_work(const struct remote_cmd *remote, struct run_work *work, struct error *err)
{
    (void)err;
    work->digest =
        dsh_work_digest(&remote->arguments, (const int[]){ 'F', 'P', 'R', 'p', 'o', 0 }, true);
    return work->digest != NULL;
}

static int xdcp(struct command *command, struct error *err)
{
    static const struct remote_cmd_ops ops = { .read_work = read_work,
                                               .needed_again = "the files",
                                               .execute = execute };

    return flag_given(&command->arguments, 'q') ? dsh_show_config(command, err)
                                                : remote_cmd_main(command, &ops, err);
}

const struct subcommand cmd_xdcp = {
    .name = "xdcp",
    .summary = "copy files to nodes, or from them",
    .usage =
        "Usage: xdcp NODERANGE [OPTION]... SOURCE... TARGET\n"
        "       xdcp NODERANGE [OPTION]... -F SYNCLIST\n"
        "Only files that differ are sent, and each is replaced atomically.\n" REMOTE_EXIT_STATUS,
    .operands = "NODERANGE FILE...",
    .execute = xdcp,
    .flags = flags,
    .family_flags = remote_cmd_flags,
    .traits = REMOTE_TRAITS,
    .capital_v_prints_version = true,
};
