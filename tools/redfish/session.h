/* session.h - a login to a Redfish service, and the parts of its protocol that any request may
 * meet: redirections, a busy service, an expired session and tasks. */
#pragma once

#include "tools/redfish/https.h"

struct redfish_session {
    struct https https;
    const char *username, *password;
    double deadline; /* A busy service or a task is waited for until this clock_now(). */

    json_t *root;   /* This is the service root, once it has been read. */
    char *location; /* This is the path of the session, or NULL. */
    bool is_logged_in;
    struct error refusal; /* If its kind is set, the password is not tried again. */
};

/* Reads the service root and logs in, unless that has been done. */
int session_log_in(struct redfish_session *session, struct error *err);

/* Logs out, and releases all but the struct itself. */
void session_close(struct redfish_session *session);

/* Reads a resource, which must be a JSON object, into *response. */
int session_get(struct redfish_session *session, const char *path, struct https_response *response,
                struct error *err);

/* Sends a POST or a PATCH, and waits for any task that it starts. The failure is
 * FAIL_POWER_UNCONFIRMED if the service may have acted. "what" completes "the BMC refuses to". */
int session_change(struct redfish_session *session, const struct https_request *request,
                   const char *what, struct https_response *response, struct error *err);
