/* script_list.h - a list of postscripts, as in "configib,confignics --ibaports=2". */
#pragma once

#include "common/wire/job.h"

/* Appends the scripts to the job. A comma always parts two scripts. Within one, blanks part
 * words, quotes group them, and $NAME or ${NAME} gives one of the job's variables, except within
 * single quotes. Nothing else is special, and a value is never split or read again. */
int script_list_add(struct job *job, const char *list, struct error *err);
