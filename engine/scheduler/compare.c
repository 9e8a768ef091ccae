/* compare.c - implements machines_compare(), which finds the nodes whose hardware differs from the
 * majority of their group, or from what the scheduler believes they have. */
#include <inttypes.h>
#include <string.h>

#include "common/text.h"
#include "engine/scheduler/machines.h"

/* Identical nodes differ slightly in how much memory the firmware and the kernel reserve. */
#define MEMORY_TOLERANCE 0.02

enum trait { CPUS, CPU_MODEL, MEMORY, GPUS, RAILS, RAIL_RATE, TRAIT_COUNT };

struct sample {
    struct machine *machine;
    char *words[TRAIT_COUNT]; /* NULL: nothing to compare */
    int64_t memory;
};

static void take_sample(struct sample *sample, struct machine *machine)
{
    const json_t *hardware = machine->hardware;
    struct rail_count rails = machine_rails(machine, 0);
    char *gpus = machine_gpu_models(machine);

    sample->machine = machine;
    sample->memory = json_integer_value(json_object_get(hardware, "memory"));
    sample->words[CPUS] = xstrdup(
        amount_words(RESOURCE_CPU, json_integer_value(json_object_get(hardware, "cpus")) * MILLI)
            .text);
    sample->words[CPU_MODEL] = json_to_text(json_object_get(hardware, "cpu_model"));
    sample->words[MEMORY] = xstrdup(amount_words(RESOURCE_MEMORY, sample->memory).text);
    sample->words[GPUS] = xstrdup(*gpus ? gpus : "no GPU");
    sample->words[RAILS] =
        xasprintf("%" PRId64 " active rail%s", rails.active, rails.active == 1 ? "" : "s");
    sample->words[RAIL_RATE] = rails.active ? xasprintf("a rail of %g Gb/s", rails.slowest) : NULL;
    free(gpus);
}

static bool is_alike(const struct sample *a, const struct sample *b, enum trait trait)
{
    if (trait == MEMORY)
        return (double)imaxabs(a->memory - b->memory) <= MEMORY_TOLERANCE * (double)b->memory;
    return text_equal(a->words[trait], b->words[trait]);
}

/* Returns a sample that more than half of the samples resemble in this trait, or NULL. This is the
 * Boyer-Moore majority vote. */
static const struct sample *find_usual(const struct sample *samples, size_t count, enum trait trait)
{
    const struct sample *leader = NULL;
    size_t lead = 0, voters = 0, alike = 0;

    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        if (!sample->words[trait])
            continue;
        voters++;
        leader = lead ? leader : sample;
        lead = is_alike(sample, leader, trait) ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; leader && i < count; i++)
        alike += is_alike(&samples[i], leader, trait);
    return 2 * alike > voters ? leader : NULL;
}

static void compare_group(const struct sample *samples, size_t count)
{
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
        const struct sample *usual = find_usual(samples, count, trait);

        for (const struct sample *sample = samples; usual && sample < samples + count; sample++)
            if (sample->words[trait] && !is_alike(sample, usual, trait))
                strlist_addf(&sample->machine->remarks, "%s, where most of %s have %s",
                             sample->words[trait], sample->machine->group, usual->words[trait]);
    }
}

/* Adds a remark where the scheduler counts more of a resource than the node has. Counting less is
 * normal for CPUs and memory, some of which are reserved for the system, but not for GPUs. */
static void compare_with_scheduler(struct machine *machine)
{
    struct machine bare = { 0 };

    machine_set_hardware(&bare, machine->hardware);
    FOR_EACH (real, &bare.capacity) {
        int64_t counted = resources_get(&machine->capacity, real->name);

        if (counted > real->value ||
            (counted < real->value && text_equal(real->name, RESOURCE_GPU)))
            strlist_addf(&machine->remarks, "%s, where the scheduler counts %s",
                         amount_words(real->name, real->value).text,
                         amount_number(real->name, counted).text);
    }
    machine_free(&bare);
}

static int compare_groups(const void *a, const void *b)
{
    const struct machine *first = ((const struct sample *)a)->machine;
    const struct machine *second = ((const struct sample *)b)->machine;
    int order = strcmp(first->group, second->group);

    return order ? order : strcmp(first->name, second->name);
}

void machines_compare(struct machines *machines)
{
    struct sample *samples = xcalloc(machines->count + 1, sizeof(*samples));
    size_t count = 0;

    FOR_EACH (machine, machines)
        if (machine->hardware && machine->group)
            take_sample(&samples[count++], machine);
    qsort(samples, count, sizeof(*samples), compare_groups);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               text_equal(samples[end].machine->group, samples[first].machine->group))
            end++;
        compare_group(samples + first, end - first);
    }
    for (size_t i = 0; i < count; i++)
        for (int trait = 0; trait < TRAIT_COUNT; trait++)
            free(samples[i].words[trait]);
    free(samples);
    FOR_EACH (machine, machines)
        if (machine->hardware && machine->scheduled)
            compare_with_scheduler(machine);
}
