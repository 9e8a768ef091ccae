#include "engine/ssh/hostkeys/trust.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/debug.h"
#include "common/file.h"
#include "common/strlist.h"
#include "common/text.h"
#include "engine/image/keys.h"

enum { OWN_FILE, USERS_FILE, SYSTEM_FILE, FILE_COUNT, USUAL_PORT = 22 };

#define IMAGE_KEYS "the images' keys"

struct trust {
    char *paths[FILE_COUNT];
    struct known_hosts *files[FILE_COUNT];
    struct known_hosts *images;
    int port;
    bool strict, trusts_addresses;
};

static void use_hints(struct known_hosts *file, const char *dir, const char *whose)
{
    char *path = xasprintf("%s/known_hosts.%s-hints", dir, whose);

    known_hosts_use_hints(file, path);
    free(path);
}

static struct known_hosts *load_image_keys(const char *state_dir, struct error *err)
{
    struct known_hosts *images = NULL;
    struct strlist lines = { 0 };

    if (image_keys_list(state_dir, &lines, err) == 0) {
        images = known_hosts_create(IMAGE_KEYS);
        FOR_EACH (line, &lines)
            known_hosts_add(images, *line);
    }
    strlist_free(&lines);
    return images;
}

struct trust *trust_load(const struct settings *settings, const char *home, struct error *err)
{
    struct trust *trust = xcalloc(1, sizeof(*trust));
    const char *named = settings->ssh.known_hosts;

    trust->port = settings->ssh.port;
    trust->strict = text_equal(settings->ssh.host_keys, "strict");
    trust->paths[OWN_FILE] = xasprintf("%s/known_hosts", settings->state_dir);
    trust->paths[USERS_FILE] = named ? xstrdup(named) : xasprintf("%s/.ssh/known_hosts", home);
    trust->paths[SYSTEM_FILE] = xstrdup("/etc/ssh/ssh_known_hosts");
    /* A missing file is an error here, because a mistyped path would make every node look new. */
    if (named && access(named, F_OK) < 0) {
        error_errno(err, "ssh.known_hosts: cannot read %s", named);
        goto fail;
    }
    for (int i = 0; i < FILE_COUNT; i++) {
        trust->files[i] = known_hosts_load(trust->paths[i], err);
        if (!trust->files[i])
            goto fail;
    }
    use_hints(trust->files[USERS_FILE], settings->state_dir, "user");
    use_hints(trust->files[SYSTEM_FILE], settings->state_dir, "system");
    trust->trusts_addresses = settings->boot.trust_image_key;
    trust->images = load_image_keys(settings->state_dir, err);
    if (trust->images)
        return trust;
fail:
    trust_free(trust);
    return NULL;
}

void trust_free(struct trust *trust)
{
    for (int i = 0; trust && i < FILE_COUNT; i++) {
        known_hosts_free(trust->files[i]);
        free(trust->paths[i]);
    }
    if (trust)
        known_hosts_free(trust->images);
    free(trust);
}

static int port_of(const struct trust *trust, const struct host *host)
{
    return host->port ? host->port : trust->port;
}

static char *with_port(const char *name, int port)
{
    return port == USUAL_PORT ? xstrdup(name) : xasprintf("[%s]:%d", name, port);
}

static void find_name(const struct known_hosts *file, const char *name, int port,
                      struct known_host_keys *keys)
{
    char *written = name ? with_port(name, port) : NULL;

    if (written)
        known_hosts_find(file, written, keys);
    free(written);
}

static void find_at_port(const struct trust *trust, const struct host *host, int port,
                         struct known_host_keys *keys)
{
    for (int i = 0; !keys->count && i < FILE_COUNT; i++) {
        find_name(trust->files[i], host->name, port, keys);
        find_name(trust->files[i], host->qualified_name, port, keys);
    }
    for (int i = 0; !keys->count && i < FILE_COUNT; i++) {
        find_name(trust->files[i], host->address, port, keys);
        find_name(trust->files[i], host->alias, port, keys);
    }
}

void trust_find(const struct trust *trust, const struct host *host,
                struct known_host_keys *expected)
{
    find_at_port(trust, host, port_of(trust, host), expected);
    if (port_of(trust, host) != USUAL_PORT)
        find_at_port(trust, host, USUAL_PORT, expected);
}

void trust_find_authorities(const struct trust *trust, const struct host *host,
                            struct known_host_keys *authorities)
{
    const char *const names[] = { host->name, host->qualified_name, host->address, host->alias };

    for (int i = 0; i < FILE_COUNT; i++) {
        const struct known_hosts *lines = known_hosts_authorities(trust->files[i]);

        for (size_t n = 0; lines && n < ARRAY_LENGTH(names); n++) {
            find_name(lines, names[n], port_of(trust, host), authorities);
            if (port_of(trust, host) != USUAL_PORT)
                find_name(lines, names[n], USUAL_PORT, authorities);
        }
    }
}

/* Returns the first file that could decide about the host and is expensive to search, or NULL. */
static const struct known_hosts *costly_file(const struct trust *trust, const struct host *host,
                                             struct known_host_keys *usual)
{
    char *name = with_port(host->name, port_of(trust, host));
    const struct known_hosts *costly = NULL;
    struct known_host_keys found = { 0 };

    for (int i = 0; !costly && !found.count && i < FILE_COUNT; i++) {
        if (known_hosts_are_costly(trust->files[i], name, usual)) {
            costly = trust->files[i];
        } else {
            find_name(trust->files[i], host->name, port_of(trust, host), &found);
            find_name(trust->files[i], host->qualified_name, port_of(trust, host), &found);
        }
    }
    free(found.items);
    free(name);
    return costly;
}

bool trust_find_if_cheap(const struct trust *trust, const struct host *host,
                         struct known_host_keys *expected)
{
    if (costly_file(trust, host, expected))
        return false;
    trust_find(trust, host, expected);
    return true;
}

void trust_find_shown(const struct trust *trust, const struct host *host, struct ssh_buf key,
                      struct known_host_keys *expected)
{
    const char *names[] = { host->name, host->qualified_name };
    struct known_host_keys usual = { 0 };
    const struct known_hosts *file = costly_file(trust, host, &usual);
    const struct known_host_key *found = NULL;

    for (size_t i = 0; file && !found && i < ARRAY_LENGTH(names) && names[i]; i++) {
        char *name = with_port(names[i], port_of(trust, host));

        found = known_hosts_find_key(file, name, key);
        free(name);
    }
    if (found)
        *APPEND(expected) = found;
    else
        trust_find(trust, host, expected);
    free(usual.items);
}

static const struct {
    const char *key_type, *algorithms;
} key_types[] = {
    { "ssh-ed25519", "ssh-ed25519" },
    { "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256" },
    { "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384" },
    { "ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521" },
    { "ssh-rsa", "rsa-sha2-512,rsa-sha2-256,ssh-rsa" },
};

void trust_known_algorithms(const struct known_host_keys *expected, struct strlist *algorithms)
{
    for (size_t i = 0; i < ARRAY_LENGTH(key_types); i++) {
        bool is_known = false;

        FOR_EACH (known, expected)
            is_known = is_known || ssh_buf_is(ssh_buf_key_type(ssh_buf_of(&(*known)->key)),
                                              key_types[i].key_type);
        if (is_known)
            strlist_split(algorithms, key_types[i].algorithms, ",");
    }
}

void trust_all_algorithms(struct strlist *algorithms)
{
    for (size_t i = 0; i < ARRAY_LENGTH(key_types); i++)
        strlist_split(algorithms, key_types[i].algorithms, ",");
}

static const struct known_host_key *of_same_type(const struct known_host_keys *expected,
                                                 struct ssh_buf key)
{
    FOR_EACH (known, expected)
        if (ssh_buf_equal(ssh_buf_key_type(ssh_buf_of(&(*known)->key)), ssh_buf_key_type(key)))
            return *known;
    return NULL;
}

bool trust_knows_type(const struct known_host_keys *expected, struct ssh_buf key)
{
    return of_same_type(expected, key);
}

static int refuse(const struct trust *trust, const struct host *host,
                  const struct known_host_keys *expected, struct ssh_buf key, struct error *err)
{
    const struct known_host_key *changed = of_same_type(expected, key);
    const struct known_host_key *first = expected->count ? expected->items[0] : NULL;
    struct ssh_buf type = ssh_buf_key_type(key);
    char *shown = ssh_buf_key_fingerprint(key);

    if (changed)
        error_named(err, ERR_REFUSED, FAIL_HOST_KEY_CHANGED,
                    "the host key has changed: %s shows SHA256:%s, not the key at %s:%u; nothing "
                    "was sent. If %s was reinstalled, delete that line; otherwise check its ip",
                    host->address, shown, changed->path, changed->line, host->name);
    else if (first)
        error_named(
            err, ERR_REFUSED, FAIL_HOST_KEY_UNTRUSTED,
            "the host key cannot be checked: %s shows the %.*s key SHA256:%s, and the key at "
            "%s:%u is damaged or of a type that the node does not offer; nothing was "
            "sent. If the key is right, add it to that file",
            host->address, (int)type.length, (const char *)type.bytes, shown, first->path,
            first->line);
    else
        error_named(
            err, ERR_REFUSED, FAIL_HOST_KEY_UNTRUSTED,
            "the host key SHA256:%s is not known, and new keys are not accepted at boot or if "
            "ssh.host_keys is \"strict\"; %sadd it to %s",
            shown,
            host->diskless && host->diskless->image ? "run prepare-image on its image, or " : "",
            trust->paths[USERS_FILE]);
    free(shown);
    return -1;
}

int trust_check_revocation(const struct trust *trust, struct ssh_buf key, struct error *err)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        const struct known_host_key *revoked = known_hosts_revocation(trust->files[i], key);

        if (revoked)
            return error_named(err, ERR_REFUSED, FAIL_HOST_KEY_UNTRUSTED,
                               "the host key is revoked at %s:%u; nothing was sent", revoked->path,
                               revoked->line);
    }
    return 0;
}

bool trust_is_image_key(const struct trust *trust, struct ssh_buf key)
{
    return known_hosts_line_with(trust->images, key);
}

static const struct known_host_key *find_key(const struct known_host_keys *keys, struct ssh_buf key)
{
    FOR_EACH (known, keys)
        if (known_host_key_is(*known, key))
            return *known;
    return NULL;
}

static bool lists_key(const struct strlist *texts, struct ssh_buf key)
{
    char *text = texts->count ? ssh_buf_key_text(key) : NULL;
    bool found = text && strlist_has(texts, text);

    free(text);
    return found;
}

/* Decides about a diskless node whose key is on no record for the node itself. Such a key can at
 * best be that of its image or, if the image has none, one that the node has just made. */
static int check_starting_key(const struct trust *trust, const struct host *host, bool is_known,
                              struct ssh_buf key, struct error *err)
{
    struct known_host_keys of_image = { 0 };
    bool fits, image_has_keys;
    char *shown;

    if (host->diskless->image)
        known_hosts_find(trust->images, host->diskless->image, &of_image);
    image_has_keys = of_image.count;
    fits = !image_has_keys || find_key(&of_image, key);
    free(of_image.items);
    if ((!is_known && !trust->strict) ||
        (fits && (host->is_booting || (image_has_keys && trust->trusts_addresses))))
        return 0;
    shown = ssh_buf_key_fingerprint(key);
    if (fits)
        error_named(
            err, ERR_REFUSED, FAIL_BOOT_UNHEARD,
            "the host key has changed: %s shows SHA256:%s, which is not the key of the last "
            "boot that railyard serve has seen; nothing was sent",
            host->address, shown);
    else
        error_named(
            err, ERR_REFUSED, FAIL_IMAGE_KEY_CHANGED,
            "the host key has changed: %s shows SHA256:%s, not the key of its image; nothing was "
            "sent. If the image has a new key, run prepare-image on it; otherwise check the ip of "
            "%s",
            host->address, shown, host->name);
    free(shown);
    return -1;
}

int trust_check(const struct trust *trust, const struct host *host,
                const struct known_host_keys *expected, struct ssh_buf key,
                struct key_verdict *verdict, struct error *err)
{
    const struct diskless_keys *diskless =
        host->diskless ? host->diskless : &(struct diskless_keys){ 0 };
    const struct known_host_key *known = find_key(expected, key);
    bool has_booted = diskless->given.count || diskless->shown.count;
    bool proves_nothing = trust_is_image_key(trust, key) || lists_key(&diskless->revoked, key);
    bool was_shown = lists_key(&diskless->shown, key);
    /* The user's ssh may have learned a key that a host showed before it was proven. */
    bool known_counts =
        known && !was_shown &&
        (!diskless->is_diskless || !has_booted || text_equal(known->path, trust->paths[OWN_FILE]));
    bool was_given = lists_key(&diskless->given, key);

    *verdict = (struct key_verdict){ trust->trusts_addresses ? PROOF_ADDRESS : PROOF_NONE };
    if (trust_check_revocation(trust, key, err) < 0)
        return -1;
    if (known)
        debug_log("%s: the host key is known at %s:%u", host->name, known->path, known->line);
    else if (was_given || was_shown)
        debug_log("%s: the host key is known from a diskless boot", host->name);
    if (!proves_nothing && (was_given || known_counts))
        verdict->proof = PROOF_HOST_KEY;
    if (known || was_given || was_shown)
        return 0;
    if (diskless->is_diskless)
        return check_starting_key(trust, host, expected->count || has_booted, key, err);
    if (expected->count || trust->strict)
        return refuse(trust, host, expected, key, err);
    if (proves_nothing)
        return 0;
    debug_log("%s: the host key is new, and goes into %s after the login", host->name,
              trust->paths[OWN_FILE]);
    *verdict = (struct key_verdict){ PROOF_HOST_KEY, .is_new = true };
    return 0;
}

/* Appends the whole line or nothing, first adding a newline if an editor left none at the end.
 * Returns 0, or a negative number on failure. */
static int append_line(int fd, const char *line)
{
    char last = '\n';
    off_t size;

    size = lseek(fd, 0, SEEK_END);
    if (size < 0 || (size > 0 && pread(fd, &last, 1, size - 1) < 0))
        return -1;
    if ((last == '\n' || file_write_all(fd, "\n", 1) == 0) &&
        file_write_all(fd, line, strlen(line)) == 0)
        return 0;
    return ftruncate(fd, size) < 0 ? -2 : -1;
}

int trust_remember(const struct trust *trust, const struct host *host, struct ssh_buf key,
                   struct error *err)
{
    const char *path = trust->paths[OWN_FILE];
    char *name = with_port(host->name, port_of(trust, host)), *text = ssh_buf_key_text(key);
    char *line = xasprintf("%s %s\n", name, text);
    int fd = -1, result = 0;

    /* The name and the key type become fields of a line, so they must not contain characters
     * that have a meaning in known_hosts. */
    if (strpbrk(host->name, "*?!,|#@" TEXT_BLANKS) ||
        strspn(text, TEXT_LETTERS TEXT_DIGITS "-") != ssh_buf_key_type(key).length) {
        result = error_set(err, ERR_INPUT, "the name or its key cannot be written to %s", path);
    } else {
        fd = known_hosts_lock(path, O_RDWR | O_CREAT | O_APPEND);
        if (fd < 0 || append_line(fd, line) < 0)
            result = error_errno(err, "cannot record the new host key in %s", path);
    }
    if (fd >= 0 && close(fd) < 0 && result == 0)
        result = error_errno(err, "cannot record the new host key in %s", path);
    if (result == 0) /* A second connection in this run must see the same key. */
        known_hosts_add(trust->files[OWN_FILE], line);
    free(name);
    free(text);
    free(line);
    return result;
}

bool trust_has_remembered(const struct trust *trust, const struct host *host, struct ssh_buf key)
{
    struct known_host_keys keys = { 0 };
    bool has;

    find_name(trust->files[OWN_FILE], host->name, port_of(trust, host), &keys);
    has = find_key(&keys, key);
    free(keys.items);
    return has;
}
