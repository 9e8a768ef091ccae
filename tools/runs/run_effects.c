#include "tools/runs/run_effects.h"

#include <inttypes.h>

#include "common/text.h"
#include "common/wire/builtins.h"
#include "common/wire/rollback.h"

static bool syncs_files(const struct run_work *work, const char *script)
{
    const struct builtin *builtin = builtin_find(script);

    return (!work->run_scripts && !work->install_packages) ||
           (builtin && builtin->part == PART_FILES);
}

/* Returns "kept" with what one script's subjects add to it. */
static const char *read_subjects(const json_t *subjects, const char *kept)
{
    for (size_t i = 0; i < json_array_size(subjects); i++) {
        const json_t *backup = json_object_get(json_array_get(subjects, i), ROLLBACK_SUBJECT_KEY);

        if (backup && !text_equal(kept, ROLLBACK_PARTLY_KEPT))
            kept = json_is_true(backup) ? ROLLBACK_ALL_KEPT : ROLLBACK_PARTLY_KEPT;
    }
    return kept;
}

static void read_report(struct run_effects *effects, const struct node_record *node)
{
    json_t *report = node->report ? json_loads(node->report, 0, NULL) : NULL;
    const json_t *scripts = json_object_get(report, "scripts");
    const char *kept = report ? NULL : ROLLBACK_UNKNOWN;
    struct strlist others = { 0 };

    for (size_t i = 0; i < json_array_size(scripts); i++) {
        const json_t *script = json_array_get(scripts, i),
                     *subjects = json_object_get(script, "subjects");
        const char *name = json_string_at(script, "name"),
                   *result = json_string_at(script, "result");

        if (!syncs_files(&effects->run->request.work, name)) {
            if (name && (text_equal(result, "changed") || text_equal(result, "failed")))
                strlist_add_once(&others, name);
        } else if (subjects) {
            kept = read_subjects(subjects, kept);
        } else if (!kept && node->began > 0 && text_equal(node->result, "failed") &&
                   !text_equal(result, "unchanged")) {
            kept = ROLLBACK_UNKNOWN;
        }
    }
    if (kept) {
        strlist_add(&effects->nodes, node->node);
        strlist_add(&effects->kept, kept);
    }
    if (text_equal(kept, ROLLBACK_ALL_KEPT) && !others.count)
        strlist_add(&effects->only_files, node->node);
    if (others.count) {
        char *names = strlist_join(&others, ", ");

        node_buckets_add(&effects->scripts, names, node->node);
        free(names);
    }
    strlist_free(&others);
    json_decref(report);
}

/* Returns 1 if any of the chosen nodes was part of the run, 0 if none was, or -1. */
static int read_nodes(struct runs *runs, const struct strlist *chosen, struct run_effects *effects,
                      struct error *err)
{
    struct node_records nodes = { 0 };
    int result = runs_nodes(runs, effects->run->id, &nodes, err);
    bool has_any = false;

    FOR_EACH (node, &nodes) {
        if (result < 0 || (chosen && !strlist_sorted_has(chosen, node->node)))
            continue;
        has_any = true;
        if (text_equal(node->result, "unchanged") || text_equal(node->result, "skipped") ||
            text_equal(node->result, "unreachable"))
            continue;
        result = runs_load_node(runs, effects->run->id, node, err);
        if (result == 0)
            read_report(effects, node);
        node_record_free(node);
    }
    node_records_free(&nodes);
    return result < 0 ? -1 : has_any;
}

int run_effects_read(struct runs *runs, const struct strlist *chosen, struct run_effects *effects,
                     struct error *err)
{
    int result = read_nodes(runs, chosen, effects, err);

    if (result == 0)
        return error_set(err, ERR_NOT_FOUND, "none of these nodes was part of run %" PRId64,
                         effects->run->id);
    return result < 0 ? -1 : 0;
}

/* Counts a later run for each node that neither it nor a run between has changed. */
static int read_retry(struct runs *runs, const struct run_record *run, struct run_effects *effects,
                      struct error *err)
{
    struct run_effects later = { .run = run };
    struct strlist changed = { 0 };
    int result = read_nodes(runs, &effects->only_files, &later, err);

    strlist_add_all(&changed, &later.nodes);
    for (const struct node_bucket *bucket = later.scripts; bucket; bucket = bucket->hh.next)
        strlist_add_all(&changed, &bucket->nodes);
    strlist_sort(&changed);
    for (size_t i = 0; i < effects->only_files.count; i++)
        if (effects->run_counts[i] == effects->runs.count &&
            !strlist_sorted_has(&changed, effects->only_files.items[i]))
            effects->run_counts[i]++;
    *APPEND(&effects->runs) = run->id;
    strlist_free(&changed);
    run_effects_free(&later);
    return result < 0 ? -1 : 0;
}

int run_effects_read_retries(struct runs *runs, struct run_effects *effects, struct error *err)
{
    const struct run_record *run = effects->run;
    const struct run_filter filter = { .subcommand = run->subcommand, .not_dry = true };
    struct run_records found = { 0 };
    int result = runs_find(runs, &filter, &found, err);

    *APPEND(&effects->runs) = run->id;
    effects->run_counts = xcalloc(effects->only_files.count + 1, sizeof(*effects->run_counts));
    for (size_t i = 0; i < effects->only_files.count; i++)
        effects->run_counts[i] = 1;
    for (size_t i = found.count; result == 0 && i > 0; i--) {
        const struct run_record *other = &found.items[i - 1];

        if (other->id > run->id && run_work_equal(&other->request.work, &run->request.work))
            result = read_retry(runs, other, effects, err);
    }
    run_records_free(&found);
    return result;
}

void run_effects_free(struct run_effects *effects)
{
    free(effects->runs.items);
    free(effects->run_counts);
    strlist_free(&effects->nodes);
    strlist_free(&effects->kept);
    strlist_free(&effects->only_files);
    node_buckets_free(&effects->scripts);
}
