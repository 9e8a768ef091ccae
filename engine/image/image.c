#include "engine/image/image.h"

#include <string.h>
#include <sys/stat.h>

#include "common/agent_install/units.h"
#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "engine/boot/init_state.h"
#include "engine/install_dir.h"

static const char *cell_of(struct db *db, const char *table, const char *name, const char *column)
{
    const struct row *row = name ? db_enabled_row(db, table_named(table), name) : NULL;

    return row ? row_cell(row, column) : NULL;
}

bool image_name_is_method(const char *name)
{
    static const char *const methods[] = { "install",  "netboot",    "statelite",
                                           "sysclone", "boottarget", "raw" };

    for (size_t i = 0; i < ARRAY_LENGTH(methods); i++)
        if (text_equal(name, methods[i]))
            return true;
    return false;
}

bool image_is_diskless(struct db *db, const char *provmethod)
{
    const char *method = cell_of(db, "osimage", provmethod, "provmethod");

    method = method ? method : provmethod;
    return text_equal(method, "netboot") || text_equal(method, "statelite");
}

const char *image_dir(struct db *db, const char *name, struct pool *pool)
{
    const char *dir = cell_of(db, "linuximage", name, "rootimgdir");
    const char *os = cell_of(db, "osimage", name, "osvers");
    const char *arch = cell_of(db, "osimage", name, "osarch");
    const char *profile = cell_of(db, "osimage", name, "profile");

    if (dir || !os || !arch || !profile)
        return dir ? pool_text(pool, dir) : NULL;
    return pool_printf(pool, "%s/netboot/%s/%s/%s", site_install_dir(db), os, arch, profile);
}

/* Returns the path of a non-empty file with one of these names, or NULL. If there are several, it
 * takes the newest if "newest" is set, and otherwise the first. */
static const char *find_file(const char *dir, const char *const *names, bool newest,
                             struct pool *pool)
{
    const char *best = NULL;
    time_t best_time = 0;

    for (; *names && (newest || !best); names++) {
        const char *path =
            pool_printf(pool, "%s%s%s", dir, text_ends_with(dir, "/") ? "" : "/", *names);
        struct stat found;

        if (stat(path, &found) == 0 && S_ISREG(found.st_mode) && found.st_size &&
            (!best || found.st_mtime > best_time)) {
            best = path;
            best_time = found.st_mtime;
        }
    }
    return best;
}

static const char *find_xcat_root(const char *dir, struct pool *pool)
{
    static const char *const roots[] = { "rootimg.cpio.gz",
                                         "rootimg.cpio.xz",
                                         "rootimg.tar.gz",
                                         "rootimg.tar.xz",
                                         "rootimg.sfs",
                                         "rootimg.gz",
                                         NULL };

    return find_file(dir, roots, true, pool);
}

static int find_xcat_files(struct image *image, const char *dir, struct pool *pool,
                           struct error *err)
{
    static const char *const kernels[] = { "kernel", NULL };
    static const char *const initrds[] = { "initrd-stateless.gz", "initrd.gz", NULL };
    struct strlist missing = { 0 };

    image->kernel = find_file(dir, kernels, false, pool);
    image->initrd = find_file(dir, initrds, false, pool);
    image->root = find_xcat_root(dir, pool);
    if (!image->kernel && !image->initrd && !image->root)
        return error_set(err, ERR_NOT_FOUND, "image %s has not been packed; %srun: packimage %s",
                         image->name,
                         file_exists_in(dir, "rootimg")
                             ? ""
                             : "make its root with genimage or railyard import-image, then ",
                         image->name);
    if (!image->kernel)
        strlist_add(&missing, kernels[0]);
    if (!image->initrd)
        strlist_add(&missing, initrds[0]);
    if (!image->root)
        strlist_add(&missing, "rootimg.cpio.gz or other packed root");
    if (!missing.count)
        return 0;
    error_format(err, ERR_NOT_FOUND, "image %s has no %s in %s; %s", image->name,
                 pool_take(pool, strlist_join(&missing, " and no ")), dir,
                 file_exists_in(dir, "rootimg")
                     ? "pack it with packimage"
                     : "build it with genimage, then pack it with packimage");
    strlist_free(&missing);
    return -1;
}

static int check_definition(struct db *db, const char *name, struct pool *pool, struct error *err)
{
    const char *method = cell_of(db, "osimage", name, "provmethod");

    if (!object_exists(db, TYPE_OSIMAGE, name))
        return object_missing(db, TYPE_OSIMAGE, name, err);
    if (text_equal(method, "install"))
        return error_set(err, ERR_REFUSED,
                         "image %s installs onto a disk, which Railyard does not do", name);
    if (!method && !image_dir(db, name, pool))
        return error_set(err, ERR_INPUT,
                         "image %s has no provmethod and no rootimgdir; set provmethod=netboot, "
                         "imagetype=linux and rootimgdir",
                         name);
    if (!method)
        return error_set(err, ERR_INPUT, "image %s has no provmethod; set provmethod=netboot",
                         name);
    if (!text_equal(method, "netboot"))
        return error_set(err, ERR_REFUSED,
                         "image %s has provmethod=%s; Railyard boots only netboot images", name,
                         method);
    if (!boot_word_is_plain(name) || strchr(name, '/'))
        return error_set(err, ERR_INPUT, "'%s' cannot be part of a URL; rename the image", name);
    if (cell_of(db, "linuximage", name, "boottarget"))
        return error_set(err, ERR_REFUSED, "image %s has a boottarget, which Railyard does not use",
                         name);
    return 0;
}

const char *image_bootable_dir(struct db *db, const char *name, struct pool *pool,
                               struct error *err)
{
    const char *dir = image_dir(db, name, pool);

    if (check_definition(db, name, pool, err) < 0)
        return NULL;
    if (!dir)
        error_format(err, ERR_INPUT,
                     "image %s has no rootimgdir; set it, together with imagetype=linux", name);
    else if (*dir != '/' || !boot_word_is_plain(dir))
        error_format(err, ERR_INPUT,
                     "rootimgdir of %s must be a full path of letters, digits and _.+-@~", name);
    else
        return dir;
    return NULL;
}

static int take_version(struct image *image, const char *dir, const struct image_version *version,
                        struct pool *pool, struct error *err)
{
    const char *place = pool_printf(pool, "%s%s" VERSIONS_DIR "/%s", dir,
                                    text_ends_with(dir, "/") ? "" : "/", version->id);
    struct stat root;

    image->version = pool_text(pool, version->id);
    image->is_labelled = version->is_labelled;
    image->root_size = version->root_size;
    image->root_digest = version->root_digest;
    image->kernel = find_file(place, (const char *[]){ VERSION_KERNEL, NULL }, false, pool);
    image->initrd = find_file(place, (const char *[]){ VERSION_INITRD, NULL }, false, pool);
    image->root = pool_printf(pool, "%s/" VERSION_ROOT, place);
    if (!image->kernel || !image->initrd || stat(image->root, &root) < 0 ||
        root.st_size != version->root_size)
        return error_set(err, ERR_NOT_FOUND,
                         "a file in %s is missing or damaged; run: packimage %s", place,
                         image->name);
    return 0;
}

/* "id" is NULL for the latest version. */
static int find_files(struct image *image, const char *dir, const char *id, struct pool *pool,
                      struct error *err)
{
    struct image_versions versions;
    const struct image_version *version;
    int result;

    if (image_versions_load(dir, &versions, err) < 0)
        return -1;
    version = id ? image_versions_find(&versions, id) : versions.count ? versions.items : NULL;
    if (version)
        result = take_version(image, dir, version, pool, err);
    else if (id)
        result = error_set(err, ERR_NOT_FOUND,
                           "image %s has no version '%.100s'; see: packimage --list %s",
                           image->name, id, image->name);
    else
        result = find_xcat_files(image, dir, pool, err);
    image_versions_free(&versions);
    return result;
}

/* The shipped rules for the web servers hide every directory named rootimg. */
static int check_is_served(struct db *db, const struct image *image, struct error *err)
{
    const char *top = site_install_dir(db);
    const size_t length = strlen(top) - text_ends_with(top, "/");

    if (strncmp(image->root, top, length) == 0 && image->root[length] == '/' &&
        !strstr(image->root + length + 1, "/rootimg/"))
        return 0;
    return error_set(err, ERR_INPUT,
                     "Railyard's rules for the web server do not serve %s; the rootimgdir of %s "
                     "must be a path below %s, with no part named rootimg, and may be a link",
                     image->root, image->name, top);
}

int image_read(struct db *db, const char *name, struct image *image, struct pool *pool,
               struct error *err)
{
    /* An osimage may have "@" in its own name. */
    const char *at = object_exists(db, TYPE_OSIMAGE, name) ? NULL : strrchr(name, '@'), *dir;

    name = at ? pool_bytes(pool, name, (size_t)(at - name)) : name;
    dir = image_bootable_dir(db, name, pool, err);
    if (!dir)
        return -1;
    *image = (struct image){ name,
                             cell_of(db, "osimage", name, "osvers"),
                             cell_of(db, "osimage", name, "osarch"),
                             cell_of(db, "osimage", name, "profile"),
                             cell_of(db, "linuximage", name, "addkcmdline"),
                             cell_of(db, "linuximage", name, "nodebootif"),
                             cell_of(db, "linuximage", name, "dump"),
                             cell_of(db, "linuximage", name, "crashkernelsize"),
                             .is_pinned = at };
    if (find_files(image, dir, at ? at + 1 : NULL, pool, err) < 0)
        return -1;
    return init_has_run(db) ? check_is_served(db, image, err) : 0;
}

static void warn_if_xcat_packed_later(struct db *db, const struct image *image, struct pool *pool)
{
    const char *dir = image_dir(db, image->name, pool), *theirs = find_xcat_root(dir, pool);
    struct stat other, own;

    if (theirs && !image->is_pinned && stat(theirs, &other) == 0 && stat(image->root, &own) == 0 &&
        other.st_mtime > own.st_mtime)
        db_warn(db,
                "%s is newer than the version that nodes boot; run Railyard's packimage, or remove "
                "%s/" VERSIONS_DIR " to boot xCAT's files",
                theirs, dir);
}

void image_warn_if_unready(struct db *db, const struct image *image)
{
    struct pool pool = { 0 };
    const char *root = pool_printf(&pool, "%s/rootimg", image_dir(db, image->name, &pool));
    struct error a_loop, unserved;
    char *settings = path_in_root(root, NODE_SETTINGS, true, &a_loop);
    struct stat prepared, packed;

    if (image->version) {
        warn_if_xcat_packed_later(db, image, &pool);
        if (check_is_served(db, image, &unserved) < 0)
            db_warn(db, "%s", unserved.text);
    } else if (settings && stat(settings, &prepared) == 0) {
        if (stat(image->root, &packed) == 0 && packed.st_mtime < prepared.st_mtime)
            db_warn(db, "%s is older than what prepare-image wrote; pack it again: packimage %s",
                    image->root, image->name);
    } else if (exists_in_root(root, "/etc")) {
        db_warn(db,
                "nodes that boot %s will not call railyard serve; run railyard prepare-image %s, "
                "and pack it again",
                image->name, root);
    }
    free(settings);
    pool_free(&pool);
}
