#include "tests/unit/unit.h"

#include "common/wire/report.h"
#include "engine/job/script_list.h"

static struct error err;

static struct job job_of(const char *list)
{
    struct job job = { xstrdup("n1"), JOB_APPLY, 60 };

    pairs_set(&job.variables, "NODE", "two words");
    pairs_set(&job.variables, "ODD", "\xff'$(x)\n");
    assert_int_equal(script_list_add(&job, list, &err), 0);
    return job;
}

static void assert_words(const char *list, const char *expected)
{
    struct job job = job_of(list);
    char *joined = strlist_join(&job.scripts.items[job.scripts.count - 1].words, "|");

    assert_string_equal(joined, expected);
    free(joined);
    job_free(&job);
}

/* Decodes the text of a control frame, as if a node had sent it. */
static int take(struct report *report, const char *json)
{
    struct frame frame = { FRAME_CONTROL, json, strlen(json) };
    struct event event;
    int result = event_decode(&frame, &event, &err) < 0 ? -1 : report_take(report, &event, &err);

    event_free(&event);
    return result;
}

#define START "{\"version\":1,\"event\":\"start\"}"
#define END "{\"version\":1,\"event\":\"end\"}"
#define FINISH(result, code)                                                                       \
    "{\"version\":1,\"event\":\"finish\",\"seconds\":0,\"result\":\"" result "\",\"code\":" #code  \
    "}"

TEST(only_quotes_and_variables_are_special_in_a_list)
{
    assert_words("first, ,s  a \"b c\" '' 'd'e", "s|a|b c||de");
    assert_words("s $NODE '$NODE' \"<${NODE}>\" $UNSET $1 $", "s|two words|$NODE|<two words>|$1|$");
    assert_words("s $(id);`id`>x \\n * $ODD", "s|$(id);`id`>x|\\n|*|\xff'$(x)\n");
}

TEST(a_job_arrives_byte_for_byte_and_only_when_whole)
{
    struct job sent = job_of("s $ODD"), received;
    struct buffer stream = { 0 };
    struct frame frame;
    size_t offset = 0;

    job_encode(&sent, &stream);
    for (size_t cut = 0; cut < stream.length; cut++)
        assert_int_equal(
            frame_next(&(struct buffer){ stream.data, cut }, &offset, 1000, &frame, &err), 0);
    assert_int_equal(frame_next(&stream, &offset, 10, &frame, &err), -1);
    assert_int_equal(frame_next(&stream, &offset, 1000, &frame, &err), 1);
    assert_int_equal(job_decode(&frame, &received, &err), 0);
    assert_string_equal(pairs_get(&received.variables, "ODD"), "\xff'$(x)\n");
    assert_string_equal(received.scripts.items[0].words.items[1], "\xff'$(x)\n");
    job_free(&sent);
    job_free(&received);
    buffer_free(&stream);
}

TEST(no_stream_but_a_whole_one_is_a_success)
{
    static const char *const streams[][6] = {
        { END },
        { START, END },
        { START, FINISH("changed", 0), END },
        { START, FINISH("changed", 0), FINISH("changed", 0), END },
        { START, FINISH("changed", 0), START, FINISH("changed", 0) },
        { START, FINISH("changed", 0), START, FINISH("changed", 3), END },
        { START, FINISH("skipped", 0), START, FINISH("changed", 0), END },
        { START, FINISH("failed", 3), START, FINISH("unchanged", 0), END },
        { "[]" },
    };
    struct job job = job_of("a,b");
    struct report report;

    for (size_t i = 0; i < ARRAY_LENGTH(streams); i++) {
        report_init(&report, &job, NULL);
        for (const char *const *event = streams[i]; *event && take(&report, *event) == 0;)
            event++;
        assert_int_equal(report.outcome, OUTCOME_FAILED);
        report_free(&report);
    }
    report_init(&report, &job, NULL);
    assert_int_equal(take(&report, START) + take(&report, FINISH("changed", 0)), 0);
    assert_int_equal(take(&report, START) + take(&report, FINISH("unchanged", 0)), 0);
    assert_int_equal(take(&report, "{\"version\":2,\"event\":\"end\"}"), -1);
    assert_contains(err.text, "different releases");
    assert_int_equal(take(&report, END), 0);
    assert_int_equal(report.outcome, OUTCOME_CHANGED);
    report_free(&report);
    job_free(&job);
}

TEST(a_flood_of_output_keeps_its_head_and_tail)
{
    enum { PIECE = 1 << 20, PIECES = 40 };
    struct job job = job_of("a");
    struct buffer line = { 0 };
    struct report report;
    json_t *object;
    char *piece = xmalloc(PIECE);

    report_init(&report, &job, NULL);
    assert_int_equal(take(&report, START), 0);
    for (int i = 0; i < PIECES; i++) {
        memset(piece, i == 0 ? 'H' : i == PIECES - 1 ? 'T' : '.', PIECE);
        assert_int_equal(report_take(&report, &(struct event){ EVENT_OUTPUT, piece, PIECE }, &err),
                         0);
    }
    object = report_to_json(&report);
    json_append_to(&line, object);
    json_decref(object);
    assert_true(strstr(line.data, "\"output\":\"HHH") && strstr(line.data, "TTT\"}") &&
                strstr(line.data, "\"output_omitted\":25165824"));
    buffer_free(&line);
    report_free(&report);
    job_free(&job);
    free(piece);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_quotes_and_variables_are_special_in_a_list),
        cmocka_unit_test(a_job_arrives_byte_for_byte_and_only_when_whole),
        cmocka_unit_test(no_stream_but_a_whole_one_is_a_success),
        cmocka_unit_test(a_flood_of_output_keeps_its_head_and_tail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
