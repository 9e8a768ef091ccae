#include "engine/drain/slurm_nodes.h"

#include <string.h>

#include "common/subprocess.h"
#include "common/text.h"

enum { COMMAND_SECONDS = 60, NAMES_AT_ONCE = 400 };

static int run_command(const char *const *argv, struct buffer *output, struct error *err)
{
    /* The user's own settings must neither hide jobs nor change the format of times. */
    static const char *const filters[] = { "SQUEUE_ACCOUNT",   "SQUEUE_LICENSES", "SQUEUE_NAMES",
                                           "SQUEUE_PARTITION", "SQUEUE_QOS",      "SQUEUE_USERS" };
    struct strlist words = { 0 };
    struct subprocess_options options = { .name = argv[0],
                                          .seconds = COMMAND_SECONDS,
                                          .own_group = true };
    const char **vector;
    int result;

    strlist_add(&words, "env");
    for (size_t i = 0; i < ARRAY_LENGTH(filters); i++)
        strlist_addf(&words, "-u%s", filters[i]);
    strlist_add(&words, "SLURM_TIME_FORMAT=%s");
    for (; *argv; argv++)
        strlist_add(&words, *argv);
    options.argv = vector = subprocess_argv(&words);
    result = subprocess_check(&options, output, err);
    free(vector);
    strlist_free(&words);
    return result;
}

/* "key" has the form " NAME=". The caller frees the value, which is empty if it is absent. */
static char *value_of(const char *line, const char *key, const char *ends)
{
    const char *start = strstr(line, key);

    start = start ? start + strlen(key) : "";
    return xstrndup(start, strcspn(start, ends));
}

static bool has_word(const struct strlist *words, const char *start)
{
    FOR_EACH (word, words)
        if (text_starts_with(*word, start))
            return true;
    return false;
}

/* Slurm appends the user and the time in brackets. */
static char *reason_in(const char *line)
{
    char *text = value_of(line, " Reason=", "["), *reason = text_trimmed(text, strlen(text));

    free(text);
    return reason;
}

/* Before Slurm 21.08, an asterisk stands for NOT_RESPONDING, and MIXED may be left out. */
static bool parse_node(const char *line, struct slurm_node *node)
{
    char *state = value_of(line, " State=", " "), *allocated = value_of(line, " CPUAlloc=", " ");
    bool is_whole = *state && *allocated;
    struct strlist flags = { 0 };

    strlist_split(&flags, state, "+");
    *node = (struct slurm_node){
        .name = value_of(line, "NodeName=", " "),
        .host_name = value_of(line, " NodeHostName=", " "),
        .reason = reason_in(line),
        .slurmd_started = value_of(line, " SlurmdStartTime=", " "),
        .is_drained = has_word(&flags, "DRAIN"),
        .is_down = has_word(&flags, "DOWN") || has_word(&flags, "FAIL"),
        .responds = !has_word(&flags, "NOT_RESPONDING") && !strchr(state, '*'),
        /* Slurm reboots such a node as soon as it is idle, which must not be during our work. */
        .has_jobs = has_word(&flags, "REBOOT") || has_word(&flags, "ALLOCATED") ||
                    has_word(&flags, "MIXED") || has_word(&flags, "COMPLETING") ||
                    !text_equal(allocated, "0"),
    };
    strlist_free(&flags);
    free(state);
    free(allocated);
    return is_whole;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct slurm_node *)a)->name, ((const struct slurm_node *)b)->name);
}

int slurm_nodes_parse(const char *text, struct slurm_nodes *nodes, struct error *err)
{
    struct strlist lines = { 0 };
    int result = 0;

    strlist_split(&lines, text, "\n");
    FOR_EACH (line, &lines)
        if (text_starts_with(*line, "NodeName=") && !parse_node(*line, APPEND(nodes)))
            result = error_set(err, ERR_PROTOCOL, "scontrol shows no state in '%.100s'", *line);
    if (nodes->count)
        qsort(nodes->items, nodes->count, sizeof(*nodes->items), by_name);
    strlist_free(&lines);
    return result;
}

struct slurm_node *slurm_nodes_find(const struct slurm_nodes *nodes, const char *name)
{
    return nodes->count ? bsearch(&(struct slurm_node){ .name = (char *)name }, nodes->items,
                                  nodes->count, sizeof(*nodes->items), by_name)
                        : NULL;
}

/* Appends to *names, one on a line, the nodes that have a job. */
static int list_nodes_of_jobs(struct buffer *names, struct error *err)
{
    static const char *const squeue[] = {
        "squeue", "--noheader", "--all", "--states=SUSPENDED,STOPPED", "--format=nodes=%N", NULL
    };
    struct strlist lines = { 0 };
    struct buffer jobs = { 0 }, ranges = { 0 };
    int result = run_command(squeue, &jobs, err);

    strlist_split(&lines, buffer_text(&jobs), "\n");
    strlist_sort_unique(&lines);
    FOR_EACH (line, &lines)
        if (text_starts_with(*line, "nodes="))
            buffer_printf(&ranges, "%s,", *line + strlen("nodes="));
    if (result == 0 && ranges.length)
        result =
            run_command((const char *const[]){ "scontrol", "show", "hostnames", ranges.data, NULL },
                        names, err);
    strlist_free(&lines);
    buffer_free(&jobs);
    buffer_free(&ranges);
    return result;
}

/* A node whose jobs are all suspended looks idle. They are listed before and after the nodes are,
 * since a job may be suspended or resumed in between. */
int slurm_nodes_read(struct slurm_nodes *nodes, struct error *err)
{
    static const char *const scontrol[] = {
        "scontrol", "--all", "--oneliner", "show", "nodes", NULL
    };
    struct buffer text = { 0 }, suspended = { 0 };
    struct strlist names = { 0 };
    int result = list_nodes_of_jobs(&suspended, err) < 0 || run_command(scontrol, &text, err) < 0 ||
                         list_nodes_of_jobs(&suspended, err) < 0
                     ? -1
                     : slurm_nodes_parse(buffer_text(&text), nodes, err);

    strlist_split(&names, buffer_text(&suspended), "\n");
    FOR_EACH (name, &names) {
        struct slurm_node *node = slurm_nodes_find(nodes, *name);

        if (node)
            node->has_jobs = true;
    }
    strlist_free(&names);
    buffer_free(&suspended);
    buffer_free(&text);
    return result;
}

void slurm_nodes_free(struct slurm_nodes *nodes)
{
    FOR_EACH (node, nodes) {
        free(node->name);
        free(node->host_name);
        free(node->reason);
        free(node->slurmd_started);
    }
    free(nodes->items);
    *nodes = (struct slurm_nodes){ 0 };
}

int slurm_nodes_update(const struct strlist *names, const char *reason, struct error *err)
{
    char *why = reason ? xasprintf("Reason=%s", reason) : NULL;
    int result = 0;

    for (size_t at = 0; at < names->count; at += NAMES_AT_ONCE) {
        struct strlist some = { names->items + at, names->count - at < NAMES_AT_ONCE
                                                       ? names->count - at
                                                       : NAMES_AT_ONCE };
        char *list = strlist_join(&some, ","), *which = xasprintf("NodeName=%s", list);

        if (run_command((const char *const[]){ "scontrol", "update", which,
                                               why ? "State=DRAIN" : "State=RESUME", why, NULL },
                        NULL, err) < 0)
            result = -1;
        free(list);
        free(which);
    }
    free(why);
    return result;
}
