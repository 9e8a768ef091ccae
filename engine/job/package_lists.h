/* package_lists.h - reads an image's pkglist and otherpkglist files into the variables that xCAT
 * gives to postscripts.
 *
 * A list has one entry per line. #INCLUDE:FILE#, #ENV:NAME=VALUE# and #NEW_INSTALL_LIST# are
 * directives, anywhere in a line; any other "#" at the start of a word begins a comment. */
#pragma once

#include "common/wire/job.h"

/* In both functions, "paths" is a comma-separated list of files, and variables in a path are
 * taken from "settings". On failure *variables is unchanged. */

/* Sets OSPKGS and ENVLIST. */
int package_lists_read_os(const char *paths, const struct pairs *settings, struct pairs *variables,
                          struct error *err);

/* Sets OTHERPKGS_INDEX, and OTHERPKGSn and ENVLISTn for each install list, counting from 1. */
int package_lists_read_other(const char *paths, const struct pairs *settings,
                             struct pairs *variables, struct error *err);
