#include "postscripts/system/systemctl_shim.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/file_label.h"
#include "common/strlist.h"
#include "common/text.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/systemd.h"

static void list_pending(struct strlist *targets)
{
    static const char *const milestones[] = { MILESTONE_READY, MILESTONE_CONFIGURED };

    for (size_t i = 0; i < ARRAY_LENGTH(milestones); i++)
        if (milestone_read(milestones[i], NULL) == MILESTONE_PENDING &&
            sysfs_exists("/etc/systemd/system/railyard-%s.target", milestones[i]))
            strlist_addf(targets, "railyard-%s.target", milestones[i]);
}

static bool prepare(void)
{
    struct strlist pending = { 0 };
    char *self = realpath("/proc/self/exe", NULL);
    struct error no_dir;
    bool needed;

    list_pending(&pending);
    needed = pending.count && self && systemd_runs() &&
             file_make_dir(SYSTEMCTL_SHIM_DIR, 0755, &no_dir) == 0 &&
             (unlink(SYSTEMCTL_SHIM_DIR "/systemctl") == 0 || errno == ENOENT) &&
             labelled_symlinkat(self, AT_FDCWD, SYSTEMCTL_SHIM_DIR "/systemctl", NULL) == 0;
    strlist_free(&pending);
    free(self);
    return needed;
}

void systemctl_shim_add(const struct pairs *variables, struct pairs *overrides)
{
    const char *path = pairs_get(variables, "PATH");

    if (path && prepare()) {
        char *longer = xasprintf(SYSTEMCTL_SHIM_DIR ":%s", path);

        pairs_set(overrides, "PATH", longer);
        free(longer);
    }
}

/* Appends the units whose start the systemctl command would wait for. */
static void list_started(char **argv, struct strlist *units)
{
    static const char *const verbs[] = { "start", "restart", "reload-or-restart" };
    bool starts = false, now = false;

    for (char **word = argv + 1; *word; word++)
        now = now || text_equal(*word, "--now");
    for (char **word = argv + 1; *word; word++) {
        if (starts && **word != '-')
            strlist_add(units, *word);
        for (size_t i = 0; i < ARRAY_LENGTH(verbs); i++)
            starts = starts || text_equal(*word, verbs[i]);
        starts = starts || (now && text_equal(*word, "enable"));
    }
}

/* Appends to *next the unseen units in the After= line of one block of "systemctl show". An active
 * unit delays nothing and is skipped, unless it is the unit being restarted ("first"). */
static void add_earlier(const char *block, bool first, struct strlist *seen, struct strlist *next)
{
    const char *after = strstr(block, "After=");
    struct strlist names = { 0 };
    char *line;

    if (!after || (!first && strstr(block, "ActiveState=active")))
        return;
    after += strlen("After=");
    line = xstrndup(after, strcspn(after, "\n"));
    strlist_split(&names, line, " ");
    FOR_EACH (name, &names) {
        if (!strlist_has(seen, *name) && **name != '"')
            strlist_add(next, *name);
        strlist_add_once(seen, *name);
    }
    strlist_free(&names);
    free(line);
}

static void step_back(struct strlist *units, bool first, struct strlist *seen)
{
    static const char *const show[] = { "show", "-p", "ActiveState,After", "--" };
    const char **arguments = xcalloc(ARRAY_LENGTH(show) + units->count + 1, sizeof(*arguments));
    struct buffer output = { 0 };
    struct error left_to_the_real_one;

    for (size_t i = 0; i < ARRAY_LENGTH(show) + units->count; i++)
        arguments[i] = i < ARRAY_LENGTH(show) ? show[i] : units->items[i - ARRAY_LENGTH(show)];
    (void)systemd_ask(arguments, &output, &left_to_the_real_one);
    strlist_free(units);
    for (char *block = output.data, *end; block; block = end ? end + 2 : NULL) {
        end = strstr(block, "\n\n");
        if (end)
            *end = '\0';
        add_earlier(block, first, seen, units);
    }
    buffer_free(&output);
    free(arguments);
}

/* Returns the pending target that the command would wait for, or NULL. The caller frees the
 * result. */
static char *awaited_target(char **argv)
{
    struct strlist pending = { 0 }, units = { 0 }, seen = { 0 };
    char *target = NULL;

    list_pending(&pending);
    list_started(argv, &units);
    for (bool first = true; pending.count && units.count && !target; first = false) {
        FOR_EACH (name, &pending)
            if (!target && strlist_has(&units, *name))
                target = xstrdup(*name);
        if (!target)
            step_back(&units, first, &seen);
    }
    strlist_free(&pending);
    strlist_free(&units);
    strlist_free(&seen);
    return target;
}

int systemctl_shim_main(char **argv)
{
    static const char *const real[] = { "/usr/bin/systemctl", "/bin/systemctl" };
    char *target = awaited_target(argv);
    size_t count = 0, at = 0;
    const char **words;

    while (argv[count])
        count++;
    words = xcalloc(count + 2, sizeof(*words));
    words[at++] = "systemctl";
    if (target) {
        words[at++] = "--no-block";
        fprintf(stderr,
                "systemctl: the start was only queued, because the unit is ordered after %s, which "
                "waits for this run\n",
                target);
    }
    for (size_t i = 1; i < count; i++)
        words[at++] = argv[i];
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGHUP, SIG_DFL);
    for (size_t i = 0; i < ARRAY_LENGTH(real); i++)
        execv(real[i], (char *const *)words);
    perror("cannot run systemctl");
    free(words);
    free(target);
    return 127;
}
