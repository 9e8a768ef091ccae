#include "postscripts/boot/early_boot.h"

#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/boot/boot_files.h"
#include "postscripts/boot/network_replay.h"
#include "postscripts/runner/console.h"
#include "postscripts/system/milestones.h"

#define EARLY_BOOT_REPORT MILESTONE_DIR "/prelude.json"

enum { OUTPUT_KEPT = 64 << 10 }; /* This many bytes are kept per script. */

static json_t *load(struct error *err)
{
    json_t *record = boot_files_load(EARLY_BOOT_REPORT, err);

    if (record && !text_equal(json_string_value(json_object_get(record, "boot")), this_boot())) {
        json_put(record, "boot", json_string(this_boot()));
        json_put(record, "output", json_array());
        json_put(record, "subjects", json_array());
    }
    return record;
}

static int keep(const struct report *report, const char *milestone, struct error *err)
{
    json_t *record = file_make_dir(MILESTONE_DIR, 0755, err) < 0 ? NULL : load(err);
    struct buffer text = { 0 };
    int result;

    if (!record)
        return -1;
    for (size_t i = 0; i < report->started; i++) {
        const struct script_report *script = &report->scripts.items[i];
        json_t *resources = json_object_get(script->details, "subjects");

        buffer_printf(&text, "%s: %s\n",
                      text_equal(milestone, MILESTONE_NETWORK)
                          ? "from the last verified network"
                          : "from the run that the reboot cut short",
                      script->name);
        spool_read(&report->output,
                   script->to - script->from > OUTPUT_KEPT ? script->to - OUTPUT_KEPT
                                                           : script->from,
                   script->to, &text);
        if (text.data[text.length - 1] != '\n')
            buffer_add_char(&text, '\n');
        if (json_is_array(resources) && text_equal(milestone, MILESTONE_NETWORK) &&
            json_array_extend(json_object_get(record, "subjects"), resources) < 0)
            out_of_memory();
    }
    json_push(json_object_get(record, "output"), json_from_text(buffer_text(&text)));
    result = boot_files_save(EARLY_BOOT_REPORT, record, err);
    json_decref(record);
    buffer_free(&text);
    return result;
}

char *early_boot_run(const struct runner_ops *ops, const struct job *job, const char *program,
                     const char *milestone, bool *rebooting)
{
    struct report report;
    struct error err;
    char *failure = NULL;

    console_run(ops, job, program, false, &report);
    if (rebooting)
        *rebooting = report.cut_short == FAIL_REBOOTING;
    if (report.outcome == OUTCOME_FAILED)
        failure = xstrdup(report.cause ? report.cause : "it failed");
    if (milestone && keep(&report, milestone, &err) < 0)
        fprintf(stderr, "railyard-node: %s\n", err.text);
    report_free(&report);
    return failure;
}

static void add_failure(struct strlist *failures, const char *milestone, const char *what)
{
    char *cause = NULL;

    if (milestone_read(milestone, &cause) == MILESTONE_FAILED)
        strlist_addf(failures, "%s: %s", what, cause);
    free(cause);
}

void early_boot_report(const struct job *job, size_t first_due, struct buffer *output,
                       struct event *finish)
{
    const struct strlist *words = &job->scripts.items[0].words;
    struct strlist texts = { 0 }, failures = { 0 };
    struct error err;
    json_t *record = load(&err);
    char *cause;

    *finish = (struct event){ EVENT_FINISH };
    buffer_printf(output, "boot %s\n", this_boot());
    if (record && json_to_list(json_object_get(record, "output"), &texts)) {
        FOR_EACH (text, &texts)
            buffer_add_text(output, *text);
        finish->details = json_must(
            json_pack("{s:[], s:O*}", "steps", "subjects", json_object_get(record, "subjects")));
    }
    for (size_t i = 1; i < words->count; i++)
        buffer_printf(output, "%s\n", words->items[i]);
    if (job->boot.failure)
        strlist_addf(&failures, "before the reboot: %s", job->boot.failure);
    if (!network_settles_rails(job, first_due)) /* Otherwise the job's own result counts. */
        add_failure(&failures, MILESTONE_NETWORK, "the last verified network");
    add_failure(&failures, MILESTONE_RESUMED, "the run that the reboot cut short");
    cause = strlist_join(&failures, "; ");
    if (failures.count) {
        buffer_printf(output, "failed: %s\n", cause);
        event_fail(finish, 1, FAIL_OTHER, cause);
    }
    free(cause);
    strlist_free(&failures);
    strlist_free(&texts);
    json_decref(record);
}
