/* power_plan.h - turns what the user wants and the node's present power state into steps. It does
 * no I/O, so a dry run prints the same plan that a real run carries out. */
#pragma once

#include "engine/power/bmc_message.h"

enum power_action {
    ACTION_STAT,
    ACTION_ON,
    ACTION_OFF,
    ACTION_SOFT_OFF,
    ACTION_RESET,
    ACTION_BOOT,
    ACTION_CYCLE,
    ACTION_BOOT_DEVICE_STAT,
    ACTION_SET_BOOT_DEVICE,
    ACTION_INSTALL,
    ACTION_CONSOLE, /* This tries the login that the console is about to use. */
};

enum power_step {
    STEP_DONE,
    STEP_OBSERVE, /* Every node starts with this step, which makes the plan. */
    STEP_AWAIT_TURN,
    STEP_SET_BOOT,
    STEP_VERIFY_BOOT,
    STEP_APPROVE,
    STEP_SWITCH_OFF,
    STEP_SHUT_DOWN,
    STEP_VERIFY_OFF,
    STEP_SWITCH_ON,
    STEP_RESET,
    STEP_VERIFY_ON,
};

enum { MOST_POWER_STEPS = 12 };

struct power_plan {
    enum power_step steps[MOST_POWER_STEPS]; /* These end with STEP_DONE. */
    const char *result;                      /* This is what xCAT prints for a change of power. */
    bool must_settle; /* The node is between two states, and has to be observed again. */
};

bool power_action_is_query(enum power_action action);

struct power_plan power_plan_make(enum power_action action, enum power_state state);

/* Replaces the reset at steps[at] by switching off and on, for a BMC that offers no reset. */
void power_plan_replace_reset(struct power_plan *plan, size_t at);

/* Returns the request that a step sends. The step must be one that talks to the BMC. */
enum bmc_operation power_step_operation(enum power_step step, enum power_action action);

/* Returns true if what a BMC shows is the wanted boot override. Some IPMI BMCs show only the
 * device, and none of its flags; then *is_partial is set. */
bool boot_override_holds(const struct boot_override *wanted, const struct boot_override *shown,
                         bool *is_partial);
