/* cgroup_facts.c - inspects Slurm's installation and the node's cgroups for configcgroup. */
#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/text.h"
#include "postscripts/builtins/scheduler/cgroup.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/systemd.h"

#define FETCHED_CONF "/run/slurm/conf/slurm.conf"

/* Returns a copy of the first path that exists, or NULL, and empties the list. */
static char *first_existing(struct strlist *paths)
{
    char *found = NULL;

    FOR_EACH (path, paths)
        if (!found && access(*path, F_OK) == 0)
            found = xstrdup(*path);
    strlist_free(paths);
    return found;
}

static char *find_slurmd(const struct cgroup_options *options, struct error *err)
{
    struct strlist paths = { 0 };
    char *path;

    if (options->slurmd)
        strlist_add(&paths, options->slurmd);
    else
        strlist_split(&paths, "/usr/local/sbin/slurmd /usr/sbin/slurmd /opt/slurm/sbin/slurmd",
                      " ");
    path = first_existing(&paths);
    if (!path && options->slurmd)
        error_set(err, ERR_NOT_FOUND, "there is no %s", options->slurmd);
    else if (!path)
        error_set(err, ERR_NOT_FOUND,
                  "slurmd is not installed; install it, or name it with --slurmd");
    return path;
}

/* Returns the installation prefix, such as "/opt/slurm" for /opt/slurm/sbin/slurmd or a link to
 * that file. The caller frees the result. */
static char *prefix_of(const char *program)
{
    char resolved[PATH_MAX];
    char *prefix = xstrdup(realpath(program, resolved) ? resolved : program);

    for (int i = 0; i < 2 && strrchr(prefix, '/'); i++)
        *strrchr(prefix, '/') = '\0';
    return prefix;
}

/* "slurmd -V" prints "slurm 24.05.1" or "slurm-wlm 22.05.8", possibly after error messages. */
static int read_version(struct cgroup_facts *facts, const char *slurmd, double deadline,
                        struct error *err)
{
    struct buffer output = { 0 };
    struct strlist lines = { 0 };
    int result = process_check((const char *[]){ slurmd, "-V", NULL }, deadline, &output, err);

    strlist_split(&lines, buffer_text(&output), "\n");
    FOR_EACH (line, &lines) {
        char *end;
        unsigned long year = strtoul(*line + strcspn(*line, " "), &end, 10);
        unsigned long month = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;

        if (text_starts_with(*line, "slurm") && year && year < 100 && month && month <= 12)
            facts->version = (unsigned)(year * 100 + month);
    }
    if (result == 0 && !facts->version)
        result = error_set(err, ERR_INPUT, "cannot read Slurm's version from '%.100s'",
                           lines.count ? lines.items[0] : "");
    strlist_free(&lines);
    buffer_free(&output);
    return result;
}

static int read_files(struct cgroup_facts *facts, const char *named, const char *prefix,
                      struct error *err)
{
    struct strlist paths = { 0 };

    if (named) {
        strlist_add(&paths, named);
    } else {
        strlist_addf(&paths, "%s/etc/slurm.conf", prefix);
        strlist_split(&paths, "/etc/slurm/slurm.conf /etc/slurm-llnl/slurm.conf " FETCHED_CONF,
                      " ");
    }
    facts->slurm_path = first_existing(&paths);
    if (!facts->slurm_path)
        return error_set(err, ERR_NOT_FOUND,
                         "there is no %s; put it in place first, or name it with --conf",
                         named ? named : "slurm.conf");
    facts->configless = text_equal(facts->slurm_path, FETCHED_CONF);
    facts->cgroup_path =
        xasprintf("%.*scgroup.conf", (int)(basename(facts->slurm_path) - facts->slurm_path),
                  facts->slurm_path);
    if (slurm_conf_read(&facts->slurm, facts->slurm_path, err) < 0)
        return -1;
    return slurm_conf_read(&facts->cgroup, facts->cgroup_path, err);
}

static char *default_plugin_dir(const char *prefix)
{
    struct strlist paths = { 0 }, names = { 0 };

    sysfs_list(&names, "%s/lib", prefix);
    FOR_EACH (name, &names) {
        if (strstr(*name, "-linux-")) {
            strlist_addf(&paths, "%s/lib/%s/slurm-wlm", prefix, *name);
            strlist_addf(&paths, "%s/lib/%s/slurm", prefix, *name);
        }
    }
    strlist_addf(&paths, "%s/lib64/slurm", prefix);
    strlist_addf(&paths, "%s/lib/slurm", prefix);
    strlist_free(&names);
    return first_existing(&paths);
}

static int find_plugins(struct cgroup_facts *facts, const char *prefix, struct error *err)
{
    const char *named = slurm_conf_value(&facts->slurm, "PluginDir");
    struct strlist dirs = { 0 };
    bool exists = false;

    facts->plugin_dirs = named ? xstrdup(named) : default_plugin_dir(prefix);
    strlist_split(&dirs, facts->plugin_dirs, ":");
    FOR_EACH (dir, &dirs) {
        exists = exists || sysfs_exists("%s", *dir);
        facts->has_v1_plugin = facts->has_v1_plugin || sysfs_exists("%s/cgroup_v1.so", *dir);
        facts->has_v2_plugin = facts->has_v2_plugin || sysfs_exists("%s/cgroup_v2.so", *dir);
    }
    strlist_free(&dirs);
    if (!exists)
        return error_set(err, ERR_NOT_FOUND,
                         "Slurm's plugins are not in %s; install them, or set PluginDir in %s",
                         named ? named : "any of the usual directories", facts->slurm_path);
    return 0;
}

static long file_system_at(const char *dir, const char *name)
{
    char *path = xasprintf("%s/%s", dir, name);
    struct statfs status;
    long type = statfs(path, &status) == 0 ? (long)status.f_type : 0;

    free(path);
    return type;
}

static void read_words(struct strlist *words, const char *dir, const char *name)
{
    char *text = sysfs_text("%s/%s", dir, name);

    strlist_split(words, text, " ");
    free(text);
}

static void read_hierarchy(struct cgroup_facts *facts)
{
    const char *mountpoint = slurm_conf_value(&facts->cgroup, "CgroupMountpoint");
    const char *slice = slurm_conf_value(&facts->cgroup, "CgroupSlice");
    struct strlist names = { 0 };
    long type;

    facts->mountpoint = xstrdup(mountpoint ? mountpoint : "/sys/fs/cgroup");
    facts->slice = xasprintf("%s/%s", facts->mountpoint, slice ? slice : "system.slice");
    type = file_system_at(facts->mountpoint, ".");
    facts->mode = type == CGROUP2_SUPER_MAGIC ? CGROUP_V2
                  : type == TMPFS_MAGIC       ? CGROUP_V1
                                              : CGROUP_NONE;
    facts->writable = access(facts->mountpoint, W_OK) == 0;
    if (facts->mode == CGROUP_V2) {
        facts->has_slice = access(facts->slice, F_OK) == 0;
        read_words(&facts->controllers, facts->mountpoint, "cgroup.controllers");
        read_words(&facts->enabled_at_root, facts->mountpoint, "cgroup.subtree_control");
        read_words(&facts->enabled_in_slice, facts->slice, "cgroup.subtree_control");
        return;
    }
    sysfs_list(&names, "%s", facts->mountpoint);
    FOR_EACH (name, &names)
        if (file_system_at(facts->mountpoint, *name) == CGROUP_SUPER_MAGIC)
            strlist_add(&facts->controllers, *name);
    if (facts->controllers.count)
        facts->mode = CGROUP_V1;
    strlist_free(&names);
}

/* Returns true if D-Bus is running. This connects, because the socket file remains after the daemon
 * exits. EAGAIN means that the daemon is only busy. */
static bool bus_answers(void)
{
    struct sockaddr_un address = { AF_UNIX, "/run/dbus/system_bus_socket" };
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool answers = fd >= 0 && (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 ||
                               errno == EAGAIN);

    if (fd >= 0)
        close(fd);
    return answers;
}

int cgroup_observe(struct cgroup_facts *facts, const struct cgroup_options *options,
                   double deadline, struct error *err)
{
    unsigned version = facts->version;
    char *slurmd = find_slurmd(options, err), *prefix;
    int result;

    cgroup_facts_free(facts);
    if (!slurmd)
        return -1;
    prefix = prefix_of(slurmd);
    facts->version = version;
    result = (!version && read_version(facts, slurmd, deadline, err) < 0) ||
                     read_files(facts, options->conf, prefix, err) < 0
                 ? -1
                 : find_plugins(facts, prefix, err);
    if (result == 0) {
        read_hierarchy(facts);
        facts->has_systemd = systemd_runs();
        facts->has_bus = bus_answers();
    }
    free(prefix);
    free(slurmd);
    return result;
}

void cgroup_facts_free(struct cgroup_facts *facts)
{
    slurm_conf_free(&facts->slurm);
    slurm_conf_free(&facts->cgroup);
    strlist_free(&facts->controllers);
    strlist_free(&facts->enabled_at_root);
    strlist_free(&facts->enabled_in_slice);
    free(facts->slurm_path);
    free(facts->cgroup_path);
    free(facts->plugin_dirs);
    free(facts->mountpoint);
    free(facts->slice);
    *facts = (struct cgroup_facts){ 0 };
}
