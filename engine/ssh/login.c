/* login.c - the session states that verify the node's host key and log in. This file has what is
 * the same for libssh2 and for OpenSSH's ssh. */
#include <string.h>

#include "common/debug.h"
#include "common/text.h"
#include "engine/ssh/hostkeys/pending_hostkeys.h"
#include "engine/ssh/session.h"

char *ssh_session_host_key(const struct ssh_session *session)
{
    return ssh_buf_key_text(ssh_buf_of(&session->host_key));
}

enum proof ssh_session_proof(const struct ssh_session *session)
{
    return session->verdict.proof;
}

void session_log_host_key(const struct ssh_session *session)
{
    struct ssh_buf key = ssh_buf_of(&session->host_key), type = ssh_buf_key_type(key);
    char *fingerprint;

    if (!debug_is_on())
        return;
    fingerprint = ssh_buf_key_fingerprint(key);
    debug_log("%s: host key %.*s SHA256:%s", session->host.name, (int)type.length,
              (const char *)type.bytes, fingerprint);
    free(fingerprint);
}

/* A service node cannot try a port without connecting, so a probe goes on to log in if sshd would
 * give a penalty otherwise. */
static enum ssh_progress decide_probe(struct ssh_session *session)
{
    char version[64];

    if (!ssh_socket_peek(&session->socket, version, sizeof(version)))
        return PROGRESS_WAIT;
    return penalty_is_possible(version) ? PROGRESS_NEXT
                                        : session_fail(session, FAIL_OTHER, "the port is open");
}

enum ssh_progress session_handshake(struct ssh_session *session)
{
    enum ssh_progress progress = session_is_probe(session) && !session->ssh && !session->relay
                                     ? decide_probe(session)
                                     : PROGRESS_NEXT;

    if (progress != PROGRESS_NEXT)
        return progress;
    progress =
        session->hint ? session_handshake_openssh(session) : session_handshake_libssh2(session);
    if (progress == PROGRESS_NEXT) {
        const char *server =
            session->ssh ? libssh2_session_banner_get(session->ssh) : session->received.version;

        session->renews_window_early =
            server && text_starts_with(server, "SSH-2.0-OpenSSH_") && !strcasestr(server, "hpn");
        gate_leave(&session->place);
        penalty_note_end(session);
    }
    return progress;
}

enum ssh_progress session_login(struct ssh_session *session)
{
    return session->relay ? session_login_openssh(session) : session_login_libssh2(session);
}

enum ssh_progress session_logged_in(struct ssh_session *session)
{
    struct ssh_buf key = ssh_buf_of(&session->host_key);

    cleartext_free(&session->received);
    /* A new host key is recorded only after a successful login, so that another host at a
     * mistyped address is not recorded as the node. */
    if (session->verdict.is_new && !session_is_probe(session) &&
        trust_remember(session->client->trust, &session->host, key, &session->failure) < 0)
        return PROGRESS_FAILED;
    if (session->target.pending_hostkeys &&
        (proof_holds(session->verdict.proof) || session->host.is_booting) &&
        trust_expect(session->client->trust, &session->host, key, session->target.pending_hostkeys,
                     &session->failure) < 0)
        return PROGRESS_FAILED;
    return PROGRESS_NEXT;
}

/* sshd does not say why it refuses a key. But one that offers Curve25519 neither for the key
 * exchange nor for its host key is in FIPS mode, or set up alike, and takes no such login key. */
static bool shuns_ed25519(struct cleartext *server)
{
    cleartext_parse(server);
    for (int kind = ALGORITHM_KEX; kind <= ALGORITHM_HOST_KEY; kind++)
        FOR_EACH (name, &server->offer.of[kind])
            if (strstr(*name, "25519"))
                return false;
    return server->has_offer;
}

#define NO_ED25519                                                                                 \
    "its sshd offers no Ed25519, as in FIPS mode, so such a key cannot log in even if it is in "   \
    "authorized_keys; use an ECDSA or RSA key"
#define KEY_IS_MISSING                                                                             \
    "add one to that user's authorized_keys there or, if one is in it, look in sshd's log, since " \
    "PubkeyAcceptedAlgorithms or the file's mode may rule it out"

enum ssh_progress session_refuse_login(struct ssh_session *session)
{
    const struct ssh_client *client = session->client;
    const struct error further = session->failure;
    bool shuns = shuns_ed25519(&session->received);
    /* Without a keyring, only ssh knows which keys it has tried. */
    bool is_type = shuns && client->keyring && keyring_has_type(client->keyring, "ssh-ed25519");

    return session_fail(session, is_type ? FAIL_LOGIN_KEY_TYPE : FAIL_LOGIN_REFUSED,
                        "the node accepts none of the keys for %s (tried %s%s%s); %s",
                        client->settings->user,
                        client->keyring ? keyring_describe(client->keyring) : "those of ssh",
                        further.kind ? "; " : "", further.kind ? further.text : "",
                        is_type                     ? NO_ED25519
                        : shuns && !client->keyring ? KEY_IS_MISSING "; " NO_ED25519
                                                    : KEY_IS_MISSING);
}
