#include "tools/run/launch.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "common/text.h"
#include "db/runs/runs.h"
#include "engine/job/roster.h"
#include "engine/via/stage.h"
#include "tools/frame/command.h"
#include "tools/run/terminal.h"

enum { MOST_NODES = 1000000, WIDEST_FANOUT = 100000 };

static const struct flag shared_flags[] = {
    { FLAG_HELP, "help" },           { 'h' },
    { FLAG_VERSION, "version" },     { 'l', "user", true },
    { FLAG_FANOUT, "fanout", true }, { FLAG_CANARY, "canary", true },
    { FLAG_BATCH, "batch", true },   { FLAG_MAX_FAILURES, "max-failures", true },
    { FLAG_RETRY, "retry" },         { FLAG_FOLD, "fold" },
    { FLAG_JSON, "json" },
};

int launch_number(const struct launch *launch, int key, const char *name, unsigned long lowest,
                  unsigned long highest, unsigned long *number, struct error *err)
{
    const char *text = flag_value(&launch->arguments, key);

    if (text && !text_to_number(text, lowest, highest, number))
        return error_set(err, ERR_USAGE, "%s takes a number from %lu to %lu, not '%.100s'", name,
                         lowest, highest, text);
    return 0;
}

static int read_batch(const char *text, struct pace *pace, struct error *err)
{
    unsigned long number = 0;
    char *digits;
    bool valid;

    pace->batch_is_percent = text_ends_with(text, "%");
    digits = xstrndup(text, strlen(text) - pace->batch_is_percent);
    valid = text_to_number(digits, 1, pace->batch_is_percent ? 100 : MOST_NODES, &number);
    pace->batch = number;
    free(digits);
    return valid
               ? 0
               : error_set(err, ERR_USAGE,
                           "--batch takes a number of nodes, or 1%% to 100%%, not '%.100s'", text);
}

static int read_pace(struct launch *launch, char fanout_letter, struct error *err)
{
    unsigned long fanout = (unsigned long)launch->settings.ssh.fanout, canary = 0, most = SIZE_MAX;
    const char *batch = flag_value(&launch->arguments, FLAG_BATCH);

    if (launch_number(launch, fanout_letter, "-f", 1, WIDEST_FANOUT, &fanout, err) < 0 ||
        launch_number(launch, FLAG_FANOUT, "--fanout", 1, WIDEST_FANOUT, &fanout, err) < 0 ||
        launch_number(launch, FLAG_CANARY, "--canary", 1, MOST_NODES, &canary, err) < 0 ||
        launch_number(launch, FLAG_MAX_FAILURES, "--max-failures", 0, MOST_NODES, &most, err) < 0)
        return -1;
    launch->rollout.pace = (struct pace){ fanout, canary, .max_failures = most };
    return batch ? read_batch(batch, &launch->rollout.pace, err) : 0;
}

static int read_failures(struct launch *launch, struct runs *runs, const struct run_record *run,
                         struct error *err)
{
    struct node_records nodes = { 0 };
    int result;

    if (run->state == RUN_GOING)
        return error_set(err, ERR_REFUSED, "your last run, %" PRId64 ", is still going", run->id);
    result = runs_nodes(runs, run->id, &nodes, err);
    FOR_EACH (node, &nodes)
        if (!text_equal(node->result, outcome_name(OUTCOME_CHANGED)) &&
            !text_equal(node->result, outcome_name(OUTCOME_UNCHANGED)))
            strlist_add(&launch->earlier_failures, node->node);
    node_records_free(&nodes);
    launch->earlier_request = xstrdup(run->request ? run->request : "");
    launch->nodes.among = &launch->earlier_failures;
    strlist_addf(&launch->notes, "%zu of its nodes did not succeed in run %" PRId64 " (%s)",
                 launch->earlier_failures.count, run->id, run->command);
    return result;
}

static int read_earlier_run(struct launch *launch, struct error *err)
{
    struct run_filter last = {
        .verb = launch->verb->name, .user = launch->user, .not_dry = true, .most = 1
    };
    struct runs *runs = runs_open(launch->settings.state_folder, false, err);
    struct run_records found = { 0 };
    int result = runs ? runs_find(runs, &last, &found, err) : -1;

    if (result == 0 && !found.count)
        result = error_set(err, ERR_NOT_FOUND, "%s has no %s on record to try again", launch->user,
                           last.verb);
    else if (result == 0)
        result = read_failures(launch, runs, found.items, err);
    run_records_free(&found);
    runs_close(runs);
    return result;
}

static void print_notes(struct launch *launch)
{
    FOR_EACH (note, &launch->notes)
        terminal_say(stderr, "%s: %s", launch->verb->name, *note);
    strlist_free(&launch->notes);
}

static int read_shared(struct launch *launch, char fanout_letter, struct error *err)
{
    const struct arguments *arguments = &launch->arguments;

    launch->mode = flag_given(arguments, FLAG_CHECK)     ? JOB_CHECK
                   : flag_given(arguments, FLAG_DRY_RUN) ? JOB_DRY_RUN
                                                         : JOB_APPLY;
    launch->style = (struct print_style){
        launch->verb->name,
        launch->settings.state_folder,
        flag_given(arguments, FLAG_JSON),
        flag_given(arguments, FLAG_FOLD),
        launch->mode != JOB_APPLY,
    };
    if (launch->style.json && launch->style.fold)
        return error_set(err, ERR_USAGE, "--json and --fold do not go together");
    if (flag_given(arguments, FLAG_VIA) &&
        !text_equal(flag_value(arguments, FLAG_VIA), "clustershell"))
        return error_set(err, ERR_USAGE, "--via takes only clustershell");
    if (flag_given(arguments, 'l'))
        launch->settings.ssh.user = (char *)flag_value(arguments, 'l');
    launch->nodes.range = arguments->words.count ? arguments->words.items[0] : NULL;
    if (!launch->nodes.range && !flag_given(arguments, FLAG_RETRY))
        return error_set(err, ERR_USAGE, "which nodes? Give a noderange");
    if (read_pace(launch, fanout_letter, err) < 0)
        return -1;
    return flag_given(arguments, FLAG_RETRY) ? read_earlier_run(launch, err) : 0;
}

static int parse(struct launch *launch, size_t last_word, int argc, char **argv, struct error *err)
{
    struct arguments *arguments = &launch->arguments;
    struct flags known = { 0 };
    bool lacks_range;
    int result;

    for (const struct flag *flag = launch->verb->flags; flag->key; flag++)
        *APPEND(&known) = *flag;
    for (size_t i = 0; i < ARRAY_LENGTH(shared_flags); i++)
        *APPEND(&known) = shared_flags[i];
    /* A noderange goes before --retry; without one there, the first word is already the second. */
    result = arguments_parse_up_to(arguments, &known, 1, argc, argv, err);
    lacks_range = flag_given(arguments, FLAG_RETRY);
    arguments_free(arguments);
    if (result == 0)
        result = arguments_parse_up_to(arguments, &known, last_word ? last_word - lacks_range : 0,
                                       argc, argv, err);
    if (lacks_range) {
        (void)APPEND(&arguments->words);
        memmove(arguments->words.items + 1, arguments->words.items,
                (arguments->words.count - 1) * sizeof(*arguments->words.items));
        arguments->words.items[0] = NULL;
    }
    free(known.items);
    return result;
}

static const char *answer_for(const struct launch *launch)
{
    const struct arguments *arguments = &launch->arguments;

    if (flag_given(arguments, 'h') || flag_given(arguments, FLAG_HELP))
        return launch->verb->usage;
    return flag_given(arguments, FLAG_VERSION) ? PACKAGE_STRING "\n" : NULL;
}

static int dispatch(const struct launcher *launcher, struct launch *launch, struct error *err)
{
    const char *answer = flag_given(&launch->arguments, launcher->version_letter)
                             ? PACKAGE_STRING "\n"
                             : answer_for(launch);

    if (answer)
        return fputs(answer, stdout) < 0 ? error_errno(err, "cannot write the output") : 0;
    if (read_shared(launch, launcher->fanout_letter, err) < 0)
        return -1;
    return launch->nodes.among && !launch->nodes.among->count ? 0 : launcher->perform(launch, err);
}

int launch_main(const struct launcher *launcher, const struct settings *settings, int argc,
                char **argv, struct error *err)
{
    struct launch launch = { launcher->verb, .settings = *settings, .user = command_user() };
    int status = parse(&launch, launcher->last_word, argc, argv, err);

    if (status < 0 && err->kind == ERR_USAGE && launch.arguments.words.count > 1 &&
        launcher->stray_flag_advice) {
        struct error plain = *err;

        error_set(err, ERR_USAGE, "%.*s; %s", (int)strcspn(plain.text, ";"), plain.text,
                  launcher->stray_flag_advice);
    }
    if (status == 0)
        status = dispatch(launcher, &launch, err);
    print_notes(&launch);
    arguments_free(&launch.arguments);
    strlist_free(&launch.earlier_failures);
    free(launch.earlier_request);
    free(launch.user);
    return status;
}

int launch_run(struct launch *launch, const char *shown, struct error *err)
{
    struct run_heading *heading = &launch->rollout.heading;
    struct printer *printer;
    struct watcher watcher;
    int result, status;
    char *command;

    /* "updatenode all | head" must not leave the nodes half done. */
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return error_errno(err, "cannot ignore SIGPIPE");
    if (flag_given(&launch->arguments, FLAG_VIA) && launch->mode == JOB_APPLY &&
        via_stage(&launch->settings, &launch->rollout, &launch->notes, err) < 0)
        return -1;
    print_notes(launch);
    command = xasprintf("%s%s%.200s%s%s%s%s", launch->verb->name, launch->nodes.range ? " " : "",
                        launch->nodes.range ? launch->nodes.range : "",
                        launch->nodes.among ? " --retry" : "",
                        launch->mode == JOB_CHECK     ? " --check"
                        : launch->mode == JOB_DRY_RUN ? " --dry-run"
                                                      : "",
                        *shown ? " " : "", shown);
    *heading = (struct run_heading){ launch->verb->name, launch->user, command, heading->request,
                                     launch->mode != JOB_APPLY };
    printer = printer_create(&launch->style);
    watcher = printer_watcher(printer);
    result = rollout_run(&launch->settings, &launch->rollout, &watcher, err);
    status = printer_finish(printer);
    free(command);
    return result < 0 ? -1 : status;
}

int launch_fill_from_roster(const void *roster, size_t node, struct assignment *assignment,
                            struct error *err)
{
    return roster_fill(roster, node, assignment, err);
}
