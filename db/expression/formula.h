/* formula.h - the arithmetic inside an expression's parentheses. It follows Perl under "use
 * integer", with a fixed set of functions. There are no variables and no loops, and a formula can
 * read nothing but $1, $2 and so on. */
#pragma once

#include <stdint.h>

#include "common/pool.h"
#include "db/expression/pattern.h"

enum { MOST_ARGUMENTS = 32 };

/* A value in a formula. As in Perl, strings and numbers are converted into each other when
 * needed. */
struct scalar {
    const char *text; /* NULL if the value is a number */
    int64_t number;
};

enum formula_op {
    OP_CONSTANT,
    OP_CAPTURE,
    OP_CALL,
    OP_CHOOSE,
    OP_OR,
    OP_AND,
    OP_JOIN,
    OP_SAME_TEXT,
    OP_OTHER_TEXT,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_BIT_AND,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_LESS_OR_EQUAL,
    OP_GREATER,
    OP_GREATER_OR_EQUAL,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_POWER,
};

struct formula {
    enum formula_op operation;
    struct scalar constant; /* for OP_CAPTURE, its number */
    const struct function *function;
    struct formula *operands, *next; /* the first operand, and the next one of the same parent */
};

struct formula_parser {
    struct pool *pool; /* owns the formulas */
    const char *next;
    size_t terms, depth, highest_capture;
    struct error *err;
};

struct evaluation {
    const struct captures *captures;
    struct pool pool; /* owns the texts that it makes */
    size_t bytes;
    struct error *err;
};

struct function_call {
    struct evaluation *evaluation;
    struct scalar arguments[MOST_ARGUMENTS];
    size_t count;
};

struct function {
    const char *name;
    size_t fewest, most; /* the allowed number of arguments */
    int (*apply)(const struct function_call *call, struct scalar *result);
};

/* Parses from the "(" at parser->next to the matching ")". */
struct formula *formula_parse(struct formula_parser *parser);

int formula_evaluate(const struct formula *formula, struct evaluation *evaluation,
                     struct scalar *result);

const struct function *function_find(const char *name, struct error *err);

/* Converts a value to a number. A string gives the decimal number at its start, or 0. */
int64_t scalar_number(struct scalar scalar);
const char *scalar_text(struct scalar scalar, struct evaluation *evaluation);

/* Copies the bytes into *result. Fails once the evaluation has produced more than LIMIT_VALUE bytes
 * in total. */
int scalar_set_text(struct scalar *result, const char *bytes, size_t length,
                    struct evaluation *evaluation);
