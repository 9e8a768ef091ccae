#include "engine/image/pack/requirements.h"

#include <dirent.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/agent_install/install.h"
#include "common/file.h"
#include "common/path_in_root.h"
#include "common/subprocess.h"
#include "common/text.h"

static const struct required_program {
    const char *name, *debian, *red_hat;
    bool runs_in_root; /* The others are needed only for the initramfs. */
} programs[] = {
    { "sshd", "openssh-server", "openssh-server", true },
    { "ssh-keygen", "openssh-server", "openssh-server", true },
    { "udevadm", "udev", "systemd-udev" },
    { "dracut", "dracut-core", "dracut" },
    { "modprobe", "kmod", "kmod" },
    { "curl", "curl", "curl" },
    { "ip", "iproute2", "iproute" },
    { "sha256sum", "coreutils", "coreutils" },
    { "xargs", "findutils", "findutils" },
    { "gzip", "gzip", "gzip" },
    { "mount", "mount", "util-linux" },
    { "switch_root", "util-linux", "util-linux" },
};

static bool has_program(const char *root, const char *name)
{
    static const char *const dirs[] = { "/usr/sbin", "/usr/bin", "/sbin", "/bin" };
    bool found = false;

    for (size_t i = 0; !found && i < ARRAY_LENGTH(dirs); i++) {
        char *path = xasprintf("%s/%s", dirs[i], name);

        found = exists_in_root(root, path);
        free(path);
    }
    return found;
}

/* Returns the real path of the first of the places that has a file with content, or NULL. A place
 * is the text before and after the kernel's release. */
static const char *find_file(const char *root, const char *release, const char *const places[][2],
                             struct pool *pool)
{
    for (; **places; places++) {
        struct error a_loop;
        char *real = path_in_root(
            root, pool_printf(pool, "%s%s%s", (*places)[0], release, (*places)[1]), true, &a_loop);
        struct stat found;

        if (real && stat(real, &found) == 0 && S_ISREG(found.st_mode) && found.st_size)
            return pool_take(pool, real);
        free(real);
    }
    return NULL;
}

static bool reads_zstd(const char *root, const char *release, struct pool *pool)
{
    static const char *const places[][2] = { { "/boot/config-", "" },
                                             { "/lib/modules/", "/config" },
                                             { NULL } };
    const char *path = find_file(root, release, places, pool);
    struct buffer config = { 0 };
    struct error unknown;
    bool does = !path || file_read(path, FILE_INPUT_LIMIT, &config, &unknown) < 0 ||
                strstr(buffer_text(&config), "CONFIG_SQUASHFS_ZSTD=y");

    buffer_free(&config);
    return does;
}

/* Chooses among the kernels that have modules, and appends the releases of all to *releases. */
static void find_kernel(const char *root, const char *wanted, struct root_kernel *kernel,
                        struct strlist *releases, struct pool *pool)
{
    static const char *const places[][2] = { { "/boot/vmlinuz-", "" },
                                             { "/lib/modules/", "/vmlinuz" },
                                             { "/boot/vmlinux-", "" },
                                             { "/boot/Image-", "" },
                                             { NULL } };
    struct error a_loop;
    char *modules = path_in_root(root, "/lib/modules", true, &a_loop);
    DIR *listing = modules ? opendir(modules) : NULL;
    const struct dirent *entry;

    *kernel = (struct root_kernel){ 0 };
    while (listing && (entry = readdir(listing))) {
        const char *release = entry->d_name, *path;

        if (!strchr(TEXT_DIGITS, *release) ||
            release[strspn(release, TEXT_LETTERS TEXT_DIGITS "._+-~")] ||
            !(path = find_file(root, release, places, pool)))
            continue;
        strlist_add(releases, release);
        if (wanted ? text_equal(release, wanted)
                   : !kernel->release || strverscmp(release, kernel->release) > 0)
            *kernel = (struct root_kernel){ pool_text(pool, release), path };
    }
    if (listing)
        closedir(listing);
    strlist_sort(releases);
    free(modules);
}

static bool host_has_mksquashfs(void)
{
    char *dirs = xasprintf("%s:/usr/sbin:/sbin", getenv("PATH") ? getenv("PATH") : "/usr/bin");
    char *path = subprocess_find("mksquashfs", dirs);
    bool found = path;

    free(dirs);
    free(path);
    return found;
}

static void find_missing_packages(const char *root, bool has_kernel, bool has_acls,
                                  struct strlist *packages)
{
    bool is_debian = exists_in_root(root, "/etc/debian_version");

    if (!has_kernel)
        strlist_add(packages, !is_debian                                 ? "kernel"
                              : exists_in_root(root, "/etc/lsb-release") ? "linux-image-generic"
                              : exists_in_root(root, "/usr/lib/aarch64-linux-gnu")
                                  ? "linux-image-arm64"
                              : exists_in_root(root, "/usr/lib/powerpc64le-linux-gnu")
                                  ? "linux-image-powerpc64le"
                                  : "linux-image-amd64");
    if (!root_has_systemd(root))
        strlist_add(packages, is_debian ? "systemd-sysv" : "systemd");
    for (size_t i = 0; i < ARRAY_LENGTH(programs); i++)
        if (!has_program(root, programs[i].name))
            strlist_add_once(packages, is_debian ? programs[i].debian : programs[i].red_hat);
    if (has_acls && !has_program(root, "setfacl"))
        strlist_add(packages, "acl");
}

void requirements_list_missing(const char *root, const char *release, bool has_acls,
                               struct strlist *packages)
{
    struct strlist releases = { 0 };
    struct root_kernel kernel;
    struct pool pool = { 0 };

    find_kernel(root, release, &kernel, &releases, &pool);
    if (release && !kernel.release)
        strlist_addf(packages, "%s-%s",
                     exists_in_root(root, "/etc/debian_version") ? "linux-image" : "kernel",
                     release);
    find_missing_packages(root, release || kernel.release, has_acls, packages);
    strlist_free(&releases);
    pool_free(&pool);
}

int requirements_check(const char *root, const char *release, bool has_acls,
                       struct root_kernel *kernel, struct pool *pool, struct error *err)
{
    struct strlist releases = { 0 }, packages = { 0 }, faults = { 0 };
    int result = 0;

    find_kernel(root, release, kernel, &releases, pool);
    find_missing_packages(root, releases.count, has_acls, &packages);
    if (packages.count)
        strlist_addf(&faults, "a node could not boot from %s; add these packages to it: %s", root,
                     pool_take(pool, strlist_join(&packages, " ")));
    if (releases.count && !kernel->release)
        strlist_addf(&faults, "kernelver is %s, but the root has only %s", release,
                     pool_take(pool, strlist_join(&releases, ", ")));
    if (!host_has_mksquashfs())
        strlist_add(&faults, "this host has no mksquashfs; install squashfs-tools");
    if (faults.count || !kernel->release)
        result = error_set(err, ERR_NOT_FOUND, "%s",
                           pool_take(pool, strlist_join(&faults, "; in addition, ")));
    else
        kernel->reads_zstd = reads_zstd(root, kernel->release, pool);
    strlist_free(&releases);
    strlist_free(&packages);
    strlist_free(&faults);
    return result;
}

/* A root that was copied from an installed machine names that machine's partitions. systemd would
 * wait for them, and then stop in its emergency mode, without sshd. */
static int check_fstab(const char *view, struct error *err)
{
    char *path = path_in_root(view, "/etc/fstab", true, err);
    FILE *table = path ? setmntent(path, "re") : NULL;
    int result = path ? 0 : -1;

    for (const struct mntent *line; table && result == 0 && (line = getmntent(table));)
        if ((text_starts_with(line->mnt_fsname, "UUID=") ||
             text_starts_with(line->mnt_fsname, "PARTUUID=") ||
             text_starts_with(line->mnt_fsname, "/dev/disk/by-uuid/")) &&
            *line->mnt_dir == '/' && line->mnt_dir[1] && !text_equal(line->mnt_type, "swap") &&
            !hasmntopt(line, "nofail") && !hasmntopt(line, "noauto"))
            result =
                error_set(err, ERR_INPUT,
                          "the root's /etc/fstab mounts %s on %s, and a node without that disk "
                          "would not finish booting; remove the line, or add the option nofail",
                          line->mnt_fsname, line->mnt_dir);
    if (table)
        (void)endmntent(table);
    free(path);
    return result;
}

int requirements_check_view(const char *view, struct error *err)
{
    const char *missing = root_has_systemd(view) ? NULL : "systemd";

    for (size_t i = 0; !missing && i < ARRAY_LENGTH(programs); i++)
        if (programs[i].runs_in_root && !has_program(view, programs[i].name))
            missing = programs[i].name;
    if (missing)
        return error_set(err, ERR_INPUT, "the exlist leaves out %s, which every node needs",
                         missing);
    return check_fstab(view, err);
}
