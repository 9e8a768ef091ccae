#include "engine/identity/approval.h"

#include <stdio.h>

#include "db/store/state.h"

/* The clock may be set back by this much after an approval. A larger step ends the approval, which
 * would otherwise last for as long as the step. */
enum { CLOCK_STEP_SECONDS = 60 };

void approval_store(struct db *db, const char *node, const struct approval *approval)
{
    json_t *value =
        json_must(json_pack("{sI so sb}", "given", (json_int_t)approval->given, "by",
                            json_from_text(approval->by), "pushes_again", approval->pushes_again));

    state_set(db, STATE_APPROVALS, node, value);
    json_decref(value);
}

void approval_give(struct db *db, const char *node, const char *by)
{
    struct approval approval = { .given = time(NULL) };

    snprintf(approval.by, sizeof(approval.by), "%s", by);
    approval_store(db, node, &approval);
}

void approval_remove(struct db *db, const char *node)
{
    state_set(db, STATE_APPROVALS, node, NULL);
}

struct approval approval_load(struct db *db, const char *node)
{
    json_t *value = state_get(db, STATE_APPROVALS, node);
    struct approval approval = { 0 };
    json_int_t given;
    const char *by;
    int pushes_again;

    if (json_unpack(value, "{sI ss sb}", "given", &given, "by", &by, "pushes_again",
                    &pushes_again) == 0) {
        approval = (struct approval){ .given = (time_t)given, .pushes_again = pushes_again };
        snprintf(approval.by, sizeof(approval.by), "%s", by);
    }
    json_decref(value);
    return approval;
}

bool approval_is_valid(const struct approval *approval)
{
    double age = difftime(time(NULL), approval->given);

    return approval->given && age >= -CLOCK_STEP_SECONDS && age < APPROVAL_SECONDS;
}
