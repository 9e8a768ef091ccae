#include "tools/remote/rollout_flags.h"

#include <string.h>

#include "common/text.h"
#include "db/cluster/cluster.h"
#include "db/limits.h"
#include "db/noderange/noderange.h"
#include "db/store/secrets.h"
#include "engine/run/batch_gate.h"
#include "tools/remote/remote_cmd.h"

static const char *const names[POLICY_FLAG_COUNT] = {
    "--fanout", "--canary",        "--batch", "--max-failures", "--batch-by",
    "--gate",   "--stop-on-error", "--drain", "--drain-timeout"
};

static int read_batch(const char *text, struct run_policy *policy, struct error *err)
{
    unsigned long number = 0;
    char *digits;
    bool valid;

    policy->batch_is_percent = text_ends_with(text, "%");
    digits = xstrndup(text, strlen(text) - policy->batch_is_percent);
    valid = text_to_number(digits, 1, policy->batch_is_percent ? 100 : LIMIT_NAMES, &number);
    policy->flags[POLICY_BATCH] = (struct policy_flag){ true, number };
    free(digits);
    return valid
               ? 0
               : error_set(err, ERR_USAGE,
                           "--batch takes a number of nodes, or 1%% to 100%%, not '%.100s'", text);
}

static int read_number(const struct arguments *arguments, int key, const char *name,
                       unsigned long lowest, unsigned long highest, struct policy_flag *flag,
                       struct error *err)
{
    flag->given = flag_given(arguments, key);
    return flag_number(arguments, key, name, lowest, highest, &flag->number, err);
}

static int read_text(const char *text, int flag, char *place, size_t size, struct run_policy *given,
                     struct error *err)
{
    if (!text)
        return 0;
    if (strlen(text) >= size)
        return error_set(err, ERR_LIMIT, "%s takes at most %zu bytes", names[flag], size - 1);
    memcpy(place, text, strlen(text) + 1);
    given->flags[flag] = (struct policy_flag){ true, *text != '\0' };
    return 0;
}

static int read_drain(const struct arguments *arguments, struct run_policy *given,
                      struct error *err)
{
    bool drains = flag_given(arguments, FLAG_DRAIN);

    if (flag_given(arguments, FLAG_DRAIN_TIMEOUT) && !drains && !flag_given(arguments, FLAG_RETRY))
        return error_set(err, ERR_USAGE, "--drain-timeout needs --drain");
    given->flags[POLICY_DRAIN] = (struct policy_flag){ drains, drains };
    return read_number(arguments, FLAG_DRAIN_TIMEOUT, names[POLICY_DRAIN_TIMEOUT], 0,
                       365UL * SECONDS_A_DAY, &given->flags[POLICY_DRAIN_TIMEOUT], err);
}

int rollout_policy_read(const struct arguments *arguments, struct run_policy *given,
                        struct error *err)
{
    const char *batch = flag_value(arguments, FLAG_BATCH);
    int fanout =
        flag_value(arguments, 'f') && !flag_given(arguments, FLAG_FANOUT) ? 'f' : FLAG_FANOUT;

    if (read_number(arguments, fanout, "the fan-out", 1, SETTINGS_WIDEST_FANOUT,
                    &given->flags[POLICY_FANOUT], err) < 0 ||
        read_number(arguments, FLAG_CANARY, names[POLICY_CANARY], 0, LIMIT_NAMES,
                    &given->flags[POLICY_CANARY], err) < 0 ||
        read_number(arguments, FLAG_MAX_FAILURES, names[POLICY_MAX_FAILURES], 0, LIMIT_NAMES,
                    &given->flags[POLICY_MAX_FAILURES], err) < 0 ||
        read_text(flag_value(arguments, FLAG_BATCH_BY), POLICY_BATCH_BY, given->batch_by,
                  sizeof(given->batch_by), given, err) < 0 ||
        read_text(flag_value(arguments, FLAG_GATE), POLICY_GATE, given->gate, sizeof(given->gate),
                  given, err) < 0 ||
        read_drain(arguments, given, err) < 0)
        return -1;
    /* An unset shell variable must not turn a rollout into one without its safeguard. */
    for (int i = POLICY_BATCH_BY; i <= POLICY_GATE; i++)
        if (given->flags[i].given && !given->flags[i].number && !flag_given(arguments, FLAG_RETRY))
            return error_set(err, ERR_USAGE, "the value of %s is empty", names[i]);
    if (flag_given(arguments, FLAG_STOP_ON_ERROR))
        given->flags[POLICY_STOP_ON_ERROR] = (struct policy_flag){ true, 1 };
    return batch ? read_batch(batch, given, err) : 0;
}

static size_t number_or(struct policy_flag flag, size_t usual)
{
    return flag.given ? flag.number : usual;
}

static struct rollout_policy policy_in_force(const struct run_policy *given, size_t usual_fanout)
{
    return (struct rollout_policy){ .fanout = number_or(given->flags[POLICY_FANOUT], usual_fanout),
                                    .canary = number_or(given->flags[POLICY_CANARY], 0),
                                    .batch = number_or(given->flags[POLICY_BATCH], 0),
                                    .batch_is_percent = given->batch_is_percent,
                                    .max_failures =
                                        number_or(given->flags[POLICY_MAX_FAILURES], SIZE_MAX) };
}

static int check_attribute(const char *name, struct error *err)
{
    const char *nic;
    const struct attribute *attribute = attribute_find(TYPE_NODE, name, &nic, err);

    if (!attribute)
        return -1;
    FOR_EACH (column, &attribute->columns)
        if (field_is_secret(column->field, ""))
            return error_set(err, ERR_USAGE, "%s is a secret, which the run's record would show",
                             name);
    return 0;
}

/* Appends "ATTRIBUTE=VALUE" to *keys for each node. */
static int read_batch_keys(const char *state_dir, const char *attribute,
                           const struct strlist *nodes, struct strlist *keys, struct error *err)
{
    struct db *db = check_attribute(attribute, err) < 0 ? NULL : db_open(state_dir, DB_READ, err);
    struct strlist unset = { 0 };
    int result = db ? 0 : -1;

    for (size_t i = 0; result == 0 && i < nodes->count; i++) {
        struct object node;
        const char *value;

        object_open(&node, db, TYPE_NODE, nodes->items[i]);
        result = node_value(&node, attribute, &value, err);
        if (result == 0 && text_is_set(value))
            strlist_addf(keys, "%s=%s", attribute, value);
        else
            strlist_add(&unset, node.name);
        object_close(&node);
    }
    result = result < 0 ? -1 : db_status(db, err);
    if (result == 0 && unset.count) {
        char *range = noderange_fold(&unset);

        result =
            error_set(err, ERR_INPUT, "%s is not set for %.300s; set it, or exclude those nodes",
                      attribute, range);
        free(range);
    }
    strlist_free(&unset);
    db_close(db);
    return result < 0 ? error_prefix(err, "--batch-by") : 0;
}

static void mark_ungated(struct remote_cmd *remote, const struct strlist *nodes)
{
    struct rollout_policy *policy = &remote->rollout.policy;

    if (!remote->retry.ungated.count)
        return;
    remote->rollout.rejected = &remote->retry.rejected;
    policy->ungated.has = remote->is_ungated = xcalloc(nodes->count, sizeof(bool));
    for (size_t i = 0; i < nodes->count; i++) {
        remote->is_ungated[i] = strlist_sorted_has(&remote->retry.ungated, nodes->items[i]);
        policy->ungated.count += remote->is_ungated[i];
    }
}

static int check_gate(const struct rollout_policy *policy, const struct strlist *nodes,
                      struct error *err)
{
    size_t *order = batches_order(policy, nodes->count), at = 0;
    int result = 0;

    while (result == 0 && at < nodes->count) {
        size_t bytes = 0;

        for (size_t end = batches_end(policy, order, nodes->count, at); at < end; at++)
            bytes += strlen(nodes->items[order[at]]) + 1;
        result = batch_gate_check_size(bytes, err);
    }
    free(order);
    return result;
}

static int open_drain(struct remote_cmd *remote, const struct strlist *nodes, struct error *err)
{
    char *key = run_request_encode(&(struct run_request){ remote->request.work });
    char *work = xasprintf("%s %s", remote->subcommand->name, key);
    const struct drain_request request = {
        .state_dir = remote->settings.state_dir,
        .work = work,
        .subcommand = remote->subcommand->name,
        .user = remote->user,
        .effect = remote->effect,
        .takeover = remote->takeover,
        .idle_seconds = (unsigned)number_or(remote->request.policy.flags[POLICY_DRAIN_TIMEOUT],
                                            LONGEST_TIME_LIMIT),
    };

    remote->rollout.drain = drain_create(&request, nodes, err);
    free(key);
    free(work);
    return remote->rollout.drain ? 0 : -1;
}

int rollout_policy_apply(struct remote_cmd *remote, const struct strlist *nodes, struct error *err)
{
    const struct run_policy *given = &remote->request.policy;
    struct rollout *rollout = &remote->rollout;

    if (rollout->policy.fanout)
        return 0;
    rollout->policy = policy_in_force(given, (size_t)remote->settings.ssh.fanout);
    rollout->policy.batch_keys = *given->batch_by ? &remote->batch_keys : NULL;
    mark_ungated(remote, nodes);
    if ((*given->batch_by && read_batch_keys(remote->settings.state_dir, given->batch_by, nodes,
                                             &remote->batch_keys, err) < 0) ||
        (*given->gate && check_gate(&rollout->policy, nodes, err) < 0) ||
        (given->flags[POLICY_DRAIN].number && open_drain(remote, nodes, err) < 0))
        return -1;
    if (remote->mode == JOB_APPLY) {
        rollout->gate = *given->gate ? given->gate : NULL;
        rollout->stops_on_error = given->flags[POLICY_STOP_ON_ERROR].number;
    } else {
        drain_free(rollout->drain);
        rollout->drain = NULL;
    }
    return 0;
}

void rollout_policy_release(struct remote_cmd *remote)
{
    drain_free(remote->rollout.drain);
    remote->rollout.drain = NULL;
    remote->rollout.policy = (struct rollout_policy){ 0 };
    strlist_free(&remote->batch_keys);
    free(remote->is_ungated);
    remote->is_ungated = NULL;
}

char *rollout_policy_describe(const struct run_policy *given)
{
    struct buffer text = { 0 };

    for (int i = 0; i < POLICY_FLAG_COUNT; i++) {
        const struct policy_flag *flag = &given->flags[i];

        if (flag->given && (i <= POLICY_MAX_FAILURES || i == POLICY_DRAIN_TIMEOUT))
            buffer_printf(&text, " %s %lu%s", names[i], flag->number,
                          i == POLICY_BATCH && given->batch_is_percent ? "%" : "");
        else if (flag->number)
            buffer_printf(&text, " %s%s%s", names[i], i <= POLICY_GATE ? " " : "",
                          i == POLICY_BATCH_BY ? given->batch_by
                          : i == POLICY_GATE   ? "..."
                                               : "");
    }
    return buffer_take(&text);
}
