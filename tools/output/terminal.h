/* terminal.h - text from nodes and files made safe to show, and colour where it is wanted. */
#pragma once

#include <stdio.h>

#include "common/buffer.h"

/* The code of the control character that these bytes start with, else -1. "size" is the length of
 * that first character. Those that break a line or turn the direction of the text count too. */
long terminal_control_code(const char *bytes, size_t size);

/* A node must not be able to move the cursor, or to pass its words off as another's. Control
 * characters other than the tab, and bytes that are not UTF-8, become \xNN. */
void terminal_add_sanitized(struct buffer *text, const char *bytes, size_t length);

/* The same for a stored value, whose line breaks and tabs become \n and \t. */
void terminal_add_escaped(struct buffer *out, const char *text);

/* Makes stdout and stderr defuse all that is written to them, but for line ends, if they are
 * terminals. So no command can forget to. A pipe or a file gets the bytes as they are. */
int terminal_sanitize_streams(struct error *err);

/* Writes past that guard, for our own colours and cursor movements. */
void terminal_write_raw(FILE *stream, const char *text);

/* Prints a defused line, in one write. */
void terminal_say(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether the stream is a terminal that can redraw a line. */
bool terminal_is_live(FILE *stream);
bool terminal_has_colour(FILE *stream); /* and NO_COLOR is unset */
int terminal_width(FILE *stream);

/* Prints a text in the colour of a node's result, such as "failed". */
void terminal_paint(FILE *stream, const char *result, const char *text);

/* A line "RANGE: KEY" for each. */
struct node_bucket;
void terminal_say_buckets(const struct node_bucket *buckets, const char *indent, FILE *stream);
