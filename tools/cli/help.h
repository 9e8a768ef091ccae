/* help.h - --help, made from the tables that the parser reads. */
#pragma once

#include "tools/subcommand.h"

void help_list_subcommands(void);
void help_describe(const struct subcommand *subcommand);
