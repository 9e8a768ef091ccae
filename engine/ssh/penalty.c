/* penalty.c - keeps clear of sshd's PerSourcePenalties, and waits one out.
 *
 * From OpenSSH 9.8 on, each connection that ends without a login earns its source address a
 * penalty. Penalties add up and run out with time. While they exceed 15 s, and until they have run
 * out, sshd turns that address away. A connection that is turned away earns nothing. */
#include <string.h>

#include "common/text.h"
#include "engine/ssh/session.h"

enum { WAIT_FACTOR = 6, NOTABLE_SECONDS = 3, FIRST_MAJOR = 9, FIRST_MINOR = 8 };
enum { REFUSED_LOGIN_SECONDS = 5, NO_LOGIN_SECONDS = 1 }; /* These are sshd's defaults. */

double ssh_penalty_seconds(enum failure failure)
{
    switch (failure) {
    case FAIL_LOGIN_REFUSED:
    case FAIL_LOGIN_KEY_TYPE:
        return REFUSED_LOGIN_SECONDS;
    case FAIL_NO_COMMON_ALGORITHM:
    case FAIL_HOST_KEY_CHANGED:
    case FAIL_HOST_KEY_UNTRUSTED:
    case FAIL_IMAGE_KEY_CHANGED:
    case FAIL_BOOT_UNHEARD:
        return NO_LOGIN_SECONDS;
    default:
        return 0;
    }
}

bool penalty_is_possible(const char *version)
{
    static const char product[] = "SSH-2.0-OpenSSH_";
    unsigned long major;
    char *end;

    if (!text_starts_with(version, product))
        return false;
    major = strtoul(version + strlen(product), &end, 10);
    return major > FIRST_MAJOR ||
           (major == FIRST_MAJOR && *end == '.' && strtoul(end + 1, NULL, 10) >= FIRST_MINOR);
}

/* sshd closes at once, so a failed send can come before its words are read. */
bool penalty_is_in_force(struct ssh_session *session)
{
    char bytes[64];

    session->socket.budget = sizeof(bytes);
    (void)session_receive(session, bytes, sizeof(bytes));
    cleartext_parse(&session->received);
    if (session->received.is_turned_away && !session->turned_away_at)
        session->turned_away_at = ev_now(session->loop);
    return session->turned_away_at > 0;
}

bool penalty_may_wait(struct ssh_session *session)
{
    double waited = ev_now(session->loop) - session->turned_away_at;

    error_named(
        &session->failure, ERR_REFUSED, FAIL_SSH_PENALTY,
        "sshd has turned this host away for %.0f s (\"Not allowed at this time\"), because "
        "of earlier failed logins or port scans from its address, or too many logins at once",
        waited);
    return waited < (session->target.timeout > 0
                         ? session->target.timeout
                         : WAIT_FACTOR * session->client->settings->connect_timeout);
}

void penalty_note_end(struct ssh_session *session)
{
    if (session->turned_away_at &&
        ev_now(session->loop) - session->turned_away_at > NOTABLE_SECONDS)
        strlist_add(&session->client->penalizing, session->host.name);
    session->turned_away_at = 0;
}
