/* clock.h - time for deadlines and durations. */
#pragma once

/* Seconds since some moment; setting the date does not move it. */
double clock_now(void);

/* What is left until the deadline, rounded up, for poll(); 0 once it has passed. */
int clock_milliseconds_until(double deadline);
