#include "engine/identity/enrolment.h"

#include "db/store/state.h"

struct enrolment enrolment_load(struct db *db, const char *node)
{
    json_t *value = state_get(db, STATE_TPMS, node);
    struct enrolment enrolment = {
        .exists = state_has(db, STATE_TPMS, node),
        .time = (time_t)json_integer_value(json_object_get(value, "enrolled")),
    };

    (void)endorsement_key_parse(json_string_value(json_object_get(value, "endorsement_key")),
                                &enrolment.key);
    json_decref(value);
    return enrolment;
}

void enrolment_store(struct db *db, const char *node, const struct endorsement_key *key)
{
    char *text = endorsement_key_text(key);
    json_t *value = json_must(
        json_pack("{ss sI}", "endorsement_key", text, "enrolled", (json_int_t)time(NULL)));

    state_set(db, STATE_TPMS, node, value);
    json_decref(value);
    free(text);
}

void enrolment_remove(struct db *db, const char *node)
{
    state_set(db, STATE_TPMS, node, NULL);
}
