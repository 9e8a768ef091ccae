/* defining.h - what mkdef and chdef share. */
#pragma once

#include "db/cluster/define.h"
#include "tools/objects/selection.h"

enum { FLAG_TEMPLATE = FLAG_OWN };

#define NO_IMAGE_BUILDING "it fills in the files for building an image, which is out of scope"

/* Reads the definitions from the command line, or with -z from standard input, applies them and
 * words the report. It opens the database. */
int define_objects(struct command *command, enum define_mode mode, enum assign_mode how,
                   struct error *err);
