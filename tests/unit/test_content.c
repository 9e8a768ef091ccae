#include "tests/unit/unit.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/content/lines.h"
#include "common/spool.h"
#include "common/wire/staging.h"
#include "engine/filesync/elf_note.h"
#include "engine/run/upload.h"

static struct error err;

static struct buffer buffer_of(const char *text)
{
    struct buffer buffer = { 0 };

    buffer_add_text(&buffer, text);
    return buffer;
}

static int announce(struct download *download, const char *path, bool is_dir, json_int_t size)
{
    struct event file = { EVENT_FILE };
    int result;

    file.details = json_pack("{ss sb si sI sI}", "path", path, "folder", is_dir, "mode", 06777,
                             "modified", (json_int_t)1, "size", size);
    result = download_take(download, &file, &err);
    event_free(&file);
    return result;
}

static int send_data(struct download *download, const char *text)
{
    return download_take(download, &(struct event){ EVENT_DATA, text, strlen(text) }, &err);
}

TEST(a_node_cannot_choose_where_a_pull_writes)
{
    static const char *const paths[] = {
        "",      ".",       "..",        "../logs",      "/logs",    "other",
        "logs/", "logs//x", "logs/../x", "logs/../../x", "logs/./x", "logs/link/x",
    };
    char dir[] = "/tmp/pull-XXXXXX";
    struct pull_request request = { .recursive = true, .keeps_time = true };
    struct download *download = download_create(&request, "n1");
    struct stat status;

    assert_non_null(mkdtemp(dir));
    request.dir = open(dir, O_RDONLY | O_DIRECTORY);
    strlist_add(&request.sources, "/var/l*");
    assert_int_equal(announce(download, "logs", true, 0), 0);
    assert_int_equal(symlinkat("..", request.dir, "logs._n1/link"), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++)
        assert_int_equal(announce(download, paths[i], false, 1), -1);
    assert_int_equal(send_data(download, "x"), -1);
    assert_int_equal(announce(download, "logs/huge", false, INT64_MAX / 2), -1);
    assert_int_equal(announce(download, "logs/long", false, 2) + send_data(download, "abc"), -1);
    assert_int_equal(announce(download, "logs/cut", false, 2) + send_data(download, "a"), 0);
    assert_int_equal(download_take(download, &(struct event){ EVENT_FINISH }, &err), -1);
    assert_int_equal(announce(download, "logs/x", false, 2), 0);
    assert_int_equal(send_data(download, "ab") + send_data(download, ""), 0);
    download_free(download);
    assert_int_equal(fstatat(request.dir, "logs._n1/x", &status, 0), 0);
    assert_int_equal(status.st_mode & 07777, 0777);
    /* The folders can be removed only if nothing else was left in them. */
    assert_int_equal(unlinkat(request.dir, "logs._n1/x", 0), 0);
    assert_int_equal(unlinkat(request.dir, "logs._n1/link", 0), 0);
    assert_int_equal(unlinkat(request.dir, "logs._n1", AT_REMOVEDIR), 0);
    assert_int_equal(close(request.dir) + rmdir(dir), 0);
    strlist_free(&request.sources);
}

static int ask(struct upload *upload, const struct node_task *task, const char *digest)
{
    json_t *digests = json_pack("[s]", digest);
    int result = upload_begin(upload, task, digests, &err);

    json_decref(digests);
    return result;
}

TEST(a_node_gets_only_the_content_of_its_job)
{
    struct node_task task = { 0 };
    struct source_files files = { 0 };
    struct upload upload = { 0 };
    struct source_file *file = APPEND(&files);

    *file = (struct source_file){ { ENTRY_FILE, xstrdup("/a") }, .bytes = buffer_of("mine") };
    source_file_rehash(file);
    task.files = fileset_create(&files);
    assert_int_equal(ask(&upload, &task, digest_of_text("another's").text), -1);
    assert_int_equal(ask(&upload, &task, "/etc/shadow"), -1);
    assert_int_equal(ask(&upload, &task, ""), -1);
    assert_int_equal(ask(&upload, &task, digest_of_text("mine").text), 0);
    assert_int_equal(ask(&upload, &task, digest_of_text("mine").text), -1);
    assert_true(upload_next(&upload));
    assert_memory_equal(upload.piece.data, "D\0\0\0\4mineD\0\0\0\0", 14);
    assert_false(upload_next(&upload));
    upload_free(&upload);
    node_task_free(&task);
}

TEST(what_a_node_lacks_is_read_as_it_was_written_and_within_bounds)
{
    enum { COUNT = 9 };
    static const char *const malformed[] = { "9", "3-2", "1,1", "0-9", "x", "-1", "2-" };
    bool flags[COUNT];

    for (unsigned bits = 0; bits < 1 << COUNT; bits++) {
        struct buffer list = { 0 };
        bool read[COUNT] = { 0 };

        for (int i = 0; i < COUNT; i++)
            flags[i] = bits >> i & 1;
        staging_add_ranges(&list, flags, COUNT);
        assert_true(staging_read_ranges(buffer_text(&list), read, COUNT));
        assert_memory_equal(read, flags, sizeof(flags));
        buffer_free(&list);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(malformed); i++)
        assert_false(staging_read_ranges(malformed[i], flags, COUNT));
}

static char byte_at(uint64_t position)
{
    return (char)(position * 2654435761U >> 13);
}

TEST(a_spool_keeps_exactly_its_head_and_tail)
{
    static const uint64_t lengths[] = { 5, 40000, SPOOL_HALF + 7, 2 * SPOOL_HALF,
                                        3 * SPOOL_HALF + 11 };
    unsigned seed = 5;
    char piece[70000];

    for (size_t i = 0; i < ARRAY_LENGTH(lengths); i++) {
        uint64_t length = lengths[i], gap = length > 2 * SPOOL_HALF ? length - 2 * SPOOL_HALF : 0;
        uint64_t cut = (uint64_t)rand_r(&seed) % length, wrong = 0;
        struct spool spool = { 0 };
        struct buffer kept = { 0 };

        while (spool.length < length) {
            size_t size = (size_t)rand_r(&seed) % sizeof(piece);

            size = size < length - spool.length ? size : (size_t)(length - spool.length);
            for (size_t j = 0; j < size; j++)
                piece[j] = byte_at(spool.length + j);
            spool_add(&spool, piece, size);
        }
        spool_read(&spool, 0, cut, &kept);
        spool_read(&spool, cut, length, &kept);
        assert_int_equal(kept.length, length - gap);
        for (size_t j = 0; j < kept.length; j++)
            wrong += kept.data[j] != byte_at(j < SPOOL_HALF ? j : j + gap);
        assert_int_equal(wrong, 0);
        buffer_free(&kept);
        spool_free(&spool);
    }
}

TEST(merging_matches_whole_names_and_keeps_the_order)
{
    struct buffer file = buffer_of("ann:1\nanna:2\n# note\n\nbob:3");
    struct buffer entries = buffer_of("new:4\nann:5\n\nbo:6\nnew:7\n");

    for (int round = 0; round < 2; round++) {
        lines_merge(&file, &entries);
        assert_string_equal(file.data, "ann:5\nanna:2\n# note\n\nbob:3\nnew:7\nbo:6\n");
    }
    buffer_free(&file);
    buffer_free(&entries);
}

TEST(merging_puts_compat_entries_in_the_order_of_the_source)
{
    static const char *const cases[][3] = {
        /* the file, the entries, the result */
        { "r:0\n+@s:\n+:\n", "-l:\n+@s:\n+@g:\n+\n", "r:0\n-l:\n+@s:\n+@g:\n+\n" },
        { "r:0\n+@s\n+\n-l\n+@g\n", "-l\n+@s\n+@g\n+\n", "r:0\n-l\n+@s\n+@g\n+\n" },
        { "r:0\n+@own\n+\n", "new:1\n+@s\n", "r:0\n+@own\nnew:1\n+@s\n+\n" },
        { "r:0\n+@own\n+\n", "-l\n", "r:0\n-l\n+@own\n+\n" },
        { "r:0\n+\nlate:1\n", "late:2\n", "r:0\n+\nlate:2\n" },
        { "r:0\nb:1\n", "# why\n+\nb:2\nr:3\nnew:4\n", "r:3\nb:2\n+\nnew:4\n" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct buffer file = buffer_of(cases[i][0]), entries = buffer_of(cases[i][1]);

        for (int round = 0; round < 2; round++) {
            lines_merge(&file, &entries);
            assert_string_equal(file.data, cases[i][2]);
        }
        buffer_free(&file);
        buffer_free(&entries);
    }
}

/* A 32-bit big-endian program, unlike any that the tests can build. */
TEST(the_kits_note_is_found_for_any_machine_and_only_when_whole)
{
    struct {
        Elf32_Ehdr header;
        Elf32_Phdr segment;
        uint32_t other[5], ours[3];
        char name[12];
        uint32_t version;
    } file = {
        .header = { { 0x7f, 'E', 'L', 'F', ELFCLASS32, ELFDATA2MSB },
                    .e_phoff = htobe32(sizeof(Elf32_Ehdr)),
                    .e_phentsize = htobe16(sizeof(Elf32_Phdr)),
                    .e_phnum = htobe16(1) },
        .segment = { htobe32(PT_NOTE), htobe32(sizeof(Elf32_Ehdr) + sizeof(Elf32_Phdr)),
                     .p_filesz = htobe32(48) },
        .other = { htobe32(3), htobe32(2), htobe32(1) },
        .ours = { htobe32(9), htobe32(4), htobe32(1) },
        .name = "Railyard",
        .version = htobe32(1),
    };
    int fd = memfd_create("program", 0);

    assert_int_equal(write(fd, &file, sizeof(file)), sizeof(file));
    assert_int_equal(elf_note_kit_version(fd), 1);
    for (off_t size = sizeof(file); size-- > 0;) {
        assert_int_equal(ftruncate(fd, size), 0);
        assert_int_equal(elf_note_kit_version(fd), 0);
    }
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_cannot_choose_where_a_pull_writes),
        cmocka_unit_test(a_node_gets_only_the_content_of_its_job),
        cmocka_unit_test(what_a_node_lacks_is_read_as_it_was_written_and_within_bounds),
        cmocka_unit_test(a_spool_keeps_exactly_its_head_and_tail),
        cmocka_unit_test(merging_matches_whole_names_and_keeps_the_order),
        cmocka_unit_test(merging_puts_compat_entries_in_the_order_of_the_source),
        cmocka_unit_test(the_kits_note_is_found_for_any_machine_and_only_when_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
