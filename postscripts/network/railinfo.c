/* railinfo - the built-in that reports each rail's port and fabric for "railyard status --live". It
 * changes nothing. */
#include <inttypes.h>

#include "postscripts/network/verify/rail_survey.h"

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    struct net_context *net_ctx;
    int result = net_context_create(&net_ctx, ctx,
                                    (struct net_scope){ SCOPE_INFINIBAND, OPERANDS_NONE }, err);

    *state = net_ctx;
    return result;
}

static void print_rail(const struct script_ctx *ctx, const struct rail_records *rails,
                       const struct rail_record *rail)
{
    if (rail->guid)
        ctx_log(ctx,
                "%s: %s, %s port %u, GUID 0x%016" PRIx64 ", LID %u, %g Gb/s, manager 0x%016" PRIx64,
                rail->nic, rail->state, rail->adapter, rail->port, rail->guid, rail->lid,
                rail->rate, rail->seen.manager);
    else
        ctx_log(ctx, "%s: %s", rail->nic, rail->state);
    if (rail->cabling == CABLING_WRONG) {
        char *text = rail_describe_miscabling(rails, rail, "expected");

        ctx_log(ctx, "%s: %s", rail->nic, text);
        free(text);
    }
}

static int describe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct rail_records rails;

    if (net_context_observe(state, err) < 0)
        return -1;
    rail_survey(state, ctx, SURVEY_QUERY);
    rails_decode(json_object_get(ctx_resource(ctx, RAILS_SUBJECT)->facts, "rails"), &rails);
    FOR_EACH (rail, &rails)
        print_rail(ctx, &rails, rail);
    free(rails.items);
    return VERIFY_DONE;
}

static const struct builtin_stage stage = { .verify = describe };
static const struct builtin_stage *const stages[] = { &stage, NULL };

const struct postscript postscript_railinfo = {
    .prepare = prepare,
    .release = net_context_free,
    .stages = stages,
};
