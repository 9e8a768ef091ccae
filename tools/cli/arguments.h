/* arguments.h - splits a command line into flags and positional arguments, which the code calls
 * words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

/* The keys of flags that have no short form. A command numbers its own from FLAG_OWN upwards. */
enum {
    FLAG_JSON = 256,
    FLAG_DRY_RUN,
    FLAG_SKIP_INVALID,
    FLAG_NOCACHE, /* accepted for xCAT's scripts; Railyard caches nothing between commands */
    FLAG_RETRY,
    FLAG_VERSION, /* This is the key of --version where it has no letter. */
    FLAG_OWN
};

/* Describes one flag, for the parser, --help and the shell completion. */
struct flag {
    int key;                /* its letter, or a FLAG_ constant if it has none */
    const char *name;       /* the long name without "--", or NULL */
    const char *value;      /* the kind of its value (see candidates.h), or NULL */
    const char *help;       /* one line */
    const char *refusal;    /* if set, the flag is xCAT's and is refused for this reason */
    bool value_is_optional; /* the value must then be attached: -Pa,b or --scripts=a,b */
};

/* The help text for a flag that is accepted only because xCAT's scripts pass it. */
#define NO_EFFECT "ignored; accepted for compatibility with xCAT"

struct flags {
    struct flag *items;
    size_t count;
};

/* A parsed command line. The flags' values and the words point into argv. */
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

/* Parses argv. After "last_word" words, all remaining arguments are taken as words, even if they
 * look like flags; 0 turns that off. Free *arguments even after a failure. */
int arguments_parse(struct arguments *arguments, const struct flags *known, size_t last_word,
                    int argc, char **argv, struct error *err);
void arguments_free(struct arguments *arguments);

bool flag_given(const struct arguments *arguments, int key);

/* Returns the value of the flag's last occurrence, or NULL. */
const char *flag_value(const struct arguments *arguments, int key);

/* Reads a flag's value as a number within the given bounds. *number is not changed if the flag was
 * not given. "name" is how an error refers to the flag. */
int flag_number(const struct arguments *arguments, int key, const char *name, unsigned long lowest,
                unsigned long highest, unsigned long *number, struct error *err);

/* Fails if more than one of the flags with these letters was given. */
int flags_exclude(const struct arguments *arguments, const char *letters, struct error *err);

/* Fails unless there are between "fewest" and "most" words. "what" describes the required words for
 * the error message, such as "a noderange". */
int words_expect(const struct arguments *arguments, size_t fewest, size_t most, const char *what,
                 struct error *err);
