/* Targets: what a node keeps of its jobs. */
#include "common/content/manifest.h"
#include "postscripts/boot/boot_files.h"
#include "postscripts/boot/journal.h"
#include "postscripts/boot/network_replay.h"
#include "postscripts/files/rollback_log.h"
#include "tests/fuzz/node.h"

/* A JSON array of arrays stands for its lines. */
bool fuzz_manifest(const struct buffer *input)
{
    struct buffer text = { 0 }, once = { 0 }, twice = { 0 };
    struct manifest manifest, again = { 0 };
    json_t *lines = json_of(input), *line;
    size_t index;
    bool valid;

    json_array_foreach (lines, index, line) {
        if (json_is_array(line))
            json_append_to(&text, line);
        buffer_add_char(&text, '\n');
    }
    valid = taken(manifest_decode(lines ? &text : input, &manifest, &why) == 0);
    if (valid) {
        manifest_encode(&manifest, &once);
        REQUIRE(manifest_decode(&once, &again, &why) == 0);
        manifest_encode(&again, &twice);
        REQUIRE(buffer_equal(&once, &twice));
    }
    manifest_free(&manifest);
    manifest_free(&again);
    buffer_free(&text);
    buffer_free(&once);
    buffer_free(&twice);
    return valid;
}

static bool is_journal(void)
{
    struct buffer output = { 0 };
    struct journal journal;
    struct job job = { 0 };
    bool valid;

    job_add_script(&job, "configib", PART_SCRIPTS);
    job_add_script(&job, "site", PART_SCRIPTS)->kind = SCRIPT_SITE;
    journal_wants_resuming(BOOT_FILE_JOURNAL);
    valid = taken(journal_open(&journal, BOOT_FILE_JOURNAL, &job, false, &why) == 0);
    for (size_t i = 0; valid && i < job.scripts.count; i++) {
        struct event finish = { EVENT_FINISH };

        if (!journal_recall(&journal, i, &output, &finish))
            REQUIRE(journal_started(&journal, i, false, &why) == 0);
        REQUIRE(journal_finished(&journal, i, &output, &finish, &why) == 0);
        event_free(&finish);
    }
    journal_free(&journal);
    buffer_free(&output);
    job_free(&job);
    return valid;
}

/* The journal of a boot, or the last verified network. */
bool fuzz_journal(const struct buffer *input)
{
    struct network_replay replay;
    bool valid;

    put_file(BOOT_FILE_JOURNAL, buffer_text(input), input->length);
    put_file(BOOT_FILE_NETWORK, buffer_text(input), input->length);
    valid = taken(network_replay_load(&replay, &why) == 0);
    network_replay_free(&replay);
    return is_journal() && valid;
}

static bool rewrite_log(const struct buffer *text, struct buffer *again)
{
    struct rollback_log log = { 0 };
    bool valid = taken(rollback_log_parse(text, &log, &why) == 0);

    for (size_t i = 0; valid && i < log.files.count; i++)
        rollback_log_add_file(again, &log.files.items[i]);
    for (size_t i = 0; valid && i < log.scripts.count; i++)
        rollback_log_add_script(again, &log.scripts.items[i]);
    rollback_log_free(&log);
    return valid;
}

/* Taken means that it names a file or a script. */
bool fuzz_rollback_log(const struct buffer *input)
{
    struct buffer once = { 0 }, twice = { 0 };
    bool valid = rewrite_log(input, &once) && once.length;

    REQUIRE(!valid || (rewrite_log(&once, &twice) && buffer_equal(&once, &twice)));
    buffer_free(&once);
    buffer_free(&twice);
    return valid;
}
