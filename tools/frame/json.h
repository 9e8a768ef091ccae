/* json.h - --json prints one object a line. These end the program if memory runs out. */
#pragma once

#include "common/wire/json.h"

/* null for NULL. A byte that is not UTF-8, which no stored value has, becomes "?". */
json_t *json_text(const char *text);
json_t *json_texts(const struct strlist *texts);

/* Takes over the value. */
void json_print_line(json_t *value);

void json_put_text(json_t *object, const char *key, const char *text);
