/* ratelimit.h - limits how often something may happen: a burst is allowed, then a steady rate. */
#pragma once

#include <stdbool.h>

#include "common/clock.h"

/* A zeroed limiter has its whole burst available. */
struct ratelimit {
    double repaid_at; /* At this clock_now() time the whole burst is available again. */
};

/* Counts one event and returns true if the limit allows it; otherwise returns false. */
static inline bool ratelimit_take(struct ratelimit *limit, int burst, double seconds_each)
{
    double now = clock_now(), from = limit->repaid_at > now ? limit->repaid_at : now;

    if (from - now > (burst - 1) * seconds_each)
        return false;
    limit->repaid_at = from + seconds_each;
    return true;
}
