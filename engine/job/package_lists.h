/* package_lists.h - an image's pkglist and otherpkglist, as xCAT's variables.
 *
 * A list has an entry a line. #INCLUDE:FILE#, #ENV:NAME=VALUE# and #NEW_INSTALL_LIST# are
 * directives; any other "#" at the start of a word begins a comment. */
#pragma once

#include "common/wire/job.h"

/* "paths" is joined by commas. ${NAME} in a path is taken from "settings". After a failure
 * *variables is as it was. */

/* Sets OSPKGS and ENVLIST. */
int package_lists_read_os(const char *paths, const struct pairs *settings, struct pairs *variables,
                          struct error *err);

/* Sets OTHERPKGS_INDEX, and OTHERPKGSn and ENVLISTn for each list from 1. */
int package_lists_read_other(const char *paths, const struct pairs *settings,
                             struct pairs *variables, struct error *err);
