/* openssh_login.c - the handshake and the login of a session that goes through OpenSSH's ssh. See
 * relay.h. A failure is named from what has passed through the relay; ssh's messages are only
 * quoted. */
#include "common/debug.h"
#include "common/text.h"
#include "engine/ssh/encoding/shown_key.h"
#include "engine/ssh/fallback.h"
#include "engine/ssh/relay.h"

/* ssh is started once sshd has sent its version, or after this long. It then keeps its turn until
 * the keys are exchanged, or for this long again, so that dead hosts hold up no others. */
static const double patience_seconds = 1;

/* Returns the nth of the names that a certificate may be for, or NULL. */
static const char *principal(const struct ssh_session *session, size_t nth)
{
    const char *const names[PRINCIPAL_KINDS] = { session->host.name, session->host.qualified_name,
                                                 session->host.alias, session->host.address };

    return names[nth];
}

/* The types of the known keys come first, as for libssh2. A certificate comes next if an authority
 * could vouch for it, and otherwise last. */
static char *host_key_algorithms(const struct ssh_session *session)
{
    struct known_host_keys authorities = fallback_authorities(session);
    struct strlist order = { 0 }, plain = { 0 }, certified = { 0 };
    char *list;

    if (!session_is_diskless(session))
        trust_known_algorithms(&session->expected, &order);
    trust_all_algorithms(&plain);
    /* ssh refuses SHA-1 signatures by default, and this list must not allow them. */
    strlist_remove(&order, "ssh-rsa");
    strlist_remove(&plain, "ssh-rsa");
    FOR_EACH (name, &plain)
        strlist_addf(&certified, "%s" CERTIFICATE_SUFFIX, *name);
    strlist_add_all(&order, authorities.count ? &certified : &plain);
    strlist_add_all(&order, authorities.count ? &plain : &certified);
    strlist_drop_repeats(&order);
    list = strlist_join(&order, ",");
    strlist_free(&order);
    strlist_free(&plain);
    strlist_free(&certified);
    free(authorities.items);
    return list;
}

/* ssh offers the agent's keys before the files. More than a few would use up a hardened sshd's
 * MaxAuthTries, and an agent that lists none may be one that hangs. With a few, one connection
 * serves for all keys, which spares a penalty if only the agent's are accepted. */
static bool should_omit_agent(const struct ssh_session *session)
{
    enum { FEW_KEYS = 2 };
    struct keyring *keyring = session->client->keyring;
    size_t count;

    if (!session->relay->key_files || session->needs_agent)
        return false;
    count = keyring_count_agent_keys(keyring);
    return !count || count > FEW_KEYS;
}

static int start_ssh(struct ssh_session *session)
{
    const struct ssh_client *client = session->client;
    struct relay *relay = session->relay;
    struct strlist key_files = { 0 };
    struct master_options options;
    char *algorithms;
    int result;

    trust_find(client->trust, &session->host, &session->expected);
    algorithms = host_key_algorithms(session);
    if (client->keyring)
        keyring_list_files(client->keyring, &key_files);
    relay->key_files = key_files.count;
    relay->omits_agent = should_omit_agent(session);
    if (client->settings->identity && !key_files.count)
        strlist_add(&key_files, client->settings->identity);
    if (!session->has_changed_principal)
        session->principal =
            principal(session, client->good_principal) ? client->good_principal : 0;
    /* ssh's own first choice can cost six times the CPU of a whole login with this one. */
    relay->has_limited_exchange = session->hint == HINT_OPENSSH_P256;
    options = (struct master_options){
        .ssh = client->ssh_program,
        .settings = client->settings,
        .node = session->host.name,
        .reads_config = client->reads_ssh_config,
        .overrides = &session->config.overrides,
        .key_files = &key_files,
        .omits_agent = relay->omits_agent,
        .host_key_algorithms = algorithms,
        .key_exchange = relay->has_limited_exchange ? P256_EXCHANGE : NULL,
        .principal = principal(session, session->principal),
    };
    result = master_start(&relay->master, &options, &session->failure);
    strlist_free(&key_files);
    free(algorithms);
    return result;
}

static enum ssh_progress start_in_turn(struct ssh_session *session)
{
    ev_tstamp now = ev_now(session->loop);

    if (session->socket.failure || (!session->received.version && now < session->alarm) ||
        !gate_enter(&session->client->exchanging, &session->turn, session))
        return PROGRESS_WAIT;
    session->alarm = now + patience_seconds;
    return start_ssh(session) < 0 ? PROGRESS_FAILED : PROGRESS_WAIT;
}

/* Returns the known authority that has signed the certificate, or NULL. */
static const struct known_host_key *signer_of(const struct ssh_session *session,
                                              const struct shown_key *key)
{
    struct known_host_keys authorities = fallback_authorities(session);
    const struct known_host_key *signer = NULL;

    FOR_EACH (authority, &authorities)
        if (!signer && known_host_key_is(*authority, key->authority))
            signer = *authority;
    free(authorities.items);
    return signer;
}

/* ssh checks a certificate for one name, which it is given at its start. Returns true if the
 * certificate is for another of the node's names, which is then chosen. */
static bool change_principal(struct ssh_session *session, const struct shown_key *key)
{
    if (session->has_changed_principal ||
        shown_key_names(key, principal(session, session->principal)))
        return false;
    for (size_t nth = 0; nth < PRINCIPAL_KINDS; nth++) {
        if (principal(session, nth) && shown_key_names(key, principal(session, nth))) {
            session->client->good_principal = session->principal = nth;
            session->has_changed_principal = true;
            return true;
        }
    }
    return false;
}

/* The key counts as known at the authority's line. ssh goes on only if the certificate is valid.
 * Where new keys are accepted, this one is recorded too. Otherwise the node would stay new for
 * ever, and any host that shows no certificate could take its place. */
static enum ssh_progress check_certificate(struct ssh_session *session, const struct shown_key *key,
                                           struct ssh_buf certificate,
                                           const struct known_host_key *signer)
{
    const struct trust *trust = session->client->trust;
    const struct known_host_key vouched = { key->plain, signer->path, signer->line };
    const struct known_host_key *items[] = { &vouched };

    if (trust_check_revocation(trust, key->authority, &session->failure) < 0 ||
        trust_check_revocation(trust, certificate, &session->failure) < 0 ||
        trust_check(trust, &session->host, &(struct known_host_keys){ items, 1 },
                    ssh_buf_of(&key->plain), &session->verdict, &session->failure) < 0)
        return PROGRESS_FAILED;
    if (change_principal(session, key))
        return session_start_over(session, "the host certificate is for the name %s",
                                  principal(session, session->principal));
    session->verdict.is_new = session->verdict.proof == PROOF_HOST_KEY &&
                              !session->expected.count &&
                              !text_equal(session->client->settings->host_keys, "strict");
    session->relay->is_certified = true;
    return master_trust(&session->relay->master, key->authority, true, &session->failure) < 0
               ? PROGRESS_FAILED
               : PROGRESS_NEXT;
}

/* A known key of the same type decides, also against a certificate. */
static enum ssh_progress check_key(struct ssh_session *session, struct ssh_buf bytes)
{
    struct shown_key key;
    bool is_valid = shown_key_read(bytes, &key);
    struct ssh_buf plain = ssh_buf_of(&key.plain);
    const struct known_host_key *signer =
        is_valid && !trust_knows_type(&session->expected, plain) ? signer_of(session, &key) : NULL;

    session->host_key = key.plain;
    if (!is_valid)
        return session_fail(session, FAIL_HOST_KEY_UNTRUSTED, "the host key is malformed");
    session_log_host_key(session);
    if (signer)
        return check_certificate(session, &key, bytes, signer);
    return trust_check(session->client->trust, &session->host, &session->expected, plain,
                       &session->verdict, &session->failure) < 0 ||
                   master_trust(&session->relay->master, plain, false, &session->failure) < 0
               ? PROGRESS_FAILED
               : PROGRESS_NEXT;
}

static enum ssh_progress explain_mismatch(struct ssh_session *session, enum algorithm_kind kind)
{
    char *names = strlist_join(&session->received.offer.of[kind], ",");

    fallback_update_hint(session);
    error_named(&session->failure, ERR_SYSTEM, FAIL_NO_COMMON_ALGORITHM,
                "sshd and this host's ssh share no %s; sshd offers %.500s",
                algorithm_kind_name(kind), names);
    free(names);
    session->starts_over = kind == ALGORITHM_KEX && session->relay->has_limited_exchange &&
                           session->hint != HINT_OPENSSH_P256;
    return PROGRESS_FAILED;
}

static enum ssh_progress explain_early_end(struct ssh_session *session)
{
    const struct relay *relay = session->relay;
    char *words = launch_last_words(&relay->master.messages);

    if (relay->is_key_checked)
        error_named(&session->failure, ERR_REFUSED, FAIL_HOST_KEY_UNTRUSTED,
                    "ssh does not accept the host's %s (%s); nothing was sent",
                    relay->is_certified ? "certificate" : "key", words);
    else
        error_named(&session->failure, ERR_SYSTEM, FAIL_OTHER, "ssh failed while %s: %s",
                    session->activity, words);
    free(words);
    return PROGRESS_FAILED;
}

static enum ssh_progress follow_exchange(struct ssh_session *session)
{
    struct relay *relay = session->relay;
    const struct buffer *key = cleartext_host_key(&session->received, &relay->sent);
    enum algorithm_kind mismatch =
        relay->sent.has_offer && session->received.has_offer
            ? algorithms_mismatch(&relay->sent.offer, &session->received.offer)
            : ALGORITHM_KINDS;

    if (mismatch != ALGORITHM_KINDS)
        return explain_mismatch(session, mismatch);
    if (key && !relay->is_key_checked) {
        fallback_update_hint(session);
        if (check_key(session, ssh_buf_of(key)) == PROGRESS_FAILED)
            return PROGRESS_FAILED;
        relay->is_key_checked = true;
    }
    if (relay->is_key_checked && relay->sent.is_over)
        return PROGRESS_NEXT;
    return relay->has_ended && !session->socket.failure ? explain_early_end(session)
                                                        : PROGRESS_WAIT;
}

enum ssh_progress session_handshake_openssh(struct ssh_session *session)
{
    enum ssh_progress progress;

    if (!session->relay) {
        relay_create(session);
        relay_receive(session);
        session->alarm = ev_now(session->loop) + patience_seconds;
    }
    cleartext_parse(&session->received);
    cleartext_parse(&session->relay->sent);
    if (session->received.is_broken)
        return session_fail(session, FAIL_OTHER, "SSH failed while %s: the node broke the protocol",
                            session->activity);
    if (!session->relay->master.program.is_running)
        return start_in_turn(session);
    progress = follow_exchange(session);
    if (progress == PROGRESS_NEXT || ev_now(session->loop) >= session->alarm)
        gate_leave(&session->turn);
    return progress;
}

/* Returns true if another connection can offer more keys: those of the agent, or one that has a
 * passphrase. ssh cannot ask for that, so Railyard does. */
static bool find_more_keys(struct ssh_session *session)
{
    struct keyring *keyring = session->client->keyring;

    if (!keyring || session_is_probe(session))
        return false;
    session->needs_agent = session->relay->omits_agent && keyring_count_agent_keys(keyring);
    return session->needs_agent || keyring_unlock_more(keyring, session->relay->key_files);
}

enum ssh_progress session_login_openssh(struct ssh_session *session)
{
    struct relay *relay = session->relay;
    char *words;

    if (relay->login_is_reported) {
        ev_io_stop(session->loop, &relay->program_io);
        debug_log("%s: ssh has logged in as %s", session->host.name,
                  session->client->settings->user);
        if (master_connect(&relay->master, &session->failure) < 0)
            return PROGRESS_FAILED;
        if (!session->client->reads_ssh_config)
            strlist_add(&session->client->fallen_back, session->host.name);
        return session_logged_in(session);
    }
    /* ssh gives up when it has no more keys, and sshd says goodbye after MaxAuthTries. Any other
     * end is a lost connection. */
    if (!relay->has_ended || !relay->master.messages.length ||
        (session->socket.failure && !relay->node_spoke_last))
        return PROGRESS_WAIT;
    if (find_more_keys(session))
        return session_start_over(session, "there are more keys to offer");
    words = launch_last_words(&relay->master.messages);
    error_format(&session->failure, ERR_REFUSED, "ssh says: %s", words);
    free(words);
    return session_refuse_login(session);
}
