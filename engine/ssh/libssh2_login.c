/* libssh2_login.c - the handshake and the login of a session that libssh2 carries. */
#include <openssl/evp.h>
#include <string.h>

#include "common/debug.h"
#include "common/strlist.h"
#include "engine/ssh/fallback.h"
#include "engine/ssh/jump_host.h"
#include "engine/ssh/session.h"

/* The key exchanges are listed cheapest first. sshd takes P-256 from libcrypto but implements
 * Curve25519 in slow portable code. Group exchange costs five hundred times the CPU of a curve.
 * The last name asks sshd which signatures it takes. libssh2 1.11.0 sends that only if it is
 * listed, and otherwise signs with SHA-1 for an RSA key, which OpenSSH refuses. */
#define KEY_EXCHANGES                                                                              \
    "ecdh-sha2-nistp256,curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp384,"        \
    "ecdh-sha2-nistp521,diffie-hellman-group14-sha256,diffie-hellman-group16-sha512,"              \
    "diffie-hellman-group18-sha512,diffie-hellman-group-exchange-sha256,ext-info-c"

/* With OpenSSL 3, libssh2 1.11.1 leaks 3 KB in each exchange on a NIST curve, which the boot server
 * would pile up. FIPS mode has no other curve. */
static bool avoids_nist_curves(void)
{
#if OPENSSL_VERSION_NUMBER >= 0x30000000L
    return libssh2_version(0x010b01) && !EVP_default_properties_is_fips_enabled(NULL);
#else
    return false;
#endif
}

static void list_key_exchanges(struct strlist *names)
{
    if (avoids_nist_curves())
        strlist_add(names, "curve25519-sha256");
    strlist_split(names, KEY_EXCHANGES, ",");
    strlist_drop_repeats(names);
}

#if LIBSSH2_VERSION_NUM >= 0x010b01
#define set_callback(ssh, type, function)                                                          \
    libssh2_session_callback_set2(ssh, type, (libssh2_cb_generic *)(function))
#else
#define set_callback(ssh, type, function)                                                          \
    libssh2_session_callback_set(ssh, type, (void *)(function))
#endif

static ssize_t send_bytes(libssh2_socket_t fd, const void *bytes, size_t length, int flags,
                          void **session)
{
    (void)fd, (void)flags;
    return ssh_socket_send(&((struct ssh_session *)*session)->socket, bytes, length);
}

static ssize_t receive_bytes(libssh2_socket_t fd, void *bytes, size_t length, int flags,
                             void **session)
{
    (void)fd, (void)flags;
    return session_receive(*session, bytes, length);
}

/* Appends the names that libssh2 supports: all of them, or those of "wished" in their order. */
static void list_supported(LIBSSH2_SESSION *ssh, int kind, const struct strlist *wished,
                           struct strlist *names)
{
    const char **supported = NULL;
    int count = libssh2_session_supported_algs(ssh, kind, &supported);

    if (count < 0)
        out_of_memory();
    for (size_t nth = 0; nth < (wished ? wished->count : 1); nth++)
        for (int i = 0; i < count; i++)
            if (!wished || strcmp(wished->items[nth], supported[i]) == 0)
                strlist_add_once(names, supported[i]);
    libssh2_free(ssh, supported);
}

const struct algorithms *session_libssh2_algorithms(struct ssh_client *client)
{
    static const int methods[ALGORITHM_KINDS] = {
        [ALGORITHM_KEX] = LIBSSH2_METHOD_KEX,
        [ALGORITHM_HOST_KEY] = LIBSSH2_METHOD_HOSTKEY,
        [ALGORITHM_CIPHER_UP] = LIBSSH2_METHOD_CRYPT_CS,
        [ALGORITHM_CIPHER_DOWN] = LIBSSH2_METHOD_CRYPT_SC,
        [ALGORITHM_MAC_UP] = LIBSSH2_METHOD_MAC_CS,
        [ALGORITHM_MAC_DOWN] = LIBSSH2_METHOD_MAC_SC,
    };
    struct algorithms *ours = &client->libssh2_algorithms, wished = { 0 };
    LIBSSH2_SESSION *ssh;

    if (ours->of[ALGORITHM_KEX].count)
        return ours;
    ssh = libssh2_session_init();
    if (!ssh)
        out_of_memory();
    list_key_exchanges(&wished.of[ALGORITHM_KEX]);
    trust_all_algorithms(&wished.of[ALGORITHM_HOST_KEY]);
    for (int kind = 0; kind < ALGORITHM_KINDS; kind++)
        list_supported(ssh, methods[kind], wished.of[kind].count ? &wished.of[kind] : NULL,
                       &ours->of[kind]);
    algorithms_free(&wished);
    (void)libssh2_session_free(ssh); /* It has no connection, so this cannot fail. */
    return ours;
}

/* Sets the preferred algorithms, and empties the list. Unsupported names are removed first, because
 * libssh2 1.10 removes them with an overlapping copy. */
static int prefer(LIBSSH2_SESSION *ssh, int kind, struct strlist *wished)
{
    struct strlist names = { 0 };
    char *joined;
    int result;

    list_supported(ssh, kind, wished, &names);
    joined = strlist_join(&names, ",");
    result = libssh2_session_method_pref(ssh, kind, joined);
    strlist_free(wished);
    strlist_free(&names);
    free(joined);
    return result;
}

static int set_up(struct ssh_session *session)
{
    struct strlist wished = { 0 };
    int result;

    session->ssh = libssh2_session_init_ex(NULL, NULL, NULL, session);
    if (!session->ssh)
        out_of_memory();
    session->channels = &libssh2_channels;
    libssh2_session_set_blocking(session->ssh, 0);
    set_callback(session->ssh, LIBSSH2_CALLBACK_SEND, send_bytes);
    set_callback(session->ssh, LIBSSH2_CALLBACK_RECV, receive_bytes);
    if (session->guessed_wrong)
        trust_find(session->client->trust, &session->host, &session->expected);
    session->expects_by_guess =
        !session->guessed_wrong &&
        !trust_find_if_cheap(session->client->trust, &session->host, &session->expected);
    /* A diskless node is asked for the same type of key every time, since only one is on record
     * from before its proof. */
    if (!session_is_diskless(session))
        trust_known_algorithms(&session->expected, &wished);
    trust_all_algorithms(&wished);
    result = prefer(session->ssh, LIBSSH2_METHOD_HOSTKEY, &wished);
    if (result < 0)
        return result;
    list_key_exchanges(&wished);
    return prefer(session->ssh, LIBSSH2_METHOD_KEX, &wished);
}

static const char *algorithm(const struct ssh_session *session, int kind)
{
    const char *name = libssh2_session_methods(session->ssh, kind);

    return name ? name : "none";
}

static void log_handshake(const struct ssh_session *session)
{
    const char *name = session->host.name, *banner = libssh2_session_banner_get(session->ssh);

    debug_log("%s: the server is %.100s", name, banner ? banner : "unnamed");
    debug_log("%s: key exchange %s; cipher %s out, %s in; MAC %s out, %s in", name,
              algorithm(session, LIBSSH2_METHOD_KEX), algorithm(session, LIBSSH2_METHOD_CRYPT_CS),
              algorithm(session, LIBSSH2_METHOD_CRYPT_SC),
              algorithm(session, LIBSSH2_METHOD_MAC_CS), algorithm(session, LIBSSH2_METHOD_MAC_SC));
    session_log_host_key(session);
}

/* libssh2 has one error for all that it cannot agree on. Where the offers do match, its own code
 * for an algorithm has failed, as under FIPS, and ssh may still do better. */
static enum ssh_progress explain_failure(struct ssh_session *session, int result)
{
    const char *reason;

    cleartext_parse(&session->received);
    if (!session->received.has_offer)
        return session_check(session, result);
    if (session->expects_by_guess)
        session->expected.count = 0;
    reason = fallback_reason(session);
    if (!reason && result != LIBSSH2_ERROR_KEX_FAILURE)
        return session_check(session, result);
    return fallback_begin(session, reason ? reason : "failed in the key exchange");
}

/* The host has shown a type of key by which it is not known. Returns PROGRESS_NEXT if no other
 * connection could bring a better one. */
static enum ssh_progress look_for_known_type(struct ssh_session *session)
{
    const char *reason;

    if (trust_check_revocation(session->client->trust, ssh_buf_of(&session->host_key),
                               &session->failure) < 0)
        return PROGRESS_FAILED;
    cleartext_parse(&session->received);
    reason = session->received.has_offer ? fallback_reason(session) : NULL;
    if (reason)
        return fallback_begin(session, reason);
    if (!session->expects_by_guess || !session->expected.count)
        return PROGRESS_NEXT;
    session->guessed_wrong = true;
    return session_start_over(session, "the node is known by another type of host key");
}

static enum ssh_progress check_host_key(struct ssh_session *session)
{
    const struct trust *trust = session->client->trust;
    size_t length = 0;
    const char *bytes = libssh2_session_hostkey(session->ssh, &length, NULL);
    struct ssh_buf key;

    buffer_add(&session->host_key, bytes, bytes ? length : 0);
    key = ssh_buf_of(&session->host_key);
    if (debug_is_on())
        log_handshake(session);
    if (session->expects_by_guess) {
        session->expected.count = 0;
        trust_find_shown(trust, &session->host, key, &session->expected);
    }
    if (!trust_knows_type(&session->expected, key) &&
        look_for_known_type(session) == PROGRESS_FAILED)
        return PROGRESS_FAILED;
    return trust_check(trust, &session->host, &session->expected, key, &session->verdict,
                       &session->failure) < 0
               ? PROGRESS_FAILED
               : PROGRESS_NEXT;
}

enum ssh_progress session_handshake_libssh2(struct ssh_session *session)
{
    int result = session->ssh ? 0 : set_up(session);

    loop_pool_unlock(session->client->loop_pool);
    if (result == 0)
        result = libssh2_session_handshake(session->ssh, session->socket.fd);
    loop_pool_lock(session->client->loop_pool);
    if (result == LIBSSH2_ERROR_EAGAIN)
        return PROGRESS_WAIT;
    if (result < 0)
        return explain_failure(session, result);
    session->first_offer = session->client->good_offer;
    return check_host_key(session);
}

/* Returns the index of the key to try. The key that worked last comes first, then the others in
 * order. */
static size_t current_offer(const struct ssh_session *session)
{
    size_t tried = session->offers_tried;

    return tried == 0 ? session->first_offer : tried <= session->first_offer ? tried - 1 : tried;
}

static int sign(LIBSSH2_SESSION *ssh, unsigned char **signature, size_t *signature_length,
                const unsigned char *request, size_t length, void **context)
{
    struct ssh_session *session = *context;
    struct buffer bytes = { 0 };
    struct ssh_buf data = { request, length };
    int result;

    (void)ssh;
    if (session->signer) {
        result = keyring_sign_with(session->signer, data, &bytes, &session->failure);
    } else {
        loop_pool_lock(session->client->loop_pool);
        result = keyring_have_agent_sign(session->client->keyring, current_offer(session), data,
                                         &bytes, &session->failure);
        loop_pool_unlock(session->client->loop_pool);
    }
    if (result < 0) {
        buffer_free(&bytes);
        return -1;
    }
    *signature_length = bytes.length;
    *signature = (unsigned char *)buffer_take(&bytes);
    return 0;
}

static void log_offer(const struct ssh_session *session, const char *verdict)
{
    char *key;

    if (!debug_is_on())
        return;
    key = keyring_describe_offer(session->client->keyring, current_offer(session));
    debug_log("%s: login as %s %s with the key %s", session->host.name,
              session->client->settings->user, verdict, key);
    free(key);
}

static enum ssh_progress logged_in(struct ssh_session *session)
{
    log_offer(session, "accepted");
    session->client->good_offer = current_offer(session);
    return session_logged_in(session);
}

/* A probe never asks for a passphrase. */
static const struct buffer *next_key(const struct ssh_session *session)
{
    struct keyring *keyring = session->client->keyring;

    return session_is_probe(session) && !keyring_has_unlocked(keyring, current_offer(session))
               ? NULL
               : keyring_offer(keyring, current_offer(session));
}

/* sshd closes the connection at the refusal that reaches its MaxAuthTries. */
static bool has_tried_too_many(const struct ssh_session *session)
{
    return session->offers_tried && session->socket.failure &&
           !(session->tunnel && session->tunnel->failure.kind);
}

enum ssh_progress session_login_libssh2(struct ssh_session *session)
{
    for (;; session->offers_tried++) {
        const struct buffer *key = next_key(session);
        void *context = session;
        int result;

        if (!key)
            return session_refuse_login(session);
        session->signer = keyring_file(session->client->keyring, current_offer(session));
        loop_pool_unlock(session->client->loop_pool);
        result = libssh2_userauth_publickey(session->ssh, session->client->settings->user,
                                            (const unsigned char *)key->data, key->length, sign,
                                            &context);
        loop_pool_lock(session->client->loop_pool);
        if (result == 0)
            return logged_in(session);
        if (has_tried_too_many(session)) {
            error_format(&session->failure, ERR_REFUSED,
                         "sshd hung up, as it does after MaxAuthTries; ssh.identity names the one "
                         "key to try");
            return session_refuse_login(session);
        }
        if (result != LIBSSH2_ERROR_AUTHENTICATION_FAILED &&
            result != LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED && result != LIBSSH2_ERROR_METHOD_NONE)
            return session_check(session, result);
        log_offer(session, "refused");
    }
}
