/* script.h - one of the site's scripts or programs, started as xCAT starts it. */
#pragma once

#include "postscripts/runner/run.h"

/* It prints to this process's streams. At the time limit its process group is ended. In a dry run
 * only a program of the C kit is started. Fills a FINISH event. */
void script_execute(struct run *run, struct event *finish);
