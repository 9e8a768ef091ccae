/* rollback.h - the node's part of railyard rollback, which puts back the files of one run.
 *
 * Each file is compared with the run's log. One that is as the run found it needs nothing, one that
 * is as the run left it is put back, and any other is refused. The log and the copies stay, so a
 * rollback that was cut short can simply be repeated. */
#pragma once

#include "postscripts/runner/postscript.h"

extern const struct postscript rollback_postscript;
