#include "common/clock.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>

double clock_now(void)
{
    struct timespec now;

    if (clock_gettime(CLOCK_MONOTONIC, &now) < 0)
        abort(); /* Linux always has this clock */
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int clock_milliseconds_until(double deadline)
{
    double left = (deadline - clock_now()) * 1000;

    return left <= 0 ? 0 : left >= INT_MAX - 1 ? INT_MAX : (int)left + 1;
}
