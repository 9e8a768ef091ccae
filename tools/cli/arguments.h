/* arguments.h - a command line, parted into flags and other words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

/* Keys of flags that have no letter. A verb numbers its own from FLAG_OWN. */
enum {
    FLAG_JSON = 256,
    FLAG_DRY_RUN,
    FLAG_SKIP_INVALID,
    FLAG_NOCACHE, /* scripts pass it to xCAT; here nothing is cached between commands */
    FLAG_RETRY,
    FLAG_OWN
};

/* The parser, --help and the completion all read these. */
struct flag {
    int key;                /* its letter, if it has one */
    const char *name;       /* after "--"; or NULL */
    const char *value;      /* what it takes, in the terms of candidates.h; or NULL */
    const char *help;       /* one line */
    const char *refusal;    /* instead of "help": why xCAT's flag is not supported */
    bool value_is_optional; /* and only within its own word: -Pa,b or --scripts=a,b */
};

/* The help of a flag that xCAT's scripts pass, and that has nothing to do here. */
#define NO_EFFECT "accepted, and without effect"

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

    /* Set if parsing stopped at a flag that is unknown or unsupported, and is no likely misspelling
     * of a known one. It holds the complaint without any advice, such as "unknown flag -s". */
    char *foreign_flag;
};

bool flag_has_letter(const struct flag *flag);
const struct flag *flags_find(const struct flags *known, int key); /* or NULL */

/* Once it has "last_word" words, the rest are words too; 0 sets no such end. Free *arguments after
 * a failure too. */
int arguments_parse(struct arguments *arguments, const struct flags *known, size_t last_word,
                    int argc, char **argv, struct error *err);
void arguments_free(struct arguments *arguments);

bool flag_given(const struct arguments *arguments, int key);
const char *flag_value(const struct arguments *arguments, int key); /* the last one, or NULL */

/* Leaves *number as it is without the flag. "name" is the flag as the error calls it. */
int flag_number(const struct arguments *arguments, int key, const char *name, unsigned long lowest,
                unsigned long highest, unsigned long *number, struct error *err);

/* Fails if two of the flags with these letters are given. */
int flags_exclude(const struct arguments *arguments, const char *letters, struct error *err);

/* "what" names the missing word. */
int words_expect(const struct arguments *arguments, size_t fewest, size_t most, const char *what,
                 struct error *err);
