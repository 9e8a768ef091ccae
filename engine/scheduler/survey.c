#include "engine/scheduler/survey.h"

#include <string.h>
#include <time.h>

#include "common/text.h"
#include "db/cluster.h"
#include "db/store/state.h"
#include "engine/run/fanout_query.h"
#include "engine/scheduler/kube/kube.h"
#include "engine/scheduler/slurm.h"

enum {
    READING_SECONDS = 15, /* also how long another run on the node is waited for */
    FACTS_LIMIT = 16 << 10,
};

const struct scheduler *scheduler_find(const char *name, struct error *err)
{
    static const struct scheduler schedulers[] = { { "slurm", "Slurm", slurm_read },
                                                   { "kubernetes", "Kubernetes", kube_read } };

    for (size_t i = 0; i < ARRAY_LENGTH(schedulers); i++)
        if (text_equal_nocase(schedulers[i].name, name))
            return &schedulers[i];
    error_set(err, ERR_USAGE, "the scheduler is slurm or kubernetes, not '%.100s'", name);
    return NULL;
}

static char *group_of(struct db *db, const char *name)
{
    struct strlist groups = { 0 };
    struct error unreadable;
    struct object node;
    const char *value;
    char *group;

    object_open(&node, db, TYPE_NODE, name);
    if (node_value(&node, "groups", &value, &unreadable) == 0)
        strlist_split(&groups, value, ",");
    object_close(&node);
    strlist_remove(&groups, "all");
    group = xstrdup(groups.count ? groups.items[0] : "all");
    strlist_free(&groups);
    return group;
}

int survey_begin(struct survey *survey, struct db *db, const struct strlist *nodes,
                 struct error *err)
{
    if (nodes->count &&
        targets_read(&survey->targets, db, &(struct node_selector){ .among = nodes }, err) < 0)
        return -1;
    survey->stored = json_must(json_array());
    FOR_EACH (name, &survey->targets.nodes) {
        json_t *hardware = state_get(db, STATE_HARDWARE, *name);

        *APPEND(&survey->machines) = (struct machine){ xstrdup(*name), group_of(db, *name) };
        json_push(survey->stored, hardware ? hardware : json_null());
    }
    return db_status(db, err);
}

/* The scheduler may know a node by its qualified name. That counts only where it is the one such.
 */
static struct machine *find_in_scheduler(const struct machines *known, const char *name)
{
    struct machine *found = machines_find(known, name);
    size_t low = 0, high = known->count;
    char *prefix;

    if (found)
        return found;
    prefix = xasprintf("%s.", name);
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strcmp(known->items[middle].name, prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < known->count && text_starts_with(known->items[low].name, prefix) &&
        !(low + 1 < known->count && text_starts_with(known->items[low + 1].name, prefix)))
        found = &known->items[low];
    free(prefix);
    return found;
}

/* Leaves the scheduler's entry only its name. */
static void take_over(struct machine *ours, struct machine *theirs)
{
    char *their_name = theirs->name;

    theirs->name = ours->name;
    theirs->group = ours->group;
    *ours = *theirs;
    *theirs = (struct machine){ their_name };
}

static int ask_scheduler(struct survey *survey, struct error *err)
{
    struct machines known = { 0 };
    int result = survey->scheduler->read(&known, err);

    for (size_t i = 0; result == 0 && i < survey->machines.count; i++) {
        struct machine *ours = &survey->machines.items[i];
        struct machine *theirs = find_in_scheduler(&known, ours->name);

        if (theirs && theirs->scheduled)
            take_over(ours, theirs);
        else
            machine_hold(ours, PROSPECT_NEVER, "unscheduled", "%s has no such node",
                         survey->scheduler->title);
    }
    amounts_raise(&survey->machines.least, &known.least);
    machines_free(&known);
    return result;
}

struct errand {
    struct survey *survey;
    struct machine *machine;
    json_t *fresh; /* takes the node's hardware, for storing */
};

static void give_up(const struct errand *errand, const char *cause)
{
    errand->survey->unread++;
    machine_hold(errand->machine, PROSPECT_UNREACHABLE, "unreachable", "%s", cause);
}

/* Returns NULL for nonsense. */
static json_t *hardware_in(const struct report *report)
{
    const json_t *details = report->scripts.count ? report->scripts.items[0].details : NULL;
    json_t *hardware = json_deep_copy(json_array_get(json_object_get(details, "subjects"), 0));

    if (json_object_del(hardware, "name") == 0 && json_object_del(hardware, "result") == 0) {
        json_put(hardware, "read_at", json_integer(time(NULL)));
        if (hardware_is_sound(hardware) &&
            json_dumpb(hardware, NULL, 0, JSON_COMPACT) <= FACTS_LIMIT)
            return hardware;
    }
    json_decref(hardware);
    return NULL;
}

static void on_end(void *context, const struct report *report)
{
    const struct errand *errand = context;
    json_t *hardware = report->outcome == OUTCOME_UNCHANGED ? hardware_in(report) : NULL;

    if (hardware) {
        machine_set_hardware(errand->machine, hardware);
        json_put(errand->fresh, errand->machine->name, hardware);
    } else {
        give_up(errand, report->cause ? report->cause : "its answer makes no sense");
    }
}

static void start_errand(struct fanout *fanout, void *errands, size_t index)
{
    struct errand *errand = (struct errand *)errands + index;
    const struct survey *survey = errand->survey;
    struct node_task task;
    struct error err;

    if (targets_init_task(&survey->targets, (size_t)(errand->machine - survey->machines.items),
                          &task, &err) < 0) {
        give_up(errand, err.text);
    } else {
        task.job.mode = JOB_DRY_RUN; /* which keeps it out of the node's log */
        task.job.time_limit = READING_SECONDS;
        job_add_script(&task.job, "inventory", PART_SCRIPTS);
        fanout_start(fanout, &task, errand);
    }
    node_task_free(&task);
}

static bool is_recent(const struct survey *survey, const json_t *hardware)
{
    int64_t age = time(NULL) - json_integer_value(json_object_get(hardware, "read_at"));

    return hardware && age >= 0 && age < survey->max_age;
}

static int store_hardware(const char *state_folder, json_t *by_node, struct error *err)
{
    struct db *db = db_open(state_folder, DB_UPDATE, err);
    const char *node;
    json_t *hardware;
    int result;

    if (!db)
        return -1;
    json_object_foreach (by_node, node, hardware)
        state_set(db, STATE_HARDWARE, node, hardware);
    result = db_commit(db, NULL, err);
    db_close(db);
    return result;
}

static int read_hardware(struct survey *survey, const struct settings *settings, struct error *err)
{
    struct errand *errands = xcalloc(survey->machines.count + 1, sizeof(*errands));
    json_t *fresh = json_must(json_object());
    struct error unstored;
    size_t count = 0;
    int result;

    FOR_EACH (machine, &survey->machines) {
        json_t *stored = json_array_get(survey->stored, (size_t)(machine - survey->machines.items));

        if (hardware_is_sound(stored))
            machine_set_hardware(machine, stored);
        if (!survey->stays_home && !is_recent(survey, machine->hardware))
            errands[count++] = (struct errand){ survey, machine, fresh };
        else if (!machine_has_capacity(machine))
            machine_hold(machine, PROSPECT_UNREACHABLE, "unread",
                         "its hardware has never been read");
    }
    result =
        count ? fanout_query_run(
                    settings, &(struct fanout_query){ count, .ask = start_errand, errands, on_end },
                    &survey->warnings, err)
              : 0;
    if (json_object_size(fresh) && store_hardware(settings->state_folder, fresh, &unstored) < 0)
        strlist_addf(&survey->warnings, "the hardware is not kept: %s", unstored.text);
    json_decref(fresh);
    free(errands);
    return result;
}

int survey_complete(struct survey *survey, const struct settings *settings, struct error *err)
{
    if (survey->scheduler && ask_scheduler(survey, err) < 0)
        return -1;
    return read_hardware(survey, settings, err);
}

void survey_free(struct survey *survey)
{
    targets_free(&survey->targets);
    machines_free(&survey->machines);
    json_decref(survey->stored);
    strlist_free(&survey->warnings);
}
