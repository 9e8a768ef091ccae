/* json.h - helpers around Jansson.
 *
 * Jansson accepts only UTF-8 strings, but file names and script output can be any bytes; these
 * functions wrap such values in Base64. They also exit when memory runs out, as alloc.h does. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"
#include "common/strlist.h"

/* Each returns a new reference. Bytes that are valid UTF-8 without a NUL become a JSON string, and
 * any others become {"base64": "..."}. */
json_t *json_from_bytes(const char *bytes, size_t length) NEVER_NULL;
json_t *json_from_text(const char *text) NEVER_NULL;
json_t *json_from_list(const struct strlist *list) NEVER_NULL;

/* The inverses of json_from_text() and json_from_list(). They return NULL or false for any other
 * value. The caller frees the text; json_to_list() appends to *list. */
char *json_to_text(const json_t *value);
bool json_to_list(const json_t *array, struct strlist *list);

/* Returns the object's string under that key, or NULL. The object still owns it. */
const char *json_string_at(const json_t *object, const char *key);

/* These exit if "value" is NULL, so it can come straight from a Jansson constructor. json_put() and
 * json_push() steal the reference. */
json_t *json_must(json_t *value) NEVER_NULL;
void json_put(json_t *object, const char *key, json_t *value);
void json_push(json_t *array, json_t *value);

/* Sets a key to json_from_text(text), or does nothing if "text" is NULL. */
void json_put_if_set(json_t *object, const char *key, const char *text);

/* Appends the value as compact JSON on one line, with keys in insertion order. */
void json_append_to(struct buffer *buffer, const json_t *value);
