/* repositories.h - finds the repositories in an image's package directories. */
#pragma once

#include "engine/rootfs/recipe.h"

/* Adds a URL, or the repositories in a directory, to the recipe's sources unless they are there. A
 * distribution's may also lie one level down, as BaseOS and AppStream do. A directory that has
 * packages but no index is an error, and with "is_required" so is any that has no repository. */
int repositories_add(struct recipe *recipe, const struct repository *repo, bool is_distribution,
                     bool is_required, struct error *err);

/* Returns the source's URL, which for a directory starts with the scheme, such as "file". */
const char *repositories_url(const struct pkg_source *source, const char *scheme,
                             struct pool *pool);
