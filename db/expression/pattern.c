#include "db/expression/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/alloc.h"
#include "db/limits.h"

struct pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

static int explain(int code, struct error *err)
{
    PCRE2_UCHAR text[200] = "";

    pcre2_get_error_message(code, text, sizeof(text));
    return error_set(err, ERR_INPUT, "%s", (const char *)text);
}

struct pattern *pattern_compile(const char *text, size_t length, bool whole, struct error *err)
{
    uint32_t options = whole ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0;
    struct pattern *pattern;
    PCRE2_SIZE offset;
    int fault;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, length, options, &fault, &offset, NULL);

    if (!code) {
        explain(fault, err);
        error_prefix(err, "bad pattern '%.*s'", length > 200 ? 200 : (int)length, text);
        return NULL;
    }
    pattern = xmalloc(sizeof(*pattern));
    pattern->code = code;
    pattern->match = pcre2_match_data_create_from_pattern(code, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    if (!pattern->match || !pattern->limits)
        out_of_memory();
    pcre2_set_match_limit(pattern->limits, LIMIT_MATCH_STEPS);
    pcre2_set_heap_limit(pattern->limits, 16 * 1024); /* KiB */
    return pattern;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern);
}

size_t pattern_group_count(const struct pattern *pattern)
{
    return pcre2_get_ovector_count(pattern->match) - 1;
}

int pattern_match(struct pattern *pattern, const char *subject, struct captures *captures,
                  struct error *err)
{
    int count = pcre2_match(pattern->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, 0,
                            pattern->match, pattern->limits);
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(pattern->match);

    if (count == PCRE2_ERROR_NOMATCH)
        return 0;
    if (count <= 0) {
        explain(count, err);
        return error_prefix(err, "cannot match '%.100s'", subject);
    }
    if (!captures)
        return 1;
    captures->count = count < MOST_CAPTURES ? (size_t)count : MOST_CAPTURES;
    for (size_t i = 0; i < captures->count; i++, ends += 2) {
        bool took_part = ends[0] != PCRE2_UNSET && ends[0] <= ends[1];

        captures->items[i] = took_part ? (struct span){ subject + ends[0], ends[1] - ends[0] }
                                       : (struct span){ subject, 0 };
    }
    return 1;
}
