#include "engine/rootfs/recipe.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "engine/image/image.h"
#include "engine/install_dir.h"
#include "engine/job/package_lists.h"
#include "engine/job/variables.h"
#include "engine/rootfs/repositories.h"
#include "engine/rootfs/staged_dir.h"

static const char *attribute(struct recipe *recipe, struct object *image, const char *name)
{
    const char *text = object_text(image, attribute_named(TYPE_OSIMAGE, name), NULL);

    return text_is_set(text) ? pool_text(&recipe->pool, text) : NULL;
}

/* xCAT's genimage acts on these. One that would leave the root without something is refused. */
static int check_unused(struct recipe *recipe, struct object *image, struct error *err)
{
    static const struct {
        const char *name, *advice;
        bool is_refused;
    } unused[] = {
        { "driverupdatesrc", "list the drivers' packages in otherpkglist", true },
        { "kitcomponents", "list the kits' packages in otherpkglist", true },
        { "osupdatename", "add the updates' directory to pkgdir", true },
        { "krpmver", "kernelver alone chooses the kernel" },
        { "nodebootif", "nodeset passes it to the kernel" },
        { "otherifce", "define the nodes' nicips, and run confignetwork" },
        { "permission", "it belongs to statelite" },
        { "dump", "nodeset passes it to the kernel; list the kdump tools in pkglist" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(unused); i++) {
        if (!attribute(recipe, image, unused[i].name))
            continue;
        if (unused[i].is_refused)
            return error_set(err, ERR_REFUSED, "Railyard does not use %s; unset it, and %s",
                             unused[i].name, unused[i].advice);
        db_warn(image->db, "%s of %s has no effect on the root; %s", unused[i].name, image->name,
                unused[i].advice);
    }
    return 0;
}

static int read_distro(struct recipe *recipe, struct object *image, struct error *err)
{
    const char *osvers = attribute(recipe, image, "osvers"),
               *arch = attribute(recipe, image, "osarch");
    struct distro of_root = { 0 };

    if (!distro_name_is_usable(osvers) || !arch)
        return error_set(err, ERR_INPUT,
                         "it needs an osvers, such as rocky9.4 or debian12, and an osarch");
    if (!arch_find(arch) || arch_find(arch) != arch_find(NULL))
        return error_set(err, ERR_REFUSED,
                         "its osarch, %s, is not this host's; build the root on such a machine, "
                         "and bring it here with railyard import-image",
                         arch);
    if (recipe->extends_root && distro_of_root(recipe->root, &of_root, &recipe->pool, err) < 0)
        return error_prefix(err, "cannot add to %s (--fresh starts anew)", recipe->root);
    recipe->distro = (struct distro){ osvers, arch, distro_family_of(osvers) };
    if (recipe->distro.family && of_root.family && of_root.family != recipe->distro.family)
        return error_set(err, ERR_REFUSED, "its osvers is %s, but its root is %s; add --fresh",
                         osvers, of_root.osvers);
    if (!recipe->distro.family)
        recipe->distro.family = of_root.family;
    if (!recipe->distro.family)
        return error_set(err, ERR_REFUSED,
                         "%s is of neither the Red Hat nor the Debian family; start osvers with a "
                         "name such as rocky or ubuntu, or use railyard import-image",
                         osvers);
    return 0;
}

static int read_lists(struct recipe *recipe, struct object *image, struct error *err)
{
    const char *pkglist = attribute(recipe, image, "pkglist");
    const char *otherpkglist = attribute(recipe, image, "otherpkglist");
    const char *pkgdir = attribute(recipe, image, "pkgdir");
    const char *otherpkgdir = attribute(recipe, image, "otherpkgdir");
    struct pairs lists = { 0 };
    int result = -1;

    pairs_set(&lists, "INSTALLDIR", site_install_dir(image->db));
    pairs_set(&lists, "OSVER", recipe->distro.osvers);
    pairs_set(&lists, "ARCH", recipe->distro.arch);
    pairs_set(&lists, "OSPKGDIR", pkgdir ? pkgdir : "");
    pairs_set(&lists, "OTHERPKGDIR", otherpkgdir && otherpkglist ? otherpkgdir : "");
    if ((pkglist && package_lists_read_os(pkglist, &recipe->variables, &lists, err) < 0) ||
        pkg_requests_read_os(&lists, &recipe->os, err) < 0)
        error_format_prefix(err, "pkglist");
    else if ((otherpkglist &&
              package_lists_read_other(otherpkglist, &recipe->variables, &lists, err) < 0) ||
             pkg_requests_read_other(&lists, &recipe->other, err) < 0)
        error_format_prefix(err, "otherpkglist");
    else
        result = 0;
    FOR_EACH (entry, &recipe->os.group_removals)
        db_warn(image->db, "%s: groups are never removed", *entry);
    FOR_EACH (entry, &recipe->other.group_removals)
        db_warn(image->db, "%s: groups are never removed", *entry);
    pairs_free(&lists);
    return result;
}

/* A directory that the image names must be there. One that is only xCAT's default need not be. */
static int read_sources(struct recipe *recipe, struct object *image, struct error *err)
{
    const bool has_pkgdir = attribute(recipe, image, "pkgdir") != NULL;
    const char *kerneldir = attribute(recipe, image, "kerneldir");

    FOR_EACH (repo, &recipe->os.repos)
        if (repositories_add(recipe, repo, true, has_pkgdir, err) < 0)
            return error_prefix(err, "pkgdir");
    recipe->has_distribution = recipe->sources.count > 0;
    if (!recipe->has_distribution && !recipe->extends_root)
        return error_set(err, ERR_INPUT,
                         "it has no packages to start from; run copycds, or set pkgdir to a "
                         "directory or a URL");
    FOR_EACH (repo, &recipe->other.repos)
        if (repositories_add(recipe, repo, false, false, err) < 0)
            return error_prefix(err, "otherpkgdir");
    if (!recipe->kernelver)
        return 0;
    if (!kerneldir)
        kerneldir = pool_printf(&recipe->pool, "%s/kernels", site_install_dir(image->db));
    return repositories_add(
        recipe,
        &(struct repository){ pool_printf(&recipe->pool, "%s/%s", kerneldir, recipe->kernelver) },
        false, false, err);
}

static int check_script(const char *path, struct error *err)
{
    char start[256] = "";
    int fd = *path == '/' ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    int result = 0;

    if (*path != '/')
        result = error_set(err, ERR_INPUT, "%s is not a full path", path);
    else if (fd < 0 || read(fd, start, sizeof(start) - 1) < 0)
        result = error_errno(err, "cannot read %s", path);
    else if (access(path, X_OK) < 0)
        result = error_set(err, ERR_INPUT, "%s is not executable; run chmod +x on it", path);
    else if (text_skip_bom(start) != start ||
             (text_starts_with(start, "#!") && start[strcspn(start, "\r\n")] == '\r'))
        result =
            error_set(err, ERR_INPUT,
                      "%s has Windows line ends or a byte-order mark; run dos2unix on it", path);
    file_close(&fd);
    return result;
}

static int read_postinstall(struct recipe *recipe, struct object *image, struct error *err)
{
    static const char *const exported[][2] = {
        { "IMG_ARCH", "osarch" },
        { "IMG_OSVER", "osvers" },
        { "IMG_PROFILE", "profile" },
        { "IMG_PKGLIST", "pkglist" },
        { "IMG_PKGDIR", "pkgdir" },
        { "IMG_OTHERPKGLIST", "otherpkglist" },
        { "IMG_OTHERPKGDIR", "otherpkgdir" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(exported); i++) {
        const char *value = attribute(recipe, image, exported[i][1]);

        pairs_set(&recipe->variables, exported[i][0], value ? value : "");
    }
    pairs_set(&recipe->variables, "IMG_NAME", recipe->name);
    pairs_set(&recipe->variables, "IMG_KERNELVERSION", recipe->kernelver ? recipe->kernelver : "");
    pairs_set(&recipe->variables, "IMG_ROOTIMGDIR", recipe->root);
    recipe->profile = pool_text(&recipe->pool, pairs_get(&recipe->variables, "IMG_PROFILE"));
    strlist_split(&recipe->postinstall, attribute(recipe, image, "postinstall"), ",");
    FOR_EACH (script, &recipe->postinstall)
        if (check_script(*script, err) < 0)
            return error_prefix(err, "postinstall");
    return 0;
}

int recipe_read(struct recipe *recipe, struct db *db, const char *name, const char *kernelver,
                bool fresh, struct error *err)
{
    const char *dir;
    struct object image;
    int result = 0;

    *recipe = (struct recipe){ 0 };
    dir = image_bootable_dir(db, name, &recipe->pool, err);
    if (!dir)
        return -1;
    object_open(&image, db, TYPE_OSIMAGE, name);
    recipe->name = pool_text(&recipe->pool, name);
    recipe->rootimgdir = dir;
    recipe->root = pool_printf(&recipe->pool, "%s/rootimg", dir);
    recipe->extends_root = !fresh && dir_has_entries(recipe->root);
    recipe->kernelver = kernelver ? kernelver : attribute(recipe, &image, "kernelver");
    variables_of_image(db, name, &recipe->variables);
    if (recipe->kernelver && !distro_name_is_usable(recipe->kernelver))
        result =
            error_set(err, ERR_INPUT, "'%.100s' is not the release of a kernel", recipe->kernelver);
    else if (check_unused(recipe, &image, err) < 0 || read_distro(recipe, &image, err) < 0 ||
             read_lists(recipe, &image, err) < 0 || read_sources(recipe, &image, err) < 0 ||
             read_postinstall(recipe, &image, err) < 0)
        result = error_prefix(err, "image %s", name);
    object_close(&image);
    return result;
}

void recipe_free(struct recipe *recipe)
{
    pkg_requests_free(&recipe->os);
    pkg_requests_free(&recipe->other);
    free(recipe->sources.items);
    strlist_free(&recipe->postinstall);
    pairs_free(&recipe->variables);
    pool_free(&recipe->pool);
    *recipe = (struct recipe){ 0 };
}
