/* terminal.h - makes untrusted text from nodes and files safe to print on a terminal, and adds
 * colour. */
#pragma once

#include <stdio.h>

#include "common/buffer.h"

/* If the bytes start with a control character, returns its code point; otherwise returns -1. "size"
 * is the length of that first character. Characters that break a line or change the direction of
 * text count as control characters. */
long terminal_control_code(const char *bytes, size_t size);

/* Appends bytes with every control character except tab, and every byte that is not UTF-8, replaced
 * by \xNN. This keeps a node from moving the cursor or forging another node's output. */
void terminal_add_sanitized(struct buffer *text, const char *bytes, size_t length);

/* Like terminal_add_sanitized(), but writes line breaks and tabs as \n and \t. It is used for
 * stored values. */
void terminal_add_escaped(struct buffer *out, const char *text);

/* If stdout or stderr is a terminal, replaces it with a stream that sanitizes everything except
 * line ends, so that no command can forget to. Pipes and files get the bytes unchanged. */
int terminal_sanitize_streams(struct error *err);

/* Writes text without sanitizing it, for Railyard's own colours and cursor movements. */
void terminal_write_raw(FILE *stream, const char *text);

/* Prints one sanitized line with a single write. */
void terminal_say(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether the stream is a terminal that can redraw a line. */
bool terminal_is_live(FILE *stream);
bool terminal_has_colour(FILE *stream); /* true if it is live and NO_COLOR is not set */
int terminal_width(FILE *stream);

/* Prints a text in the colour of a node's result, such as "failed". */
void terminal_paint(FILE *stream, const char *result, const char *text);

/* Prints a line "NODERANGE: KEY" for each bucket. */
struct node_bucket;
void terminal_say_buckets(const struct node_bucket *buckets, const char *indent, FILE *stream);
