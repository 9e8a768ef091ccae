#include "engine/via/stage.h"

#include <inttypes.h>
#include <string.h>

#include "common/text.h"
#include "common/wire/staging.h"
#include "db/range/noderange.h"
#include "engine/run/bootstrap.h"
#include "engine/run/upload.h"
#include "engine/via/shared.h"
#include "engine/via/topology.h"

#define LACKS "lacks "

struct stage {
    const struct settings *settings;
    struct agent_binaries binaries;
    char *command;
    struct shared_content shared;
    struct audience audience;
    struct upload upload;
    struct buffer stderr_text;
};

static const char *gateway_of(const struct target *target)
{
    return !target->fault && target->jumps && !target->jumps->items->is_here &&
                   topology_takes_name(target->jumps->items->name)
               ? target->jumps->items->name
               : NULL;
}

/* A gateway is reached directly, so it is nobody's leaf. */
static void gather_audience(struct stage *stage, const struct rollout *rollout)
{
    const struct targets *targets = rollout->targets;
    char *const *names = targets->nodes.items;
    bool *chosen = xcalloc(targets->nodes.count, sizeof(*chosen));
    struct strlist gateways = { 0 };

    for (size_t i = 0; i < targets->nodes.count; i++)
        if (gateway_of(&targets->items[i]))
            strlist_add(&gateways, gateway_of(&targets->items[i]));
    strlist_sort_unique(&gateways);
    for (size_t i = 0; i < targets->nodes.count; i++)
        chosen[i] = gateway_of(&targets->items[i]) && topology_takes_name(names[i]) &&
                    !strlist_sorted_has(&gateways, names[i]);
    shared_content_find(&stage->shared, rollout, chosen);
    for (size_t i = 0; i < targets->nodes.count; i++)
        if (chosen[i])
            *APPEND(&stage->audience) =
                (struct addressee){ names[i], gateway_of(&targets->items[i]), true };
    strlist_free(&gateways);
    free(chosen);
}

static int call(struct stage *stage, const struct clush_input *input, struct error *err)
{
    FOR_EACH (node, &stage->audience)
        if (node->is_called)
            return clush_run(stage->settings, stage->command, input, &stage->audience,
                             &stage->stderr_text, err);
    return 0;
}

/* With a program, for the nodes that have asked for that one. */
static int survey(struct stage *stage, struct agent_binary *binary, struct error *err)
{
    struct buffer head = { 0 };
    bool anyone = !binary;
    int result;

    FOR_EACH (node, &stage->audience) {
        node->is_called = !binary || text_equal(node->need, binary->machine);
        anyone = anyone || node->is_called;
    }
    if (binary && anyone && agent_binary_read(binary, err) < 0)
        return -1;
    if (binary)
        buffer_add(&head, binary->bytes.data, binary->bytes.length);
    staging_encode(STAGING_SURVEY, clush_timeout(stage->settings), &stage->shared.items, &head);
    result = call(stage, &(struct clush_input){ &head }, err);
    buffer_free(&head);
    return result;
}

static const struct buffer *next_piece(void *upload)
{
    return upload_next(upload) ? &((struct upload *)upload)->piece : NULL;
}

static bool has_answered(const struct addressee *node)
{
    return node->answer && text_starts_with(node->answer, LACKS);
}

/* What any node lacks goes to all that lack anything. */
static int deliver(struct stage *stage, struct error *err)
{
    const struct manifest *items = &stage->shared.items;
    bool *lacking = xcalloc(items->count + 1, sizeof(*lacking));
    struct manifest wanted = { 0 };
    struct buffer head = { 0 };
    int result = 0;

    FOR_EACH (node, &stage->audience)
        node->is_called = has_answered(node) && node->answer[strlen(LACKS)] &&
                          staging_read_ranges(node->answer + strlen(LACKS), lacking, items->count);
    for (size_t i = 0; result == 0 && i < items->count; i++) {
        if (lacking[i]) {
            *APPEND(&wanted) = items->items[i];
            result =
                upload_add(&stage->upload, &stage->shared.sample, &items->items[i].digest, err);
        }
    }
    staging_encode(STAGING_RECEIVE, clush_timeout(stage->settings), &wanted, &head);
    if (result == 0)
        result = call(stage, &(struct clush_input){ &head, next_piece, &stage->upload }, err);
    buffer_free(&head);
    free(wanted.items);
    free(lacking);
    return result;
}

static void report(const struct stage *stage, struct strlist *notes)
{
    const char *cause = buffer_text(&stage->stderr_text);
    struct strlist missed = { 0 };
    char *range;

    FOR_EACH (node, &stage->audience) {
        if (text_equal(node->answer, "done") || text_equal(node->answer, LACKS))
            continue;
        strlist_add(&missed, node->name);
        if (node->answer && text_starts_with(node->answer, "stop "))
            cause = node->answer + strlen("stop ");
    }
    range = noderange_fold(&missed);
    strlist_addf(notes,
                 "--via: %zu of %zu nodes behind service nodes have the shared content (%" PRIu64
                 " bytes)",
                 stage->audience.count - missed.count, stage->audience.count,
                 shared_content_size(&stage->shared));
    if (missed.count)
        strlist_addf(notes, "--via: it goes the ordinary way to %s (%s)", range,
                     *cause ? cause : "no answer came through ClusterShell");
    strlist_free(&missed);
    free(range);
}

static int stage_all(struct stage *stage, struct error *err)
{
    if (agent_binaries_open(&stage->binaries, stage->settings->state_folder, err) < 0)
        return -1;
    stage->command =
        bootstrap_command(&stage->binaries, true, !text_equal(stage->settings->ssh.user, "root"));
    if (survey(stage, NULL, err) < 0)
        return -1;
    FOR_EACH (binary, &stage->binaries)
        if (survey(stage, binary, err) < 0)
            return -1;
    return deliver(stage, err);
}

int via_stage(const struct settings *settings, const struct rollout *rollout, struct strlist *notes,
              struct error *err)
{
    struct stage stage = { settings };
    int result;

    gather_audience(&stage, rollout);
    if (!stage.audience.count) {
        strlist_add(notes, "--via has no effect: no job goes through a service node");
        return 0;
    }
    result = stage_all(&stage, err);
    if (result == 0)
        report(&stage, notes);
    FOR_EACH (node, &stage.audience) {
        free(node->answer);
        free(node->need);
    }
    free(stage.audience.items);
    upload_free(&stage.upload);
    shared_content_free(&stage.shared);
    agent_binaries_free(&stage.binaries);
    free(stage.command);
    buffer_free(&stage.stderr_text);
    return result;
}
