#include "engine/ssh/hostkeys/known_hosts.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base64.h"
#include "common/file.h"
#include "common/file_label.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/text.h"
#include "engine/ssh/hostkeys/hashed_names.h"

struct known_hosts_entry {
    struct known_host_key known;
    struct strlist patterns; /* This is set only for a line with wildcards or negations. */
};

struct known_hosts_entries {
    struct known_hosts_entry **items;
    size_t count;
};

struct plain_name {
    char *name;
    struct known_host_keys keys;
    UT_hash_handle hh;
};

struct known_hosts {
    char *path;
    unsigned lines;
    struct known_hosts_entries all;
    struct known_hosts_entries searched; /* These lines have patterns, so they cannot be indexed. */
    struct hashed_names *hashed;
    struct known_hosts_entries revoked;
    struct plain_name *plain;
    struct known_hosts *authorities; /* This is NULL until there is one. */
};

static void index_names(struct known_hosts *hosts, const char *field,
                        const struct known_hosts_entry *entry)
{
    struct strlist names = { 0 };

    strlist_split(&names, field, ",");
    FOR_EACH (name, &names) {
        struct plain_name *plain;

        HASH_FIND_STR(hosts->plain, *name, plain);
        if (!plain) {
            plain = xcalloc(1, sizeof(*plain));
            plain->name = xstrdup(*name);
            HASH_ADD_KEYPTR(hh, hosts->plain, plain->name, strlen(plain->name), plain);
        }
        *APPEND(&plain->keys) = &entry->known;
    }
    strlist_free(&names);
}

/* Escapes the patterns for fnmatch(), because OpenSSH treats only * and ? as special. */
static void read_patterns(struct known_hosts_entry *entry, const char *field)
{
    struct buffer escaped = { 0 };

    for (const char *c = field; *c; c++) {
        if (*c == '[' || *c == '\\')
            buffer_add_char(&escaped, '\\');
        buffer_add_char(&escaped, *c);
    }
    strlist_split(&entry->patterns, buffer_text(&escaped), ",");
    buffer_free(&escaped);
}

/* Adds a line whose words are the hosts, the key type and the key. */
static void add_entry(struct known_hosts *hosts, char **words, size_t count, bool revoked)
{
    struct known_hosts_entry *entry = xcalloc(1, sizeof(*entry));

    *APPEND(&hosts->all) = entry;
    entry->known = (struct known_host_key){ .path = hosts->path, .line = hosts->lines };
    if (count < 3 || !base64_decode(words[2], &entry->known.key))
        buffer_free(&entry->known.key);
    if (revoked) {
        *APPEND(&hosts->revoked) = entry;
    } else if (words[0][0] == '|') {
        hashed_names_add(hosts->hashed, words[0], &entry->known);
    } else if (strpbrk(words[0], "*?!")) {
        read_patterns(entry, text_lower(words[0]));
        *APPEND(&hosts->searched) = entry;
    } else {
        index_names(hosts, text_lower(words[0]), entry);
    }
}

static void add_authority(struct known_hosts *hosts, char **words, size_t count)
{
    if (!hosts->authorities)
        hosts->authorities = known_hosts_create(hosts->path);
    hosts->authorities->lines = hosts->lines;
    add_entry(hosts->authorities, words, count, false);
}

const struct known_hosts *known_hosts_authorities(const struct known_hosts *hosts)
{
    return hosts->authorities;
}

void known_hosts_add(struct known_hosts *hosts, const char *line)
{
    struct strlist words = { 0 };

    hosts->lines++;
    strlist_split(&words, line, " \t");
    if (words.count > 1 && text_equal(words.items[0], "@revoked"))
        add_entry(hosts, words.items + 1, words.count - 1, true);
    else if (words.count > 1 && text_equal(words.items[0], "@cert-authority"))
        add_authority(hosts, words.items + 1, words.count - 1);
    else if (words.count && !strchr("#@", words.items[0][0]))
        add_entry(hosts, words.items, words.count, false);
    strlist_free(&words);
}

static int read_lines(struct known_hosts *hosts, struct buffer *content, struct error *err)
{
    char *rest = (char *)text_skip_bom(buffer_text(content));
    if (strlen(buffer_text(content)) != content->length)
        return error_set(err, ERR_INPUT, "%s holds NUL bytes: it is damaged, or not UTF-8",
                         hosts->path);
    while (rest && *rest)
        known_hosts_add(hosts, strsep(&rest, "\n"));
    return 0;
}

struct known_hosts *known_hosts_create(const char *path)
{
    struct known_hosts *hosts = xcalloc(1, sizeof(*hosts));

    hosts->path = xstrdup(path);
    hosts->hashed = hashed_names_create();
    return hosts;
}

struct known_hosts *known_hosts_load(const char *path, struct error *err)
{
    struct known_hosts *hosts = known_hosts_create(path);
    struct buffer content = { 0 };
    if ((file_read(path, FILE_INPUT_LIMIT, &content, err) < 0 && err->kind != ERR_NOT_FOUND) ||
        read_lines(hosts, &content, err) < 0) {
        known_hosts_free(hosts);
        hosts = NULL;
    }
    buffer_free(&content);
    return hosts;
}

int known_hosts_lock(const char *path, int flags)
{
    for (;;) {
        int fd = flags & O_CREAT ? labelled_openat(AT_FDCWD, path, NULL, flags | O_CLOEXEC, 0600)
                                 : open(path, flags | O_CLOEXEC);
        struct stat locked = { 0 };
        bool failed = fd < 0 || flock(fd, LOCK_EX) < 0 || fstat(fd, &locked) < 0;

        if (!failed && locked.st_nlink)
            return fd;
        if (fd >= 0)
            close(fd);
        if (failed)
            return -1;
    }
}

void known_hosts_free(struct known_hosts *hosts)
{
    struct plain_name *plain;

    if (!hosts)
        return;
    known_hosts_free(hosts->authorities);
    plain = hosts->plain;
    HASH_CLEAR(hh, hosts->plain);
    while (plain) {
        struct plain_name *next = plain->hh.next;

        free(plain->name);
        free(plain->keys.items);
        free(plain);
        plain = next;
    }
    hashed_names_free(hosts->hashed); /* Free this first, because it points into the entries. */
    FOR_EACH (entry, &hosts->all) {
        buffer_free(&(*entry)->known.key);
        strlist_free(&(*entry)->patterns);
        free(*entry);
    }
    free(hosts->all.items);
    free(hosts->searched.items);
    free(hosts->revoked.items);
    free(hosts->path);
    free(hosts);
}

void known_hosts_use_hints(struct known_hosts *hosts, const char *path)
{
    hashed_names_use_hints(hosts->hashed, path);
}

static bool patterns_match(const struct known_hosts_entry *entry, const char *host)
{
    bool matched = false;

    FOR_EACH (pattern, &entry->patterns) {
        bool negated = **pattern == '!';

        if (fnmatch(*pattern + negated, host, 0) != 0)
            continue;
        if (negated)
            return false;
        matched = true;
    }
    return matched;
}

static void find_unhashed(const struct known_hosts *hosts, const char *name,
                          struct known_host_keys *keys)
{
    struct plain_name *plain;

    HASH_FIND_STR(hosts->plain, name, plain);
    if (plain)
        FOR_EACH (key, &plain->keys)
            *APPEND(keys) = *key;
    FOR_EACH (entry, &hosts->searched)
        if (patterns_match(*entry, name))
            *APPEND(keys) = &(*entry)->known;
}

void known_hosts_find(const struct known_hosts *hosts, const char *host,
                      struct known_host_keys *keys)
{
    char *name = text_lower(xstrdup(host));

    find_unhashed(hosts, name, keys);
    hashed_names_find(hosts->hashed, name, keys);
    free(name);
}

bool known_hosts_are_costly(const struct known_hosts *hosts, const char *host,
                            struct known_host_keys *usual)
{
    char *name = text_lower(xstrdup(host));
    bool costly = hashed_names_are_costly(hosts->hashed, name);
    size_t before = usual->count;

    if (costly)
        find_unhashed(hosts, name, usual);
    if (costly && usual->count == before)
        hashed_names_usual_keys(hosts->hashed, usual);
    free(name);
    return costly;
}

const struct known_host_key *known_hosts_find_key(const struct known_hosts *hosts, const char *host,
                                                  struct ssh_buf key)
{
    char *name = text_lower(xstrdup(host));
    const struct known_host_key *found = NULL;
    struct known_host_keys unhashed = { 0 };

    find_unhashed(hosts, name, &unhashed);
    FOR_EACH (known, &unhashed)
        found = known_host_key_is(*known, key) ? *known : found;
    found = found ? found : hashed_names_find_key(hosts->hashed, name, key);
    free(unhashed.items);
    free(name);
    return found;
}

bool known_host_key_is(const struct known_host_key *known, struct ssh_buf key)
{
    return key.length && known->key.length == key.length &&
           memcmp(known->key.data, key.bytes, key.length) == 0;
}

static const struct known_host_key *entry_with(const struct known_hosts_entries *entries,
                                               struct ssh_buf key)
{
    FOR_EACH (entry, entries)
        if (known_host_key_is(&(*entry)->known, key))
            return &(*entry)->known;
    return NULL;
}

const struct known_host_key *known_hosts_line_with(const struct known_hosts *hosts,
                                                   struct ssh_buf key)
{
    return entry_with(&hosts->all, key);
}

const struct known_host_key *known_hosts_revocation(const struct known_hosts *hosts,
                                                    struct ssh_buf key)
{
    return entry_with(&hosts->revoked, key);
}
