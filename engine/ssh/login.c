/* login.c - the session states that verify the node's host key and log in with the user's key. */
#include <string.h>

#include "common/debug.h"
#include "common/strlist.h"
#include "engine/ssh/hostkeys/pending_hostkeys.h"
#include "engine/ssh/session.h"

/* The key exchanges are listed cheapest first. sshd takes P-256 from libcrypto but implements
 * Curve25519 in slow portable code. Group exchange costs five hundred times the CPU of a curve.
 * The last name asks sshd which signatures it takes. libssh2 1.11.0 sends that only if it is
 * listed, and otherwise signs with SHA-1 for an RSA key, which OpenSSH refuses. */
#define KEY_EXCHANGES                                                                              \
    "ecdh-sha2-nistp256,curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp384,"        \
    "ecdh-sha2-nistp521,diffie-hellman-group14-sha256,diffie-hellman-group16-sha512,"              \
    "diffie-hellman-group18-sha512,diffie-hellman-group-exchange-sha256,ext-info-c"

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
    return ssh_socket_receive(&((struct ssh_session *)*session)->socket, bytes, length);
}

/* Sets the preferred algorithms. Unsupported names are removed first, because libssh2 1.10
 * removes them with an overlapping copy. */
static int prefer(LIBSSH2_SESSION *ssh, int kind, const char *list)
{
    struct strlist wished = { 0 }, known = { 0 };
    const char **supported = NULL;
    int count = libssh2_session_supported_algs(ssh, kind, &supported), result;
    char *joined;

    if (count < 0)
        return count;
    strlist_split(&wished, list, ",");
    FOR_EACH (name, &wished)
        for (int i = 0; i < count; i++)
            if (strcmp(*name, supported[i]) == 0)
                strlist_add_once(&known, *name);
    joined = strlist_join(&known, ",");
    result = libssh2_session_method_pref(ssh, kind, joined);
    libssh2_free(ssh, supported);
    strlist_free(&wished);
    strlist_free(&known);
    free(joined);
    return result;
}

static int set_up(struct ssh_session *session)
{
    char *algorithms;
    int result;

    session->ssh = libssh2_session_init_ex(NULL, NULL, NULL, session);
    if (!session->ssh)
        out_of_memory();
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
    algorithms = trust_algorithms(session->host.diskless && session->host.diskless->is_diskless
                                      ? &(struct known_host_keys){ 0 }
                                      : &session->expected);
    result = prefer(session->ssh, LIBSSH2_METHOD_HOSTKEY, algorithms);
    free(algorithms);
    return result < 0 ? result : prefer(session->ssh, LIBSSH2_METHOD_KEX, KEY_EXCHANGES);
}

static struct ssh_buf host_key(const struct ssh_session *session)
{
    size_t length = 0;
    const char *key = libssh2_session_hostkey(session->ssh, &length, NULL);

    return (struct ssh_buf){ (const unsigned char *)(key ? key : ""), key ? length : 0 };
}

char *ssh_session_host_key(const struct ssh_session *session)
{
    return ssh_buf_key_text(host_key(session));
}

enum proof ssh_session_proof(const struct ssh_session *session)
{
    return session->verdict.proof;
}

static const char *algorithm(const struct ssh_session *session, int kind)
{
    const char *name = libssh2_session_methods(session->ssh, kind);

    return name ? name : "none";
}

static void log_handshake(const struct ssh_session *session)
{
    const char *name = session->host.name, *banner = libssh2_session_banner_get(session->ssh);
    char *fingerprint = ssh_buf_key_fingerprint(host_key(session));

    debug_log("%s: the server is %.100s", name, banner ? banner : "unnamed");
    debug_log("%s: key exchange %s; cipher %s out, %s in; MAC %s out, %s in", name,
              algorithm(session, LIBSSH2_METHOD_KEX), algorithm(session, LIBSSH2_METHOD_CRYPT_CS),
              algorithm(session, LIBSSH2_METHOD_CRYPT_SC),
              algorithm(session, LIBSSH2_METHOD_MAC_CS), algorithm(session, LIBSSH2_METHOD_MAC_SC));
    debug_log("%s: host key %s SHA256:%s", name, algorithm(session, LIBSSH2_METHOD_HOSTKEY),
              fingerprint);
    free(fingerprint);
}

enum ssh_progress session_handshake(struct ssh_session *session)
{
    int result = session->ssh ? 0 : set_up(session);

    loop_pool_unlock(session->client->loop_pool);
    if (result == 0)
        result = libssh2_session_handshake(session->ssh, session->socket.fd);
    loop_pool_lock(session->client->loop_pool);
    if (result == LIBSSH2_ERROR_KEX_FAILURE)
        return session_fail(
            session, FAIL_NO_COMMON_ALGORITHM,
            "sshd and libssh2 %s share no key exchange, host key type, cipher or "
            "MAC; give sshd an Ed25519 or ECDSA host key and allow "
            "curve25519-sha256, aes256-ctr and hmac-sha2-256, or use libssh2 1.11.1",
            libssh2_version(0));
    if (result < 0)
        return session_check(session, result);
    if (debug_is_on())
        log_handshake(session);
    if (session->expects_by_guess) {
        session->expected.count = 0;
        trust_find_shown(session->client->trust, &session->host, host_key(session),
                         &session->expected);
        session->guessed_wrong =
            session->expected.count && !trust_knows_type(&session->expected, host_key(session));
        if (session->guessed_wrong)
            return session_fail(session, FAIL_HOST_KEY_UNTRUSTED,
                                "the node is known by another type of host key");
    }
    if (trust_check(session->client->trust, &session->host, &session->expected, host_key(session),
                    &session->verdict, &session->failure) < 0)
        return PROGRESS_FAILED;
    session->first_offer = session->client->good_offer;
    return PROGRESS_NEXT;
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

static enum ssh_progress no_key_fits(struct ssh_session *session)
{
    const struct ssh_client *client = session->client;
    struct error signing = session->failure;

    return session_fail(session, FAIL_LOGIN_REFUSED,
                        "the node accepts none of the keys for %s (tried %s%s%s); add one to that "
                        "user's authorized_keys there",
                        client->settings->user, keyring_describe(client->keyring),
                        signing.kind ? "; " : "", signing.kind ? signing.text : "");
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
    /* A new host key is recorded only after a successful login, so that another host at a
     * mistyped address is not recorded as the node. */
    if (session->verdict.is_new && trust_remember(session->client->trust, &session->host,
                                                  host_key(session), &session->failure) < 0)
        return PROGRESS_FAILED;
    if (session->target.pending_hostkeys &&
        (proof_holds(session->verdict.proof) || session->host.is_booting) &&
        trust_expect(session->client->trust, &session->host, host_key(session),
                     session->target.pending_hostkeys, &session->failure) < 0)
        return PROGRESS_FAILED;
    return PROGRESS_NEXT;
}

enum ssh_progress session_login(struct ssh_session *session)
{
    for (;; session->offers_tried++) {
        const struct buffer *key = keyring_offer(session->client->keyring, current_offer(session));
        void *context = session;
        int result;

        if (!key)
            return no_key_fits(session);
        session->signer = keyring_file(session->client->keyring, current_offer(session));
        loop_pool_unlock(session->client->loop_pool);
        result = libssh2_userauth_publickey(session->ssh, session->client->settings->user,
                                            (const unsigned char *)key->data, key->length, sign,
                                            &context);
        loop_pool_lock(session->client->loop_pool);
        if (result == 0)
            return logged_in(session);
        if (result != LIBSSH2_ERROR_AUTHENTICATION_FAILED &&
            result != LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED && result != LIBSSH2_ERROR_METHOD_NONE)
            return session_check(session, result);
        log_offer(session, "refused");
    }
}
