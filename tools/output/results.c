#include "tools/output/results.h"

#include <string.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/wire/report.h"

bool result_is_success(const char *result)
{
    return text_equal(result, outcome_name(OUTCOME_CHANGED)) ||
           text_equal(result, outcome_name(OUTCOME_UNCHANGED));
}

const char *result_word_for_changed(const struct run_request *request, bool dry)
{
    if (dry)
        return "would change";
    return request->cannot_compare ? "succeeded" : "changed";
}
