/* railyard-redfish - speaks Redfish to one BMC for railyard, which so starts without libcurl.
 * engine/power/redfish_driver.c describes the lines that pass between the two. */
#include <signal.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/debug.h"
#include "tools/redfish/system.h"

static json_t *read_object(void)
{
    char *line = NULL;
    size_t size = 0;
    json_t *object = getline(&line, &size, stdin) > 0 ? json_loads(line, 0, NULL) : NULL;

    free(line);
    return object;
}

static bool answer(struct redfish_system *system, const char *node,
                   const struct bmc_request *request)
{
    struct redfish_session *session = &system->session;
    struct bmc_reply reply = { 0 };
    struct error err = { 0 };
    json_t *object;
    bool is_written;

    session->deadline =
        clock_now() + (double)(request->seconds ? request->seconds : session->https.timeout);
    if (system_carry_out(system, request, &reply, &err) < 0)
        reply.failure = err;
    if (reply.failure.failure == FAIL_BMC_KEY_CHANGED)
        error_named(&reply.failure, err.kind, err.failure,
                    "%.500s; if you expected that, run 'rpower %.255s forget'", err.text, node);
    object = bmc_reply_encode(&reply);
    json_put_if_set(object, "public_key", session->https.public_key);
    is_written = json_dumpf(object, stdout, JSON_COMPACT) == 0 && puts("") >= 0 && !fflush(stdout);
    json_decref(object);
    return is_written;
}

static void serve(struct redfish_system *system, const char *node)
{
    for (bool goes_on = true; goes_on;) {
        json_t *object = read_object();
        struct bmc_request request;

        goes_on = bmc_request_decode(object, &request) && answer(system, node, &request);
        json_decref(object);
    }
}

int main(void)
{
    json_t *bmc = read_object();
    struct redfish_system system = { 0 };
    struct redfish_session *session = &system.session;
    const char *node, *endpoint, *public_key = NULL;
    struct error err = { .text = "this program is run by rpower, not by hand" };
    int timeout, debugs, result = -1;

    /* If railyard is killed, the session must still be closed. */
    if (signal(SIGPIPE, SIG_IGN) != SIG_ERR &&
        json_unpack(bmc, "{si sb ss ss ss ss s?s s?s}", "timeout", &timeout, "debug", &debugs,
                    "node", &node, "endpoint", &endpoint, "username", &session->username,
                    "password", &session->password, "system", &system.id, "public_key",
                    &public_key) == 0) {
        debug_enable(debugs ? stderr : NULL);
        result = https_open(&session->https, endpoint, public_key, timeout, &err);
        if (result == 0)
            serve(&system, node);
        system_close(&system);
    }
    if (result < 0)
        fprintf(stderr, "%s\n", err.text);
    json_decref(bmc);
    return result < 0;
}
