/* Runs the gate after each wave of a rollout, and applies its verdict to the wave's nodes. */
#include "engine/node_buckets.h"
#include "engine/run/rollout_state.h"

/* Frees the buckets. */
static void warn_of_buckets(const struct rollout_state *state, struct node_bucket **buckets)
{
    struct strlist lines = { 0 };

    node_buckets_list(buckets, &lines);
    rollout_warn_of_all(state, &lines);
}

/* A wave in which no node has succeeded leaves the gate nothing to test. */
static enum schedule_answer start(struct rollout_state *state, const char *phase,
                                  const size_t *nodes, size_t count, struct error *err)
{
    struct gate_input input = { state->rollout->gate, phase, recorder_id(state->recorder) };
    enum schedule_answer answer = SCHEDULE_GO;

    for (size_t i = 0; i < count; i++)
        strlist_add(state->nodes[nodes[i]].owes_gate ? &input.succeeded : &input.others,
                    state->rollout->targets->nodes.items[nodes[i]]);
    strlist_sort(&input.succeeded);
    strlist_sort(&input.others);
    if (input.succeeded.count) {
        char *text = xasprintf("gate after %s", phase);

        rollout_enter_phase(state, text);
        free(text);
        /* The gate may ask railyard how the nodes have fared. */
        recorder_flush(state->recorder);
        answer = status_queue_store(&state->statuses, DB_UPDATE, err) < 0 ||
                         batch_gate_start(&state->gate, &input, err) < 0
                     ? SCHEDULE_STOP
                     : SCHEDULE_WAIT;
    }
    if (answer == SCHEDULE_STOP)
        state->gate_fault = *err;
    strlist_free(&input.succeeded);
    strlist_free(&input.others);
    return answer;
}

static void pass(struct rollout_state *state, const size_t *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (state->nodes[nodes[i]].owes_gate)
            recorder_passed_gate(state->recorder, nodes[i]);
        state->nodes[nodes[i]].owes_gate = false;
    }
}

static void reject(struct rollout_state *state, const size_t *nodes, size_t count,
                   const struct error *verdict)
{
    struct node_bucket *rejected = NULL;
    struct error why;

    error_named(&why, ERR_REFUSED, FAIL_GATE, "the work is done, but %s", verdict->text);
    for (size_t i = 0; i < count; i++) {
        if (!state->nodes[nodes[i]].owes_gate)
            continue;
        node_buckets_add(&rejected, why.text, state->rollout->targets->nodes.items[nodes[i]]);
        rollout_overrule(state, nodes[i], &why);
    }
    warn_of_buckets(state, &rejected);
}

static enum schedule_answer await_verdict(struct rollout_state *state, const size_t *nodes,
                                          size_t count, struct error *err)
{
    struct strlist output = { 0 }, lines = { 0 };
    enum schedule_answer answer = (enum schedule_answer)batch_gate_poll(&state->gate, &output, err);

    FOR_EACH (line, &output)
        strlist_addf(&lines, "gate: %s", *line);
    rollout_warn_of_all(state, &lines);
    strlist_free(&output);
    if (answer == SCHEDULE_GO)
        pass(state, nodes, count);
    else if (answer == SCHEDULE_STOP)
        reject(state, nodes, count, err);
    return answer;
}

enum schedule_answer rollout_gate_follow(struct rollout_state *state, const char *phase,
                                         const size_t *nodes, size_t count, struct error *err)
{
    enum schedule_answer answer = !state->rollout->gate    ? SCHEDULE_GO
                                  : state->gate.is_running ? await_verdict(state, nodes, count, err)
                                                           : start(state, phase, nodes, count, err);

    if (answer == SCHEDULE_STOP) {
        struct error plain = *err;

        error_format(err, plain.kind, "%s after %s", plain.text, phase);
    }
    return answer;
}

void rollout_gate_interrupt(struct rollout_state *state)
{
    struct error stuck;

    if (batch_gate_stop(&state->gate, &stuck) < 0)
        rollout_warn(state, stuck.text);
}

/* A node that an earlier gate has rejected fails again if this run's gate has given no verdict. */
static void uphold_rejections(struct rollout_state *state)
{
    const struct strlist *names = &state->rollout->targets->nodes,
                         *rejected = state->rollout->rejected;
    struct node_bucket *upheld = NULL;
    struct error why;

    error_named(
        &why, ERR_REFUSED, FAIL_GATE,
        "the work is done, but the gate has rejected it before, and has not passed it since");
    for (size_t i = 0; rejected && i < names->count; i++) {
        if (!state->nodes[i].owes_gate || state->nodes[i].outcome >= OUTCOME_FAILED ||
            !strlist_sorted_has(rejected, names->items[i]))
            continue;
        node_buckets_add(&upheld, why.text, names->items[i]);
        rollout_overrule(state, i, &why);
    }
    warn_of_buckets(state, &upheld);
}

int rollout_gate_finish(struct rollout_state *state, struct error *err)
{
    const struct strlist *names = &state->rollout->targets->nodes;
    struct node_bucket *untested = NULL;
    bool have_all_succeeded = true;
    int result = 0;

    uphold_rejections(state);
    for (size_t i = 0; i < names->count; i++) {
        if (state->nodes[i].outcome >= OUTCOME_FAILED)
            have_all_succeeded = false;
        else if (state->nodes[i].owes_gate)
            node_buckets_add(
                &untested,
                "the work is done, but the gate has not tested it; --retry starts with the gate",
                names->items[i]);
    }
    if (state->gate_fault.kind) {
        *err = state->gate_fault;
        result = -1;
    } else if (untested && have_all_succeeded) {
        result = error_set(err, ERR_REFUSED, "the run was interrupted before its last gate ended");
    }
    warn_of_buckets(state, &untested);
    return result;
}
