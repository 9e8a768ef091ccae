#include "tests/unit/unit.h"

#include "postscripts/builtins/rsyslog_rules.h"

static void sends_to(const char *text, const char *wanted)
{
    struct strlist statements = { 0 }, hosts = { 0 };
    char *found;

    rsyslog_statements(text, &statements);
    FOR_EACH (statement, &statements) {
        char *host = rsyslog_receiver(*statement);

        if (host)
            strlist_add_owned(&hosts, host);
    }
    found = strlist_join(&hosts, " ");
    assert_string_equal(found, wanted);
    free(found);
    strlist_free(&statements);
    strlist_free(&hosts);
}

static void each_way_to_forward_everything_is_known(void **state)
{
    (void)state;
    sends_to("*.* @a\r\n*.*\t@@b:514 # why\n*.* @@(o,z9)c;Format\n*.* @[fd00::1]:514",
             "a b c fd00::1");
    sends_to("$IncludeConfig /etc/rsyslog.d/*.conf\n*.* @a", "a");
    sends_to("*.* action(type=\"omfwd\"\n # why\n Target=\"a\" port=\"514\")\n", "a");
    sends_to("if $msg contains '(' then stop\naction(target=\"a\" type=\"omfwd\")", "a");
    sends_to("$RuleSet x\n*.* @a\n$RuleSet RSYSLOG_DefaultRuleset\n*.* @b", "b");
}

static void a_rule_that_may_not_hold_is_none(void **state)
{
    (void)state;
    sends_to("#*.* @a\n/*\n*.* @b\n*/\n*.err @c\n*.* @d:5140\n& @e", "");
    sends_to("ruleset(name=\"x\")\n{\n*.* @a\n}\nif $msg contains '}' then {\n*.* @b\n}", "");
    sends_to("if $msg contains 'x' then\naction(type=\"omfwd\" target=\"a\")", "");
    sends_to("mail.*\naction(type=\"omfwd\" target=\"a\")\n:msg, contains, \"x\"\n@b", "");
    sends_to("action(type=\"omrelp\" target=\"a\")\naction(type=\"omfwd\" target=\"b\" port=\"1\")",
             "");
    sends_to("action(target=\"\\", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_to_forward_everything_is_known),
        cmocka_unit_test(a_rule_that_may_not_hold_is_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
