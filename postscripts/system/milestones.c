#include "postscripts/system/milestones.h"

#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/systemd.h"

#define FAILED " failed: "

const char *this_boot(void)
{
    static char id[64];

    if (!*id) {
        char *text = sysfs_text("/proc/sys/kernel/random/boot_id");

        snprintf(id, sizeof(id), "%s", text ? text : "");
        free(text);
    }
    return id;
}

enum milestone_state milestone_read(const char *name, char **cause)
{
    char *text = sysfs_text(MILESTONE_DIR "/%s", name);
    const char *rest =
        text && text_starts_with(text, this_boot()) ? text + strlen(this_boot()) : NULL;
    enum milestone_state milestone = !rest                            ? MILESTONE_PENDING
                                     : text_starts_with(rest, FAILED) ? MILESTONE_FAILED
                                                                      : MILESTONE_GOOD;

    if (cause && milestone == MILESTONE_FAILED)
        *cause = xstrdup(rest + strlen(FAILED));
    free(text);
    return milestone;
}

int milestone_set(const char *name, const char *failure, struct error *err)
{
    char *path = xasprintf(MILESTONE_DIR "/%s", name);
    char *text = failure ? xasprintf("%s" FAILED "%.4000s\n", this_boot(), *failure ? failure : "?")
                         : xasprintf("%s yes\n", this_boot());
    int result = file_make_dir(MILESTONE_DIR, 0755, err);

    if (result == 0)
        result = file_update(path, &(struct buffer){ text, strlen(text) }, 0644, err);
    free(path);
    free(text);
    return result;
}

static bool is_set(const void *name)
{
    return milestone_read(name, NULL) != MILESTONE_PENDING;
}

int milestone_await(const char *name, double deadline, struct error *err)
{
    if (file_make_dir(MILESTONE_DIR, 0755, err) < 0)
        return -1;
    return sysfs_await(MILESTONE_DIR, deadline, is_set, name, err);
}

int milestone_finish(const char *name, const char *failure, struct error *err)
{
    enum milestone_state before = milestone_read(name, NULL);
    char *target;
    int result;

    if (before == MILESTONE_GOOD)
        return 0;
    result = milestone_set(name, failure, err);
    if (result < 0 || failure || before != MILESTONE_FAILED || !systemd_runs())
        return result;
    target = xasprintf("railyard-%s.target", name);
    if (sysfs_exists("/etc/systemd/system/%s", target))
        result = systemd_ask((const char *[]){ "start", "--no-block", target, NULL }, NULL, err);
    free(target);
    return result;
}
