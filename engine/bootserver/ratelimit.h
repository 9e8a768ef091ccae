/* ratelimit.h - how often something may happen: a burst at first, then at a steady pace. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

/* All zero is unspent. */
struct ratelimit {
    double repaid_at; /* on clock_now() */
};

static inline bool ratelimit_take(struct ratelimit *limit, int burst, double seconds_each)
{
    double now = clock_now(), from = limit->repaid_at > now ? limit->repaid_at : now;

    if (from - now > (burst - 1) * seconds_each)
        return false;
    limit->repaid_at = from + seconds_each;
    return true;
}
