#include "engine/image/pack/initramfs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/agent_install/install.h"
#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "engine/installed.h"

#define MODULE_DIR "/usr/lib/dracut/modules.d/90railyard"
#define WORK_DIR "/railyard.tmp"
#define OUTPUT WORK_DIR "/initrd"
#define COPIED_LIST "copied" /* In the cache, this has the paths, each ending with a NUL. */

enum { DRACUT_SECONDS = 3600, MODPROBE_SECONDS = 120 };

static const char *const module_files[] = {
    "module-setup.sh", "claim-root.sh", "mount-root.sh",
    "railyard-fetch",  "railyard-root", "railyard-selinux"
};

static void add_text(struct hasher *hasher, const char *text)
{
    hasher_add(hasher, text ? text : "", text ? strlen(text) + 1 : 1);
}

static int read_module_file(const char *name, struct buffer *content, struct error *err)
{
    char *inner = xasprintf("dracut/%s", name), *path = installed_path(inner);
    int result = file_read(path, FILE_INPUT_LIMIT, content, err);

    free(inner);
    free(path);
    return result;
}

int initramfs_describe_module(struct hasher *hasher, struct error *err)
{
    struct buffer content = { 0 };
    int result = 0;

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(module_files); i++)
        result = read_module_file(module_files[i], &content, err);
    add_text(hasher, content.data);
    add_text(hasher, PACKAGE_VERSION);
    buffer_free(&content);
    return result;
}

/* The root's packages ask for more of dracut's modules, as Debian's dracut-network does. Those can
 * bring systemd or a DHCP client, which would take the boot over. dracut reads this file last. */
static int plan_settings(const char *view, struct install_changes *changes, struct error *err)
{
    struct buffer content = { 0 };
    int result;

    buffer_add_text(&content, "add_dracutmodules=\nforce_add_dracutmodules=\n");
    result =
        agent_plan_file(view, "/etc/dracut.conf.d/zzz-railyard.conf", &content, 0644, changes, err);
    buffer_free(&content);
    return result;
}

static int install_module(const char *view, struct error *err)
{
    struct install_changes changes = { 0 };
    int result = plan_settings(view, &changes, err);

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(module_files); i++) {
        char *path = xasprintf(MODULE_DIR "/%s", module_files[i]);
        struct buffer content = { 0 };

        if (read_module_file(module_files[i], &content, err) < 0 ||
            agent_plan_file(view, path, &content, 0755, &changes, err) < 0)
            result = -1;
        buffer_free(&content);
        free(path);
    }
    FOR_EACH (change, &changes)
        if (result == 0)
            result = install_change_apply(change, err);
    install_changes_free(&changes);
    return result;
}

/* Adds a path and, if it leads to a regular file of the root, that file's content. */
static int add_input(struct hasher *hasher, const char *root, const char *path, struct error *err)
{
    struct error a_loop;
    char *real = path_in_root(root, path, true, &a_loop);
    struct digest digest = { 0 };
    struct stat found;
    int result = 0;

    if (real && stat(real, &found) == 0 && S_ISREG(found.st_mode))
        result = step_hash_file(real, &digest, err);
    add_text(hasher, path);
    add_text(hasher, digest.text);
    free(real);
    return result;
}

/* A new file in one of these places can change what dracut does. */
static bool configures_dracut(const char *path)
{
    static const char *const places[] = {
        "/bin/dracut",     "/lib/dracut",          "/etc/dracut.conf",  "/etc/dracut.conf.d",
        "/etc/modprobe.d", "/lib/modprobe.d",      "/etc/udev/rules.d", "/etc/systemd/network",
        "/bin/setfacl",    "/lib/systemd/network",
    };

    path += path_is_within(path, "/usr") ? strlen("/usr") : 0;
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++)
        if (path_is_within(path, places[i]))
            return true;
    return false;
}

/* Returns the path under which the result for the present inputs is kept, or NULL on failure. The
 * caller frees it. */
static char *kept_path(const struct initramfs_request *request, const struct buffer *copied,
                       struct error *err)
{
    struct hasher hasher;
    int result;

    hasher_init(&hasher);
    add_text(&hasher, request->kernel_release);
    add_text(&hasher, request->drivers);
    result = initramfs_describe_module(&hasher, err);
    for (size_t at = 0; result == 0 && at < copied->length; at += strlen(copied->data + at) + 1)
        result = add_input(&hasher, request->root, copied->data + at, err);
    FOR_EACH (file, request->scan) {
        if (result == 0 && configures_dracut(file->path))
            result = add_input(&hasher, request->root, file->path, err);
        else if (strstr(file->path, "/lib/firmware/"))
            add_text(&hasher, file->path);
        if (strstr(file->path, "-ucode/") && result == 0)
            result = add_input(&hasher, request->root, file->path, err);
    }
    return result < 0 ? NULL : xasprintf("%s/%s", request->cache, hasher_finish(&hasher).text);
}

int initramfs_reuse(const struct initramfs_request *request, const char *target, struct error *err)
{
    char *list = xasprintf("%s/" COPIED_LIST, request->cache), *kept = NULL;
    struct buffer copied = { 0 };
    struct error never_built;
    int result = 0;

    if (file_read(list, FILE_INPUT_LIMIT, &copied, &never_built) == 0) {
        kept = kept_path(request, &copied, err);
        if (!kept)
            result = -1;
        else if (access(kept, F_OK) == 0)
            result = step_copy_file(kept, target, err) < 0 ? -1 : 1;
    }
    buffer_free(&copied);
    free(list);
    free(kept);
    return result;
}

/* dracut writes these itself. The root's files of the same names change with many packages. */
static bool is_generated(const char *path)
{
    return text_equal(path, "/etc/passwd") || text_equal(path, "/etc/group") ||
           text_equal(path, "/etc/ld.so.cache") || text_equal(path, "/etc/machine-id");
}

/* With --keep, dracut leaves what it packed in WORK_DIR/dracut.RANDOM/initramfs. */
static int list_copied(const char *work, struct buffer *copied, struct error *err)
{
    struct root_scan scan;
    int result = root_scan(work, &scan, err);

    FOR_EACH (file, &scan) {
        const char *path = *file->path ? strchr(file->path + 1, '/') : NULL;

        if (!path || !text_starts_with(path, "/initramfs/") || S_ISDIR(file->mode))
            continue;
        path += strlen("/initramfs");
        if (!is_generated(path))
            buffer_add(copied, path, strlen(path) + 1);
    }
    root_scan_free(&scan);
    return result;
}

static bool lists(const struct buffer *copied, const char *name)
{
    for (size_t at = 0; at < copied->length; at += strlen(copied->data + at) + 1)
        if (text_equal(basename(copied->data + at), name))
            return true;
    return false;
}

/* dracut can end with success although it could not install a file. */
static int check_copied(const struct buffer *copied, struct error *err)
{
    static const char *const needed[] = { "init",   "railyard-root", "railyard-fetch",
                                          "curl",   "sha256sum",     "ip",
                                          "udevadm" };

    for (size_t i = 0; i < ARRAY_LENGTH(needed); i++)
        if (!lists(copied, needed[i]))
            return error_set(err, ERR_SYSTEM,
                             "dracut made an initramfs without %s; see whether the image's "
                             "/etc/dracut.conf.d omits a module",
                             needed[i]);
    return 0;
}

/* Returns the names of the kernel modules, with spaces between them. xCAT's netdrivers may name
 * them with ".ko", and has two words that stand for driver disks, which are not modules. */
static char *driver_names(const char *netdrivers)
{
    struct strlist names = { 0 };
    struct buffer text = { 0 };

    buffer_add_text(&text, "loop squashfs overlay");
    strlist_split(&names, netdrivers, ", ");
    FOR_EACH (name, &names)
        if (!text_equal(*name, "allupdate") && !text_equal(*name, "updateonly"))
            buffer_printf(&text, " %.*s", (int)strcspn(*name, "."), *name);
    strlist_free(&names);
    return buffer_take(&text);
}

/* dracut passes over a module that it cannot find, which would show only when a node boots. */
static int check_drivers(const char *release, const char *drivers, const char *view,
                         const struct pack_progress *progress, struct error *err)
{
    struct subprocess_options modprobe = { .seconds = MODPROBE_SECONDS };
    struct strlist words = { 0 };
    const char **argv;
    int result;

    strlist_split(&words, "modprobe --dry-run --ignore-install --all --set-version", " ");
    strlist_add(&words, release);
    strlist_add(&words, "--");
    strlist_split(&words, drivers, " ");
    modprobe.argv = argv = subprocess_argv(&words);
    result = step_run(progress, &(struct containment){ .root = view }, &modprobe, NULL, err);
    free(argv);
    strlist_free(&words);
    return result < 0 ? error_prefix(err, "the initramfs needs the kernel modules %.200s", drivers)
                      : 0;
}

/* Every kernel can unpack gzip. Naming the drivers keeps those for disks out. */
static int run_dracut(const struct initramfs_request *request, const char *view,
                      const struct pack_progress *progress, struct error *err)
{
    const char *const output = OUTPUT;
    char *drivers = driver_names(request->drivers);
    const struct subprocess_options dracut = {
        .argv =
            (const char *[]){ "dracut", "--force", "--quiet", "--no-hostonly",
                              "--no-hostonly-cmdline", "--reproducible", "--nostrip", "--keep",
                              "--tmpdir", WORK_DIR, "--compress=gzip -n -4", "--modules=railyard",
                              "--drivers", drivers, output, request->kernel_release, NULL },
        .seconds = DRACUT_SECONDS,
        .truncate_output = true,
    };
    int result = check_drivers(request->kernel_release, drivers, view, progress, err);

    if (result == 0)
        result = step_run(progress, &(struct containment){ .root = view }, &dracut, NULL, err);
    free(drivers);
    return result;
}

static int keep(const struct initramfs_request *request, const struct buffer *copied,
                const char *built, struct error *err)
{
    char *list = xasprintf("%s/" COPIED_LIST, request->cache);
    char *kept = kept_path(request, copied, err);
    int result = !kept || step_remove(request->cache, err) < 0 ||
                         file_make_dir(request->cache, 0700, err) < 0 ||
                         step_copy_file(built, kept, err) < 0 ||
                         file_replace(list, buffer_text(copied), copied->length, 0600, err) < 0
                     ? -1
                     : 0;

    free(list);
    free(kept);
    return result;
}

int initramfs_build(const struct initramfs_request *request, const char *view, const char *target,
                    const struct pack_progress *progress, struct error *err)
{
    char *work = xasprintf("%s" WORK_DIR, view), *built = xasprintf("%s" OUTPUT, view);
    struct buffer copied = { 0 };
    int result = -1;

    if (mkdir(work, 0755) < 0)
        error_format_errno(err, "cannot create " WORK_DIR " in the image");
    else if (install_module(view, err) == 0 && run_dracut(request, view, progress, err) == 0 &&
             list_copied(work, &copied, err) == 0 && check_copied(&copied, err) == 0 &&
             keep(request, &copied, built, err) == 0)
        result = step_copy_file(built, target, err);
    buffer_free(&copied);
    free(work);
    free(built);
    return result;
}
