/* generate.h - the work of genimage: it installs a recipe's packages and what booting needs into a
 * staged root, and runs the postinstall scripts on it. */
#pragma once

#include "engine/rootfs/recipe.h"
#include "engine/rootfs/staged_dir.h"

struct generate_options {
    bool is_interactive; /* The package manager asks its questions. */
    bool upgrades;       /* The packages of an existing root are upgraded first. */
};

/* Fails if a program that the recipe needs is missing. */
int generate_check(const struct recipe *recipe, struct error *err);

/* Appends one line for each step that generate_root() would take. */
void generate_describe(const struct recipe *recipe, const struct generate_options *options,
                       struct buffer *lines);

int generate_root(const struct recipe *recipe, const struct generate_options *options,
                  const struct staged_dir *dir, struct step_observer *observer, struct error *err);
