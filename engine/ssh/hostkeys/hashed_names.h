/* hashed_names.h - the hashed lines of a known_hosts file. Private to this folder.
 *
 * Each has a salt of its own, so a name must be tried against all of them. But a line that has
 * matched one name can match no other. Which name that was is kept for the next run, and so
 * is which names the other lines do not match. Once a host has shown its key, only the lines with
 * that key need be tried to accept it. */
#pragma once

#include "engine/ssh/hostkeys/known_hosts.h"

struct hashed_names;

/* Release the result with hashed_names_free(), which saves the hints if it can. */
struct hashed_names *hashed_names_create(void) NEVER_NULL;
void hashed_names_free(struct hashed_names *names);

/* "field" is "|1|SALT|DIGEST"; a malformed one is passed over. */
void hashed_names_add(struct hashed_names *names, const char *field,
                      const struct known_host_key *key);

/* Call it before the first search. A hint that gives a name a key is checked before it counts. */
void hashed_names_use_hints(struct hashed_names *names, const char *path);

void hashed_names_find(struct hashed_names *names, const char *text, struct known_host_keys *keys);

/* Whether hashed_names_find would try more lines than a login is worth. */
bool hashed_names_are_costly(struct hashed_names *names, const char *text);

/* Appends a key of each type that many of the lines have. */
void hashed_names_usual_keys(struct hashed_names *names, struct known_host_keys *keys);

/* The line for that name with that key, or NULL. */
const struct known_host_key *hashed_names_find_key(struct hashed_names *names, const char *text,
                                                   struct ssh_buf key);
