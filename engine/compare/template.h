/* template.h - the templates of sinv: files with the output that a command should have on a node.
 *
 * Outputs and templates are compared in one normal form. It has no empty lines, no carriage
 * returns, no blanks at the end of a line and no NULs, and each line ends in a newline. */
#pragma once

#include "common/buffer.h"
#include "common/strlist.h"

/* Returns a node's output in the normal form. The caller frees it. */
char *template_normalize(const char *bytes, size_t length) NEVER_NULL;

/* Returns the output that a template file holds, in the normal form, without the heading that xcoll
 * or xdshbak has given it. Fails if the file holds the outputs of several nodes. The caller frees
 * it. */
char *template_parse(const struct buffer *file, struct error *err);

/* Appends the text of a template file for a node's output. */
void template_format(struct buffer *file, const char *node, const char *output);

/* True if the output has every line of the template, in any order and among others. */
bool template_is_within(const char *template, const char *output);
