#include "engine/ssh/fallback.h"

#include "common/debug.h"
#include "common/text.h"
#include "engine/ssh/encoding/shown_key.h"

static bool has_ssh(struct ssh_client *client, struct error *err)
{
    if (!client->ssh_program)
        client->ssh_program = launch_find_ssh(err);
    return client->ssh_program;
}

void fallback_choose(struct ssh_session *session)
{
    struct ssh_client *client = session->client;
    struct error try_libssh2;

    session->hint = client->reads_ssh_config ? HINT_OPENSSH
                                             : openssh_hints_get(client->hints, session->host.name);
    if (session->hint && !has_ssh(client, &try_libssh2))
        session->hint = HINT_NONE;
}

/* A diskless node's keys are Railyard's own, and a certificate in an image would prove nothing. */
struct known_host_keys fallback_authorities(const struct ssh_session *session)
{
    struct known_host_keys authorities = { 0 };

    if (!session_is_diskless(session))
        trust_find_authorities(session->client->trust, &session->host, &authorities);
    return authorities;
}

static bool could_show_certificate(const struct ssh_session *session)
{
    struct known_host_keys authorities = { 0 };

    FOR_EACH (name, &session->received.offer.of[ALGORITHM_HOST_KEY])
        if (!authorities.count && text_ends_with(*name, CERTIFICATE_SUFFIX))
            authorities = fallback_authorities(session);
    free(authorities.items);
    return authorities.count;
}

static const char *host_key_reason(const struct ssh_session *session, const struct algorithms *ours)
{
    const struct strlist *offered = &session->received.offer.of[ALGORITHM_HOST_KEY];
    struct strlist known = { 0 };
    bool is_offered = false, is_supported = false;

    trust_known_algorithms(&session->expected, &known);
    FOR_EACH (name, &known) {
        if (strlist_has(offered, *name)) {
            is_offered = true;
            is_supported = is_supported || strlist_has(&ours->of[ALGORITHM_HOST_KEY], *name);
        }
    }
    strlist_free(&known);
    if (is_offered)
        return is_supported ? NULL : "cannot check the known type of host key";
    return could_show_certificate(session) ? "cannot check a host certificate" : NULL;
}

const char *fallback_reason(struct ssh_session *session)
{
    static const char *const mismatches[ALGORITHM_KINDS] = {
        [ALGORITHM_KEX] = "shares no key exchange with sshd",
        [ALGORITHM_HOST_KEY] = "shares no type of host key with sshd",
        [ALGORITHM_CIPHER_UP] = "shares no cipher with sshd",
        [ALGORITHM_CIPHER_DOWN] = "shares no cipher with sshd",
        [ALGORITHM_MAC_UP] = "shares no MAC with sshd",
        [ALGORITHM_MAC_DOWN] = "shares no MAC with sshd",
    };
    const struct algorithms *ours = session_libssh2_algorithms(session->client);
    enum algorithm_kind kind = algorithms_mismatch(ours, &session->received.offer);

    if (kind != ALGORITHM_KINDS)
        return mismatches[kind];
    return session_is_diskless(session) ? NULL : host_key_reason(session, ours);
}

static enum openssh_hint hint_of_offer(const struct ssh_session *session)
{
    return strlist_has(&session->received.offer.of[ALGORITHM_KEX], P256_EXCHANGE)
               ? HINT_OPENSSH_P256
               : HINT_OPENSSH;
}

enum ssh_progress fallback_begin(struct ssh_session *session, const char *reason)
{
    struct error missing;

    if (!has_ssh(session->client, &missing))
        return session_fail(session, FAIL_NO_COMMON_ALGORITHM, "libssh2 %s %s, and %s",
                            libssh2_version(0), reason, missing.text);
    session->hint = hint_of_offer(session);
    openssh_hints_set(session->client->hints, session->host.name, session->hint);
    return session_start_over(session, "libssh2 %s %s, so ssh is used", libssh2_version(0), reason);
}

void fallback_update_hint(struct ssh_session *session)
{
    const char *reason;

    if (session->client->reads_ssh_config)
        return;
    reason = fallback_reason(session);
    session->hint = hint_of_offer(session);
    debug_log("%s: libssh2 %s", session->host.name, reason ? reason : "will be tried next time");
    openssh_hints_set(session->client->hints, session->host.name,
                      reason ? session->hint : HINT_NONE);
}
