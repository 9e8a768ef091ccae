#include "engine/ssh/openssh/hints.h"

#include <string.h>

#include "common/debug.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/strlist.h"
#include "common/text.h"

#define P256_MARK " p256"

struct node_hint {
    char *node;
    enum openssh_hint hint;
    bool is_changed;
    UT_hash_handle hh;
};

struct openssh_hints {
    char *path; /* Each line has a node's name, and perhaps P256_MARK. */
    struct node_hint *nodes;
    bool is_changed;
};

static struct node_hint *find(const struct openssh_hints *hints, const char *node)
{
    struct node_hint *entry;

    HASH_FIND_STR(hints->nodes, node, entry);
    return entry;
}

static struct node_hint *find_or_add(struct openssh_hints *hints, const char *node)
{
    struct node_hint *entry = find(hints, node);

    if (!entry) {
        entry = xcalloc(1, sizeof(*entry));
        entry->node = xstrdup(node);
        HASH_ADD_KEYPTR(hh, hints->nodes, entry->node, strlen(entry->node), entry);
    }
    return entry;
}

/* Takes the file's hint for every node whose hint has not been changed here. */
static void read_file(struct openssh_hints *hints)
{
    struct buffer text = { 0 };
    struct strlist lines = { 0 };
    struct error no_hints;

    for (struct node_hint *entry = hints->nodes; entry; entry = entry->hh.next)
        entry->hint = entry->is_changed ? entry->hint : HINT_NONE;
    if (file_read(hints->path, FILE_INPUT_LIMIT, &text, &no_hints) == 0)
        strlist_split(&lines, buffer_text(&text), "\n");
    FOR_EACH (line, &lines) {
        bool has_p256 = text_ends_with(*line, P256_MARK);
        struct node_hint *entry;

        (*line)[strcspn(*line, " ")] = '\0';
        entry = find_or_add(hints, *line);
        if (!entry->is_changed)
            entry->hint = has_p256 ? HINT_OPENSSH_P256 : HINT_OPENSSH;
    }
    strlist_free(&lines);
    buffer_free(&text);
}

struct openssh_hints *openssh_hints_load(const char *state_dir)
{
    struct openssh_hints *hints = xcalloc(1, sizeof(*hints));

    hints->path = xasprintf("%s/openssh-hints", state_dir);
    read_file(hints);
    return hints;
}

enum openssh_hint openssh_hints_get(const struct openssh_hints *hints, const char *node)
{
    const struct node_hint *entry = find(hints, node);

    return entry ? entry->hint : HINT_NONE;
}

void openssh_hints_set(struct openssh_hints *hints, const char *node, enum openssh_hint hint)
{
    struct node_hint *entry;

    if (openssh_hints_get(hints, node) == hint)
        return;
    entry = find_or_add(hints, node);
    entry->hint = hint;
    entry->is_changed = hints->is_changed = true;
}

void openssh_hints_save(struct openssh_hints *hints)
{
    struct buffer text = { 0 };
    struct error err;

    if (!hints->is_changed)
        return;
    read_file(hints);
    for (struct node_hint *entry = hints->nodes; entry; entry = entry->hh.next) {
        if (entry->hint != HINT_NONE)
            buffer_printf(&text, "%s%s\n", entry->node,
                          entry->hint == HINT_OPENSSH_P256 ? P256_MARK : "");
        entry->is_changed = false;
    }
    hints->is_changed = false;
    if (file_update(hints->path, &text, 0600, &err) < 0)
        debug_log("%s", err.text);
    buffer_free(&text);
}

void openssh_hints_free(struct openssh_hints *hints)
{
    struct node_hint *next;

    if (!hints)
        return;
    openssh_hints_save(hints);
    next = hints->nodes;
    HASH_CLEAR(hh, hints->nodes);
    while (next) {
        struct node_hint *entry = next;

        next = entry->hh.next;
        free(entry->node);
        free(entry);
    }
    free(hints->path);
    free(hints);
}
