/* clock.h - monotonic time, for deadlines and durations. */
#pragma once

/* Returns the time of CLOCK_MONOTONIC in seconds. Setting the date does not affect it. */
double clock_now(void);

/* Returns the milliseconds left until a clock_now() deadline, rounded up, for use with poll().
 * Returns 0 once the deadline has passed. */
int clock_milliseconds_until(double deadline);
