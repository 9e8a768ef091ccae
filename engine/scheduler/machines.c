#include "engine/scheduler/machines.h"

#include <string.h>

#include "common/text.h"

enum { MOST_DEVICES = 1024, MOST_CPUS = 1 << 20 };

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct machine *)a)->name, ((const struct machine *)b)->name);
}

void machines_sort(struct machines *machines)
{
    if (machines->count)
        qsort(machines->items, machines->count, sizeof(*machines->items), compare_names);
}

struct machine *machines_find(const struct machines *machines, const char *name)
{
    return machines->count ? bsearch(&(struct machine){ (char *)name }, machines->items,
                                     machines->count, sizeof(*machines->items), compare_names)
                           : NULL;
}

void machine_free(struct machine *machine)
{
    FOR_EACH (blocker, &machine->blockers) {
        free(blocker->text);
        json_decref(blocker->taint);
    }
    free(machine->blockers.items);
    free(machine->name);
    free(machine->group);
    json_decref(machine->hardware);
    json_decref(machine->labels);
    resources_free(&machine->capacity);
    resources_free(&machine->used);
    resources_free(&machine->claimed);
    strlist_free(&machine->remarks);
    *machine = (struct machine){ 0 };
}

void machines_free(struct machines *machines)
{
    FOR_EACH (machine, machines)
        machine_free(machine);
    free(machines->items);
    resources_free(&machines->least);
    *machines = (struct machines){ 0 };
}

struct blocker *machine_add_blocker(struct machine *machine, enum availability availability,
                                    const char *state, const char *format, ...)
{
    struct blocker *blocker = APPEND(&machine->blockers);
    va_list args;

    va_start(args, format);
    *blocker = (struct blocker){ availability, state, xvasprintf(format, args) };
    va_end(args);
    return blocker;
}

bool hardware_is_sound(const json_t *hardware)
{
    json_int_t read_at = 0, cpus = 0, memory = 0;
    json_t *gpus = NULL, *rails = NULL;
    bool sound = json_unpack((json_t *)hardware, "{sIsIsIsoso}", "read_at", &read_at, "cpus", &cpus,
                             "memory", &memory, "gpus", &gpus, "rails", &rails) == 0 &&
                 read_at >= 0 && cpus > 0 && cpus <= MOST_CPUS && memory > 0 &&
                 json_is_array(gpus) && json_array_size(gpus) <= MOST_DEVICES &&
                 json_is_array(rails) && json_array_size(rails) <= MOST_DEVICES;

    for (size_t i = 0; sound && i < json_array_size(rails); i++) {
        const char *adapter, *state;
        double rate;
        int port;

        sound = json_unpack(json_array_get(rails, i), "{sssisssF}", "adapter", &adapter, "port",
                            &port, "state", &state, "rate", &rate) == 0 &&
                rate >= 0 && rate < 1e6;
    }
    return sound;
}

void machine_set_hardware(struct machine *machine, json_t *hardware)
{
    json_decref(machine->hardware);
    machine->hardware = json_incref(hardware);
    if (machine->scheduled)
        return;
    resources_set(&machine->capacity, RESOURCE_CPU,
                  json_integer_value(json_object_get(hardware, "cpus")) * MILLI);
    resources_set(&machine->capacity, RESOURCE_MEMORY,
                  json_integer_value(json_object_get(hardware, "memory")));
    resources_set(&machine->capacity, RESOURCE_GPU,
                  (int64_t)json_array_size(json_object_get(hardware, "gpus")));
}

bool machine_has_capacity(const struct machine *machine)
{
    return machine->scheduled || machine->hardware;
}

int64_t machine_free_amount(const struct machine *machine, const char *resource)
{
    int64_t left =
        resources_get(&machine->capacity, resource) - resources_get(&machine->used, resource);

    return left > 0 ? left : 0;
}

struct rail_count machine_rails(const struct machine *machine, double least_rate)
{
    const json_t *rails = json_object_get(machine->hardware, "rails");
    struct rail_count count = { (int64_t)json_array_size(rails) };

    for (size_t i = 0; i < json_array_size(rails); i++) {
        const json_t *rail = json_array_get(rails, i);
        double rate = json_number_value(json_object_get(rail, "rate"));

        if (!text_equal(json_string_value(json_object_get(rail, "state")), "active") ||
            rate < least_rate)
            continue;
        count.slowest = count.active++ && count.slowest < rate ? count.slowest : rate;
        count.total += rate;
    }
    return count;
}

char *machine_gpu_models(const struct machine *machine)
{
    struct strlist models = { 0 };
    struct buffer text = { 0 };

    if (json_to_list(json_object_get(machine->hardware, "gpus"), &models))
        strlist_sort(&models);
    for (size_t first = 0, end = 0; first < models.count; first = end) {
        while (end < models.count && text_equal(models.items[end], models.items[first]))
            end++;
        buffer_printf(&text, "%s%zu x %s", first ? ", " : "", end - first, models.items[first]);
    }
    strlist_free(&models);
    return buffer_take(&text);
}

char *machine_state(const struct machine *machine)
{
    struct strlist states = { 0 };
    char *text;

    FOR_EACH (blocker, &machine->blockers)
        strlist_add_once(&states, blocker->state);
    text = states.count ? strlist_join(&states, ",") : xstrdup("ready");
    strlist_free(&states);
    return text;
}
