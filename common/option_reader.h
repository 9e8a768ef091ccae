/* option_reader.h - reads a command line with getopt_long, one word at a time and in order.
 *
 * An option counts only if it is written in full and as a word of its own. Command lines of the
 * node program are stored in node definitions, where an abbreviation would change its meaning
 * once a release adds an option. Like getopt_long, this is not for several threads at once. */
#pragma once

#include <getopt.h>

enum {
    OPTION_END = -1,
    OPTION_OTHER = 1, /* The word is an operand or an unknown option. */
};

struct option_reader {
    char *const *words; /* The caller sets these three. The first word is the program's name. */
    const struct option *options; /* An option whose name is one letter is written "-r". */
    int count;

    const char *word;  /* The word that was just read. */
    const char *value; /* The option's value; it is "" if the value is missing. */
    int position;
};

/* Returns the "val" of the next option, which must be above OPTION_OTHER, or one of the above. */
int option_next(struct option_reader *reader);
