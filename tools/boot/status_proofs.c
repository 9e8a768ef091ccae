#include "tools/boot/status_proofs.h"

#include "db/noderange/noderange.h"
#include "tools/output/terminal.h"
#include "tools/runs/advice.h"

static void add_line(const struct cluster_health *cluster, enum proof proof, enum failure failure,
                     struct buffer *lines)
{
    struct strlist nodes = { 0 };
    char *range;

    FOR_EACH (node, cluster)
        if (node->proof.proof == proof && !node->proof.is_revoked &&
            (node->proof.failure == FAIL_WRONG_TPM) == (failure == FAIL_WRONG_TPM))
            strlist_add(&nodes, node->node);
    if (!nodes.count)
        return;
    range = noderange_fold(&nodes);
    buffer_printf(lines, "%s%s: ", boot_proof_words(proof),
                  failure == FAIL_WRONG_TPM ? " by the enrolled TPM" : "");
    terminal_add_escaped(lines, range);
    if (failure) {
        char *advice = advice_for(failure, &(struct advice_context){ .range = range });

        buffer_add_text(lines, "; ");
        terminal_add_escaped(lines, advice);
        free(advice);
    }
    buffer_add_char(lines, '\n');
    strlist_free(&nodes);
    free(range);
}

static void add_revoked(const struct cluster_health *cluster, struct buffer *lines)
{
    struct strlist nodes = { 0 };
    char *range;

    FOR_EACH (node, cluster)
        if (node->proof.is_revoked)
            strlist_add(&nodes, node->node);
    if (!nodes.count)
        return;
    range = noderange_fold(&nodes);
    buffer_add_text(lines, "revoked: ");
    terminal_add_escaped(lines, range);
    buffer_add_text(lines, "; they get no secrets until they boot again, with an approval\n");
    strlist_free(&nodes);
    free(range);
}

void status_proofs_describe(const struct cluster_health *cluster, struct buffer *text)
{
    struct buffer lines = { 0 };

    add_line(cluster, PROOF_TPM, FAIL_NONE, &lines);
    add_line(cluster, PROOF_APPROVAL, FAIL_NONE, &lines);
    add_line(cluster, PROOF_ADDRESS, FAIL_NONE, &lines);
    add_line(cluster, PROOF_NONE, FAIL_UNPROVEN, &lines);
    add_line(cluster, PROOF_NONE, FAIL_WRONG_TPM, &lines);
    add_revoked(cluster, &lines);
    if (lines.length)
        buffer_printf(text, "\n%s", lines.data);
    buffer_free(&lines);
}
