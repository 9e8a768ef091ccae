/* power_transport.c - carries out a node's power plan, one step after another.
 *
 * A session observes the node, makes the plan, and takes its steps. Whatever the result, it then
 * logs out and stores what it has learnt, and with "boot_seconds" it follows the boot. No change
 * is sent twice: if its answer is lost, the step that reads it back decides. */
#include <string.h>

#include "common/clock.h"
#include "common/debug.h"
#include "engine/power/bmc_driver.h"
#include "engine/power/boot_watch.h"
#include "engine/power/power_run.h"
#include "engine/power/power_store.h"

/* The pause between two readings doubles from the first value to the second. */
static const double first_pause = 0.25, longest_pause = 2;

/* IPMI's own power cycle keeps a machine off for at least this long. */
static const double off_seconds = 1;

const struct bmc_driver *const bmc_drivers[BMC_PROTOCOL_COUNT] = {
    [BMC_IPMI] = &ipmi_driver,
    [BMC_REDFISH] = &redfish_driver,
};

struct power_shared {
    struct ev_loop *loop;
    const struct transport_handlers *handlers;
    const char *spool_dir;
    void *drivers[BMC_PROTOCOL_COUNT];
    struct power_store store;
    struct boot_watch watch;
    double turn_begins; /* This is when the latest group of staggered nodes may start. */
    size_t turn_size;
    struct strlist warnings;
};

struct power_session {
    struct power_shared *shared;
    struct power_request *request;
    const struct power_order *order;
    void *context;
    struct report report;
    double began;

    struct power_plan plan;
    size_t at;
    double deadline, pause;
    struct bmc_call call;
    struct power_write write;
    struct watched_boot boot;
    enum boot_stage counted_stage;

    ev_timer timer;
    void (*on_wake)(struct power_session *session);

    bool is_approved, may_have_started, is_off_for_cycle, is_concluding, is_following;
    struct error doubt;   /* If its kind is set, the BMC has not confirmed the last change. */
    struct error failure; /* If its kind is set, the session fails. */
};

static void begin_step(struct power_session *session);

static const char *name_of(const struct power_session *session)
{
    return session->request->bmc->node;
}

static enum power_step step_of(const struct power_session *session)
{
    return session->plan.steps[session->at];
}

static void emit(struct power_session *session, struct event event)
{
    struct error out_of_order;

    if (report_take(&session->report, &event, &out_of_order) == 0)
        session->shared->handlers->event(session->context, &session->report, &event);
}

/* Emits a line of output, and frees it. */
static void say(struct power_session *session, bool is_warning, char *line)
{
    emit(session,
         (struct event){
             .kind = EVENT_OUTPUT, .bytes = line, .length = strlen(line), .is_error = is_warning });
    free(line);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct power_session *session = timer->data;

    (void)loop, (void)events;
    session->on_wake(session);
}

static void wake_in(struct power_session *session, double seconds,
                    void (*on_wake)(struct power_session *session))
{
    struct ev_loop *loop = session->shared->loop;

    session->on_wake = on_wake;
    ev_now_update(loop);
    ev_timer_stop(loop, &session->timer);
    ev_timer_set(&session->timer, seconds, 0);
    ev_timer_start(loop, &session->timer);
}

static void log_out(struct power_session *session)
{
    const enum bmc_protocol protocol = session->request->bmc->protocol;

    bmc_drivers[protocol]->release(session->shared->drivers[protocol], &session->call);
}

static void end(struct power_session *session)
{
    struct power_shared *shared = session->shared;
    const struct error *failure = &session->failure;

    if (session->is_following)
        session->request->run->at_stage[session->counted_stage]--;
    boot_watch_remove(&shared->watch, &session->boot);
    ev_timer_stop(shared->loop, &session->timer);
    if (failure->kind) {
        report_abandon(&session->report,
                       failure->failure == FAIL_BMC_NO_ANSWER && step_of(session) == STEP_OBSERVE
                           ? OUTCOME_UNREACHABLE
                           : OUTCOME_FAILED,
                       failure->failure, failure->text);
    } else {
        emit(session,
             (struct event){ .kind = EVENT_FINISH,
                             .outcome = session->plan.steps[0] == STEP_DONE ? OUTCOME_UNCHANGED
                                                                            : OUTCOME_CHANGED,
                             .seconds = clock_now() - session->began });
        emit(session, (struct event){ .kind = EVENT_END });
    }
    shared->handlers->ended(session->context, &session->report);
    report_free(&session->report);
    free(session);
}

/* The boot has ended, or its deadline has passed. */
static void judge_boot(struct power_session *session)
{
    const enum boot_stage stage = session->boot.stage;

    if (stage == STAGE_BOOTED)
        say(session, false, xstrdup("booted\n"));
    else if (session->boot.runs_other_image)
        error_named(
            &session->failure, ERR_REFUSED, FAIL_BOOT_FAILED,
            "it has booted another version than nodeset chose; 'railyard status' shows which");
    else if (session->boot.has_failed)
        error_named(&session->failure, ERR_REFUSED, FAIL_BOOT_FAILED,
                    "the boot server could not configure it; last stage seen: %s",
                    boot_stage_name(stage));
    else if (session->doubt.kind && stage == STAGE_POWERED)
        error_named(&session->failure, ERR_TIMEOUT, FAIL_POWER_UNCONFIRMED,
                    "the reset was not confirmed, and no boot was seen within %u s: %.500s",
                    session->order->boot_seconds, session->doubt.text);
    else
        error_named(&session->failure, ERR_TIMEOUT, FAIL_BOOT_TIMEOUT,
                    "not booted within %u s; last stage seen: %s; %s", session->order->boot_seconds,
                    boot_stage_name(stage), boot_stage_hint(stage));
    end(session);
}

/* With several nodes, the progress line shows the stages instead of the output. */
static void on_boot_changed(struct watched_boot *boot)
{
    struct power_session *session = boot->context;
    struct power_run *run = session->request->run;

    if (!session->is_following || session->failure.kind)
        return;
    if (boot->stage != session->counted_stage) {
        debug_log("%s: stage: %s", name_of(session), boot_stage_name(boot->stage));
        run->at_stage[session->counted_stage]--;
        run->at_stage[session->counted_stage = boot->stage]++;
        if (run->bmcs.count == 1 && boot->stage != STAGE_BOOTED)
            say(session, false, xasprintf("%s\n", boot_stage_name(boot->stage)));
    }
    if (boot->has_failed || boot->stage == STAGE_BOOTED)
        wake_in(session, 0, judge_boot);
}

static void follow_or_end(struct power_session *session)
{
    if (session->failure.kind || !session->boot.is_watched) {
        end(session);
        return;
    }
    session->is_following = true;
    session->request->run->at_stage[session->counted_stage]++;
    wake_in(session, session->order->boot_seconds, judge_boot);
    on_boot_changed(&session->boot);
}

static void on_concluded(struct power_write *write, const struct error *failure)
{
    struct power_session *session = write->context;
    char *warning = failure ? xasprintf("warning: the nodes' status and their BMCs' keys were not "
                                        "all stored: %s",
                                        failure->text)
                            : NULL;

    if (warning)
        strlist_add_once(&session->shared->warnings, warning);
    free(warning);
    follow_or_end(session);
}

/* Stores the result of the steps, whether or not they have succeeded. */
static void conclude(struct power_session *session)
{
    struct power_write *write = &session->write;

    log_out(session);
    session->is_concluding = true;
    if (session->failure.kind && session->is_off_for_cycle) {
        error_format_prefix(&session->failure, "it was switched off, and may still be off");
        write->status = STATUS_POWERING_OFF;
    }
    write->approver = NULL;
    write->withdraws_approval = session->is_approved && !session->may_have_started;
    write->done = on_concluded;
    if (write->bmc->is_unsaved || write->status || write->withdraws_approval)
        power_store_add(&session->shared->store, write);
    else
        follow_or_end(session);
}

static void fail(struct power_session *session, const struct error *failure)
{
    session->failure = *failure;
    conclude(session);
}

static void next_step(struct power_session *session)
{
    session->at++;
    begin_step(session);
}

static void send_request(struct power_session *session)
{
    const enum bmc_protocol protocol = session->request->bmc->protocol;
    const struct power_order *order = session->order;
    const enum bmc_operation operation = power_step_operation(step_of(session), order->action);

    debug_log("%s: asking the BMC to %s", name_of(session), bmc_operation_name(operation));
    session->call.request = (struct bmc_request){ operation, order->boot, order->seconds };
    bmc_drivers[protocol]->start(session->shared->drivers[protocol], &session->call);
}

/* Reads again after a pause, and returns true, unless the step's deadline has passed. */
static bool read_again(struct power_session *session)
{
    const double left = session->deadline - clock_now();

    if (left <= 0)
        return false;
    wake_in(session, session->pause < left ? session->pause : left, send_request);
    session->pause = session->pause * 2 < longest_pause ? session->pause * 2 : longest_pause;
    return true;
}

static void describe_plan(struct power_session *session)
{
    const struct power_order *order = session->order;

    for (const enum power_step *step = session->plan.steps; *step != STEP_DONE; step++) {
        const enum bmc_operation operation = power_step_operation(*step, order->action);

        if (operation == BMC_SET_BOOT)
            say(session, false,
                xasprintf("would set the boot device: %s\n", boot_override_name(&order->boot)));
        else if (operation != BMC_READ_POWER && operation != BMC_READ_BOOT)
            say(session, false, xasprintf("would %s\n", bmc_operation_name(operation)));
    }
}

static void take_observation(struct power_session *session, const struct bmc_reply *reply)
{
    const struct power_plan plan = power_plan_make(session->order->action, reply->power);
    struct error stuck;

    if (reply->failure.kind) {
        fail(session, &reply->failure);
    } else if (plan.must_settle) {
        error_named(&stuck, ERR_TIMEOUT, FAIL_BMC_BUSY, "it is still %s, so nothing was sent",
                    power_state_name(reply->power));
        if (!read_again(session))
            fail(session, &stuck);
    } else {
        session->plan = plan;
        if (!plan.result)
            session->plan.result = boot_override_name(
                session->order->action == ACTION_BOOT_DEVICE_STAT ? &reply->boot
                                                                  : &session->order->boot);
        if (session->order->dry && plan.steps[0] != STEP_DONE) {
            describe_plan(session);
            conclude(session);
        } else {
            begin_step(session);
        }
    }
}

static void take_change(struct power_session *session, const struct error *failure)
{
    const enum power_step step = step_of(session);
    const enum failure name = failure->kind ? failure->failure : FAIL_NONE;
    /* A BMC refuses to switch a node that is already there, as after a repeated packet. */
    const bool may_be_done =
        name == FAIL_POWER_UNCONFIRMED ||
        ((step == STEP_SWITCH_ON || step == STEP_SWITCH_OFF) &&
         (name == FAIL_BMC_REFUSED || name == FAIL_BMC_NO_ANSWER || name == FAIL_BMC_PROTOCOL));

    session->doubt = *failure;
    if (failure->kind && !may_be_done && step != STEP_SET_BOOT)
        session->may_have_started = false;
    if (step == STEP_RESET && name == FAIL_BMC_UNSUPPORTED) {
        power_plan_replace_reset(&session->plan, session->at);
        begin_step(session);
    } else if (step == STEP_RESET && may_be_done && !session->order->boot_seconds) {
        /* The node is on either way, so reading back cannot tell. */
        error_format_prefix(&session->doubt,
                            "the reset may or may not have happened, and was not sent again");
        fail(session, &session->doubt);
    } else if (failure->kind && !may_be_done) {
        fail(session, failure);
    } else {
        next_step(session);
    }
}

static bool is_verified(struct power_session *session, const struct bmc_reply *reply)
{
    const enum power_step step = step_of(session);
    bool is_partial;

    if (step != STEP_VERIFY_BOOT)
        return reply->power == (step == STEP_VERIFY_ON ? POWER_ON : POWER_OFF);
    if (!boot_override_holds(&session->order->boot, &reply->boot, &is_partial))
        return false;
    if (is_partial && !session->order->boot_seconds)
        say(session, true,
            xstrdup("warning: the BMC shows the boot device, but not that it is in force\n"));
    return true;
}

static void fail_to_verify(struct power_session *session, const struct bmc_reply *reply)
{
    const struct boot_override *boot = &reply->boot;
    struct error failure = session->doubt;

    if (reply->failure.kind) {
        error_named(&failure, ERR_TIMEOUT, FAIL_POWER_UNCONFIRMED,
                    "the change cannot be read back: %.800s", reply->failure.text);
    } else if (failure.kind && failure.failure == FAIL_BMC_REFUSED) {
        session->may_have_started = false;
    } else if (step_of(session) == STEP_VERIFY_BOOT) {
        error_named(&failure, ERR_REFUSED, FAIL_BMC_NO_EFFECT,
                    "the BMC did not keep the boot device as it was set; it shows: %s%s%s",
                    boot_override_name(boot), boot->is_persistent ? ", persistent" : "",
                    boot->is_uefi ? ", UEFI" : "");
    } else {
        error_named(&failure, ERR_TIMEOUT, FAIL_BMC_NO_EFFECT, "it is still %s after %u s%s",
                    power_state_name(reply->power), session->order->seconds,
                    session->order->action == ACTION_SOFT_OFF
                        ? "; its system has not finished shutting down"
                        : "");
    }
    fail(session, &failure);
}

/* A BMC that shares its node's network port is often silent for a while after a change. */
static void take_reading(struct power_session *session, const struct bmc_reply *reply)
{
    const enum power_step step = step_of(session);
    const enum failure name = reply->failure.failure;
    const bool is_final = reply->failure.kind
                              ? name != FAIL_BMC_NO_ANSWER && name != FAIL_BMC_BUSY
                              : session->doubt.kind && session->doubt.failure == FAIL_BMC_REFUSED &&
                                    (reply->power == POWER_ON || reply->power == POWER_OFF);

    if (reply->failure.kind || !is_verified(session, reply)) {
        if (is_final || !read_again(session))
            fail_to_verify(session, reply);
        return;
    }
    if (session->plan.steps[session->at - 1] != STEP_RESET)
        session->doubt = (struct error){ 0 };
    if (step != STEP_VERIFY_BOOT) {
        session->write.status = step == STEP_VERIFY_ON ? STATUS_POWERING_ON : STATUS_POWERING_OFF;
        session->is_off_for_cycle = step == STEP_VERIFY_OFF && session->is_approved;
        session->write.ends_boot = step == STEP_VERIFY_OFF && !session->is_approved;
    }
    next_step(session);
}

static void note_login(struct bmc *bmc, const struct error *failure)
{
    const bool is_refused = failure->kind && failure->failure == FAIL_BMC_LOGIN;

    if ((is_refused || !failure->kind) && bmc->has_refused_login != is_refused) {
        bmc->has_refused_login = is_refused;
        bmc->is_unsaved = true;
    }
}

static void on_answer(struct bmc_call *call)
{
    struct power_session *session = call->context;
    const struct bmc_reply *reply = &call->reply;
    const enum bmc_operation operation = call->request.operation;

    note_login(call->bmc, &reply->failure);
    if (operation == BMC_READ_POWER && !reply->failure.kind)
        session->request->state = reply->power;
    if (step_of(session) == STEP_OBSERVE)
        take_observation(session, reply);
    else if (operation == BMC_READ_POWER || operation == BMC_READ_BOOT)
        take_reading(session, reply);
    else
        take_change(session, &reply->failure);
}

/* Returns the seconds that the node must wait, so that the site's limit holds. */
static double take_turn(struct power_shared *shared, const struct bmcs *bmcs)
{
    const double now = clock_now(), interval = (double)bmcs->stagger_seconds;

    if (!bmcs->stagger_seconds)
        return 0;
    if (!shared->turn_size || now >= shared->turn_begins + interval) {
        shared->turn_begins = now;
        shared->turn_size = 0;
    } else if (shared->turn_size == bmcs->stagger_nodes) {
        shared->turn_begins += interval;
        shared->turn_size = 0;
    }
    shared->turn_size++;
    return shared->turn_begins > now ? shared->turn_begins - now : 0;
}

static void on_approved(struct power_write *write, const struct error *failure)
{
    struct power_session *session = write->context;

    if (failure) {
        session->failure = *failure;
        error_format_prefix(&session->failure,
                            "nothing was sent, since its boot cannot be approved");
        conclude(session);
        return;
    }
    session->is_approved = true;
    session->request->bmc->is_unsaved = false;
    if (session->order->boot_seconds) {
        session->boot = (struct watched_boot){ .node = name_of(session),
                                               .address = write->bmc->node_address,
                                               .earlier_boot = write->earlier_boot,
                                               .changed = on_boot_changed,
                                               .context = session };
        boot_watch_add(&session->shared->watch, &session->boot);
    }
    next_step(session);
}

static void begin_step(struct power_session *session)
{
    const enum power_step step = step_of(session);

    /* A boot device is stored at once or not at all, so it gets only a few readings. */
    session->deadline =
        clock_now() + (step == STEP_VERIFY_BOOT ? longest_pause : session->order->seconds);
    session->pause = first_pause;
    if (step == STEP_DONE) {
        if (!session->doubt.kind)
            say(session, false, xasprintf("%s\n", session->plan.result));
        conclude(session);
    } else if (step == STEP_AWAIT_TURN) {
        wake_in(session, take_turn(session->shared, &session->request->run->bmcs), next_step);
    } else if (step == STEP_APPROVE) {
        session->write.approver = session->order->command;
        session->write.done = on_approved;
        power_store_add(&session->shared->store, &session->write);
    } else {
        session->may_have_started |= step == STEP_SWITCH_ON || step == STEP_RESET;
        if (session->is_off_for_cycle && step == STEP_SWITCH_ON)
            wake_in(session, off_seconds, send_request);
        else
            send_request(session);
    }
}

static void begin(struct power_session *session)
{
    emit(session, (struct event){ .kind = EVENT_START });
    begin_step(session);
}

static void *start(void *transport, const struct node_task *task, void *context)
{
    struct power_session *session = xmalloc(sizeof(*session));
    struct power_request *request = task->request;

    *session = (struct power_session){
        .shared = transport,
        .request = request,
        .order = &request->run->order,
        .context = context,
        .began = clock_now(),
        .plan.steps = { STEP_OBSERVE },
        .call = { .bmc = request->bmc, .answered = on_answer, .context = session },
        .write = { .bmc = request->bmc, .context = session },
    };
    report_init(&session->report, &task->job, session->shared->spool_dir);
    ev_init(&session->timer, on_timer);
    session->timer.data = session;
    wake_in(session, 0, begin);
    return session;
}

static void interrupt(void *power_session)
{
    struct power_session *session = power_session;
    const enum power_step step = step_of(session);
    const bool is_untouched =
        step == STEP_OBSERVE || step == STEP_AWAIT_TURN || step == STEP_APPROVE;

    if (session->failure.kind || (session->is_concluding && !session->boot.is_watched))
        return;
    session->report.interrupted = true;
    error_named(&session->failure, ERR_REFUSED, FAIL_INTERRUPTED, "%s",
                session->is_concluding ? "stopped waiting for the boot, which goes on"
                : is_untouched         ? "stopped before its power was changed"
                                       : "stopped while the BMC may have been making the change");
    if (session->is_following) {
        wake_in(session, 0, end);
    } else if (!session->is_concluding) {
        log_out(session);
        power_store_cancel(&session->shared->store, &session->write);
        wake_in(session, 0, conclude);
    }
}

static void *open_transport(struct ev_loop *loop, const struct settings *settings,
                            const struct transport_handlers *handlers, struct error *err)
{
    struct power_shared *shared = xmalloc(sizeof(*shared));

    (void)err;
    *shared = (struct power_shared){ .loop = loop,
                                     .handlers = handlers,
                                     .spool_dir = settings->state_dir };
    for (int protocol = 0; protocol < BMC_PROTOCOL_COUNT; protocol++)
        shared->drivers[protocol] = bmc_drivers[protocol]->open(loop, &settings->power);
    power_store_init(&shared->store, loop, settings->state_dir);
    boot_watch_init(&shared->watch, loop, settings->state_dir);
    return shared;
}

static void take_warnings(void *transport, struct strlist *warnings)
{
    struct power_shared *shared = transport;
    struct error *unseen = &shared->watch.traffic_failure;

    FOR_EACH (warning, &shared->warnings)
        strlist_add(warnings, *warning);
    strlist_free(&shared->warnings);
    if (unseen->kind)
        strlist_addf(warnings, "warning: the stages before a node's call were not followed: %s",
                     unseen->text);
    unseen->kind = ERR_NONE;
}

static void close_transport(void *transport)
{
    struct power_shared *shared = transport;

    for (int protocol = 0; protocol < BMC_PROTOCOL_COUNT; protocol++)
        bmc_drivers[protocol]->close(shared->drivers[protocol]);
    strlist_free(&shared->warnings);
    free(shared);
}

const struct transport power_transport = {
    .name = "its BMC",
    .open = open_transport,
    .close = close_transport,
    .start = start,
    .interrupt = interrupt,
    .take_warnings = take_warnings,
};
