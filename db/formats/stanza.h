/* stanza.h - xCAT's stanza files. See railyard-stanza(5). */
#pragma once

#include "db/cluster/define.h"
#include "db/input/input.h"
#include "db/objects/describe.h"

#define STANZA_FILE_TITLE "# <xCAT data object stanza file>\n"

/* Notes each fault with db_fault and leaves out what it spoils. The definitions point into the
 * input, which must outlive them. */
void stanzas_read(struct db *db, struct input *input, struct definitions *definitions);

/* Appends one stanza, from which stanzas_read gets the same values. */
void stanza_write(struct buffer *out, const struct object *object,
                  const struct attr_lines *entries);
