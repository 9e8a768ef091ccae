/* sequence.h - names that are counted out: n[1-4,7], n1-n4, n1:n4 and n1+3. */
#pragma once

#include "common/strlist.h"

/* Fills the empty list and returns 1; returns 0 if the text has none of those shapes, or -1. */
int sequence_expand(const char *text, struct strlist *names, struct error *err);

int too_many_names(struct error *err); /* returns -1 */
