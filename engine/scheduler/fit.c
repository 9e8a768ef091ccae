#include "engine/scheduler/fit.h"

#include <inttypes.h>
#include <string.h>

#include "common/text.h"
#include "engine/scheduler/kube.h"

/* The result of judging one node against a request. */
struct judgement {
    const struct machine *machine;
    const struct resource_request *request;
    struct fit *fit; /* receives the reasons; may be NULL */
    enum availability availability;
    int64_t now, ever; /* how many it has room for now, and when idle */
};

const char *availability_name(enum availability availability)
{
    static const char *const names[] = { "fits", "not now", "unreachable", "never" };

    return names[availability];
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Records a reason for this node. Takes ownership of "text". */
static void add_reason(struct judgement *judgement, enum availability availability,
                       const char *kind, char *text)
{
    if (judgement->fit) {
        struct reason *reason = APPEND(&judgement->fit->reasons);

        *reason = (struct reason){ availability, kind, text };
        strlist_add(&reason->nodes, judgement->machine->name);
    } else {
        free(text);
    }
}

/* Like add_reason(), but also worsens the node's availability: no part of the request fits now. */
static void rule_out(struct judgement *judgement, enum availability availability, const char *kind,
                     char *text)
{
    judgement->availability =
        availability > judgement->availability ? availability : judgement->availability;
    add_reason(judgement, availability, kind, text);
}

/* Judges one resource. The messages omit the free amount, which differs on every node and would
 * stop equal reasons from being folded. */
static void judge_amount(struct judgement *judgement, const struct resource_amount *wanted)
{
    int64_t capacity = resources_get(&judgement->machine->capacity, wanted->name);
    int64_t unclaimed = capacity - resources_get(&judgement->machine->claimed, wanted->name);
    int64_t now = machine_free_amount(judgement->machine, wanted->name) / wanted->value;
    int64_t ever = unclaimed / wanted->value;
    struct amount_text words = amount_words(wanted->name, wanted->value);

    judgement->now = smaller(judgement->now, smaller(now, ever));
    judgement->ever = smaller(judgement->ever, ever);
    if (!ever && capacity >= wanted->value)
        rule_out(judgement, AVAILABILITY_NEVER, "capacity",
                 xasprintf("needs %s, and the gang's other tasks leave less", words.text));
    else if (!ever)
        rule_out(
            judgement, AVAILABILITY_NEVER, "capacity",
            xasprintf("needs %s, has %s", words.text, amount_number(wanted->name, capacity).text));
    else if (!now)
        rule_out(judgement, AVAILABILITY_NOT_NOW, "in-use",
                 xasprintf("needs %s, and too much is in use", words.text));
}

static void judge_rails(struct judgement *judgement)
{
    const struct resource_request *request = judgement->request;
    struct rail_count rails = machine_rails(judgement->machine, request->rate);
    const char *plural = request->rails == 1 ? "" : "s";

    if (!judgement->machine->hardware)
        rule_out(judgement, AVAILABILITY_UNREACHABLE, "rails",
                 xstrdup("its rails have never been read"));
    else if (rails.ports < request->rails)
        rule_out(judgement, AVAILABILITY_NEVER, "rails",
                 xasprintf("needs %" PRId64 " rail%s, has %" PRId64, request->rails, plural,
                           rails.ports));
    else if (rails.active < request->rails && request->rate > 0)
        rule_out(judgement, AVAILABILITY_NOT_NOW, "rails",
                 xasprintf("needs %" PRId64 " rail%s of %g Gb/s, has %" PRId64
                           " active at that rate",
                           request->rails, plural, request->rate, rails.active));
    else if (rails.active < request->rails)
        rule_out(judgement, AVAILABILITY_NOT_NOW, "rails",
                 xasprintf("needs %" PRId64 " rail%s, has %" PRId64 " active", request->rails,
                           plural, rails.active));
}

static void judge_spec(struct judgement *judgement)
{
    const struct resource_request *request = judgement->request;
    struct strlist misses = { 0 };

    FOR_EACH (blocker, &judgement->machine->blockers)
        if (!blocker->taint || !kube_tolerates(request->spec, blocker->taint))
            rule_out(judgement, blocker->availability, blocker->state, xstrdup(blocker->text));
    kube_check_selectors(request->spec, judgement->machine, &misses);
    if (request->taken && strlist_has(request->taken, judgement->machine->name))
        strlist_add(&misses, "has one of these pods already");
    FOR_EACH (miss, &misses)
        rule_out(judgement, AVAILABILITY_NEVER, "selector", xstrdup(*miss));
    strlist_free(&misses);
}

static struct judgement judge(const struct machine *machine, const struct resource_request *request,
                              const struct resources *each, struct fit *fit)
{
    int64_t most = request->shares_nodes ? INT32_MAX : 1;
    struct judgement judgement = { machine, request, fit, AVAILABILITY_FITS, most, most };

    judge_spec(&judgement);
    FOR_EACH (wanted, each)
        if (wanted->value &&
            (machine->scheduled || (machine->hardware && !text_equal(wanted->name, RESOURCE_PODS))))
            judge_amount(&judgement, wanted);
    if (request->rails && machine_has_capacity(machine))
        judge_rails(&judgement);
    if (judgement.availability != AVAILABILITY_FITS)
        judgement.now = 0;
    else if (judgement.now < judgement.ever)
        add_reason(&judgement, AVAILABILITY_NOT_NOW, "in-use",
                   xstrdup("has room for more once other pods end"));
    return judgement;
}

static int compare_texts(const void *a, const void *b)
{
    const struct reason *first = a, *second = b;
    int order = strcmp(first->text, second->text);

    return order ? order : strverscmp(first->nodes.items[0], second->nodes.items[0]);
}

static int compare_for_reading(const void *a, const void *b)
{
    const struct reason *first = a, *second = b;
    int order = strverscmp(first->nodes.items[0], second->nodes.items[0]);

    if (first->availability != second->availability)
        return first->availability < second->availability ? -1 : 1;
    return order ? order : strcmp(first->text, second->text);
}

static void fold_reasons(struct fit *fit)
{
    struct reason *reasons = fit->reasons.items;
    size_t kept = 0;

    if (!fit->reasons.count)
        return;
    qsort(reasons, fit->reasons.count, sizeof(*reasons), compare_texts);
    for (size_t i = 1; i < fit->reasons.count; i++) {
        if (text_equal(reasons[i].text, reasons[kept].text)) {
            strlist_add(&reasons[kept].nodes, reasons[i].nodes.items[0]);
            strlist_free(&reasons[i].nodes);
            free(reasons[i].text);
        } else {
            reasons[++kept] = reasons[i];
        }
    }
    fit->reasons.count = kept + 1;
    qsort(reasons, fit->reasons.count, sizeof(*reasons), compare_for_reading);
}

static struct resources needs_of(const struct machines *machines,
                                 const struct resource_request *request)
{
    struct resources each = { 0 };

    resources_raise(&each, &request->each);
    resources_raise(&each, &machines->least);
    return each;
}

void fit_judge(const struct machines *machines, const struct resource_request *request,
               struct fit *fit)
{
    struct resources each = needs_of(machines, request);

    *fit = (struct fit){ request->count };
    FOR_EACH (machine, machines) {
        struct judgement judgement = judge(machine, request, &each, fit);

        strlist_add(&fit->nodes[judgement.availability], machine->name);
        fit->places[AVAILABILITY_FITS] += judgement.now;
        if (judgement.availability != AVAILABILITY_NEVER)
            fit->places[judgement.availability == AVAILABILITY_FITS ? AVAILABILITY_NOT_NOW
                                                                    : judgement.availability] +=
                judgement.ever - judgement.now;
    }
    fold_reasons(fit);
    resources_free(&each);
}

void fit_reserve(struct machines *machines, const struct resource_request *request)
{
    struct resources each = needs_of(machines, request);
    int64_t left = request->count;
    struct {
        int64_t *items;
        size_t count;
    } counts = { 0 };

    FOR_EACH (machine, machines) {
        int64_t placed = smaller(left, judge(machine, request, &each, NULL).now);

        resources_add(&machine->used, &each, placed);
        resources_add(&machine->claimed, &each, placed);
        *APPEND(&counts) = placed;
        left -= placed;
    }
    for (size_t i = 0; i < counts.count; i++) {
        struct judgement judgement = judge(&machines->items[i], request, &each, NULL);
        bool is_full = judgement.availability == AVAILABILITY_NEVER ||
                       (counts.items[i] && !request->shares_nodes);
        int64_t later = is_full ? 0 : smaller(left, judgement.ever);

        resources_add(&machines->items[i].claimed, &each, later);
        left -= later;
    }
    free(counts.items);
    resources_free(&each);
}

enum availability fit_verdict(const struct fit *fit)
{
    enum availability availability = AVAILABILITY_FITS;

    for (int64_t places = 0; availability < AVAILABILITY_NEVER; availability++) {
        places += fit->places[availability];
        if (places >= fit->needed)
            break;
    }
    return availability;
}

int64_t fit_shortfall(const struct fit *fit)
{
    return fit->needed - smaller(fit->needed, fit->places[AVAILABILITY_FITS]);
}

void fit_free(struct fit *fit)
{
    for (size_t i = 0; i < ARRAY_LENGTH(fit->nodes); i++)
        strlist_free(&fit->nodes[i]);
    FOR_EACH (reason, &fit->reasons) {
        free(reason->text);
        strlist_free(&reason->nodes);
    }
    free(fit->reasons.items);
    *fit = (struct fit){ 0 };
}
