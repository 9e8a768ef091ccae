/* Takes each node of a rollout from the end of its work to its final result. A success may still
 * turn into a failure, if the node cannot be resumed, the gate rejects it, or it is miscabled. */
#include "engine/run/rollout_state.h"

static const char *updatestatus_of(enum outcome outcome)
{
    if (outcome == OUTCOME_SKIPPED)
        return "out-of-sync";
    return outcome < OUTCOME_FAILED ? "synced" : "failed";
}

void rollout_take_result(struct rollout_state *state, size_t node, const struct report *report)
{
    struct drain *drain = state->rollout->drain;
    bool has_succeeded = report->outcome < OUTCOME_FAILED, is_pending;

    status_queue_add(&state->statuses, node, updatestatus_of(report->outcome));
    state->nodes[node].outcome = report->outcome;
    state->nodes[node].owes_gate = has_succeeded && state->rollout->gate;
    (void)rail_tracker_take(&state->rails, report);
    is_pending = drain && drain_release(drain, node, report,
                                        has_succeeded || state->nodes[node].was_started);
    state->backlog.pending += is_pending;
    /* If the command is killed before the node is resumed, --retry must still find it. */
    if (is_pending && has_succeeded)
        recorder_ended_provisionally(state->recorder, node, report);
    else
        recorder_ended(state->recorder, node, report);
    state->observer->ended(state->observer->context, node, report);
}

void rollout_overrule(struct rollout_state *state, size_t node, const struct error *why)
{
    const struct rollout *rollout = state->rollout;
    struct job job = { rollout->targets->nodes.items[node],
                       rollout->info.dry ? JOB_DRY_RUN : JOB_APPLY };
    bool was_success = state->nodes[node].outcome < OUTCOME_FAILED;
    struct report report;

    state->nodes[node].outcome = OUTCOME_FAILED;
    state->nodes[node].owes_gate = why->failure == FAIL_GATE;
    recorder_amend(state->recorder, node, OUTCOME_FAILED, why);
    if (!was_success)
        return;
    status_queue_add(&state->statuses, node, updatestatus_of(OUTCOME_FAILED));
    report_init(&report, &job, NULL);
    report_abandon(&report, OUTCOME_FAILED, why->failure, why->text);
    state->observer->overruled(state->observer->context, &report);
    if (rollout->drain && (why->failure == FAIL_GATE || why->failure == FAIL_WRONG_FABRIC))
        state->backlog.pending += drain_release(rollout->drain, node, &report, true);
    report_free(&report);
}

void rollout_follow_drain(struct rollout_state *state)
{
    struct strlist notes = { 0 };
    struct error fault;
    size_t node;

    drain_take_notes(state->rollout->drain, &notes);
    while (drain_collect(state->rollout->drain, &node, &fault)) {
        state->backlog.pending--;
        if (state->nodes[node].outcome >= OUTCOME_FAILED)
            continue;
        if (!fault.kind) {
            recorder_amend(state->recorder, node, state->nodes[node].outcome, NULL);
            continue;
        }
        error_format_prefix(&fault, "the work is done, but the node was not resumed");
        strlist_addf(&notes, "%s: %s", state->rollout->targets->nodes.items[node], fault.text);
        rollout_overrule(state, node, &fault);
        state->backlog.failed++;
    }
    rollout_warn_of_all(state, &notes);
}

int rollout_check_cabling(struct rollout_state *state, struct error *err)
{
    struct strlist lines = { 0 };
    struct pairs failed = { 0 };
    int result = 0;

    cabling_check(state->settings, &state->rails, !state->rollout->info.dry, &lines, &failed);
    rollout_warn_of_all(state, &lines);
    FOR_EACH (each, &failed) {
        size_t node = strlist_sorted_find(&state->rollout->targets->nodes, each->name);

        error_named(err, ERR_REFUSED, FAIL_WRONG_FABRIC, "%s", each->value);
        if (state->nodes[node].outcome < OUTCOME_FAILED || state->nodes[node].owes_gate)
            rollout_overrule(state, node, err);
    }
    if (failed.count)
        result = error_named(err, ERR_REFUSED, FAIL_WRONG_FABRIC,
                             "the rails are configured, but not all on the fabric of their "
                             "network; move the cables, or run 'configib --accept-cabling' on "
                             "the nodes that are right");
    pairs_free(&failed);
    return result;
}
