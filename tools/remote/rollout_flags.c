#include "tools/remote/rollout_flags.h"

#include <string.h>

#include "common/text.h"
#include "db/limits.h"
#include "tools/remote/remote_cmd.h"

static const char *const names[POLICY_FLAG_COUNT] = { "--fanout", "--canary", "--batch",
                                                      "--max-failures" };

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
                    &given->flags[POLICY_MAX_FAILURES], err) < 0)
        return -1;
    return batch ? read_batch(batch, given, err) : 0;
}

static size_t number_or(struct policy_flag flag, size_t usual)
{
    return flag.given ? flag.number : usual;
}

struct rollout_policy rollout_policy_in_force(const struct run_policy *given, size_t usual_fanout)
{
    return (struct rollout_policy){ .fanout = number_or(given->flags[POLICY_FANOUT], usual_fanout),
                                    .canary = number_or(given->flags[POLICY_CANARY], 0),
                                    .batch = number_or(given->flags[POLICY_BATCH], 0),
                                    .batch_is_percent = given->batch_is_percent,
                                    .max_failures =
                                        number_or(given->flags[POLICY_MAX_FAILURES], SIZE_MAX) };
}

char *rollout_policy_describe(const struct run_policy *given)
{
    struct buffer text = { 0 };

    for (int i = 0; i < POLICY_FLAG_COUNT; i++)
        if (given->flags[i].given)
            buffer_printf(&text, " %s %lu%s", names[i], given->flags[i].number,
                          i == POLICY_BATCH && given->batch_is_percent ? "%" : "");
    return buffer_take(&text);
}
