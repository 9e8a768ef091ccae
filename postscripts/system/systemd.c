#include "postscripts/system/systemd.h"

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"

enum {
    ANSWER_SECONDS = 120,
    QUERY_SECONDS = 30, /* the time for a first answer; it doubles with each further attempt */
    MOST_ATTEMPTS = 3,
    /* systemctl gives up by itself, and exits with 1, if systemd is silent for 25 s. A failure
     * that takes this long therefore counts as a timeout too. */
    SLOW_FAILURE_SECONDS = 20,
};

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

int systemd_query(const char *const *argv, double deadline, struct buffer *output,
                  struct error *err)
{
    double halfway = (clock_now() + deadline) / 2, seconds = QUERY_SECONDS;

    for (int attempt = 1;; attempt++) {
        double began = clock_now();
        int status =
            process_run(argv, began + seconds < deadline ? began + seconds : deadline, output, err);

        if (status > 0 && clock_now() - began >= SLOW_FAILURE_SECONDS)
            status = error_set(err, ERR_TIMEOUT, "systemd did not answer 'systemctl %s' in time",
                               argv[1]);
        if (status >= 0 || err->kind != ERR_TIMEOUT || attempt == MOST_ATTEMPTS ||
            clock_now() >= halfway)
            return status;
        buffer_free(output);
        deadline = halfway;
        seconds *= 2;
    }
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
