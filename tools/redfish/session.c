#include "tools/redfish/session.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "engine/power/redfish_resource.h"

#define SERVICE_ROOT "/redfish/v1/"

enum { MOST_REDIRECTIONS = 4 };

/* Waits until that clock_now(). Returns false as soon as railyard no longer wants an answer, which
 * it shows by closing this program's input. */
static bool is_wanted_until(double until)
{
    return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1,
                clock_milliseconds_until(until)) == 0;
}

/* Returns false if the request should be given up instead. */
static bool pause_for(const struct redfish_session *session, long seconds)
{
    const double until = clock_now() + (double)(seconds ? seconds : 1);

    return until <= session->deadline && is_wanted_until(until);
}

static bool is_success(const struct https_response *response)
{
    return response->status >= 200 && response->status < 300;
}

static bool is_busy(const struct https_response *response)
{
    return response->status == 503 || response->status == 429;
}

/* Only 307 and 308 promise that a change has not been made, and may be sent to the new place. */
static char *redirection(const struct https_request *request, const struct https_response *response)
{
    const long status = response->status;
    const bool is_moved = status == 301 || status == 302 || status == 303;

    return status == 307 || status == 308 || (is_moved && text_equal(request->method, "GET"))
               ? redfish_path(response->location)
               : NULL;
}

/* A POST is repeated only if the service asks for that with Retry-After. */
static int exchange(struct redfish_session *session, struct https_request request,
                    struct https_response *response, struct error *err)
{
    char *moved = NULL, *next;
    int result, redirections = 0;

    while ((result = https_send(&session->https, &request, response, err)) == 0) {
        if (redirections < MOST_REDIRECTIONS && (next = redirection(&request, response))) {
            free(moved);
            request.path = moved = next;
            redirections++;
        } else if (!is_busy(response) ||
                   (!response->retry_after && text_equal(request.method, "POST")) ||
                   !pause_for(session, response->retry_after)) {
            break;
        }
    }
    free(moved);
    return result;
}

static int explain_status(const struct redfish_session *session,
                          const struct https_response *response, const char *what,
                          struct error *err)
{
    char *message = redfish_message(response->body, session->password);
    const enum failure failure = is_busy(response)         ? FAIL_BMC_BUSY
                                 : response->status == 401 ? FAIL_BMC_LOGIN
                                                           : FAIL_BMC_REFUSED;

    error_named(err, ERR_REFUSED, failure, "the BMC %s to %s (HTTP %ld)%s%s",
                is_busy(response) ? "is too busy" : "refuses", what, response->status,
                *message ? ": " : "", message);
    free(message);
    return -1;
}

static int require_object(const struct https_response *response, const char *path,
                          struct error *err)
{
    return json_is_object(response->body)
               ? 0
               : error_named(err, ERR_PROTOCOL, FAIL_BMC_PROTOCOL,
                             "the BMC's answer for %.200s is not a JSON object", path);
}

/* This request has no credentials, so the key is pinned before any are sent. */
static int read_root(struct redfish_session *session, struct error *err)
{
    struct https_response response = { 0 };
    int result = exchange(session, (struct https_request){ "GET", SERVICE_ROOT }, &response, err);

    if (result == 0 && response.status == 404)
        result = error_named(err, ERR_REFUSED, FAIL_BMC_UNSUPPORTED, "the BMC has no Redfish");
    else if (result == 0 && !is_success(&response))
        result = explain_status(session, &response, "show its service root", err);
    if (result == 0 && (result = require_object(&response, SERVICE_ROOT, err)) == 0)
        session->root = json_incref(response.body);
    https_response_free(&response);
    return result;
}

static int refuse_login(struct redfish_session *session, long status, struct error *err)
{
    error_named(&session->refusal, ERR_REFUSED, FAIL_BMC_LOGIN,
                "the BMC refuses the user name or the password (HTTP %ld)", status);
    *err = session->refusal;
    return -1;
}

/* Returns 1 if the service has no sessions. Some of HPE's answer a wrong password with 400. */
static int create_session(struct redfish_session *session, const char *path, struct error *err)
{
    json_t *body = json_must(
        json_pack("{ss ss}", "UserName", session->username, "Password", session->password));
    struct https_response response = { 0 };
    int result = exchange(session, (struct https_request){ "POST", path, body }, &response, err);
    const long status = result == 0 ? response.status : 0;

    if (status == 400 || status == 401 || status == 403) {
        result = refuse_login(session, status, err);
    } else if (status == 404 || status == 405 || status == 501) {
        result = 1;
    } else if (status && !is_success(&response)) {
        result = explain_status(session, &response, "open a session", err);
    } else if (status && !text_is_set(response.token)) {
        result =
            error_named(err, ERR_PROTOCOL, FAIL_BMC_PROTOCOL, "the BMC's session has no token");
    } else if (status) {
        session->https.token = xstrdup(response.token);
        session->location =
            response.location ? redfish_path(response.location) : redfish_link(response.body);
    }
    https_response_free(&response);
    json_decref(body);
    return result;
}

int session_log_in(struct redfish_session *session, struct error *err)
{
    char *path;
    int result;

    if (session->refusal.kind) {
        *err = session->refusal;
        return -1;
    }
    if (session->is_logged_in)
        return 0;
    if (!session->root && read_root(session, err) < 0)
        return -1;
    path = redfish_link(json_object_get(json_object_get(session->root, "Links"), "Sessions"));
    result = path ? create_session(session, path, err) : 1;
    free(path);
    if (result == 1) {
        session->https.username = session->username;
        session->https.password = session->password;
    }
    session->is_logged_in = result >= 0;
    return result < 0 ? -1 : 0;
}

static void forget_session(struct redfish_session *session)
{
    free(session->https.token);
    free(session->location);
    session->https.token = session->location = NULL;
    session->is_logged_in = false;
}

/* A session can expire during a long wait. The service has then done nothing, so the request is
 * sent again in a new session. */
static int send_logged_in(struct redfish_session *session, const struct https_request *request,
                          struct https_response *response, struct error *err)
{
    for (bool is_first = true;; is_first = false) {
        https_response_free(response);
        if (session_log_in(session, err) < 0 || exchange(session, *request, response, err) < 0)
            return -1;
        if (response->status != 401)
            return 0;
        if (!is_first || !session->https.token)
            return refuse_login(session, response->status, err);
        forget_session(session);
    }
}

int session_get(struct redfish_session *session, const char *path, struct https_response *response,
                struct error *err)
{
    char *what;

    if (send_logged_in(session, &(struct https_request){ "GET", path }, response, err) < 0)
        return -1;
    if (is_success(response))
        return require_object(response, path, err);
    what = xasprintf("show %.200s", path);
    explain_status(session, response, what, err);
    free(what);
    return -1;
}

static bool is_pending(const struct https_response *response)
{
    const enum redfish_task state = redfish_task_state(response->body);

    return is_success(response) &&
           (state == TASK_RUNNING || (state == TASK_ABSENT && response->status == 202));
}

/* The task's monitor answers 202 until the end, and then as the request would have. Some services
 * name the task itself instead, which always answers 200. */
static int await_task(struct redfish_session *session, struct https_response *response,
                      struct error *err)
{
    char *path =
        response->location ? redfish_path(response->location) : redfish_link(response->body);
    int result = 0;

    while (result == 0 && path && is_pending(response))
        result =
            pause_for(session, response->retry_after)
                ? send_logged_in(session, &(struct https_request){ "GET", path }, response, err)
                : error_set(err, ERR_TIMEOUT, "the BMC's task has not ended in time");
    if (result == 0 && (response->status == 404 || response->status == 410 || is_busy(response)))
        result = error_set(err, ERR_NOT_FOUND, "the BMC does not show the result of its task");
    if (result < 0)
        err->failure = FAIL_POWER_UNCONFIRMED;
    free(path);
    return result;
}

int session_change(struct redfish_session *session, const struct https_request *request,
                   const char *what, struct https_response *response, struct error *err)
{
    if (!is_wanted_until(0))
        return error_named(err, ERR_REFUSED, FAIL_INTERRUPTED, "the change was not sent");
    if (send_logged_in(session, request, response, err) < 0) {
        if (response->was_sent && !response->status)
            err->failure = FAIL_POWER_UNCONFIRMED;
        return -1;
    }
    if (is_pending(response) && await_task(session, response, err) < 0)
        return -1;
    if (is_success(response) && redfish_task_state(response->body) != TASK_FAILED)
        return 0;
    explain_status(session, response, what, err);
    /* An internal error may have come after the change, and so may these two redirections. */
    if ((response->status >= 500 && response->status != 501 && !response->retry_after) ||
        response->status == 302 || response->status == 303)
        err->failure = FAIL_POWER_UNCONFIRMED;
    return -1;
}

/* A session that cannot be closed expires by itself. */
void session_close(struct redfish_session *session)
{
    struct https_response response = { 0 };
    struct error expires;

    session->deadline = 0;
    if (session->location)
        (void)exchange(session, (struct https_request){ "DELETE", session->location }, &response,
                       &expires);
    https_response_free(&response);
    forget_session(session);
    json_decref(session->root);
    https_close(&session->https);
}
