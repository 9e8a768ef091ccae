/* attribute_help.h - "-h -t TYPE": the type's attributes, and where each is kept. */
#pragma once

#include "tools/cli/command.h"

int attribute_help_print(const struct command *command, struct error *err);
