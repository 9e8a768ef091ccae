#include "engine/boot/nodeset/prescripts.h"

#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "common/wire/job.h"
#include "db/cluster/cluster.h"
#include "engine/install_dir.h"
#include "engine/run/schedule.h"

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

/* This bounds the output that waits for an earlier instance to end. */
enum { MOST_HELD_BYTES = 16 << 20 };

/* This is one run of a script, for some of its nodes. */
struct instance {
    struct buffer output;
    int code;
    bool has_ended;
};

struct invocation {
    const struct prescripts *prescripts;
    void (*say)(const char *line);
    int worst; /* This is the highest exit code so far. */

    /* The rest describes the current script. */
    struct strlist words;
    struct strlist shares; /* These are the values of NODES, one for each instance. */
    struct instance *instances;
    size_t printed, held_bytes;
    struct error failure; /* Once an instance could not start or was killed, no other starts. */
};

static int prepare(void *context, size_t index, struct node_task *task, struct error *err)
{
    const struct invocation *invocation = context;
    const char *nodes = invocation->shares.items[index];

    task->job.node = xstrndup(nodes, strcspn(nodes, ","));
    if (invocation->failure.kind)
        return error_named(err, ERR_REFUSED, FAIL_NOT_STARTED, "an earlier instance failed");
    task->job.time_limit = JOB_DEFAULT_TIME_LIMIT;
    job_add_script(&task->job, basename(invocation->words.items[0]), PART_SCRIPTS);
    FOR_EACH (word, &invocation->words)
        strlist_add(&task->local.argv, *word);
    pairs_set(&task->local.variables, "NODES", nodes);
    pairs_set(&task->local.variables, "ACTION", invocation->prescripts->action);
    task->local.collects_output = true;
    return 0;
}

static void on_event(void *context, size_t index, const struct report *report,
                     const struct event *event)
{
    struct instance *instance = &((struct invocation *)context)->instances[index];

    (void)report;
    if (event->kind == EVENT_OUTPUT)
        buffer_add(&instance->output, event->bytes, event->length);
    else if (event->kind == EVENT_FINISH)
        instance->code = event->code;
}

/* Prints what the instance holds and empties it, so that a second call prints nothing. */
static void print_instance(const struct invocation *invocation, struct instance *instance)
{
    struct strlist lines = { 0 };

    strlist_split(&lines, buffer_text(&instance->output), "\n");
    if (instance->code)
        strlist_addf(&lines, "exited with code %d", instance->code);
    FOR_EACH (line, &lines) {
        char *labelled = xasprintf("%s: %s", basename(invocation->words.items[0]), *line);

        invocation->say(labelled);
        free(labelled);
    }
    strlist_free(&lines);
    buffer_free(&instance->output);
    instance->code = 0;
}

/* Output is printed in the order of the nodes, whichever instance ends first, unless too much would
 * have to be held for that. */
static void on_end(void *context, size_t index, const struct report *report)
{
    struct invocation *invocation = context;
    struct instance *instances = invocation->instances;

    instances[index].has_ended = true;
    if (instances[index].code > invocation->worst)
        invocation->worst = instances[index].code;
    if (report->cut_short && !invocation->failure.kind)
        error_format(&invocation->failure, ERR_SYSTEM, "%s", report->cause);
    if (invocation->held_bytes + instances[index].output.length > MOST_HELD_BYTES)
        print_instance(invocation, &instances[index]);
    invocation->held_bytes += instances[index].output.length;
    while (invocation->printed < invocation->shares.count &&
           instances[invocation->printed].has_ended) {
        invocation->held_bytes -= instances[invocation->printed].output.length;
        print_instance(invocation, &instances[invocation->printed++]);
    }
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
    static const struct schedule_handlers handlers = {
        .prepare = prepare,
        .event = on_event,
        .ended = on_end,
    };
    /* Without a state directory, the local transport keeps the output in memory. */
    static const struct settings no_settings;
    size_t at_once = instances_of(invocation->words.items[0]);
    struct schedule schedule = {
        .transport = &local_transport,
        .policy = rollout_policy_unpaced(at_once ? at_once : 1),
        .handlers = &handlers,
        .context = invocation,
    };
    int result;

    split_node_list(nodes, at_once, &invocation->shares);
    schedule.count = invocation->shares.count;
    invocation->instances = xcalloc(schedule.count, sizeof(*invocation->instances));
    invocation->printed = 0;
    result = schedule_run(&no_settings, &schedule, err);
    free(invocation->instances);
    strlist_free(&invocation->shares);
    if (result < 0 || !invocation->failure.kind)
        return result;
    *err = invocation->failure;
    return -1;
}

int prescripts_run(const struct prescripts *prescripts, void (*say)(const char *line),
                   struct error *err)
{
    struct invocation invocation = { .prescripts = prescripts, .say = say };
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
