#include "postscripts/system/systemd.h"

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

enum { ANSWER_SECONDS = 120 };

bool systemd_runs(void)
{
    return sysfs_exists("/run/systemd/system");
}

bool systemd_is_first(void)
{
    char *name = sysfs_text("/proc/1/comm");
    bool is = text_equal(name, "systemd");

    free(name);
    return is && systemd_runs();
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

/* Returns true if "systemctl list-jobs" shows a shutdown. Each line is JOB UNIT TYPE STATE. */
static bool starts_shutdown(const struct buffer *jobs)
{
    static const char *const units[] = { "shutdown.target", "reboot.target", "kexec.target" };
    struct strlist words = { 0 };
    bool found = false;

    strlist_split(&words, buffer_text(jobs), TEXT_BLANKS);
    for (size_t at = 1; at < words.count; at++)
        for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
            found |=
                text_equal(words.items[at - 1], units[i]) && text_equal(words.items[at], "start");
    strlist_free(&words);
    return found;
}

/* is-system-running is not used, because it can say "starting" until the boot's last job has
 * ended. */
bool systemd_is_going_down(bool suspected)
{
    static const char *const question[] = { "list-jobs", "--no-legend", "--full", NULL };
    struct buffer jobs = { 0 };
    struct error no_answer;
    bool going = sysfs_exists("/run/systemd/shutdown/scheduled");

    if (!going && systemd_runs())
        going = systemd_ask(question, &jobs, &no_answer) < 0 ? suspected : starts_shutdown(&jobs);
    buffer_free(&jobs);
    return going;
}
