/* The genimage command, which installs an osimage's packages into its root. The work is done in
 * engine/rootfs. */
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "engine/image/image.h"
#include "engine/rootfs/generate.h"
#include "tools/rootfs/root_command.h"

enum {
    FLAG_FRESH = FLAG_OWN,
    FLAG_NOUPDATE,
    FLAG_INTERACTIVE,
    FLAG_XCAT_DRY_RUN,
    FLAG_ONLY_INITRD,
    FLAG_PERMISSION,
    FLAG_IGNORE_KERNEL_CHECK
};

/* xCAT's older form names the image by its parts. */
static const char *image_name(struct root_command *run, struct error *err)
{
    const struct arguments *arguments = &run->command->arguments;
    const char *osvers = flag_value(arguments, 'o'), *profile = flag_value(arguments, 'p');
    const char *arch = flag_value(arguments, 'a');

    if (!osvers && !profile && !arch)
        return words_expect(arguments, 1, 1, "an osimage", err) < 0 ? NULL
                                                                    : arguments->words.items[0];
    if (!arch && arch_find(NULL))
        arch = arch_find(NULL)->kernel;
    if (osvers && profile && arch && !arguments->words.count)
        return pool_printf(&run->pool, "%s-%s-netboot-%s", osvers, arch, profile);
    error_format(err, ERR_USAGE, "give either an osimage, or -o and -p");
    return NULL;
}

/* As in xCAT, these flags are stored in the definition, from which packimage takes them. */
static int read_stored_flags(const struct command *command, struct pairs *values, struct error *err)
{
    const char *drivers = flag_value(&command->arguments, 'n');
    const char *kernelver = flag_value(&command->arguments, 'k');

    if (drivers && drivers[strspn(drivers, TEXT_LETTERS TEXT_DIGITS "_.,-")])
        return error_set(err, ERR_USAGE,
                         "-n takes the names of kernel modules, with commas between");
    if (drivers)
        pairs_set(values, "netdrivers", drivers);
    if (kernelver)
        pairs_set(values, "kernelver", kernelver);
    if (flag_given(&command->arguments, 'i'))
        command_say(command, "warning: -i has no effect; a node uses the interface from which it "
                             "booted");
    return 0;
}

/* A command that was killed between two renames has left the root in the staging directory. Opening
 * that puts the root back, which must happen before the recipe is read. */
static int recover_root(struct root_command *run, const char *name, struct error *err)
{
    const char *dir = image_bootable_dir(run->command->db, name, &run->pool, err);

    if (!dir)
        return -1;
    if (run->command->dry_run ||
        !staged_dir_is_half_exchanged(pool_printf(&run->pool, "%s/rootimg", dir)))
        return 0;
    if (root_command_stage_root(run, dir, err) < 0)
        return -1;
    staged_dir_close(&run->dir, &run->observer);
    return command_open(run->command, err);
}

static int generate(struct root_command *run, struct recipe *recipe, struct pairs *values,
                    struct error *err)
{
    struct command *command = run->command;
    const struct arguments *arguments = &command->arguments;
    const bool fresh = flag_given(arguments, FLAG_FRESH);
    const struct generate_options options = {
        .is_interactive = flag_given(arguments, FLAG_INTERACTIVE),
        .upgrades = !flag_given(arguments, FLAG_NOUPDATE),
    };
    const char *name = image_name(run, err);

    if (!name || read_stored_flags(command, values, err) < 0 || command_open(command, err) < 0 ||
        recover_root(run, name, err) < 0 ||
        recipe_read(recipe, command->db, name, flag_value(arguments, 'k'), fresh, err) < 0 ||
        db_status(command->db, err) < 0 || generate_check(recipe, err) < 0)
        return -1;
    if (command->dry_run) {
        generate_describe(recipe, &options, &command->report);
        fputs(buffer_text(&command->report), stdout);
        return 0;
    }
    if (root_command_stage_root(run, recipe->rootimgdir, err) < 0)
        return -1;
    if (!fresh && recipe->extends_root != run->dir.has_old)
        return error_set(err, ERR_REFUSED, "the root has just come or gone; run genimage again");
    if (generate_root(recipe, &options, &run->dir, &run->observer, err) < 0 ||
        root_command_commit(run, name, values, err) < 0)
        return -1;
    printf("The root is in %s\nNext: packimage %s\n", recipe->root, name);
    return 0;
}

static int genimage(struct command *command, struct error *err)
{
    struct recipe recipe = { 0 };
    struct pairs values = { 0 };
    struct root_command run;
    int result;

    command->dry_run |= flag_given(&command->arguments, FLAG_XCAT_DRY_RUN);
    root_command_init(&run, command);
    result = generate(&run, &recipe, &values, err);
    recipe_free(&recipe);
    pairs_free(&values);
    return root_command_end(&run, result, err);
}

static const struct flag flags[] = {
    { FLAG_FRESH, "fresh", NULL, "start from nothing, instead of adding to the present root" },
    { FLAG_NOUPDATE, "noupdate", NULL, "do not upgrade the packages of the present root" },
    { FLAG_INTERACTIVE, "interactive", NULL, "let the package manager ask its questions" },
    { 'k', NULL, "RELEASE", "install this kernel, and store it as kernelver" },
    { 'n', NULL, "DRIVERS", "store these kernel modules as netdrivers" },
    { 'o', NULL, "OSVERS", "with -p, build the image OSVERS-ARCH-netboot-PROFILE" },
    { 'p', NULL, "PROFILE", "the profile for -o" },
    { 'a', NULL, "ARCH", "the architecture for -o; the default is this host's" },
    { 'i', NULL, "INTERFACE", NO_EFFECT },
    { FLAG_XCAT_DRY_RUN, "dryrun", NULL, "the same as --dry-run" },
    { FLAG_ONLY_INITRD, "onlyinitrd", .refusal = "packimage makes the initramfs when it is due" },
    { 'r', NULL, "INTERFACES", .refusal = "define the nodes' nicips, and run confignetwork" },
    { 'l', NULL, "SIZE",
      .refusal = "the root stays compressed, and only changes take more memory" },
    { 't', NULL, "SIZE", .refusal = "give /tmp a line in the root's /etc/fstab" },
    { 'g', NULL, "VERSION", .refusal = "it is for SLES; -k alone chooses the kernel" },
    { 'm', NULL, "MODE", .refusal = "Railyard has no statelite images" },
    { FLAG_PERMISSION, "permission", "MODE", .refusal = "Railyard has no statelite images" },
    { FLAG_IGNORE_KERNEL_CHECK, "ignorekernelchk",
      .refusal = "driverupdatesrc is not used; list the drivers' packages in otherpkglist" },
    { 0 },
};

const struct subcommand cmd_genimage = {
    .name = "genimage",
    .summary = "install an image's packages into its root",
    .usage = "Usage: genimage [OPTION]... OSIMAGE\n",
    .operands = "OSIMAGE",
    .execute = genimage,
    .flags = flags,
    .traits = CMD_CHANGES_DB | CMD_OWN_DB,
};
