/* Parses a formula into a tree, by precedence climbing. */
#include <errno.h>
#include <string.h>

#include "common/buffer.h"
#include "common/text.h"
#include "db/expression/formula.h"
#include "db/limits.h"

enum { POWER_LEVEL = 10 };

/* The infix operators, with Perl's precedence. Each symbol must come before any symbol that is a
 * prefix of it. */
static const struct infix {
    const char *symbol;
    int level;
    enum formula_op operation;
} infixes[] = {
    { "||", 1, OP_OR },
    { "&&", 2, OP_AND },
    { "|", 3, OP_BIT_OR },
    { "^", 3, OP_BIT_XOR },
    { "&", 4, OP_BIT_AND },
    { "==", 5, OP_EQUAL },
    { "!=", 5, OP_UNEQUAL },
    { "eq", 5, OP_SAME_TEXT },
    { "ne", 5, OP_OTHER_TEXT },
    { "<<", 7, OP_SHIFT_LEFT },
    { ">>", 7, OP_SHIFT_RIGHT },
    { "<=", 6, OP_LESS_OR_EQUAL },
    { ">=", 6, OP_GREATER_OR_EQUAL },
    { "<", 6, OP_LESS },
    { ">", 6, OP_GREATER },
    { "+", 8, OP_ADD },
    { "-", 8, OP_SUBTRACT },
    { ".", 8, OP_JOIN },
    { "**", POWER_LEVEL, OP_POWER },
    { "*", 9, OP_MULTIPLY },
    { "/", 9, OP_DIVIDE },
    { "%", 9, OP_REMAINDER },
};

static struct formula *parse_choice(struct formula_parser *parser);
static struct formula *parse_infix(struct formula_parser *parser, int lowest_level);

static struct formula *expected(struct formula_parser *parser, const char *what)
{
    if (*parser->next)
        error_set(parser->err, ERR_INPUT, "expected %s at '%.20s'", what, parser->next);
    else
        error_set(parser->err, ERR_INPUT, "expected %s at the end", what);
    return NULL;
}

static bool take(struct formula_parser *parser, char symbol)
{
    parser->next += strspn(parser->next, TEXT_BLANKS);
    if (*parser->next != symbol)
        return false;
    parser->next++;
    return true;
}

static struct formula *make(struct formula_parser *parser, enum formula_op operation)
{
    struct formula *formula;

    if (++parser->terms > LIMIT_TERMS) {
        error_set(parser->err, ERR_LIMIT, "it has more than the limit of %d terms", LIMIT_TERMS);
        return NULL;
    }
    formula = pool_alloc(parser->pool, sizeof(*formula));
    formula->operation = operation;
    return formula;
}

static struct formula *make_constant(struct formula_parser *parser, const char *text,
                                     int64_t number)
{
    struct formula *formula = make(parser, OP_CONSTANT);

    if (formula)
        formula->constant = (struct scalar){ text ? pool_text(parser->pool, text) : NULL, number };
    return formula;
}

/* Builds a binary operation. Returns NULL if either operand is NULL, so a parse error
 * propagates. */
static struct formula *combine(struct formula_parser *parser, enum formula_op operation,
                               struct formula *left, struct formula *right)
{
    struct formula *formula = left && right ? make(parser, operation) : NULL;

    if (formula) {
        formula->operands = left;
        left->next = right;
    }
    return formula;
}

/* Parses what follows a "$": a number such as 1, or {1}. */
static struct formula *parse_capture(struct formula_parser *parser)
{
    bool braced = take(parser, '{');
    size_t digits = strspn(parser->next, TEXT_DIGITS);
    unsigned long number = digits && digits < 3 ? strtoul(parser->next, NULL, 10) : 0;
    struct formula *formula;

    if (number < 1 || number >= MOST_CAPTURES)
        return expected(parser, "the number of a group, as in $1,");
    parser->next += digits;
    if (braced && !take(parser, '}'))
        return expected(parser, "'}'");
    if (number > parser->highest_capture)
        parser->highest_capture = number;
    formula = make(parser, OP_CAPTURE);
    if (formula)
        formula->constant.number = (int64_t)number;
    return formula;
}

/* Parses literal text up to the closing quote or, within double quotes, up to the next "$". */
static struct formula *parse_letters(struct formula_parser *parser, char quote)
{
    struct buffer text = { 0 };
    struct formula *formula;
    const char *c = parser->next;

    for (; *c && *c != quote && (*c != '$' || quote != '"'); c++) {
        if (*c == '\\' && (c[1] == quote || c[1] == '\\' || c[1] == '$'))
            c++;
        buffer_add_char(&text, *c);
    }
    parser->next = c;
    formula = make_constant(parser, buffer_text(&text), 0);
    buffer_free(&text);
    return formula;
}

static struct formula *parse_string(struct formula_parser *parser, char quote)
{
    struct formula *formula = parse_letters(parser, quote);

    while (formula && take(parser, '$')) {
        formula = combine(parser, OP_JOIN, formula, parse_capture(parser));
        if (formula)
            formula = combine(parser, OP_JOIN, formula, parse_letters(parser, quote));
    }
    return !formula || take(parser, quote) ? formula : expected(parser, "a closing quote");
}

static struct formula *parse_number(struct formula_parser *parser)
{
    char *end;
    int64_t number;

    errno = 0;
    number = strtoll(parser->next, &end, 0);
    if (errno || strspn(end, TEXT_DIGITS) || (*end == '.' && strspn(end + 1, TEXT_DIGITS)))
        return expected(parser, "a whole number of at most 63 bits (a leading 0 makes it octal)");
    parser->next = end;
    return make_constant(parser, NULL, number);
}

static struct formula *parse_call(struct formula_parser *parser)
{
    size_t length = strspn(parser->next, TEXT_LETTERS TEXT_DIGITS "_"), count = 0;
    const struct function *function =
        function_find(pool_bytes(parser->pool, parser->next, length), parser->err);
    struct formula *call = function ? make(parser, OP_CALL) : NULL;

    if (!call)
        return NULL;
    call->function = function;
    parser->next += length;
    if (!take(parser, '('))
        return expected(parser, "'('");
    for (struct formula **end = &call->operands; !count || take(parser, ','); count++) {
        *end = parse_choice(parser);
        if (!*end)
            return NULL;
        end = &(*end)->next;
    }
    if (!take(parser, ')'))
        return expected(parser, "')'");
    if (count >= function->fewest && count <= function->most)
        return call;
    error_set(parser->err, ERR_INPUT, "%s cannot take %zu argument%s", function->name, count,
              count == 1 ? "" : "s");
    return NULL;
}

/* Parses the operand of a prefix operator, and builds an infix operation with a constant on the
 * left; for example, -x becomes 0 - x. */
static struct formula *parse_prefixed(struct formula_parser *parser, enum formula_op operation,
                                      int64_t constant)
{
    struct formula *left = make_constant(parser, NULL, constant);

    return left ? combine(parser, operation, left, parse_infix(parser, POWER_LEVEL)) : NULL;
}

static struct formula *parse_operand(struct formula_parser *parser)
{
    if (take(parser, '-'))
        return parse_prefixed(parser, OP_SUBTRACT, 0);
    if (take(parser, '+'))
        return parse_prefixed(parser, OP_ADD, 0);
    if (take(parser, '~'))
        return parse_prefixed(parser, OP_BIT_XOR, -1);
    if (take(parser, '!'))
        return parse_prefixed(parser, OP_EQUAL, 0);
    if (take(parser, '$'))
        return parse_capture(parser);
    if (take(parser, '"') || take(parser, '\''))
        return parse_string(parser, parser->next[-1]);
    if (*parser->next == '(')
        return formula_parse(parser);
    if (strspn(parser->next, TEXT_DIGITS))
        return parse_number(parser);
    if (strspn(parser->next, TEXT_LETTERS))
        return parse_call(parser);
    return expected(parser, "a number, $1, a text or a function");
}

static const struct infix *take_infix(struct formula_parser *parser, int lowest_level)
{
    parser->next += strspn(parser->next, TEXT_BLANKS);
    for (const struct infix *infix = infixes; infix < infixes + ARRAY_LENGTH(infixes); infix++) {
        if (!text_starts_with(parser->next, infix->symbol))
            continue;
        if (infix->level < lowest_level)
            return NULL;
        parser->next += strlen(infix->symbol);
        return infix;
    }
    return NULL;
}

static struct formula *parse_infix(struct formula_parser *parser, int lowest_level)
{
    struct formula *left = parse_operand(parser);
    const struct infix *infix;

    while (left && (infix = take_infix(parser, lowest_level))) {
        /* ** is right-associative. */
        int right_level = infix->level + (infix->operation != OP_POWER);

        left = combine(parser, infix->operation, left, parse_infix(parser, right_level));
    }
    return left;
}

static struct formula *parse_branches(struct formula_parser *parser, struct formula *condition)
{
    struct formula *choice = combine(parser, OP_CHOOSE, condition, parse_choice(parser));

    if (!choice)
        return NULL;
    if (!take(parser, ':'))
        return expected(parser, "':'");
    condition->next->next = parse_choice(parser);
    return condition->next->next ? choice : NULL;
}

static struct formula *parse_choice(struct formula_parser *parser)
{
    struct formula *formula;

    if (parser->depth == LIMIT_DEPTH) {
        error_set(parser->err, ERR_LIMIT, "it nests deeper than the limit of %d", LIMIT_DEPTH);
        return NULL;
    }
    parser->depth++;
    formula = parse_infix(parser, 0);
    if (formula && take(parser, '?'))
        formula = parse_branches(parser, formula);
    parser->depth--;
    return formula;
}

struct formula *formula_parse(struct formula_parser *parser)
{
    struct formula *formula;

    parser->next++;
    formula = parse_choice(parser);
    return !formula || take(parser, ')') ? formula : expected(parser, "an operator or ')'");
}
