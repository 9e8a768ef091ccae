/* Evaluates a parsed formula, using the parts of a node's name as $1, $2 and so on. */
#include <string.h>

#include "common/text.h"
#include "db/expression/formula.h"
#include "db/limits.h"

int64_t scalar_number(struct scalar scalar)
{
    return scalar.text ? strtoll(scalar.text, NULL, 10) : scalar.number;
}

/* Converts digits without printf, because this runs for every number in every address of every
 * node. */
const char *scalar_text(struct scalar scalar, struct evaluation *evaluation)
{
    char digits[24], *end = digits + sizeof(digits), *first = end;
    uint64_t rest = scalar.number < 0 ? -(uint64_t)scalar.number : (uint64_t)scalar.number;

    if (scalar.text)
        return scalar.text;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (scalar.number < 0)
        *--first = '-';
    return pool_bytes(&evaluation->pool, first, (size_t)(end - first));
}

int scalar_set_text(struct scalar *result, const char *bytes, size_t length,
                    struct evaluation *evaluation)
{
    evaluation->bytes += length;
    if (evaluation->bytes > LIMIT_VALUE)
        return error_set(evaluation->err, ERR_LIMIT,
                         "its result is longer than the limit of %d bytes", LIMIT_VALUE);
    *result = (struct scalar){ pool_bytes(&evaluation->pool, bytes, length), 0 };
    return 0;
}

static bool is_true(struct scalar scalar)
{
    return scalar.text ? *scalar.text && !text_equal(scalar.text, "0") : scalar.number != 0;
}

static bool power_overflows(int64_t base, int64_t exponent, int64_t *result)
{
    if (base >= -1 && base <= 1) {
        *result = !exponent || (base && exponent % 2 == 0) ? 1 : base;
        return false;
    }
    for (*result = exponent >= 0; exponent > 0; exponent--)
        if (__builtin_mul_overflow(*result, base, result))
            return true;
    return false;
}

static int64_t compare_or_mask(enum formula_op operation, int64_t a, int64_t b)
{
    switch (operation) {
    case OP_BIT_OR:
        return a | b;
    case OP_BIT_XOR:
        return a ^ b;
    case OP_BIT_AND:
        return a & b;
    case OP_EQUAL:
        return a == b;
    case OP_UNEQUAL:
        return a != b;
    case OP_LESS:
        return a < b;
    case OP_LESS_OR_EQUAL:
        return a <= b;
    case OP_GREATER:
        return a > b;
    default:
        return a >= b;
    }
}

static bool overflows(enum formula_op operation, int64_t a, int64_t b, int64_t *result)
{
    switch (operation) {
    case OP_ADD:
        return __builtin_add_overflow(a, b, result);
    case OP_SUBTRACT:
        return __builtin_sub_overflow(a, b, result);
    case OP_MULTIPLY:
        return __builtin_mul_overflow(a, b, result);
    case OP_POWER:
        return power_overflows(a, b, result);
    case OP_SHIFT_LEFT:
        return b < 0 || b > 62 || __builtin_mul_overflow(a, (int64_t)1 << b, result);
    case OP_SHIFT_RIGHT:
        *result = a >> (b < 0 || b > 63 ? 63 : b);
        return b < 0;
    case OP_DIVIDE:
    case OP_REMAINDER:
        if (!b || (a == INT64_MIN && b == -1))
            return true;
        *result = operation == OP_DIVIDE ? a / b : a % b;
        return false;
    default:
        *result = compare_or_mask(operation, a, b);
        return false;
    }
}

static int apply_to_texts(enum formula_op operation, const char *a, const char *b,
                          struct evaluation *evaluation, struct scalar *result)
{
    char *joined;
    int status;

    if (operation != OP_JOIN) {
        result->number = text_equal(a, b) == (operation == OP_SAME_TEXT);
        return 0;
    }
    joined = xasprintf("%s%s", a, b);
    status = scalar_set_text(result, joined, strlen(joined), evaluation);
    free(joined);
    return status;
}

static int apply(enum formula_op operation, struct scalar a, struct scalar b,
                 struct evaluation *evaluation, struct scalar *result)
{
    *result = (struct scalar){ 0 };
    if (operation == OP_JOIN || operation == OP_SAME_TEXT || operation == OP_OTHER_TEXT)
        return apply_to_texts(operation, scalar_text(a, evaluation), scalar_text(b, evaluation),
                              evaluation, result);
    if (!overflows(operation, scalar_number(a), scalar_number(b), &result->number))
        return 0;
    return error_set(evaluation->err, ERR_INPUT, "%s",
                     scalar_number(b) ? "a number is out of range" : "it divides by zero");
}

static int evaluate_call(const struct formula *formula, struct evaluation *evaluation,
                         struct scalar *result)
{
    struct function_call call = { .evaluation = evaluation };

    for (const struct formula *operand = formula->operands; operand; operand = operand->next)
        if (formula_evaluate(operand, evaluation, &call.arguments[call.count++]) < 0)
            return -1;
    *result = (struct scalar){ 0 };
    if (formula->function->apply(&call, result) < 0)
        return error_prefix(evaluation->err, "%s", formula->function->name);
    return 0;
}

static int evaluate_capture(size_t number, struct evaluation *evaluation, struct scalar *result)
{
    const struct captures *captures = evaluation->captures;
    struct span span = number < captures->count ? captures->items[number] : (struct span){ "", 0 };

    return scalar_set_text(result, span.text, span.length, evaluation);
}

int formula_evaluate(const struct formula *formula, struct evaluation *evaluation,
                     struct scalar *result)
{
    const struct formula *first = formula->operands;
    enum formula_op operation = formula->operation;
    struct scalar right;

    *result = formula->constant;
    if (operation == OP_CONSTANT)
        return 0;
    if (operation == OP_CAPTURE)
        return evaluate_capture((size_t)formula->constant.number, evaluation, result);
    if (operation == OP_CALL)
        return evaluate_call(formula, evaluation, result);
    if (formula_evaluate(first, evaluation, result) < 0)
        return -1;
    if (operation == OP_CHOOSE)
        return formula_evaluate(is_true(*result) ? first->next : first->next->next, evaluation,
                                result);
    if (operation == OP_OR || operation == OP_AND)
        return is_true(*result) == (operation == OP_OR)
                   ? 0
                   : formula_evaluate(first->next, evaluation, result);
    if (formula_evaluate(first->next, evaluation, &right) < 0)
        return -1;
    return apply(operation, *result, right, evaluation, result);
}
