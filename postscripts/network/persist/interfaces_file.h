/* interfaces_file.h - ifupdown's files that others wrote. */
#pragma once

#include "postscripts/network/persist/backend.h"

#define INTERFACES "/etc/network/interfaces"
#define INTERFACES_OWN_FILE INTERFACES ".railyard"

/* Whether one of them has a stanza for one of the profiles, or takes in ours. */
bool interfaces_concern(const struct profiles *profiles);

/* Turns the stanzas of the links that Railyard owns into comments, and has the main file take in
 * ours at its end, where it follows the stanzas that it adds to. */
int interfaces_release(const struct profiles *profiles, struct config_edits *edits,
                       struct error *err);

/* The same for one file's text. Appends the patterns that it takes in to "sources". */
char *interfaces_release_text(const char *text, const struct profiles *profiles,
                              struct strlist *sources, bool *concerned) NEVER_NULL;
