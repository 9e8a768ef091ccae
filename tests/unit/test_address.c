#include "tests/unit/unit.h"

#include "common/address.h"
#include "common/base64.h"

static struct error err;

TEST(ambiguous_addresses_are_refused)
{
    static const char *const bad[] = { "10.60.0.07", "10.1",    "10.0.0.256", "10.0.0.1/24", "",
                                       "10.0.0.1 ",  "fd00::g", "1::2::3",    "0x0a.0.0.1" };
    struct address address;

    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_int_equal(address_parse(bad[i], &address, &err), -1);
    assert_int_equal(address_parse("10.60.0.07", &address, &err), -1);
    assert_contains(err.text, "octal");
}

TEST(subnets_are_read_in_every_spelling)
{
    static const char *const cases[][4] = {
        { "10.60.1.1", "255.255.0.0", "10.60.0.0", "10.60.255.255" },
        { "10.36.227.131", "/25", "10.36.227.128", "10.36.227.255" },
        { "10.0.0.9/32", NULL, "10.0.0.9", "10.0.0.9" },
        { "fd00:20::/126", "/126", "fd00:20::", "fd00:20::3" },
        { "default", NULL, "0.0.0.0", "255.255.255.255" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct address first, last;
        struct subnet subnet;

        assert_int_equal(subnet_parse(cases[i][0], cases[i][1], &subnet, &err), 0);
        first = subnet_first(&subnet);
        last = subnet_last(&subnet);
        assert_string_equal(address_text(&first).text, cases[i][2]);
        assert_string_equal(address_text(&last).text, cases[i][3]);
        assert_true(subnet_contains(&subnet, &last));
    }
}

TEST(wrong_masks_are_refused)
{
    static const char *const cases[][2] = {
        { "10.0.0.0", "255.0.255.0" }, { "10.0.0.0", "/33" },       { "10.0.0.0", NULL },
        { "fd00::/64", "/48" },        { "fd00::", "255.255.0.0" },
    };
    struct subnet subnet;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_int_equal(subnet_parse(cases[i][0], cases[i][1], &subnet, &err), -1);
}

TEST(a_subnet_holds_nothing_of_the_other_family)
{
    struct address six;
    struct subnet all;

    assert_int_equal(subnet_parse("default", NULL, &all, &err), 0);
    assert_int_equal(address_parse("::", &six, &err), 0);
    assert_false(subnet_contains(&all, &six));
}

TEST(base64_follows_the_standard)
{
    static const char *const encoded[] = { "", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==" };
    struct buffer bytes = { 0 };

    for (size_t length = 0; length < ARRAY_LENGTH(encoded); length++) {
        char *text = base64_encode("foob", length);

        assert_string_equal(text, encoded[length]);
        assert_true(base64_decode(text, &bytes));
        assert_int_equal(bytes.length, length);
        assert_memory_equal(buffer_text(&bytes), "foob", length);
        buffer_free(&bytes);
        free(text);
    }
    assert_false(base64_decode("Zg=", &bytes) || base64_decode("Z g=", &bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ambiguous_addresses_are_refused),
        cmocka_unit_test(subnets_are_read_in_every_spelling),
        cmocka_unit_test(wrong_masks_are_refused),
        cmocka_unit_test(a_subnet_holds_nothing_of_the_other_family),
        cmocka_unit_test(base64_follows_the_standard),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
