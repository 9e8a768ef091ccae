#include "engine/rootfs/generate.h"

#include <string.h>

#include "common/path_in_root.h"
#include "engine/image/pack/requirements.h"
#include "engine/rootfs/installer.h"

static const struct installer *installer_of(const struct recipe *recipe)
{
    return recipe->distro.family == FAMILY_DEBIAN ? &installer_apt : &installer_dnf;
}

int generate_check(const struct recipe *recipe, struct error *err)
{
    return installer_of(recipe)->check(recipe, err);
}

static void describe_requests(const struct pkg_requests *requests, struct buffer *lines)
{
    FOR_EACH (request, requests) {
        char *names = strlist_join(&request->entries, " ");

        buffer_printf(lines, "would %s %s\n", request->removes ? "remove" : "install", names);
        free(names);
    }
}

void generate_describe(const struct recipe *recipe, const struct generate_options *options,
                       struct buffer *lines)
{
    buffer_printf(lines, "would %s %s\n",
                  !recipe->extends_root ? "make a new root in"
                  : options->upgrades   ? "upgrade and add to"
                                        : "add to",
                  recipe->root);
    if (!recipe->has_distribution)
        buffer_add_text(lines, "would use the root's own repositories\n");
    FOR_EACH (source, &recipe->sources)
        buffer_printf(lines, "would use %s%s%s\n", source->place,
                      recipe->distro.family == FAMILY_DEBIAN ? " " : "",
                      recipe->distro.family == FAMILY_DEBIAN ? source->suite : "");
    describe_requests(&recipe->os, lines);
    buffer_add_text(lines, "would install what booting still needs\n");
    describe_requests(&recipe->other, lines);
    FOR_EACH (script, &recipe->postinstall)
        buffer_printf(lines, "would run %s\n", *script);
}

/* A package manager inside the root finds the repositories under the paths that they have here. */
static const struct contain_bind *binds_for(struct root_build *build)
{
    struct contain_bind *binds =
        pool_alloc(&build->pool, (build->recipe->sources.count + 2) * sizeof(*binds));
    size_t count = 0;

    binds[count++] = (struct contain_bind){ build->dir->scratch, INSTALL_SCRATCH, true };
    FOR_EACH (source, &build->recipe->sources)
        if (*source->place == '/')
            binds[count++] = (struct contain_bind){ source->place, source->place };
    return binds;
}

static int apply_list(struct root_build *build, const struct pkg_requests *requests,
                      const char *list, struct error *err)
{
    FOR_EACH (request, requests) {
        root_step_begin(build->observer, "%s the packages of %s",
                        request->removes ? "removing" : "installing", list);
        if (installer_of(build->recipe)->apply(build, request, false, err) < 0)
            return error_prefix(err, "%s", list);
    }
    return 0;
}

/* A node can boot without D-Bus, but logind, the network managers and slurmd need it. */
static const char *list_missing(struct root_build *build, struct strlist *packages)
{
    const char *root = build->dir->content;

    strlist_free(packages);
    requirements_list_missing(root, build->recipe->kernelver, true, packages);
    if (!exists_in_root(root, "/usr/bin/dbus-daemon") &&
        !exists_in_root(root, "/usr/bin/dbus-broker"))
        strlist_add(packages, "dbus");
    return pool_take(&build->pool, strlist_join(packages, " "));
}

static int add_boot_packages(struct root_build *build, struct error *err)
{
    struct pkg_request request = { 0 };
    const char *names = list_missing(build, &request.entries);
    int result = 0;

    if (*names) {
        root_step_begin(build->observer, "installing what booting needs: %s", names);
        if (installer_of(build->recipe)->apply(build, &request, true, err) < 0)
            result = error_prefix(err, "cannot install what booting needs");
        else if (*(names = list_missing(build, &request.entries)))
            result =
                error_set(err, ERR_SYSTEM,
                          "after their installation, the root still lacks the files of: %s", names);
    }
    strlist_free(&request.entries);
    return result;
}

/* The upgrade comes first, so that a version that a list pins wins. The kernel comes before
 * otherpkglist, whose drivers may build against it, and that list may remove what booting needs. */
static int install_packages(struct root_build *build, struct error *err)
{
    const struct recipe *recipe = build->recipe;
    const struct installer *installer = installer_of(recipe);

    if (installer->start(build, err) < 0)
        return -1;
    if (recipe->extends_root && build->options->upgrades) {
        root_step_begin(build->observer, "upgrading the root's packages");
        if (installer->upgrade(build, err) < 0)
            return -1;
    }
    if (apply_list(build, &recipe->os, "pkglist", err) < 0 || add_boot_packages(build, err) < 0 ||
        apply_list(build, &recipe->other, "otherpkglist", err) < 0 ||
        add_boot_packages(build, err) < 0)
        return -1;
    return installer->finish ? installer->finish(build, err) : 0;
}

/* Scripts often spell out the root's path, so they see the staged root in its final place. */
static int run_postinstall(struct root_build *build, const char *script, struct error *err)
{
    const struct recipe *recipe = build->recipe;
    const char *const argv[] = { script,
                                 recipe->root,
                                 recipe->distro.osvers,
                                 recipe->distro.arch,
                                 recipe->profile,
                                 pool_bytes(&build->pool, script,
                                            (size_t)(strrchr(script, '/') - script)),
                                 NULL };
    const struct step_program program = {
        .argv = argv,
        .where = { .root = build->dir->content, .on_host = true, .shown_at = build->dir->target },
        .variables = &recipe->variables,
        .is_talkative = true,
        .is_interactive = build->options->is_interactive,
    };

    root_step_begin(build->observer, "running %s", script);
    return root_step_run(build->observer, &program, err);
}

int generate_root(const struct recipe *recipe, const struct generate_options *options,
                  const struct staged_dir *dir, struct step_observer *observer, struct error *err)
{
    struct root_build build = { recipe, options, dir, observer };
    int result = 0;

    build.where = (struct containment){ .root = dir->content,
                                        .name_lookup = true,
                                        .binds = binds_for(&build) };
    if (recipe->extends_root) {
        root_step_begin(observer, "copying the present root");
        result = root_step_copy_tree(observer, dir->target, dir->content, err);
    }
    if (result == 0)
        result = install_packages(&build, err);
    for (size_t i = 0; result == 0 && i < recipe->postinstall.count; i++)
        result = run_postinstall(&build, recipe->postinstall.items[i], err);
    strlist_free(&build.command);
    pairs_free(&build.variables);
    pool_free(&build.pool);
    return result;
}
