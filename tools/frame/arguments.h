/* arguments.h - a command line, parted into flags and other words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

/* Keys of flags that have no letter. A verb numbers its own from FLAG_OWN. */
enum {
    FLAG_HELP = 256,
    FLAG_VERSION,
    FLAG_JSON,
    FLAG_DRY_RUN,
    FLAG_SKIP_INVALID,
    FLAG_NOCACHE, /* scripts pass it to xCAT; here nothing is cached between commands */
    FLAG_OWN
};

struct flag {
    int key;          /* its letter, if it has one */
    const char *name; /* after "--"; may be NULL */
    bool takes_value;
    const char *refusal; /* why xCAT's flag is not supported, or NULL */
    bool may_take_value; /* only within its own word: -Pa,b or --scripts=a,b */
};

struct flags {
    struct flag *items;
    size_t count;
};

/* They point into argv. */
struct arguments {
    struct {
        struct given_flag {
            int key;
            const char *value;
        } * items;
        size_t count;
    } flags;
    struct {
        const char **items;
        size_t count;
    } words;
};

/* Free *arguments after a failure too. Of two flags with one letter, the first counts. */
int arguments_parse(struct arguments *arguments, const struct flags *known, int argc, char **argv,
                    struct error *err);

/* The same, but once it has that many words, the rest are words too. 0 sets no such end. */
int arguments_parse_up_to(struct arguments *arguments, const struct flags *known, size_t last_word,
                          int argc, char **argv, struct error *err);
void arguments_free(struct arguments *arguments);

bool flag_given(const struct arguments *arguments, int key);
const char *flag_value(const struct arguments *arguments, int key); /* the last one, or NULL */

/* Fails if two of the flags with these letters are given. */
int flags_exclude(const struct arguments *arguments, const char *letters, struct error *err);

/* "what" names the missing word. */
int words_expect(const struct arguments *arguments, size_t fewest, size_t most, const char *what,
                 struct error *err);
