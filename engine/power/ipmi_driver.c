/* ipmi_driver.c - speaks IPMI 2.0 through FreeIPMI's ipmi-raw.
 *
 * Requests wait for a few milliseconds, and all that have the same commands, credentials and cipher
 * suite then go to one ipmi-raw, which gives each BMC a thread. Each answer is passed on as it
 * arrives, so a dead BMC holds up no other.
 *
 * FreeIPMI repeats a packet that gets no answer, and a BMC cannot tell the copy from a new command.
 * For an operation that may be sent only once, the repetition is therefore set later than the
 * deadline at which the program is killed. Such a program runs under timeout(1), so that it cannot
 * live to see that moment even if railyard is killed or suspended. */
#include <string.h>
#include <utlist.h>

#include "common/clock.h"
#include "common/debug.h"
#include "common/file.h"
#include "common/text.h"
#include "engine/power/bmc_driver.h"
#include "engine/power/ipmi_raw.h"
#include "engine/power/line_program.h"

enum {
    SUITE_SHA256 = 17,
    SUITE_SHA1 = 3,
    MOST_IN_A_BATCH = 256,
    MOST_UNSENT_TRIES = 3,
    RETRANSMIT_MILLISECONDS = 1000,
    NEVER_MILLISECONDS = 1000 * 1000 * 1000,
    BACKSTOP_SECONDS = 2, /* timeout(1) strikes this long after the deadline. */
};

static const double gather_seconds = 0.002, logout_seconds = 1;

struct ipmi_link {
    struct bmc_call *call;
    char *host, *commands;
    unsigned command_count, answers, unsent_tries;
    int cipher_suite;
    bool has_tried_other_suite, goes_alone, is_queued;
    struct ipmi_batch *batch;
    struct ipmi_link *prev, *next; /* These are in the queue or in the batch. */
};

struct ipmi_batch {
    struct ipmi_state *state;
    struct line_program program;
    ev_timer deadline;
    struct ipmi_link *waiting;
    size_t size;
    bool has_timed_out;
    char *complaint; /* This is the last line that named no host, or NULL. */
    struct ipmi_batch *prev, *next;
};

struct ipmi_state {
    struct ev_loop *loop;
    const struct power_settings *settings;
    struct ipmi_link *queue;
    ev_timer gather;
    struct ipmi_batch *batches;
};

static bool is_once_only(const struct ipmi_link *link)
{
    return bmc_operation_is_once_only(link->call->request.operation);
}

static void detach(struct ipmi_state *state, struct ipmi_link *link)
{
    if (link->batch)
        DL_DELETE(link->batch->waiting, link);
    else if (link->is_queued)
        DL_DELETE(state->queue, link);
    link->batch = NULL;
    link->is_queued = false;
}

static void enqueue(struct ipmi_state *state, struct ipmi_link *link)
{
    detach(state, link);
    link->answers = 0;
    link->is_queued = true;
    DL_APPEND(state->queue, link);
    if (ev_is_active(&state->gather))
        return;
    ev_timer_set(&state->gather, gather_seconds, 0);
    ev_timer_start(state->loop, &state->gather);
}

static void answer(struct ipmi_state *state, struct ipmi_link *link)
{
    struct bmc_call *call = link->call;
    struct error *failure = &call->reply.failure;

    /* Unless the BMC has refused it in so many words, the command may have been carried out. */
    if (failure->kind && failure->failure != FAIL_BMC_REFUSED && is_once_only(link) &&
        link->answers)
        failure->failure = FAIL_POWER_UNCONFIRMED;
    detach(state, link);
    call->answered(call);
}

static void take_line(struct ipmi_state *state, struct ipmi_link *link, const char *line)
{
    struct bmc_call *call = link->call;
    enum ipmi_line kind = ipmi_raw_read(line, call->request.operation, &call->reply);

    if (kind == IPMI_ANSWER && call->bmc->cipher_suite != link->cipher_suite) {
        call->bmc->cipher_suite = link->cipher_suite;
        call->bmc->is_unsaved = true;
    }
    if (kind == IPMI_ANSWER && ++link->answers < link->command_count)
        return;
    if (kind != IPMI_SESSION_FAILED || link->answers || link->has_tried_other_suite) {
        answer(state, link);
        return;
    }
    debug_log("%s: no IPMI session with cipher suite %d", call->bmc->node, link->cipher_suite);
    link->has_tried_other_suite = true;
    link->cipher_suite = link->cipher_suite == SUITE_SHA1 ? SUITE_SHA256 : SUITE_SHA1;
    enqueue(state, link);
}

static void on_line(void *context, const char *line)
{
    struct ipmi_batch *batch = context;
    struct ipmi_link *link;

    DL_FOREACH(batch->waiting, link)
    {
        if (text_starts_with(line, link->host) &&
            text_starts_with(line + strlen(link->host), ": ")) {
            take_line(batch->state, link, line + strlen(link->host) + 2);
            return;
        }
    }
    free(batch->complaint);
    batch->complaint = xstrndup(line, 200);
}

/* Deals with a request that ipmi-raw has left unanswered. */
static void take_leftover(const struct ipmi_batch *batch, struct ipmi_link *link)
{
    const bool may_repeat = !is_once_only(link) || !link->answers;
    struct error *failure = &link->call->reply.failure;

    /* If one BMC has made the program crash, the others must not fail with it. */
    if (!batch->has_timed_out && batch->size > 1 && may_repeat) {
        link->goes_alone = true;
        enqueue(batch->state, link);
        return;
    }
    if (batch->has_timed_out && is_once_only(link) && may_repeat &&
        ++link->unsent_tries < MOST_UNSENT_TRIES) {
        enqueue(batch->state, link);
        return;
    }
    if (batch->has_timed_out)
        error_named(failure, ERR_TIMEOUT, FAIL_BMC_NO_ANSWER, "the BMC does not answer");
    else
        error_named(failure, ERR_PROTOCOL, FAIL_BMC_PROTOCOL,
                    "ipmi-raw ended without an answer%s%s", batch->complaint ? ": " : "",
                    batch->complaint ? batch->complaint : "");
    answer(batch->state, link);
}

static void free_batch(struct ipmi_batch *batch)
{
    ev_timer_stop(batch->state->loop, &batch->deadline);
    DL_DELETE(batch->state->batches, batch);
    free(batch->complaint);
    free(batch);
}

static void on_program_end(void *context)
{
    struct ipmi_batch *batch = context;

    batch->program.context = NULL;
    while (batch->waiting)
        take_leftover(batch, batch->waiting);
    free_batch(batch);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct ipmi_batch *batch = timer->data;

    (void)loop, (void)events;
    batch->has_timed_out = true;
    line_program_kill(&batch->program);
}

/* The specification lets only an administrator make the boot device persistent. */
static const char *privilege_for(const struct bmc_request *request)
{
    return request->operation == BMC_SET_BOOT && request->boot.is_persistent ? "ADMIN" : "OPERATOR";
}

static char *find_program(struct error *err)
{
    return find_packaged_program("ipmi-raw", "freeipmi-tools", "freeipmi", err);
}

static void add_arguments(const struct ipmi_batch *batch, const char *program, struct strlist *argv)
{
    const struct power_settings *settings = batch->state->settings;
    const struct ipmi_link *first = batch->waiting, *link;
    const char *workarounds = settings->ipmi_workarounds;
    /* FreeIPMI notices its own timeout only when it would repeat a packet. It should do so before
     * the deadline, because it knows in which phase the BMC fell silent. */
    const int patience = settings->timeout * 750;
    const int retransmit =
        patience / 2 < RETRANSMIT_MILLISECONDS ? patience / 2 : RETRANSMIT_MILLISECONDS;
    struct buffer hosts = { 0 };

    DL_FOREACH(batch->waiting, link)
    buffer_printf(&hosts, "%s%s", hosts.length ? "," : "", link->host);
    if (is_once_only(first)) {
        strlist_split(argv, "timeout --signal=KILL", " ");
        strlist_addf(argv, "%d", settings->timeout + BACKSTOP_SECONDS);
    }
    strlist_add(argv, program);
    strlist_split(argv, "--config-file=/dev/stdin --driver-type=LAN_2_0 --always-prefix", " ");
    strlist_addf(argv, "--cipher-suite-id=%d", first->cipher_suite);
    strlist_addf(argv, "--privilege-level=%s", privilege_for(&first->call->request));
    /* With opensesspriv, the privilege is named when the session is opened. The specification
     * allows that, and several BMCs need it. */
    strlist_addf(argv, "--workaround-flags=opensesspriv%s%s", workarounds ? "," : "",
                 workarounds ? workarounds : "");
    strlist_addf(argv, "--session-timeout=%d",
                 is_once_only(first) ? 2 * NEVER_MILLISECONDS : patience);
    strlist_addf(argv, "--retransmission-timeout=%d",
                 is_once_only(first) ? NEVER_MILLISECONDS : retransmit);
    strlist_addf(argv, "--fanout=%d", MOST_IN_A_BATCH);
    strlist_addf(argv, "--hostname=%s", buffer_text(&hosts));
    buffer_free(&hosts);
}

static int start_program(struct ipmi_batch *batch, struct error *err)
{
    const struct ipmi_link *first = batch->waiting;
    char *config = ipmi_raw_config(first->call->bmc->username, first->call->bmc->password);
    char *program = find_program(err);
    int config_fd = program ? memory_file(config, false, err) : -1;
    int commands_fd = config_fd < 0 ? -1 : memory_file(first->commands, true, err);
    struct strlist words = { 0 };
    int result = -1;

    if (commands_fd >= 0) {
        const char **argv;

        add_arguments(batch, program, &words);
        strlist_addf(&words, "--file=/dev/fd/%d", commands_fd);
        argv = subprocess_argv(&words);
        result = line_program_start(&batch->program, batch->state->loop,
                                    (struct subprocess_options){
                                        .argv = argv,
                                        .name = "ipmi-raw",
                                        .logged_arguments = words.count,
                                        .input = { SUBPROCESS_FD, config_fd },
                                    },
                                    err);
        free(argv);
    }
    file_close(&config_fd);
    file_close(&commands_fd);
    strlist_free(&words);
    free(program);
    free(config);
    return result;
}

static bool can_share(const struct ipmi_link *a, const struct ipmi_link *b)
{
    return !a->goes_alone && !b->goes_alone && a->cipher_suite == b->cipher_suite &&
           text_equal(a->commands, b->commands) &&
           text_equal(a->call->bmc->username, b->call->bmc->username) &&
           text_equal(a->call->bmc->password, b->call->bmc->password);
}

/* Starts a batch with the first request in the queue and all that can share its program. */
static void start_batch(struct ipmi_state *state)
{
    struct ipmi_batch *batch = xcalloc(1, sizeof(*batch));
    struct ipmi_link *first = state->queue, *link, *next;
    struct error err;

    batch->state = state;
    batch->program =
        (struct line_program){ .on_line = on_line, .on_end = on_program_end, .context = batch };
    DL_APPEND(state->batches, batch);
    DL_FOREACH_SAFE (state->queue, link, next) {
        if (batch->size == MOST_IN_A_BATCH || (link != first && !can_share(first, link)))
            continue;
        detach(state, link);
        link->batch = batch;
        DL_APPEND(batch->waiting, link);
        batch->size++;
    }
    ev_timer_init(&batch->deadline, on_deadline, state->settings->timeout, 0);
    batch->deadline.data = batch;
    if (start_program(batch, &err) == 0) {
        ev_now_update(state->loop);
        ev_timer_start(state->loop, &batch->deadline);
        return;
    }
    while (batch->waiting) {
        batch->waiting->call->reply.failure = err;
        answer(state, batch->waiting);
    }
    free_batch(batch);
}

static void on_gathered(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct ipmi_state *state = timer->data;

    (void)loop, (void)events;
    while (state->queue)
        start_batch(state);
}

static void start(void *driver, struct bmc_call *call)
{
    struct ipmi_link *link = call->link;

    if (!link) {
        link = call->link = xcalloc(1, sizeof(*link));
        link->call = call;
        link->host = bmc_endpoint_text(call->bmc);
        link->cipher_suite = call->bmc->cipher_suite == SUITE_SHA1 ? SUITE_SHA1 : SUITE_SHA256;
    } else {
        /* The suite that has worked in this run is right, whatever goes wrong later. */
        link->has_tried_other_suite = true;
    }
    free(link->commands);
    link->commands = ipmi_raw_commands(&call->request, &link->command_count);
    link->unsent_tries = 0;
    enqueue(driver, link);
}

static void release(void *driver, struct bmc_call *call)
{
    struct ipmi_link *link = call->link;
    const struct ipmi_batch *batch = link ? link->batch : NULL;

    if (!link)
        return;
    detach(driver, link);
    /* After an interruption, a command must not go out late. */
    if (batch && !batch->waiting && batch->program.context)
        line_program_kill(&batch->program);
    free(link->host);
    free(link->commands);
    free(link);
    call->link = NULL;
}

static int check(struct error *err)
{
    char *path = find_program(err);
    int result = path ? 0 : -1;

    free(path);
    return result;
}

static void *open_driver(struct ev_loop *loop, const struct power_settings *settings)
{
    struct ipmi_state *state = xmalloc(sizeof(*state));

    *state = (struct ipmi_state){ .loop = loop, .settings = settings };
    ev_init(&state->gather, on_gathered);
    state->gather.data = state;
    return state;
}

static void close_driver(void *driver)
{
    struct ipmi_state *state = driver;
    const double deadline = clock_now() + logout_seconds;
    struct ipmi_batch *batch, *next;

    DL_FOREACH_SAFE (state->batches, batch, next) {
        line_program_finish(&batch->program, deadline);
        free_batch(batch);
    }
    ev_timer_stop(state->loop, &state->gather);
    free(state);
}

const struct bmc_driver ipmi_driver = {
    .check = check,
    .open = open_driver,
    .start = start,
    .release = release,
    .close = close_driver,
};
