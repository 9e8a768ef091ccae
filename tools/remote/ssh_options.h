/* ssh_options.h - turns the options for ssh that xdsh -o gives into Railyard's own settings. */
#pragma once

#include "common/strlist.h"
#include "engine/settings.h"

/* A zeroed struct is empty. */
struct ssh_options {
    struct strlist words;     /* These are the options as they were given. */
    struct strlist passed_on; /* These are the ones that need OpenSSH's ssh. */
    struct strlist *notes;    /* Warnings are appended here. */
};

/* Applies the words to *settings, which afterwards points into *options. An option that only ssh
 * can follow selects that transport. One that would weaken the check of the host key, or is
 * unknown, is refused. */
int ssh_options_apply(struct ssh_settings *settings, struct ssh_options *options,
                      struct error *err);
void ssh_options_free(struct ssh_options *options);
