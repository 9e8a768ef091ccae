/* Tests of common/atomic_file and common/path_in_root. Each test runs in a directory of its own. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/file.h"
#include "common/path_in_root.h"
#include "tests/unit/unit.h"

static struct error err;

static int enter_new_dir(void **state)
{
    char *name = xstrdup("files-XXXXXX");

    *state = name;
    return mkdtemp(name) && chdir(name) == 0 && mkdir("root", 0700) == 0 ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_dir(void **state)
{
    int result = chdir("..") < 0 ? -1 : nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    free(*state);
    return result;
}

static size_t count_entries(const char *path)
{
    DIR *dir = opendir(path);
    size_t count = 0;

    assert_non_null(dir);
    while (readdir(dir))
        count++;
    assert_int_equal(closedir(dir), 0);
    return count - 2;
}

static void put(const char *path, const char *text)
{
    assert_int_equal(file_replace(path, text, strlen(text), 0644, &err), 0);
}

static void assert_holds(const char *path, const char *text)
{
    char *found = file_read_line(path, &err);

    assert_non_null(found);
    assert_string_equal(found, text);
    free(found);
}

TEST(the_target_changes_only_at_the_commit)
{
    struct atomic_file file;

    put("root/a", "old");
    assert_int_equal(atomic_file_create(&file, AT_FDCWD, "root/a", NULL, 0600), 0);
    assert_int_equal(file_write_all(file.fd, "new", 3), 0);
    assert_contains(file.tmp, "root/.railyard-");
    assert_holds("root/a", "old");
    assert_int_equal(atomic_file_commit(&file), 0);
    assert_int_equal(atomic_file_sync_dir(&file), 0);
    atomic_file_free(&file);
    assert_holds("root/a", "new");
    assert_int_equal(count_entries("root"), 1);
}

TEST(a_file_that_is_not_committed_leaves_nothing)
{
    const size_t descriptors = count_entries("/proc/self/fd");
    struct atomic_file file;

    assert_int_equal(atomic_file_create(&file, AT_FDCWD, "root/a", NULL, 0600), 0);
    atomic_file_free(&file);
    assert_int_equal(count_entries("root"), 0);

    assert_int_equal(atomic_file_create_unnamed(&file, AT_FDCWD, "root"), 0);
    assert_int_equal(atomic_file_commit(&file), -1);
    atomic_file_free(&file);
    assert_int_equal(errno, EISDIR);
    atomic_file_free(&file);
    assert_int_equal(count_entries("."), 1);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

TEST(names_are_relative_to_the_directory)
{
    int dir = open("root", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct atomic_file file;

    assert_int_equal(atomic_file_create_unnamed(&file, dir, "a"), 0);
    assert_int_equal(file_write_all(file.fd, "new", 3), 0);
    assert_int_equal(atomic_file_commit(&file), 0);
    atomic_file_free(&file);
    put("root/b", "old");
    assert_int_equal(atomic_file_create_link(&file, dir, "b", NULL, "a"), 0);
    assert_int_equal(atomic_file_commit(&file), 0);
    atomic_file_free(&file);
    assert_holds("root/b", "new");
    assert_int_equal(count_entries("root"), 2);
    file_close(&dir);
}

TEST(a_leftover_is_replaced_and_not_followed)
{
    struct atomic_file file;

    put("other", "kept");
    assert_int_equal(symlink("other", "tmp"), 0);
    assert_int_equal(atomic_file_create(&file, AT_FDCWD, "a", "tmp", 0600), 0);
    assert_int_equal(file_write_all(file.fd, "new", 3), 0);
    assert_int_equal(atomic_file_close(&file), 0);
    assert_holds("tmp", "new");
    assert_int_equal(atomic_file_commit(&file), 0);
    atomic_file_free(&file);
    assert_holds("a", "new");
    assert_holds("other", "kept");
}

static void make_tree(void)
{
    assert_true(mkdir("root/usr", 0700) == 0 && mkdir("root/usr/lib", 0700) == 0);
    put("root/usr/lib/a", "inside");
    put("outside", "outside");
    assert_true(symlink("usr/lib", "root/lib") == 0 && symlink("/usr/lib", "root/usr/abs") == 0 &&
                symlink("../../..", "root/usr/up") == 0 && symlink("loop", "root/loop") == 0 &&
                symlink("/no/such", "root/dangling") == 0);
}

static void assert_resolves(const char *path, bool follow, const char *expected)
{
    char *real = path_in_root("root", path, follow, &err);

    assert_non_null(real);
    assert_string_equal(real, expected);
    free(real);
}

TEST(links_and_dots_stay_inside_the_root)
{
    static const char *const paths[] = { "/usr/lib/a",   "lib//./a",     "/usr/abs/a",
                                         "/../../lib/a", "usr/up/lib/a", "/lib/../lib/a" };
    int root = open("root", O_PATH | O_CLOEXEC);
    const size_t descriptors = count_entries("/proc/self/fd");
    struct stat wanted, found;

    make_tree();
    assert_int_equal(stat("root/usr/lib/a", &wanted), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
        int fd = open_in_root(root, paths[i]);

        assert_int_equal(fstat(fd, &found), 0);
        assert_int_equal(found.st_ino, wanted.st_ino);
        assert_resolves(paths[i], true, "root/usr/lib/a");
        file_close(&fd);
    }
    assert_int_equal(open_in_root(root, "../outside"), -1);
    assert_int_equal(errno, ENOENT);
    assert_int_equal(open_in_root(root, "usr/up/outside"), -1);
    assert_int_equal(errno, ENOENT);
    assert_false(exists_in_root("root", "/usr/up/outside"));
    assert_true(exists_in_root("root", "/usr/abs/a"));
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    file_close(&root);
}

TEST(a_path_resolves_before_its_file_exists)
{
    make_tree();
    assert_resolves("/lib/new/file", true, "root/usr/lib/new/file");
    assert_resolves("/new/../../usr/abs/a", true, "root/usr/lib/a");
    assert_resolves("/dangling", true, "root/no/such");
    assert_resolves("/dangling", false, "root/dangling");
    assert_resolves("/usr/up/lib", false, "root/lib");
}

TEST(a_loop_of_links_is_an_error)
{
    int root = open("root", O_PATH | O_CLOEXEC);

    make_tree();
    assert_int_equal(open_in_root(root, "loop/a"), -1);
    assert_int_equal(errno, ELOOP);
    assert_null(path_in_root("root", "/loop/a", false, &err));
    assert_string_equal(err.text, "root/loop/a has too many symbolic links");
    file_close(&root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_target_changes_only_at_the_commit, enter_new_dir,
                                        remove_dir),
        cmocka_unit_test_setup_teardown(a_file_that_is_not_committed_leaves_nothing, enter_new_dir,
                                        remove_dir),
        cmocka_unit_test_setup_teardown(names_are_relative_to_the_directory, enter_new_dir,
                                        remove_dir),
        cmocka_unit_test_setup_teardown(a_leftover_is_replaced_and_not_followed, enter_new_dir,
                                        remove_dir),
        cmocka_unit_test_setup_teardown(links_and_dots_stay_inside_the_root, enter_new_dir,
                                        remove_dir),
        cmocka_unit_test_setup_teardown(a_path_resolves_before_its_file_exists, enter_new_dir,
                                        remove_dir),
        cmocka_unit_test_setup_teardown(a_loop_of_links_is_an_error, enter_new_dir, remove_dir),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
