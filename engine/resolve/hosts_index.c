#include "engine/resolve/hosts_index.h"

#include <netdb.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/text.h"

struct listed {
    char *name;
    struct lookup_result result;
    UT_hash_handle hh;
};

struct hosts_index {
    const char *path;
    struct listed *names;
    struct stat read; /* the file's status when it was last read */
};

struct hosts_index *hosts_index_create(const char *path)
{
    struct hosts_index *index = xcalloc(1, sizeof(*index));

    index->path = path;
    return index;
}

static void forget(struct hosts_index *index)
{
    struct listed *next = index->names;

    HASH_CLEAR(hh, index->names);
    while (next) {
        struct listed *listed = next;

        next = listed->hh.next;
        free(listed->name);
        free(listed);
    }
}

void hosts_index_free(struct hosts_index *index)
{
    if (index)
        forget(index);
    free(index);
}

/* Reads a file's lines in lower case and without comments. An unreadable file gives no lines. */
static void read_lines(const char *path, struct strlist *lines)
{
    struct buffer text = { 0 };
    struct error ignored;

    if (file_read(path, FILE_INPUT_LIMIT, &text, &ignored) == 0)
        strlist_split(lines, buffer_text(&text), "\n");
    FOR_EACH (line, lines)
        text_lower(*line)[strcspn(*line, "#")] = '\0';
    buffer_free(&text);
}

static bool files_come_first(void)
{
    struct strlist lines = { 0 };
    bool first = false;

    read_lines(_PATH_NSSWITCH_CONF, &lines);
    FOR_EACH (line, &lines) {
        struct strlist words = { 0 };

        strlist_split(&words, *line, ":" TEXT_BLANKS);
        if (words.count > 1 && text_equal(words.items[0], "hosts"))
            first =
                text_equal(words.items[1], "files") && (words.count == 2 || *words.items[2] != '[');
        strlist_free(&words);
    }
    strlist_free(&lines);
    return first;
}

static void add_name(struct hosts_index *index, const char *name, const struct address *address)
{
    struct listed *listed;

    HASH_FIND_STR(index->names, name, listed);
    if (!listed) {
        listed = xcalloc(1, sizeof(*listed));
        listed->name = xstrdup(name);
        HASH_ADD_KEYPTR(hh, index->names, listed->name, strlen(listed->name), listed);
    }
    if (listed->result.count < ARRAY_LENGTH(listed->result.addresses))
        listed->result.addresses[listed->result.count++] = *address;
}

static void load(struct hosts_index *index)
{
    struct strlist lines = { 0 };
    struct address address;
    struct error malformed;

    forget(index);
    if (files_come_first())
        read_lines(index->path, &lines);
    FOR_EACH (line, &lines) {
        struct strlist words = { 0 };

        strlist_split(&words, *line, TEXT_BLANKS);
        if (words.count && address_parse(words.items[0], &address, &malformed) == 0)
            for (size_t i = 1; i < words.count; i++)
                add_name(index, words.items[i], &address);
        strlist_free(&words);
    }
    strlist_free(&lines);
}

bool hosts_index_find(struct hosts_index *index, const char *name, struct lookup_result *result)
{
    const struct stat *then = &index->read;
    struct listed *listed;
    struct stat now;
    char *key;

    if (stat(index->path, &now) < 0)
        return false;
    if (now.st_ino != then->st_ino || now.st_size != then->st_size ||
        now.st_ctim.tv_sec != then->st_ctim.tv_sec || now.st_ctim.tv_nsec != then->st_ctim.tv_nsec)
        load(index);
    index->read = now;
    key = text_lower(xstrdup(name));
    HASH_FIND_STR(index->names, key, listed);
    free(key);
    if (listed)
        *result = listed->result;
    return listed;
}
