/* interfaces_file.h - edits the ifupdown files that others wrote, so that they do not conflict with
 * Railyard's own file. */
#pragma once

#include "postscripts/network/persist/backend.h"

#define INTERFACES "/etc/network/interfaces"
#define INTERFACES_OWN_FILE INTERFACES ".railyard"

/* True if one of those files has a stanza for one of the profiles, or includes Railyard's file. */
bool interfaces_concern(const struct profiles *profiles);

/* Adds the edits that comment out the stanzas of the links that Railyard owns, and that include
 * Railyard's file from the main file. It is included at the end, because its stanzas may add to
 * earlier ones. */
int interfaces_release(const struct profiles *profiles, struct config_edits *edits,
                       struct error *err);

/* Comments out those stanzas in the text of one file, and returns the new text. Appends the
 * patterns of the file's "source" lines to "sources". */
char *interfaces_release_text(const char *text, const struct profiles *profiles,
                              struct strlist *sources, bool *concerned) NEVER_NULL;
