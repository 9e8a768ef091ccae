/* The import-image command, which makes an image's root from a directory, a tar file or a container
 * image, and defines the osimage. */
#include <stdio.h>
#include <unistd.h>

#include "common/path_in_root.h"
#include "common/text.h"
#include "engine/image/image.h"
#include "engine/image/pack/requirements.h"
#include "engine/install_dir.h"
#include "engine/rootfs/import.h"
#include "tools/rootfs/root_command.h"

enum { FLAG_INSECURE = FLAG_OWN };

struct import_plan {
    const char *name, *rootimgdir, *source_text;
    struct import_source source;
    struct pairs values; /* the attributes to set */
};

static int check_dir_is_free(struct root_command *run, const struct import_plan *plan,
                             struct error *err)
{
    struct strlist names = { 0 };
    int result = 0;

    object_names(run->command->db, TYPE_OSIMAGE, &names);
    FOR_EACH (other, &names)
        if (!text_equal(*other, plan->name) &&
            text_equal(image_dir(run->command->db, *other, &run->pool), plan->rootimgdir))
            result = error_set(err, ERR_REFUSED,
                               "image %s has its root in %s; choose another name, or define %s "
                               "with another rootimgdir first",
                               *other, plan->rootimgdir, plan->name);
    strlist_free(&names);
    return result;
}

/* An osimage that exists keeps its directory and whatever else the site has set. The directory is
 * stored, since otherwise a new osvers would move it. */
static int plan_definition(struct root_command *run, struct import_plan *plan, const char **arch,
                           struct error *err)
{
    struct db *db = run->command->db;
    const struct row *row = db_enabled_row(db, table_named("osimage"), plan->name);
    const char *method = row ? row_cell(row, "provmethod") : NULL;
    const char *dir = image_dir(db, plan->name, &run->pool);

    if (!distro_name_is_usable(plan->name) || image_name_is_method(plan->name))
        return error_set(err, ERR_INPUT,
                         "'%.100s' cannot name an image; use letters, digits and _.+-, and no name "
                         "of a provmethod",
                         plan->name);
    if (!dir && text_equal(plan->name, "rootimg"))
        return error_set(err, ERR_INPUT,
                         "the web server hides directories named rootimg; choose another name");
    if (method && !text_equal(method, "netboot"))
        return error_set(err, ERR_REFUSED, "image %s has provmethod=%s; choose another name",
                         plan->name, method);
    plan->rootimgdir =
        dir ? pool_text(&run->pool, dir)
            : pool_printf(&run->pool, "%s/netboot/imported/%s", site_install_dir(db), plan->name);
    if (*plan->rootimgdir != '/' || !boot_word_is_plain(plan->rootimgdir))
        return error_set(err, ERR_INPUT,
                         "rootimgdir, %s, must be a full path of letters, digits and _.+-@~",
                         plan->rootimgdir);
    if (!dir && check_dir_is_free(run, plan, err) < 0)
        return -1;
    if (!*arch && row && arch_find(row_cell(row, "osarch")))
        *arch = arch_find(row_cell(row, "osarch"))->kernel;
    pairs_set(&plan->values, "imagetype", "linux");
    pairs_set(&plan->values, "provmethod", "netboot");
    pairs_set(&plan->values, "osname", "Linux");
    pairs_set(&plan->values, "rootimgdir", plan->rootimgdir);
    if (!row || !row_cell(row, "profile"))
        pairs_set(&plan->values, "profile", plan->name);
    return db_status(db, err);
}

static int plan_import(struct root_command *run, struct import_plan *plan, struct error *err)
{
    const struct arguments *arguments = &run->command->arguments;
    const char *arch = flag_value(arguments, 'a');

    if (words_expect(arguments, 2, 2, "the image's name and a source", err) < 0)
        return -1;
    plan->name = arguments->words.items[0];
    plan->source_text = arguments->words.items[1];
    if (import_source_parse(&plan->source, plan->source_text, &run->pool, err) < 0 ||
        command_open(run->command, err) < 0 || plan_definition(run, plan, &arch, err) < 0)
        return -1;
    plan->source.is_insecure = flag_given(arguments, FLAG_INSECURE);
    plan->source.arch = arch_find(arch);
    if (!plan->source.arch)
        return error_set(err, ERR_USAGE, "--arch must be x86_64, aarch64 or ppc64le");
    return 0;
}

static int check_may_replace(const struct root_command *run, const char *root, struct error *err)
{
    if (dir_has_entries(root) && !flag_given(&run->command->arguments, 'f'))
        return error_set(
            err, ERR_REFUSED,
            "there is a root in %s; --force replaces it, with all that was added to it", root);
    return 0;
}

static void print_next_step(const struct import_plan *plan, const char *root,
                            const struct distro *distro)
{
    struct strlist missing = { 0 };
    char *names;

    requirements_list_missing(root, NULL, false, &missing);
    names = strlist_join(&missing, " ");
    printf("Imported %s for %s into %s\n", distro->osvers, distro->arch, root);
    if (!missing.count)
        printf("Next: packimage %s\n", plan->name);
    else if (distro->family && arch_find(distro->arch) == arch_find(NULL))
        printf("To boot, it needs: %s\nNext: genimage %s, which installs them, and packimage %s\n",
               names, plan->name, plan->name);
    else
        printf("To boot, it needs: %s\nNext: add them to the source, and import it again\n", names);
    free(names);
    strlist_free(&missing);
}

/* The Red Hat family's container images mask these units. Some sites mask logind on purpose, so the
 * root is left as it is. */
static void warn_of_masks(struct root_command *run, const char *name)
{
    struct error unresolved;
    char *path =
        path_in_root(run->dir.content, "/etc/systemd/system/getty.target", false, &unresolved);
    char target[sizeof("/dev/null") + 1] = "";

    if (path && readlink(path, target, sizeof(target) - 1) > 0 && text_equal(target, "/dev/null"))
        root_step_warn(&run->observer,
                       "getty.target is masked, as for a container, so nodes will have no login on "
                       "their consoles; run: railyard image-shell %s systemctl unmask getty.target "
                       "systemd-logind.service systemd-remount-fs.service dev-hugepages.mount",
                       name);
    free(path);
}

static int read_distro(struct root_command *run, const struct import_plan *plan,
                       struct distro *distro, struct error *err)
{
    const char *wanted = plan->source.arch->kernel;

    if (distro_of_root(run->dir.content, distro, &run->pool, err) < 0)
        return -1;
    if (!distro->arch) {
        root_step_warn(&run->observer, "/bin/sh does not show the root's architecture; taking %s",
                       wanted);
        distro->arch = wanted;
    }
    if (flag_given(&run->command->arguments, 'a') && !text_equal(distro->arch, wanted))
        return error_set(err, ERR_INPUT, "it is a root for %s, not for %s", distro->arch, wanted);
    return 0;
}

static int import(struct root_command *run, struct import_plan *plan, struct error *err)
{
    const char *root = pool_printf(&run->pool, "%s/rootimg", plan->rootimgdir);
    struct distro distro;

    if (check_may_replace(run, root, err) < 0)
        return -1;
    if (run->command->dry_run) {
        printf("would import %s into %s, and define %s\n", plan->source_text, root, plan->name);
        return 0;
    }
    /* Another command may have made a root before we had the lock. */
    if (root_command_stage_root(run, plan->rootimgdir, err) < 0 ||
        check_may_replace(run, root, err) < 0)
        return -1;
    if (import_fill(&plan->source, &run->dir, &run->observer, err) < 0 ||
        read_distro(run, plan, &distro, err) < 0)
        return error_prefix(err, "cannot import %s", plan->source_text);
    warn_of_masks(run, plan->name);
    pairs_set(&plan->values, "osvers", distro.osvers);
    pairs_set(&plan->values, "osarch", distro.arch);
    if (root_command_commit(run, plan->name, &plan->values, err) < 0)
        return -1;
    print_next_step(plan, root, &distro);
    return 0;
}

static int import_image(struct command *command, struct error *err)
{
    struct import_plan plan = { 0 };
    struct root_command run;
    int result;

    root_command_init(&run, command);
    result = plan_import(&run, &plan, err) < 0 ? -1 : import(&run, &plan, err);
    pairs_free(&plan.values);
    return root_command_end(&run, result, err);
}

static const struct flag flags[] = {
    { 'f', "force", NULL, "replace the root if the image has one" },
    { 'a', "arch", "x86_64|aarch64|ppc64le", "take this platform of a container image" },
    { FLAG_INSECURE, "insecure", NULL, "accept a registry without a valid certificate" },
    { 0 },
};

const struct subcommand cmd_import_image = {
    .name = "import-image",
    .summary = "make an image from a directory, a tar file or a container image",
    .usage = "Usage: railyard import-image [OPTION]... OSIMAGE SOURCE\n"
             "SOURCE is a directory, a tar file, oci:PATH[:TAG], oci-archive:PATH[:TAG],\n"
             "or a name that skopeo can fetch, such as docker://HOST/NAME:TAG.\n",
    .operands = "OSIMAGE FILE",
    .execute = import_image,
    .flags = flags,
    .traits = CMD_CHANGES_DB | CMD_OWN_DB,
};
