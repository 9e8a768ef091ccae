#include "engine/health/ping_test.h"

#include <string.h>

#include "common/text.h"
#include "db/cluster/cluster.h"
#include "engine/run/schedule.h"

enum { NODE_SECONDS = 600 };

struct ping_node {
    struct nics nics;
    struct {
        struct ping_place {
            struct ping_mesh *mesh;
            size_t index;
        } * items;
        size_t count;
    } places;
};

/* One pass over the nodes that have tries left. */
struct ping_round {
    struct ping_test *test;
    size_t *items, count;
};

static const struct strlist *names_of(const struct ping_test *test)
{
    return &job_builder_targets(test->builder)->nodes;
}

static struct ping_member *member_at(const struct ping_place *place)
{
    return &place->mesh->items[place->index];
}

/* Only the node knows the type of a NIC without nictypes, so its name must do. */
static bool is_rail(const struct nics *nics, const struct nic *nic)
{
    FOR_EACH (name, &nic->lower) {
        const struct nic *lower = nics_find(nics, *name);

        if (nic->type == NIC_BOND &&
            (lower && lower->type ? lower->type == NIC_INFINIBAND : text_starts_with(*name, "ib")))
            return true;
    }
    return nic->type == NIC_INFINIBAND ||
           (nic->type == NIC_UNTYPED && text_starts_with(nic->name, "ib"));
}

static bool shares_subnet(const struct nics *nics, const struct nic *nic,
                          const struct subnet *subnet)
{
    FOR_EACH (other, nics)
        FOR_EACH (address, &other->addresses)
            if (other != nic && subnet_contains(subnet, &address->address))
                return true;
    return false;
}

static void add_address(struct ping_test *test, size_t index, const struct nic *nic,
                        const struct subnet *address)
{
    struct ping_node *node = &test->nodes[index];
    struct subnet subnet = { subnet_first(address), address->prefix };
    char *key = xasprintf("%s %s", subnet_text(&subnet).text,
                          shares_subnet(&node->nics, nic, &subnet) ? nic->name : "");
    struct ping_network *network;

    HASH_FIND_STR(test->networks, key, network);
    if (!network) {
        network = xcalloc(1, sizeof(*network));
        network->key = xstrdup(key);
        network->name =
            xstrdup(address == nic->addresses.items ? nic->network : subnet_text(&subnet).text);
        HASH_ADD_KEYPTR(hh, test->networks, network->key, strlen(network->key), network);
    }
    free(key);
    /* A node cannot ping its own second address through the link. */
    FOR_EACH (place, &node->places)
        if (place->mesh == &network->mesh)
            return;
    *APPEND(&node->places) = (struct ping_place){ &network->mesh, network->mesh.count };
    *APPEND(&network->mesh) = (struct ping_member){ .node = names_of(test)->items[index],
                                                    .nic = nic->name,
                                                    .address = address->address };
}

static int read_nics(struct db *db, const char *name, const struct networks *networks,
                     struct nics *nics, struct error *err)
{
    struct nic_attributes columns = { 0 };
    struct object node;
    int result = -1;

    object_open(&node, db, TYPE_NODE, name);
    if (node_value(&node, "nicips", &columns.ips, err) == 0 &&
        node_value(&node, "nictypes", &columns.types, err) == 0 &&
        node_value(&node, "nicnetworks", &columns.networks, err) == 0 &&
        node_value(&node, "nicdevices", &columns.devices, err) == 0)
        result = nics_resolve(&columns, networks, nics, err);
    object_close(&node);
    return result;
}

static void note_untested(struct ping_test *test, size_t index, char *reason)
{
    *APPEND(&test->untested) = (struct pair){ xstrdup(names_of(test)->items[index]), reason };
}

static void add_node(struct ping_test *test, size_t index)
{
    const struct nics *nics = &test->nodes[index].nics;

    FOR_EACH (nic, nics) {
        if (!(test->nics.count ? strlist_has(&test->nics, nic->name) : is_rail(nics, nic)))
            continue;
        if (nic->faults.count)
            note_untested(test, index, xasprintf("%s: %s", nic->name, nic->faults.items[0].text));
        else
            FOR_EACH (address, &nic->addresses)
                add_address(test, index, nic, address);
    }
    FOR_EACH (name, &test->nics) {
        const struct nic *nic = nics_find(nics, *name);

        if (!nic || !(nic->addresses.count || nic->faults.count))
            note_untested(test, index, xasprintf("%s: it has no address in nicips", *name));
    }
}

static int read_definitions(struct ping_test *test, const char *state_dir, struct error *err)
{
    struct db *db = db_open(state_dir, DB_READ, err);
    struct networks networks = { 0 };
    int result = db ? cluster_networks(db, &networks, err) : -1;

    test->nodes = xcalloc(names_of(test)->count, sizeof(*test->nodes));
    for (size_t i = 0; result == 0 && i < names_of(test)->count; i++) {
        struct error fault;

        if (read_nics(db, names_of(test)->items[i], &networks, &test->nodes[i].nics, &fault) < 0)
            note_untested(test, i, xstrdup(fault.text));
        else
            add_node(test, i);
    }
    if (result == 0)
        result = db_status(db, err);
    networks_free(&networks);
    db_close(db);
    return result;
}

/* "mtu" is set once the node has answered for the member. */
static bool is_due(const struct ping_member *member)
{
    return !member->fault &&
           (!member->mtu ||
            (member->tries.count && !member->tries.items[member->tries.count - 1].reply));
}

static int prepare(void *context, size_t turn, struct node_task *task, struct error *err)
{
    const struct ping_round *round = context;
    const struct ping_test *test = round->test;

    if (targets_init_task(job_builder_targets(test->builder), round->items[turn], task, err) < 0 ||
        job_builder_fill(test->builder, round->items[turn], task, err) < 0)
        return -1;
    FOR_EACH (place, &test->nodes[round->items[turn]].places) {
        const struct ping_member *member = member_at(place);
        struct buffer operand = { 0 };

        if (!is_due(member))
            continue;
        buffer_printf(&operand, "%s,%s", member->nic, address_text(&member->address).text);
        FOR_EACH (try, &member->tries)
            if (!try->reply)
                buffer_printf(&operand, ",%s",
                              address_text(&place->mesh->items[try->peer].address).text);
        strlist_add_owned(&task->job.scripts.items[0].words, buffer_take(&operand));
    }
    return 0;
}

static const json_t *find_subject(const struct report *report, const struct address *address)
{
    const json_t *details = report->scripts.count ? report->scripts.items[0].details : NULL,
                 *subject;
    size_t i;

    json_array_foreach (json_object_get(details, "subjects"), i, subject)
        if (text_equal(json_string_at(subject, "name"), address_text(address).text))
            return subject;
    return NULL;
}

static void take_answer(struct ping_member *member, const struct report *report)
{
    const json_t *subject = find_subject(report, &member->address);
    const char *replies = json_string_at(subject, "replies"),
               *fault = json_string_at(subject, "fault");
    json_int_t mtu = json_integer_value(json_object_get(subject, "mtu"));

    if (fault) {
        member->fault = xstrndup(fault, strnlen(fault, 500));
        member->failure = failure_from_name(json_string_at(subject, "failure"));
    } else if (!replies || mtu <= 0 || mtu > INT32_MAX) {
        member->fault = xasprintf(
            "not tested: %s", report->cause ? report->cause : "its answer cannot be understood");
        member->failure = report->failure ? report->failure : FAIL_PROTOCOL;
    } else {
        member->mtu = (unsigned)mtu;
        FOR_EACH (try, &member->tries)
            if (!try->reply)
                try->reply = (char)(*replies ? *replies++ : REPLY_NONE);
    }
}

static void on_end(void *context, size_t turn, const struct report *report)
{
    const struct ping_round *round = context;

    FOR_EACH (place, &round->test->nodes[round->items[turn]].places)
        if (is_due(member_at(place)))
            take_answer(member_at(place), report);
}

static int run_round(struct ping_test *test, const struct settings *settings, struct error *err)
{
    static const struct schedule_handlers handlers = { .prepare = prepare, .ended = on_end };
    struct ping_round round = { .test = test };
    struct schedule schedule = { .transport = &ssh_agent_transport,
                                 .policy = rollout_policy_unpaced((size_t)settings->ssh.fanout),
                                 .handlers = &handlers,
                                 .context = &round,
                                 .warnings = &test->warnings };
    int result;

    for (size_t i = 0; i < names_of(test)->count; i++) {
        bool has_work = false;

        FOR_EACH (place, &test->nodes[i].places)
            has_work = has_work || is_due(member_at(place));
        if (has_work)
            *APPEND(&round) = i;
    }
    schedule.count = round.count;
    result = round.count ? schedule_run(settings, &schedule, err) : 0;
    free(round.items);
    return result;
}

static int plan(struct ping_test *test, struct error *err)
{
    if (!test->networks && !test->untested.count)
        return error_set(err, ERR_NOT_FOUND,
                         "none of the nodes has an InfiniBand NIC with an address; name the NICs "
                         "to test with -i");
    for (struct ping_network *network = test->networks; network; network = network->hh.next) {
        if (test->all && network->mesh.count > MOST_PING_PEERS)
            return error_set(err, ERR_LIMIT,
                             "--all takes at most %d nodes of a network, and %s has %zu",
                             MOST_PING_PEERS, network->name, network->mesh.count);
        ping_mesh_plan(&network->mesh, test->all);
    }
    return 0;
}

int ping_test_run(struct ping_test *test, const struct settings *settings, struct error *err)
{
    const struct job_spec spec = { .nodes = { .range = test->range },
                                   .scripts = true,
                                   .list = BUILTIN_PREFIX "railping",
                                   .mode = JOB_DRY_RUN,
                                   .time_limit = NODE_SECONDS };

    test->builder = job_builder_create(settings, &spec, &test->warnings, err);
    if (!test->builder || read_definitions(test, settings->state_dir, err) < 0 ||
        plan(test, err) < 0 || run_round(test, settings, err) < 0)
        return -1;
    for (struct ping_network *network = test->networks; network; network = network->hh.next)
        ping_mesh_plan_again(&network->mesh);
    if (run_round(test, settings, err) < 0)
        return -1;
    for (struct ping_network *network = test->networks; network; network = network->hh.next)
        ping_mesh_blame(&network->mesh);
    return 0;
}

void ping_test_free(struct ping_test *test)
{
    struct ping_network *network = test->networks, *next;

    HASH_CLEAR(hh, test->networks);
    for (; network; network = next) {
        next = network->hh.next;
        ping_mesh_free(&network->mesh);
        free(network->key);
        free(network->name);
        free(network);
    }
    for (size_t i = 0; test->nodes && i < names_of(test)->count; i++) {
        nics_free(&test->nodes[i].nics);
        free(test->nodes[i].places.items);
    }
    free(test->nodes);
    job_builder_free(test->builder);
    pairs_free(&test->untested);
    strlist_free(&test->nics);
    strlist_free(&test->warnings);
}
