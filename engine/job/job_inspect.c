#include "engine/job/job_inspect.h"

#include "engine/job/job_builder_state.h"

enum { MOST_INSPECTED_LINES = 10 }; /* limits a synclist's errors, which repeat per node */

static void report_input_faults(struct job_builder *builder, size_t index, enum inspected_part part,
                                unsigned wanted, const struct job_inspector *inspector)
{
    const char *fault = job_inputs_fault(
        builder->inputs, pairs_get(&builder->entries[index].variables, "PROVMETHOD"), wanted);

    if (fault)
        inspector->fault(inspector->context, builder->targets.nodes.items[index], part, fault);
}

static void inspect_scripts(struct job_builder *builder, size_t index, struct file_scanner *scanner,
                            const struct job_inspector *inspector)
{
    const char *node = builder->targets.nodes.items[index];
    struct error fault;

    job_builder_check_custom_scripts(builder, index, scanner);
    FOR_EACH (conflict, &builder->targets.items[index].conflicts)
        inspector->fault(inspector->context, node, INSPECTED_DEFINITION, conflict->value);
    if (job_builder_check_scripts(builder, index, scanner, &fault) < 0)
        inspector->fault(inspector->context, node, INSPECTED_SCRIPTS, fault.text);
    if (job_builder_check_environment(builder, &builder->entries[index], &fault) < 0)
        inspector->fault(inspector->context, node, INSPECTED_VARIABLES, fault.text);
    report_input_faults(builder, index, INSPECTED_KEYS,
                        builder->last_facts.inputs & (INPUT_AUTHORIZED_KEYS | INPUT_HOST_KEYS),
                        inspector);
}

static void inspect_files(struct job_builder *builder, struct db *db, size_t index,
                          struct file_scanner *scanner, const struct job_inspector *inspector)
{
    const char *node = builder->targets.nodes.items[index];
    const struct job_node *entry = &builder->entries[index];
    struct fileset *fileset = NULL;
    struct error fault;

    if (job_builder_read_files(builder, db, index, scanner, &fault) < 0 ||
        (entry->sync_plan && !(fileset = sync_plan_fileset(entry->sync_plan, node, &fault))))
        inspector->fault(inspector->context, node, INSPECTED_FILES, fault.text);
    if (entry->sync_plan) {
        const struct strlist *lines = sync_plan_unknown_names(entry->sync_plan);

        for (size_t i = 0; i < lines->count && i < MOST_INSPECTED_LINES; i++)
            inspector->fault(inspector->context, node, INSPECTED_FILES, lines->items[i]);
    }
    if (builder->targets.items[index].fault)
        inspector->fault(inspector->context, node, INSPECTED_IMAGE,
                         builder->targets.items[index].fault);
    fileset_unref(fileset);
}

int job_builder_inspect(const struct settings *settings, struct db *db, const struct strlist *nodes,
                        const struct job_inspector *inspector, struct strlist *notes,
                        struct error *err)
{
    struct job_spec request = { .nodes = { .among = nodes, .excluded_too = true },
                                .scripts = true };
    struct job_builder *builder = job_builder_begin(settings, &request, db, err);
    struct strlist about_scripts = { 0 };
    struct file_scanner scanner;

    if (!builder)
        return -1;
    builder->isolates_faults = true;
    file_scanner_init(&scanner, settings->state_dir, notes);
    for (size_t i = 0; i < builder->targets.nodes.count; i++) {
        struct job_node *entry = &builder->entries[i];

        job_builder_read_definition(builder, db, i);
        if (builder->targets.items[i].fault) {
            inspector->fault(inspector->context, builder->targets.nodes.items[i],
                             INSPECTED_DEFINITION, builder->targets.items[i].fault);
        } else {
            scanner.notes = &about_scripts;
            inspect_scripts(builder, i, &scanner, inspector);
            scanner.notes = notes;
            inspect_files(builder, db, i, &scanner, inspector);
            report_input_faults(builder, i, INSPECTED_PACKAGES, INPUT_OS_PACKAGES, inspector);
            report_input_faults(builder, i, INSPECTED_PACKAGES, INPUT_OTHER_PACKAGES, inspector);
        }
        pairs_free(&entry->variables);
    }
    strlist_free(&about_scripts);
    file_scanner_free(&scanner);
    job_builder_free(builder);
    return db_status(db, err);
}
