/* gpustubs: on a node without a GPU, mounts a valid library over each placeholder that the GPU
 * nodes have left in a shared root. Nothing in that root is ever opened for writing. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "postscripts/readiness/builtins.h"
#include "postscripts/readiness/gpus.h"
#include "postscripts/readiness/jail.h"
#include "postscripts/readiness/options.h"
#include "postscripts/readiness/stub.h"
#include "postscripts/system/sysfs.h"

#define STUB_PATH WIRE_NODE_FOLDER "/gpu-stub.so"

enum {
    PLACEHOLDER_BELOW = 64, /* bytes; no ELF file is that small */
    STUB_BELOW = 1 << 20,
    DEFAULT_WAIT = 600,
    LOOK_EVERY_MS = 250,
};

struct folder {
    char *path; /* within the root */
    int fd;
    struct stat status;
};

struct library {
    const struct folder *folder;
    char *name, *path;
    bool stubbed;
};

struct stubs {
    const char *root_path, *flag, *own_folder;
    unsigned long wait;
    bool removes, ignores_gpu, awaited;
    char *gpu; /* why the node counts as having one, or NULL */
    int root;
    struct {
        struct folder *items;
        size_t count;
    } folders;
    struct {
        struct library *items;
        size_t count;
    } libraries;
};

struct fd_path {
    char text[64];
};

static struct fd_path fd_path(int fd)
{
    struct fd_path path;

    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
    return path;
}

/* A bind mount within one file system does not show in st_dev. */
static long mount_id(int fd)
{
    char *text = sysfs_text("/proc/self/fdinfo/%d", fd);
    const char *field = text ? strstr(text, "mnt_id:") : NULL;
    long id = field ? strtol(field + strlen("mnt_id:"), NULL, 10) : -1;

    free(text);
    return id;
}

static bool has_mark(int fd)
{
    struct buffer content = { 0 };
    struct error unreadable;
    bool found = file_read(fd_path(fd).text, STUB_BELOW, &content, &unreadable) == 0 &&
                 memmem(buffer_text(&content), content.length, STUB_MARK, strlen(STUB_MARK));

    buffer_free(&content);
    return found;
}

enum file_kind { FILE_OTHER, FILE_PLACEHOLDER, FILE_STUBBED };

/* What somebody else has mounted is theirs, whatever its size. */
static enum file_kind kind_of(const struct folder *folder, int fd)
{
    struct stat status;

    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size >= STUB_BELOW)
        return FILE_OTHER;
    if (mount_id(fd) != mount_id(folder->fd))
        return has_mark(fd) ? FILE_STUBBED : FILE_OTHER;
    return status.st_size < PLACEHOLDER_BELOW ? FILE_PLACEHOLDER : FILE_OTHER;
}

static int open_library(const struct folder *folder, const char *name)
{
    return openat(folder->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static int scan_folder(struct stubs *stubs, const struct folder *folder, struct error *err)
{
    struct strlist names = { 0 };
    int result = 0;

    if (access(fd_path(folder->fd).text, R_OK) < 0)
        return error_errno(err, "cannot read %s in %s", folder->path, stubs->root_path);
    sysfs_list(&names, "%s", fd_path(folder->fd).text);
    strlist_sort(&names);
    FOR_EACH (name, &names) {
        enum file_kind kind;
        int fd;

        if (fnmatch("lib*.so.*", *name, 0) != 0)
            continue;
        fd = open_library(folder, *name);
        if (fd < 0) {
            if (errno != ENOENT)
                result = error_errno(err, "cannot open %s/%s", folder->path, *name);
            continue;
        }
        kind = kind_of(folder, fd);
        close(fd);
        if (kind != FILE_OTHER)
            *APPEND(&stubs->libraries) =
                (struct library){ folder, xstrdup(*name), xasprintf("%s/%s", folder->path, *name),
                                  kind == FILE_STUBBED };
    }
    strlist_free(&names);
    return result;
}

/* One folder often has several names, as lib and usr/lib. */
static int add_folder(struct stubs *stubs, const char *path, struct error *err)
{
    struct folder folder = { .fd = jail_open(stubs->root, path) };
    bool is_new;

    if (folder.fd < 0)
        return errno == ENOENT ? 0
                               : error_errno(err, "cannot open %s in %s", path, stubs->root_path);
    is_new = fstat(folder.fd, &folder.status) == 0 && S_ISDIR(folder.status.st_mode);
    FOR_EACH (known, &stubs->folders)
        is_new = is_new && (known->status.st_dev != folder.status.st_dev ||
                            known->status.st_ino != folder.status.st_ino);
    if (is_new) {
        folder.path = xstrdup(path + strspn(path, "/"));
        *APPEND(&stubs->folders) = folder;
    } else {
        close(folder.fd);
    }
    return 0;
}

static int find_folders(struct stubs *stubs, struct error *err)
{
    struct strlist paths = { 0 };
    struct utsname host;
    const char *machine;
    int result = 0;

    if (uname(&host) < 0)
        return error_errno(err, "cannot tell the architecture");
    machine = text_equal(host.machine, "ppc64le") ? "powerpc64le" : host.machine;
    if (stubs->own_folder) {
        strlist_add(&paths, stubs->own_folder);
    } else {
        strlist_addf(&paths, "usr/lib/%s-linux-gnu", machine);
        strlist_addf(&paths, "lib/%s-linux-gnu", machine);
        strlist_split(&paths, "usr/lib64 lib64", " ");
    }
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        result = add_folder(stubs, paths.items[i], err);
    if (result == 0 && !stubs->folders.count)
        result = error_set(err, ERR_NOT_FOUND,
                           "%s has no folder %s; is the shared root mounted there? --libdir names "
                           "another folder",
                           stubs->root_path, paths.items[0]);
    strlist_free(&paths);
    return result;
}

static void forget(struct stubs *stubs)
{
    FOR_EACH (library, &stubs->libraries) {
        free(library->name);
        free(library->path);
    }
    FOR_EACH (folder, &stubs->folders) {
        free(folder->path);
        close(folder->fd);
    }
    free(stubs->libraries.items);
    free(stubs->folders.items);
    memset(&stubs->libraries, 0, sizeof(stubs->libraries));
    memset(&stubs->folders, 0, sizeof(stubs->folders));
}

/* The root is opened anew each time, since it may get mounted during the wait. */
static int open_root(struct stubs *stubs, struct error *err)
{
    if (stubs->root >= 0)
        close(stubs->root);
    stubs->root = open(stubs->root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return stubs->root < 0 ? error_errno(err, "cannot open %s", stubs->root_path) : 0;
}

/* Returns 1, 0 or -1. */
static int flag_is_up(struct stubs *stubs, struct error *err)
{
    int fd;

    if (open_root(stubs, err) < 0)
        return -1;
    fd = jail_open(stubs->root, stubs->flag);
    if (fd < 0)
        return errno == ENOENT ? 0 : error_errno(err, "cannot look for %s", stubs->flag);
    close(fd);
    return 1;
}

/* Another machine makes the flag, and a shared file system sends no event for that. */
static int await_flag(struct run *run, struct stubs *stubs, struct error *err)
{
    double deadline = run_deadline_in(run, (double)stubs->wait);
    int up = flag_is_up(stubs, err);

    if (up == 0 && run_is_dry(run)) {
        run_find(run, stubs->root_path, FINDING_UNMET,
                 "there is no %s yet; a run would wait for it", stubs->flag);
        return 0;
    }
    if (up == 0 && stubs->wait)
        run_say(run, "waiting up to %lu s for a GPU node to make %s", stubs->wait, stubs->flag);
    while (up == 0 && clock_now() < deadline) {
        if (poll(NULL, 0, LOOK_EVERY_MS) < 0 && errno != EINTR)
            return error_errno(err, "cannot wait");
        up = flag_is_up(stubs, err);
    }
    if (up == 0)
        return error_set(err, ERR_TIMEOUT,
                         "no GPU node has made %s in %s within %lu s; start one, or give a longer "
                         "--wait or another --flag",
                         stubs->flag, stubs->root_path, stubs->wait);
    return up < 0 ? -1 : 0;
}

static int observe(struct run *run, void *state, struct error *err)
{
    struct stubs *stubs = state;

    forget(stubs);
    if (stubs->gpu)
        return 0;
    if (!stubs->removes && !stubs->awaited && await_flag(run, stubs, err) < 0)
        return -1;
    stubs->awaited = true;
    if (open_root(stubs, err) < 0 || find_folders(stubs, err) < 0)
        return -1;
    if (mount_id(stubs->root) < 0)
        return error_set(err, ERR_NOT_FOUND, "/proc is not mounted");
    FOR_EACH (folder, &stubs->folders)
        if (scan_folder(stubs, folder, err) < 0)
            return -1;
    return 0;
}

static void add_step(const struct stubs *stubs, const struct library *library, struct plan *plan)
{
    char *action = xasprintf(
        "%s %s", library->stubbed ? "unmount the stub from" : "mount the stub on", library->path);

    plan_add(plan, stubs->root_path, action, NULL, NULL, &library, sizeof(library));
    free(action);
}

static void plan_steps(const void *state, struct plan *plan)
{
    const struct stubs *stubs = state;

    FOR_EACH (library, &stubs->libraries)
        if (library->stubbed == stubs->removes)
            add_step(stubs, library, plan);
}

/* Programs that have the stub loaded keep it. */
static int unmount_stub(int fd, struct error *err)
{
    return umount2(fd_path(fd).text, MNT_DETACH) < 0 ? error_errno(err, "umount") : 0;
}

/* The second call also drops a noexec of the stub's own file system. */
static int mount_stub(const struct library *library, int placeholder, struct error *err)
{
    struct buffer stub = { 0 };
    int result, mounted;

    buffer_add(&stub, stub_bytes, stub_size);
    result = file_update(STUB_PATH, &stub, 0755, err);
    buffer_free(&stub);
    if (result < 0)
        return -1;
    if (mount(STUB_PATH, fd_path(placeholder).text, NULL, MS_BIND, NULL) < 0)
        return error_errno(err, "mount");
    mounted = open_library(library->folder, library->name);
    if (mounted < 0)
        return error_errno(err, "cannot open it");
    if (mount(NULL, fd_path(mounted).text, NULL,
              MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL) < 0) {
        result = error_errno(err, "cannot make it read-only");
        (void)umount2(fd_path(mounted).text, MNT_DETACH); /* the first cause is the one to tell */
    }
    close(mounted);
    return result;
}

/* It acts on the file that it has just judged, since other nodes write to the folder too. */
static int apply(struct run *run, void *state, const struct step *step, struct error *err)
{
    const struct library *library = *(const struct library *const *)step->change;
    int fd = open_library(library->folder, library->name), result = APPLY_NO_EFFECT;
    enum file_kind kind;

    (void)run, (void)state;
    if (fd < 0)
        return errno == ENOENT ? APPLY_NO_EFFECT : error_errno(err, "cannot open it");
    kind = kind_of(library->folder, fd);
    if (library->stubbed && kind == FILE_STUBBED)
        result = unmount_stub(fd, err);
    else if (!library->stubbed && kind == FILE_PLACEHOLDER)
        result = mount_stub(library, fd, err);
    close(fd);
    return result;
}

static int verify(struct run *run, void *state, struct error *err)
{
    const struct stubs *stubs = state;
    struct subject *subject = run_subject(run, stubs->root_path);
    struct strlist stubbed = { 0 };

    (void)err;
    FOR_EACH (library, &stubs->libraries)
        if (library->stubbed)
            strlist_add(&stubbed, library->path);
    subject->summary = stubs->gpu ? xasprintf("this node has a GPU (%s)", stubs->gpu)
                                  : xasprintf("%zu of %zu placeholders have the stub",
                                              stubbed.count, stubs->libraries.count);
    json_put(subject->facts, "stubs", json_from_list(&stubbed));
    strlist_free(&stubbed);
    return VERIFY_DONE;
}

/* Under some hypervisors only the device shows. */
static char *find_gpu(void)
{
    struct strlist signs = { 0 }, devices = { 0 };
    char *first;

    gpus_list(&signs);
    sysfs_list(&devices, "/dev");
    FOR_EACH (device, &devices)
        if (fnmatch("nvidia[0-9]*", *device, 0) == 0)
            strlist_addf(&signs, "/dev/%s", *device);
    first = signs.count ? xstrdup(signs.items[0]) : NULL;
    strlist_free(&signs);
    strlist_free(&devices);
    return first;
}

static int prepare(struct run *run, void **state, struct error *err)
{
    struct stubs *stubs = *state = xcalloc(1, sizeof(*stubs));
    const char *wait = NULL;
    const struct option_rule rules[] = {
        { NULL, &stubs->root_path },
        { "-r", .flag = &stubs->removes },
        { "--no-gpu", .flag = &stubs->ignores_gpu },
        { "--flag", &stubs->flag },
        { "--libdir", &stubs->own_folder },
        { "--wait", &wait },
    };

    *stubs =
        (struct stubs){ .flag = "etc/gpu_libs_installed.flag", .wait = DEFAULT_WAIT, .root = -1 };
    if (options_read(run->words, rules, ARRAY_LENGTH(rules), err) < 0)
        return -1;
    if (!stubs->root_path || *stubs->root_path != '/')
        return error_set(err, ERR_USAGE, "give the shared root as a full path: gpustubs /mnt/jail");
    if (wait && !text_to_number(wait, 0, 86400, &stubs->wait))
        return error_set(err, ERR_USAGE, "--wait takes 0 to 86400 seconds, not '%.100s'", wait);
    stubs->gpu = stubs->removes || stubs->ignores_gpu ? NULL : find_gpu();
    return 0;
}

static void release(void *state)
{
    struct stubs *stubs = state;

    forget(stubs);
    if (stubs->root >= 0)
        close(stubs->root);
    free(stubs->gpu);
    free(stubs);
}

/* Nothing is undone after a failure: each stub is of use by itself. */
static const struct stage stage = { observe, plan_steps, apply, .verify = verify };
static const struct stage *const stages[] = { &stage, NULL };

const struct postscript postscript_gpustubs = {
    "gpustubs",
    "cover the GPU libraries' placeholders in a shared root",
    "[OPTION]... ROOT\n"
    "  -r                take the stubs off\n"
    "  --wait SECONDS    how long to wait for the GPU nodes' flag (600)\n"
    "  --flag PATH       that flag, within ROOT (etc/gpu_libs_installed.flag)\n"
    "  --libdir PATH     the folder of libraries, within ROOT\n"
    "  --no-gpu          act even though a GPU shows, as in a container on a GPU host\n",
    prepare,
    release,
    stages,
};
