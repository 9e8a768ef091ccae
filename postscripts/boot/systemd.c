#include "postscripts/boot/systemd.h"

#include <string.h>

#include "common/clock.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

enum { ANSWER_SECONDS = 120 };

bool systemd_runs(void)
{
    return sysfs_exists("/run/systemd/system");
}

int systemd_ask(const char *const *arguments, struct buffer *output, struct error *err)
{
    struct strlist words = { 0 };
    int result;

    strlist_add(&words, "systemctl");
    for (; *arguments; arguments++)
        strlist_add(&words, *arguments);
    result = process_check_list(&words, clock_now() + ANSWER_SECONDS, output, err);
    strlist_free(&words);
    return result;
}

bool systemd_is_going_down(void)
{
    struct buffer output = { 0 };
    struct error not_running; /* its exit status is 0 only for "running" */
    bool going = sysfs_exists("/run/systemd/shutdown/scheduled");

    if (!going && systemd_runs()) {
        (void)systemd_ask((const char *[]){ "is-system-running", NULL }, &output, &not_running);
        going = strstr(buffer_text(&output), "stopping");
    }
    buffer_free(&output);
    return going;
}
