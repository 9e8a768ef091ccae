#include "engine/power/power_plan.h"

#include <string.h>

#define PLAN(word, ...) ((struct power_plan){ .steps = { __VA_ARGS__ }, .result = (word) })

bool power_action_is_query(enum power_action action)
{
    return action == ACTION_STAT || action == ACTION_BOOT_DEVICE_STAT || action == ACTION_CONSOLE;
}

static struct power_plan plan_for_off_node(enum power_action action)
{
    if (action == ACTION_INSTALL)
        return PLAN("on", STEP_AWAIT_TURN, STEP_SET_BOOT, STEP_VERIFY_BOOT, STEP_APPROVE,
                    STEP_SWITCH_ON, STEP_VERIFY_ON);
    if (action == ACTION_ON || action == ACTION_BOOT || action == ACTION_CYCLE)
        return PLAN("on", STEP_AWAIT_TURN, STEP_APPROVE, STEP_SWITCH_ON, STEP_VERIFY_ON);
    return PLAN("off", STEP_DONE);
}

static struct power_plan plan_for_on_node(enum power_action action)
{
    switch (action) {
    case ACTION_OFF:
        return PLAN("off", STEP_SWITCH_OFF, STEP_VERIFY_OFF);
    case ACTION_SOFT_OFF:
        return PLAN("softoff", STEP_SHUT_DOWN, STEP_VERIFY_OFF);
    case ACTION_RESET:
    case ACTION_BOOT:
        return PLAN("reset", STEP_AWAIT_TURN, STEP_APPROVE, STEP_RESET, STEP_VERIFY_ON);
    case ACTION_CYCLE:
        return PLAN("on", STEP_AWAIT_TURN, STEP_APPROVE, STEP_SWITCH_OFF, STEP_VERIFY_OFF,
                    STEP_SWITCH_ON, STEP_VERIFY_ON);
    case ACTION_INSTALL:
        return PLAN("reset", STEP_AWAIT_TURN, STEP_SET_BOOT, STEP_VERIFY_BOOT, STEP_APPROVE,
                    STEP_RESET, STEP_VERIFY_ON);
    default:
        return PLAN("on", STEP_DONE);
    }
}

struct power_plan power_plan_make(enum power_action action, enum power_state state)
{
    if (action == ACTION_STAT || action == ACTION_CONSOLE)
        return PLAN(power_state_name(state), STEP_DONE);
    if (action == ACTION_BOOT_DEVICE_STAT)
        return PLAN(NULL, STEP_DONE);
    if (action == ACTION_SET_BOOT_DEVICE)
        return PLAN(NULL, STEP_SET_BOOT, STEP_VERIFY_BOOT);
    if (state == POWER_OFF)
        return plan_for_off_node(action);
    /* "off" is how one frees a node that is stuck between two states. */
    if (state == POWER_ON || action == ACTION_OFF)
        return plan_for_on_node(action);
    return (struct power_plan){ .must_settle = true };
}

void power_plan_replace_reset(struct power_plan *plan, size_t at)
{
    static const enum power_step rest[] = { STEP_SWITCH_OFF, STEP_VERIFY_OFF, STEP_SWITCH_ON,
                                            STEP_VERIFY_ON, STEP_DONE };

    memcpy(plan->steps + at, rest, sizeof(rest));
}

enum bmc_operation power_step_operation(enum power_step step, enum power_action action)
{
    switch (step) {
    case STEP_OBSERVE:
        return action == ACTION_BOOT_DEVICE_STAT || action == ACTION_SET_BOOT_DEVICE
                   ? BMC_READ_BOOT
                   : BMC_READ_POWER;
    case STEP_SET_BOOT:
        return BMC_SET_BOOT;
    case STEP_VERIFY_BOOT:
        return BMC_READ_BOOT;
    case STEP_SWITCH_OFF:
        return BMC_POWER_OFF;
    case STEP_SHUT_DOWN:
        return BMC_SOFT_OFF;
    case STEP_SWITCH_ON:
        return BMC_POWER_ON;
    case STEP_RESET:
        return BMC_RESET;
    default:
        return BMC_READ_POWER;
    }
}

bool boot_override_holds(const struct boot_override *wanted, const struct boot_override *shown,
                         bool *is_partial)
{
    *is_partial = false;
    if (!wanted->is_active)
        return !shown->is_active || shown->device == DEVICE_DEFAULT;
    if (shown->device != wanted->device)
        return false;
    *is_partial = !shown->is_active;
    return *is_partial ||
           (shown->is_persistent == wanted->is_persistent && (shown->is_uefi || !wanted->is_uefi));
}
