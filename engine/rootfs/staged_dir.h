/* staged_dir.h - builds a directory's new content beside it, and then exchanges the two, so that a
 * crash or a full disk leaves either all of the old content or all of the new.
 *
 * The work is done in ".NAME.staging" beside the target, which only root can enter. The next
 * staged_dir_open() removes what a killed command left there. The caller holds a lock. */
#pragma once

#include "common/pool.h"
#include "engine/rootfs/root_step.h"

/* A zeroed struct may be closed. */
struct staged_dir {
    const char *target;  /* the real path of the directory to replace */
    const char *content; /* the new content, at first an empty directory */
    const char *scratch; /* a directory for temporary files, on the same file system */
    bool has_old;        /* The target exists, and is not empty. */

    const char *staging, *previous;
    struct pool pool;
};

/* The parent of "target" must exist. It fails if anything is mounted on or below the target. */
int staged_dir_open(struct staged_dir *dir, const char *target, struct step_observer *observer,
                    struct error *err);

/* Flushes the new content, and checks once more that the exchange is safe. */
int staged_dir_flush(const struct staged_dir *dir, struct step_observer *observer,
                     struct error *err);

/* Puts the flushed content in the target's place. */
int staged_dir_commit(const struct staged_dir *dir, struct error *err);

/* Removes the scratch files and whichever content is not in place. A failure is only a warning. */
void staged_dir_close(struct staged_dir *dir, struct step_observer *observer);

/* Returns true if the target is missing because a command was killed while it exchanged the two in
 * two steps. staged_dir_open() and staged_dir_recover() put it back. */
bool staged_dir_is_half_exchanged(const char *target);
int staged_dir_recover(const char *target, struct error *err);

bool dir_has_entries(const char *path);

/* Appends the mount points that are on or below a real path. */
int dir_list_mounts(const char *path, struct strlist *mounts, struct error *err);
