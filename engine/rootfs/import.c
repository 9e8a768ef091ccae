#include "engine/rootfs/import.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "engine/rootfs/oci.h"

static int find_place(struct import_source *source, const char *path, bool *is_dir,
                      struct pool *pool, struct error *err)
{
    struct stat found;
    char *real;

    if (stat(path, &found) < 0)
        return error_errno(err, "cannot read %s", path);
    *is_dir = S_ISDIR(found.st_mode);
    /* The helper gets a pipe such as /dev/stdin by its descriptor, and it has no real path. */
    real = *is_dir ? realpath(path, NULL) : xstrdup(path);
    if (!real)
        return error_errno(err, "cannot read %s", path);
    source->place = pool_take(pool, real);
    return 0;
}

/* As in skopeo, the path ends at its first colon, since a tag may hold colons too. */
static int parse_oci(struct import_source *source, const char *text, struct pool *pool,
                     struct error *err)
{
    const size_t length = strcspn(text, ":");
    bool is_dir;

    if (find_place(source, pool_bytes(pool, text, length), &is_dir, pool, err) < 0)
        return -1;
    source->kind = is_dir ? SOURCE_OCI : SOURCE_OCI_ARCHIVE;
    source->tag = text[length] && text[length + 1] ? text + length + 1 : NULL;
    return 0;
}

int import_source_parse(struct import_source *source, const char *text, struct pool *pool,
                        struct error *err)
{
    const size_t transport = strspn(text, TEXT_LETTERS "-");
    bool is_dir;

    if (access(text, F_OK) == 0 || !transport || text[transport] != ':') {
        if (find_place(source, text, &is_dir, pool, err) < 0)
            return err->kind == ERR_NOT_FOUND && strchr(text, ':')
                       ? error_set(err, ERR_NOT_FOUND,
                                   "there is no file %s; for a registry, write docker://%s", text,
                                   text)
                       : -1;
        source->kind = !is_dir                              ? SOURCE_TAR
                       : file_exists_in(text, "oci-layout") ? SOURCE_OCI
                                                            : SOURCE_DIRECTORY;
        return 0;
    }
    if (text_starts_with(text, "oci:") || text_starts_with(text, "oci-archive:"))
        return parse_oci(source, text + transport + 1, pool, err);
    if (text_starts_with(text, "http:") || text_starts_with(text, "https:"))
        return error_set(err, ERR_INPUT,
                         "download %.300s first; an image in a registry is written docker://NAME",
                         text);
    source->kind = SOURCE_SKOPEO;
    source->place = text;
    return root_step_require_program("skopeo", err);
}

static void warn_of_mounts(const char *dir, const struct strlist *mounts,
                           struct step_observer *observer)
{
    static const char *const kernel_dirs[] = { "/proc", "/sys", "/dev", "/run" };

    FOR_EACH (mount, mounts) {
        const char *below = *mount + strlen(dir);
        bool is_expected = !*below;

        for (size_t i = 0; i < ARRAY_LENGTH(kernel_dirs); i++)
            is_expected |= text_starts_with(below, kernel_dirs[i]) &&
                           strchr("/", below[strlen(kernel_dirs[i])]);
        if (!is_expected)
            root_step_warn(observer, "%s is a mount point; other file systems are not copied",
                           *mount);
    }
}

static int copy_directory(const char *from, const struct staged_dir *dir,
                          struct step_observer *observer, struct error *err)
{
    struct strlist mounts = { 0 };
    struct pool pool = { 0 };
    struct distro distro;
    int result = distro_of_root(from, &distro, &pool, err);

    if (text_equal(from, "/") || text_starts_with(dir->content, pool_printf(&pool, "%s/", from)))
        result = error_set(err, ERR_REFUSED, "it contains the image's own directory");
    if (result == 0)
        result = dir_list_mounts(from, &mounts, err);
    if (result == 0) {
        warn_of_mounts(from, &mounts, observer);
        root_step_begin(observer, "copying %s", from);
        result = root_step_copy_tree(observer, from, dir->content, err);
    }
    strlist_free(&mounts);
    pool_free(&pool);
    return result;
}

/* "tar -cf root.tar rootimg" puts the root one level down. */
static int check_root_is_on_top(const char *dir, struct error *err)
{
    DIR *listing = exists_in_root(dir, "/etc") || exists_in_root(dir, "/usr") ? NULL : opendir(dir);
    int result = 0;

    for (const struct dirent *entry; listing && result == 0 && (entry = readdir(listing));) {
        char *inner = xasprintf("/%s/etc", entry->d_name);

        if (exists_in_root(dir, inner))
            result = error_set(err, ERR_INPUT,
                               "its root lies in the directory %s; make the archive with: tar -C "
                               "%s --xattrs --xattrs-include='*' --numeric-owner -cf FILE .",
                               entry->d_name, entry->d_name);
        free(inner);
    }
    if (listing)
        (void)closedir(listing);
    return result;
}

/* What a tar file holds is known only once it is unpacked. It may be a root or an OCI layout. */
static int unpack_archive(const struct import_source *source, const struct staged_dir *dir,
                          struct step_observer *observer, struct error *err)
{
    const char *root = dir->content;

    root_step_begin(observer, "unpacking %s", source->place);
    if (root_step_extract(observer, "root", source->place, root, err) < 0)
        return -1;
    if (source->kind == SOURCE_TAR && !exists_in_root(root, "/oci-layout")) {
        if (!exists_in_root(root, "/etc") && exists_in_root(root, "/manifest.json"))
            return error_set(err, ERR_INPUT, "docker save made it, so write docker-archive:%s",
                             source->place);
        return check_root_is_on_top(root, err);
    }
    if (rename(root, dir->scratch) < 0 || mkdir(root, 0755) < 0)
        return error_errno(err, "cannot move %s", root);
    return oci_unpack(dir->scratch, source->tag, source->arch->oci, root, observer, err);
}

/* skopeo checks signatures by its policy while it reads, but an OCI layout cannot hold them. */
static int fetch(const struct import_source *source, const struct staged_dir *dir,
                 struct step_observer *observer, struct error *err)
{
    struct pool pool = { 0 };
    const char *layout = pool_printf(&pool, "%s/layout", dir->scratch);
    struct strlist words = { 0 };
    const char **argv;
    int result;

    strlist_split(&words, "skopeo --override-os=linux", " ");
    strlist_addf(&words, "--override-arch=%s", source->arch->oci);
    strlist_addf(&words, "--tmpdir=%s", dir->scratch);
    strlist_split(&words,
                  "copy --remove-signatures --retry-times=3 --dest-oci-accept-uncompressed-layers",
                  " ");
    if (source->is_insecure)
        strlist_add(&words, "--src-tls-verify=false");
    strlist_add(&words, "--");
    strlist_add(&words, source->place);
    strlist_addf(&words, "oci:%s:image", layout);
    argv = subprocess_argv(&words);
    root_step_begin(observer, "fetching %s", source->place);
    result =
        root_step_run(observer, &(struct step_program){ .argv = argv, .is_talkative = true }, err);
    if (result == 0)
        result = oci_unpack(layout, NULL, source->arch->oci, dir->content, observer, err);
    free(argv);
    strlist_free(&words);
    pool_free(&pool);
    return result;
}

int import_fill(const struct import_source *source, const struct staged_dir *dir,
                struct step_observer *observer, struct error *err)
{
    switch (source->kind) {
    case SOURCE_DIRECTORY:
        return copy_directory(source->place, dir, observer, err);
    case SOURCE_OCI:
        return oci_unpack(source->place, source->tag, source->arch->oci, dir->content, observer,
                          err);
    case SOURCE_SKOPEO:
        return fetch(source, dir, observer, err);
    default:
        return unpack_archive(source, dir, observer, err);
    }
}
