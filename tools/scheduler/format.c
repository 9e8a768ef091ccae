#include "tools/scheduler/format.h"

#include <inttypes.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "tools/output/json.h"
#include "tools/output/terminal.h"

json_t *format_amount(const char *resource, int64_t value)
{
    if (!text_equal(resource, RESOURCE_CPU))
        return json_must(json_integer(value));
    return json_must(value % MILLI ? json_real((double)value / MILLI)
                                   : json_integer(value / MILLI));
}

static bool is_shown(const struct resource_amount *amount)
{
    return amount->value && !text_equal(amount->name, RESOURCE_PODS);
}

static char *describe(const struct resource_request *request)
{
    struct strlist parts = { 0 };
    char *text;

    FOR_EACH (amount, &request->each)
        if (is_shown(amount))
            strlist_add(&parts, amount_words(amount->name, amount->value).text);
    if (request->rails)
        strlist_addf(&parts, "%" PRId64 " rail%s", request->rails, request->rails == 1 ? "" : "s");
    if (request->rate > 0)
        strlist_addf(&parts, "%g Gb/s a rail", request->rate);
    text = strlist_join(&parts, ", ");
    strlist_free(&parts);
    return text;
}

static void print_nodes(const char *indent, enum availability availability,
                        const struct strlist *nodes, const char *why)
{
    char *range = noderange_fold(nodes);

    terminal_say(stdout, "%s%-12s %s%s%s", indent, availability_name(availability), range,
                 why ? ": " : "", why ? why : "");
    free(range);
}

void format_fit_print(const struct resource_request *request, const struct fit *fit,
                      const char *unit, const char *indent)
{
    static const char *const verdicts[] = {
        [AVAILABILITY_FITS] = "yes",
        [AVAILABILITY_NOT_NOW] = "not now",
        [AVAILABILITY_UNREACHABLE] = "only with nodes that are unreachable",
        [AVAILABILITY_NEVER] = "never",
    };
    char *each = describe(request);

    terminal_say(stdout, "%s%" PRId64 " %s%s%s%s: %s", indent, fit->needed, unit,
                 fit->needed == 1 ? "" : "s",
                 !*each             ? ""
                 : fit->needed == 1 ? " with "
                                    : ", each with ",
                 each, verdicts[fit_verdict(fit)]);
    printf("%sneeded %" PRId64 ", fitting %" PRId64 ", short %" PRId64 "\n", indent, fit->needed,
           fit->places[AVAILABILITY_FITS], fit_shortfall(fit));
    if (fit->nodes[AVAILABILITY_FITS].count)
        print_nodes(indent, AVAILABILITY_FITS, &fit->nodes[AVAILABILITY_FITS], NULL);
    FOR_EACH (reason, &fit->reasons)
        print_nodes(indent, reason->availability, &reason->nodes, reason->text);
    free(each);
}

static json_t *range_to_json(const struct strlist *nodes)
{
    char *range = nodes->count ? noderange_fold(nodes) : xstrdup("");
    json_t *text = json_from_text(range);

    free(range);
    return text;
}

json_t *format_fit_json(const struct resource_request *request, const struct fit *fit)
{
    static const char *const keys[] = { "fits", "not_now", "unreachable", "never" };
    json_t *each = json_must(json_object()), *nodes = json_must(json_object());
    json_t *reasons = json_must(json_array());

    FOR_EACH (amount, &request->each)
        if (is_shown(amount))
            json_put(each, text_equal(amount->name, RESOURCE_CPU) ? "cpus" : amount->name,
                     format_amount(amount->name, amount->value));
    if (request->rails)
        json_put(each, "rails", json_integer(request->rails));
    if (request->rate > 0)
        json_put(each, "rate", json_real(request->rate));
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        json_put(nodes, keys[i], range_to_json(&fit->nodes[i]));
    FOR_EACH (reason, &fit->reasons)
        json_push(reasons, json_pack("{sssssoso}", "verdict", keys[reason->availability], "kind",
                                     reason->kind, "nodes", range_to_json(&reason->nodes), "text",
                                     json_from_text(reason->text)));
    return json_must(json_pack(
        "{sssIsIsIsososo}", "verdict", keys[fit_verdict(fit)], "needed", (json_int_t)fit->needed,
        "fitting", (json_int_t)fit->places[AVAILABILITY_FITS], "short",
        (json_int_t)fit_shortfall(fit), "each", each, "nodes", nodes, "reasons", reasons));
}
