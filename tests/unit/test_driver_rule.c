#include "tests/unit/unit.h"

#include "common/text.h"
#include "postscripts/network/driver/service.h"

TEST(only_a_stopped_idle_driver_with_a_missing_port_is_restarted_unasked)
{
    for (unsigned bits = 0; bits < 32; bits++) {
        for (int service = SERVICE_ABSENT; service <= SERVICE_STARTING; service++) {
            struct driver_facts facts = { .service = service,
                                          .port_missing = bits & 1,
                                          .may_load_ipoib = bits & 2,
                                          .in_use = bits & 4,
                                          .restarted_in_run = bits & 8,
                                          .restarted_in_boot = bits & 16 };

            assert_int_equal(driver_decide(&facts) == DRIVER_RESTART,
                             service == SERVICE_STOPPED && bits == 1);
            facts.forced = true;
            assert_int_equal(driver_decide(&facts) == DRIVER_RESTART,
                             service != SERVICE_ABSENT && service != SERVICE_STARTING &&
                                 !facts.restarted_in_run);
        }
    }
}

struct wording {
    const char *text;
    enum service_state state;
};

TEST(status_texts_are_understood)
{
    static const struct wording cases[] = {
        { "\n  HCA driver loaded\n\nConfigured IPoIB devices:\nib0\n", SERVICE_RUNNING },
        { "\nHCA driver is not loaded\n\nThe following OFED modules are loaded:\n",
          SERVICE_STOPPED },
        { "openibd start/running\n", SERVICE_RUNNING },
        { "openibd start/pre-start, process 812\n", SERVICE_STARTING },
        { "openibd stop/post-stop, process 9\n", SERVICE_STARTING },
        { "openibd stop/waiting\n", SERVICE_STOPPED },
        { "openibd is not running\n", SERVICE_STOPPED },
        { "No InfiniBand configuration found\n", SERVICE_UNKNOWN },
        { "", SERVICE_UNKNOWN },
    };
    struct service service;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        service_read_status(&service, cases[i].text);
        assert_int_equal(service.state, cases[i].state);
    }
}

TEST(unit_states_are_understood)
{
    static const struct wording cases[] = {
        { "LoadState=loaded\nActiveState=active\nJob=\n", SERVICE_RUNNING },
        { "LoadState=loaded\nActiveState=active\nJob=71\n", SERVICE_STARTING },
        { "Job=12\nActiveState=inactive\nLoadState=loaded", SERVICE_STARTING },
        { "LoadState=loaded\nActiveState=deactivating\nJob=\n", SERVICE_STARTING },
        { "LoadState=loaded\nActiveState=failed\nJob=0\n", SERVICE_STOPPED },
        { "LoadState=not-found\nActiveState=inactive\nJob=\n", SERVICE_ABSENT },
        { "LoadState=masked\nActiveState=inactive\nJob=\n", SERVICE_ABSENT },
        { "LoadState=loaded\nActiveState=maintenance\nJob=\n", SERVICE_UNKNOWN },
    };
    struct service service;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        service_read_unit(&service, cases[i].text);
        assert_int_equal(service.state, cases[i].state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_stopped_idle_driver_with_a_missing_port_is_restarted_unasked),
        cmocka_unit_test(status_texts_are_understood),
        cmocka_unit_test(unit_states_are_understood),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
