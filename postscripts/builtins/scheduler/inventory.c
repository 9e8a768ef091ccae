/* inventory.c - the built-in that reports the node's hardware for "railyard resources". It changes
 * nothing. */

#include "common/text.h"
#include "postscripts/builtins/scheduler/gpus.h"
#include "postscripts/network/verify/rail_survey.h"
#include "postscripts/runner/postscript.h"
#include "postscripts/system/sysfs.h"

#define PROCESSORS "/sys/devices/system/cpu"

static const char *const port_states[] = {
    [PORT_NO_CABLE] = "no cable",
    [PORT_DISABLED] = "disabled",
    [PORT_NO_MANAGER] = "no subnet manager",
    [PORT_ACTIVE] = "active",
};

static void put_count(json_t *facts, const char *key, size_t count)
{
    json_put(facts, key, json_integer((json_int_t)count));
}

/* Adds the processor counts and model to the facts, and returns the number of online CPUs. */
static size_t read_processors(json_t *facts)
{
    struct strlist names = { 0 }, cores = { 0 }, sockets = { 0 };
    char *model = sysfs_value("model name\t:", "/proc/cpuinfo");
    unsigned long number;
    size_t online = 0;

    sysfs_list(&names, PROCESSORS);
    FOR_EACH (name, &names) {
        char *siblings;

        if (!text_starts_with(*name, "cpu") || !text_to_number(*name + 3, 0, 1 << 20, &number) ||
            sysfs_number(PROCESSORS "/%s/online", *name) == 0)
            continue;
        online++;
        siblings = sysfs_text(PROCESSORS "/%s/topology/thread_siblings_list", *name);
        strlist_add_owned(&cores, siblings ? siblings : xstrdup(*name));
        strlist_addf(&sockets, "%ld",
                     sysfs_number(PROCESSORS "/%s/topology/physical_package_id", *name));
    }
    strlist_sort_unique(&cores);
    strlist_sort_unique(&sockets);
    put_count(facts, "cpus", online);
    put_count(facts, "cores", cores.count);
    put_count(facts, "sockets", sockets.count);
    model = model ? model : sysfs_value("cpu\t\t:", "/proc/cpuinfo"); /* POWER uses this key. */
    json_put_if_set(facts, "cpu_model", model);
    free(model);
    strlist_free(&names);
    strlist_free(&cores);
    strlist_free(&sockets);
    return online;
}

/* Adds the InfiniBand ports to the facts, and returns the number of active ones. */
static size_t read_rails(json_t *facts)
{
    json_t *rails = json_must(json_array());
    struct ports ports = { 0 };
    size_t active = 0;

    ports_read(&ports, &(struct net_state){ 0 });
    FOR_EACH (port, &ports) {
        struct rail_record rail = { 0 };

        if (port->ethernet)
            continue;
        active += port->state == PORT_ACTIVE;
        rail_read_port(port, &rail);
        RAIL_SET(rail.state, port_states[port->state]);
        json_push(rails, rail_encode(&rail));
    }
    json_put(facts, "rails", rails);
    ports_free(&ports);
    return active;
}

static int describe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct resource *resource = ctx_resource(ctx, "hardware");
    char *memory = sysfs_value("MemTotal:", "/proc/meminfo");
    long long kibibytes = memory ? strtoll(memory, NULL, 10) : 0;
    size_t cpus = read_processors(resource->facts), rails = read_rails(resource->facts);
    struct strlist gpus = { 0 };

    (void)state;
    free(memory);
    if (!cpus || kibibytes <= 0 || kibibytes > INT64_MAX / 1024)
        return error_set(err, ERR_NOT_FOUND, "cannot read %s; is it mounted?",
                         cpus ? "/proc/meminfo" : PROCESSORS);
    gpus_list(&gpus);
    json_put(resource->facts, "memory", json_integer(kibibytes * 1024));
    json_put(resource->facts, "gpus", json_from_list(&gpus));
    resource->summary = xasprintf("CPUs %zu, memory %lld MiB, GPUs %zu, active rails %zu", cpus,
                                  kibibytes / 1024, gpus.count, rails);
    strlist_free(&gpus);
    return VERIFY_DONE;
}

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    (void)ctx, (void)state, (void)err;
    return 0;
}

static const struct builtin_stage stage = { .verify = describe };
static const struct builtin_stage *const stages[] = { &stage, NULL };

const struct postscript postscript_inventory = {
    .prepare = prepare,
    .release = free,
    .stages = stages,
};
