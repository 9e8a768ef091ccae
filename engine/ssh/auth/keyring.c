#include "engine/ssh/auth/keyring.h"

#include <libssh2.h>
#include <unistd.h>

#include "common/base64.h"
#include "common/file.h"
#include "common/strlist.h"
#include "common/text.h"
#include "engine/ssh/auth/private_key.h"
#include "engine/ssh/auth/ssh_agent.h"

struct key_offer {
    struct buffer shown;            /* This is the public key as sent to the node. */
    struct buffer public;           /* This is the public key as the agent knows it. */
    const struct private_key *file; /* This is NULL if the agent signs. */
    char *source;                   /* This is the key's path, or "ssh-agent". */
};

struct keyring {
    struct {
        /* Each offer is allocated separately, so it does not move while a session uses it. */
        struct key_offer **items;
        size_t count;
    } offers;
    struct {
        struct private_key **items;
        size_t count;
    } files;
    struct strlist readable; /* Each of the files can be read at this path. */
    struct {
        int *items;
        size_t count;
    } copies; /* These files in memory hold the unlocked keys. */
    struct ssh_agent *agent;
    struct strlist locked; /* These files need a passphrase that has not been asked for yet. */
    bool asked_agent;
    int timeout;
    struct buffer description;
};

static void describe(struct keyring *keyring, const char *text)
{
    buffer_printf(&keyring->description, "%s%s", keyring->description.length ? "; " : "", text);
}

static void add_offer(struct keyring *keyring, struct ssh_buf public, const char *algorithm,
                      const struct private_key *file, const char *source)
{
    struct key_offer *offer = xcalloc(1, sizeof(*offer));

    offer->file = file;
    offer->source = xstrdup(source);
    buffer_add(&offer->public, public.bytes, public.length);
    if (algorithm) {
        ssh_buf_take_string(&public);
        ssh_buf_put_text(&offer->shown, algorithm);
    }
    buffer_add(&offer->shown, public.bytes, public.length);
    *APPEND(&keyring->offers) = offer;
}

static void add_key(struct keyring *keyring, struct ssh_buf public, const struct private_key *file,
                    const char *source)
{
    struct ssh_buf rest = public;

    /* libssh2 1.10 names the signature algorithm after the key type, and OpenSSH refuses
     * "ssh-rsa" signatures. OpenSSH accepts a key labelled with the algorithm's name, but
     * Dropbear accepts only the plain label, so both are offered. */
    if (ssh_buf_is(ssh_buf_take_string(&rest), "ssh-rsa") && !libssh2_version(0x010b00))
        add_offer(keyring, public, "rsa-sha2-512", file, source);
    add_offer(keyring, public, NULL, file, source);
}

static int add_loaded(struct keyring *keyring, const char *path, struct private_key *key)
{
    if (!key)
        return -1;
    *APPEND(&keyring->files) = key;
    add_key(keyring, ssh_buf_of(private_key_public(key)), key, path);
    describe(keyring, path);
    return 0;
}

static int add_file(struct keyring *keyring, const char *path, struct error *err)
{
    if (add_loaded(keyring, path, private_key_load(path, err)) == 0) {
        strlist_add(&keyring->readable, path);
        return 0;
    }
    if (err->kind != ERR_REFUSED)
        return -1;
    strlist_add(&keyring->locked, path);
    return 0;
}

/* Returns true if the key at "path" is already offered, judging by the .pub file beside it. */
static bool is_offered(const struct keyring *keyring, const char *path)
{
    char *public_path = xasprintf("%s.pub", path);
    struct strlist fields = { 0 };
    struct buffer public = { 0 };
    struct error unknown;
    char *line = file_read_line(public_path, &unknown);
    bool offered = false;

    strlist_split(&fields, line, TEXT_BLANKS);
    if (fields.count > 1 && base64_decode(fields.items[1], &public))
        FOR_EACH (offer, &keyring->offers)
            offered = offered || buffer_equal(&(*offer)->public, &public);
    strlist_free(&fields);
    buffer_free(&public);
    free(line);
    free(public_path);
    return offered;
}

static void unlock_next(struct keyring *keyring)
{
    const char *path = keyring->locked.items[0];
    struct error err;
    int copy = -1;

    if (!is_offered(keyring, path) &&
        add_loaded(keyring, path, private_key_unlock(path, &copy, &err)) < 0)
        describe(keyring, err.text);
    if (copy >= 0) {
        *APPEND(&keyring->copies) = copy;
        strlist_addf(&keyring->readable, "/proc/%d/fd/%d", (int)getpid(), copy);
    }
    strlist_remove(&keyring->locked, path);
}

static void add_usual_files(struct keyring *keyring, const char *home)
{
    static const char *const names[] = { "id_ed25519", "id_ecdsa", "id_rsa" };
    struct error err;

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        char *path = xasprintf("%s/.ssh/%s", home, names[i]);

        if (add_file(keyring, path, &err) < 0 && err.kind != ERR_NOT_FOUND)
            describe(keyring, err.text);
        free(path);
    }
}

static void add_agent(struct keyring *keyring)
{
    const char *path = getenv("SSH_AUTH_SOCK");
    struct buffer keys = { 0 };
    struct error err;

    keyring->asked_agent = true;
    if (!text_is_set(path))
        return;
    keyring->agent = ssh_agent_open(path, keyring->timeout, &err);
    if (!keyring->agent || ssh_agent_list(keyring->agent, &keys, &err) < 0)
        describe(keyring, err.text);
    else
        describe(keyring, keys.length ? "the keys in ssh-agent" : "ssh-agent holds no key");
    for (struct ssh_buf list = ssh_buf_of(&keys); list.length;)
        add_key(keyring, ssh_buf_take_string(&list), NULL, "ssh-agent");
    buffer_free(&keys);
}

static int add_named_file(struct keyring *keyring, const char *path, struct error *err)
{
    if (add_file(keyring, path, err) < 0)
        return error_prefix(err, "ssh.identity");
    /* The setting names the only key to use. The agent is consulted only if that key has a
     * passphrase, because the agent may hold it. */
    keyring->asked_agent = !keyring->locked.count;
    return 0;
}

bool keyring_has_unlocked(struct keyring *keyring, size_t n)
{
    if (n >= keyring->offers.count && !keyring->asked_agent)
        add_agent(keyring);
    return n < keyring->offers.count;
}

bool keyring_unlock_more(struct keyring *keyring, size_t count)
{
    if (!keyring->asked_agent)
        add_agent(keyring);
    while (count >= keyring->readable.count && keyring->locked.count)
        unlock_next(keyring);
    return count < keyring->readable.count;
}

size_t keyring_count_agent_keys(struct keyring *keyring)
{
    size_t count = 0;

    if (!keyring->asked_agent)
        add_agent(keyring);
    FOR_EACH (offer, &keyring->offers) {
        /* An RSA key can have a second offer, under another name. */
        bool counts = buffer_equal(&(*offer)->shown, &(*offer)->public);

        FOR_EACH (file, &keyring->files)
            counts = counts && !buffer_equal(private_key_public(*file), &(*offer)->public);
        count += counts;
    }
    return count;
}

void keyring_list_files(const struct keyring *keyring, struct strlist *paths)
{
    strlist_add_all(paths, &keyring->readable);
}

bool keyring_has_type(const struct keyring *keyring, const char *type)
{
    FOR_EACH (offer, &keyring->offers)
        if (ssh_buf_is(ssh_buf_key_type(ssh_buf_of(&(*offer)->public)), type))
            return true;
    return false;
}

/* Returns whether there is an offer with that index. It asks the agent, and then for passphrases,
 * only if the keys that are already loaded are not enough. */
static bool find_offer(struct keyring *keyring, size_t n)
{
    while (!keyring_has_unlocked(keyring, n) && keyring->locked.count)
        unlock_next(keyring);
    return n < keyring->offers.count;
}

struct keyring *keyring_load(const struct ssh_settings *settings, const char *home,
                             struct error *err)
{
    struct keyring *keyring = xcalloc(1, sizeof(*keyring));

    keyring->timeout = (settings->connect_timeout + 1) / 2;
    if (!settings->identity)
        add_usual_files(keyring, home);
    else if (add_named_file(keyring, settings->identity, err) < 0)
        goto fail;
    if (find_offer(keyring, 0))
        return keyring;
    if (keyring->description.length)
        error_set(err, ERR_NOT_FOUND, "no SSH key can be used: %s", keyring_describe(keyring));
    else
        error_set(
            err, ERR_NOT_FOUND,
            "there is no SSH key in %s/.ssh and no ssh-agent; make one with ssh-keygen, or set "
            "ssh.identity in railyard.conf",
            home);
fail:
    keyring_free(keyring);
    return NULL;
}

void keyring_free(struct keyring *keyring)
{
    if (!keyring)
        return;
    FOR_EACH (offer, &keyring->offers) {
        buffer_free(&(*offer)->shown);
        buffer_free(&(*offer)->public);
        free((*offer)->source);
        free(*offer);
    }
    FOR_EACH (file, &keyring->files)
        private_key_free(*file);
    FOR_EACH (copy, &keyring->copies)
        file_close(copy);
    free(keyring->copies.items);
    strlist_free(&keyring->readable);
    free(keyring->offers.items);
    free(keyring->files.items);
    strlist_free(&keyring->locked);
    ssh_agent_close(keyring->agent);
    buffer_free(&keyring->description);
    free(keyring);
}

const struct buffer *keyring_offer(struct keyring *keyring, size_t n)
{
    return find_offer(keyring, n) ? &keyring->offers.items[n]->shown : NULL;
}

char *keyring_describe_offer(const struct keyring *keyring, size_t n)
{
    const struct key_offer *offer = keyring->offers.items[n];
    struct ssh_buf type = ssh_buf_key_type(ssh_buf_of(&offer->shown));
    char *fingerprint = ssh_buf_key_fingerprint(ssh_buf_of(&offer->public));
    char *text = xasprintf("%.*s SHA256:%s from %s", (int)type.length, (const char *)type.bytes,
                           fingerprint, offer->source);

    free(fingerprint);
    return text;
}

/* Returns the algorithm named in a login request. RFC 4252, section 7, gives the layout. */
static struct ssh_buf algorithm_of(struct ssh_buf request)
{
    ssh_buf_take_string(&request); /* session id */
    ssh_buf_take(&request, 1);
    for (int i = 0; i < 3; i++) /* user, service, method */
        ssh_buf_take_string(&request);
    ssh_buf_take(&request, 1);
    return ssh_buf_take_string(&request);
}

const struct private_key *keyring_file(const struct keyring *keyring, size_t n)
{
    return keyring->offers.items[n]->file;
}

int keyring_have_agent_sign(struct keyring *keyring, size_t n, struct ssh_buf request,
                            struct buffer *signature, struct error *err)
{
    return ssh_agent_sign(keyring->agent, ssh_buf_of(&keyring->offers.items[n]->public),
                          algorithm_of(request), request, signature, err);
}

int keyring_sign_with(const struct private_key *file, struct ssh_buf request,
                      struct buffer *signature, struct error *err)
{
    struct ssh_buf algorithm = algorithm_of(request);

    if (!private_key_sign(file, algorithm, request, signature))
        return error_set(err, ERR_SYSTEM, "libcrypto cannot sign with %.*s", (int)algorithm.length,
                         (const char *)algorithm.bytes);
    return 0;
}

const char *keyring_describe(const struct keyring *keyring)
{
    return buffer_text(&keyring->description);
}
