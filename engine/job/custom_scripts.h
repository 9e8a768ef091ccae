/* custom_scripts.h - the site's scripts that niccustomscripts names. They travel inside the job. */
#pragma once

#include "common/wire/job.h"

/* By name. All zero is empty. */
struct custom_scripts {
    struct pairs contents; /* in base64 */
    struct pairs faults;
};

/* Reads those of one node's column that have not been read yet. "install_folder" may be NULL. */
void custom_scripts_load(struct custom_scripts *scripts, const char *install_folder,
                         const char *column);

/* Gives the job its own. A NIC whose script could not be read gets a conflict. */
void custom_scripts_attach(const struct custom_scripts *scripts, struct job *job);

void custom_scripts_free(struct custom_scripts *scripts);
