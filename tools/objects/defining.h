/* defining.h - the code that mkdef and chdef share to create and change objects. */
#pragma once

#include "db/cluster/define.h"
#include "tools/objects/selection.h"

enum { FLAG_TEMPLATE = FLAG_OWN };

#define NO_IMAGE_DEFAULTS                                                                          \
    "Railyard has no templates to fill an image in from; run copycds, or set pkgdir and pkglist"

/* Opens the database, reads the definitions from the command line (or, with -z, from standard
 * input), applies them, and writes the summary to command->report. */
int define_objects(struct command *command, enum define_mode mode, enum assign_mode how,
                   struct error *err);
