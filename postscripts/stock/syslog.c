/* Has rsyslog forward every message to the master. The node's own log files stay as they are. */
#include <string.h>

#include "common/text.h"
#include "postscripts/network/persist/edits.h"
#include "postscripts/stock/builtins.h"
#include "postscripts/stock/inputs.h"
#include "postscripts/stock/setup.h"
#include "postscripts/system/process.h"

#define MAIN_FILE "/etc/rsyslog.conf"
#define OTHER_FILES "/etc/rsyslog.d/*.conf"
#define OWN_FILE "/etc/rsyslog.d/railyard.conf"

static int test(struct run *run, struct error *err)
{
    return process_check((const char *[]){ "rsyslogd", "-N1", NULL }, run_deadline_in(run, 60),
                         NULL, err);
}

static const struct setup_rules rules = {
    { "rsyslogd", { "rsyslog" } }, "rsyslog", .starts = true, .test = test
};

struct survey {
    const char *names[2]; /* of the receiver */
    bool includes;        /* the main file reads the others */
    bool forwards;        /* a rule that is not ours does the job, as xCAT's does */
};

/* "*.* @HOST", with a second @ for TCP, and perhaps ":514". */
static bool is_forwarding_rule(const char *line, const char *host)
{
    if (!text_starts_with(line, "*.*"))
        return false;
    line += strlen("*.*");
    line += strspn(line, TEXT_BLANKS);
    if (*line != '@')
        return false;
    line += strspn(line, "@");
    return text_starts_with(line, host) &&
           (!line[strlen(host)] || text_equal(line + strlen(host), ":514"));
}

static int survey_file(const char *path, struct survey *survey, struct error *err)
{
    struct strlist lines = { 0 };
    char *text;

    if (file_text_or_null(path, &text, err) < 0)
        return -1;
    strlist_split(&lines, text, "\n");
    FOR_EACH (line, &lines) {
        survey->includes |= **line != '#' && strstr(*line, OTHER_FILES);
        for (size_t i = 0; i < ARRAY_LENGTH(survey->names); i++)
            survey->forwards |= is_forwarding_rule(*line, survey->names[i]);
    }
    strlist_free(&lines);
    free(text);
    return 0;
}

static int survey_files(struct survey *survey, struct error *err)
{
    struct strlist paths = { 0 };
    int result = survey_file(MAIN_FILE, survey, err);

    if (survey->includes)
        files_matching(OTHER_FILES, &paths);
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        result = survey_file(paths.items[i], survey, err);
    strlist_free(&paths);
    if (result == 0 && !survey->includes && !survey->forwards)
        return error_set(err, ERR_REFUSED, MAIN_FILE " does not include " OTHER_FILES);
    return result;
}

static const char *reason_to_pass(const struct run *run, const char *host)
{
    if (text_equal_nocase(host, "ignore"))
        return "its syslog attribute is \"ignore\"";
    if (!*host)
        return "no master is defined";
    if (input_is_management_node(run) || input_is_this_node(run, host) ||
        (text_equal(run_variable(run, "NTYPE"), "service") &&
         text_equal(run_variable(run, "SVLOGLOCAL"), "1")))
        return "this node keeps the logs itself";
    return process_can_run("rsyslogd") ? NULL : "rsyslog is not installed";
}

static int prepare(struct run *run, void **state, struct error *err)
{
    const char *named = input_variable(run, "SYSLOG", NULL);
    const char *master = input_variable(run, "MASTER", "");
    const char *host = named ? named : input_variable(run, "MASTER_IP", master);
    const char *reason = reason_to_pass(run, host);
    struct survey survey = { { host, named || !*master ? host : master } };
    struct setup_file *file;

    *state = setup_create(&rules);
    if (input_refuse_arguments(run, err) < 0)
        return -1;
    if (reason) {
        run_say(run, "nothing to do: %s", reason);
        return 0;
    }
    if (input_check_host(named ? "syslog" : "xcatmaster", host, err) < 0 ||
        survey_files(&survey, err) < 0)
        return -1;
    file = setup_add_file(*state, rules.subject, OWN_FILE, 0644, err);
    if (!file)
        return -1;
    setup_want(file, survey.forwards ? NULL
                                     : xasprintf("# Written by Railyard's syslog postscript.\n"
                                                 "action(type=\"omfwd\" target=\"%s\" port=\"514\" "
                                                 "protocol=\"udp\")\n",
                                                 host));
    setup_describe(run, rules.subject, "forwards to %s", host);
    return 0;
}

const struct postscript postscript_syslog = {
    "syslog", "forward the logs to the master", "\n", prepare, setup_release, setup_stages,
};
