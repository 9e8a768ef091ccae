/* configcgroup's rule for the releases of Slurm that cannot be had here, and its reader of files.
 */
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "postscripts/builtins/scheduler/cgroup.h"
#include "tests/unit/unit.h"

static char dir[] = "/tmp/railyard-cgroup-XXXXXX";
static const char *const files[] = { "slurm.conf", "cgroup.conf", "site-hpc.conf" };

static void put(const char *path, const char *text)
{
    struct error err;

    assert_int_equal(file_replace(path, text, strlen(text), 0644, &err), 0);
}

static void assert_file(const char *path, const char *text)
{
    struct buffer content = { 0 };
    struct error err;

    assert_int_equal(file_read(path, FILE_INPUT_LIMIT, &content, &err), 0);
    assert_string_equal(buffer_text(&content), text);
    buffer_free(&content);
}

#define HEALTHY .mode = CGROUP_V2, .has_systemd = true, .has_bus = true, .writable = true
#define BOTH_PLUGINS .has_v1_plugin = true, .has_v2_plugin = true
#define NO_CGROUPS "ProctrackType=proctrack/linuxproc\n"

static const struct example {
    struct cgroup_facts facts;
    const char *slurm, *cgroup, *controllers;
    bool allows_disable;
    const char *keys, *failure, *warning;
    bool is_shared;
} examples[] = {
    { { 2405, HEALTHY, BOTH_PLUGINS }, "", "", .keys = "" },
    { { 2405, HEALTHY, BOTH_PLUGINS },
      "",
      "CgroupPlugin=cgroup/v1",
      .keys = "CgroupPlugin=cgroup/v2 " },
    { { 2405, HEALTHY, BOTH_PLUGINS },
      "",
      "CgroupPlugin=disabled",
      .keys = "CgroupPlugin=cgroup/v2 " },
    { { 2405, HEALTHY, BOTH_PLUGINS }, NO_CGROUPS, "CgroupPlugin=disabled", .keys = "" },
    { { 2405, HEALTHY, BOTH_PLUGINS }, "", "", .allows_disable = true, .keys = "" },
    { { 2405, HEALTHY }, "", "", .failure = "no cgroup_v2.so" },
    { { 2405, HEALTHY }, NO_CGROUPS, "", .keys = "CgroupPlugin=disabled " },
    { { 2405, HEALTHY },
      "TaskPlugin=affinity,cgroup JobAcctGatherType=jobacct_gather/cgroup",
      "",
      .allows_disable = true,
      .keys = "ProctrackType=proctrack/linuxproc TaskPlugin=affinity "
              "JobAcctGatherType=jobacct_gather/linux CgroupPlugin=disabled " },
    { { 2311, HEALTHY }, "", "", .allows_disable = true, .failure = "no cgroup_v2.so" },
    { { 2108, HEALTHY, .has_v1_plugin = true }, "", "", .failure = "Slurm 21.08 cannot use" },
    { { 2011, HEALTHY },
      "",
      "",
      .allows_disable = true,
      .keys = "ProctrackType=proctrack/linuxproc " },
    { { 2011, .mode = CGROUP_V1 }, "", "", "freezer", .keys = "" },
    { { 2108, .mode = CGROUP_V1, BOTH_PLUGINS },
      "",
      "",
      "freezer",
      .keys = "CgroupPlugin=cgroup/v1 " },
    { { 2205, .mode = CGROUP_V1, BOTH_PLUGINS }, "", "", "freezer systemd", .keys = "" },
    { { 2205, .mode = CGROUP_V1, BOTH_PLUGINS, .writable = true },
      "",
      "CgroupAutomount=yes",
      .keys = "CgroupPlugin=cgroup/v1 " },
    { { 2311, .mode = CGROUP_V1, BOTH_PLUGINS, .writable = true },
      "",
      "CgroupAutomount=yes",
      .failure = "controllers freezer are not mounted" },
    { { 2205, HEALTHY, BOTH_PLUGINS },
      "TaskPlugin=task/cgroup",
      "ConstrainRAMSpace=yes",
      "cpuset",
      .failure = "does not offer the controllers memory" },
    { { 2205, HEALTHY, BOTH_PLUGINS },
      "",
      "\nTaskAffinity=no",
      .failure = "cgroup.conf:2: Slurm 22.05" },
    { { 2302, HEALTHY, BOTH_PLUGINS },
      "",
      "SystemdTimeout=9",
      .failure = "not know SystemdTimeout" },
    { { 2011, .mode = CGROUP_V1 }, "", "CgroupReleaseAgentDir=/a", "freezer", .keys = "" },
    { { 2205, HEALTHY, BOTH_PLUGINS }, "", "CgroupReleaseAgentDir=/a", .failure = "not know Cg" },
    { { 2511, HEALTHY, BOTH_PLUGINS }, "", "CgroupReleaseAgentDir=/a", .failure = "not know Cg" },
    { { 2205, HEALTHY, BOTH_PLUGINS }, "", "RootOwnedCgroups=no", .failure = "not know Root" },
    { { 2302, HEALTHY, BOTH_PLUGINS }, "", "RootOwnedCgroups=no", .keys = "" },
    { { 2311, HEALTHY, BOTH_PLUGINS }, "", "RootOwnedCgroups=no", .failure = "not know Root" },
    { { 2302, HEALTHY, BOTH_PLUGINS },
      "",
      "SignalChildrenProcesses=no",
      .failure = "not know Sig" },
    { { 2311, HEALTHY, BOTH_PLUGINS }, "", "SignalChildrenProcesses=no", .keys = "" },
    { { 2205, BOTH_PLUGINS }, "", "", .failure = "mount -t cgroup2" },
    { { 2205, .mode = CGROUP_V2, BOTH_PLUGINS }, "", "", .failure = "read-only" },
    { { 2205, .mode = CGROUP_V2, BOTH_PLUGINS, .writable = true, .has_bus = true },
      "",
      "",
      .keys = "IgnoreSystemd=yes " },
    { { 2205, .mode = CGROUP_V2, BOTH_PLUGINS, .writable = true, .configless = true },
      "",
      "",
      .failure = "set IgnoreSystemd=yes in the controller's cgroup.conf" },
    { { 2405, HEALTHY },
      NO_CGROUPS,
      "",
      .is_shared = true,
      .failure = "set CgroupPlugin=disabled there yourself" },
    { { 2405, HEALTHY, BOTH_PLUGINS }, "", "ConstrainCores=UP", .is_shared = true },
    { { 2405, HEALTHY, BOTH_PLUGINS },
      "",
      "ConstrainCores=on",
      .failure = "cgroup.conf:1: ConstrainCores takes yes or no, not 'on'" },
    { { 2405, HEALTHY, BOTH_PLUGINS },
      "",
      "ConstrainCore=yes",
      .warning = "cgroup.conf:1: is ConstrainCore misspelt?" },
    { { 2205, HEALTHY, BOTH_PLUGINS },
      "",
      "ConstrainCore=yes",
      .failure = "does not know ConstrainCore," },
};

static void decide(const struct example *example, struct cgroup_facts *facts,
                   struct cgroup_plan *outcome)
{
    struct cgroup_options options = { "n1", .allows_disable = example->allows_disable };
    struct error err;

    assert_int_equal(slurm_conf_read(&facts->slurm, "slurm.conf", &err), 0);
    assert_int_equal(slurm_conf_read(&facts->cgroup, "cgroup.conf", &err), 0);
    FOR_EACH (file, &facts->slurm.files)
        file->is_shared = example->is_shared;
    FOR_EACH (file, &facts->cgroup.files)
        file->is_shared = example->is_shared;
    cgroup_plan_free(outcome);
    cgroup_decide(facts, &options, outcome);
}

static void try_example(const struct example *example)
{
    struct cgroup_facts facts = example->facts;
    struct cgroup_plan outcome = { 0 };
    struct buffer keys = { 0 };
    struct error err;

    facts.mountpoint = xstrdup("/sys/fs/cgroup");
    facts.cgroup_path = xstrdup("cgroup.conf");
    facts.plugin_dirs = xstrdup("/usr/lib64/slurm");
    facts.slice = xstrdup("/sys/fs/cgroup/system.slice");
    facts.has_slice = true;
    strlist_split(&facts.controllers, example->controllers, " ");
    put("slurm.conf", example->slurm);
    put("cgroup.conf", example->cgroup);
    decide(example, &facts, &outcome);
    FOR_EACH (step, &outcome.plan) {
        const struct cgroup_change *change = step->change;

        buffer_printf(&keys, "%s=%s ", change->key, step->to);
        assert_int_equal(slurm_conf_set(change->path, change->key, step->to, &err), 0);
    }
    assert_string_equal(buffer_text(&keys), example->keys ? example->keys : "");
    decide(example, &facts, &outcome);
    assert_int_equal(outcome.plan.count, 0);
    assert_int_equal(outcome.failures.count, example->failure != NULL);
    FOR_EACH (failure, &outcome.failures)
        assert_contains(*failure, example->failure ? example->failure : "");
    if (example->warning)
        assert_contains(outcome.warnings.count ? outcome.warnings.items[0] : NULL,
                        example->warning);
    buffer_free(&keys);
    cgroup_plan_free(&outcome);
    cgroup_facts_free(&facts);
}

TEST(each_release_gets_only_what_it_needs_and_can_parse)
{
    for (size_t i = 0; i < ARRAY_LENGTH(examples); i++)
        try_example(&examples[i]);
}

TEST(a_value_is_changed_where_it_counts)
{
    struct error err;

    put("slurm.conf", "ClusterName=HPC taskplugin=a\r\n#TaskPlugin=b\r\ninclude site-%c.conf\r\n");
    put("site-hpc.conf", "X=\"two words\" \\\n TASKPLUGIN = c,\\\nd# why\nY=a\\#b");
    assert_int_equal(slurm_conf_set("slurm.conf", "TaskPlugin", "task/none", &err), 0);
    assert_file("site-hpc.conf", "X=\"two words\" \\\n TASKPLUGIN = task/none# why\nY=a\\#b");
    assert_int_equal(slurm_conf_set("site-hpc.conf", "Z", "1", &err), 0);
    assert_file("site-hpc.conf",
                "X=\"two words\" \\\n TASKPLUGIN = task/none# why\nY=a\\#b\nZ=1\n");
    assert_int_equal(slurm_conf_set("slurm.conf", "W", "1", &err), 0);
    assert_file("slurm.conf",
                "ClusterName=HPC taskplugin=a\r\n#TaskPlugin=b\r\ninclude site-%c.conf\r\nW=1\r\n");
}

TEST(a_new_line_is_not_joined_to_the_last)
{
    static const char *const cases[][2] = {
        { "A=1\\\n", "A=1\\\n\nB=2\n" },
        { "A=1\\", "A=1\\\n\nB=2\n" },
        { "A=1\r\nC=3", "A=1\r\nC=3\r\nB=2\r\n" },
    };
    struct error err;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        put("cgroup.conf", cases[i][0]);
        assert_int_equal(slurm_conf_set("cgroup.conf", "B", "2", &err), 0);
        assert_file("cgroup.conf", cases[i][1]);
    }
}

TEST(a_file_that_slurm_would_refuse_is_left_alone)
{
    static const char *const cases[][2] = {
        { "A=1\nConstrainCores\n", "cgroup.conf:2: Slurm takes only KEY=VALUE" },
        { "\xef\xbb\xbfX=1\n", "byte-order mark" },
        { "Include cgroup.conf\n", "a loop of Include lines" },
        { "# Limits\rConstrainCores=yes\r", "end in CR alone" },
        { "Include nowhere\n", "nowhere" },
    };
    struct error err;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        put("cgroup.conf", cases[i][0]);
        assert_int_equal(slurm_conf_set("cgroup.conf", "A", "2", &err), -1);
        assert_contains(err.text, cases[i][1]);
        assert_file("cgroup.conf", cases[i][0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_release_gets_only_what_it_needs_and_can_parse),
        cmocka_unit_test(a_value_is_changed_where_it_counts),
        cmocka_unit_test(a_new_line_is_not_joined_to_the_last),
        cmocka_unit_test(a_file_that_slurm_would_refuse_is_left_alone),
    };
    int failed;

    if (!mkdtemp(dir) || chdir(dir) < 0)
        return 1;
    failed = cmocka_run_group_tests(tests, NULL, NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
        (void)remove(files[i]);
    return failed || rmdir(dir) < 0;
}
