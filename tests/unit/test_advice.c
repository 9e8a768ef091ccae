#include "tests/unit/unit.h"

#include <string.h>

#include "common/wire/report.h"
#include "tools/runs/advice.h"

static const struct advice_context context = {
    .range = "n[1-2]", .node = "n1", .run = 7, .again = "run 'updatenode --retry'"
};

static void assert_advice(enum failure failure, const char *expected)
{
    char *advice = advice_for(failure, &context);

    assert_string_equal(advice, expected);
    free(advice);
}

/* Takes the event through the wire format, as a node's events go. */
static void deliver(struct report *report, struct event event)
{
    struct buffer stream = { 0 };
    struct frame frame;
    struct event decoded;
    struct error err;
    size_t offset = 0;

    event_encode(&event, &stream);
    assert_int_equal(frame_next(&stream, &offset, FRAME_LIMIT_FROM_NODE, &frame, &err), 1);
    assert_int_equal(event_decode(&frame, &decoded, &err), 0);
    assert_int_equal(report_take(report, &decoded, &err), 0);
    event_free(&decoded);
    buffer_free(&stream);
}

static void fail_first_script(struct report *report, enum failure failure, const char *cause)
{
    struct job job = { .node = xstrdup("n1") };
    struct event finish = { 0 };

    strlist_add(&APPEND(&job.scripts)->words, "configib");
    report_init(report, &job, NULL);
    event_fail(&finish, 1, failure, cause);
    deliver(report, (struct event){ .kind = EVENT_START });
    deliver(report, finish);
    event_free(&finish);
    job_free(&job);
}

TEST(every_failure_has_a_name_of_its_own_and_advice_without_placeholders)
{
    for (enum failure failure = FAIL_NONE; failure < FAIL_COUNT; failure++) {
        char *advice = advice_for(failure, &context);

        assert_int_equal(failure_from_name(failure_name(failure)), failure);
        assert_true(strlen(advice) > 20);
        assert_null(strpbrk(advice, "{}"));
        assert_null(strstr(advice, "NODE"));
        assert_null(strstr(advice, "ADDRESS"));
        free(advice);
    }
    assert_int_equal(failure_from_name("from-a-later-release"), FAIL_OTHER);
}

TEST(advice_names_the_nodes_and_the_run)
{
    assert_advice(FAIL_BUSY, "wait for the other run, which 'railyard runs --node n1' shows, then "
                             "run 'updatenode --retry'");
    assert_advice(FAIL_NONE, "see the output with 'railyard runs 7 \"n[1-2]\"', fix the cause, "
                             "then run 'updatenode --retry'");
}

TEST(the_name_does_not_depend_on_the_wording)
{
    static const struct {
        enum failure given, named;
        const char *cause;
    } cases[] = {
        { FAIL_NIC_DEFINITION, FAIL_NIC_DEFINITION, "eth1 is also a member of bond1" },
        { FAIL_NONE, FAIL_OTHER, "host keys: no cable, the node is rebooting" },
        { FAIL_NONE, FAIL_EXIT_STATUS, NULL },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct report report;

        fail_first_script(&report, cases[i].given, cases[i].cause);
        deliver(&report, event_end(NULL));
        assert_int_equal(report.failure, cases[i].named);
        assert_int_equal(report.cut_short, FAIL_NONE);
        report_free(&report);
    }
}

TEST(a_reboot_after_a_failure_is_still_known_as_a_reboot)
{
    struct error rebooting = { .text = "any words", .failure = FAIL_REBOOTING };
    struct report report;
    json_t *object;

    fail_first_script(&report, FAIL_NO_CABLE, "ib0 is unplugged");
    deliver(&report, event_end(&rebooting));
    assert_int_equal(report.cut_short, FAIL_REBOOTING);
    object = report_to_json(&report);
    assert_string_equal(json_string_value(json_object_get(object, "failure")), "no-cable");
    json_decref(object);
    report_free(&report);
}

TEST(nodes_with_the_same_trouble_get_the_same_text)
{
    char *one = advice_generalize("10.0.0.1 shows SHA256:ab+/c at known_hosts:3; ask n1.", "n1");
    char *two = advice_generalize("10.0.0.2 shows SHA256:xyz at known_hosts:14; ask n2.", "n2");

    assert_string_equal(one, two);
    free(one);
    free(two);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_failure_has_a_name_of_its_own_and_advice_without_placeholders),
        cmocka_unit_test(advice_names_the_nodes_and_the_run),
        cmocka_unit_test(the_name_does_not_depend_on_the_wording),
        cmocka_unit_test(a_reboot_after_a_failure_is_still_known_as_a_reboot),
        cmocka_unit_test(nodes_with_the_same_trouble_get_the_same_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
