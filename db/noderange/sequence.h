/* sequence.h - expands sequences of names, such as n[1-4,7], n1-n4, n1:n4 and n1+3. */
#pragma once

#include "common/strlist.h"

/* Fills an empty list and returns 1. Returns 0 if the text is not a sequence, or -1 on error. */
int sequence_expand(const char *text, struct strlist *names, struct error *err);

int too_many_names(struct error *err); /* reports that LIMIT_NAMES is exceeded; returns -1 */
