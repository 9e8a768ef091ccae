/* syslog.c - makes rsyslog forward every message to the master. The node's own log files stay as
 * they are. */
#include <string.h>

#include "common/text.h"
#include "postscripts/builtins/inputs.h"
#include "postscripts/builtins/rsyslog_rules.h"
#include "postscripts/builtins/service_config.h"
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

static const struct service_spec spec = {
    { "rsyslogd", { "rsyslog" } }, "rsyslog", .starts = true, .test = test
};

struct rsyslog_scan {
    struct script_ctx *ctx;
    const char *names[2]; /* The receiver may be known by either name. */
    bool includes;        /* The main file includes the others. */
    bool forwards;        /* Another rule, such as xCAT's, already forwards. */
};

static int scan_file(const char *path, struct rsyslog_scan *scan, struct error *err)
{
    struct strlist statements = { 0 };
    char *text;

    if (textfile_read(path, &text, err) < 0)
        return -1;
    rsyslog_statements(text, &statements);
    FOR_EACH (statement, &statements) {
        char *host = rsyslog_receiver(*statement);

        scan->includes |= strstr(*statement, OTHER_FILES) != NULL;
        if (host &&
            (text_equal_nocase(host, scan->names[0]) || text_equal_nocase(host, scan->names[1])))
            scan->forwards = true;
        else if (host && strstr(text, "# xCAT settings"))
            ctx_report(scan->ctx, spec.resource, MESSAGE_WARNING,
                       "xCAT's rule in %s still forwards to %s", path, host);
        free(host);
    }
    strlist_free(&statements);
    free(text);
    return 0;
}

static int scan_files(struct rsyslog_scan *scan, struct error *err)
{
    struct strlist paths = { 0 };
    int result = scan_file(MAIN_FILE, scan, err);

    if (scan->includes)
        textfile_match(OTHER_FILES, &paths);
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        if (!text_equal(paths.items[i], OWN_FILE))
            result = scan_file(paths.items[i], scan, err);
    strlist_free(&paths);
    if (result == 0 && !scan->includes && !scan->forwards)
        return error_set(err, ERR_REFUSED, MAIN_FILE " does not include " OTHER_FILES);
    return result;
}

static bool keeps_logs(const struct script_ctx *ctx, const char *host)
{
    return input_is_management_node(ctx) || input_is_this_node(ctx, host) ||
           (text_equal(ctx_variable(ctx, "NTYPE"), "service") &&
            text_equal(ctx_variable(ctx, "SVLOGLOCAL"), "1"));
}

/* Removes Railyard's forwarding rule. A node that becomes the receiver must stop sending to the
 * previous receiver, which might send the messages back. */
static int ensure_no_forwarding(struct script_ctx *ctx, struct service_config *config,
                                struct error *err)
{
    struct service_file *file = service_config_add_file(config, spec.resource, OWN_FILE, 0644, err);

    if (!file)
        return -1;
    service_file_set(file, NULL);
    ctx_describe(ctx, spec.resource, "keeps the logs itself");
    return 0;
}

static const char *reason_to_skip(const struct script_ctx *ctx, const char *host)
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
    const char *reason = reason_to_skip(ctx, host);
    struct rsyslog_scan scan = { ctx, { host, named || !*master ? host : master } };
    struct service_file *file;

    *state = service_config_create(&spec);
    if (reason) {
        ctx_log(ctx, "nothing to do: %s", reason);
        return 0;
    }
    if (keeps_logs(ctx, host))
        return ensure_no_forwarding(ctx, *state, err);
    if (input_check_host(named ? "syslog" : "xcatmaster", host, err) < 0 ||
        scan_files(&scan, err) < 0)
        return -1;
    file = service_config_add_file(*state, spec.resource, OWN_FILE, 0644, err);
    if (!file)
        return -1;
    service_file_set(file, scan.forwards
                               ? NULL
                               : xasprintf("# Written by Railyard's syslog postscript.\n"
                                           "action(type=\"omfwd\" target=\"%s\" port=\"514\" "
                                           "protocol=\"udp\")\n",
                                           host));
    ctx_describe(ctx, spec.resource, "forwards to %s", host);
    return 0;
}

const struct postscript postscript_syslog = {
    .prepare = prepare,
    .release = service_config_free,
    .stages = service_config_stages,
};
