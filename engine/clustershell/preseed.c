#include "engine/clustershell/preseed.h"

#include <inttypes.h>
#include <string.h>

#include "common/text.h"
#include "common/wire/staging.h"
#include "db/noderange/noderange.h"
#include "engine/clustershell/shared_content.h"
#include "engine/clustershell/topology.h"
#include "engine/run/bootstrap.h"
#include "engine/run/upload.h"

#define LACKS "lacks "

struct clush_preseed {
    const struct settings *settings;
    struct agent_binaries binaries;
    char *command;
    struct shared_content shared;
    struct clush_nodes nodes;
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

/* Chooses the nodes that are behind a service node. A node that is itself a gateway is reached
 * directly, so it is left out. */
static void gather_nodes(struct clush_preseed *preseed, const struct rollout *rollout)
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
    shared_content_find(&preseed->shared, rollout, chosen);
    for (size_t i = 0; i < targets->nodes.count; i++)
        if (chosen[i])
            *APPEND(&preseed->nodes) =
                (struct clush_node){ names[i], gateway_of(&targets->items[i]), true };
    strlist_free(&gateways);
    free(chosen);
}

static int call(struct clush_preseed *preseed, const struct clush_input *input, struct error *err)
{
    FOR_EACH (node, &preseed->nodes)
        if (node->is_called)
            return clush_run(preseed->settings, preseed->command, input, &preseed->nodes,
                             &preseed->stderr_text, err);
    return 0;
}

/* Asks the nodes which shared content they lack. If "binary" is not NULL, only the nodes that asked
 * for that build of the node program are called, and it is sent to them first. */
static int query_caches(struct clush_preseed *preseed, struct agent_binary *binary,
                        struct error *err)
{
    struct buffer head = { 0 };
    bool anyone = !binary;
    int result;

    FOR_EACH (node, &preseed->nodes) {
        node->is_called = !binary || text_equal(node->need, binary->machine);
        anyone = anyone || node->is_called;
    }
    if (binary && anyone && agent_binary_read(binary, err) < 0)
        return -1;
    if (binary)
        buffer_add(&head, binary->bytes.data, binary->bytes.length);
    staging_encode(STAGING_SURVEY, clush_timeout(preseed->settings), &preseed->shared.items, &head);
    result = call(preseed, &(struct clush_input){ &head }, err);
    buffer_free(&head);
    return result;
}

static const struct buffer *next_piece(void *upload)
{
    return upload_next(upload) ? &((struct upload *)upload)->piece : NULL;
}

static bool has_answered(const struct clush_node *node)
{
    return node->answer && text_starts_with(node->answer, LACKS);
}

/* Sends the content that any node lacks to every node that lacks something, since clush gives all
 * nodes the same input. */
static int send_content(struct clush_preseed *preseed, struct error *err)
{
    const struct manifest *items = &preseed->shared.items;
    bool *lacking = xcalloc(items->count + 1, sizeof(*lacking));
    struct manifest wanted = { 0 };
    struct buffer head = { 0 };
    int result = 0;

    FOR_EACH (node, &preseed->nodes)
        node->is_called = has_answered(node) && node->answer[strlen(LACKS)] &&
                          staging_read_ranges(node->answer + strlen(LACKS), lacking, items->count);
    for (size_t i = 0; result == 0 && i < items->count; i++) {
        if (lacking[i]) {
            *APPEND(&wanted) = items->items[i];
            result =
                upload_add(&preseed->upload, &preseed->shared.sample, &items->items[i].digest, err);
        }
    }
    staging_encode(STAGING_RECEIVE, clush_timeout(preseed->settings), &wanted, &head);
    if (result == 0)
        result = call(preseed, &(struct clush_input){ &head, next_piece, &preseed->upload }, err);
    buffer_free(&head);
    free(wanted.items);
    free(lacking);
    return result;
}

static void report(const struct clush_preseed *preseed, struct strlist *notes)
{
    const char *cause = buffer_text(&preseed->stderr_text);
    struct strlist missed = { 0 };
    char *range;

    FOR_EACH (node, &preseed->nodes) {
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
                 preseed->nodes.count - missed.count, preseed->nodes.count,
                 shared_content_size(&preseed->shared));
    if (missed.count)
        strlist_addf(notes, "--via: the content will be sent over SSH as usual to %s (%s)", range,
                     *cause ? cause : "no answer came through ClusterShell");
    strlist_free(&missed);
    free(range);
}

static int preseed_all(struct clush_preseed *preseed, struct error *err)
{
    if (agent_binaries_open(&preseed->binaries, preseed->settings->state_dir, err) < 0)
        return -1;
    preseed->command = bootstrap_command(
        &preseed->binaries, text_equal(preseed->settings->ssh.user, "root") ? 0 : BOOTSTRAP_SUDO);
    if (query_caches(preseed, NULL, err) < 0)
        return -1;
    FOR_EACH (binary, &preseed->binaries)
        if (query_caches(preseed, binary, err) < 0)
            return -1;
    return send_content(preseed, err);
}

int clustershell_preseed(const struct settings *settings, const struct rollout *rollout,
                         struct strlist *notes, struct error *err)
{
    struct clush_preseed preseed = { settings };
    int result;

    gather_nodes(&preseed, rollout);
    if (!preseed.nodes.count) {
        strlist_add(notes, "--via has no effect: no job goes through a service node");
        return 0;
    }
    result = preseed_all(&preseed, err);
    if (result == 0)
        report(&preseed, notes);
    FOR_EACH (node, &preseed.nodes) {
        free(node->answer);
        free(node->need);
    }
    free(preseed.nodes.items);
    upload_free(&preseed.upload);
    shared_content_free(&preseed.shared);
    agent_binaries_free(&preseed.binaries);
    free(preseed.command);
    buffer_free(&preseed.stderr_text);
    return result;
}
