/* hashed_names.c - uses the low-level SHA-1 calls instead of HMAC(), because a hash state that
 * can be copied halves the work and needs no allocation. */
#define OPENSSL_API_COMPAT 0x10100000L

#include "engine/ssh/hostkeys/hashed_names.h"

#include <openssl/sha.h>

#include "common/base64.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/text.h"

#define UNKNOWN "?"

enum { CHEAP_LINES = 256 };

struct hashed_line {
    char *field;
    const struct known_host_key *key;
    SHA_CTX inner, outer; /* These are HMAC's two hash states after absorbing the salt. */
    unsigned char digest[SHA_DIGEST_LENGTH];
    const char *name;              /* This is NULL until a name has matched. */
    struct hashed_line *duplicate; /* This is the next line with the same field. */
    bool is_old; /* The line is known to match no name that has "was_tried" set. */
    UT_hash_handle hh;
};

struct name {
    char *text;
    struct known_host_keys keys;
    /* The name was looked up in an earlier run, or in this run, respectively. */
    bool was_tried, is_asked;
    UT_hash_handle hh;
};

struct unmatched {
    struct hashed_line **items;
    size_t count;
};

/* A group of the lines that have the same key, or the same key type, in file order. */
struct line_group {
    struct unmatched lines;
    size_t last_match;
    UT_hash_handle hh;
};

struct hashed_names {
    struct hashed_line *lines;
    struct line_group *by_key, *by_type;
    struct name *names;
    struct unmatched old, fresh;
    char *hints;
    bool has_learnt;
};

struct hashed_names *hashed_names_create(void)
{
    return xcalloc(1, sizeof(struct hashed_names));
}

static void start_hash(SHA_CTX *hash, const struct buffer *salt, unsigned char mask)
{
    unsigned char block[SHA_CBLOCK];

    for (size_t i = 0; i < sizeof(block); i++)
        block[i] = (i < salt->length ? (unsigned char)salt->data[i] : 0) ^ mask;
    if (!SHA1_Init(hash) || !SHA1_Update(hash, block, sizeof(block)))
        out_of_memory();
}

static bool matches(const struct hashed_line *line, const char *name, size_t length)
{
    SHA_CTX inner = line->inner, outer = line->outer;
    unsigned char digest[SHA_DIGEST_LENGTH];

    if (!SHA1_Update(&inner, name, length) || !SHA1_Final(digest, &inner) ||
        !SHA1_Update(&outer, digest, sizeof(digest)) || !SHA1_Final(digest, &outer))
        out_of_memory();
    return memcmp(digest, line->digest, sizeof(digest)) == 0;
}

static struct hashed_line *line_with(const struct hashed_names *names, const char *field)
{
    struct hashed_line *line;

    HASH_FIND_STR(names->lines, field, line);
    return line;
}

static void add_to_group(struct line_group **hash, struct ssh_buf what, struct hashed_line *line)
{
    struct line_group *group;

    if (!what.length)
        return;
    HASH_FIND(hh, *hash, what.bytes, what.length, group);
    if (!group) {
        group = xcalloc(1, sizeof(*group));
        HASH_ADD_KEYPTR(hh, *hash, what.bytes, what.length, group);
    }
    *APPEND(&group->lines) = line;
}

static void free_groups(struct line_group **hash)
{
    struct line_group *group = *hash;

    HASH_CLEAR(hh, *hash);
    for (struct line_group *later; group; group = later) {
        later = group->hh.next;
        free(group->lines.items);
        free(group);
    }
}

static void add_line(struct hashed_names *names, struct hashed_line *line)
{
    struct hashed_line *first = line_with(names, line->field);

    add_to_group(&names->by_key, ssh_buf_of(&line->key->key), line);
    add_to_group(&names->by_type, ssh_buf_key_type(ssh_buf_of(&line->key->key)), line);

    if (first) {
        line->duplicate = first->duplicate;
        first->duplicate = line;
        return;
    }
    HASH_ADD_KEYPTR(hh, names->lines, line->field, strlen(line->field), line);
    *APPEND(&names->fresh) = line;
}

void hashed_names_add(struct hashed_names *names, const char *field,
                      const struct known_host_key *key)
{
    struct buffer salt = { 0 }, digest = { 0 };
    struct strlist parts = { 0 };

    strlist_split(&parts, field, "|");
    if (parts.count == 3 && strcmp(parts.items[0], "1") == 0 &&
        base64_decode(parts.items[1], &salt) && base64_decode(parts.items[2], &digest) &&
        salt.length <= SHA_CBLOCK && digest.length == SHA_DIGEST_LENGTH) {
        struct hashed_line *line = xcalloc(1, sizeof(*line));

        line->field = xstrdup(field);
        line->key = key;
        start_hash(&line->inner, &salt, 0x36);
        start_hash(&line->outer, &salt, 0x5c);
        memcpy(line->digest, digest.data, digest.length);
        add_line(names, line);
    }
    strlist_free(&parts);
    buffer_free(&salt);
    buffer_free(&digest);
}

static struct name *name_for(struct hashed_names *names, const char *text)
{
    struct name *name;

    HASH_FIND_STR(names->names, text, name);
    if (!name) {
        name = xcalloc(1, sizeof(*name));
        name->text = xstrdup(text);
        HASH_ADD_KEYPTR(hh, names->names, name->text, strlen(name->text), name);
    }
    return name;
}

static void claim(struct hashed_line *line, struct name *name)
{
    for (line->name = name->text; line; line = line->duplicate)
        *APPEND(&name->keys) = line->key;
}

static void take_hint(struct hashed_names *names, const char *field, const char *name)
{
    struct hashed_line *line = line_with(names, field);

    if (text_equal(field, UNKNOWN))
        name_for(names, name)->was_tried = true;
    else if (line && text_equal(name, UNKNOWN))
        line->is_old = true;
    else if (line && !line->name && matches(line, name, strlen(name)))
        claim(line, name_for(names, name));
}

/* Each line of the hints file holds a hashed field, a space and the name that matches it.
 * UNKNOWN as the name marks an unmatched line, and UNKNOWN as the field marks a name that was
 * tried. No name so marked matches any line so marked. */
void hashed_names_use_hints(struct hashed_names *names, const char *path)
{
    struct unmatched all = names->fresh;
    struct strlist words = { 0 };
    struct buffer text = { 0 };
    struct error ignored;

    if (!names->lines)
        return;
    names->hints = xstrdup(path);
    if (file_read(path, FILE_INPUT_LIMIT, &text, &ignored) == 0)
        strlist_split(&words, buffer_text(&text), " \n");
    for (size_t i = 0; i + 1 < words.count; i += 2)
        take_hint(names, words.items[i], words.items[i + 1]);
    names->fresh = (struct unmatched){ 0 };
    FOR_EACH (line, &all) {
        struct unmatched *list = (*line)->is_old ? &names->old : &names->fresh;

        if (!(*line)->name)
            *APPEND(list) = *line;
    }
    free(all.items);
    strlist_free(&words);
    buffer_free(&text);
}

/* Moves the lines that match the name from "lines" to the name. Returns true if any matched. */
static bool search(struct unmatched *lines, struct name *name)
{
    size_t length = strlen(name->text), count = lines->count;

    lines->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (matches(lines->items[i], name->text, length))
            claim(lines->items[i], name);
        else
            lines->items[lines->count++] = lines->items[i];
    }
    return lines->count < count;
}

void hashed_names_find(struct hashed_names *names, const char *text, struct known_host_keys *keys)
{
    struct name *name;

    if (!names->lines)
        return;
    name = name_for(names, text);
    if (!name->was_tried && !name->is_asked && names->old.count) {
        (void)search(&names->old, name);
        names->has_learnt = true;
    }
    if (search(&names->fresh, name))
        names->has_learnt = true;
    name->is_asked = true;
    FOR_EACH (key, &name->keys)
        *APPEND(keys) = *key;
}

bool hashed_names_are_costly(struct hashed_names *names, const char *text)
{
    const struct name *name;

    HASH_FIND_STR(names->names, text, name);
    return names->fresh.count +
               (name && (name->was_tried || name->is_asked) ? 0 : names->old.count) >
           CHEAP_LINES;
}

void hashed_names_usual_keys(struct hashed_names *names, struct known_host_keys *keys)
{
    size_t most = 0;

    for (const struct line_group *type = names->by_type; type; type = type->hh.next)
        most = type->lines.count > most ? type->lines.count : most;
    for (const struct line_group *type = names->by_type; type; type = type->hh.next)
        if (2 * type->lines.count >= most)
            *APPEND(keys) = type->lines.items[0]->key;
}

/* Under xCAT all nodes share one key, so the group may be large. Its lines are usually in the
 * order in which nodes are contacted, so the search spreads outwards from the last match. */
const struct known_host_key *hashed_names_find_key(struct hashed_names *names, const char *text,
                                                   struct ssh_buf key)
{
    size_t length = strlen(text);
    struct line_group *group;

    HASH_FIND(hh, names->by_key, key.bytes, key.length, group);
    for (size_t step = 0, count = group ? group->lines.count : 0; step < count; step++) {
        size_t at = (group->last_match + (step % 2 ? (step + 1) / 2 : count - step / 2)) % count;

        if (matches(group->lines.items[at], text, length)) {
            group->last_match = at;
            return group->lines.items[at]->key;
        }
    }
    return NULL;
}

/* Returns true if the hints should be rebuilt from this run. Only this run's names were tried
 * against the fresh lines, so recording those lines as tried means forgetting all other names. */
static bool should_rebuild_hints(const struct hashed_names *names)
{
    size_t asked = 0;

    for (const struct name *name = names->names; name; name = name->hh.next)
        asked += name->is_asked;
    return asked * (names->old.count + names->fresh.count) >
           HASH_COUNT(names->names) * names->old.count;
}

static void save_hints(const struct hashed_names *names)
{
    bool renews = should_rebuild_hints(names);
    struct buffer text = { 0 };
    struct error ignored;

    if (!renews && !names->has_learnt)
        return;
    for (const struct hashed_line *line = names->lines; line; line = line->hh.next)
        if (line->name || line->is_old || renews)
            buffer_printf(&text, "%s %s\n", line->field, line->name ? line->name : UNKNOWN);
    for (const struct name *name = names->names; name; name = name->hh.next)
        if ((renews || names->old.count) && (name->is_asked || (name->was_tried && !renews)) &&
            !strpbrk(name->text, " \n"))
            buffer_printf(&text, UNKNOWN " %s\n", name->text);
    (void)file_replace(names->hints, buffer_text(&text), text.length, 0600, &ignored);
    buffer_free(&text);
}

void hashed_names_free(struct hashed_names *names)
{
    struct hashed_line *first = names->lines;
    struct name *name = names->names;

    if (names->hints)
        save_hints(names);
    free_groups(&names->by_key);
    free_groups(&names->by_type);
    HASH_CLEAR(hh, names->lines);
    HASH_CLEAR(hh, names->names);
    for (struct hashed_line *later; first; first = later) {
        later = first->hh.next;
        for (struct hashed_line *line = first, *duplicate; line; line = duplicate) {
            duplicate = line->duplicate;
            free(line->field);
            free(line);
        }
    }
    for (struct name *later; name; name = later) {
        later = name->hh.next;
        free(name->text);
        free(name->keys.items);
        free(name);
    }
    free(names->old.items);
    free(names->fresh.items);
    free(names->hints);
    free(names);
}
