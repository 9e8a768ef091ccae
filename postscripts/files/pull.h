/* pull.h - the node's side of xdcp -P. The script's arguments are "-R" or "-", and then paths. */
#pragma once

#include "postscripts/runner/run.h"

void pull_execute(struct run *run, struct event *finish);
