/* boot_policy.h - decides which scripts a booting node runs, from its definition and its earlier
 * boots. */
#pragma once

#include "common/wire/report.h"
#include "engine/bootserver/boot_record.h"
#include "engine/job/job_builder.h"

/* A zeroed policy is empty. */
struct boot_policy {
    bool diskless;
    enum job_script_lists lists;
    const char *note; /* This says why a list is skipped, or is NULL. */
    char *scripts_dir;
    struct strlist names; /* These host names must be resolved before the job is built. */
};

/* Fills in the node's policy and updates record->established. "first_sight" is true if the node
 * has never called before. "status" is a status newer than the database's, or NULL. Free the
 * policy with boot_policy_free(). */
void boot_policy_read(struct boot_policy *policy, struct db *db, const char *name,
                      const char *status, struct boot_record *record, bool first_sight);
void boot_policy_free(struct boot_policy *policy);

/* Adds the boot's own scripts and state to a task that job_builder_fill() has filled. */
void boot_policy_apply(const struct boot_policy *policy, const struct boot_record *record,
                       struct node_task *task);

/* Returns true if the report shows that a diskless node has installed what identifies it. */
bool boot_policy_has_identity(const struct boot_policy *policy, const struct report *report);

/* Called when a push has ended early. Notes in the record which script may have rebooted the
 * node, and returns true if the node is presumed to be rebooting. "entries" holds the job's
 * scripts with their arguments. */
bool boot_policy_note_loss(const struct boot_policy *policy, const struct strlist *entries,
                           const struct report *report, struct boot_record *record);
