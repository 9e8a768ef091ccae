#include "engine/hosts/hostsfile.h"

#include <libgen.h>
#include <unistd.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/text.h"

#define FIRST_LINE "127.0.0.1 localhost\n"

struct entry_key {
    size_t entry;
    UT_hash_handle hh;
};

struct merge {
    const struct host_entries *entries;
    enum hosts_action action;
    struct entry_key *by_address, *by_name;
    bool *written;
    struct pool pool;
    struct buffer out, *preview;
};

static struct entry_key *find_key(struct entry_key *hash, const void *bytes, size_t length)
{
    struct entry_key *key;

    HASH_FIND(hh, hash, bytes, length, key);
    return key;
}

static void add_key(struct merge *merge, struct entry_key **hash, const void *bytes, size_t length,
                    size_t entry)
{
    struct entry_key *key = pool_alloc(&merge->pool, sizeof(*key));

    key->entry = entry;
    HASH_ADD_KEYPTR(hh, *hash, bytes, length, key);
}

static void index_entries(struct merge *merge)
{
    for (size_t i = 0; i < merge->entries->count; i++) {
        const struct host_entry *entry = &merge->entries->items[i];
        size_t length = strlen(entry->short_name);

        /* A BMC may be both a node and one of its host's otherinterfaces. */
        if (entry->address.version &&
            find_key(merge->by_address, &entry->address, sizeof(entry->address)))
            merge->written[i] = true;
        else
            add_key(merge, &merge->by_address, &entry->address, sizeof(entry->address), i);
        if (entry->address.version == 6 || find_key(merge->by_name, entry->short_name, length))
            continue;
        add_key(merge, &merge->by_name, entry->short_name, length, i);
        if (entry->long_name)
            add_key(merge, &merge->by_name, entry->long_name, strlen(entry->long_name), i);
    }
}

/* Finds the entry for a line such as "n1.old.domain n1", which makehosts -l wrote under an earlier
 * domain. The short name must follow, or the line could be for another site's n1. */
static const struct entry_key *owner_by_short_name(const struct merge *merge, const char *name)
{
    size_t length = strcspn(name, ".#" TEXT_BLANKS);
    const char *next = name + strcspn(name, "#" TEXT_BLANKS);

    next += strspn(next, " \t");
    if (strcspn(next, "#" TEXT_BLANKS) != length || strncmp(name, next, length) != 0)
        return NULL;
    return find_key(merge->by_name, name, length);
}

static bool has_name(const char *names, const struct host_entry *entry)
{
    char *text = xstrndup(names, strcspn(names, "#\n"));
    struct strlist words = { 0 };
    bool has;

    strlist_split(&words, text, TEXT_BLANKS);
    has = strlist_has(&words, entry->short_name) ||
          (entry->long_name && strlist_has(&words, entry->long_name));
    strlist_free(&words);
    free(text);
    return has;
}

/* Returns the entry that has the line's address or, for IPv4, its first name; otherwise NULL. An
 * address that another host has too counts only together with the entry's name. */
static const struct entry_key *owner_of(const struct merge *merge, const char *line)
{
    const char *word = line + strspn(line, " \t");
    size_t length = strcspn(word, "#" TEXT_BLANKS);
    const char *name = word + length + strspn(word + length, " \t");
    const struct entry_key *key;
    struct address address;
    struct address_text text;
    struct error not_an_entry;

    if (length >= sizeof(text.text) || text_starts_with(name, "localhost"))
        return NULL;
    memcpy(text.text, word, length);
    text.text[length] = '\0';
    if (address_parse(text.text, &address, &not_an_entry) < 0)
        return NULL;
    key = find_key(merge->by_address, &address, sizeof(address));
    if (key && merge->entries->items[key->entry].shares_address &&
        !has_name(name, &merge->entries->items[key->entry]))
        key = NULL;
    if (key || address.version == 6)
        return key;
    key = find_key(merge->by_name, name, strcspn(name, "#" TEXT_BLANKS));
    return key ? key : owner_by_short_name(merge, name);
}

static void show(struct merge *merge, char mark, const char *line)
{
    if (merge->preview)
        buffer_printf(merge->preview, "%c%.*s\n", mark, (int)strcspn(line, "\r\n"), line);
}

/* Writes an entry's line to the output and returns that line. Returns NULL if the entry is being
 * removed or has already been written. */
static const char *write_entry(struct merge *merge, size_t index)
{
    const char *line = merge->entries->items[index].line;

    if (merge->action == HOSTS_REMOVE || merge->written[index])
        return NULL;
    merge->written[index] = true;
    buffer_add_text(&merge->out, line);
    buffer_add_char(&merge->out, '\n');
    return line;
}

static void merge_line(struct merge *merge, const char *line, size_t length)
{
    const struct entry_key *owner = owner_of(merge, line);
    const char *new_line;

    if (!owner) {
        buffer_add(&merge->out, line, length);
        buffer_add_char(&merge->out, '\n');
        return;
    }
    new_line = write_entry(merge, owner->entry);
    if (new_line && strlen(new_line) == length && memcmp(new_line, line, length) == 0)
        return;
    show(merge, '-', line);
    if (new_line)
        show(merge, '+', new_line);
}

static void merge_text(struct merge *merge, const char *text)
{
    text = text_skip_bom(text); /* with a BOM, the resolver misses line 1 */
    if (merge->action == HOSTS_START_ANEW) {
        buffer_add_text(&merge->out, FIRST_LINE);
        show(merge, '+', FIRST_LINE);
    }
    while (*text) {
        size_t length = strcspn(text, "\n");

        if (merge->action == HOSTS_START_ANEW)
            show(merge, '-', text);
        else
            merge_line(merge, text, length);
        text += length + (text[length] != '\0');
    }
    for (size_t i = 0; i < merge->entries->count; i++)
        if (write_entry(merge, i))
            show(merge, '+', merge->entries->items[i].line);
}

/* Locks the file's directory. The file cannot carry the lock, because it is replaced by a
 * rename. */
static int lock_dir(const char *path, struct error *err)
{
    char *copy = xstrdup(path);
    int fd = file_lock_dir(dirname(copy), err);

    free(copy);
    return fd;
}

static int read_old(const char *path, enum hosts_action action, struct buffer *old,
                    struct error *err)
{
    const char *text;

    if (file_read(path, FILE_INPUT_LIMIT, old, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    text = buffer_text(old);
    if (action != HOSTS_START_ANEW &&
        (strlen(text) != old->length || (strchr(text, '\r') && !strchr(text, '\n'))))
        return error_set(err, ERR_INPUT,
                         "%s is not a plain text file, so the resolver cannot read it; save it as "
                         "UTF-8 with LF line ends, or write a new one with -n",
                         path);
    return 0;
}

static void merge_free(struct merge *merge)
{
    HASH_CLEAR(hh, merge->by_address);
    HASH_CLEAR(hh, merge->by_name);
    free(merge->written);
    pool_free(&merge->pool);
    buffer_free(&merge->out);
}

int hosts_file_apply(const char *path, const struct host_entries *entries, enum hosts_action action,
                     struct buffer *preview, struct error *err)
{
    struct merge merge = { entries, action, .preview = preview };
    struct buffer old = { 0 };
    int lock = lock_dir(path, err);
    int result = lock < 0 ? -1 : read_old(path, action, &old, err);

    merge.written = xcalloc(entries->count, sizeof(*merge.written));
    if (result == 0) {
        index_entries(&merge);
        merge_text(&merge, buffer_text(&old));
    }
    if (result == 0 && !preview && !text_equal(buffer_text(&old), buffer_text(&merge.out)))
        result = file_replace(path, buffer_text(&merge.out), merge.out.length, 0644, err);
    if (lock >= 0)
        close(lock);
    merge_free(&merge);
    buffer_free(&old);
    return result;
}

/* Returns true if a line's words are equivalent to the wanted line. Order is ignored, since the
 * styles differ in it, and so are extra qualified names, which makehosts -a adds. */
static bool is_equivalent_line(const struct strlist *words, const char *wanted_line)
{
    struct strlist wanted = { 0 };
    bool same = true;

    strlist_split(&wanted, wanted_line, " ");
    FOR_EACH (word, &wanted)
        same = same && strlist_has(words, *word);
    FOR_EACH (word, words)
        same = same && (strchr(*word, '.') || strlist_has(&wanted, *word));
    strlist_free(&wanted);
    return same;
}

int hosts_file_compare(const char *path, bool is_used, const struct host_entries *entries,
                       const struct strlist *former, struct strlist *differing,
                       struct strlist *left, struct error *err)
{
    struct merge merge = { entries, .written = xcalloc(entries->count, sizeof(*merge.written)) };
    struct strlist lines = { 0 };
    struct buffer text = { 0 };
    int result = read_old(path, HOSTS_UPDATE, &text, err);

    index_entries(&merge);
    strlist_split(&lines, text_skip_bom(buffer_text(&text)), "\n");
    FOR_EACH (line, &lines) {
        const struct entry_key *owner = owner_of(&merge, *line);
        struct strlist words = { 0 };

        (*line)[strcspn(*line, "#")] = '\0';
        strlist_split(&words, *line, TEXT_BLANKS);
        if (owner && !is_equivalent_line(&words, entries->items[owner->entry].line))
            strlist_add(differing, entries->items[owner->entry].node);
        else if (owner)
            is_used = true;
        if (owner)
            merge.written[owner->entry] = true;
        for (size_t i = 1; !owner && i < words.count; i++)
            if (strlist_sorted_has(former, words.items[i]))
                strlist_add(left, words.items[i]);
        strlist_free(&words);
    }
    for (size_t i = 0; is_used && i < entries->count; i++)
        if (!merge.written[i])
            strlist_add(differing, entries->items[i].node);
    strlist_sort_unique(differing);
    if (!is_used) {
        strlist_free(differing);
        strlist_free(left);
    }
    merge_free(&merge);
    strlist_free(&lines);
    buffer_free(&text);
    return result;
}
