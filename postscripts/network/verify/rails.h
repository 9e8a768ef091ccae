/* rails.h - whether the defined rails have link, on a node where others configure them. */
#pragma once

#include "postscripts/runner/run.h"

/* Waits as a network built-in does, changes nothing, and fills a FINISH event. */
void rails_await(struct run *run, struct event *finish);
