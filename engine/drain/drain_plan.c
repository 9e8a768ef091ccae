#include "engine/drain/drain_plan.h"

#include <inttypes.h>
#include <string.h>

#include "common/text.h"

#define OFF_TAG "off"

enum { BOOT_SECONDS = 1200, LONGEST_REASON = 200 };

/* scontrol strips quotes, and the brackets would hide where the reason ends. */
static char *compose(const char *tag, int64_t run, const char *words)
{
    char *text = xasprintf(DRAIN_REASON_START "%s run %" PRId64 ": %.*s", tag, run, LONGEST_REASON,
                           words),
         *reason;

    for (char *c = text; *c; c++)
        if (*c < ' ' || *c > '~' || strchr("\"'[]=\\", *c))
            *c = ' ';
    reason = text_trimmed(text, strlen(text));
    free(text);
    return reason;
}

char *drain_plan_reason(const struct drain_rules *rules, const char *words)
{
    return compose(rules->tag, rules->run, words);
}

char *drain_plan_reason_when_off(const struct drain_rules *rules)
{
    return compose(OFF_TAG, rules->run, "powered off");
}

/* Returns the run in a reason with that tag, or -1 if the node has no such reason. */
static int64_t run_in(const struct slurm_node *shown, const char *tag)
{
    char *start = xasprintf(DRAIN_REASON_START "%s run ", tag);
    int64_t run = shown->is_drained && text_starts_with(shown->reason, start)
                      ? strtoll(shown->reason + strlen(start), NULL, 10)
                      : -1;

    free(start);
    return run;
}

static void set_fault(struct drain_node *node, enum drain_stage stage, const struct error *why)
{
    node->stage = stage;
    if (!node->fault)
        *(node->fault = xmalloc(sizeof(*node->fault))) = *why;
}

void drain_plan_give_up(struct drain_node *node, const struct error *why)
{
    if (node->stage == DRAIN_WAITING || node->stage == DRAIN_IDLE)
        set_fault(node, DRAIN_REFUSED, why);
    else if (node->stage > DRAIN_WORKING && node->stage != DRAIN_SETTLED)
        set_fault(node, DRAIN_SETTLED, why);
}

static enum drain_action step_waiting(const struct drain_rules *rules, struct drain_node *node,
                                      const struct slurm_node *shown, double now)
{
    int64_t same_work = run_in(shown, rules->tag);
    bool is_closed = shown->is_drained || shown->is_down;
    struct error why = { 0 };

    node->stage = DRAIN_WAITING;
    if (node->is_ours && !is_closed) {
        error_named(&why, ERR_REFUSED, FAIL_DRAIN,
                    "not started, because someone has resumed it in Slurm");
    } else if (!is_closed) {
        return DRAIN_DRAIN;
    } else if (same_work >= 0 && same_work != rules->run &&
               rules->is_running(rules->context, same_work)) {
        error_named(&why, ERR_REFUSED, FAIL_BUSY,
                    "not started, because run %" PRId64 " has drained it for the same work",
                    same_work);
    } else if ((same_work >= 0 && same_work != rules->run) ||
               (rules->effect == DRAIN_RESTARTS && run_in(shown, OFF_TAG) >= 0)) {
        node->was_taken_over = true;
        return DRAIN_DRAIN;
    } else if (shown->has_jobs && now - node->since > rules->idle_seconds) {
        error_named(&why, ERR_TIMEOUT, FAIL_NOT_IDLE,
                    "not started, because it still has jobs after %u s", rules->idle_seconds);
    } else if (!shown->has_jobs) {
        node->stage = DRAIN_IDLE;
        free(node->slurmd_started);
        node->slurmd_started = xstrdup(shown->slurmd_started);
    }
    node->is_ours = same_work == rules->run;
    if (why.kind)
        set_fault(node, DRAIN_REFUSED, &why);
    return DRAIN_NOTHING;
}

static void step_booting(const struct drain_rules *rules, struct drain_node *node,
                         const struct slurm_node *shown, double now)
{
    struct error why;

    if (shown->responds && strspn(shown->slurmd_started, TEXT_DIGITS) &&
        !text_equal(shown->slurmd_started, node->slurmd_started)) {
        node->stage = DRAIN_RESUMING;
    } else if (now - node->since > BOOT_SECONDS) {
        error_named(&why, ERR_REFUSED, FAIL_DRAIN, "its slurmd has not started again within %d s",
                    BOOT_SECONDS);
        set_fault(node, DRAIN_MARKING, &why);
        node->mark = drain_plan_reason(rules, why.text);
    }
}

enum drain_action drain_plan_step(const struct drain_rules *rules, struct drain_node *node,
                                  const struct slurm_node *shown, double now)
{
    struct error why;

    if (!shown) {
        error_named(&why, ERR_NOT_FOUND, FAIL_DRAIN, "Slurm no longer has the node");
        drain_plan_give_up(node, &why);
        return DRAIN_NOTHING;
    }
    if (node->stage == DRAIN_WAITING || node->stage == DRAIN_IDLE)
        return step_waiting(rules, node, shown, now);
    if (node->stage <= DRAIN_WORKING || node->stage == DRAIN_SETTLED)
        return DRAIN_NOTHING;
    if (node->stage == DRAIN_BOOTING)
        step_booting(rules, node, shown, now);
    if (run_in(shown, rules->tag) != rules->run || text_equal(shown->reason, node->mark))
        node->stage = DRAIN_SETTLED;
    return node->stage == DRAIN_RESUMING  ? DRAIN_RESUME
           : node->stage == DRAIN_MARKING ? DRAIN_MARK
                                          : DRAIN_NOTHING;
}
