#include "engine/boot/nodeset/tftp_dirs.h"

#include "common/file.h"
#include "common/text.h"
#include "db/store/state.h"
#include "engine/boot/nodeset/bootloaders.h"
#include "engine/boot/nodeset/nodeset.h"

#define OWNER "boot_files" /* {"state_folder": PATH} */

int tftp_dirs_claim(struct db *db, const struct settings *settings, struct error *err)
{
    char *dir = realpath(settings->state_dir, NULL);
    json_t *owner;

    if (!dir)
        return error_errno(err, "cannot find %s", settings->state_dir);
    owner = json_must(json_pack("{so}", "state_folder", json_from_text(dir)));
    state_set(db, STATE_SITE, OWNER, owner);
    json_decref(owner);
    free(dir);
    return 0;
}

/* Database format 1 records no owner, but its nodeset left the lock file behind. A copy of the
 * state directory has that file too, so it proves ownership only for the default directory. */
static enum ownership find_ownership(struct db *db, const struct settings *settings)
{
    json_t *owner = state_get(db, STATE_SITE, OWNER);
    char *theirs = json_to_text(json_object_get(owner, "state_folder")),
         *ours = realpath(settings->state_dir, NULL);
    enum ownership found = OWNED_BY_ANOTHER;

    if (!theirs && file_exists_in(settings_default_state_dir, BOOT_FILES_LOCK))
        theirs = realpath(settings_default_state_dir, NULL);
    if (!owner && !file_exists_in(settings->state_dir, BOOT_FILES_LOCK))
        found = OWNED_BY_NOBODY;
    else if (theirs && text_equal(theirs, ours))
        found = OWNED_BY_US;
    else if (!theirs || !file_exists_in(theirs, "railyard.db"))
        found = owner ? OWNED_BY_INHERITANCE : OWNED_BY_US_OR_ORIGINAL;
    json_decref(owner);
    free(theirs);
    free(ours);
    return found;
}

void tftp_dirs_open(struct tftp_dirs *dirs, struct db *db, const struct settings *settings)
{
    *dirs = (struct tftp_dirs){ settings, find_ownership(db, settings) };
}

void tftp_dirs_close(struct tftp_dirs *dirs)
{
    pairs_free(&dirs->known);
}

bool tftp_dirs_are_ours(const struct tftp_dirs *dirs)
{
    return dirs->ownership == OWNED_BY_US || dirs->ownership == OWNED_BY_INHERITANCE;
}

/* The owner's TFTP directory counts even if it is empty, as on a rebuilt management node. */
bool tftp_dir_is_in_use(struct tftp_dirs *dirs, const char *tftpdir)
{
    if (!pairs_get(&dirs->known, tftpdir)) {
        struct error xcats;
        bool is = (dirs->ownership == OWNED_BY_US || bootloaders_are_present(tftpdir)) &&
                  nodeset_may_write(dirs->settings, tftpdir, &xcats) == 0;

        pairs_set(&dirs->known, tftpdir, is ? "yes" : "");
    }
    return *pairs_get(&dirs->known, tftpdir);
}

const char *tftp_dir_of(struct tftp_dirs *dirs, struct object *node)
{
    struct error has_no_files;
    const char *tftpdir =
        boot_name_is_usable(node->name) ? boot_tftpdir(node, &has_no_files) : NULL;

    return tftpdir && tftp_dir_is_in_use(dirs, tftpdir) ? tftpdir : NULL;
}
