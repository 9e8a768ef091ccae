#include "engine/run/batch_gate.h"

#include <inttypes.h>

#include "common/clock.h"
#include "engine/job/environment.h"

enum { GATE_SECONDS = 3600, KEPT_OUTPUT = 1 << 20, LONGEST_NAME = 32 };

bool batch_gate_is_caller(void)
{
    return getenv("RAILYARD_BATCH") && getenv("RAILYARD_RUN");
}

int batch_gate_check_size(size_t bytes, struct error *err)
{
    if (bytes + LONGEST_NAME > ENVIRONMENT_LONGEST_WORD)
        return error_set(err, ERR_LIMIT,
                         "the names of one batch exceed the 128 KiB that --gate can be given; use "
                         "smaller batches");
    return 0;
}

static void set_nodes(struct pairs *variables, const char *name, const struct strlist *nodes)
{
    *APPEND(variables) = (struct pair){ xstrdup(name), strlist_join(nodes, ",") };
}

int batch_gate_start(struct batch_gate *gate, const struct gate_input *input, struct error *err)
{
    const char *const argv[] = { "/bin/sh", "-c", input->command, NULL };
    struct pairs variables = { 0 };
    const struct subprocess_options options = { .argv = argv,
                                                .name = "the gate",
                                                .variables = &variables,
                                                .output_limit = KEPT_OUTPUT,
                                                .truncate_output = true,
                                                .seconds = GATE_SECONDS,
                                                .own_group = true };

    set_nodes(&variables, "RAILYARD_NODES", &input->succeeded);
    set_nodes(&variables, "RAILYARD_FAILED_NODES", &input->others);
    pairs_set(&variables, "RAILYARD_BATCH", input->phase);
    *APPEND(&variables) =
        (struct pair){ xstrdup("RAILYARD_RUN"), xasprintf("%" PRId64, input->run) };
    gate->is_running = subprocess_start(&gate->child, &options, err) == 0;
    pairs_free(&variables);
    return gate->is_running ? 0 : -1;
}

int batch_gate_poll(struct batch_gate *gate, struct strlist *output, struct error *err)
{
    struct buffer text = { 0 };
    int status;

    /* The check of the size also drops the excess, which would otherwise fill the memory. */
    if (!subprocess_has_ended(&gate->child) && clock_now() < gate->child.deadline &&
        subprocess_check_output_size(&gate->child, err) == 0)
        return 0;
    gate->is_running = false;
    status = subprocess_wait(&gate->child, &text, NULL, err);
    strlist_split(output, buffer_text(&text), "\n");
    buffer_free(&text);
    if (status > 0)
        return error_set(err, ERR_REFUSED, "the gate exited with code %d", status);
    return status < 0 ? -1 : 1;
}

int batch_gate_stop(struct batch_gate *gate, struct error *err)
{
    bool was_running = gate->is_running;

    gate->is_running = false;
    return was_running ? subprocess_stop(&gate->child, err) : 0;
}
