/* job_builder.h - builds the job of each node in a run.
 *
 * job_builder_create() copies everything that the jobs need out of the definitions and scans the
 * files, so that the database is closed before the first connection. job_builder_fill() then
 * assembles a node's job when that node's turn comes. */
#pragma once

#include "engine/identity/host_keys.h"
#include "engine/job/targets.h"
#include "engine/settings.h"

struct address_cache;
struct job_builder;

enum job_script_lists { LISTS_BOTH, LISTS_POSTBOOT, LISTS_NONE };

struct job_spec {
    struct node_selector nodes;
    bool files, software, scripts; /* what to do; done in this order */
    /* The scripts to run. NULL means each node's postscripts, then its postbootscripts. */
    const char *list;
    const char *synclist; /* NULL: the synclists of each node's image */
    enum job_mode mode;
    unsigned time_limit;

    /* Set only for booting nodes; returns the lists that each is to run. An error in a node's
     * scripts or files then fails only that node. */
    enum job_script_lists (*at_boot)(void *context, const char *node);
    void *context;
    /* If this is set, it has the names of variables_names_to_resolve(), and the name service is not
     * asked. It must last until the last job is filled. */
    const struct address_cache *masters;
};

/* Reads the definitions and files for a run. Returns NULL for an unknown node, script or file,
 * which fails the whole run unless "at_boot" is set. Messages for the user are appended to *notes.
 * Release the result with job_builder_free(), which accepts NULL. */
struct job_builder *job_builder_create(const struct settings *settings,
                                       const struct job_spec *request, struct strlist *notes,
                                       struct error *err);
void job_builder_free(struct job_builder *builder);

const struct targets *job_builder_targets(const struct job_builder *builder);

/* Returns true if any node has a synclist, or has an error that may hide one. */
bool job_builder_has_files(const struct job_builder *builder);

/* Returns true if a synclist names an undefined node or group, in which case the intended node may
 * miss a file. The notes from job_builder_create() say where. */
bool job_builder_has_unknown_names(const struct job_builder *builder);

/* Adds the variables, scripts and files to a task that targets_init_task() has initialized. "node"
 * is an index into the targets. A failure concerns only that node, and is only a delay if it sets
 * task->names.awaited. */
int job_builder_fill(const struct job_builder *builder, size_t node, struct node_task *task,
                     struct error *err);

/* Returns the host keys that the site has for all nodes, and sets *public to their public keys, or
 * to NULL if there are none. Both belong to the builder. */
const struct host_keys *job_builder_cluster_keys(const struct job_builder *builder,
                                                 const struct strlist **public);
