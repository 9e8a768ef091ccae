/* stanza.h - reads and writes xCAT's stanza files. railyard-stanza(5) describes the format. */
#pragma once

#include "db/cluster/define.h"
#include "db/input/input.h"
#include "db/objects/describe.h"

#define STANZA_FILE_TITLE "# <xCAT data object stanza file>\n"

/* Reads all stanzas. Each error is reported with db_fault(), and only the part that it affects is
 * skipped. The definitions point into the input, which must outlive them. */
void stanzas_read(struct db *db, struct input *input, struct definitions *definitions);

/* Appends one stanza, quoted so that stanzas_read() reads back the same values. */
void stanza_write(struct buffer *out, const struct object *object,
                  const struct attr_lines *entries);
