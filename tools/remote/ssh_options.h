/* ssh_options.h - turns the options for ssh that xdsh -o gives into Railyard's own settings. */
#pragma once

#include "common/strlist.h"
#include "engine/settings.h"

/* A zeroed struct is empty. */
struct ssh_options {
    struct strlist words;     /* These are the options as they were given. */
    struct strlist passed_on; /* These are the ones that need OpenSSH's ssh. */
    struct strlist given;     /* These are the keywords that have a value, in lower case. */
    struct strlist paths;     /* These are the file names, with ~ expanded. */
    struct strlist *notes;    /* Warnings are appended here. */
    bool is_verbose;
    bool hides_known_hosts; /* Another file has taken the place of the user's. */
};

/* Applies the words to *settings, which afterwards points into *options. An option that only ssh
 * can follow selects that transport. No option makes a changed host key acceptable, and an
 * unknown one is refused. As in ssh, a keyword's first value counts. */
int ssh_options_apply(struct ssh_settings *settings, struct ssh_options *options,
                      struct error *err);
void ssh_options_free(struct ssh_options *options);
