/* ssh_options.h - turns the options for ssh that xdsh -o gives into Railyard's own settings. */
#pragma once

#include "common/strlist.h"
#include "engine/settings.h"

/* Applies the words to *settings, which afterwards points into them. Warnings are appended to
 * *notes. It fails with ERR_REFUSED at the first option that no setting stands for. */
int ssh_options_apply(struct ssh_settings *settings, struct strlist *words, struct strlist *notes,
                      struct error *err);
