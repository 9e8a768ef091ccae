/* allowance.h - how often something may happen: a burst at first, then at a steady pace. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

/* All zero is unspent. */
struct allowance {
    double repaid_at; /* on clock_now() */
};

static inline bool allowance_take(struct allowance *allowance, int burst, double seconds_each)
{
    double now = clock_now(), from = allowance->repaid_at > now ? allowance->repaid_at : now;

    if (from - now > (burst - 1) * seconds_each)
        return false;
    allowance->repaid_at = from + seconds_each;
    return true;
}
