/* Tests what common/selinux.h does without a kernel's help. tests/platforms has the rest. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/selinux.h"
#include "tests/unit/unit.h"

TEST(only_the_type_of_a_label_counts_and_changes)
{
    static const char *const changes[][3] = {
        { "staff_u:object_r:etc_t:s0:c1,c2", "system_u:object_r:bin_t:s0",
          "staff_u:object_r:bin_t:s0:c1,c2" },
        { "staff_u:object_r:etc_t", "system_u:object_r:bin_t", "staff_u:object_r:bin_t" },
        { NULL, "system_u:object_r:bin_t:s0", "system_u:object_r:bin_t:s0" },
        { "unlabeled", "system_u:object_r:bin_t:s0", "system_u:object_r:bin_t:s0" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
        char *label = selinux_with_type_of(changes[i][0], changes[i][1]);

        assert_string_equal(label, changes[i][2]);
        assert_false(selinux_same_type(changes[i][0], label));
        assert_true(selinux_same_type(changes[i][1], label));
        free(label);
    }
    assert_false(selinux_has_type("u:r:etc_runtime_t:s0", "etc_t") || selinux_same_type("", ""));
}

/* Answers as matchpathcon does, with the path's number as the type, and counts the calls. */
static int answer(const void *calls, const struct subprocess_options *options,
                  struct buffer *output, struct error *err)
{
    (void)err;
    ++**(int *const *)calls;
    buffer_add_text(output, "file_contexts.bin: line 1 is of an old format\n");
    for (const char *const *path = options->argv + 5; *path; path++)
        buffer_printf(output, strcmp(*path, "/7") ? "u:r:%s\n" : "<<none>>%.0s\n", *path + 1);
    return 0;
}

TEST(many_paths_take_few_processes_and_keep_their_order)
{
    struct strlist paths = { 0 }, labels = { 0 };
    int calls = 0, *counter = &calls;
    struct error err;

    for (int i = 0; i < 20000; i++)
        strlist_addf(&paths, "/%d", i);
    assert_int_equal(selinux_match_paths(&paths, S_IFREG, answer, &counter, &labels, &err), 0);
    assert_int_equal(labels.count, paths.count);
    assert_in_range(calls, 2, 5);
    for (size_t i = 0; i < labels.count; i++)
        assert_true(i == 7 ? !*labels.items[i]
                           : selinux_has_type(labels.items[i], paths.items[i] + 1));
    strlist_free(&paths);
    strlist_free(&labels);
}

static void put(const char *path, const char *text)
{
    struct error err;

    assert_int_equal(file_replace(path, text, strlen(text), 0644, &err), 0);
}

static void expect_policy(const char *config, const char *wanted, bool is_disabled)
{
    bool found_disabled;
    char *policy;

    put("etc/selinux/config", config);
    policy = selinux_find_policy(".", &found_disabled);
    assert_string_equal(policy ? policy : "", wanted);
    assert_int_equal(found_disabled, is_disabled);
    free(policy);
}

TEST(the_configuration_is_read_as_people_write_it)
{
    static const char *const made[] = { "etc/selinux/mls/contexts/files/file_contexts",
                                        "etc/selinux/mls/contexts/files",
                                        "etc/selinux/mls/contexts",
                                        "etc/selinux/mls",
                                        "etc/selinux/config",
                                        "etc/selinux",
                                        "etc" };
    char root[] = "/tmp/test_selinux.XXXXXX";
    struct error err;

    assert_true(mkdtemp(root) && chdir(root) == 0 && file_make_dir(made[1], 0755, &err) == 0);
    put(made[0], "");
    expect_policy("# SELINUX=disabled\nSELINUX=enforcing\nSELINUXTYPE=mls\n", "/etc/selinux/mls",
                  false);
    expect_policy("  SELINUX=Disabled \r\nSELINUXTYPE=mls \r\n", "/etc/selinux/mls", true);
    expect_policy("SELINUX=permissive\nSELINUXTYPE=absent", "", false);
    for (size_t i = 0; i < ARRAY_LENGTH(made); i++)
        assert_int_equal(remove(made[i]), 0);
    assert_true(chdir("/") == 0 && rmdir(root) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_type_of_a_label_counts_and_changes),
        cmocka_unit_test(many_paths_take_few_processes_and_keep_their_order),
        cmocka_unit_test(the_configuration_is_read_as_people_write_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
