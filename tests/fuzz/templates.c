/* The fuzz target for the templates of sinv. */
#include <string.h>

#include "engine/compare/template.h"
#include "tests/fuzz/management.h"

bool fuzz_sinv_template(const struct buffer *input)
{
    const char *output = kept(template_normalize(buffer_text(input), input->length));
    char *template = template_parse(input, &why), *again;
    struct buffer file = { 0 };

    REQUIRE_SAME(output, kept(template_normalize(output, strlen(output))));
    REQUIRE(template_is_within(output, output));
    template_format(&file, "n1", output);
    again = template_parse(&file, &why);
    if (again)
        REQUIRE_SAME(output, kept(again));
    buffer_free(&file);
    return taken(template && kept(template));
}
