#include "tools/scheduler/totals.h"

const struct total_kind total_kinds[TOTAL_KINDS] = {
    { RESOURCE_CPU, "cpus", "CPUS" },
    { RESOURCE_MEMORY, "memory", "MEMORY" },
    { RESOURCE_GPU, "gpus", "GPUS" },
};

struct totals totals_of(const struct machine *machine)
{
    struct totals totals = { .rails = machine_rails(machine, 0) };

    for (size_t i = 0; i < TOTAL_KINDS; i++) {
        const char *resource = total_kinds[i].resource;

        totals.usages[i] = (struct usage){
            machine_has_capacity(machine) ? resources_get(&machine->capacity, resource) : -1,
            machine->scheduled ? resources_get(&machine->used, resource) : -1,
            machine->scheduled ? machine_free_amount(machine, resource) : -1,
        };
    }
    totals.rails.ports = machine->hardware ? totals.rails.ports : -1;
    return totals;
}

static void add_known(int64_t *sum, int64_t value)
{
    if (value >= 0)
        *sum = amount_sum(*sum < 0 ? 0 : *sum, value);
}

struct totals totals_add_up(const struct machines *machines, bool only_ready)
{
    struct totals total = totals_of(&(struct machine){ 0 });

    FOR_EACH (machine, machines) {
        struct totals totals = totals_of(machine);

        if (only_ready && machine->blockers.count)
            continue;
        for (size_t i = 0; i < TOTAL_KINDS; i++) {
            add_known(&total.usages[i].capacity, totals.usages[i].capacity);
            add_known(&total.usages[i].used, totals.usages[i].used);
            add_known(&total.usages[i].free, totals.usages[i].free);
        }
        add_known(&total.rails.ports, totals.rails.ports);
        total.rails.active += totals.rails.active;
    }
    return total;
}

size_t totals_count_ready(const struct machines *machines)
{
    size_t ready = 0;

    FOR_EACH (machine, machines)
        ready += !machine->blockers.count;
    return ready;
}
