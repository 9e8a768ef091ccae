/* inquiry.h - what "resources" and "fit" share: which nodes, whom to ask, and the answer. */
#pragma once

#include "engine/scheduler/survey.h"
#include "tools/frame/command.h"

enum { FLAG_SCHEDULER = FLAG_OWN, FLAG_CACHED, FLAG_MAX_AGE, INQUIRY_OWN };

/* clang-format off */
#define INQUIRY_FLAGS                                                                              \
    { 'w', "where", true }, { FLAG_SCHEDULER, "scheduler", true }, { FLAG_CACHED, "cached" },      \
    { FLAG_MAX_AGE, "max-age", true }
/* clang-format on */

#define INQUIRY_USAGE                                                                              \
    "  --scheduler NAME  slurm or kubernetes: ask it what is in use, and what is held back\n"      \
    "  -w CONDITION      only nodes that meet it: os==alma9, 'free_gpus>=4', state==drained\n"     \
    "  --max-age SECONDS do not visit a node whose hardware was read that recently\n"              \
    "  --cached          visit no node\n"

/* Surveys the nodes of the first word that meet -w, and closes the definitions. Afterwards only
 * survey->machines is narrowed to those. Free *survey after a failure too. */
int inquiry_make(struct command *command, struct survey *survey, struct error *err);

/* Seconds since the hardware was read, or -1 if it never was. */
int64_t inquiry_age(const struct machine *machine);
