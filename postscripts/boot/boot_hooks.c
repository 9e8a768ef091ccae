#include "postscripts/boot/boot_hooks.h"

#include <string.h>
#include <unistd.h>

#include "common/agent_install/reboots.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "common/wire/builtin_arguments.h"
#include "postscripts/boot/boot_files.h"
#include "postscripts/boot/early_boot.h"
#include "postscripts/boot/journal.h"
#include "postscripts/boot/network_replay.h"
#include "postscripts/boot/settings.h"
#include "postscripts/boot/stored_job.h"
#include "postscripts/network/verify/rails.h"
#include "postscripts/runner/child.h"
#include "postscripts/system/milestones.h"
#include "postscripts/system/systemd.h"

enum { OUTPUT_KEPT = 32 << 10 };

struct boot_progress {
    const struct job *job;
    const char *program;
    const struct event_sink *sink;
    struct journal journal; /* Its record is NULL if this job needs no journal. */
    bool keeps_boot_job;
    size_t first_due;   /* Earlier scripts are for the first boot, which is over. */
    bool may_reboot;    /* The current script may reboot the node. */
    bool lacks_secrets; /* An earlier script has failed because its secrets were withheld. */
    /* This is the ledger as it was before the current script, or NULL unless that script configures
     * the network. */
    char *ledger;
    struct buffer output; /* This is the end of the current script's output. */
    char *failure, *nic_failure;
};

static bool is_boot(const struct boot_progress *hooks)
{
    return hooks->job->boot.trigger == TRIGGER_BOOT;
}

static bool configures_network(const struct job_script *script)
{
    const struct builtin *builtin = job_script_builtin(script);

    return builtin && builtin->configures;
}

static bool configures_nics(const struct job_script *script)
{
    return builtin_configures_nics(job_script_builtin(script));
}

static bool installs_boot_units(const struct job *job)
{
    FOR_EACH (script, &job->scripts) {
        const struct builtin *builtin = job_script_builtin(script);

        if (builtin && builtin->installs_boot_units)
            return true;
    }
    return false;
}

static bool may_reboot(const struct job_script *script)
{
    return (script->kind == SCRIPT_SITE || script->kind == SCRIPT_KIT ||
            script->kind == SCRIPT_CHECKED) &&
           script_may_reboot(JOB_TREE, script->words.items[0]);
}

/* A stored job holds no secrets. A built-in that needs them is therefore not journaled, so that it
 * runs again when the server sends the job. */
static bool awaits_server(const struct boot_progress *hooks, size_t index)
{
    const struct job_script *script = &hooks->job->scripts.items[index];

    return is_boot(hooks) && hooks->job->boot.resumed &&
           builtin_needs_secrets(job_script_builtin(script));
}

static bool runs_an_image(void)
{
    struct node_settings settings;
    struct error irrelevant;

    (void)node_settings_read(&settings, &irrelevant);
    return settings.diskless;
}

/* Returns true if files stored now will survive a reboot and be read at the next boot. */
static bool has_next_boot(const struct job *job)
{
    if (job->boot.diskless ||
        (job->boot.trigger != TRIGGER_BOOT && !node_notifies_server() && !installs_boot_units(job)))
        return false;
    return !runs_an_image();
}

/* Checks that a boot job from the server is meant for this boot and this kind of node. The server
 * knows only the address that notified it and the node's definition, and either can mislead. */
static int check_push(const struct job *job, struct error *err)
{
    if (!text_equal(job->boot.id, this_boot()))
        return error_set(err, ERR_REFUSED,
                         "the boot notification did not come from this boot: the node has rebooted "
                         "since, or another host is using its address");
    if (!job->boot.diskless && runs_an_image())
        return error_set(err, ERR_REFUSED,
                         "the node has booted a diskless image, but its provmethod and currstate "
                         "say that it has a disk; run nodeset osimage=NAME");
    return 0;
}

static int begin_boot(struct boot_progress *hooks, struct error *err)
{
    const struct job *job = hooks->job;

    if (journal_open(&hooks->journal, BOOT_FILE_JOURNAL, job, false, err) < 0)
        return -1;
    if (!job->withheld.cause)
        journal_forget_unproven(&hooks->journal);
    if (journal_is_halted(&hooks->journal) && systemd_is_going_down(false))
        return error_rebooting(err);
    if (hooks->keeps_boot_job && access(BOOT_FILE_ESTABLISHED, F_OK) == 0)
        hooks->first_due = job->boot.postboot_index;
    /* The whole job is stored until it has succeeded once. */
    if (!hooks->keeps_boot_job || job->boot.resumed)
        return 0;
    if (stored_job_write(BOOT_FILE_BOOT_JOB, "boot", job, hooks->program, err) < 0)
        return -1;
    return network_forget_newer(err);
}

static int begin_job(void **state, const struct job *job, const char *program,
                     const struct event_sink *sink, struct error *err)
{
    struct boot_progress *hooks = *state = xcalloc(1, sizeof(*hooks));
    enum job_trigger trigger = job->boot.trigger;
    bool keeps, reboots = false;

    *hooks = (struct boot_progress){ .job = job, .program = program, .sink = sink };
    if (job->mode != JOB_APPLY || !program)
        return 0;
    if (is_boot(hooks) && !job->boot.resumed && check_push(job, err) < 0)
        return -1;
    keeps = has_next_boot(job);
    hooks->keeps_boot_job = keeps && (trigger == TRIGGER_BOOT || trigger == TRIGGER_WHOLE_LISTS);
    FOR_EACH (script, &job->scripts)
        reboots = reboots || (keeps && may_reboot(script));
    if ((hooks->keeps_boot_job || reboots) && stored_job_gather(job, sink, err) < 0)
        return -1;
    if (is_boot(hooks))
        return begin_boot(hooks, err);
    if (!reboots && !job->boot.resumed)
        return 0;
    if (journal_open(&hooks->journal, BOOT_FILE_RUN_JOURNAL, job, !job->boot.resumed, err) < 0)
        return -1;
    return stored_job_write(BOOT_FILE_RUN_JOB, "run", job, program, err);
}

static void note_result(struct boot_progress *hooks, size_t index, const struct event *finish)
{
    const struct job_script *script = &hooks->job->scripts.items[index];
    char *failure;

    if (finish->outcome != OUTCOME_FAILED)
        return;
    failure = finish->cause ? xasprintf("%s: %s", script->words.items[0], finish->cause)
                            : xasprintf("%s: exit code %d", script->words.items[0], finish->code);
    if (!hooks->nic_failure && configures_nics(script))
        hooks->nic_failure = xstrdup(failure);
    if (hooks->failure)
        free(failure);
    else
        hooks->failure = failure;
}

/* Returns true if the script is not to run now, and then fills in its output and result. That is so
 * for bootstate, a script that rebooted the node, a built-in whose secrets were withheld, a script
 * with a result in the journal, and a script that is only for the first boot. setidentity runs in
 * every push, because the node may have been given other keys since the last one. */
static bool result_without_running(struct boot_progress *hooks, size_t index, struct buffer *output,
                                   struct event *finish)
{
    const struct job *job = hooks->job;
    const struct job_script *script = &job->scripts.items[index];
    const struct builtin *builtin = job_script_builtin(script);
    char *entry = strlist_join(&script->words, " ");
    bool rebooted = strlist_has(&job->boot.reboot_scripts, entry);

    free(entry);
    if (is_boot(hooks) && index == 0) {
        early_boot_report(job, hooks->first_due, output, finish);
    } else if (rebooted) {
        *finish = (struct event){ EVENT_FINISH };
        buffer_add_text(output, REBOOTED_NOTE);
    } else if (builtin && strlist_has(&job->withheld.builtins, builtin->name)) {
        *finish = (struct event){ 0 };
        event_fail(finish, 1, job->withheld.failure, job->withheld.cause);
        buffer_printf(output, "failed: %s\n", job->withheld.cause);
        hooks->lacks_secrets = true;
    } else if (builtin && builtin->inputs & INPUT_IDENTITY) {
        return false;
    } else if (!hooks->journal.record || !journal_recall(&hooks->journal, index, output, finish)) {
        if (index >= hooks->first_due)
            return false;
        *finish = (struct event){ EVENT_FINISH };
        buffer_add_text(output, "not run: it is for a first boot, and updatenode has run "
                                "the node's lists already\n");
    }
    return true;
}

static bool try_skip(void *state, size_t script, struct buffer *output, struct event *finish)
{
    struct boot_progress *hooks = state;

    if (!result_without_running(hooks, script, output, finish))
        return false;
    note_result(hooks, script, finish);
    return true;
}

static int before_script(void *state, size_t index, struct error *err)
{
    struct boot_progress *hooks = state;
    const struct job *job = hooks->job;
    const struct job_script *script = &job->scripts.items[index];

    buffer_truncate(&hooks->output, 0);
    free(hooks->ledger);
    hooks->ledger =
        job->mode == JOB_APPLY && job->boot.trigger != TRIGGER_REPLAY && configures_network(script)
            ? network_ledger_state()
            : NULL;
    if (!hooks->journal.record || awaits_server(hooks, index))
        return 0;
    if (job->withheld.cause &&
        (hooks->lacks_secrets || builtin_needs_secrets(job_script_builtin(script))))
        journal_mark_unproven(&hooks->journal, index);
    hooks->may_reboot = may_reboot(script);
    return journal_started(&hooks->journal, index, hooks->may_reboot, err);
}

static void on_output(void *state, const struct event *output)
{
    struct boot_progress *hooks = state;

    if (!hooks->journal.record)
        return;
    buffer_add(&hooks->output, output->bytes, output->length);
    if (hooks->output.length > OUTPUT_KEPT)
        buffer_drop_front(&hooks->output, hooks->output.length - OUTPUT_KEPT);
}

/* Returns true if this script's result sets railyard-ready.target: it is the job's last built-in
 * that configures NICs, and the job covers the InfiniBand rails. During updatenode only a success
 * counts, so a failed update does not mark a running node as not ready. */
static bool decides_readiness(const struct boot_progress *hooks, size_t index)
{
    const struct job *job = hooks->job;

    for (size_t i = index; i < job->scripts.count; i++)
        if (configures_nics(&job->scripts.items[i]) != (i == index))
            return false;
    return network_settles_rails(job, hooks->first_due) &&
           (is_boot(hooks) || (!hooks->nic_failure && node_notifies_server()));
}

/* True for a run on single routes. It does not say which routes the node is to have, so it must not
 * replace the record of a run that did. */
static bool is_partial(const struct job_script *script)
{
    struct builtin_arguments arguments;
    struct error left_to_the_builtin;
    bool partial;

    (void)builtin_arguments_parse(job_script_builtin(script), &script->words, &arguments,
                                  &left_to_the_builtin);
    partial = builtin_option(&arguments, "only") || builtin_option(&arguments, "remove");
    builtin_arguments_free(&arguments);
    return partial;
}

/* Records a network built-in for the next boot, and sets the ready target if this script decides
 * it. A failed run is recorded too if it changed the ledger: when one rail has no link, the others
 * have still been configured. */
static int note_network(struct boot_progress *hooks, size_t index, bool succeeded,
                        struct error *err)
{
    char *ledger = network_ledger_state();
    bool took_effect = succeeded || !text_equal(ledger, hooks->ledger);

    free(ledger);
    if (took_effect && !is_partial(&hooks->job->scripts.items[index]) &&
        network_replay_save(hooks->job, &hooks->job->scripts.items[index].words, err) < 0)
        return error_prefix(err, "cannot record the network for the next boot");
    if (!decides_readiness(hooks, index))
        return 0;
    if (milestone_set(MILESTONE_NETWORK, hooks->nic_failure, err) < 0)
        return -1;
    return milestone_finish(MILESTONE_READY, hooks->nic_failure, err);
}

/* Stops the job because the node is shutting down. A script that the shutdown killed gets no result
 * now; the next boot decides what it is. */
static int halt(struct boot_progress *hooks, size_t index, struct event *finish, struct error *err)
{
    bool ended_itself = !finish->code || (hooks->may_reboot && finish->code < SUBPROCESS_SIGNALLED);

    if (ended_itself && journal_finished(&hooks->journal, index, &hooks->output, finish, err) < 0)
        return -1;
    if (!ended_itself)
        event_free(finish);
    if (journal_halt(&hooks->journal, err) < 0)
        return -1;
    return error_rebooting(err);
}

static int after_script(void *state, size_t index, struct event *finish, struct error *err)
{
    struct boot_progress *hooks = state;
    bool journals = hooks->journal.record && !awaits_server(hooks, index);

    if (journals && (hooks->job->scripts.items[index].kind != SCRIPT_BUILTIN || finish->code) &&
        systemd_is_going_down(hooks->may_reboot))
        return halt(hooks, index, finish, err);
    note_result(hooks, index, finish);
    if (hooks->ledger && note_network(hooks, index, !finish->code, err) < 0)
        return -1;
    return journals ? journal_finished(&hooks->journal, index, &hooks->output, finish, err) : 0;
}

/* Waits for the rails if no built-in has verified them. In that case a site script or the node's
 * own configuration brings them up. */
static int check_rails(const struct boot_progress *hooks, struct error *err)
{
    if (milestone_read(MILESTONE_READY, NULL) == MILESTONE_GOOD ||
        !text_is_set(pairs_get(&hooks->job->variables, "NICIPS")))
        return 0;
    return child_run_internal(hooks->job, rails_await, hooks->sink, err);
}

static int finish_milestones(const struct boot_progress *hooks, struct error *err)
{
    const char *unready = hooks->failure;
    char *network = NULL;
    struct error rails;
    int result = 0;

    if (milestone_read(MILESTONE_NETWORK, &network) == MILESTONE_FAILED)
        unready = network;
    else if (!unready && check_rails(hooks, &rails) < 0)
        unready = rails.text;
    if (milestone_finish(MILESTONE_READY, unready, err) < 0 ||
        milestone_finish(MILESTONE_CONFIGURED, hooks->failure, err) < 0 ||
        (is_boot(hooks) && milestone_set(MILESTONE_ENDED, hooks->failure, err) < 0))
        result = -1;
    free(network);
    return result;
}

static int keep_later_job(const struct boot_progress *hooks, struct error *err)
{
    if (stored_job_write_later(hooks->job, hooks->program, err) < 0 ||
        network_forget_newer(err) < 0)
        return -1;
    if (is_boot(hooks) && hooks->job->scripts.count == 1) /* The job has only bootstate. */
        return 0;
    return boot_files_write(BOOT_FILE_ESTABLISHED, &(struct buffer){ 0 }, err);
}

/* Removes the stored job of a run that was interrupted while the node stayed up, so that some later
 * boot does not resume it. */
static void give_up(const struct boot_progress *hooks)
{
    struct error second; /* The run has already failed, so this error is dropped. */

    if (hooks->journal.record && !is_boot(hooks) && !journal_is_halted(&hooks->journal) &&
        !systemd_is_going_down(true))
        (void)file_remove(BOOT_FILE_RUN_JOB, &second);
}

static int conclude(struct boot_progress *hooks, struct error *err)
{
    const struct job *job = hooks->job;

    if (hooks->journal.record && journal_complete(&hooks->journal, err) < 0)
        return -1;
    if (hooks->journal.record && !is_boot(hooks) && file_remove(BOOT_FILE_RUN_JOB, err) < 0)
        return -1;
    if (hooks->keeps_boot_job && !hooks->failure && keep_later_job(hooks, err) < 0)
        return error_prefix(err, "cannot store the boot job");
    if (is_boot(hooks) || (job->boot.trigger == TRIGGER_WHOLE_LISTS && job->mode == JOB_APPLY &&
                           !hooks->failure && node_notifies_server()))
        return finish_milestones(hooks, err);
    return 0;
}

static int end_job(void *state, bool whole, struct error *err)
{
    struct boot_progress *hooks = state;
    int result = whole ? conclude(hooks, err) : 0;

    if (!whole)
        give_up(hooks);
    journal_free(&hooks->journal);
    buffer_free(&hooks->output);
    free(hooks->ledger);
    free(hooks->failure);
    free(hooks->nic_failure);
    free(hooks);
    return result;
}

const struct job_hooks boot_hooks = {
    .begin = begin_job,
    .try_skip = try_skip,
    .before_script = before_script,
    .on_output = on_output,
    .after_script = after_script,
    .end = end_job,
};
