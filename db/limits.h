/* limits.h - the limits on the size of input. Input that exceeds one is refused quickly, with an
 * error. The manual documents these values. */
#pragma once

enum {
    LIMIT_NAMES = 1000000, /* names that one noderange expands to */
    LIMIT_DEPTH = 64,      /* nesting depth of parentheses */
    LIMIT_VALUE = 1 << 20, /* bytes in one value */
    LIMIT_NAME = 253,      /* bytes of a node's or a group's name, as in DNS */
    LIMIT_TERMS = 1000,    /* terms in an expression, which has no loops */
    LIMIT_MATCH_STEPS = 1000000,
    LIMIT_STANZA_LINES = 10000, /* attributes of one object in a stanza file */
    LIMIT_ROWS = 1000000,       /* rows in a CSV file, or objects in a stanza file */
    LIMIT_FIELDS = 16384,       /* fields in a CSV row, as in a spreadsheet */
    LIMIT_NOTES = 1000000,      /* errors and warnings about the files of one command */
};
