#include "db/runs/request.h"

#include "common/text.h"
#include <stdio.h>
#include <string.h>

static const char *const rollout_policy_keys[POLICY_FLAG_COUNT] = {
    "fanout", "canary",        "batch", "max_failures", "batch_by",
    "gate",   "stop_on_error", "drain", "drain_timeout"
};

bool run_work_equal(const struct run_work *a, const struct run_work *b)
{
    return a->sync_files == b->sync_files && a->install_packages == b->install_packages &&
           a->run_scripts == b->run_scripts && text_equal(a->scripts, b->scripts) &&
           text_equal(a->digest, b->digest);
}

static bool has_all_scripts(const char *done, const char *wanted)
{
    struct strlist these = { 0 }, those = { 0 };
    bool has_all = (done == NULL) == (wanted == NULL);

    strlist_split(&these, done, ",");
    strlist_split(&those, wanted, ",");
    strlist_sort(&these);
    FOR_EACH (script, &those)
        has_all = has_all && strlist_sorted_has(&these, *script);
    strlist_free(&these);
    strlist_free(&those);
    return has_all;
}

/* A shell command recorded in format 1 has no digest, so no later run can be shown to cover it. */
bool run_work_covers(const struct run_work *done, const struct run_work *work)
{

    return (done->sync_files || !work->sync_files) &&
           (done->install_packages || !work->install_packages) &&
           (!work->run_scripts ||
            (done->run_scripts && has_all_scripts(done->scripts, work->scripts))) &&
           text_equal(done->digest, work->digest);
}

void run_policy_inherit(struct run_policy *policy, const struct run_policy *earlier)
{
    if (!policy->flags[POLICY_BATCH].given)
        policy->batch_is_percent = earlier->batch_is_percent;
    if (!policy->flags[POLICY_BATCH_BY].given)
        memcpy(policy->batch_by, earlier->batch_by, sizeof(policy->batch_by));
    if (!policy->flags[POLICY_GATE].given)
        memcpy(policy->gate, earlier->gate, sizeof(policy->gate));
    for (int i = 0; i < POLICY_FLAG_COUNT; i++)
        if (!policy->flags[i].given)
            policy->flags[i] = earlier->flags[i];
}

char *run_request_encode(const struct run_request *request)
{
    const struct run_work *work = &request->work;
    json_t *object = json_must(json_pack(
        "{sb, sb, sb, sb, sb, sb}", "files", work->sync_files, "packages", work->install_packages,
        "scripts", work->run_scripts, "batch_is_percent", request->policy.batch_is_percent, "retry",
        request->is_retry, "cannot_compare", request->cannot_compare));
    struct buffer text = { 0 };

    if (request->keeps_files)
        json_put(object, "keeps_files", json_true());
    if (request->last_change)
        json_put(object, "last_change", json_integer(request->last_change));
    json_put_if_set(object, "list", work->scripts);
    json_put_if_set(object, "digest", work->digest);
    json_put_if_set(object, "batch_attribute",
                    *request->policy.batch_by ? request->policy.batch_by : NULL);
    json_put_if_set(object, "gate_command", *request->policy.gate ? request->policy.gate : NULL);
    for (int i = 0; i < POLICY_FLAG_COUNT; i++)
        if (request->policy.flags[i].given)
            json_put(object, rollout_policy_keys[i],
                     json_integer((json_int_t)request->policy.flags[i].number));
    json_append_to(&text, object);
    json_decref(object);
    return buffer_take(&text);
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static void copy_text(const json_t *object, const char *key, char *place, size_t size)
{
    char *text = json_to_text(json_object_get(object, key));

    snprintf(place, size, "%s", text ? text : "");
    free(text);
}

void run_request_decode(const char *text, struct run_request *request)
{
    json_t *object = text ? json_loads(text, 0, NULL) : NULL;

    *request = (struct run_request){
        .work = { is_set(object, "files"), is_set(object, "packages"), is_set(object, "scripts"),
                  json_to_text(json_object_get(object, "list")),
                  json_to_text(json_object_get(object, "digest")) },
        .policy.batch_is_percent = is_set(object, "batch_is_percent"),
        .is_retry = is_set(object, "retry"),
        .cannot_compare = is_set(object, "cannot_compare"),
        .keeps_files = is_set(object, "keeps_files"),
        .last_change = json_integer_value(json_object_get(object, "last_change")),
    };
    copy_text(object, "batch_attribute", request->policy.batch_by,
              sizeof(request->policy.batch_by));
    copy_text(object, "gate_command", request->policy.gate, sizeof(request->policy.gate));
    for (int i = 0; i < POLICY_FLAG_COUNT; i++) {
        const json_t *number = json_object_get(object, rollout_policy_keys[i]);

        request->policy.flags[i] =
            (struct policy_flag){ json_is_integer(number),
                                  (unsigned long)json_integer_value(number) };
    }
    json_decref(object);
}

struct run_request run_request_copy(const struct run_request *request)
{
    struct run_request copy = *request;

    copy.work.scripts = copy.work.scripts ? xstrdup(copy.work.scripts) : NULL;
    copy.work.digest = copy.work.digest ? xstrdup(copy.work.digest) : NULL;
    return copy;
}

void run_request_free(struct run_request *request)
{
    free(request->work.scripts);
    free(request->work.digest);
    *request = (struct run_request){ 0 };
}
