/* The fit command, which tells whether enough nodes can each provide the requested CPUs, memory,
 * GPUs and rails. */
#include <stdio.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "tools/output/json.h"
#include "tools/scheduler/format.h"
#include "tools/scheduler/options.h"

enum {
    FLAG_NODES = SCHEDULER_FLAG_OWN,
    FLAG_CPUS,
    FLAG_MEMORY,
    FLAG_GPUS,
    FLAG_RAILS,
    FLAG_RATE,
    FLAG_TOLERATE
};
enum { FRESH_SECONDS = 60 };

static const struct flag flags[] = {
    { FLAG_NODES, "nodes", "N", "the number of nodes needed (default: 1)" },
    { FLAG_CPUS, "cpus", "C", "CPUs per node, such as 8, 0.5 or 500m" },
    { FLAG_MEMORY, "memory", "SIZE", "memory per node, such as 512M or 64G, in powers of 1024" },
    { FLAG_GPUS, "gpus", "G", "whole GPUs per node" },
    { FLAG_RAILS, "rails", "R", "active InfiniBand ports per node" },
    { FLAG_RATE, "rate", "GB/S", "the minimum rate of those ports" },
    { FLAG_TOLERATE, "tolerate", "KEY", "ignore Kubernetes taints with this key" },
    { 0 },
};

static int read_request(const struct arguments *arguments, struct resource_request *request,
                        struct error *err)
{
    int64_t cpus = 0, memory = 0, gpus = 0, rate = 0;
    const struct {
        int key;
        const char *name, *resource;
        int64_t *value;
    } parts[] = {
        { FLAG_NODES, "--nodes", "nodes", &request->count },
        { FLAG_CPUS, "--cpus", RESOURCE_CPU, &cpus },
        { FLAG_MEMORY, "--memory", RESOURCE_MEMORY, &memory },
        { FLAG_GPUS, "--gpus", RESOURCE_GPU, &gpus },
        { FLAG_RAILS, "--rails", "rails", &request->rails },
        { FLAG_RATE, "--rate", "rate", &rate },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        const char *text = flag_value(arguments, parts[i].key);

        if (text && amount_parse(parts[i].resource, text, parts[i].value, err) < 0)
            return error_prefix(err, "%s", parts[i].name);
    }
    if (!request->count)
        return error_set(err, ERR_USAGE, "--nodes must be at least 1");
    resources_set(&request->each, RESOURCE_CPU, cpus);
    resources_set(&request->each, RESOURCE_MEMORY, memory);
    resources_set(&request->each, RESOURCE_GPU, gpus);
    request->rate = (double)rate;
    request->rails += rate && !request->rails;
    return 0;
}

static json_t *read_tolerations(const struct arguments *arguments)
{
    json_t *tolerations = json_must(json_array());

    FOR_EACH (flag, &arguments->flags)
        if (flag->key == FLAG_TOLERATE && text_is_set(flag->value))
            json_push(tolerations, json_pack("{soss}", "key", json_from_text(flag->value),
                                             "operator", "Exists"));
    return json_must(json_pack("{so}", "tolerations", tolerations));
}

/* Warns about nodes on which the scheduler offers more than the hardware has. The verdict is not
 * affected, because a scheduler may be set up to count one GPU as several. */
static void warn_of_missing_hardware(const struct command *command,
                                     const struct inventory *inventory,
                                     const struct resource_amount *wanted, const struct fit *fit)
{
    struct strlist nodes = { 0 };

    FOR_EACH (name, &fit->nodes[AVAILABILITY_FITS]) {
        const struct machine *machine = machines_find(&inventory->machines, *name);
        struct machine bare = { 0 };

        if (!machine || !machine->hardware)
            continue;
        machine_set_hardware(&bare, machine->hardware);
        if (resources_get(&bare.capacity, wanted->name) < wanted->value)
            strlist_add(&nodes, *name);
        machine_free(&bare);
    }
    if (nodes.count) {
        char *range = noderange_fold(&nodes);

        command_say(command, "warning: %s: the scheduler offers %s, but the hardware has less",
                    range, amount_words(wanted->name, wanted->value).text);
        free(range);
    }
    strlist_free(&nodes);
}

static int answer(const struct command *command, const struct inventory *inventory,
                  const struct resource_request *request)
{
    enum availability verdict;
    int64_t oldest = -1;
    struct fit fit;

    FOR_EACH (machine, &inventory->machines)
        oldest = hardware_age(machine) > oldest ? hardware_age(machine) : oldest;
    fit_judge(&inventory->machines, request, &fit);
    if (command->json) {
        json_t *object = format_fit_json(request, &fit);

        json_put_text(object, "scheduler",
                      inventory->scheduler ? inventory->scheduler->name : NULL);
        json_put(object, "age", oldest < 0 ? json_null() : json_integer(oldest));
        json_print_line(object);
    } else {
        format_fit_print(request, &fit, "node", "");
        if (!inventory->scheduler)
            command_say(command, "without --scheduler, nothing counts as in use");
        if (oldest > FRESH_SECONDS)
            command_say(command, "some hardware was read %s ago", amount_of_time(oldest).text);
    }
    FOR_EACH (wanted, &request->each)
        warn_of_missing_hardware(command, inventory, wanted, &fit);
    verdict = fit_verdict(&fit);
    fit_free(&fit);
    return verdict == AVAILABILITY_FITS ? 0 : 1 + (int)verdict;
}

static int execute(struct command *command, struct error *err)
{
    json_t *spec = read_tolerations(&command->arguments);
    struct resource_request request = { 1, .spec = spec };
    struct inventory inventory = { 0 };
    int status = -1;

    if (words_expect(&command->arguments, 1, 1, "a noderange", err) == 0 &&
        read_request(&command->arguments, &request, err) == 0 &&
        scheduler_query(command, &inventory, err) == 0)
        status = answer(command, &inventory, &request);
    inventory_free(&inventory);
    resources_free(&request.each);
    json_decref(spec);
    return status;
}

const struct subcommand cmd_fit = {
    .name = "fit",
    .summary = "check whether enough nodes have the given resources",
    .usage = "Usage: railyard fit NODERANGE [--nodes N] [OPTION]...\n"
             "Checks whether N nodes can each provide all of the given resources. The exit status\n"
             "is 0 for yes, 2 for not now, 3 if unreachable nodes are needed, and 4 for never.\n",
    .operands = "NODERANGE",
    .execute = execute,
    .flags = flags,
    .traits = CMD_JSON | CMD_DEBUG_LOG,
    .family_flags = scheduler_flags,
};
