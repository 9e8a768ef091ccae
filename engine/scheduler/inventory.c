#include "engine/scheduler/inventory.h"

#include <string.h>
#include <time.h>

#include "common/text.h"
#include "db/cluster/cluster.h"
#include "db/store/state.h"
#include "engine/run/schedule.h"
#include "engine/scheduler/kube.h"
#include "engine/scheduler/slurm.h"

enum {
    READING_SECONDS = 15, /* also limits the wait for another run on the node */
    FACTS_LIMIT = 16 << 10,
};

const struct scheduler *scheduler_find(const char *name, struct error *err)
{
    static const struct scheduler schedulers[] = { { "slurm", "Slurm", slurm_read },
                                                   { "kubernetes", "Kubernetes", kube_read } };

    for (size_t i = 0; i < ARRAY_LENGTH(schedulers); i++)
        if (text_equal_nocase(schedulers[i].name, name))
            return &schedulers[i];
    error_set(err, ERR_USAGE, "the scheduler must be slurm or kubernetes, not '%.100s'", name);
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

int inventory_begin(struct inventory *inventory, struct db *db, const struct strlist *nodes,
                    struct error *err)
{
    if (nodes->count &&
        targets_read(&inventory->targets, db, &(struct node_selector){ .among = nodes }, err) < 0)
        return -1;
    inventory->stored = json_must(json_array());
    FOR_EACH (name, &inventory->targets.nodes) {
        json_t *hardware = state_get(db, STATE_HARDWARE, *name);

        *APPEND(&inventory->machines) = (struct machine){ xstrdup(*name), group_of(db, *name) };
        json_push(inventory->stored, hardware ? hardware : json_null());
    }
    return db_status(db, err);
}

/* Finds a node among the scheduler's machines. The scheduler may know it by a qualified name, which
 * is accepted only if exactly one such name matches. */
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

/* Moves the scheduler's data into our machine. The scheduler's entry keeps only its name. */
static void take_over(struct machine *ours, struct machine *theirs)
{
    char *their_name = theirs->name;

    theirs->name = ours->name;
    theirs->group = ours->group;
    *ours = *theirs;
    *theirs = (struct machine){ their_name };
}

static int ask_scheduler(struct inventory *inventory, struct error *err)
{
    struct machines known = { 0 };
    int result = inventory->scheduler->read(&known, err);

    for (size_t i = 0; result == 0 && i < inventory->machines.count; i++) {
        struct machine *ours = &inventory->machines.items[i];
        struct machine *theirs = find_in_scheduler(&known, ours->name);

        if (theirs && theirs->scheduled)
            take_over(ours, theirs);
        else
            machine_add_blocker(ours, AVAILABILITY_NEVER, "unscheduled", "%s has no such node",
                                inventory->scheduler->title);
    }
    resources_raise(&inventory->machines.least, &known.least);
    machines_free(&known);
    return result;
}

struct hardware_query {
    struct inventory *inventory;
    struct machine *machine;
    json_t *fresh; /* collects the hardware to be stored, by node */
};

static void mark_unreachable(const struct hardware_query *hardware_query, const char *cause)
{
    hardware_query->inventory->unread++;
    machine_add_blocker(hardware_query->machine, AVAILABILITY_UNREACHABLE, "unreachable", "%s",
                        cause);
}

/* Returns the hardware in a node's report as a new reference, or NULL if it is malformed. */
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

static void on_end(void *queries, size_t index, const struct report *report)
{
    const struct hardware_query *hardware_query = (struct hardware_query *)queries + index;
    json_t *hardware = report->outcome == OUTCOME_UNCHANGED ? hardware_in(report) : NULL;

    if (hardware) {
        machine_set_hardware(hardware_query->machine, hardware);
        json_put(hardware_query->fresh, hardware_query->machine->name, hardware);
    } else {
        mark_unreachable(hardware_query,
                         report->cause ? report->cause : "its answer cannot be understood");
    }
}

static int prepare_query(void *queries, size_t index, struct node_task *task, struct error *err)
{
    const struct hardware_query *hardware_query = (struct hardware_query *)queries + index;
    const struct inventory *inventory = hardware_query->inventory;

    if (targets_init_task(&inventory->targets,
                          (size_t)(hardware_query->machine - inventory->machines.items), task,
                          err) < 0)
        return -1;
    task->job.mode = JOB_DRY_RUN; /* A dry run stays out of the node's log. */
    task->job.time_limit = READING_SECONDS;
    job_add_script(&task->job, "inventory", PART_SCRIPTS);
    return 0;
}

static int ask_nodes(const struct settings *settings, struct hardware_query *queries, size_t count,
                     struct strlist *warnings, struct error *err)
{
    static const struct schedule_handlers handlers = { .prepare = prepare_query, .ended = on_end };
    const struct schedule schedule = {
        .transport = &ssh_agent_transport,
        .count = count,
        .policy = rollout_policy_unpaced((size_t)settings->ssh.fanout),
        .handlers = &handlers,
        .context = queries,
        .warnings = warnings,
    };

    return schedule_run(settings, &schedule, err);
}

static bool is_recent(const struct inventory *inventory, const json_t *hardware)
{
    int64_t age = time(NULL) - json_integer_value(json_object_get(hardware, "read_at"));

    return hardware && age >= 0 && age < inventory->max_age;
}

static int store_hardware(const char *state_dir, json_t *by_node, struct error *err)
{
    struct db *db = db_open(state_dir, DB_UPDATE, err);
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

static int read_hardware(struct inventory *inventory, const struct settings *settings,
                         struct error *err)
{
    struct hardware_query *errands = xcalloc(inventory->machines.count + 1, sizeof(*errands));
    json_t *fresh = json_must(json_object());
    struct error unstored;
    size_t count = 0;
    int result;

    FOR_EACH (machine, &inventory->machines) {
        json_t *stored =
            json_array_get(inventory->stored, (size_t)(machine - inventory->machines.items));

        if (hardware_is_sound(stored))
            machine_set_hardware(machine, stored);
        if (!inventory->cached_only && !is_recent(inventory, machine->hardware))
            errands[count++] = (struct hardware_query){ inventory, machine, fresh };
        else if (!machine_has_capacity(machine))
            machine_add_blocker(machine, AVAILABILITY_UNREACHABLE, "unread",
                                "its hardware has never been read");
    }
    result = count ? ask_nodes(settings, errands, count, &inventory->warnings, err) : 0;
    if (json_object_size(fresh) && store_hardware(settings->state_dir, fresh, &unstored) < 0)
        strlist_addf(&inventory->warnings, "cannot store the hardware that was read: %s",
                     unstored.text);
    json_decref(fresh);
    free(errands);
    return result;
}

int inventory_complete(struct inventory *inventory, const struct settings *settings,
                       struct error *err)
{
    if (inventory->scheduler && ask_scheduler(inventory, err) < 0)
        return -1;
    return read_hardware(inventory, settings, err);
}

void inventory_free(struct inventory *inventory)
{
    targets_free(&inventory->targets);
    machines_free(&inventory->machines);
    json_decref(inventory->stored);
    strlist_free(&inventory->warnings);
}
