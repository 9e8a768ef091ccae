#include "postscripts/network/verify/rail_survey.h"

#include <stdio.h>

#include "common/state_file.h"
#include "common/text.h"
#include "common/wire/frame.h"
#include "postscripts/network/kernel/adapters.h"
#include "postscripts/network/plan/cabling.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

#define MEMORY_FILE WIRE_NODE_DIR "/fabrics.json"

static const struct state_file_format memory_format = { 1, "remove it" };

/* A port that has been opened. Its partitions share it, so the fabric is asked once for all. */
struct surveyed_port {
    struct subnet_query query;
    struct error obstacle; /* why the fabric cannot be asked, if "is_blocked" */
    bool is_open, is_blocked;
};

/* What is known of one rail besides its record. */
struct surveyed_rail {
    const struct nic_binding *binding; /* NULL for a link that is not defined */
    struct surveyed_port *port;        /* NULL if the fabric is not asked */
    bool is_told;                      /* the management node says where it belongs */
};

struct rail_survey {
    struct rail_records rails;
    struct surveyed_rail *details;
    struct surveyed_port *ports; /* one for each of the node's */
    struct fabric_guids *expected;
    json_t *memory;
};

static void copy_port(const struct port *port, struct rail_record *rail)
{
    RAIL_SET(rail->adapter, port->adapter);
    rail->port = port->number;
    rail->guid = port->guid;
    if (port->state != PORT_ACTIVE)
        return;
    RAIL_SET(rail->speed, port->speed);
    rail->lanes = port->lanes;
    rail->rate = port->rate;
    rail->lid = port->lid;
    rail->manager_lid = port->manager_lid;
}

/* Each counter costs a request to the adapter's firmware. */
static void read_counters(const struct port *port, struct rail_record *rail)
{
    char *firmware = sysfs_text(ADAPTERS "/%s/fw_ver", port->adapter);

    RAIL_SET(rail->firmware, firmware);
    free(firmware);
    for (size_t i = 0; i < RAIL_COUNTER_COUNT; i++) {
        long count = sysfs_number(ADAPTERS "/%s/ports/%u/counters/%s", port->adapter, port->number,
                                  rail_counter_names[i]);

        rail->has_counters = rail->has_counters || count >= 0;
        rail->counters[i] = count > 0 ? (uint64_t)count : 0;
    }
}

static void find_manager(const struct port *port, struct surveyed_port *opened,
                         struct rail_record *rail)
{
    if (!opened->is_open)
        opened->is_blocked = subnet_query_open(&opened->query, port, &opened->obstacle) < 0;
    opened->is_open = true;
    rail->seen.prefix = port->prefix;
    rail->seen.manager = subnet_query_manager(&opened->query);
}

void rail_read_port(const struct port *port, struct rail_record *rail)
{
    struct surveyed_port opened = { 0 };

    copy_port(port, rail);
    read_counters(port, rail);
    if (port->state != PORT_ACTIVE)
        return;
    find_manager(port, &opened, rail);
    rail->seen.leaf = subnet_query_switch(&opened.query, &rail->leaf_port);
    subnet_query_close(&opened.query);
}

static const char *state_of(const struct link *link, const struct port *port)
{
    if (!link || link->carrier)
        return link ? "up" : "missing";
    if (port && port->state != PORT_ACTIVE)
        return port->state == PORT_DISABLED   ? "port disabled"
               : port->state == PORT_NO_CABLE ? "no cable"
                                              : "no subnet manager";
    return link->up ? "no link" : "down";
}

static bool is_rail(const struct nic_binding *binding)
{
    return binding->infiniband && binding->needed && !nic_has_members(binding->nic) &&
           binding_top(binding)->nic->addresses.count;
}

static struct subnet subnet_of(const struct nic_binding *binding)
{
    const struct subnet *address = binding_top(binding)->nic->addresses.items;

    return (struct subnet){ subnet_first(address), address->prefix };
}

/* Several rails in one subnet may be on one fabric, or each on its own. */
static void describe_nic(const struct nic_bindings *bindings, const struct nic_binding *binding,
                         struct rail_record *rail)
{
    struct subnet subnet = subnet_of(binding);
    bool shares = false;

    FOR_EACH (other, bindings) {
        struct subnet others = is_rail(other) ? subnet_of(other) : (struct subnet){ 0 };

        shares = shares || (other != binding && subnet_equal(&subnet, &others));
    }
    RAIL_SET(rail->nic, binding->nic->name);
    RAIL_SET(rail->network, binding_top(binding)->nic->network);
    snprintf(rail->group, sizeof(rail->group), "%s%s%s", subnet_text(&subnet).text,
             shares ? " " : "", shares ? rail->nic : "");
    rail->optional = binding_top(binding)->nic->params.optional;
}

static void add_rail(struct rail_survey *survey, const struct net_context *net_ctx,
                     const struct nic_binding *binding, struct ifname device, enum survey_mode mode)
{
    const struct link *link = net_link(&net_ctx->net, device);
    const struct link *lower = !link && binding && binding->parent
                                   ? net_link(&net_ctx->net, binding->parent->device)
                                   : link;
    const struct port *port = lower ? ports_under(&net_ctx->ports, lower) : NULL;
    struct surveyed_rail *detail = &survey->details[survey->rails.count];
    struct rail_record *rail = APPEND(&survey->rails);

    detail->binding = binding;
    RAIL_SET(rail->nic, device.text);
    RAIL_SET(rail->interface, device.text);
    RAIL_SET(rail->state, state_of(link, port));
    if (binding && is_rail(binding))
        describe_nic(&net_ctx->desired.bindings, binding, rail);
    if (port)
        copy_port(port, rail);
    if (port && mode == SURVEY_QUERY)
        read_counters(port, rail);
    if (port && port->state == PORT_ACTIVE && (*rail->group || mode == SURVEY_QUERY)) {
        detail->port = &survey->ports[port - net_ctx->ports.items];
        find_manager(port, detail->port, rail);
    }
}

static void list_rails(struct rail_survey *survey, const struct net_context *net_ctx,
                       enum survey_mode mode)
{
    const struct nic_bindings *bindings = &net_ctx->desired.bindings;
    size_t most = bindings->count + net_ctx->net.links.count + 1;

    survey->details = xcalloc(most, sizeof(*survey->details));
    survey->ports = xcalloc(net_ctx->ports.count + 1, sizeof(*survey->ports));
    survey->expected = xcalloc(most, sizeof(*survey->expected));
    FOR_EACH (binding, bindings)
        if (is_rail(binding))
            add_rail(survey, net_ctx, binding, binding->device, mode);
    FOR_EACH (link, &net_ctx->net.links) {
        bool is_listed = false;

        FOR_EACH (rail, &survey->rails)
            is_listed = is_listed || text_equal(rail->interface, link->name.text);
        if (!is_listed && link->up && (link->kind == LINK_IPOIB || link->kind == LINK_PARTITION))
            add_rail(survey, net_ctx, NULL, link->name, mode);
    }
}

/* What a stored job says is older than what the node remembers. */
static void find_expectations(struct rail_survey *survey, struct script_ctx *ctx)
{
    const char *text = ctx->job->boot.resumed ? NULL : ctx_variable(ctx, FABRICS_VARIABLE);
    json_t *told = text ? json_loads(text, 0, NULL) : NULL;
    struct error err;

    survey->memory = state_file_load(&memory_format, MEMORY_FILE, &err);
    if (!survey->memory && err.kind != ERR_NOT_FOUND)
        ctx_report(ctx, RAILS_SUBJECT, MESSAGE_WARNING, "%s", err.text);
    for (size_t i = 0; i < survey->rails.count; i++) {
        const char *group = survey->rails.items[i].group;
        const json_t *fabric = json_object_get(told, group);

        survey->details[i].is_told = fabric;
        survey->expected[i] = fabric_guids_decode(
            fabric ? fabric : json_object_get(json_object_get(survey->memory, "fabrics"), group));
    }
    json_decref(told);
}

/* A switch with a management key counts each question as a violation, and lets it time out. So
 * where no switch has ever answered, a run asks again only under a new manager. */
static void find_switches(struct rail_survey *survey, bool asks_always)
{
    for (size_t i = 0; i < survey->rails.count; i++) {
        const struct fabric_guids *expected = &survey->expected[i];
        struct surveyed_port *port = survey->details[i].port;
        struct rail_record *rail = &survey->rails.items[i];

        if (port && (asks_always || expected->switches.count ||
                     !guid_set_has(&expected->managers, rail->seen.manager)))
            rail->seen.leaf = subnet_query_switch(&port->query, &rail->leaf_port);
    }
}

static enum fabric_presence ask(void *survey, size_t rail, uint64_t guid)
{
    return subnet_query_presence(&((struct rail_survey *)survey)->details[rail].port->query, guid);
}

static void accept_cabling(struct rail_record *rail)
{
    rail->cabling = CABLING_RIGHT;
    rail->accepted = true;
    RAIL_SET(rail->found_on, NULL);
}

static void report_on(const struct rail_survey *survey, size_t index, struct script_ctx *ctx)
{
    const struct surveyed_rail *detail = &survey->details[index];
    const struct rail_record *rail = &survey->rails.items[index];
    const char *resource = binding_top(detail->binding)->nic->name;

    if (rail->cabling == CABLING_WRONG) {
        char *text = rail_describe_miscabling(&survey->rails, rail,
                                              detail->is_told ? NULL : "at its last good run");

        ctx_report_named(ctx, resource, rail->optional ? MESSAGE_WARNING : MESSAGE_FAILURE,
                         FAIL_WRONG_FABRIC, "%s", text);
        ctx_report(ctx, RAILS_SUBJECT, MESSAGE_NOTE,
                   "if the cables were moved on purpose, run configib --accept-cabling once");
        free(text);
    } else if (rail->cabling == CABLING_UNKNOWN && rail->seen.prefix &&
               (!rail->seen.manager || survey->expected[index].managers.count)) {
        ctx_report(ctx, resource, MESSAGE_WARNING, "cannot check the cabling of %s port %u: %s",
                   rail->adapter, rail->port,
                   detail->port->is_blocked ? detail->port->obstacle.text
                   : rail->seen.manager
                       ? "its subnet manager is new, and the switches cannot be compared"
                       : "the subnet manager does not answer");
    }
}

static void remember(const struct rail_survey *survey, struct script_ctx *ctx)
{
    json_t *memory = state_file_create(&memory_format), *fabrics = json_must(json_object());
    struct error err;

    for (size_t i = 0; i < survey->rails.count; i++) {
        const struct rail_record *rail = &survey->rails.items[i];
        struct fabric_guids fabric = cabling_learn(&survey->rails, survey->expected, i);

        if (*rail->group && fabric.prefix)
            json_put(fabrics, rail->group, fabric_guids_encode(&fabric));
    }
    json_put(memory, "fabrics", fabrics);
    if (json_object_size(fabrics) && !json_equal(memory, survey->memory) &&
        state_file_save(MEMORY_FILE, memory, &err) < 0)
        ctx_report(ctx, RAILS_SUBJECT, MESSAGE_WARNING, "cannot remember the cabling: %s",
                   err.text);
    json_decref(memory);
}

static void check(struct rail_survey *survey, const struct net_context *net_ctx,
                  struct script_ctx *ctx)
{
    for (size_t i = 0; i < survey->rails.count; i++) {
        const struct nic_binding *binding = survey->details[i].binding;

        if (binding && binding->selected && survey->rails.items[i].seen.prefix &&
            builtin_option(&ctx->arguments, "accept-cabling"))
            accept_cabling(&survey->rails.items[i]);
    }
    for (size_t i = 0; i < survey->rails.count; i++)
        if (survey->details[i].binding && survey->details[i].binding->selected)
            report_on(survey, i, ctx);
    if (!ctx_is_dry(ctx) && net_ctx->opts.scope & SCOPE_INFINIBAND)
        remember(survey, ctx);
}

/* If this fails, each rail says that its cabling cannot be checked. */
static void load_umad(const struct script_ctx *ctx)
{
    static const char *const modprobe[] = { "modprobe", "ib_umad", NULL };
    struct error reported_later;

    if (!ctx_is_dry(ctx) && !sysfs_exists("/sys/class/infiniband_mad"))
        (void)process_check(modprobe, ctx->deadline, NULL, &reported_later);
}

void rail_survey(const struct net_context *net_ctx, struct script_ctx *ctx, enum survey_mode mode)
{
    struct rail_survey survey = { 0 };

    if (mode == SURVEY_CHECK && !(net_ctx->opts.scope & SCOPE_INFINIBAND && net_ctx->ports.count))
        return;
    if (mode == SURVEY_CHECK)
        load_umad(ctx);
    list_rails(&survey, net_ctx, mode);
    find_expectations(&survey, ctx);
    find_switches(&survey,
                  mode == SURVEY_QUERY || builtin_option(&ctx->arguments, "accept-cabling"));
    cabling_judge(&survey.rails, &(struct cabling_input){ survey.expected, ask, &survey });
    if (mode == SURVEY_CHECK)
        check(&survey, net_ctx, ctx);
    json_put(ctx_resource(ctx, RAILS_SUBJECT)->facts, "rails", rails_encode(&survey.rails));
    for (size_t i = 0; i < net_ctx->ports.count; i++)
        if (survey.ports[i].is_open)
            subnet_query_close(&survey.ports[i].query);
    free(survey.ports);
    json_decref(survey.memory);
    free(survey.rails.items);
    free(survey.details);
    free(survey.expected);
}
