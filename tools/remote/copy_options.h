/* copy_options.h - how xdcp, pscp and prsync copy files, and the options of rsync and scp that say
 * so. Neither program is run, so an option is followed, has no effect on the result, or is refused.
 */
#pragma once

#include <stdbool.h>

#include "common/error.h"

struct copy_options {
    bool recursive;
    bool keeps_mode, keeps_time, keeps_owner, keeps_group;
    bool follows_links; /* Links are always followed. This says that the user has asked for it. */
    bool is_dry_run;
};

/* Applies options for rsync or scp, such as "-t --checksum". The first word may lack its dash. */
int copy_options_read(struct copy_options *options, const char *text, bool for_scp,
                      struct error *err);
