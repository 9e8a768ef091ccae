/* redfish_driver.c - speaks Redfish through railyard-redfish, which keeps libcurl out of railyard.
 *
 * Each node gets one such program, and so one session. Its first line of input says how to reach
 * the BMC, and each further line is a request that it answers with one line. When its input ends,
 * even because railyard was killed, it logs out. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "common/clock.h"
#include "common/debug.h"
#include "common/file.h"
#include "common/text.h"
#include "engine/installed.h"
#include "engine/power/bmc_driver.h"
#include "engine/power/line_program.h"

#define PROGRAM "railyard-redfish"
#define DEBUG_START "debug HH:MM:SS.mmm "

/* The program keeps its own deadlines. Besides the request's seconds, it may need this many times
 * power.timeout to log in and to find the system. */
enum { TIMEOUTS_IN_A_REQUEST = 12 };

struct redfish_link {
    struct redfish_state *state;
    struct bmc_call *call; /* This is NULL once the link is released. */
    struct line_program program;
    int input;
    bool is_running, is_asking;
    struct error failure; /* This says why the program is not running. */
    ev_timer timer;
    struct redfish_link *prev, *next;
};

struct redfish_state {
    struct ev_loop *loop;
    const struct power_settings *settings;
    struct redfish_link *links;
};

static void free_link(struct redfish_link *link)
{
    ev_timer_stop(link->state->loop, &link->timer);
    DL_DELETE(link->state->links, link);
    file_close(&link->input);
    free(link);
}

static void wake_in(struct redfish_link *link, double seconds)
{
    ev_timer_stop(link->state->loop, &link->timer);
    ev_timer_set(&link->timer, seconds, 0);
    ev_timer_start(link->state->loop, &link->timer);
}

static void answer(struct redfish_link *link)
{
    link->is_asking = false;
    ev_timer_stop(link->state->loop, &link->timer);
    link->call->answered(link->call);
}

static void on_line(void *context, const char *line)
{
    struct redfish_link *link = context;
    json_t *object = link->call ? json_loads(line, 0, NULL) : NULL;

    if (link->call && text_starts_with(line, "debug ") && strlen(line) > strlen(DEBUG_START)) {
        debug_log("%s: %s", link->call->bmc->node, line + strlen(DEBUG_START));
    } else if (link->call && link->is_asking && bmc_reply_decode(object, &link->call->reply)) {
        struct bmc *bmc = link->call->bmc;

        if (!bmc->public_key) {
            bmc->public_key = json_to_text(json_object_get(object, "public_key"));
            bmc->is_unsaved |= bmc->public_key != NULL;
        }
        answer(link);
    } else if (link->call) {
        error_named(&link->failure, ERR_PROTOCOL, FAIL_BMC_PROTOCOL, PROGRAM " failed: %.300s",
                    line);
    }
    json_decref(object);
}

static void on_program_end(void *context)
{
    struct redfish_link *link = context;

    link->is_running = false;
    if (!link->call) {
        free_link(link);
        return;
    }
    if (!link->failure.kind)
        error_named(&link->failure, ERR_PROTOCOL, FAIL_BMC_PROTOCOL,
                    PROGRAM " ended without an answer");
    if (!link->is_asking)
        return;
    link->call->reply = (struct bmc_reply){ .failure = link->failure };
    if (bmc_operation_is_once_only(link->call->request.operation))
        link->call->reply.failure.failure = FAIL_POWER_UNCONFIRMED;
    answer(link);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct redfish_link *link = timer->data;

    (void)loop, (void)events;
    if (link->is_running) {
        error_named(&link->failure, ERR_TIMEOUT, FAIL_BMC_NO_ANSWER, "the BMC answers too slowly");
        line_program_kill(&link->program);
    } else {
        link->call->reply = (struct bmc_reply){ .failure = link->failure };
        answer(link);
    }
}

/* Sends the object as one line, and releases it. A line is far shorter than the socket's buffer, so
 * this can fail only if the program has ended, which on_program_end() reports. */
static void send_line(const struct redfish_link *link, json_t *object)
{
    struct buffer line = { 0 };

    json_append_to(&line, object);
    buffer_add_char(&line, '\n');
    if (send(link->input, line.data, line.length, MSG_NOSIGNAL | MSG_DONTWAIT) !=
        (ssize_t)line.length)
        line_program_kill(&link->program);
    buffer_free(&line);
    json_decref(object);
}

static json_t *describe_bmc(const struct bmc *bmc, const struct power_settings *settings)
{
    json_t *object =
        json_must(json_pack("{s:i, s:b}", "timeout", settings->timeout, "debug", debug_is_on()));
    char *endpoint = bmc_endpoint_text(bmc);

    json_put_if_set(object, "node", bmc->node);
    json_put_if_set(object, "endpoint", endpoint);
    json_put_if_set(object, "username", bmc->username);
    json_put_if_set(object, "password", bmc->password);
    json_put_if_set(object, "system", bmc->system);
    json_put_if_set(object, "public_key", bmc->public_key);
    free(endpoint);
    return object;
}

static int start_program(struct redfish_link *link, struct error *err)
{
    char *path;
    int ends[2], result;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot make a socket");
    link->input = ends[0];
    link->program =
        (struct line_program){ .on_line = on_line, .on_end = on_program_end, .context = link };
    path = installed_path(PROGRAM);
    result = line_program_start(&link->program, link->state->loop,
                                (struct subprocess_options){
                                    .argv = (const char *[]){ PROGRAM, NULL },
                                    .path = path,
                                    .name = PROGRAM,
                                    .input = { SUBPROCESS_FD, ends[1] },
                                },
                                err);
    close(ends[1]);
    free(path);
    if (result == 0)
        send_line(link, describe_bmc(link->call->bmc, link->state->settings));
    return result;
}

static void start(void *driver, struct bmc_call *call)
{
    struct redfish_state *state = driver;
    struct redfish_link *link = call->link;

    if (!link) {
        link = call->link = xmalloc(sizeof(*link));
        *link = (struct redfish_link){ .state = state, .call = call, .input = -1 };
        ev_init(&link->timer, on_timer);
        link->timer.data = link;
        DL_APPEND(state->links, link);
        link->is_running = start_program(link, &link->failure) == 0;
    }
    link->is_asking = true;
    ev_now_update(state->loop);
    wake_in(link, link->is_running ? (double)call->request.seconds +
                                         TIMEOUTS_IN_A_REQUEST * state->settings->timeout
                                   : 0);
    if (link->is_running)
        send_line(link, bmc_request_encode(&call->request));
}

static void release(void *driver, struct bmc_call *call)
{
    const struct redfish_state *state = driver;
    struct redfish_link *link = call->link;

    call->link = NULL;
    if (link && link->is_running) {
        link->call = NULL;
        file_close(&link->input);
        wake_in(link, 2.0 * state->settings->timeout);
    } else if (link) {
        free_link(link);
    }
}

static int check(struct error *err)
{
    char *path = installed_path(PROGRAM);
    int result = access(path, X_OK) < 0 ? error_errno(err, "cannot run %s", path) : 0;

    free(path);
    return result;
}

static void *open_driver(struct ev_loop *loop, const struct power_settings *settings)
{
    struct redfish_state *state = xmalloc(sizeof(*state));

    *state = (struct redfish_state){ .loop = loop, .settings = settings };
    return state;
}

static void close_driver(void *driver)
{
    struct redfish_state *state = driver;
    const double deadline = clock_now() + 2.0 * state->settings->timeout;
    struct redfish_link *link, *next;

    DL_FOREACH_SAFE (state->links, link, next) {
        line_program_finish(&link->program, deadline);
        free_link(link);
    }
    free(state);
}

const struct bmc_driver redfish_driver = {
    .check = check,
    .open = open_driver,
    .start = start,
    .release = release,
    .close = close_driver,
};
