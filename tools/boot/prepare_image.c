/* The prepare-image command, which installs the node program, its systemd units and SSH keys into
 * an unpacked diskless image, or removes the units again. The work is done in engine/image. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file_label.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "db/objects/object.h"
#include "engine/image/keys.h"
#include "engine/image/prepare.h"
#include "tools/cli/command.h"

enum { FLAG_REMOVE = FLAG_OWN };

static void find_images(struct db *db, const char *root, struct strlist *images)
{
    struct strlist all = { 0 };

    object_names(db, TYPE_OSIMAGE, &all);
    FOR_EACH (name, &all) {
        char *its_root = image_root(db, *name);

        if (text_equal(its_root, root))
            strlist_add(images, *name);
        free(its_root);
    }
    strlist_free(&all);
}

static int apply(const struct command *command, const struct install_changes *changes,
                 struct error *err)
{
    FOR_EACH (change, changes) {
        if (!command->dry_run && install_change_apply(change, err) < 0)
            return -1;
        printf("%s%s %s%s%s\n", command->dry_run ? "would " : "",
               install_action_name(change->action), change->path,
               change->action == INSTALL_LINK || change->action == INSTALL_MOVE ? " to " : "",
               change->action == INSTALL_WRITE ? "" : buffer_text(&change->bytes));
    }
    return 0;
}

/* Returns 1 if the image has changed, 0 if not, or -1. */
static int install(const struct command *command, const char *root, struct error *err)
{
    struct install_changes changes = { 0 };
    struct strlist keys = { 0 };
    int result = -1;

    file_label_inherit_below(root);
    if (prepare_plan(command->settings, root, NULL, &changes, err) == 0 &&
        prepare_read_host_keys(root, &keys, err) == 0 && apply(command, &changes, err) == 0)
        result = changes.count || prepare_lacks_host_key(&keys);
    if (result >= 0 && prepare_lacks_host_key(&keys)) {
        strlist_free(&keys);
        printf("%smake a host key in %s/etc/ssh\n", command->dry_run ? "would " : "", root);
        if (!command->dry_run &&
            (prepare_make_host_keys(root, err) < 0 || prepare_read_host_keys(root, &keys, err) < 0))
            result = -1;
    }
    if (result >= 0 && !command->dry_run &&
        image_keys_record(command->settings->state_dir, root, &keys, err) < 0)
        result = -1;
    if (result >= 0 && !root_has_systemd(root))
        command_say(command, "warning: the image has no systemd; have its init run "
                             "\"railyard-node boot\" once sshd is up");
    if (result >= 0 && !exists_in_root(root, "/usr/sbin/sshd"))
        command_say(command, "warning: the image has no /usr/sbin/sshd, which Railyard needs to "
                             "configure the nodes");
    install_changes_free(&changes);
    strlist_free(&keys);
    return result;
}

/* Removes Railyard's units from the image. Its host key stays on record, because nodes may still
 * run the packed image. */
static int uninstall(const struct command *command, const char *root, struct error *err)
{
    struct install_changes changes = { 0 };
    int result = agent_plan_removal(root, &changes, err) < 0 || apply(command, &changes, err) < 0
                     ? -1
                     : changes.count > 0;

    install_changes_free(&changes);
    return result;
}

/* The word is a directory if one of that name exists. Otherwise it may be the name of an osimage,
 * as packimage takes it. The caller frees the result. */
static char *find_root(struct db *db, const char *word, struct error *err)
{
    char *of_image, *root;

    if (access(word, F_OK) == 0 || !object_exists(db, TYPE_OSIMAGE, word))
        return prepare_find_root(word, err);
    of_image = image_root(db, word);
    if (!of_image) {
        error_format(err, ERR_INPUT,
                     "image %s has no usable rootimgdir; set it, together with imagetype=linux, or "
                     "give the image's root directory",
                     word);
        return NULL;
    }
    root = prepare_find_root(of_image, err);
    free(of_image);
    return root;
}

/* Railyard's packimage would put back what --remove took out, and a live xCAT boots no version. */
static const char *packer_to_use(const struct command *command)
{
    return flag_given(&command->arguments, FLAG_REMOVE) ||
                   settings_xcat_is_active(command->settings)
               ? "/opt/xcat/sbin/packimage"
               : "packimage";
}

static int prepare_image(struct command *command, struct error *err)
{
    struct strlist images = { 0 };
    char *root;
    int changed;

    if (words_expect(&command->arguments, 1, 1, "an osimage, or its root directory", err) < 0 ||
        !(root = find_root(command->db, command->arguments.words.items[0], err)))
        return -1;
    find_images(command->db, root, &images);
    if (!images.count)
        db_warn(command->db,
                "no osimage has %s as rootimg in its rootimgdir, so no node is checked against its "
                "key yet",
                root);
    changed = db_status(command->db, err);
    command_close(command);
    umask(022);
    if (changed == 0)
        changed = flag_given(&command->arguments, FLAG_REMOVE) ? uninstall(command, root, err)
                                                               : install(command, root, err);
    if (changed >= 0 && !command->dry_run)
        printf("%s: %s %s\n",
               changed ? "The image must be packed again"
                       : "Nothing changed. If not done since it last did, pack the image again",
               packer_to_use(command), images.count ? images.items[0] : "IMAGE");
    strlist_free(&images);
    free(root);
    return changed < 0 ? -1 : 0;
}

static const struct flag flags[] = {
    { FLAG_REMOVE, "remove", NULL, "remove Railyard's systemd units, and unmask xCAT's" },
    { 0 },
};

const struct subcommand cmd_prepare_image = {
    .name = "prepare-image",
    .summary = "make a diskless image contact the boot server at boot",
    .usage = "Usage: railyard prepare-image [OPTION]... DIRECTORY | OSIMAGE\n"
             "DIRECTORY is the image's unpacked root, or its rootimgdir.\n",
    .operands = "DIRECTORY",
    .execute = prepare_image,
    .flags = flags,
    .traits = CMD_DRY_RUN,
};
