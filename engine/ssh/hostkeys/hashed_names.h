/* hashed_names.h - searches the hashed lines of a known_hosts file quickly. This header is
 * private to engine/ssh/hostkeys.
 *
 * Each line has its own salt, so a name must normally be tried against every line. Three things
 * reduce that work:
 * - A line that has matched one name cannot match another.
 * - A hints file records, for the next run, which name each line matched and which names the
 *   remaining lines do not match.
 * - Once a host has presented its key, only the lines with that key must be tried to accept it. */
#pragma once

#include "engine/ssh/hostkeys/known_hosts.h"

struct hashed_names;

/* Returns an empty set. Free it with hashed_names_free(), which saves the hints if it can. */
struct hashed_names *hashed_names_create(void) NEVER_NULL;
void hashed_names_free(struct hashed_names *names);

/* Adds a line. "field" has the form "|1|SALT|DIGEST"; a malformed field
 * is skipped. The key is not copied and must outlive the set. */
void hashed_names_add(struct hashed_names *names, const char *field,
                      const struct known_host_key *key);

/* Loads the hints from "path". Call this before the first search. A hint that assigns a key to a
 * name is verified against the hash before it is used. */
void hashed_names_use_hints(struct hashed_names *names, const char *path);

/* Appends the keys of all lines that match the name "text". */
void hashed_names_find(struct hashed_names *names, const char *text, struct known_host_keys *keys);

/* Returns true if hashed_names_find() would have to try so many lines that it would cost more
 * than a login. */
bool hashed_names_are_costly(struct hashed_names *names, const char *text);

/* Appends one key of each type that is common among the lines. */
void hashed_names_usual_keys(struct hashed_names *names, struct known_host_keys *keys);

/* Returns the line that has both the name "text" and the key, or NULL. */
const struct known_host_key *hashed_names_find_key(struct hashed_names *names, const char *text,
                                                   struct ssh_buf key);
