/* The copycds command, which copies installation media into a package directory and defines a
 * netboot osimage for them, under xCAT's names and paths. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "engine/image/image.h"
#include "engine/install_dir.h"
#include "engine/rootfs/media.h"
#include "tools/rootfs/root_command.h"

enum { FLAG_OSVER = FLAG_OWN };

struct medium {
    const char *iso, *dir;
    struct distro distro;
    const char *install_dir, *image;
    bool image_exists;
};

static int identify(struct root_command *run, struct medium *medium, struct error *err)
{
    const struct arguments *arguments = &run->command->arguments;
    const char *osvers = flag_value(arguments, flag_given(arguments, 'n') ? 'n' : FLAG_OSVER);
    const char *arch = flag_value(arguments, 'a');
    struct distro *distro = &medium->distro;

    if ((osvers && !distro_name_is_usable(osvers)) || (arch && !distro_name_is_usable(arch)))
        return error_set(err, ERR_USAGE, "-n and -a take a name of letters, digits and _.+-");
    if (media_identify(medium->iso, distro, &run->pool, err) < 0)
        return error_prefix(err, "%s", medium->iso);
    if (!flag_given(arguments, 'i')) {
        distro->osvers = osvers ? osvers : distro->osvers;
        distro->arch = arch ? arch : distro->arch;
    } else if (osvers || arch) {
        return error_set(err, ERR_USAGE, "-i shows what the medium says, so it takes no -n or -a");
    }
    if (!distro->osvers || !distro->arch)
        return error_set(err, ERR_INPUT,
                         "%s is no medium of a distribution that Railyard knows; name it with -n "
                         "and -a, as in -n rocky9.4 -a x86_64",
                         medium->iso);
    if (!distro->family)
        distro->family = distro_family_of(distro->osvers);
    return 0;
}

static const char *full_path(struct root_command *run, const char *path, struct error *err)
{
    char *here = *path == '/' ? xstrdup("") : getcwd(NULL, 0), *full;

    if (!here) {
        error_format_errno(err, "cannot find the working directory");
        return NULL;
    }
    full = pool_printf(&run->pool, "%s%s%s", here, *here ? "/" : "", path);
    for (size_t length = strlen(full); length > 1 && full[length - 1] == '/';)
        full[--length] = '\0';
    free(here);
    return full;
}

static int plan_copy(struct root_command *run, struct medium *medium, struct error *err)
{
    struct command *command = run->command;
    const char *path = flag_value(&command->arguments, 'p');
    const struct distro *distro = &medium->distro;

    if (command_open(command, err) < 0)
        return -1;
    medium->install_dir = pool_text(&run->pool, site_install_dir(command->db));
    medium->image = pool_printf(&run->pool, "%s-%s-netboot-compute", distro->osvers, distro->arch);
    medium->image_exists = object_exists(command->db, TYPE_OSIMAGE, medium->image);
    if (db_status(command->db, err) < 0)
        return -1;
    command_close(command);
    medium->dir = full_path(run,
                            path ? path
                                 : pool_printf(&run->pool, "%s/%s/%s", medium->install_dir,
                                               distro->osvers, distro->arch),
                            err);
    if (!medium->dir)
        return -1;
    if (strchr(medium->dir, ','))
        return error_set(err, ERR_INPUT, "pkgdir cannot name %s, which has a comma", medium->dir);
    if (dir_has_entries(medium->dir) && !media_is_in(medium->dir))
        return error_set(err, ERR_REFUSED,
                         "%s holds something other than media; choose another directory with -p",
                         medium->dir);
    if (flag_given(&command->arguments, 'w') && dir_has_entries(medium->dir) &&
        (!media_was_copied(medium->dir, 0) ||
         media_was_copied(medium->dir, distro->disc ? distro->disc : 1)))
        return error_set(err, ERR_REFUSED, "%s has been copied to %s already", medium->iso,
                         medium->dir);
    if (!text_starts_with(medium->dir, pool_printf(&run->pool, "%s/", medium->install_dir)))
        root_step_warn(&run->observer,
                       "%s is not below %s, so ospkgs cannot fetch packages from it", medium->dir,
                       medium->install_dir);
    return 0;
}

/* The package list is the site's to edit, so one that exists is kept. */
static int plan_image(struct root_command *run, const struct medium *medium, struct pairs *values,
                      struct error *err)
{
    const char *osvers = medium->distro.osvers, *arch = medium->distro.arch;
    const char *top = medium->install_dir, *text = media_default_pkglist(medium->distro.family);
    struct pool *pool = &run->pool;
    const char *lists =
        pool_printf(pool, "%s/custom/netboot/%s", top, distro_platform(osvers, pool));
    const char *pkglist = pool_printf(pool, "%s/compute.%s.%s.pkglist", lists, osvers, arch);

    if (flag_given(&run->command->arguments, 'o') || medium->image_exists)
        return 0;
    if (!medium->distro.family) {
        root_step_warn(&run->observer, "no osimage is defined, because genimage cannot build %s",
                       osvers);
        return 0;
    }
    pairs_set(values, "imagetype", "linux");
    pairs_set(values, "provmethod", "netboot");
    pairs_set(values, "profile", "compute");
    pairs_set(values, "osname", "Linux");
    pairs_set(values, "osvers", osvers);
    pairs_set(values, "osarch", arch);
    pairs_set(values, "osdistroname", pool_printf(pool, "%s-%s", osvers, arch));
    pairs_set(values, "pkgdir", medium->dir);
    pairs_set(values, "pkglist", pkglist);
    pairs_set(values, "otherpkgdir",
              pool_printf(pool, "%s/post/otherpkgs/%s/%s", top, osvers, arch));
    pairs_set(values, "rootimgdir",
              pool_printf(pool, "%s/netboot/%s/%s/compute", top, osvers, arch));
    if (run->command->dry_run || access(pkglist, F_OK) == 0)
        return 0;
    return file_make_dir(lists, 0755, err) < 0
               ? -1
               : file_replace(pkglist, text, strlen(text), 0644, err);
}

static int copy(struct root_command *run, struct medium *medium, struct pairs *values,
                struct error *err)
{
    if (plan_copy(run, medium, err) < 0)
        return -1;
    if (run->command->dry_run) {
        printf("would copy %s to %s\n", medium->iso, medium->dir);
        if (plan_image(run, medium, values, err) < 0)
            return -1;
        return values->count ? root_command_define(run, medium->image, values, err) : 0;
    }
    if (root_command_stage(run, medium->dir, media_was_copied(medium->dir, 0), err) < 0)
        return -1;
    printf("Copying media to %s\n", medium->dir);
    if (media_fill(medium->iso, &medium->distro, &run->dir, &run->observer, err) < 0)
        return error_prefix(err, "cannot copy %s", medium->iso);
    if (plan_image(run, medium, values, err) < 0 ||
        root_command_commit(run, medium->image, values, err) < 0)
        return -1;
    puts("Media copy operation successful");
    if (values->count)
        command_say(run->command, "defined the osimage %s; build it with genimage", medium->image);
    if (values->count && medium->distro.family == FAMILY_DEBIAN &&
        !file_exists_in(medium->dir, "pool/main/d/dpkg"))
        root_step_warn(&run->observer,
                       "this medium lacks the base system's packages; add a mirror with: chdef -t "
                       "osimage %s -p 'pkgdir=URL SUITE main'",
                       medium->image);
    return 0;
}

static int take_medium(struct command *command, const char *iso, struct error *err)
{
    struct medium medium = { .iso = iso };
    struct pairs values = { 0 };
    struct root_command run;
    int result;

    root_command_init(&run, command);
    result = identify(&run, &medium, err);
    if (result == 0 && flag_given(&command->arguments, 'i'))
        printf("OS Image:%s\nDISTNAME:%s\nARCH:%s\nDISCNO:%lu\n", iso, medium.distro.osvers,
               medium.distro.arch, medium.distro.disc);
    else if (result == 0)
        result = copy(&run, &medium, &values, err);
    pairs_free(&values);
    return root_command_end(&run, result, err);
}

static int copycds(struct command *command, struct error *err)
{
    if (words_expect(&command->arguments, 1, SIZE_MAX, "an ISO file or a device", err) < 0)
        return -1;
    FOR_EACH (iso, &command->arguments.words)
        if (take_medium(command, *iso, err) < 0)
            return -1;
    return 0;
}

static const struct flag flags[] = {
    { 'n', "name", "OSVERS", "call the distribution this, as in rocky9.4" },
    { FLAG_OSVER, "osver", "OSVERS", "the same as --name" },
    { 'a', "arch", "ARCH", "call its architecture this" },
    { 'p', "path", "DIRECTORY", "copy here, instead of to INSTALLDIR/OSVERS/ARCH" },
    { 'i', "inspection", NULL, "only print what the medium says that it holds" },
    { 'o', "noosimage", NULL, "define no osimage" },
    { 'w', "nonoverwrite", NULL, "fail if this disc has been copied already" },
    { 's', "specific", .refusal = "the release is always named as exactly as the medium gives it" },
    { 0 },
};

const struct subcommand cmd_copycds = {
    .name = "copycds",
    .summary = "copy installation media, and define an image for them",
    .usage = "Usage: copycds [OPTION]... ISO...\n",
    .operands = "FILE...",
    .execute = copycds,
    .flags = flags,
    .traits = CMD_CHANGES_DB | CMD_OWN_DB,
};
