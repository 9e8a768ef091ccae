#include "engine/run/secret_gate.h"

struct proof_result secret_gate_judge_key(const struct node_task *task, enum proof proof)
{
    if (proof_holds(proof))
        return (struct proof_result){ proof };
    if (task->diskless.is_diskless)
        return (struct proof_result){
            PROOF_NONE, .failure = FAIL_UNPROVEN,
            .cause = "the host's key does not prove that it is the node, so it gets no secrets "
                     "until a boot is proven; see railyard approve"
        };
    return (struct proof_result){
        PROOF_NONE, .failure = FAIL_IMAGE_KEY,
        .cause = "the node is defined with a disk, but the host shows a key from a "
                 "diskless boot that proves nothing, so it gets no secrets"
    };
}

void secret_gate_encode_job(const struct node_task *task, const struct proof_result *result,
                            struct buffer *frame)
{
    struct job job;

    if (proof_holds(result->proof) && !result->note && !result->files) {
        job_encode(&task->job, frame);
        return;
    }
    job_copy(&job, &task->job);
    if (result->note) /* The first script of a boot prints its arguments. */
        strlist_add(&job.scripts.items[0].words, result->note);
    if (!proof_holds(result->proof))
        job_withhold_secrets(&job, result->failure, result->cause);
    else if (result->files)
        FOR_EACH (file, result->files)
            pairs_set(&job.files, file->name, file->value);
    job_encode(&job, frame);
    job_free(&job);
}

int secret_gate_check_request(const struct node_task *task, bool is_proven, const json_t *digests,
                              struct error *err)
{
    for (size_t i = 0; !is_proven && i < json_array_size(digests); i++) {
        struct digest digest;

        if (digest_parse(json_string_value(json_array_get(digests, i)), &digest) &&
            !fileset_find(task->tree, &digest) && fileset_find(task->files, &digest))
            return error_named(err, ERR_REFUSED, FAIL_UNPROVEN,
                               "the host asked for a synced file over a connection on which it is "
                               "not proven; nothing was sent");
    }
    return 0;
}
