/* slurm.c - parses the --oneliner output of scontrol, which every Slurm release has. The JSON
 * output is recent and changes often. */
#include "engine/scheduler/slurm.h"

#include <string.h>

#include "common/text.h"
#include "engine/scheduler/ask.h"

enum { MEBIBYTE = 1 << 20 };

/* The state flags that keep jobs off a node. Others, such as MIXED or POWERED_DOWN, do not. */
static const struct {
    const char *flag, *state, *words;
    enum availability availability;
} states[] = {
    { "NOT_RESPONDING", "unreachable", "slurmd does not respond", AVAILABILITY_UNREACHABLE },
    { "UNKNOWN", "unreachable", "slurmd has not registered", AVAILABILITY_UNREACHABLE },
    { "DOWN", "down", "down", AVAILABILITY_NOT_NOW },
    { "DRAIN", "drained", "drained", AVAILABILITY_NOT_NOW },
    { "FAIL", "failing", "failing", AVAILABILITY_NOT_NOW },
    { "INVAL", "invalid", "registered with less than slurm.conf says", AVAILABILITY_NOT_NOW },
    { "MAINT", "maintenance", "in maintenance", AVAILABILITY_NOT_NOW },
    { "RESERVED", "reserved", "reserved", AVAILABILITY_NOT_NOW },
    { "REBOOT", "rebooting", "to be rebooted", AVAILABILITY_NOT_NOW },
    { "POWERING_DOWN", "down", "powering down", AVAILABILITY_NOT_NOW },
    { "COMPLETING", "completing", "completing a job", AVAILABILITY_NOT_NOW },
    { "BLOCKED", "blocked", "blocked by an exclusive job", AVAILABILITY_NOT_NOW },
    { "FUTURE", "future", "not in service yet", AVAILABILITY_NOT_NOW },
};

/* Returns the value of a field, or NULL if it is absent. "key" has the form " NAME=". The caller
 * frees the value. */
static char *field(const char *line, const char *key)
{
    const char *start = strstr(line, key);

    return start ? xstrndup(start + strlen(key), strcspn(start + strlen(key), " ")) : NULL;
}

/* Returns a numeric field, or -1 if it is absent or malformed. */
static int64_t number(const char *line, const char *key)
{
    char *text = field(line, key);
    unsigned long value;
    bool valid = text && text_to_number(text, 0, INT64_MAX / MEBIBYTE, &value);

    free(text);
    return valid ? (int64_t)value : -1;
}

/* Sums the counts of one generic resource in a field such as "gpu:a100:4(S:0,1),gpu:2,shard:8" or
 * "gpu:(null):0(IDX:N/A)". */
static int64_t count_gres(const char *line, const char *key, const char *name)
{
    char *text = field(line, key), *kept = text;
    struct strlist entries = { 0 };
    int64_t total = 0;

    if (!text)
        return 0;
    for (const char *c = text; *c;) {
        if (*c == '(')
            c += strcspn(c, ")");
        else
            *kept++ = *c;
        c += *c != '\0';
    }
    *kept = '\0';
    strlist_split(&entries, text, ",");
    FOR_EACH (entry, &entries) {
        const char *last = strrchr(*entry, ':');
        unsigned long count;

        if (strcspn(*entry, ":") == strlen(name) && text_starts_with(*entry, name))
            total += last && text_to_number(last + 1, 0, INT32_MAX, &count) ? (int64_t)count : 1;
    }
    strlist_free(&entries);
    free(text);
    return total;
}

/* Returns how many GPUs one item in parentheses shows as in use: "IDX:0-2", "5", "2/8" or "0/8". */
static int64_t count_listed_gpus(const char *item)
{
    char *end;
    unsigned long first, last;

    item += text_starts_with(item, "IDX:") ? strlen("IDX:") : 0;
    if (!strspn(item, TEXT_DIGITS))
        return 0;
    first = strtoul(item, &end, 10);
    if (*end == '/')
        return first > 0;
    last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;
    return last >= first && last - first < INT16_MAX ? (int64_t)(last - first) + 1 : 0;
}

/* Counts the GPUs that have shares in use, since Slurm does not give such a GPU whole to another
 * job. If Slurm does not list the GPUs, as it does in "shard:a100:3(IDX:0-1)", the result is the
 * fewest GPUs that could hold the shares. */
static int64_t count_shared_gpus(const char *line, const char *name)
{
    int64_t all = count_gres(line, " Gres=", name), used = count_gres(line, " GresUsed=", name);
    int64_t spread = amount_product(used, count_gres(line, " Gres=", "gpu"));
    int64_t fewest = all ? spread / all + (spread % all != 0) : 0, listed = 0;
    char *text = field(line, " GresUsed=");
    bool is_ours = false, in_brackets = false;

    for (const char *c = text; c && *c; c++) {
        bool begins = c == text || c[-1] == ',' || c[-1] == '(';

        in_brackets = *c == '(' || (in_brackets && *c != ')');
        if (begins && !in_brackets)
            is_ours = text_starts_with(c, name) && c[strlen(name)] == ':';
        else if (begins && is_ours)
            listed += count_listed_gpus(c);
    }
    free(text);
    return listed ? listed : fewest;
}

static int64_t count_used_gpus(const char *line)
{
    int64_t shared = amount_sum(count_shared_gpus(line, "shard"), count_shared_gpus(line, "mps"));
    int64_t all = count_gres(line, " Gres=", "gpu");

    return count_gres(line, " GresUsed=", "gpu") + (shared < all ? shared : all);
}

/* Cuts the Reason, Comment and Extra text off the line, so that it cannot be mistaken for fields.
 * Returns the reason without its author and time, or NULL. The caller frees it. */
static char *cut_free_text(char *line)
{
    static const char *const keys[] = { " Reason=", " Comment=", " Extra=" };
    char *reason = NULL;

    for (size_t i = ARRAY_LENGTH(keys); i--;) {
        char *start = strstr(line, keys[i]), *stamp;

        if (start && i == 0) {
            stamp = strstr(start, " [");
            while (stamp && stamp[2 + strcspn(stamp + 2, "@] ")] != '@')
                stamp = strstr(stamp + 1, " [");
            if (stamp)
                *stamp = '\0';
            reason = text_trimmed(start + strlen(keys[i]), strlen(start + strlen(keys[i])));
        }
        if (start)
            *start = '\0';
    }
    return reason;
}

/* Adds a blocker for each state flag. Older releases show some flags as a sign after the state. */
static void read_state(struct machine *machine, const char *state, const char *reason)
{
    struct strlist flags = { 0 };

    strlist_split(&flags, state, "+*$@");
    if (strchr(state, '*'))
        strlist_add(&flags, "NOT_RESPONDING");
    if (strchr(state, '$'))
        strlist_add(&flags, "MAINT");
    if (strchr(state, '@'))
        strlist_add(&flags, "REBOOT");
    for (size_t i = 0; i < ARRAY_LENGTH(states); i++) {
        bool has_reason = reason && states[i].availability == AVAILABILITY_NOT_NOW, is_set = false;

        FOR_EACH (flag, &flags)
            is_set = is_set || text_starts_with(*flag, states[i].flag);
        if (is_set)
            machine_add_blocker(machine, states[i].availability, states[i].state, "%s%s%s",
                                states[i].words, has_reason ? ": " : "", has_reason ? reason : "");
    }
    strlist_free(&flags);
}

static void read_partitions(struct machine *machine, const char *line, const struct strlist *closed)
{
    char *text = field(line, " Partitions=");
    struct strlist names = { 0 };
    bool is_open = false;

    strlist_split(&names, text, ",");
    FOR_EACH (name, &names)
        is_open = is_open || !strlist_has(closed, *name);
    if (!names.count)
        machine_add_blocker(machine, AVAILABILITY_NEVER, "unscheduled", "in no partition");
    else if (!is_open)
        machine_add_blocker(machine, AVAILABILITY_NOT_NOW, "down",
                            "none of its partitions is up: %s", text);
    strlist_free(&names);
    free(text);
}

static int read_node(struct machine *machine, char *line, const struct strlist *closed,
                     struct error *err)
{
    char *reason = cut_free_text(line), *state = field(line, " State=");
    int64_t cpus = number(line, strstr(line, " CPUEfctv=") ? " CPUEfctv=" : " CPUTot=");
    int64_t memory = number(line, " RealMemory="), kept = number(line, " MemSpecLimit=");
    int64_t used_cpus = number(line, " CPUAlloc="), used_memory = number(line, " AllocMem=");
    bool whole = state && cpus >= 0 && memory >= 0 && used_cpus >= 0 && used_memory >= 0;

    if (whole) {
        machine->scheduled = true;
        resources_set(&machine->capacity, RESOURCE_CPU, cpus * MILLI);
        resources_set(&machine->capacity, RESOURCE_MEMORY,
                      (kept > 0 && kept <= memory ? memory - kept : memory) * MEBIBYTE);
        resources_set(&machine->capacity, RESOURCE_GPU, count_gres(line, " Gres=", "gpu"));
        resources_set(&machine->used, RESOURCE_CPU, used_cpus * MILLI);
        resources_set(&machine->used, RESOURCE_MEMORY, used_memory * MEBIBYTE);
        resources_set(&machine->used, RESOURCE_GPU, count_used_gpus(line));
        read_state(machine, state, reason);
        read_partitions(machine, line, closed);
    }
    free(reason);
    free(state);
    return whole
               ? 0
               : error_set(err, ERR_PROTOCOL,
                           "cannot find a node's state, CPUs and memory in the output of scontrol");
}

int slurm_parse(const char *scontrol_output, struct machines *machines, struct error *err)
{
    struct strlist lines = { 0 }, closed = { 0 };
    int result = 0;

    strlist_split(&lines, scontrol_output, "\n");
    FOR_EACH (line, &lines)
        if (text_starts_with(*line, "PartitionName=") && !strstr(*line, " State=UP"))
            strlist_add_owned(&closed, field(*line, "PartitionName="));
    for (size_t i = 0; result == 0 && i < lines.count; i++) {
        if (text_starts_with(lines.items[i], "NodeName=")) {
            struct machine *machine = APPEND(machines);

            machine->name = field(lines.items[i], "NodeName=");
            result = read_node(machine, lines.items[i], &closed, err);
        }
    }
    strlist_free(&lines);
    strlist_free(&closed);
    resources_set(&machines->least, RESOURCE_CPU, MILLI);
    machines_sort(machines);
    return result;
}

int slurm_read(struct machines *machines, struct error *err)
{
    static const char *const argv[] = { "scontrol", "--all", "--details", "--oneliner",
                                        "show",     "nodes", NULL };
    static const char *const partitions[] = { "scontrol", "--all",      "--oneliner",
                                              "show",     "partitions", NULL };
    struct buffer answer = { 0 };
    int result = ask_command(argv, &answer, err) < 0 ? -1 : ask_command(partitions, &answer, err);

    if (result == 0)
        result = slurm_parse(buffer_text(&answer), machines, err);
    buffer_free(&answer);
    return result;
}
