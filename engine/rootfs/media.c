#include "engine/rootfs/media.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "engine/installed.h"

/* This directory has an empty file for each disc that was copied, named by its number. */
#define COPIED_DISCS ".railyard-discs"

enum { READ_SECONDS = 600, DESCRIPTION_LIMIT = 1 << 20 };

/* A file that the medium lacks reads as empty. */
static int read_member(const char *iso, const char *name, struct buffer *text, struct error *err)
{
    char *helper = installed_path("railyard-extract");
    struct subprocess_options options = {
        .argv = (const char *[]){ helper, "print", name, NULL },
        .input = { SUBPROCESS_FD, open(iso, O_RDONLY | O_NONBLOCK | O_CLOEXEC) },
        .output_limit = DESCRIPTION_LIMIT,
        .seconds = READ_SECONDS,
    };
    struct stat found;
    int status;

    if (options.input.fd < 0 || fstat(options.input.fd, &found) < 0)
        status = error_errno(err, "cannot open it");
    else if (!S_ISREG(found.st_mode) && !S_ISBLK(found.st_mode))
        status = error_set(err, ERR_INPUT, "it is neither an ISO file nor a device");
    else
        status = subprocess_run(&options, text, err);
    if (status > 0) {
        char *line = subprocess_last_line(text);

        error_format(err, ERR_INPUT, "%s", line);
        free(line);
    }
    file_close(&options.input.fd);
    free(helper);
    return status ? -1 : 0;
}

int media_identify(const char *iso, struct distro *distro, struct pool *pool, struct error *err)
{
    struct buffer text = { 0 };
    int result = read_member(iso, ".treeinfo", &text, err);

    if (result == 0 && text.length)
        *distro = distro_from_treeinfo(buffer_text(&text), pool);
    else if (result == 0 && (result = read_member(iso, ".disk/info", &text, err)) == 0)
        *distro = distro_from_disk_info(buffer_text(&text), pool);
    buffer_free(&text);
    return result;
}

bool media_was_copied(const char *dir, unsigned long disc)
{
    char *name = disc ? xasprintf(COPIED_DISCS "/%lu", disc) : xstrdup(COPIED_DISCS);
    const bool found = file_exists_in(dir, name);

    free(name);
    return found;
}

bool media_is_in(const char *dir)
{
    return media_was_copied(dir, 0) || file_exists_in(dir, ".treeinfo") ||
           file_exists_in(dir, ".discinfo") || file_exists_in(dir, ".disk");
}

/* Hard links are enough, because the helper removes a file before it writes one of that name. */
static int link_old_files(const struct staged_dir *dir, struct step_observer *observer,
                          struct error *err)
{
    const char *const argv[] = { "cp", "--archive", "--link",     "--no-target-directory",
                                 "--", dir->target, dir->content, NULL };

    return root_step_run(observer, &(struct step_program){ .argv = argv }, err);
}

/* Returns the path of a directory in the content, which is created. The caller frees it. */
static char *make_inner_dir(const struct staged_dir *dir, const char *name, struct error *err)
{
    char *path = path_in_root(dir->content, name, true, err);

    if (path && file_make_dir(path, 0755, err) == 0)
        return path;
    free(path);
    return NULL;
}

static int note_disc(const struct staged_dir *dir, unsigned long disc, struct error *err)
{
    char *discs = make_inner_dir(dir, COPIED_DISCS, err);
    char *path = discs ? xasprintf("%s/%lu", discs, disc) : NULL;
    int result = path ? file_remove(path, err) : -1;

    if (result == 0 && mknod(path, S_IFREG | 0644, 0) < 0)
        result = error_errno(err, "cannot create %s", path);
    free(path);
    free(discs);
    return result;
}

/* Each of Debian's discs has an index of its own, under the same name, so the later discs go into
 * subdirectories. */
int media_fill(const char *iso, const struct distro *distro, const struct staged_dir *dir,
               struct step_observer *observer, struct error *err)
{
    const unsigned long disc = distro->disc ? distro->disc : 1;
    char *name =
        distro->family == FAMILY_DEBIAN && disc > 1 ? xasprintf("disc%lu", disc) : xstrdup("");
    char *place = NULL;
    int result = -1;

    root_step_begin(observer, "reading %s", iso);
    if ((!dir->has_old || link_old_files(dir, observer, err) == 0) &&
        (place = make_inner_dir(dir, name, err)) &&
        root_step_extract(observer, "media", iso, place, err) == 0)
        result = note_disc(dir, disc, err);
    free(place);
    free(name);
    return result;
}

#define PKGLIST_HEADING                                                                            \
    "# The packages of a diskless compute node, one to a line.\n"                                  \
    "# genimage adds the kernel and whatever else booting needs.\n"

const char *media_default_pkglist(enum distro_family family)
{
    if (family == FAMILY_DEBIAN)
        return PKGLIST_HEADING "ca-certificates\nchrony\niputils-ping\nless\nnfs-common\n"
                               "openssh-client\nprocps\nrsyslog\n";
    return PKGLIST_HEADING "chrony\ndnf\nglibc-minimal-langpack\nhostname\niputils\nless\n"
                           "nfs-utils\nopenssh-clients\nprocps-ng\nrsyslog\ntar\n";
}
