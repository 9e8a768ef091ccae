#include "engine/drain/drain_plan.h"

#include <inttypes.h>
#include <string.h>

#include "common/text.h"

#define OFF_TAG "off"

enum { BOOT_SECONDS = 1200, LONGEST_REASON = 200 };
enum { PAUSE_FACTOR = 10, QUIET_DIVISOR = 60, LONGEST_EXTRA_PAUSE = 30 };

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

/* Any run that switches the node on may take this reason over. */
static char *reason_when_off(const struct drain_rules *rules)
{
    return compose(OFF_TAG, rules->run, "powered off");
}

/* Returns the run that has drained the node, or -1 if none has. */
static int64_t run_in(const struct slurm_node *shown)
{
    const char *words = shown->is_drained && text_starts_with(shown->reason, DRAIN_REASON_START)
                            ? strchr(shown->reason + strlen(DRAIN_REASON_START), ' ')
                            : NULL;

    return words && text_starts_with(words, " run ") ? strtoll(words + strlen(" run "), NULL, 10)
                                                     : -1;
}

static bool has_tag(const struct slurm_node *shown, const char *tag)
{
    char *start = xasprintf(DRAIN_REASON_START "%s run ", tag);
    bool has_it = shown->is_drained && text_starts_with(shown->reason, start);

    free(start);
    return has_it;
}

static bool has_our_reason(const struct drain_rules *rules, const struct slurm_node *shown)
{
    return has_tag(shown, rules->tag) && run_in(shown) == rules->run;
}

/* With ReturnToService, Slurm itself brings back a node that it has set down for its silence. */
static bool may_get_jobs(const struct slurm_node *shown)
{
    return !shown->is_drained &&
           (!shown->is_down || text_starts_with(shown->reason, "Not responding"));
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

static bool is_undone(const struct drain_node *node, int64_t run)
{
    FOR_EACH (undone, &node->undone)
        if (*undone == run)
            return true;
    return false;
}

static enum drain_action step_waiting(const struct drain_rules *rules, struct drain_node *node,
                                      const struct slurm_node *shown, double now)
{
    bool is_ours = has_our_reason(rules, shown), is_off = has_tag(shown, OFF_TAG);
    bool is_same_work = !is_ours && has_tag(shown, rules->tag);
    bool boots = rules->effect == DRAIN_RESTARTS || rules->effect == DRAIN_SWITCHES_ON;
    bool must_wait = shown->has_jobs && rules->effect != DRAIN_SWITCHES_ON;
    bool is_closed = shown->is_drained || shown->is_down;
    struct error why = { 0 };

    node->stage = DRAIN_WAITING;
    if (node->is_ours && !is_closed) {
        error_named(&why, ERR_REFUSED, FAIL_DRAIN,
                    "not started, because someone has resumed it in Slurm");
    } else if (!is_closed) {
        return DRAIN_DRAIN;
    } else if (!is_ours && !is_off && run_in(shown) >= 0 &&
               rules->is_running(rules->context, run_in(shown))) {
        /* That run would resume the node in the middle of our work. */
        error_named(&why, ERR_REFUSED, FAIL_BUSY,
                    "not started, because run %" PRId64 " has drained it for %s work",
                    run_in(shown), is_same_work ? "the same" : "other");
    } else if (is_same_work || is_undone(node, run_in(shown)) || (boots && is_off)) {
        node->was_taken_over = true;
        node->was_off = is_off;
        return DRAIN_DRAIN;
    } else if (must_wait && now - node->since > rules->idle_seconds) {
        error_named(&why, ERR_TIMEOUT, FAIL_NOT_IDLE,
                    "not started, because it still has jobs after %u s", rules->idle_seconds);
    } else if (!must_wait) {
        node->stage = DRAIN_IDLE;
        free(node->slurmd_started);
        node->slurmd_started = xstrdup(shown->slurmd_started);
    }
    node->is_ours = is_ours;
    if (why.kind)
        set_fault(node, DRAIN_REFUSED, &why);
    return DRAIN_NOTHING;
}

static enum drain_action step_without_work(const struct drain_rules *rules, struct drain_node *node,
                                           const struct slurm_node *shown)
{
    if (has_tag(shown, rules->tag) && !has_our_reason(rules, shown) &&
        !rules->is_running(rules->context, run_in(shown))) {
        node->was_taken_over = true;
        return DRAIN_DRAIN;
    }
    node->stage = DRAIN_IDLE;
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
        return node->gets_no_work ? step_without_work(rules, node, shown)
                                  : step_waiting(rules, node, shown, now);
    if (node->stage <= DRAIN_WORKING || node->stage == DRAIN_SETTLED)
        return DRAIN_NOTHING;
    if (node->stage == DRAIN_BOOTING)
        step_booting(rules, node, shown, now);
    if (node->has_failed && may_get_jobs(shown))
        return DRAIN_MARK;
    if (!has_our_reason(rules, shown) || text_equal(shown->reason, node->mark))
        node->stage = DRAIN_SETTLED;
    return node->stage == DRAIN_RESUMING  ? DRAIN_RESUME
           : node->stage == DRAIN_MARKING ? DRAIN_MARK
                                          : DRAIN_NOTHING;
}

/* Returns NULL if the node is to be resumed. The caller frees the text. */
static char *reason_to_stay(const struct drain_rules *rules, const struct drain_node *node,
                            enum outcome outcome, const char *failure)
{
    if (outcome == OUTCOME_FAILED)
        return drain_plan_reason(rules, failure);
    if (outcome < OUTCOME_FAILED && node->gets_no_work && rules->effect != DRAIN_SWITCHES_OFF)
        return NULL;
    if (outcome > OUTCOME_FAILED && !node->was_off)
        return node->was_taken_over
                   ? drain_plan_reason(rules, "an earlier run left its work unfinished")
                   : NULL;
    if (outcome > OUTCOME_FAILED || rules->effect == DRAIN_SWITCHES_OFF ||
        (rules->effect == DRAIN_RESTARTS && outcome == OUTCOME_UNCHANGED && node->was_taken_over))
        return reason_when_off(rules);
    return NULL;
}

void drain_plan_release(const struct drain_rules *rules, struct drain_node *node,
                        enum outcome outcome, const char *failure, double now)
{
    free(node->mark);
    free(node->fault);
    node->fault = NULL;
    node->since = now;
    node->has_failed = outcome == OUTCOME_FAILED;
    node->mark = reason_to_stay(rules, node, outcome, failure);
    node->stage = node->mark ? DRAIN_MARKING : DRAIN_RESUMING;
    if (node->mark || node->gets_no_work || rules->effect == DRAIN_KEEPS_RUNNING)
        return;
    if (outcome == OUTCOME_CHANGED) {
        node->stage = DRAIN_BOOTING;
    } else if (outcome == OUTCOME_UNCHANGED && node->was_taken_over) {
        /* It was switched on before this run, so any slurmd that responds will do. */
        free(node->slurmd_started);
        node->slurmd_started = NULL;
        node->stage = DRAIN_BOOTING;
    }
}

unsigned drain_plan_pause(double answer_seconds, double quiet_seconds)
{
    double extra = quiet_seconds / QUIET_DIVISOR;

    return 1 + (unsigned)(PAUSE_FACTOR * answer_seconds +
                          (extra < LONGEST_EXTRA_PAUSE ? extra : LONGEST_EXTRA_PAUSE));
}
