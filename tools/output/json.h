/* json.h - --json prints one object a line. These end the program if memory runs out. */
#pragma once

#include "common/json.h"

/* As json_put_if_set, but NULL becomes null. */
void json_put_text(json_t *object, const char *key, const char *text);

/* These take over the value. Every control character is escaped, also those that JSON allows. */
void json_add_line(struct buffer *text, json_t *value);
void json_print_line(json_t *value);
