/* The runs command, which lists the recorded runs, shows what one run did on each node, and lists
 * or forgets the work that nodes still owe. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "common/wire/report.h"
#include "db/noderange/noderange.h"
#include "db/objects/names.h"
#include "db/runs/drift.h"
#include "engine/run/retry.h"
#include "tools/cli/command.h"
#include "tools/cli/since.h"
#include "tools/output/json.h"
#include "tools/output/results.h"
#include "tools/output/terminal.h"
#include "tools/output/timestamp.h"
#include "tools/runs/records.h"

enum {
    FLAG_NODE = FLAG_OWN,
    FLAG_FAILED,
    FLAG_OWED,
    FLAG_FORGET,
    FLAG_USER,
    FLAG_SINCE,
    FLAG_FULL
};
enum { USUALLY_LISTED = 20 };

static const struct flag flags[] = {
    { 'n', NULL, "COUNT", "list the latest COUNT runs (default: 20)" },
    { 'a', "all", NULL, "list all runs" },
    { FLAG_NODE, "node", "NODE", "list the runs that included this node, with its result" },
    { FLAG_USER, "user", "USER", "list only the runs of this user" },
    { FLAG_SINCE, "since", "TIME", SINCE_HELP },
    { FLAG_FULL, "full", NULL, "show the whole command lines of your own runs" },
    { FLAG_FAILED, "failed", NULL, "leave out the nodes that succeeded" },
    { FLAG_OWED, "owed", NULL, "list the work that nodes still owe" },
    { FLAG_FORGET, "forget", "RUN", "forget the owed work of a run or of 'all', or the 'drift'" },
    { 0 },
};

/* True if the user may see the run's whole command line. Whoever comes through sudo may have been
 * allowed no more than this command. Anyone else who can open the records can read the file too. */
static bool is_owner(const struct run_record *run)
{
    char *user = command_user();
    bool owns = text_equal(user, run->user) || !text_is_set(getenv("SUDO_USER"));

    free(user);
    return owns;
}

/* With --full, puts the whole command line in the place of the run's short one. Returns 1 if it is
 * withheld, otherwise 0, or -1. */
static int reveal(const struct command *command, struct runs *runs, struct run_record *run,
                  struct error *err)
{
    char *line = NULL;
    int result = flag_given(&command->arguments, FLAG_FULL)
                     ? runs_command_line(runs, run->id, &line, err)
                     : 0;

    if (result < 0 || !line || !is_owner(run)) {
        result = result < 0 ? -1 : line != NULL;
        free(line);
        return result;
    }
    free(run->command);
    run->command = line;
    return 0;
}

static void note_withheld(const struct command *command)
{
    command_say(command, "the command lines of other users stay short, as they may hold secrets");
}

static const struct node_record *find_node(const struct node_records *nodes, const char *name)
{
    FOR_EACH (node, nodes)
        if (text_equal(node->node, name))
            return node;
    return NULL;
}

/* "node" is the one that --node names, or NULL. */
static void list_as_json(const struct run_record *run, const struct node_records *nodes,
                         const struct node_record *node)
{
    json_t *object = records_run_to_json(run, nodes);

    if (node) {
        json_put_text(object, "node", node->node);
        json_put_text(object, "result", records_result(run, node));
        json_put_if_set(object, "cause", node->cause);
        json_put_if_set(object, "failure", failure_name(node->failure));
    }
    json_print_line(object);
}

static void list_as_text(const struct run_record *run, const struct node_records *nodes,
                         const struct node_record *node)
{
    enum { LONGEST_CAUSE = 200 };
    const char *cause = node && node->cause ? node->cause : "";
    char *result = node ? xasprintf("%s%s%.*s%s", records_word(run, records_result(run, node)),
                                    *cause ? ": " : "", LONGEST_CAUSE, cause,
                                    strlen(cause) > LONGEST_CAUSE ? "..." : "")
                        : records_counts(run, nodes);

    terminal_say(stdout, "%" PRId64 "  %s  %s  %s  (%s%s%s)", run->id,
                 timestamp_of(run->began, false).text, run->user, run->command,
                 run->state == RUN_ENDED ? "" : records_state(run),
                 run->state == RUN_ENDED ? "" : ": ", result);
    free(result);
}

/* Returns what reveal() does. */
static int list_run(const struct command *command, struct runs *runs, struct run_record *run,
                    struct error *err)
{
    struct node_records nodes = { 0 };
    int result = runs_nodes(runs, run->id, &nodes, err) < 0 ? -1 : reveal(command, runs, run, err);
    const struct node_record *node = find_node(&nodes, flag_value(&command->arguments, FLAG_NODE));

    if (result >= 0)
        (command->json ? list_as_json : list_as_text)(run, &nodes, node);
    node_records_free(&nodes);
    return result;
}

static int list(const struct command *command, struct runs *runs, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    struct run_filter filter = { .user = flag_value(arguments, FLAG_USER),
                                 .node = flag_value(arguments, FLAG_NODE) };
    struct run_records found = { 0 };
    unsigned long most = flag_given(arguments, FLAG_SINCE) ? 0 : USUALLY_LISTED;
    bool has_withheld = false;
    time_t since = 0;
    int result;

    if (flag_given(arguments, FLAG_FAILED))
        return error_set(err, ERR_USAGE, "--failed needs a run, such as 'last'");
    if (flag_number(arguments, 'n', "-n", 1, INT32_MAX, &most, err) < 0 ||
        since_parse(flag_value(arguments, FLAG_SINCE), &since, err) < 0)
        return -1;
    filter.most = flag_given(arguments, 'a') ? 0 : most;
    result = runs_find(runs, &filter, &found, err);
    /* An empty list for a mistyped name, or for a group, would say that nothing has been done. */
    if (result == 0 && filter.node && !found.count &&
        !object_exists(command->db, TYPE_NODE, filter.node))
        result = error_set(
            err, ERR_NOT_FOUND,
            "no node is named '%.200s', and no such run has had one; --node takes a single node",
            filter.node);
    for (size_t i = found.count; result >= 0 && i-- > 0;) {
        if (found.items[i].began >= (double)since)
            result = list_run(command, runs, &found.items[i], err);
        has_withheld = has_withheld || result > 0;
    }
    if (has_withheld)
        note_withheld(command);
    run_records_free(&found);
    return result < 0 ? -1 : 0;
}

static void print_output(const char *node, const char *bytes, size_t length)
{
    bool sanitizes = isatty(STDOUT_FILENO);
    struct buffer line = { 0 };

    for (const char *end = bytes + length; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        size_t size = (size_t)((newline ? newline : end) - bytes);

        buffer_truncate(&line, 0);
        if (sanitizes)
            terminal_add_sanitized(&line, bytes, size);
        else
            buffer_add(&line, bytes, size);
        printf("%s:     ", node);
        fwrite(buffer_text(&line), 1, line.length, stdout);
        putchar('\n');
        bytes += size + (newline != NULL);
    }
    buffer_free(&line);
}

static void print_script(const struct run_record *run, const struct node_record *node,
                         const json_t *script, size_t *offset)
{
    size_t size = (size_t)json_integer_value(json_object_get(script, "output_size"));
    json_int_t omitted = json_integer_value(json_object_get(script, "output_omitted"));
    const char *result = json_string_value(json_object_get(script, "result"));
    char *name = json_to_text(json_object_get(script, "name"));
    const json_t *code = json_object_get(script, "code");

    if (code)
        terminal_say(stdout, "%s:   %s: %s, code %lld, %.2f s", node->node, name,
                     records_word(run, result), json_integer_value(code),
                     json_number_value(json_object_get(script, "seconds")));
    else
        terminal_say(stdout, "%s:   %s: %s", node->node, name,
                     text_equal(result, "skipped") ? "not started" : "did not end");
    if (size <= node->output.length - *offset) {
        print_output(node->node, buffer_text(&node->output) + *offset, size);
        *offset += size;
    }
    if (omitted)
        printf("%s:   (%lld bytes were not kept)\n", node->node, omitted);
    free(name);
}

static void print_node(const struct run_record *run, const struct node_record *node,
                       const json_t *report)
{
    const json_t *scripts = json_object_get(report, "scripts");
    const char *result = records_result(run, node);
    size_t offset = 0;

    printf("%s: ", node->node);
    terminal_paint(stdout, result, records_word(run, result));
    if (node->ended > 0)
        printf(" at %s, after %.2f s", timestamp_of(node->ended, false).text,
               node->ended - node->began);
    terminal_say(stdout, "%s%s", node->cause ? ": " : "", node->cause ? node->cause : "");
    for (size_t i = 0; node->began > 0 && i < json_array_size(scripts); i++)
        print_script(run, node, json_array_get(scripts, i), &offset);
}

static void print_node_json(const struct run_record *run, const struct node_record *node,
                            json_t *report, bool with_command)
{
    json_t *object = report ? json_incref(report) : json_must(json_pack("{s[]}", "scripts"));

    json_put_text(object, "node", node->node);
    json_put_text(object, "result", records_result(run, node));
    json_put(object, "run", json_integer(run->id));
    if (with_command)
        json_put_text(object, "command", run->command);
    if (node->began > 0)
        json_put_text(object, "began", timestamp_of(node->began, true).text);
    if (node->ended > 0)
        json_put(object, "seconds", json_real(node->ended - node->began));
    /* If the output could not be read, each script keeps its "output_size" instead. */
    (void)report_join_output(object, &node->output);
    json_print_line(object);
}

/* Prints one node's record. Returns 1 if part of it could not be read, otherwise 0. */
static int show_node(const struct command *command, struct runs *runs, const struct run_record *run,
                     struct node_record *node)
{
    struct error err;
    int result = runs_load_node(runs, run->id, node, &err);
    json_t *report = node->report ? json_loads(node->report, 0, NULL) : NULL;

    if (result < 0)
        command_say(command, "%s: %s", node->node, err.text);
    if (command->json)
        print_node_json(run, node, report, flag_given(&command->arguments, FLAG_FULL));
    else
        print_node(run, node, report);
    json_decref(report);
    node_record_free(node);
    return result < 0;
}

static int show_nodes(const struct command *command, struct runs *runs,
                      const struct run_record *run, struct node_records *nodes, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    const char *range =
        arguments->words.count > 1 ? arguments->words.items[1] : flag_value(arguments, FLAG_NODE);
    struct strlist chosen = { 0 };
    size_t matching = 0;
    int status = 0;

    if (range && noderange_names(command->db, range, RANGE_UNKNOWN_TOO | RANGE_EXCLUDED_TOO,
                                 &chosen, err) < 0)
        return -1;
    if (!command->json)
        records_print_heading(run, nodes);
    FOR_EACH (node, nodes) {
        if (range && !strlist_sorted_has(&chosen, node->node))
            continue;
        matching++;
        if (!result_is_success(node->result) || !flag_given(arguments, FLAG_FAILED))
            status |= show_node(command, runs, run, node);
    }
    strlist_free(&chosen);
    return matching ? status
                    : error_set(err, ERR_NOT_FOUND, "no node of '%.200s' was in run %" PRId64,
                                range ? range : "", run->id);
}

static int show(const struct command *command, struct runs *runs, struct error *err)
{
    struct run_records found = { 0 };
    struct node_records nodes = { 0 };
    int status;

    if (flag_given(&command->arguments, 'n') || flag_given(&command->arguments, 'a'))
        return error_set(err, ERR_USAGE,
                         "-n and -a apply only to the list of runs; give them without a run");
    if (flag_given(&command->arguments, FLAG_USER) || flag_given(&command->arguments, FLAG_SINCE))
        return error_set(
            err, ERR_USAGE,
            "--user and --since apply only to the list of runs; give them without a run");
    status = records_find(runs, command->arguments.words.items[0], &found, err) < 0 ||
                     runs_nodes(runs, found.items->id, &nodes, err) < 0
                 ? -1
                 : reveal(command, runs, found.items, err);
    if (status > 0)
        note_withheld(command);
    if (status >= 0)
        status = show_nodes(command, runs, found.items, &nodes, err);
    node_records_free(&nodes);
    run_records_free(&found);
    return status;
}

static int owed_list(struct command *command, struct error *err)
{
    struct owed_works works = { 0 };
    int result;

    command_close(command); /* on a full disk, only one reader can be open at a time */
    result = owed_read(command->settings->state_dir, NULL, &works, err);

    for (size_t i = works.count; result == 0 && i-- > 0;) {
        if (command->json)
            json_print_line(records_owed_to_json(&works.items[i]));
        else
            records_print_owed(&works.items[i], "");
    }
    owed_works_free(&works);
    return result;
}

/* Forgets the work on the chosen nodes, or on all if "chosen" is NULL. Returns 1 if any of them
 * owed it, 0 if none did, or -1. */
static int forget(struct runs *runs, const struct owed_work *work, const struct strlist *chosen,
                  struct error *err)
{
    struct strlist nodes = { 0 };
    int result = 0;

    FOR_EACH (node, &work->nodes)
        if (!chosen || strlist_sorted_has(chosen, *node))
            strlist_add(&nodes, *node);
    if (nodes.count)
        result = runs_forget(runs, work, &nodes, err) < 0 ? -1 : 1;
    if (result > 0) {
        char *range = noderange_fold(&nodes);

        terminal_say(stdout, "%s: the work of run %" PRId64 " (%s) is no longer owed", range,
                     work->run, work->command);
        free(range);
    }
    strlist_free(&nodes);
    return result;
}

/* Implements --forget drift. "range" may be NULL. */
static int drift_forget(const struct command *command, const char *range, struct error *err)
{
    struct strlist chosen = { 0 }, forgotten = { 0 };
    struct runs *runs;
    int result;

    if (range && noderange_names(command->db, range, RANGE_EXCLUDED_TOO, &chosen, err) < 0)
        return -1;
    runs = runs_open(command->settings->state_dir, true, err);
    result = runs ? runs_forget_drift(runs, range ? &chosen : NULL, &forgotten, err) : -1;
    if (result == 0 && forgotten.count) {
        char *names = noderange_fold(&forgotten);

        terminal_say(stdout, "%s: the drift is forgotten", names);
        free(names);
    }
    runs_close(runs);
    strlist_free(&chosen);
    strlist_free(&forgotten);
    return result;
}

/* Implements --forget. "word" is the number of a run, or "all". "range" may be NULL. */
static int owed_forget(const struct command *command, const char *word, const char *range,
                       struct error *err)
{
    struct owed_works works = { 0 };
    struct strlist chosen = { 0 };
    unsigned long run = 0;
    bool found = false;
    struct runs *runs;
    int result;

    if (!text_equal(word, "all") && !text_to_number(word, 1, LONG_MAX, &run))
        return error_set(err, ERR_USAGE,
                         "--forget takes a run's number, 'all' or 'drift', not '%.100s'", word);
    if (range && noderange_names(command->db, range, RANGE_EXCLUDED_TOO, &chosen, err) < 0)
        return -1;
    runs = runs_open(command->settings->state_dir, true, err);
    result = runs ? runs_owed(runs, NULL, &works, err) : -1;
    FOR_EACH (work, &works) {
        if (result < 0 || (run ? work->run != (int64_t)run : work->running != 0))
            continue;
        result = work->running ? error_set(err, ERR_REFUSED, "run %" PRId64 " is still running",
                                           work->running)
                               : forget(runs, work, range ? &chosen : NULL, err);
        found = found || result > 0;
    }
    runs_close(runs);
    owed_works_free(&works);
    strlist_free(&chosen);
    if (result >= 0 && run && !found)
        return error_set(
            err, ERR_NOT_FOUND,
            "no such node owes work under run %lu; railyard runs --owed lists what is owed", run);
    return result < 0 ? -1 : 0;
}

static int execute_on_owed(struct command *command, struct error *err)
{
    const struct arguments *arguments = &command->arguments;
    const char *run = flag_value(arguments, FLAG_FORGET), *range;

    if (arguments->flags.count > 1 + (size_t)(command->json && !run))
        return error_set(
            err, ERR_USAGE,
            "--forget cannot be used with any other flag, and --owed only with --json");
    if (words_expect(arguments, 0, run != NULL, "", err) < 0)
        return -1;
    range = arguments->words.count ? arguments->words.items[0] : NULL;
    if (text_equal(run, "drift"))
        return drift_forget(command, range, err);
    return run ? owed_forget(command, run, range, err) : owed_list(command, err);
}

static int execute(struct command *command, struct error *err)
{
    struct runs *runs;
    int status;

    if (flag_given(&command->arguments, FLAG_OWED) || flag_given(&command->arguments, FLAG_FORGET))
        return execute_on_owed(command, err);
    if (words_expect(&command->arguments, 0, 2, "", err) < 0)
        return -1;
    runs = runs_open(command->settings->state_dir, false, err);
    if (!runs)
        return -1;
    status = (command->arguments.words.count ? show : list)(command, runs, err);
    runs_close(runs);
    return status;
}

const struct subcommand cmd_runs = {
    .name = "runs",
    .summary = "list past runs, or show the details of one",
    .usage = "Usage: railyard runs [-n COUNT | -a] [--node NODE] [OPTION]...\n"
             "       railyard runs RUN|last [NODERANGE] [--failed] [--full] [--json]\n"
             "       railyard runs --owed [--json] | --forget RUN|all|drift [NODERANGE]\n"
             "Lists the runs, or shows each node's output, exit codes and times in one run.\n",
    .operands = "last NODERANGE",
    .execute = execute,
    .flags = flags,
    .traits = CMD_JSON,
};
