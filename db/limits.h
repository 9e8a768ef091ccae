/* limits.h - past these, the answer is a quick refusal. The manual states them. */
#pragma once

enum {
    LIMIT_NAMES = 1000000, /* from one noderange */
    LIMIT_DEPTH = 64,      /* of parentheses */
    LIMIT_VALUE = 1 << 20, /* bytes */
    LIMIT_NAME = 253,      /* bytes of a node's or a group's name, as in DNS */
    LIMIT_TERMS = 1000,    /* of an expression; it has no loops, so this bounds its steps */
    LIMIT_MATCH_STEPS = 1000000,
    LIMIT_STANZA_LINES = 10000, /* of one object */
    LIMIT_ROWS = 1000000,       /* of a table's file, and objects of a stanza file */
    LIMIT_FIELDS = 16384,       /* of a row of CSV, as in a spreadsheet */
    LIMIT_NOTES = 1000000,      /* faults and warnings from the files of one command */
};
