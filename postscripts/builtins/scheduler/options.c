#include "postscripts/builtins/scheduler/options.h"

#include <string.h>

#include "common/suggest.h"

static const struct option_rule *find_rule(const char *word, const struct option_rule *rules,
                                           size_t count, struct error *err)
{
    struct suggestion near = { .typed = word };
    size_t length = strcspn(word, "=");

    for (const struct option_rule *rule = rules; rule < rules + count; rule++) {
        if (rule->name ? strlen(rule->name) == length && strncmp(word, rule->name, length) == 0
                       : *word != '-' && !*rule->value)
            return rule;
        if (rule->name)
            suggestion_offer(&near, rule->name);
    }
    error_set(err, ERR_USAGE, "it does not take '%.100s'%s", word, suggestion_text(&near).text);
    return NULL;
}

int options_read(const struct strlist *words, const struct option_rule *rules, size_t count,
                 struct error *err)
{
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i], *equals = strchr(word, '=');
        const struct option_rule *rule = find_rule(word, rules, count, err);

        if (!rule)
            return -1;
        if (rule->flag && equals)
            return error_set(err, ERR_USAGE, "%s takes no value", rule->name);
        if (rule->flag) {
            *rule->flag = true;
            continue;
        }
        *rule->value = !rule->name            ? word
                       : equals               ? equals + 1
                       : i + 1 < words->count ? words->items[++i]
                                              : "";
        if (!**rule->value)
            return error_set(err, ERR_USAGE, "%s needs a value",
                             rule->name ? rule->name : "the argument");
    }
    return 0;
}
