/* makeroutes.c - the makeroutes command, which adds or removes routes of the routes table, on nodes
 * or on the management node. The built-in setroute does the work. */
#include "common/content/digest.h"
#include "common/text.h"
#include "db/objects/names.h"
#include "tools/remote/remote_cmd.h"
#include "tools/routes/host_routes.h"

struct node_routes {
    const struct job_builder *builder;
    const struct route_set *named; /* This is empty without -r. */
    bool removes;
};

/* Reads the routes that -r names, or else those of the given key of the site, if any. */
static int read_routes(const struct command *command, const char *site_key,
                       struct route_set *routes, struct error *err)
{
    const char *list = flag_value(&command->arguments, 'r');
    struct db *db = db_open(command->settings->state_dir, DB_READ, err);
    int result;

    if (!db)
        return -1;
    result = route_set_read(routes, db, !list && site_key ? site_value(db, site_key) : list, err);
    db_close(db);
    if (result == 0 && !routes->names.count && (list || site_key))
        return error_set(err, ERR_INPUT, "no route is named; give -r%s",
                         site_key ? ", or set site.mnroutenames" : "");
    return result;
}

static int fill(const void *context, size_t node, struct node_task *task, struct error *err)
{
    const struct node_routes *routes = context;
    struct strlist names = { 0 }, *words;

    if (job_builder_fill(routes->builder, node, task, err) < 0)
        return -1;
    strlist_add_all(&names, &routes->named->names);
    FOR_EACH (variable, &routes->named->variables)
        pairs_set(&task->job.variables, variable->name, variable->value);
    if (!names.count)
        strlist_split(&names, pairs_get(&task->job.variables, "NODEROUTENAMES"), ",");
    if (!names.count)
        return error_named(err, ERR_INPUT, FAIL_BAD_DEFINITION,
                           "it has no routenames; set them, or give -r");
    words = &task->job.scripts.items[task->job.scripts.count - 1].words;
    strlist_add(words, routes->removes ? "--remove" : "--only");
    strlist_add_owned(words, strlist_join(&names, ","));
    strlist_free(&names);
    return 0;
}

/* Returns the flags that say what to do, as the run's record shows them. The caller frees it. */
static char *describe(const struct arguments *arguments)
{
    const char *list = flag_value(arguments, 'r');
    bool removes = flag_given(arguments, 'd');

    return xasprintf("%s%s%s%s", removes ? "-d" : "", removes && list ? " " : "", list ? "-r " : "",
                     list ? list : "");
}

static int read_work(const struct remote_cmd *remote, struct run_work *work, struct error *err)
{
    char *flags = describe(&remote->arguments);

    (void)err;
    work->digest = xstrdup(digest_of_text(flags).text);
    free(flags);
    return 1;
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    const struct job_spec request = { .nodes = remote->nodes,
                                      .scripts = true,
                                      .list = "builtin:setroute add",
                                      .mode = remote->mode,
                                      .time_limit = JOB_DEFAULT_TIME_LIMIT };
    struct job_builder *builder = NULL;
    struct route_set named = { 0 };
    char *shown = describe(&remote->arguments);
    int status = -1;

    if (read_routes(remote->command, NULL, &named, err) == 0 &&
        (builder = job_builder_create(&remote->settings, &request, &remote->notes, err))) {
        const struct node_routes routes = { .builder = builder,
                                            .named = &named,
                                            .removes = flag_given(&remote->arguments, 'd') };

        remote->rollout.targets = job_builder_targets(builder);
        remote->rollout.fill = fill;
        remote->rollout.context = &routes;
        status = remote_cmd_run(remote, shown, err);
        remote->rollout.context = NULL;
    }
    job_builder_free(builder);
    route_set_free(&named);
    free(shown);
    return status;
}

static int change_this_host(const struct command *command, struct error *err)
{
    struct route_set routes = { 0 };
    int status;

    FOR_EACH (flag, &command->arguments.flags)
        if (flag->key != 'r' && flag->key != 'd' && flag->key != 'V' && flag->key != FLAG_DRY_RUN)
            return error_set(err, ERR_USAGE,
                             "without a noderange, only -r, -d, -V and --dry-run apply");
    status = read_routes(command, "mnroutenames", &routes, err);
    if (status == 0)
        status = host_routes_change(command, &routes, flag_given(&command->arguments, 'd'), err);
    route_set_free(&routes);
    return status;
}

static int makeroutes(struct command *command, struct error *err)
{
    static const struct remote_cmd_ops ops = { .read_work = read_work,
                                               .needed_again = "-d and -r",
                                               .execute = execute };

    if (words_expect(&command->arguments, 0, 1, "", err) < 0)
        return -1;
    FOR_EACH (flag, &command->arguments.flags)
        if (flag->key == REMOTE_FLAG_OWN)
            flag->key = 'r';
    return command->arguments.words.count ? remote_cmd_main(command, &ops, err)
                                          : change_this_host(command, err);
}

static const struct flag flags[] = {
    { 'r', "routename", "ROUTES", "the routes, instead of routenames or site.mnroutenames" },
    { REMOTE_FLAG_OWN, "routenames", "ROUTES", "the same as -r" },
    { 'd', "delete", NULL, "remove the routes" },
    REMOTE_DRY_RUN,
    { 0 },
};

const struct subcommand cmd_makeroutes = {
    .name = "makeroutes",
    .summary = "add or remove routes on nodes, or on this host",
    .usage = "Usage: makeroutes [NODERANGE] [-r ROUTES] [-d] [OPTION]...\n"
             "Without a noderange, it changes the routes of this host.\n" REMOTE_EXIT_STATUS,
    .operands = "NODERANGE",
    .execute = makeroutes,
    .flags = flags,
    .family_flags = remote_cmd_flags,
    .traits = REMOTE_TRAITS,
};
