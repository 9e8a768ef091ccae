/* since.h - reads the value of --since, for the commands that list records. */
#pragma once

#include <time.h>

#include "common/error.h"

#define SINCE_HELP "only from TIME on: YYYY-MM-DD [HH:MM], today, or an age such as 7d"

/* Sets *since to the time that the text names. It is not changed if "text" is NULL. */
int since_parse(const char *text, time_t *since, struct error *err);
