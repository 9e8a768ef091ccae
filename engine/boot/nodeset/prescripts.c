#include "engine/boot/nodeset/prescripts.h"

#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/subprocess.h"
#include "common/text.h"
#include "common/wire/job.h"
#include "db/cluster/cluster.h"
#include "engine/install_dir.h"

/* Linux limits one environment variable to 128 KiB. */
enum { MOST_AT_ONCE = 256, LONGEST_NODE_LIST = 120000 };

/* Adds the scripts in a value such as "a,b", or "osimage:a,b|boot:c" for certain actions only. */
static void add_scripts(struct strlist *scripts, const char *value, const char *action)
{
    size_t length = strcspn(action, "=");
    struct strlist parts = { 0 };

    strlist_split(&parts, value, "|");
    FOR_EACH (part, &parts) {
        size_t label = strspn(*part, TEXT_LETTERS);

        if ((*part)[label] != ':')
            strlist_split(scripts, *part, ",");
        else if (label == length && strncmp(*part, action, length) == 0)
            strlist_split(scripts, *part + label + 1, ",");
    }
    strlist_free(&parts);
}

/* Splits an entry into the script's full path and its arguments. */
static void words_of(const struct prescripts *prescripts, const char *entry, struct strlist *words)
{
    size_t length = strcspn(entry, " \t");

    strlist_addf(words, "%s/%.*s", prescripts->dir, (int)length, entry);
    strlist_split(words, entry + length, " \t");
}

static int check_list(const struct prescripts *prescripts, const char *list, struct error *err)
{
    struct strlist entries = { 0 };
    int result = 0;

    strlist_split(&entries, list, ",");
    FOR_EACH (entry, &entries) {
        struct strlist words = { 0 };

        words_of(prescripts, *entry, &words);
        if (result == 0 && access(words.items[0], X_OK) < 0)
            result = error_errno(err, "prescripts-%s: cannot run %s", prescripts->column,
                                 words.items[0]);
        strlist_free(&words);
    }
    strlist_free(&entries);
    return result;
}

int prescripts_read(struct db *db, const struct strlist *nodes, const char *column,
                    const char *action, struct prescripts *prescripts, struct error *err)
{
    struct field field = field_named("prescripts", column);
    const struct row *defaults = db_enabled_row(db, field.table, DEFAULTS_NAME);
    int result = 0;

    *prescripts =
        (struct prescripts){ xasprintf("%s/prescripts", site_install_dir(db)), column, action };
    for (size_t i = 0; result == 0 && i < nodes->count; i++) {
        struct strlist scripts = { 0 };
        struct object node;
        struct value own;

        object_open(&node, db, TYPE_NODE, nodes->items[i]);
        own = object_field(&node, field);
        if (own.fault)
            result =
                error_set(err, ERR_INPUT, "%s: prescripts-%s: %s", node.name, column, own.fault);
        add_scripts(&scripts, defaults ? row_cell(defaults, column) : NULL, action);
        add_scripts(&scripts, own.text, action);
        if (scripts.count)
            node_buckets_add(&prescripts->lists, pool_take(&node.pool, strlist_join(&scripts, ",")),
                             node.name);
        strlist_free(&scripts);
        object_close(&node);
    }
    for (const struct node_bucket *list = prescripts->lists; list; list = list->hh.next)
        if (result == 0)
            result = check_list(prescripts, list->key, err);
    return result < 0 ? -1 : db_status(db, err);
}

/* Returns a script's MAX_INSTANCE setting, or 0. A script that contains "#xCAT setting:
 * MAX_INSTANCE=4" is run once per node, four at a time. */
static size_t instances_of(const char *path)
{
    static const char mark[] = "#xCAT setting:", key[] = "MAX_INSTANCE=";
    struct buffer content = { 0 };
    struct error too_long;
    const char *found = NULL;
    unsigned long count = 0;

    if (file_read(path, 1 << 20, &content, &too_long) == 0)
        found = strstr(buffer_text(&content), mark);
    if (found) {
        found += strlen(mark) + strspn(found + strlen(mark), " \t");
        count = text_starts_with(found, key) ? strtoul(found + strlen(key), NULL, 10) : 0;
    }
    buffer_free(&content);
    return count < MOST_AT_ONCE ? count : MOST_AT_ONCE;
}

struct invocation {
    const struct prescripts *prescripts;
    void (*say)(const char *line);
    struct strlist words;
    int worst; /* the highest exit code so far */
};

static int start(const struct invocation *invocation, const char *nodes, struct subprocess *child,
                 struct error *err)
{
    const char **argv = subprocess_argv(&invocation->words);
    struct pairs variables = { 0 };
    const struct subprocess_options options = {
        .argv = argv,
        .variables = &variables,
        .seconds = JOB_DEFAULT_TIME_LIMIT,
    };
    int result;

    pairs_set(&variables, "NODES", nodes);
    pairs_set(&variables, "ACTION", invocation->prescripts->action);
    result = subprocess_start(child, &options, err);
    pairs_free(&variables);
    free(argv);
    return result;
}

static int finish(struct invocation *invocation, struct subprocess *child, struct error *err)
{
    struct strlist lines = { 0 };
    struct buffer output = { 0 };
    int code = subprocess_wait(child, &output, NULL, err);

    strlist_split(&lines, buffer_text(&output), "\n");
    if (code > 0)
        strlist_addf(&lines, "exited with code %d", code);
    FOR_EACH (line, &lines) {
        char *labelled = xasprintf("%s: %s", basename(invocation->words.items[0]), *line);

        invocation->say(labelled);
        free(labelled);
    }
    invocation->worst = code > invocation->worst ? code : invocation->worst;
    strlist_free(&lines);
    buffer_free(&output);
    return code < 0 ? -1 : 0;
}

static void split_node_list(const struct strlist *nodes, bool singly, struct strlist *shares)
{
    struct buffer share = { 0 };

    FOR_EACH (node, nodes) {
        if (share.length && (singly || share.length > LONGEST_NODE_LIST))
            strlist_add_owned(shares, buffer_take(&share));
        buffer_printf(&share, "%s%s", share.length ? "," : "", *node);
    }
    strlist_add_owned(shares, buffer_take(&share));
}

static int invoke(struct invocation *invocation, const struct strlist *nodes, struct error *err)
{
    size_t instances = instances_of(invocation->words.items[0]), started = 0, ended = 0;
    size_t at_once = instances ? instances : 1;
    struct subprocess children[MOST_AT_ONCE];
    struct strlist shares = { 0 };
    int result = 0;

    split_node_list(nodes, instances, &shares);
    while (ended < started || (result == 0 && started < shares.count)) {
        if (result < 0 || started == shares.count || started - ended == at_once)
            result |= finish(invocation, &children[ended++ % at_once], err);
        else if ((result = start(invocation, shares.items[started], &children[started % at_once],
                                 err)) == 0)
            started++;
    }
    strlist_free(&shares);
    return result;
}

int prescripts_run(const struct prescripts *prescripts, void (*say)(const char *line),
                   struct error *err)
{
    struct invocation invocation = { prescripts, say };
    int result = 0;

    for (const struct node_bucket *list = prescripts->lists; list; list = list->hh.next) {
        char *range = noderange_fold(&list->nodes);
        struct strlist entries = { 0 };

        strlist_split(&entries, list->key, ",");
        for (size_t i = 0; result == 0 && invocation.worst < 2 && i < entries.count; i++) {
            char *line = xasprintf("Running %s script %s for nodes %s.", prescripts->column,
                                   entries.items[i], range);

            say(line);
            free(line);
            words_of(prescripts, entries.items[i], &invocation.words);
            result = invoke(&invocation, &list->nodes, err);
            strlist_free(&invocation.words);
        }
        strlist_free(&entries);
        free(range);
    }
    if (result == 0 && invocation.worst)
        return error_set(err, ERR_SYSTEM, "a script of prescripts-%s failed", prescripts->column);
    return result;
}

void prescripts_free(struct prescripts *prescripts)
{
    free(prescripts->dir);
    node_buckets_free(&prescripts->lists);
    *prescripts = (struct prescripts){ 0 };
}
