/* cgroup_rule.c - works out the fewest changes with which slurmd starts on this node, or else
 * explains what the administrator must fix. */
#include <string.h>

#include "common/text.h"
#include "postscripts/builtins/scheduler/cgroup.h"

#define PLUGIN_KEY "CgroupPlugin"
#define SERIES(version) (version) / 100, (version) % 100

/* These are the first Slurm releases with each feature. */
enum { PLUGINS = 2108, V2_PLUGIN = 2205, NO_AUTOMOUNT = 2311, DISABLING = 2405 };

/* slurmd exits if cgroup.conf has an unknown key, or a flag that is neither yes nor no. */
enum key_kind { TEXT, FLAG };
static const struct cgroup_conf_key {
    const char *key;
    enum key_kind kind;
    unsigned since, gone;
} known_keys[] = {
    { "AllowedDevicesFile" },
    { "AllowedRAMSpace" },
    { "AllowedSwapSpace" },
    { "CgroupAutomount", FLAG },
    { "CgroupMountpoint" },
    { "ConstrainCores", FLAG },
    { "ConstrainDevices", FLAG },
    { "ConstrainRAMSpace", FLAG },
    { "ConstrainSwapSpace", FLAG },
    { "MaxRAMPercent" },
    { "MaxSwapPercent" },
    { "MemoryLimitEnforcement", FLAG },
    { "MemoryLimitThreshold" },
    { "MemorySwappiness" },
    { "MinRAMSpace" },
    { PLUGIN_KEY, TEXT, PLUGINS },
    { "IgnoreSystemd", FLAG, V2_PLUGIN },
    { "IgnoreSystemdOnFailure", FLAG, V2_PLUGIN },
    { "TaskAffinity", FLAG, 0, 2205 },
    /* The parser knows this one until 25.11, but only so as to exit with a message of its own. */
    { "CgroupReleaseAgentDir", TEXT, 0, 2205 },
    { "EnableControllers", FLAG, 2302 },
    { "RootOwnedCgroups", FLAG, 2302, 2311 },
    { "SignalChildrenProcesses", FLAG, 2311 },
    { "AllowedKmemSpace", TEXT, 0, 2311 },
    { "ConstrainKmemSpace", FLAG, 0, 2311 },
    { "MaxKmemPercent", TEXT, 0, 2311 },
    { "MinKmemSpace", TEXT, 0, 2311 },
    { "SystemdTimeout", TEXT, 2405 },
    { "EnableExtraControllers", TEXT, 2505 },
    { "CgroupSlice", TEXT, 2511 },
    { "CgroupJobIdPaths", FLAG, 2605 },
};

enum { ALL_KEYS_LISTED = 2302 }; /* Later releases may have more keys. */

/* These are the plugins in slurm.conf that need cgroups, each with its replacement. */
static const struct user {
    const char *key, *plugin, *fallback;
    bool is_default;
} users[] = {
    { "ProctrackType", "proctrack/cgroup", "proctrack/linuxproc", true },
    { "TaskPlugin", "task/cgroup", "task/none" },
    { "JobAcctGatherType", "jobacct_gather/cgroup", "jobacct_gather/linux" },
};
enum { PROCTRACK, TASK, ACCOUNTING };

struct decision {
    const struct cgroup_facts *facts;
    const struct cgroup_options *options;
    struct cgroup_plan *outcome;
};

/* Appends the key's other plugins to *others, and returns whether the cgroup plugin is in use. */
static bool remove_cgroup_plugin(const struct cgroup_facts *facts, const struct user *user,
                                 struct strlist *others)
{
    const char *value = slurm_conf_value(&facts->slurm, user->key);

    strlist_split(others, value, ",");
    return value ? strlist_remove(others, user->plugin) || strlist_remove(others, "cgroup")
                 : user->is_default;
}

static bool uses(const struct cgroup_facts *facts, size_t user)
{
    struct strlist others = { 0 };
    bool used = remove_cgroup_plugin(facts, &users[user], &others);

    strlist_free(&others);
    return used;
}

static bool uses_any(const struct cgroup_facts *facts)
{
    return uses(facts, PROCTRACK) || uses(facts, TASK) || uses(facts, ACCOUNTING);
}

static bool limits(const struct cgroup_facts *facts, const char *key)
{
    return uses(facts, TASK) && slurm_conf_is_yes(&facts->cgroup, key);
}

static void set_key(const struct decision *decision, const struct slurm_conf *conf, const char *key,
                    const char *value)
{
    struct cgroup_change change = { SET_KEY, conf->files.items[0].path, key };
    const struct conf_setting *old = slurm_conf_find(conf, key);
    const struct conf_file *file = &conf->files.items[old ? old->file : 0];
    char *action;

    if (old && text_equal(old->value, value))
        return;
    if (decision->facts->configless) {
        strlist_addf(&decision->outcome->failures,
                     "this node fetches its files from slurmctld; set %s=%s in the controller's %s",
                     key, value, basename(change.path));
        return;
    }
    /* A setting that suits this node could remove the job limits on all other nodes. */
    if (file->is_shared) {
        strlist_addf(
            &decision->outcome->failures,
            "%s is on a network file system, where other nodes may read it; set %s=%s there "
            "yourself, or give this node its own copy",
            file->path, key, value);
        return;
    }
    action = xasprintf("set %s in %s", key, file->path);
    plan_add(&decision->outcome->plan, CGROUP_RESOURCE, action, old ? old->value : NULL, value,
             &change, sizeof(change));
    free(action);
}

static void choose_plugin(const struct decision *decision, const char *plugin, bool is_detected)
{
    const char *chosen = slurm_conf_value(&decision->facts->cgroup, PLUGIN_KEY);

    if (decision->facts->version >= PLUGINS &&
        !(is_detected && (!chosen || text_equal(chosen, "autodetect"))))
        set_key(decision, &decision->facts->cgroup, PLUGIN_KEY, plugin);
}

/* Returns true if slurmd can run without cgroups. Before CgroupPlugin=disabled existed, the v1
 * plugin served that purpose: it loads on any node, and fails only when it is used. */
static bool can_disable_cgroups(const struct cgroup_facts *facts)
{
    return facts->version >= DISABLING || facts->version < PLUGINS || facts->has_v1_plugin;
}

static void disable_cgroups(const struct decision *decision, const char *obstacle)
{
    const struct cgroup_facts *facts = decision->facts;

    decision->outcome->without_cgroups = true;
    for (const struct user *user = users; user < users + ARRAY_LENGTH(users); user++) {
        struct strlist others = { 0 };
        bool used = remove_cgroup_plugin(facts, user, &others);
        char *rest = strlist_join(&others, ",");

        if (used)
            set_key(decision, &facts->slurm, user->key, *rest ? rest : user->fallback);
        strlist_free(&others);
        free(rest);
    }
    choose_plugin(decision, facts->version >= DISABLING ? "disabled" : "cgroup/v1", false);
    strlist_addf(&decision->outcome->warnings,
                 "jobs run without limits on cores, memory and devices, since %s", obstacle);
}

/* Plans to run without cgroups if that is allowed, and otherwise records a failure. "obstacle" says
 * why slurmd cannot use cgroups and how to fix that; this function frees it. */
static void handle_obstacle(const struct decision *decision, char *obstacle)
{
    bool possible = can_disable_cgroups(decision->facts);

    if (possible && (decision->options->allows_disable || !uses_any(decision->facts)))
        disable_cgroups(decision, obstacle);
    else
        strlist_addf(&decision->outcome->failures, "%s%s", obstacle,
                     possible ? "; or pass --allow-disable, and jobs lose their limits" : "");
    free(obstacle);
}

static char *explain_missing_v2(const struct decision *decision)
{
    const struct cgroup_facts *facts = decision->facts;
    struct buffer text = { 0 };

    if (facts->version < V2_PLUGIN)
        buffer_printf(&text,
                      "the node has cgroup v2, which Slurm %u.%02u cannot use; install 22.05 or "
                      "later",
                      SERIES(facts->version));
    else
        buffer_printf(&text,
                      "the node has cgroup v2, and there is no cgroup_v2.so in %s; build Slurm "
                      "with --enable-cgroupv2 (rpmbuild --with cgroupv2), which needs the headers "
                      "of dbus-1 and of Linux 5.7 or later",
                      facts->plugin_dirs);
    if (facts->has_v1_plugin || facts->version < PLUGINS)
        buffer_printf(&text,
                      "; or boot with cgroup v1: add systemd.unified_cgroup_hierarchy=0 to the "
                      "addkcmdline of %s, run nodeset, reboot, and run configcgroup again",
                      decision->options->node);
    return buffer_take(&text);
}

static void enable_controllers(const struct decision *decision, const char *dir,
                               const struct strlist *enabled)
{
    /* Without pids, slurmd 22.05 believes that the memory controller is missing. */
    static const char *const wanted[] = { "cpuset", "cpu", "memory", "pids" };

    for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++) {
        struct cgroup_change change = { ENABLE_CONTROLLER, dir, wanted[i] };
        char *action = xasprintf("enable the %s controller in %s", wanted[i], dir);

        if (strlist_has(&decision->facts->controllers, wanted[i]) &&
            !strlist_has(enabled, wanted[i]))
            plan_add(&decision->outcome->plan, CGROUP_RESOURCE, action, NULL, NULL, &change,
                     sizeof(change));
        free(action);
    }
}

static void stand_in_for_systemd(const struct decision *decision)
{
    const struct cgroup_facts *facts = decision->facts;
    struct cgroup_change change = { MAKE_SLICE, facts->slice };
    char *action = xasprintf("make %s", facts->slice);

    enable_controllers(decision, facts->mountpoint, &facts->enabled_at_root);
    if (!facts->has_slice)
        plan_add(&decision->outcome->plan, CGROUP_RESOURCE, action, NULL, NULL, &change,
                 sizeof(change));
    enable_controllers(decision, facts->slice, &facts->enabled_in_slice);
    if (!slurm_conf_is_yes(&facts->cgroup, "IgnoreSystemd"))
        set_key(decision, &facts->cgroup, "IgnoreSystemd", "yes");
    free(action);
}

/* Returns the names of the controllers that the configured plugins need and the node lacks. The
 * caller frees the result. */
static char *missing_controllers(const struct cgroup_facts *facts)
{
    bool is_v1 = facts->mode == CGROUP_V1, accounts = is_v1 && uses(facts, ACCOUNTING);
    const struct {
        const char *name;
        bool needed;
    } controllers[] = {
        { "freezer", is_v1 && uses(facts, PROCTRACK) },
        { "cpuset", limits(facts, "ConstrainCores") },
        { "cpuacct", accounts },
        { "memory",
          accounts || limits(facts, "ConstrainRAMSpace") || limits(facts, "ConstrainSwapSpace") },
        { "devices", is_v1 && limits(facts, "ConstrainDevices") },
    };
    struct buffer names = { 0 };

    for (size_t i = 0; i < ARRAY_LENGTH(controllers); i++)
        if (controllers[i].needed && !strlist_has(&facts->controllers, controllers[i].name))
            buffer_printf(&names, "%s%s", names.length ? ", " : "", controllers[i].name);
    return buffer_take(&names);
}

/* This and decide_v1() plan the steps and return NULL, or return the reason why slurmd cannot use
 * cgroups, which the caller frees. */
static char *decide_v2(const struct decision *decision, const char *missing)
{
    const struct cgroup_facts *facts = decision->facts;
    bool ignores = slurm_conf_is_yes(&facts->cgroup, "IgnoreSystemd") ||
                   (!facts->has_bus && slurm_conf_is_yes(&facts->cgroup, "IgnoreSystemdOnFailure"));

    if (facts->version < V2_PLUGIN || !facts->has_v2_plugin)
        return explain_missing_v2(decision);
    if (!facts->writable)
        return xasprintf("%s is read-only; mount it writable, as a privileged container has it",
                         facts->mountpoint);
    if (facts->has_systemd && !facts->has_bus && !ignores)
        return xstrdup(
            "systemd runs but D-Bus does not answer, and IgnoreSystemd is not safe beside "
            "systemd; install dbus, and run: systemctl start dbus");
    if (*missing)
        return xasprintf("%s does not offer the controllers %s; take cgroup_disable off the "
                         "kernel's command line, or delegate them to this container",
                         facts->mountpoint, missing);
    choose_plugin(decision, "cgroup/v2", true);
    if (!facts->has_systemd)
        stand_in_for_systemd(decision);
    else if (ignores)
        strlist_addf(&decision->outcome->warnings,
                     "%s tells slurmd to ignore systemd, which may then take controllers from jobs",
                     facts->cgroup_path);
    return NULL;
}

static char *decide_v1(const struct decision *decision, const char *missing)
{
    const struct cgroup_facts *facts = decision->facts;
    bool mounts_itself = facts->version < NO_AUTOMOUNT && facts->writable &&
                         slurm_conf_is_yes(&facts->cgroup, "CgroupAutomount");

    if (facts->version >= PLUGINS && !facts->has_v1_plugin)
        return xasprintf("the node has cgroup v1, and there is no cgroup_v1.so in %s; install it, "
                         "or boot with systemd.unified_cgroup_hierarchy=1 in addkcmdline",
                         facts->plugin_dirs);
    if (*missing && !mounts_itself)
        return xasprintf("the cgroup v1 controllers %s are not mounted; for each, create the "
                         "directory and run: mount -t cgroup -o NAME cgroup %s/NAME",
                         missing, facts->mountpoint);
    choose_plugin(decision, "cgroup/v1", strlist_has(&facts->controllers, "systemd"));
    return NULL;
}

static void check_setting(const struct decision *decision, const struct conf_setting *setting)
{
    const struct cgroup_facts *facts = decision->facts;
    const char *path = facts->cgroup.files.items[setting->file].path;
    const struct cgroup_conf_key *known = NULL;
    bool flag;

    for (size_t i = 0; i < ARRAY_LENGTH(known_keys); i++)
        known = text_equal_nocase(known_keys[i].key, setting->key) ? &known_keys[i] : known;
    if (!known && facts->version > ALL_KEYS_LISTED)
        strlist_addf(&decision->outcome->warnings,
                     "%s:%u: is %.100s misspelt? slurmd does not start if it finds a key that it "
                     "does not know",
                     path, setting->line, setting->key);
    else if (!known || facts->version < known->since ||
             (known->gone && facts->version >= known->gone))
        strlist_addf(
            &decision->outcome->failures,
            "%s:%u: Slurm %u.%02u does not know %.100s, and would not start; remove that key", path,
            setting->line, SERIES(facts->version), setting->key);
    else if (known->kind == FLAG && !slurm_conf_to_flag(setting->value, &flag))
        strlist_addf(&decision->outcome->failures, "%s:%u: %s takes yes or no, not '%.100s'", path,
                     setting->line, known->key, setting->value);
}

void cgroup_decide(const struct cgroup_facts *facts, const struct cgroup_options *options,
                   struct cgroup_plan *outcome)
{
    const struct decision decision = { facts, options, outcome };
    char *missing = missing_controllers(facts), *obstacle;

    FOR_EACH (setting, &facts->cgroup.settings)
        check_setting(&decision, setting);
    if (facts->version >= DISABLING && !uses_any(facts) &&
        text_equal(slurm_conf_value(&facts->cgroup, PLUGIN_KEY), "disabled"))
        obstacle = xasprintf("%s has " PLUGIN_KEY "=disabled", facts->cgroup_path);
    else if (facts->mode == CGROUP_NONE)
        obstacle =
            xasprintf("no cgroups are mounted; run: mount -t cgroup2 none %s", facts->mountpoint);
    else
        obstacle = (facts->mode == CGROUP_V2 ? decide_v2 : decide_v1)(&decision, missing);
    if (obstacle)
        handle_obstacle(&decision, obstacle);
    if (outcome->failures.count)
        plan_free(&outcome->plan);
    free(missing);
}

void cgroup_plan_free(struct cgroup_plan *outcome)
{
    plan_free(&outcome->plan);
    strlist_free(&outcome->failures);
    strlist_free(&outcome->warnings);
}
