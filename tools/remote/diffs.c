#include "tools/remote/diffs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base64.h"
#include "common/content/digest.h"
#include "common/fd_path.h"
#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "common/wire/diff.h"
#include "db/noderange/noderange.h"
#include "engine/node_buckets.h"
#include "tools/output/terminal.h"
#include "tools/remote/fold.h"

#define DIFF_FAILED "failed"

enum { HELD_BYTES = 64 << 20, DIFF_SECONDS = 5, LONGEST_IDENTITY = 64 };

struct diffs {
    bool for_json;
    struct node_diffs {
        size_t files, bytes;
        json_t *list;
    } * nodes;
    size_t count, held;
    /* The key is the digests of two versions, and the example is their hunks or NULL. */
    struct node_bucket *compared;
    struct node_bucket *texts; /* The key is what to print, and the example is the path. */
};

struct file_change {
    char *path;
    const char *from, *to, *omitted, *hunks;
};

static const struct {
    const char *name, *text;
} reasons[] = {
    { DIFF_UNREADABLE, "it cannot be read" },
    { DIFF_PRIVATE, "others may not read it" },
    { DIFF_BINARY, "it is binary" },
    { DIFF_LARGE, "it is larger than 1 MiB" },
    { DIFF_OVER_LIMIT, "the diffs before it have reached the limit" },
    { DIFF_MORE_FILES, "only 200 files of a node are compared" },
    { DIFF_FAILED, "diff has failed or taken too long" },
};

/* An unknown name gives the first reason. */
static size_t reason_of(const char *name)
{
    size_t i = ARRAY_LENGTH(reasons) - 1;

    while (i && !text_equal(reasons[i].name, name))
        i--;
    return i;
}

int diffs_check_program(struct error *err)
{
    const struct subprocess_options options = { .argv =
                                                    (const char *[]){ "diff", "--version", NULL },
                                                .seconds = 30 };

    if (subprocess_run(&options, NULL, err) < 0)
        return error_prefix(err, "--diff needs diff, from the package diffutils");
    return 0;
}

struct diffs *diffs_create(size_t nodes, bool for_json)
{
    struct diffs *diffs = xmalloc(sizeof(*diffs));

    *diffs = (struct diffs){ .for_json = for_json,
                             .nodes = xcalloc(nodes, sizeof(*diffs->nodes)),
                             .count = nodes };
    return diffs;
}

/* Returns the hunks, which the caller frees, or NULL if diff has failed. */
static char *run_diff(const struct buffer versions[2])
{
    int fds[2] = { memfd_create("old", 0), memfd_create("new", 0) };
    struct buffer output = { 0 };
    const char *first = NULL;
    bool is_ready = true;
    const struct fd_path names[2] = { fd_path(fds[0]), fd_path(fds[1]) };
    char *hunks = NULL;
    const struct subprocess_options options = {
        .argv = (const char *[]){ "diff", "-a", "-u", names[0].text, names[1].text, NULL },
        .empty_environment = true,
        .errors = { .kind = SUBPROCESS_NULL },
        .seconds = DIFF_SECONDS,
    };
    struct error shown_as_failed;
    int status;

    for (int i = 0; i < 2; i++)
        is_ready = is_ready && fds[i] >= 0 &&
                   file_write_all(fds[i], versions[i].data, versions[i].length) == 0;
    status = is_ready ? subprocess_run(&options, &output, &shown_as_failed) : -1;
    if (status == 1)
        first = strstr(buffer_text(&output), "\n@@");
    if (status == 0 || first)
        hunks = xstrdup(first ? first + 1 : "");
    file_close(&fds[0]);
    file_close(&fds[1]);
    buffer_free(&output);
    return hunks;
}

/* Most nodes send the same two versions, which are compared only once. */
static const char *hunks_of(struct diffs *diffs, const struct buffer versions[2])
{
    char *key = xasprintf("%s%s", digest_of_text(buffer_text(&versions[0])).text,
                          digest_of_text(buffer_text(&versions[1])).text);
    struct node_bucket *bucket;

    HASH_FIND_STR(diffs->compared, key, bucket);
    if (!bucket && diffs->held < HELD_BYTES) {
        bucket = node_buckets_add(&diffs->compared, key, "");
        bucket->example = run_diff(versions);
        diffs->held += sizeof(*bucket) + (bucket->example ? strlen(bucket->example) : 0);
    }
    free(key);
    return bucket ? bucket->example : NULL;
}

static bool read_version(const json_t *details, const char *key, struct buffer *content)
{
    const char *encoded = json_string_at(details, key);

    return encoded && base64_decode(encoded, content) && content->length <= DIFF_LARGEST_FILE &&
           strlen(buffer_text(content)) == content->length;
}

static void compare(struct diffs *diffs, struct node_diffs *node, const json_t *details,
                    struct file_change *change)
{
    struct buffer versions[2] = { { 0 } };

    if (!read_version(details, "old", &versions[0]) ||
        !read_version(details, "new", &versions[1])) {
        change->omitted = DIFF_UNREADABLE;
    } else if ((node->bytes += versions[0].length + versions[1].length) > DIFF_NODE_BYTES) {
        change->omitted = DIFF_OVER_LIMIT;
    } else if (!(change->hunks = hunks_of(diffs, versions))) {
        change->omitted = diffs->held < HELD_BYTES ? DIFF_FAILED : DIFF_OVER_LIMIT;
        /* Every node waits for diff, so one node may use up its time only once. */
        if (diffs->held < HELD_BYTES)
            node->bytes = DIFF_NODE_BYTES;
    }
    buffer_free(&versions[0]);
    buffer_free(&versions[1]);
}

static const char *identity_at(const json_t *details, const char *key)
{
    const char *text = json_string_at(details, key);

    return text && (strlen(text) > LONGEST_IDENTITY ||
                    text[strspn(text, TEXT_LETTERS TEXT_DIGITS ": ")])
               ? "?"
               : text;
}

static void add_unified(struct buffer *text, const struct file_change *change)
{
    buffer_add_text(text, "--- ");
    terminal_add_escaped(text, change->from ? change->path : "/dev/null");
    buffer_add_text(text, "\n+++ ");
    terminal_add_escaped(text, change->to ? change->path : "/dev/null");
    buffer_printf(text, "\n%s", change->hunks);
}

static void keep_text(struct diffs *diffs, const char *node, const struct file_change *change)
{
    struct buffer text = { 0 };
    struct node_bucket *bucket;

    if (change->from && change->to && !text_equal(change->from, change->to)) {
        terminal_add_escaped(&text, change->path);
        buffer_printf(&text, ": owner and mode: %s -> %s\n", change->from, change->to);
    }
    if (change->hunks) {
        add_unified(&text, change);
    } else if (change->omitted) {
        terminal_add_escaped(&text, *change->path ? change->path : "other files");
        buffer_printf(&text, ": not shown, since %s\n", reasons[reason_of(change->omitted)].text);
    }
    HASH_FIND_STR(diffs->texts, buffer_text(&text), bucket);
    if (!bucket && change->hunks && diffs->held >= HELD_BYTES) {
        keep_text(diffs, node,
                  &(struct file_change){ .path = change->path, .omitted = DIFF_OVER_LIMIT });
    } else if (text.length) {
        bucket = node_buckets_add(&diffs->texts, text.data, node);
        if (!bucket->example) {
            bucket->example = xstrdup(change->path);
            diffs->held += text.length;
        }
    }
    buffer_free(&text);
}

static void keep_json(struct node_diffs *node, const struct file_change *change)
{
    json_t *object = json_must(json_object());
    struct buffer text = { 0 };

    if (change->hunks)
        add_unified(&text, change);
    json_put_if_set(object, "path", *change->path ? change->path : NULL);
    json_put_if_set(object, "from", change->from);
    json_put_if_set(object, "to", change->to);
    json_put_if_set(object, "diff", text.data);
    json_put_if_set(object, "omitted",
                    change->omitted ? reasons[reason_of(change->omitted)].name : NULL);
    node->list = node->list ? node->list : json_must(json_array());
    json_push(node->list, object);
    buffer_free(&text);
}

void diffs_take(struct diffs *diffs, size_t node, const char *name, const struct event *event)
{
    struct node_diffs *own = &diffs->nodes[node];
    struct file_change change = { .path = json_to_text(json_object_get(event->details, "path")),
                                  .from = identity_at(event->details, "from"),
                                  .to = identity_at(event->details, "to"),
                                  .omitted = json_string_at(event->details, "omitted") };

    if (change.path && strlen(change.path) < PATH_MAX && own->files++ <= DIFF_NODE_FILES) {
        if (own->files > DIFF_NODE_FILES) {
            *change.path = '\0';
            change = (struct file_change){ .path = change.path, .omitted = DIFF_MORE_FILES };
        }
        if (!change.omitted && json_object_get(event->details, "new"))
            compare(diffs, own, event->details, &change);
        if (diffs->for_json)
            keep_json(own, &change);
        else
            keep_text(diffs, name, &change);
    }
    free(change.path);
}

json_t *diffs_add_to_json(struct diffs *diffs, size_t node, json_t *object)
{
    if (diffs) {
        json_put(object, "diffs", diffs->nodes[node].list ? diffs->nodes[node].list : json_array());
        diffs->nodes[node].list = NULL;
    }
    return object;
}

static int compare_paths(const struct node_bucket *a, const struct node_bucket *b)
{
    return strcmp(a->example, b->example);
}

/* On a terminal, standard output itself sanitizes what it is given. */
static void print_texts(struct diffs *diffs)
{
    char *last = NULL;

    node_buckets_sort_by_name(&diffs->texts);
    HASH_SORT(diffs->texts, compare_paths);
    for (struct node_bucket *bucket = diffs->texts; bucket; bucket = bucket->hh.next) {
        char *range;

        strlist_sort_unique(&bucket->nodes);
        range = noderange_fold(&bucket->nodes);
        if (!text_equal(range, last))
            fold_print_heading(range, bucket->nodes.count, NULL);
        fputs(bucket->key, stdout);
        free(last);
        last = range;
    }
    free(last);
}

void diffs_finish(struct diffs *diffs)
{
    if (!diffs)
        return;
    print_texts(diffs);
    for (size_t i = 0; i < diffs->count; i++)
        json_decref(diffs->nodes[i].list);
    node_buckets_free(&diffs->compared);
    node_buckets_free(&diffs->texts);
    free(diffs->nodes);
    free(diffs);
}
