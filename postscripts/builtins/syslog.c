/* Has rsyslog forward every message to the master. The node's own log files stay as they are. */
#include <string.h>

#include "common/text.h"
#include "postscripts/builtins/builtins.h"
#include "postscripts/builtins/inputs.h"
#include "postscripts/builtins/rsyslog_rules.h"
#include "postscripts/builtins/setup.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/textfile.h"

#define MAIN_FILE "/etc/rsyslog.conf"
#define OTHER_FILES "/etc/rsyslog.d/*.conf"
#define OWN_FILE "/etc/rsyslog.d/railyard.conf"

static int test(struct script_ctx *ctx, struct error *err)
{
    return process_check((const char *[]){ "rsyslogd", "-N1", NULL }, ctx_deadline_in(ctx, 60),
                         NULL, err);
}

static const struct setup_rules rules = {
    { "rsyslogd", { "rsyslog" } }, "rsyslog", .starts = true, .test = test
};

struct survey {
    struct script_ctx *ctx;
    const char *names[2]; /* of the receiver */
    bool includes;        /* the main file reads the others */
    bool forwards;        /* a rule that is not ours does the job, as xCAT's does */
};

static int survey_file(const char *path, struct survey *survey, struct error *err)
{
    struct strlist statements = { 0 };
    char *text;

    if (textfile_read(path, &text, err) < 0)
        return -1;
    rsyslog_statements(text, &statements);
    FOR_EACH (statement, &statements) {
        char *host = rsyslog_receiver(*statement);

        survey->includes |= strstr(*statement, OTHER_FILES) != NULL;
        if (host && (text_equal_nocase(host, survey->names[0]) ||
                     text_equal_nocase(host, survey->names[1])))
            survey->forwards = true;
        else if (host && strstr(text, "# xCAT settings"))
            ctx_report(survey->ctx, rules.resource, MESSAGE_WARNING,
                       "xCAT's rule in %s still forwards to %s", path, host);
        free(host);
    }
    strlist_free(&statements);
    free(text);
    return 0;
}

static int survey_files(struct survey *survey, struct error *err)
{
    struct strlist paths = { 0 };
    int result = survey_file(MAIN_FILE, survey, err);

    if (survey->includes)
        textfile_match(OTHER_FILES, &paths);
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        if (!text_equal(paths.items[i], OWN_FILE))
            result = survey_file(paths.items[i], survey, err);
    strlist_free(&paths);
    if (result == 0 && !survey->includes && !survey->forwards)
        return error_set(err, ERR_REFUSED, MAIN_FILE " does not include " OTHER_FILES);
    return result;
}

static bool keeps_logs(const struct script_ctx *ctx, const char *host)
{
    return input_is_management_node(ctx) || input_is_this_node(ctx, host) ||
           (text_equal(ctx_variable(ctx, "NTYPE"), "service") &&
            text_equal(ctx_variable(ctx, "SVLOGLOCAL"), "1"));
}

/* A node that becomes the receiver must not go on sending to the last one, which may send back. */
static int want_no_forwarding(struct script_ctx *ctx, struct setup *setup, struct error *err)
{
    struct setup_file *file = setup_add_file(setup, rules.resource, OWN_FILE, 0644, err);

    if (!file)
        return -1;
    setup_want(file, NULL);
    ctx_describe(ctx, rules.resource, "keeps the logs itself");
    return 0;
}

static const char *reason_to_pass(const struct script_ctx *ctx, const char *host)
{
    if (text_equal_nocase(host, "ignore"))
        return "its syslog attribute is \"ignore\"";
    if (!*host)
        return "no master is defined";
    if (keeps_logs(ctx, host) && !sysfs_exists(OWN_FILE))
        return "this node keeps the logs itself";
    return process_can_run("rsyslogd") ? NULL : "rsyslog is not installed";
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    const char *named = input_variable(ctx, "SYSLOG", NULL);
    const char *master = input_variable(ctx, "MASTER", "");
    const char *host = named ? named : input_variable(ctx, "MASTER_IP", master);
    const char *reason = reason_to_pass(ctx, host);
    struct survey survey = { ctx, { host, named || !*master ? host : master } };
    struct setup_file *file;

    *state = setup_create(&rules);
    if (ctx_refuse_arguments(ctx, err) < 0)
        return -1;
    if (reason) {
        ctx_log(ctx, "nothing to do: %s", reason);
        return 0;
    }
    if (keeps_logs(ctx, host))
        return want_no_forwarding(ctx, *state, err);
    if (input_check_host(named ? "syslog" : "xcatmaster", host, err) < 0 ||
        survey_files(&survey, err) < 0)
        return -1;
    file = setup_add_file(*state, rules.resource, OWN_FILE, 0644, err);
    if (!file)
        return -1;
    setup_want(file, survey.forwards ? NULL
                                     : xasprintf("# Written by Railyard's syslog postscript.\n"
                                                 "action(type=\"omfwd\" target=\"%s\" port=\"514\" "
                                                 "protocol=\"udp\")\n",
                                                 host));
    ctx_describe(ctx, rules.resource, "forwards to %s", host);
    return 0;
}

const struct postscript postscript_syslog = {
    "syslog", "forward the logs to the master", "\n", prepare, setup_release, setup_stages,
};
