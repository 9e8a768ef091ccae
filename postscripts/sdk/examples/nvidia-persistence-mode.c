/* Sets the persistence mode of every NVIDIA GPU: nvidia-persistence-mode [on | off]
 *
 *     cc -static -o /install/postscripts/nvidia-persistence-mode nvidia-persistence-mode.c \
 *         $(pkg-config --cflags --libs railyard-postscript)
 *     updatenode gpu -P nvidia-persistence-mode --dry-run
 */
#include <railyard-postscript.h>
#include <stdio.h>
#include <string.h>

enum { MOST_GPUS = 64, SECONDS = 60 };

struct gpu {
    char address[32]; /* This is the GPU's PCI address. */
    char name[40];
    int persistent;
};

struct node {
    int wanted;
    int count;
    struct gpu gpus[MOST_GPUS];
};

static const char *mode_name(int persistent)
{
    return persistent ? "on" : "off";
}

static int read_arguments(struct railyard_run *run, struct node *node)
{
    const char *word = railyard_argument(run, 0);

    node->wanted = !word || strcmp(word, "on") == 0;
    if (railyard_argument(run, 1) || (!node->wanted && strcmp(word, "off") != 0))
        return railyard_fail(run, "it takes one argument at most: on or off");
    return 0;
}

/* Parses a line such as "00000000:3B:00.0, Enabled". Warnings between such lines are skipped. */
static int read_line(struct railyard_run *run, struct node *node, const char *line)
{
    struct gpu gpu;
    char mode[32];

    if (strncmp(line, "Unable to", strlen("Unable to")) == 0) /* This replaces a GPU's line. */
        railyard_fail_subject(run, "nvidia-smi", "%.*s", (int)strcspn(line, "\n"), line);
    if (sscanf(line, "%31[0-9A-Fa-f:.], %31[^\n]", gpu.address, mode) != 2)
        return 0;
    snprintf(gpu.name, sizeof(gpu.name), "GPU %s", gpu.address);
    gpu.persistent = strcmp(mode, "Enabled") == 0;
    if (node->count == MOST_GPUS)
        return railyard_fail(run, "there are more than %d GPUs", MOST_GPUS);
    node->gpus[node->count++] = gpu;
    if (gpu.persistent || strcmp(mode, "Disabled") == 0)
        railyard_describe(run, gpu.name, "persistence mode %s", mode_name(gpu.persistent));
    else
        railyard_fail_subject(run, gpu.name, "its persistence mode is %s", mode);
    return 0;
}

static int observe(struct railyard_run *run, void *state)
{
    static const char *const query[] = { "nvidia-smi", "--query-gpu=pci.bus_id,persistence_mode",
                                         "--format=csv,noheader", NULL };
    struct node *node = state;
    const char *line = read_arguments(run, node) < 0 ? NULL : railyard_command(run, query, SECONDS);

    if (!line)
        return -1;
    for (node->count = 0; *line; line += strspn(line, "\n")) {
        if (read_line(run, node, line) < 0)
            return -1;
        line += strcspn(line, "\n");
    }
    return node->count ? 0 : railyard_fail(run, "nvidia-smi lists no GPU");
}

static void plan(struct railyard_plan *steps, const void *state)
{
    const struct node *node = state;

    for (const struct gpu *gpu = node->gpus; gpu < node->gpus + node->count; gpu++)
        if (gpu->persistent != node->wanted)
            railyard_plan_add(steps, gpu->name, "set persistence mode", mode_name(gpu->persistent),
                              mode_name(node->wanted), gpu, sizeof(*gpu));
}

static int apply(struct railyard_run *run, void *state, const struct railyard_step *step)
{
    const struct node *node = state;
    const struct gpu *gpu = railyard_step_data(step);
    const char *const set[] = { "nvidia-smi", "-i", gpu->address, "-pm", node->wanted ? "1" : "0",
                                NULL };

    return railyard_command(run, set, SECONDS) ? 0 : -1;
}

int main(int argc, char **argv)
{
    static const struct railyard_postscript postscript = {
        .name = "nvidia-persistence-mode",
        .usage = "[on | off]",
        .observe = observe,
        .plan = plan,
        .apply = apply,
    };
    static struct node node;

    return railyard_main(&postscript, &node, argc, argv);
}
