/* timestamp.h - formats a time in the same way for all commands. */
#pragma once

#include <stdbool.h>

struct timestamp {
    char text[40];
};

/* Formats the time in the local time zone. With "for_json", the format is ISO 8601 and includes the
 * zone. */
struct timestamp timestamp_of(double seconds_since_1970, bool for_json);
