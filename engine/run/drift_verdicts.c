#include "engine/run/drift_verdicts.h"

#include <string.h>

#include "common/text.h"

enum { MOST_DIFFERENCES = 20, LONGEST_DIFFERENCE = 400 };

/* The sentences that are kept for one script, and the number of all. */
struct difference_list {
    const char *script;
    struct strlist *kept;
    size_t count;
};

/* "subject" may be NULL. */
static void add_difference(struct difference_list *list, const char *subject, const char *text)
{
    char *line;
    size_t length;

    if (list->count++ >= MOST_DIFFERENCES)
        return;
    if (text_equal(subject, list->script)) /* Whoever shows the list names the script. */
        subject = NULL;
    line = xasprintf("%s%s%s", subject ? subject : "", subject ? ": " : "", text);
    length = strnlen(line, LONGEST_DIFFERENCE);
    while (length && ((unsigned char)line[length] & 0xc0) == 0x80) /* within a character */
        length--;
    strlist_addf(list->kept, "%.*s%s", (int)length, line, line[length] ? "..." : "");
    free(line);
}

static void add_step(struct difference_list *list, const json_t *step)
{
    char *subject = json_to_text(json_object_get(step, "subject"));
    char *from = json_to_text(json_object_get(step, "from"));
    char *to = json_to_text(json_object_get(step, "to"));
    const char *action = json_string_at(step, "action");
    struct buffer text = { 0 };

    buffer_printf(&text, "would %s", action ? action : "change");
    if (from && to)
        buffer_printf(&text, ": %s -> %s", from, to);
    else if (from || to)
        buffer_printf(&text, " %s", from ? from : to);
    add_difference(list, subject, buffer_text(&text));
    buffer_free(&text);
    free(subject);
    free(from);
    free(to);
}

static bool has_step(const json_t *steps, const json_t *name)
{
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (json_equal(json_object_get(json_array_get(steps, i), "subject"), name))
            return true;
    return false;
}

/* Adds a subject's unmet settings and the causes of its failure. A check ends those causes with one
 * that stands for the steps and one for the unmet settings, and these two would add nothing. */
static void add_subject(struct difference_list *list, const json_t *subject, const json_t *steps)
{
    const json_t *name = json_object_get(subject, "name");
    struct strlist unmet = { 0 }, causes = { 0 };
    char *label = json_to_text(name);
    size_t implied;

    (void)json_to_list(json_object_get(subject, "unmet"), &unmet);
    (void)json_to_list(json_object_get(subject, "causes"), &causes);
    implied = (size_t)(unmet.count > 0) +
              (size_t)(causes.count && (list->count >= MOST_DIFFERENCES || has_step(steps, name)));
    FOR_EACH (setting, &unmet) {
        char *text = xasprintf("unmet: %s", *setting);

        add_difference(list, label, text);
        free(text);
    }
    for (size_t i = 0; i + implied < causes.count; i++)
        add_difference(list, label, causes.items[i]);
    strlist_free(&unmet);
    strlist_free(&causes);
    free(label);
}

static void describe(const struct script_report *script, bool with_steps, struct strlist *kept)
{
    const json_t *steps = with_steps ? json_object_get(script->details, "steps") : NULL;
    const json_t *subjects = json_object_get(script->details, "subjects");
    struct difference_list list = { .script = script->name, .kept = kept };

    for (size_t i = 0; i < json_array_size(steps); i++)
        add_step(&list, json_array_get(steps, i));
    for (size_t i = 0; i < json_array_size(subjects); i++)
        add_subject(&list, json_array_get(subjects, i), steps);
    if (!list.count && script->cause)
        add_difference(&list, NULL, script->cause);
    if (list.count > MOST_DIFFERENCES)
        strlist_addf(kept, "and %zu more", list.count - MOST_DIFFERENCES);
}

static bool any_subject_has(const struct script_report *script, const char *key)
{
    const json_t *subjects = json_object_get(script->details, "subjects");

    for (size_t i = 0; i < json_array_size(subjects); i++)
        if (json_array_size(json_object_get(json_array_get(subjects, i), key)))
            return true;
    return false;
}

/* True if the failure kept the script from looking at the node. */
static bool prevents_check(enum failure failure)
{
    return failure == FAIL_TIME_LIMIT || failure == FAIL_KILLED || failure == FAIL_DISK_FULL ||
           failure == FAIL_UNPROVEN || failure == FAIL_WRONG_TPM || failure == FAIL_IMAGE_KEY ||
           failure == FAIL_NOEXEC || failure == FAIL_FAPOLICYD;
}

static enum drift_verdict verdict_of(const struct script_report *script, enum job_mode mode)
{
    if (!script->finished || script->outcome == OUTCOME_SKIPPED)
        return VERDICT_NONE;
    if (script->outcome == OUTCOME_FAILED)
        return mode == JOB_CHECK && !prevents_check(script->failure) ? VERDICT_DIFFERS
                                                                     : VERDICT_NONE;
    if (mode == JOB_CHECK)
        return VERDICT_MATCHES;
    if (any_subject_has(script, "unmet"))
        return VERDICT_UNMET;
    return any_subject_has(script, "warnings") ? VERDICT_WARNS : VERDICT_MATCHES;
}

/* The digest tells one copy of xdcp from another. --disrupt only permits the steps that a check
 * has found to be due, so it does not make the work a different one. */
static char *identity_of(const struct run_work *work, const struct script_report *script)
{
    struct strlist words = { 0 };
    struct buffer text = { 0 };

    buffer_add_text(&text, work->digest ? work->digest : "");
    buffer_add_text(&text, script->has_files ? "\nfiles\n" : "\n\n");
    buffer_add_text(&text, script->name);
    strlist_split(&words, script->arguments, "\n");
    FOR_EACH (word, &words)
        if (!text_equal(*word, "--disrupt"))
            buffer_printf(&text, "\n%s", *word);
    strlist_free(&words);
    return buffer_take(&text);
}

static enum script_origin origin_of(const struct run_work *work, const struct script_report *script)
{
    if (script->part == PART_FILES && work->sync_files)
        return ORIGIN_FILES;
    if (script->part == PART_SOFTWARE && work->install_packages)
        return ORIGIN_PACKAGES;
    return work->run_scripts && !work->scripts ? ORIGIN_LISTS : ORIGIN_NAMED;
}

void drift_verdicts_add(const struct run_record *run, const struct report *report,
                        struct node_record *record)
{
    if (report->mode == JOB_DRY_RUN || run->request.cannot_compare)
        return;
    record->is_complete = report->ended && !report->cut_short;
    FOR_EACH (script, &report->scripts) {
        struct script_verdict *added = APPEND(&record->verdicts);

        *added = (struct script_verdict){ .script = xstrdup(script->name),
                                          .identity = identity_of(&run->request.work, script),
                                          .origin = origin_of(&run->request.work, script),
                                          .verdict = verdict_of(script, report->mode),
                                          .needs_only_steps = script->failure == FAIL_DRIFT };
        if (added->verdict == VERDICT_DIFFERS || added->verdict == VERDICT_UNMET)
            describe(script, added->verdict == VERDICT_DIFFERS, &added->differences);
    }
}
