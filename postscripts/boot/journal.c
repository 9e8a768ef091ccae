#include "postscripts/boot/journal.h"

#include "common/agent_install/reboots.h"
#include "common/text.h"
#include "postscripts/boot/boot_files.h"
#include "postscripts/boot/network_replay.h"
#include "postscripts/system/milestones.h"

static bool flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static bool is_of_this_boot(const json_t *record)
{
    return text_equal(json_string_value(json_object_get(record, "boot")), this_boot());
}

static void put_result(json_t *entry, const struct buffer *output, const struct event *finish)
{
    json_t *result = json_must(json_pack("{s:i, s:i, s:f, s:o, s:O*}", "outcome", finish->outcome,
                                         "code", finish->code, "seconds", finish->seconds, "output",
                                         json_from_bytes(buffer_text(output), output->length),
                                         "details", finish->details));

    json_put_if_set(result, "cause", finish->cause);
    json_put_if_set(result, "failure", failure_name(finish->failure));
    json_put(entry, "result", result);
}

/* Returns true if the job ended in a deliberate reboot. A job that a power failure interrupted
 * starts again from the beginning, because whatever its scripts had started is gone. */
static bool should_resume(const json_t *record)
{
    bool rebooted = flag(record, "halted");
    json_t *entry;
    size_t at;

    json_array_foreach (json_object_get(record, "entries"), at, entry)
        rebooted = rebooted || flag(entry, "may_reboot") ||
                   (flag(entry, "running") && flag(entry, "suspect"));
    return rebooted;
}

/* Returns true for a network built-in that succeeded. It must run again, because links that were up
 * before the reboot may not be up now. A recorded failure is kept. */
static bool is_void_after_reboot(const json_t *entry)
{
    const json_t *outcome = json_object_get(json_object_get(entry, "result"), "outcome");

    return !flag(entry, "site") && json_integer_value(outcome) != OUTCOME_FAILED &&
           network_is_builtin(
               json_string_value(json_array_get(json_object_get(entry, "words"), 0)));
}

/* Updates a journal from an earlier boot. A script that was running counts as finished if it was
 * expected to reboot the node, or if it is a site script that has now been interrupted twice. */
static void cross_reboot(json_t *record)
{
    bool resumes = should_resume(record);
    struct buffer note = { 0 };
    json_t *entry;
    size_t at;

    buffer_add_text(&note, REBOOTED_NOTE);
    json_array_foreach (json_object_get(record, "entries"), at, entry) {
        if (flag(entry, "running") && (flag(entry, "may_reboot") || flag(entry, "suspect")))
            put_result(entry, &note, &(struct event){ .outcome = OUTCOME_CHANGED });
        else if (flag(entry, "running"))
            json_put(entry, "suspect", json_boolean(flag(entry, "site")));
        else if (!resumes || is_void_after_reboot(entry))
            json_put(entry, "result", json_null());
        json_put(entry, "running", json_false());
    }
    json_put(record, "halted", json_false());
    buffer_free(&note);
}

/* Removes the script's entry from "old" and returns it, or returns a new entry. Each old entry is
 * used once, because a list may name a script twice. */
static json_t *take_entry(json_t *old, const struct job_script *script)
{
    json_t *words = json_from_list(&script->words), *entry;
    size_t at;

    json_array_foreach (old, at, entry) {
        if (json_equal(json_object_get(entry, "words"), words)) {
            json_incref(entry);
            json_array_remove(old, at);
            json_decref(words);
            return entry;
        }
    }
    return json_must(
        json_pack("{s:o, s:b}", "words", words, "site", script->kind != SCRIPT_BUILTIN));
}

static bool is_valid(const json_t *record)
{
    json_t *entry;
    size_t at;

    json_array_foreach (json_object_get(record, "entries"), at, entry)
        if (!json_is_object(entry))
            return false;
    return true;
}

int journal_open(struct journal *journal, const char *path, const struct job *job, bool anew,
                 struct error *err)
{
    json_t *record = boot_files_load(path, err), *entries = NULL, *old;

    *journal = (struct journal){ path, record };
    if (!record)
        return error_prefix(err, "cannot resume the list of scripts");
    if (!anew && !is_valid(record))
        return error_set(err, ERR_INPUT, "%s is damaged; remove it to have the list start again",
                         path);
    if (anew || (!is_of_this_boot(record) && flag(record, "complete"))) {
        json_put(record, "entries", json_array());
        json_put(record, "halted", json_false());
    } else if (!is_of_this_boot(record)) {
        cross_reboot(record);
    }
    old = json_object_get(record, "entries");
    entries = json_must(json_array());
    journal->entries = xcalloc(job->scripts.count + 1, sizeof(json_t *));
    for (size_t i = 0; i < job->scripts.count; i++)
        json_push(entries, journal->entries[i] = take_entry(old, &job->scripts.items[i]));
    json_put(record, "entries", entries);
    json_put(record, "boot", json_string(this_boot()));
    json_put(record, "complete", json_false());
    return 0;
}

void journal_free(struct journal *journal)
{
    json_decref(journal->record);
    free(journal->entries);
    *journal = (struct journal){ 0 };
}

bool journal_wants_resuming(const char *path)
{
    struct error unreadable;
    json_t *record = boot_files_load(path, &unreadable);
    bool wanted =
        record && !flag(record, "complete") && !is_of_this_boot(record) && should_resume(record);

    json_decref(record);
    return wanted;
}

bool journal_recall(const struct journal *journal, size_t script, struct buffer *output,
                    struct event *finish)
{
    json_t *result = json_object_get(journal->entries[script], "result"), *printed;
    int outcome, code;
    double seconds;
    char *text;

    if (json_unpack(result, "{s:i, s:i, s:F, s:o}", "outcome", &outcome, "code", &code, "seconds",
                    &seconds, "output", &printed) < 0 ||
        outcome < OUTCOME_UNCHANGED || outcome > OUTCOME_FAILED)
        return false;
    *finish = (struct event){ EVENT_FINISH,
                              .outcome = (enum outcome)outcome,
                              .code = code,
                              .seconds = seconds,
                              .details = json_incref(json_object_get(result, "details")),
                              .cause = json_to_text(json_object_get(result, "cause")) };
    finish->failure = failure_from_name(json_string_value(json_object_get(result, "failure")));
    text = json_to_text(printed);
    buffer_add_text(output, text ? text : "");
    free(text);
    return true;
}

void journal_mark_unproven(struct journal *journal, size_t script)
{
    json_put(journal->entries[script], "unproven", json_true());
}

void journal_forget_unproven(struct journal *journal)
{
    json_t *entry;
    size_t at;

    json_array_foreach (json_object_get(journal->record, "entries"), at, entry)
        if (json_object_del(entry, "unproven") == 0)
            json_put(entry, "result", json_null());
}

int journal_started(struct journal *journal, size_t script, bool may_reboot, struct error *err)
{
    json_put(journal->entries[script], "running", json_true());
    json_put(journal->entries[script], "may_reboot", json_boolean(may_reboot));
    json_put(journal->record, "halted", json_false());
    return boot_files_save(journal->path, journal->record, err);
}

int journal_finished(struct journal *journal, size_t script, const struct buffer *output,
                     const struct event *finish, struct error *err)
{
    json_put(journal->entries[script], "running", json_false());
    put_result(journal->entries[script], output, finish);
    return boot_files_save(journal->path, journal->record, err);
}

int journal_halt(struct journal *journal, struct error *err)
{
    json_put(journal->record, "halted", json_true());
    return boot_files_save(journal->path, journal->record, err);
}

int journal_complete(struct journal *journal, struct error *err)
{
    json_put(journal->record, "complete", json_true());
    return boot_files_save(journal->path, journal->record, err);
}

bool journal_is_halted(const struct journal *journal)
{
    return flag(journal->record, "halted");
}
