/* boot_policy.h - which scripts a booting node gets, and what it may be trusted with. */
#pragma once

#include "common/wire/report.h"
#include "engine/bootserver/boot_record.h"
#include "engine/job/job_builder.h"

/* All zero is empty. */
struct boot_policy {
    bool diskless;
    enum job_script_lists lists;
    const char *note; /* why a list is left out, or NULL */
    char *scripts_dir;
    char *master; /* its xcatmaster if that is a name, which must be looked up before the push */
};

/* Also settles memory->established; "first_sight" is for a node that has never called.
 * "status" is one that is newer than the database's, or NULL. */
void boot_policy_read(struct boot_policy *policy, struct db *db, const char *name,
                      const char *status, struct boot_record *record, bool first_sight);
void boot_policy_free(struct boot_policy *policy);

/* Completes what job_builder_fill has made. */
void boot_policy_apply(const struct boot_policy *policy, const struct boot_record *record,
                       struct node_task *task);

/* Notes what a push that ended early tells of a reboot. "entries" are its scripts with their
 * arguments. Returns whether the node is taken to be rebooting. */
bool boot_policy_note_loss(const struct boot_policy *policy, const struct strlist *entries,
                           const struct report *report, struct boot_record *record);
