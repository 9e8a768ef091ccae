#include "engine/image/pack/labels.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "common/selinux.h"
#include "common/text.h"
#include "engine/image/pack/scan.h"

#define TURN_OFF "set SELINUX=disabled in the image's /etc/selinux/config"

enum { LAST_POLICY_VERSION = 99 };

bool labels_are_wanted(const char *root)
{
    bool is_disabled;
    char *policy = selinux_find_policy(root, &is_disabled);
    bool are = policy && !is_disabled;

    free(policy);
    return are;
}

static bool has_program(const char *view, const char *name)
{
    static const char *const dirs[] = { "/usr/sbin", "/sbin", "/usr/bin" };
    bool has = false;

    for (size_t i = 0; !has && i < ARRAY_LENGTH(dirs); i++) {
        char *path = xasprintf("%s/%s", dirs[i], name);

        has = exists_in_root(view, path);
        free(path);
    }
    return has;
}

/* The rules for labels are a file of their own, so a root can have them without the policy. */
static int require_binary_policy(const char *view, struct error *err)
{
    bool is_disabled, found = false;
    char *policy = selinux_find_policy(view, &is_disabled);

    for (int version = 1; policy && !found && version <= LAST_POLICY_VERSION; version++) {
        char *path = xasprintf("%s/policy/policy.%d", policy, version);

        found = exists_in_root(view, path);
        free(path);
    }
    if (!found)
        error_format(
            err, ERR_INPUT,
            "the image turns SELinux on, but %s/policy has no policy to load; run "
            "'semodule -NB' in the root and keep that directory out of the exlist, or " TURN_OFF,
            policy ? policy : "/etc/selinux");
    free(policy);
    return found ? 0 : -1;
}

int labels_prepare(const char *view, struct error *err)
{
    static const char *const programs[] = { "matchpathcon", "load_policy", "restorecon" };
    char *flag;
    int result;

    for (size_t i = 0; i < ARRAY_LENGTH(programs); i++)
        if (!has_program(view, programs[i]))
            return error_set(err, ERR_INPUT,
                             "the image turns SELinux on, but lacks %s; install policycoreutils "
                             "and selinux-utils (Debian) or libselinux-utils (Red Hat) and keep "
                             "them out of the exlist, or " TURN_OFF,
                             programs[i]);
    if (require_binary_policy(view, err) < 0)
        return -1;
    flag = xasprintf("%s/.autorelabel", view);
    result = file_remove(flag, err);
    free(flag);
    return result;
}

static int run_in_view(const void *view, const struct subprocess_options *options,
                       struct buffer *output, struct error *err)
{
    return contain_check(&(struct containment){ .root = view }, options, output, err);
}

/* Sets labels[i] for each file i of this type. The texts belong to the scan. */
static int look_up(const char *view, struct root_scan *scan, mode_t type, const char **labels,
                   struct error *err)
{
    struct strlist paths = { 0 }, found = { 0 };
    int result;

    FOR_EACH (file, scan)
        if ((file->mode & S_IFMT) == type)
            strlist_add(&paths, *file->path ? file->path : "/");
    result = selinux_match_paths(&paths, type, run_in_view, view, &found, err);
    for (size_t i = 0, next = 0; result == 0 && i < scan->count; i++)
        if ((scan->items[i].mode & S_IFMT) == type)
            labels[i] = pool_text(&scan->pool, found.items[next++]);
    strlist_free(&paths);
    strlist_free(&found);
    return result;
}

/* A kernel that enforces a policy stores no label that this policy lacks. */
static int set_label(const char *view, const char *path, const char *label, struct error *err)
{
    char *shown = xasprintf("%s%s", view, path);
    int result = lsetxattr(shown, SELINUX_ATTRIBUTE, label, strlen(label) + 1, 0);

    if (result < 0 && errno == EINVAL && selinux_enforces())
        error_format(err, ERR_REFUSED,
                     "%s needs the label %s, which this host's SELinux policy does not have; "
                     "install the image's policy packages on this host too, pack while "
                     "'setenforce 0' is in effect, or " TURN_OFF,
                     path, label);
    else if (result < 0)
        error_format_errno(err, "cannot give %s the SELinux label %s", path, label);
    free(shown);
    return result;
}

/* A file for which the policy has no label, as in /tmp, gets that of its directory. */
int labels_apply(const char *view, const struct pack_progress *progress, struct error *err)
{
    static const mode_t types[] = {
        S_IFDIR, S_IFREG, S_IFLNK, S_IFCHR, S_IFBLK, S_IFIFO, S_IFSOCK
    };
    struct root_scan scan;
    int result = root_scan(view, &scan, err);
    const char **labels = xcalloc(scan.count + 1, sizeof(*labels));

    step_say(progress, "labelling %zu files for SELinux", scan.count);
    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(types); i++)
        result = look_up(view, &scan, types[i], labels, err);
    for (size_t i = 0; result == 0 && i < scan.count; i++) {
        if (!text_is_set(labels[i]))
            labels[i] = labels[scan.items[i].parent];
        if (!text_is_set(labels[i]))
            result = error_set(err, ERR_INPUT, "the image's SELinux policy has no label for /");
        else
            result = set_label(view, scan.items[i].path, labels[i], err);
    }
    free(labels);
    root_scan_free(&scan);
    return result;
}
