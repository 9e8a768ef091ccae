/* script_list.h - parses a list of postscripts, such as "configib,confignics --ibaports=2". */
#pragma once

#include "common/wire/job.h"

/* Appends the scripts to the job. A comma always separates two scripts, even inside quotes. Within
 * a script, whitespace separates words and quotes group them. $NAME and ${NAME} expand to one of
 * the job's variables, except inside single quotes. Nothing else is special, and an expanded value
 * is never split or expanded again. */
int script_list_add(struct job *job, const char *list, struct error *err);
