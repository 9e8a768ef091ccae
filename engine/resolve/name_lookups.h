/* name_lookups.h - the names that one run has asked for. Each is looked up once, when a node first
 * needs it, so that a name which gets no answer delays only the nodes that need it. */
#pragma once

#include "common/strlist.h"
#include "engine/resolve/resolver.h"

struct name_lookups;

struct name_answer {
    bool is_final; /* Until the loop sets this, the result is empty. It never changes afterwards. */
    struct lookup_result result;
};

/* A lookup fails after "seconds" without an answer. Release the result with name_lookups_free(),
 * before the loop is destroyed. */
struct name_lookups *name_lookups_create(struct ev_loop *loop, int seconds) NEVER_NULL;
void name_lookups_free(struct name_lookups *lookups);

/* Returns the answer, which belongs to "lookups", and starts the lookup if the name is new. The
 * answer for a name in /etc/hosts is final at once. */
const struct name_answer *name_lookups_ask(struct name_lookups *lookups,
                                           const char *name) NEVER_NULL;

/* Appends the names of which the name service has not said whether they exist. */
void name_lookups_list_unanswered(const struct name_lookups *lookups, struct strlist *names);
