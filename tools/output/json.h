/* json.h - builds and prints the output of --json, one object per line. These functions end the
 * program if memory runs out. */
#pragma once

#include "common/json.h"

/* Like json_put_if_set(), but stores a JSON null if "text" is NULL. */
void json_put_text(json_t *object, const char *key, const char *text);

/* These append or print a value as one line, and take ownership of it. They escape every control
 * character, including those that JSON would allow unescaped. */
void json_add_line(struct buffer *text, json_t *value);
void json_print_line(json_t *value);
