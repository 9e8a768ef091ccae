/* updatenode.c - the updatenode command, which syncs files, installs packages and runs
 * postscripts on nodes. */
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "engine/job/job_builder.h"
#include "tools/remote/remote_cmd.h"

#define NO_SERVICE_NODES "service nodes keep no copies; see --via"
#define ONLY_AIX "it applies only to AIX"

static const struct flag flags[] = {
    { 'F', "sync", NULL, "sync the files of the image's synclists" },
    { 'S', "sw", NULL, "install the image's packages" },
    { 'P', "scripts", "SCRIPTS", "run SCRIPTS (default: postscripts and postbootscripts)",
      .value_is_optional = true },
    { 'k', "security", NULL, "run remoteshell, which installs the SSH keys" },
    REMOTE_DRY_RUN,
    REMOTE_CHECK,
    REMOTE_DIFF,
    { 't', "timeout", "SECONDS", "the time limit for each script (default 3600)" },
    REMOTE_VIA,
    { 'n', "noverify", NULL, NO_EFFECT },
    { 'r', "node-rcp", "PROGRAM", NO_EFFECT },
    { 'f', "snsync", .refusal = NO_SERVICE_NODES },
    { 's', "sn", .refusal = NO_SERVICE_NODES },
    { 'g', "genmypost", .refusal = "each run writes mypostscript on the node" },
    { 'A', .refusal = ONLY_AIX },
    { 'c', .refusal = ONLY_AIX },
    { 'd', .refusal = ONLY_AIX },
    { 'o', .refusal = "operating systems are not upgraded" },
    { 0 },
};

static int read_list(const struct arguments *arguments, const char **list, struct error *err)
{
    *list = NULL;
    FOR_EACH (flag, &arguments->flags) {
        if (flag->key == 'P' && flag->value && (*list || arguments->words.count > 1))
            return error_set(err, ERR_USAGE, "give one list of scripts, joined with commas");
        *list = flag->key == 'P' && flag->value ? flag->value : *list;
    }
    if (arguments->words.count > 2)
        return error_set(err, ERR_USAGE,
                         "'%.100s' is one word too many; join scripts with commas, and quote a "
                         "script with its arguments",
                         arguments->words.items[2]);
    *list = arguments->words.count > 1 ? arguments->words.items[1] : *list;
    if (*list && !(*list)[strspn(*list, "," TEXT_BLANKS)])
        return error_set(err, ERR_USAGE, "the list of scripts is empty");
    return 0;
}

/* Returns the list without whitespace around its scripts, so that --retry sees the same work
 * however it was spaced. The caller frees it. */
static char *tidy_list(const char *list)
{
    struct strlist scripts = { 0 };
    char *text;

    strlist_split(&scripts, list, ",");
    text = strlist_join(&scripts, ",");
    strlist_free(&scripts);
    return text;
}

static int read_work(const struct remote_cmd *remote, struct run_work *work, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    const char *list;
    bool has_parts;

    if (read_list(arguments, &list, err) < 0)
        return -1;
    work->sync_files = flag_given(arguments, 'F');
    work->install_packages = flag_given(arguments, 'S');
    work->run_scripts = list || flag_given(arguments, 'P');
    has_parts = work->sync_files || work->install_packages || work->run_scripts;
    if (flag_given(arguments, 'k') && has_parts)
        return error_set(err, ERR_USAGE, "-k cannot be used with -F, -S or -P");
    if (flag_given(arguments, 'k')) {
        work->run_scripts = has_parts = true;
        list = "builtin:remoteshell";
    }
    if (!has_parts)
        work->sync_files = work->install_packages = work->run_scripts = true;
    work->scripts = list ? tidy_list(list) : NULL;
    return has_parts;
}

static int read_request(const struct remote_cmd *remote, struct job_spec *request,
                        struct error *err)
{
    const struct run_work *work = &remote->request.work;
    unsigned long seconds = JOB_DEFAULT_TIME_LIMIT;

    if (flag_number(&remote->arguments, 't', "-t", 1, LONGEST_TIME_LIMIT, &seconds, err) < 0)
        return -1;
    *request = (struct job_spec){ .nodes = remote->nodes,
                                  .files = work->sync_files,
                                  .software = work->install_packages,
                                  .scripts = work->run_scripts,
                                  .list = work->scripts,
                                  .mode = remote->mode,
                                  .time_limit = (unsigned)seconds };
    return 0;
}

/* Returns the options as the run's record shows them. The scripts' arguments are left out,
 * because they may be secrets. The caller frees the text. */
static char *describe(const struct job_spec *request)
{
    struct strlist entries = { 0 }, words = { 0 };
    char *names, *text;

    if (request->files && request->software && request->scripts && !request->list)
        return xstrdup("");
    strlist_split(&entries, request->list, ",");
    FOR_EACH (entry, &entries)
        (*entry)[strcspn(*entry, TEXT_BLANKS)] = '\0';
    names = strlist_join(&entries, ",");
    if (request->files)
        strlist_add(&words, "-F");
    if (request->software)
        strlist_add(&words, "-S");
    if (request->scripts)
        strlist_addf(&words, "-P%s%s", *names ? " " : "", names);
    text = strlist_join(&words, " ");
    strlist_free(&entries);
    strlist_free(&words);
    free(names);
    return text;
}

static int run_jobs(struct remote_cmd *remote, const struct job_spec *request,
                    const struct job_builder *builder, struct error *err)
{
    char *shown = describe(request);
    int status;

    remote->rollout.stores_status = remote->mode == JOB_APPLY;
    remote->style.frames_scripts = true;
    remote->request.keeps_files = true;
    status = remote_cmd_run_jobs(remote, builder, shown, err);
    free(shown);
    return status;
}

/* Adds a hint to the error if the script list names nodes, as in "updatenode n1 n2" or
 * "updatenode SCRIPT n1". */
static void hint_at_misplaced_nodes(const struct remote_cmd *remote, const char *list,
                                    struct error *err)
{
    struct error plain = *err;

    if (remote_cmd_names_nodes(remote, list))
        error_set(err, plain.kind,
                  "%.*s; '%.100s' names nodes, and those go first, joined with commas",
                  (int)strcspn(plain.text, ";"), plain.text, list);
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    struct job_spec request;
    struct job_builder *builder;
    bool lacks_files, lacks_work;
    int status;

    if (read_request(remote, &request, err) < 0)
        return -1;
    builder = job_builder_create(&remote->settings, &request, &remote->notes, err);
    if (!builder) {
        if (request.list && err->kind == ERR_NOT_FOUND)
            hint_at_misplaced_nodes(remote, request.list, err);
        return -1;
    }
    lacks_files = request.files && !job_builder_has_files(builder) && !remote->style.json;
    lacks_work = lacks_files && !request.software && !request.scripts;
    /* Without work there is no summary, so even --quiet says why nothing has happened. */
    if (lacks_work || (lacks_files && !remote->style.only_changes))
        puts("There were no syncfiles defined to process. File synchronization has completed.");
    status = lacks_work ? 0 : run_jobs(remote, &request, builder, err);
    job_builder_free(builder);
    return status;
}

static int updatenode(struct command *command, struct error *err)
{
    return remote_cmd_main(
        command, &(struct remote_cmd_ops){ .read_work = read_work, .execute = execute }, err);
}

const struct subcommand cmd_updatenode = {
    .name = "updatenode",
    .summary = "sync files, install packages and run postscripts on nodes",
    .usage = "Usage: updatenode NODERANGE [-F] [-S] [-P] [SCRIPT[,SCRIPT]...] [OPTION]...\n"
             "Without -F, -S, -P or a list of scripts, it does all three.\n"
             "Quote a script that has arguments: updatenode cn01 'confignics --wait "
             "60'\n" REMOTE_EXIT_STATUS,
    .operands = "NODERANGE SCRIPTS",
    .execute = updatenode,
    .flags = flags,
    .family_flags = remote_cmd_flags,
    .traits = REMOTE_TRAITS,
    .stray_flag_advice =
        "if the option is for the script, quote the script and the option together",
};
