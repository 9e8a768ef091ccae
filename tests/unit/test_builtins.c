/* The table of built-ins: its arguments, and what counts as a secret. */
#include "common/text.h"
#include "common/wire/builtin_arguments.h"
#include "tests/unit/unit.h"

static struct builtin_arguments arguments;
static struct error err;

static int parse(const char *line)
{
    struct strlist words = { 0 };
    int result;

    builtin_arguments_free(&arguments);
    strlist_split(&words, line, " ");
    result = builtin_arguments_parse(builtin_find(words.items[0]), &words, &arguments, &err);
    strlist_free(&words);
    return result;
}

TEST(options_and_operands_come_in_any_order)
{
    assert_int_equal(parse("configib ib0 --wait 5 -r --ibaports=2 ib1 --wait=7"), 0);
    assert_string_equal(builtin_option(&arguments, "wait"), "7");
    assert_string_equal(builtin_option(&arguments, "ibaports"), "2");
    assert_string_equal(builtin_option(&arguments, "r"), "");
    assert_null(builtin_option(&arguments, "disrupt"));
    assert_int_equal(arguments.operands.count, 2);
    assert_string_equal(arguments.operands.items[1], "ib1");
    assert_int_equal(parse("ospkgs keeprepo -keeprepo --keeprepo"), 0);
    assert_null(builtin_option(&arguments, "allow-upgrades"));
}

TEST(each_mistake_is_named)
{
    static const char *const cases[][2] = {
        { "configib --bogus", "unknown argument '--bogus'; see configib(8)" },
        { "configib -s", "unknown argument '-s'" },
        { "configib --disr", "unknown argument '--disr'" },
        { "configib --disrupt=no", "unknown argument '--disrupt=no'" },
        { "configib --", "unknown argument '--'" },
        { "confignics -sr", "unknown argument '-sr'" },
        { "confignics ib0", "unknown argument 'ib0'" },
        { "configib --wiat 1", "did you mean --wait?" },
        { "configib --wait", "--wait takes 0 to 86400 seconds, not ''" },
        { "configib --wait=x --wait=1", "not 'x'" },
        { "configib --ibaports 0", "--ibaports takes a number of ports, not '0'" },
        { "configib --dry-run", "give it to updatenode" },
        { "configbond bond0", "give a bond and its members" },
        { "setroute delete", "unknown argument 'delete'" },
        { "syslog x", "it takes none" },
        { "configcgroup --conf", "--conf needs a value" },
        { "configcgroup --slurmd slurmd", "--slurmd takes a full path" },
        { "gpustubs jail", "give the shared root as a full path" },
        { "gpustubs /a /b", "unknown argument '/b'" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_int_equal(parse(cases[i][0]), -1);
        assert_contains(err.text, cases[i][1]);
    }
}

TEST(every_row_is_complete)
{
    for (const struct builtin *builtin = builtins; builtin->name; builtin++) {
        assert_true(text_is_set(builtin->summary));
        assert_null(builtin->options[BUILTIN_MAX_OPTIONS].form);
        for (const struct builtin_option *option = builtin->options; option->form; option++) {
            assert_true(text_starts_with(option->form, "-") && text_is_set(option->help));
            assert_true(!option->expects == !(option->max || option->is_full_path));
        }
    }
}

TEST(an_input_or_file_that_is_not_known_to_be_public_is_a_secret)
{
    const unsigned new_input = 1U << 20;

    assert_true(builtin_needs_secrets(&(struct builtin){ .inputs = new_input }));
    assert_true(builtin_file_secrets("munge.key") & new_input);
    assert_true(builtin_needs_secrets(builtin_find("remoteshell")));
    assert_true(builtin_needs_secrets(builtin_find("syncfiles")));
    assert_false(builtin_needs_secrets(builtin_find("ospkgs")));
    assert_int_equal(builtin_file_secrets("hostkeys/ssh_host_rsa_key"), INPUT_HOST_KEYS);
    assert_int_equal(builtin_file_secrets("_ssh/authorized_keys"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_operands_come_in_any_order),
        cmocka_unit_test(each_mistake_is_named),
        cmocka_unit_test(every_row_is_complete),
        cmocka_unit_test(an_input_or_file_that_is_not_known_to_be_public_is_a_secret),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    builtin_arguments_free(&arguments);
    return failed;
}
