#include "engine/job/targets.h"

#include "common/text.h"
#include "db/cluster/cluster.h"
#include "db/store/history.h"
#include "engine/identity/expected_keys.h"

static int choose(struct targets *targets, struct db *db, const struct node_selector *selector,
                  struct error *err)
{
    struct strlist *nodes = &targets->nodes;

    if (!selector->among) {
        if (noderange_expand_sparing(db, selector->range, nodes, &targets->spared, err) < 0)
            return -1;
        return nodes->count ? 0
                            : error_set(err, ERR_NOT_FOUND,
                                        "the noderange '%.200s' contains no node", selector->range);
    }
    FOR_EACH (node, selector->among)
        if (object_exists(db, TYPE_NODE, *node))
            strlist_add(nodes, *node);
    if (!selector->excluded_too && noderange_drop_excluded(db, nodes, err) < 0)
        return -1;
    return nodes->count ? 0
                        : error_set(err, ERR_NOT_FOUND,
                                    "none of the nodes to work on is still defined and outside "
                                    "site.excludenodes");
}

static void read_route(struct targets *targets, size_t index, struct db *db)
{
    struct target *target = &targets->items[index];
    const char *name = targets->nodes.items[index], *address, *service_nodes;
    struct object node;
    struct error fault;

    object_open(&node, db, TYPE_NODE, name);
    if (node_value(&node, "ip", &address, &fault) < 0 ||
        node_value(&node, "servicenode", &service_nodes, &fault) < 0) {
        target->fault = xstrdup(fault.text);
    } else {
        target->address = text_is_set(address) ? xstrdup(address) : NULL;
        target->jumps = service_nodes_find(&targets->service_nodes, db, name, service_nodes);
    }
    expected_keys_read(&node, &target->diskless);
    object_close(&node);
}

static int read_conflicts(struct targets *targets, struct db *db, struct error *err)
{
    struct conflicts conflicts = { 0 };
    int result = cluster_conflicts(db, &targets->nodes, &conflicts, err);
    size_t node = 0;

    FOR_EACH (conflict, &conflicts) {
        while (node + 1 < targets->nodes.count &&
               !text_equal(targets->nodes.items[node], conflict->node))
            node++;
        if (*conflict->nic)
            pairs_set(&targets->items[node].conflicts, conflict->nic, conflict->text);
        else if (!targets->items[node].fault) { /* the other node might answer at that address */
            targets->items[node].fault = xasprintf("its ip %s", conflict->text);
            targets->items[node].shares_address = true;
        }
    }
    conflicts_free(&conflicts);
    return result;
}

int targets_read(struct targets *targets, struct db *db, const struct node_selector *selector,
                 struct error *err)
{
    const char *domain = site_value(db, "domain");

    *targets = (struct targets){ .domain = text_is_set(domain) ? xstrdup(domain) : NULL,
                                 .last_change = history_last_change(db) };
    if (choose(targets, db, selector, err) < 0)
        return -1;
    FOR_EACH (note, db_notes(db))
        strlist_addf(&targets->warnings, "warning: %s", note->text);
    targets->items = xcalloc(targets->nodes.count, sizeof(*targets->items));
    for (size_t i = 0; i < targets->nodes.count; i++)
        read_route(targets, i, db);
    return read_conflicts(targets, db, err) < 0 ? -1 : db_status(db, err);
}

int targets_load(struct targets *targets, const char *state_dir,
                 const struct node_selector *selector, struct error *err)
{
    struct db *db = db_open(state_dir, DB_READ, err);
    int result;

    *targets = (struct targets){ 0 };
    result = db ? targets_read(targets, db, selector, err) : -1;
    db_close(db);
    return result;
}

void targets_free(struct targets *targets)
{
    for (size_t i = 0; targets->items && i < targets->nodes.count; i++) {
        free(targets->items[i].address);
        diskless_keys_free(&targets->items[i].diskless);
        free(targets->items[i].fault);
        pairs_free(&targets->items[i].conflicts);
        free(targets->items[i].ssh_host_name);
        free(targets->items[i].host_key_alias);
    }
    free(targets->items);
    free(targets->domain);
    service_nodes_free(&targets->service_nodes);
    strlist_free(&targets->nodes);
    strlist_free(&targets->warnings);
    strlist_free(&targets->spared);
    *targets = (struct targets){ 0 };
}

int targets_init_task(const struct targets *targets, size_t node, struct node_task *task,
                      struct error *err)
{
    const struct target *target = &targets->items[node];
    const char *name = targets->nodes.items[node];

    *task = (struct node_task){
        .job = { xstrdup(name), .time_limit = JOB_DEFAULT_TIME_LIMIT },
        .qualified_name = targets->domain ? xasprintf("%s.%s", name, targets->domain) : NULL,
        .address = target->address ? xstrdup(target->address) : NULL,
        .names = task->names,
    };
    diskless_keys_copy(&task->diskless, &target->diskless);
    if (target->jumps)
        FOR_EACH (jump, target->jumps)
            jump_list_add(&task->jumps, jump);
    FOR_EACH (conflict, &target->conflicts)
        pairs_set(&task->job.conflicts, conflict->name, conflict->value);
    if (!target->fault)
        return 0;
    return error_named(err, ERR_INPUT,
                       target->shares_address ? FAIL_DUPLICATE_ADDRESS : FAIL_BAD_DEFINITION, "%s",
                       target->fault);
}
