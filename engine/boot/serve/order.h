/* order.h - which scripts a booting node gets, and what it may be trusted with. */
#pragma once

#include "common/wire/report.h"
#include "engine/boot/serve/memory.h"
#include "engine/job/job_builder.h"

/* All zero is empty. */
struct boot_order {
    bool diskless;
    enum job_script_lists lists;
    const char *note; /* why a list is left out, or NULL */
    char *scripts_folder;
    char *master; /* its xcatmaster if that is a name, which must be looked up before the push */
};

/* Also settles memory->established; "first_sight" is for a node that has never called.
 * "status" is one that is newer than the database's, or NULL. */
void boot_order_read(struct boot_order *order, struct db *db, const char *name, const char *status,
                     struct boot_memory *memory, bool first_sight);
void boot_order_free(struct boot_order *order);

/* Completes what job_builder_fill has made. */
void boot_order_apply(const struct boot_order *order, const struct boot_memory *memory,
                      struct node_task *task);

/* Notes what a push that ended early tells of a reboot. "entries" are its scripts with their
 * arguments. Returns whether the node is taken to be rebooting. */
bool boot_order_note_loss(const struct boot_order *order, const struct strlist *entries,
                          const struct report *report, struct boot_memory *memory);
