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

int run_effects_read(struct runs *runs, const struct strlist *chosen, struct run_effects *effects,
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
    if (result == 0 && !has_any)
        return error_set(err, ERR_NOT_FOUND, "none of these nodes was part of run %" PRId64,
                         effects->run->id);
    return result;
}

void run_effects_free(struct run_effects *effects)
{
    strlist_free(&effects->nodes);
    strlist_free(&effects->kept);
    strlist_free(&effects->only_files);
    node_buckets_free(&effects->scripts);
}
