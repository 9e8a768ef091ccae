/* job_builder_state.h - declarations that only job_builder.c and job_inspect.c share. */
#pragma once

#include "engine/filesync/script_dir.h"
#include "engine/filesync/sync_plan.h"
#include "engine/job/environment.h"
#include "engine/job/job_addresses.h"
#include "engine/job/job_builder.h"
#include "engine/job/job_inputs.h"
#include "engine/job/mypostscript.h"

struct job_node {
    struct pairs variables;
    struct strlist cells; /* the values that the site's template takes from tables */
    char *list;
    size_t postboot_index; /* the offset in "list" of what later boots run */
    enum job_script_lists lists;
    struct sync_plan *sync_plan; /* NULL if the node gets no files */
    bool has_custom_scripts;
};

struct job_builder {
    struct job_spec request; /* its pointers are valid only during job_builder_create() */
    bool has_own_list, has_unknown_names;
    bool isolates_faults; /* an error in a node's scripts or files fails only that node */
    struct environment_size shared_size; /* the size of "variables" */
    /* The last list that was checked, and the result. Most nodes have the same list. */
    char *last_list;
    struct list_facts {
        bool has_site_scripts;
        unsigned inputs; /* The list's built-ins need these. */
    } last_facts;
    struct targets targets;
    struct job_node *entries; /* one for each node */
    struct pairs variables;
    struct mypostscript template;
    struct error template_fault; /* It has a kind if the template cannot be read. */
    struct strlist config_servers;
    struct job_addresses addresses;
    struct job_inputs *inputs;
    struct script_dir *script_dir;
    struct {
        struct named_sync_plan {
            char *lists, *environvar;
            struct sync_plan *sync_plan;
            struct error fault; /* why "sync_plan" is NULL */
        } * items;
        size_t count;
    } sync_plans;
};

/* These are the steps of job_builder_create(). */
struct job_builder *job_builder_begin(const struct settings *settings,
                                      const struct job_spec *request, struct db *db,
                                      struct error *err);
void job_builder_check_custom_scripts(struct job_builder *builder, size_t node,
                                      struct file_scanner *scanner);
int job_builder_check_scripts(struct job_builder *builder, size_t node,
                              struct file_scanner *scanner, struct error *err);
int job_builder_check_environment(const struct job_builder *builder, const struct job_node *entry,
                                  struct error *err);
int job_builder_read_files(struct job_builder *builder, struct db *db, size_t node,
                           struct file_scanner *scanner, struct error *err);
void job_builder_read_definition(struct job_builder *builder, struct db *db, size_t index);
