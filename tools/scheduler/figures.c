#include "tools/scheduler/figures.h"

const struct figure_kind figure_kinds[FIGURE_KINDS] = {
    { RESOURCE_CPU, "cpus", "CPUS" },
    { RESOURCE_MEMORY, "memory", "MEMORY" },
    { RESOURCE_GPU, "gpus", "GPUS" },
};

struct figures figures_of(const struct machine *machine)
{
    struct figures figures = { .rails = machine_rails(machine, 0) };

    for (size_t i = 0; i < FIGURE_KINDS; i++) {
        const char *resource = figure_kinds[i].resource;

        figures.shares[i] = (struct share){
            machine_has_capacity(machine) ? resources_get(&machine->capacity, resource) : -1,
            machine->scheduled ? resources_get(&machine->used, resource) : -1,
            machine->scheduled ? machine_free_amount(machine, resource) : -1,
        };
    }
    figures.rails.ports = machine->hardware ? figures.rails.ports : -1;
    return figures;
}

static void add_known(int64_t *sum, int64_t value)
{
    if (value >= 0)
        *sum = amount_sum(*sum < 0 ? 0 : *sum, value);
}

struct figures figures_add_up(const struct machines *machines, bool only_ready)
{
    struct figures total = figures_of(&(struct machine){ 0 });

    FOR_EACH (machine, machines) {
        struct figures figures = figures_of(machine);

        if (only_ready && machine->blockers.count)
            continue;
        for (size_t i = 0; i < FIGURE_KINDS; i++) {
            add_known(&total.shares[i].capacity, figures.shares[i].capacity);
            add_known(&total.shares[i].used, figures.shares[i].used);
            add_known(&total.shares[i].free, figures.shares[i].free);
        }
        add_known(&total.rails.ports, figures.rails.ports);
        total.rails.active += figures.rails.active;
    }
    return total;
}

size_t figures_count_ready(const struct machines *machines)
{
    size_t ready = 0;

    FOR_EACH (machine, machines)
        ready += !machine->blockers.count;
    return ready;
}
