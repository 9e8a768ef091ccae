#include "db/expression/expression.h"
#include "tests/unit/unit.h"

static int apply(const char *text, const char *name, struct buffer *out, struct error *err)
{
    struct expression *expression = expression_compile(text, err);
    int result = expression ? expression_apply(expression, name, out, err) : -1;

    expression_free(expression);
    return result;
}

TEST(formulas_compute_as_perl_does)
{
    static const char *const cases[][3] = {
        { "|(-2**2) (2**3**2) (1+2*3<<1) (7&3|8) (-7/2) (-7%2)|", "n", "-4 512 14 11 -3 -1" },
        { "|(010+0x10) (!0) (~0) (0||5) (1&&0) (1?2:1/0)|", "n", "24 1 -1 5 0 2" },
        { "|n(\\d+)|($1)_($1+0)_(\"x${1}y\")_($1 . 'z')|", "n008", "008_8_x008y_008z" },
        { "|(sprintf('%03d %-3s %c %02x %X%%', $1, 'a', 65, 10, 255))|", "n7", "007 a   A 0a FF%" },
        { "|(ipadd(10,0,0,250,$1,2,1))|", "n5", "10.0.1.2" },
        { "|(cn|gpu)(\\d+)|($1 eq 'gpu' ? $2+100 : $2)|", "gpu3", "103" },
        { "|n(\\d+)|x($1*2)y|", "cn008", "cx16y" },
        { "|(uc(substr('abcd',1,-1)))(hex('ff'))(length($1))|", "n123", "BC2553" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct buffer out = { 0 };
        struct error err;

        assert_int_equal(apply(cases[i][0], cases[i][1], &out, &err), 1);
        assert_string_equal(buffer_text(&out), cases[i][2]);
        buffer_free(&out);
    }
}

static void assert_refused(const char *text, const char *name, const char *cause)
{
    struct buffer out = { 0 };
    struct error err;

    assert_int_equal(apply(text, name, &out, &err), -1);
    assert_contains(err.text, cause);
    buffer_free(&out);
}

TEST(faults_are_named)
{
    static const char *const cases[][2] = {
        { "|(`id`)|", "expected a number" },
        { "|(system('id'))|", "no function 'system'" },
        { "|(1/0)|", "divides by zero" },
        { "|(2**64)|", "out of range" },
        { "|(1+)|", "expected" },
        { "|(sprintf('%n',1))|", "it knows" },
        { "|n|($1)|", "no group" },
        { "|(ipadd(1,2))|", "2 arguments" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_refused(cases[i][0], "n1", cases[i][1]);
    assert_refused("/^(a+)+$/x/", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-", "limit");
}

TEST(size_and_depth_are_bounded)
{
    static const char *const repeated[] = { "(", "-", "1+", "1?", "2**" };

    for (size_t i = 0; i < ARRAY_LENGTH(repeated); i++) {
        struct buffer text = { 0 };

        buffer_add_text(&text, "|(");
        for (int count = 0; count < 100000; count++)
            buffer_add_text(&text, repeated[i]);
        buffer_add_text(&text, "1)|");
        assert_refused(buffer_text(&text), "n1", "limit");
        buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_compute_as_perl_does),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(size_and_depth_are_bounded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
