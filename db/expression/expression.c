#include "db/expression/expression.h"

#include <string.h>

#include "common/text.h"
#include "db/expression/formula.h"

/* One piece of TEXT: literal text followed by a formula. The last piece may have no formula. */
struct piece {
    struct span text;
    const struct formula *formula;
};

struct expression {
    struct pattern *pattern; /* NULL for the form |TEXT| */
    size_t highest_capture;
    struct {
        struct piece *items;
        size_t count;
    } pieces;
    struct pool pool;
};

bool is_expression(const char *value)
{
    const char *second, *third;

    if (*value == '|')
        return value[1] && text_ends_with(value, "|");
    second = *value == '/' ? strchr(value + 1, '/') : NULL;
    third = second ? strchr(second + 1, '/') : NULL;
    return third && !third[1];
}

/* Finds the '|' that ends the pattern. It is the first one outside parentheses, so a pattern may
 * contain (a|b). */
static const char *end_of_pattern(const char *text)
{
    const char *last_bracket = strrchr(text, ']');
    int depth = 0;

    for (const char *c = text; *c; c++) {
        if (*c == '\\' && c[1] && c[1] != '|')
            c++;
        else if (*c == '[' && last_bracket && c < last_bracket)
            c = strchrnul(c, ']');
        else if (*c == '(' || *c == ')')
            depth += *c == '(' ? 1 : -1;
        else if (*c == '|' && depth <= 0)
            return c;
    }
    return depth ? strchr(text, '|') : NULL;
}

static int read_pieces(struct expression *expression, const char *text, struct error *err)
{
    struct formula_parser parser = { .pool = &expression->pool, .next = text, .err = err };

    while (*parser.next) {
        struct piece *piece = APPEND(&expression->pieces);

        piece->text = (struct span){ parser.next, strcspn(parser.next, "()") };
        parser.next += piece->text.length;
        if (*parser.next == ')')
            return error_set(err, ERR_INPUT, "a ')' has no matching '('");
        if (*parser.next) {
            piece->formula = formula_parse(&parser);
            if (!piece->formula)
                return -1;
        }
    }
    expression->highest_capture = parser.highest_capture;
    if (expression->pattern && parser.highest_capture > pattern_group_count(expression->pattern))
        return error_set(err, ERR_INPUT, "the pattern has no group in parentheses for $%zu",
                         parser.highest_capture);
    return 0;
}

static int read_parts(struct expression *expression, const char *value, struct error *err)
{
    const char *text = pool_bytes(&expression->pool, value + 1, strlen(value) - 2);
    const char *middle = *value == '/' ? strchr(text, '/') : end_of_pattern(text);

    if (middle) {
        expression->pattern = pattern_compile(text, (size_t)(middle - text), false, err);
        if (!expression->pattern)
            return -1;
        text = middle + 1;
    }
    if (*value == '|')
        return read_pieces(expression, text, err);
    APPEND(&expression->pieces)->text = (struct span){ text, strlen(text) };
    return 0;
}

struct expression *expression_compile(const char *value, struct error *err)
{
    struct expression *expression = xcalloc(1, sizeof(*expression));

    if (read_parts(expression, value, err) == 0)
        return expression;
    error_prefix(err, "bad expression %.200s", value);
    expression_free(expression);
    return NULL;
}

void expression_free(struct expression *expression)
{
    if (!expression)
        return;
    pattern_free(expression->pattern);
    free(expression->pieces.items);
    pool_free(&expression->pool);
    free(expression);
}

static void capture_numbers(const char *name, struct captures *captures)
{
    captures->items[0] = (struct span){ name, strlen(name) };
    captures->count = 1;
    while (captures->count < MOST_CAPTURES && (name = strpbrk(name, TEXT_DIGITS))) {
        size_t length = strspn(name, TEXT_DIGITS);

        for (; length > 1 && *name == '0'; length--)
            name++;
        captures->items[captures->count++] = (struct span){ name, length };
        name += length;
    }
}

static int add_pieces(const struct expression *expression, struct evaluation *evaluation,
                      struct buffer *out)
{
    FOR_EACH (piece, &expression->pieces) {
        struct scalar result;

        buffer_add(out, piece->text.text, piece->text.length);
        if (!piece->formula)
            continue;
        if (formula_evaluate(piece->formula, evaluation, &result) < 0)
            return -1;
        buffer_add_text(out, scalar_text(result, evaluation));
    }
    return 0;
}

int expression_apply(const struct expression *expression, const char *name, struct buffer *out,
                     struct error *err)
{
    struct captures captures;
    struct evaluation evaluation = { .captures = &captures, .err = err };
    const struct span *whole = &captures.items[0];
    int result = 1;

    if (expression->pattern)
        result = pattern_match(expression->pattern, name, &captures, err);
    else
        capture_numbers(name, &captures);
    if (result == 0)
        buffer_add_text(out, name);
    if (result <= 0)
        return result;
    buffer_add(out, name, (size_t)(whole->text - name));
    result = add_pieces(expression, &evaluation, out);
    buffer_add_text(out, whole->text + whole->length);
    pool_free(&evaluation.pool);
    return result < 0 ? -1 : expression->pattern || captures.count > expression->highest_capture;
}
