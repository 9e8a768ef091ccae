#include "tools/scheduler/options.h"

#include <string.h>
#include <time.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/objects/condition.h"
#include "tools/scheduler/totals.h"

const struct flag scheduler_flags[] = {
    { FLAG_SCHEDULER, "scheduler", "slurm|kubernetes",
      "ask this scheduler what is in use or unavailable" },
    { 'w', "where", "CONDITION", "select nodes: os==alma9, 'free_gpus>=4', state==drained" },
    { FLAG_MAX_AGE, "max-age", "SECONDS", "reuse hardware data that is at most this old" },
    { FLAG_CACHED, "cached", NULL, "use only stored hardware data; contact no node" },
    { 0 },
};

enum metric_kind {
    METRIC_CAPACITY,
    METRIC_USED,
    METRIC_FREE,
    METRIC_RAILS,
    METRIC_RATE,
    METRIC_STATE
};
enum { BELOW = 1, EQUAL = 2, ABOVE = 4 };

static const struct metric {
    const char *name, *resource;
    enum metric_kind kind;
} metrics[] = {
    { "cpus", RESOURCE_CPU, METRIC_CAPACITY },
    { "used_cpus", RESOURCE_CPU, METRIC_USED },
    { "free_cpus", RESOURCE_CPU, METRIC_FREE },
    { "memory", RESOURCE_MEMORY, METRIC_CAPACITY },
    { "used_memory", RESOURCE_MEMORY, METRIC_USED },
    { "free_memory", RESOURCE_MEMORY, METRIC_FREE },
    { "gpus", RESOURCE_GPU, METRIC_CAPACITY },
    { "used_gpus", RESOURCE_GPU, METRIC_USED },
    { "free_gpus", RESOURCE_GPU, METRIC_FREE },
    { "rails", "rails", METRIC_RAILS },
    { "rate", "rate", METRIC_RATE },
    { "state", NULL, METRIC_STATE },
};

static const struct {
    const char *symbol;
    unsigned accepts;
} operators[] = {
    { "==", EQUAL },         { "!=", BELOW | ABOVE }, { "<=", BELOW | EQUAL },
    { ">=", ABOVE | EQUAL }, { "<", BELOW },          { ">", ABOVE },
};

static const char *const state_names[] = {
    "ready",     "unreachable", "unread",     "unscheduled", "cordoned", "tainted",
    "not-ready", "down",        "drained",    "failing",     "invalid",  "maintenance",
    "reserved",  "rebooting",   "completing", "blocked",     "future",
};

struct filters {
    struct filter {
        const struct metric *metric;
        unsigned accepts;
        int64_t value;
        const char *state;
    } * items;
    size_t count;
};

static int read_operand(struct filter *filter, const char *operand, struct error *err)
{
    if (filter->metric->kind != METRIC_STATE)
        return amount_parse(filter->metric->resource, operand, &filter->value, err);
    if (filter->accepts != EQUAL && filter->accepts != (BELOW | ABOVE))
        return error_set(err, ERR_USAGE, "use == or !=");
    for (size_t i = 0; i < ARRAY_LENGTH(state_names); i++)
        if (text_equal_nocase(operand, state_names[i]))
            filter->state = state_names[i];
    return filter->state ? 0
                         : error_set(err, ERR_USAGE,
                                     "there is no such state; railyard-resources(1) lists them");
}

static int read_filter(struct filter *filter, const char *rest, const struct inventory *inventory,
                       struct error *err)
{
    if (!inventory->scheduler &&
        (filter->metric->kind == METRIC_USED || filter->metric->kind == METRIC_FREE))
        return error_set(
            err, ERR_USAGE,
            "this condition needs --scheduler, because only a scheduler knows what is in use");
    for (size_t i = 0; i < ARRAY_LENGTH(operators); i++) {
        if (text_starts_with(rest, operators[i].symbol)) {
            const char *start = rest + strlen(operators[i].symbol);
            char *operand = text_trimmed(start, strlen(start));
            int result;

            filter->accepts = operators[i].accepts;
            result = read_operand(filter, operand, err);
            free(operand);
            return result;
        }
    }
    return error_set(err, ERR_USAGE,
                     "use ==, !=, <, <=, > or >=, and quote the condition for the shell");
}

/* Parses one -w condition. If it does not name a metric, it is a condition on a node attribute, as
 * in lsdef. */
static int read_condition(const char *text, const struct inventory *inventory,
                          struct filters *filters, struct conditions *conditions, struct error *err)
{
    size_t length = strcspn(text, "=!<>");
    char *subject = text_trimmed(text, length);
    const struct metric *metric = NULL;
    struct filter *filter;

    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++)
        metric = text_equal(subject, metrics[i].name) ? &metrics[i] : metric;
    free(subject);
    if (!metric)
        return conditions_add_attribute(conditions, TYPE_NODE, text, err);
    filter = APPEND(filters);
    filter->metric = metric;
    return read_filter(filter, text + length, inventory, err) < 0
               ? error_prefix(err, "-w %.100s", text)
               : 0;
}

/* Returns the value of a metric for a machine, or -1 if it is not known. */
static int64_t metric_of(const struct machine *machine, const struct metric *metric)
{
    struct totals all = totals_of(machine);

    for (size_t i = 0; i < TOTAL_KINDS; i++)
        if (text_equal(total_kinds[i].resource, metric->resource))
            return metric->kind == METRIC_CAPACITY ? all.usages[i].capacity
                   : metric->kind == METRIC_USED   ? all.usages[i].used
                                                   : all.usages[i].free;
    return all.rails.ports < 0            ? -1
           : metric->kind == METRIC_RAILS ? all.rails.active
                                          : (int64_t)all.rails.slowest;
}

static bool passes(const struct machine *machine, const struct filter *filter)
{
    bool is_in_state = !machine->blockers.count && text_equal(filter->state, "ready");
    int64_t value;

    if (filter->state) {
        FOR_EACH (blocker, &machine->blockers)
            is_in_state = is_in_state || text_equal(blocker->state, filter->state);
        return is_in_state == (filter->accepts == EQUAL);
    }
    value = metric_of(machine, filter->metric);
    return value >= 0 && filter->accepts & (value < filter->value   ? BELOW
                                            : value > filter->value ? ABOVE
                                                                    : EQUAL);
}

static void narrow(struct machines *machines, const struct filters *filters)
{
    size_t kept = 0;

    FOR_EACH (machine, machines) {
        bool wanted = true;

        FOR_EACH (filter, filters)
            wanted = wanted && passes(machine, filter);
        if (wanted)
            machines->items[kept++] = *machine;
        else
            machine_free(machine);
    }
    machines->count = kept;
}

static int read_sources(const struct arguments *arguments, struct inventory *inventory,
                        struct error *err)
{
    const char *scheduler = flag_value(arguments, FLAG_SCHEDULER);
    unsigned long seconds = 0;

    inventory->cached_only = flag_given(arguments, FLAG_CACHED);
    if (flag_given(arguments, FLAG_MAX_AGE) && inventory->cached_only)
        return error_set(err, ERR_USAGE, "--cached and --max-age cannot be used together");
    if (flag_number(arguments, FLAG_MAX_AGE, "--max-age", 0, INT32_MAX, &seconds, err) < 0)
        return -1;
    inventory->max_age = (int64_t)seconds;
    inventory->scheduler = scheduler ? scheduler_find(scheduler, err) : NULL;
    return scheduler && !inventory->scheduler ? -1 : 0;
}

static int choose_nodes(struct command *command, struct inventory *inventory,
                        struct filters *filters, struct error *err)
{
    struct conditions conditions = { 0 };
    struct strlist nodes = { 0 };
    int result = 0;

    FOR_EACH (flag, &command->arguments.flags)
        if (result == 0 && flag->key == 'w')
            result = read_condition(flag->value, inventory, filters, &conditions, err);
    if (result == 0)
        result = command_nodes(command, &nodes, err);
    if (result == 0 && !command->arguments.words.count)
        result = noderange_drop_excluded(command->db, &nodes, err);
    if (result == 0)
        result = conditions_filter(&conditions, command->db, TYPE_NODE, &nodes, err);
    if (result == 0)
        result = inventory_begin(inventory, command->db, &nodes, err);
    conditions_free(&conditions);
    strlist_free(&nodes);
    return result;
}

int scheduler_query(struct command *command, struct inventory *inventory, struct error *err)
{
    struct filters filters = { 0 };
    int result = read_sources(&command->arguments, inventory, err);

    if (result == 0)
        result = choose_nodes(command, inventory, &filters, err);
    command_close(command);
    if (result == 0)
        result = inventory_complete(inventory, command->settings, err);
    FOR_EACH (warning, &inventory->warnings)
        command_say(command, "warning: %s", *warning);
    if (result == 0) {
        machines_compare(&inventory->machines);
        narrow(&inventory->machines, &filters);
    }
    free(filters.items);
    return result;
}

int64_t hardware_age(const struct machine *machine)
{
    int64_t age = time(NULL) - json_integer_value(json_object_get(machine->hardware, "read_at"));

    return !machine->hardware ? -1 : age < 0 ? 0 : age;
}
