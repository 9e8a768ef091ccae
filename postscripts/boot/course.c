#include "postscripts/boot/course.h"

#include <string.h>
#include <unistd.h>

#include "common/bootkit/reboots.h"
#include "common/file.h"
#include "common/text.h"
#include "postscripts/boot/marks.h"
#include "postscripts/boot/network.h"
#include "postscripts/boot/prelude.h"
#include "postscripts/boot/settings.h"
#include "postscripts/boot/store.h"
#include "postscripts/boot/stored_job.h"
#include "postscripts/network/verify/rails.h"
#include "postscripts/runner/child.h"
#include "postscripts/system/spawn.h"
#include "postscripts/system/systemd.h"

enum { OUTPUT_KEPT = 32 << 10 };

static bool is_boot(const struct course *course)
{
    return course->job->boot.occasion == OCCASION_BOOT;
}

static bool is_builtin(const struct job_script *script, bool (*kind)(const char *name))
{
    return script->kind == SCRIPT_BUILTIN && script->part == PART_SCRIPTS &&
           kind(script->words.items[0]);
}

static bool may_reboot(const struct job_script *script)
{
    return (script->kind == SCRIPT_SITE || script->kind == SCRIPT_KIT) &&
           script_may_reboot(JOB_TREE, script->words.items[0]);
}

/* A kept job lacks the files and the host keys, so the push still has those to do. */
static bool awaits_server(const struct course *course, size_t index)
{
    const struct job_script *script = &course->job->scripts.items[index];

    return is_boot(course) && course->job->boot.resumed && script->kind == SCRIPT_BUILTIN &&
           (text_equal(script->words.items[0], "syncfiles") ||
            text_equal(script->words.items[0], "remoteshell"));
}

static bool runs_an_image(void)
{
    struct node_settings settings;
    struct error irrelevant;

    (void)node_settings_read(&settings, &irrelevant);
    return settings.diskless;
}

/* Whether what is kept now will be there, and be looked for, after a reboot. */
static bool has_next_boot(const struct job *job)
{
    if (job->boot.diskless || (job->boot.occasion != OCCASION_BOOT && !node_calls_in() &&
                               !job_has_builtin(job, "setuppostbootscripts")))
        return false;
    return !runs_an_image();
}

/* The server knows the caller only by its address, and the node only by its definition. */
static int check_push(const struct job *job, struct error *err)
{
    if (!text_equal(job->boot.id, this_boot()))
        return error_set(err, ERR_REFUSED,
                         "the call did not come from this boot: the node has rebooted since, or "
                         "another host calls from its address");
    if (!job->boot.diskless && runs_an_image())
        return error_set(err, ERR_REFUSED,
                         "the node has booted a diskless image, but its provmethod and currstate "
                         "say that it has a disk; run nodeset osimage=NAME");
    return 0;
}

static int begin_boot(struct course *course, struct error *err)
{
    const struct job *job = course->job;

    if (journal_open(&course->journal, STORE_JOURNAL, job, false, err) < 0)
        return -1;
    if (journal_is_halted(&course->journal) && systemd_is_going_down(false))
        return error_rebooting(err);
    if (course->keeps_boot_job && access(STORE_ESTABLISHED, F_OK) == 0)
        course->first_due = job->boot.later_from;
    /* All of it, until it has succeeded. */
    if (!course->keeps_boot_job || job->boot.resumed)
        return 0;
    if (stored_job_write(STORE_BOOT_JOB, "boot", job, course->program, err) < 0)
        return -1;
    return network_forget_newer(err);
}

int course_begin(struct course *course, const struct job *job, const char *program,
                 const struct event_sink *sink, struct error *err)
{
    enum job_occasion occasion = job->boot.occasion;
    bool keeps, reboots = false;

    *course = (struct course){ job, program, sink };
    if (job->mode != JOB_APPLY || !program)
        return 0;
    if (is_boot(course) && !job->boot.resumed && check_push(job, err) < 0)
        return -1;
    keeps = has_next_boot(job);
    course->keeps_boot_job =
        keeps && (occasion == OCCASION_BOOT || occasion == OCCASION_WHOLE_LISTS);
    FOR_EACH (script, &job->scripts)
        reboots = reboots || (keeps && may_reboot(script));
    if ((course->keeps_boot_job || reboots) && stored_job_gather(job, sink, err) < 0)
        return -1;
    if (is_boot(course))
        return begin_boot(course, err);
    if (!reboots && !job->boot.resumed)
        return 0;
    if (journal_open(&course->journal, STORE_RUN_JOURNAL, job, !job->boot.resumed, err) < 0)
        return -1;
    return stored_job_write(STORE_RUN_JOB, "run", job, program, err);
}

static void note_result(struct course *course, size_t index, const struct event *finish)
{
    const struct job_script *script = &course->job->scripts.items[index];
    char *failure;

    if (finish->outcome != OUTCOME_FAILED)
        return;
    failure = finish->cause ? xasprintf("%s: %s", script->words.items[0], finish->cause)
                            : xasprintf("%s: exit code %d", script->words.items[0], finish->code);
    if (!course->nic_failure && is_builtin(script, network_configures_nics))
        course->nic_failure = xstrdup(failure);
    if (course->failure)
        free(failure);
    else
        course->failure = failure;
}

static bool answer(struct course *course, size_t index, struct event *finish)
{
    static const char distrust[] = "a diskless node is known only by its image's key, which anyone "
                                   "can fetch; to send it files and keys all the same, set "
                                   "boot.trust_image_key = true in railyard.conf";
    const struct job *job = course->job;
    const struct job_script *script = &job->scripts.items[index];
    char *entry = strlist_join(&script->words, " ");
    bool rebooted = strlist_has(&job->boot.rebooters, entry);

    free(entry);
    if (is_boot(course) && index == 0) {
        prelude_report(job, course->first_due, &course->output, finish);
    } else if (rebooted) {
        *finish = (struct event){ EVENT_FINISH };
        buffer_add_text(&course->output, REBOOTED_NOTE);
    } else if (script->kind == SCRIPT_BUILTIN &&
               strlist_has(&job->boot.withheld, script->words.items[0])) {
        *finish = (struct event){ 0 };
        event_fail(finish, 1, FAIL_IMAGE_KEY, distrust);
        buffer_printf(&course->output, "failed: %s\n", distrust);
    } else if (!course->journal.record ||
               !journal_recall(&course->journal, index, &course->output, finish)) {
        if (index >= course->first_due)
            return false;
        *finish = (struct event){ EVENT_FINISH };
        buffer_add_text(&course->output, "not run: it is for a first boot, and updatenode has run "
                                         "the node's lists already\n");
    }
    return true;
}

bool course_answers_for(struct course *course, size_t script, struct event *finish)
{
    buffer_truncate(&course->output, 0);
    if (!answer(course, script, finish))
        return false;
    note_result(course, script, finish);
    return true;
}

int course_script_starts(struct course *course, size_t index, struct error *err)
{
    const struct job *job = course->job;
    const struct job_script *script = &job->scripts.items[index];

    free(course->ledger);
    course->ledger = job->mode == JOB_APPLY && job->boot.occasion != OCCASION_REPLAY &&
                             is_builtin(script, network_is_builtin)
                         ? network_ledger_state()
                         : NULL;
    if (!course->journal.record || awaits_server(course, index))
        return 0;
    course->may_reboot = may_reboot(script);
    return journal_started(&course->journal, index, course->may_reboot, err);
}

void course_hears(struct course *course, const struct event *output)
{
    if (!course->journal.record)
        return;
    buffer_add(&course->output, output->bytes, output->length);
    if (course->output.length > OUTPUT_KEPT)
        buffer_drop_front(&course->output, course->output.length - OUTPUT_KEPT);
}

/* The last built-in for NICs does. Outside a boot job, a failure takes nothing back. */
static bool decides_readiness(const struct course *course, size_t index)
{
    const struct job *job = course->job;

    for (size_t i = index; i < job->scripts.count; i++)
        if (is_builtin(&job->scripts.items[i], network_configures_nics) != (i == index))
            return false;
    return network_settles_rails(job, course->first_due) &&
           (is_boot(course) || (!course->nic_failure && node_calls_in()));
}

/* A run that fails for a rail without a link has configured the others all the same. */
static int note_network(struct course *course, size_t index, bool succeeded, struct error *err)
{
    char *ledger = network_ledger_state();
    bool took_effect = succeeded || !text_equal(ledger, course->ledger);

    free(ledger);
    if (took_effect &&
        network_remember(course->job, &course->job->scripts.items[index].words, err) < 0)
        return error_prefix(err, "cannot record the network for the next boot");
    if (!decides_readiness(course, index))
        return 0;
    if (mark_set(MARK_NETWORK, course->nic_failure, err) < 0)
        return -1;
    return mark_settle(MARK_READY, course->nic_failure, err);
}

/* A script that the shutdown ended has no result yet: the next boot decides on it. */
static int halt(struct course *course, size_t index, struct event *finish, struct error *err)
{
    bool ended_itself = !finish->code || (course->may_reboot && finish->code < SPAWN_SIGNALLED);

    if (ended_itself && journal_finished(&course->journal, index, &course->output, finish, err) < 0)
        return -1;
    if (!ended_itself)
        event_free(finish);
    if (journal_halt(&course->journal, err) < 0)
        return -1;
    return error_rebooting(err);
}

int course_script_ended(struct course *course, size_t index, struct event *finish,
                        struct error *err)
{
    bool journals = course->journal.record && !awaits_server(course, index);

    if (journals && (course->job->scripts.items[index].kind != SCRIPT_BUILTIN || finish->code) &&
        systemd_is_going_down(course->may_reboot))
        return halt(course, index, finish, err);
    note_result(course, index, finish);
    if (course->ledger && note_network(course, index, !finish->code, err) < 0)
        return -1;
    return journals ? journal_finished(&course->journal, index, &course->output, finish, err) : 0;
}

/* Where no built-in has judged the rails, a script or the node's own configuration brings them up.
 */
static int check_rails(const struct course *course, struct error *err)
{
    if (mark_read(MARK_READY, NULL) == MARK_GOOD ||
        !text_is_set(pairs_get(&course->job->variables, "NICIPS")))
        return 0;
    return child_run_internal(course->job, rails_await, course->sink, err);
}

static int settle_marks(const struct course *course, struct error *err)
{
    const char *unready = course->failure;
    char *network = NULL;
    struct error rails;
    int result = 0;

    if (mark_read(MARK_NETWORK, &network) == MARK_FAILED)
        unready = network;
    else if (!unready && check_rails(course, &rails) < 0)
        unready = rails.text;
    if (mark_settle(MARK_READY, unready, err) < 0 ||
        mark_settle(MARK_CONFIGURED, course->failure, err) < 0 ||
        (is_boot(course) && mark_set(MARK_ENDED, course->failure, err) < 0))
        result = -1;
    free(network);
    return result;
}

static int keep_later_job(const struct course *course, struct error *err)
{
    if (stored_job_write_later(course->job, course->program, err) < 0 ||
        network_forget_newer(err) < 0)
        return -1;
    if (is_boot(course) && course->job->scripts.count == 1) /* bootstate, and no list */
        return 0;
    return store_bytes(STORE_ESTABLISHED, &(struct buffer){ 0 }, err);
}

/* A run that was interrupted while the node stayed up must not go on at some later boot. */
static void give_up(const struct course *course)
{
    struct error second; /* the run has failed already */

    if (course->journal.record && !is_boot(course) && !journal_is_halted(&course->journal) &&
        !systemd_is_going_down(true))
        (void)file_remove(STORE_RUN_JOB, &second);
}

static int conclude(struct course *course, struct error *err)
{
    const struct job *job = course->job;

    if (course->journal.record && journal_complete(&course->journal, err) < 0)
        return -1;
    if (course->journal.record && !is_boot(course) && file_remove(STORE_RUN_JOB, err) < 0)
        return -1;
    if (course->keeps_boot_job && !course->failure && keep_later_job(course, err) < 0)
        return error_prefix(err, "cannot keep the boot job");
    if (is_boot(course) || (job->boot.occasion == OCCASION_WHOLE_LISTS && job->mode == JOB_APPLY &&
                            !course->failure && node_calls_in()))
        return settle_marks(course, err);
    return 0;
}

int course_end(struct course *course, bool whole, struct error *err)
{
    int result = whole ? conclude(course, err) : 0;

    if (!whole)
        give_up(course);
    journal_free(&course->journal);
    buffer_free(&course->output);
    free(course->ledger);
    free(course->failure);
    free(course->nic_failure);
    return result;
}
