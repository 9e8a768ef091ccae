#include "engine/boot/nodeset/tftp_folders.h"

#include "common/file.h"
#include "common/text.h"
#include "db/store/state.h"
#include "engine/boot/nodeset/bootloaders.h"
#include "engine/boot/nodeset/nodeset.h"

#define OWNER "boot_files" /* {"state_folder": PATH} */

int tftp_folders_claim(struct db *db, const struct settings *settings, struct error *err)
{
    char *folder = realpath(settings->state_folder, NULL);
    json_t *owner;

    if (!folder)
        return error_errno(err, "cannot find %s", settings->state_folder);
    owner = json_must(json_pack("{so}", "state_folder", json_from_text(folder)));
    state_set(db, STATE_SITE, OWNER, owner);
    json_decref(owner);
    free(folder);
    return 0;
}

/* Format 1 of the database names no owner, but its nodeset has left the lock file. A copy has that
 * too, so it proves something only of the default state folder. */
static enum ownership find_ownership(struct db *db, const struct settings *settings)
{
    json_t *owner = state_get(db, STATE_SITE, OWNER);
    char *theirs = json_to_text(json_object_get(owner, "state_folder")),
         *ours = realpath(settings->state_folder, NULL);
    enum ownership found = OWNED_BY_ANOTHER;

    if (!theirs && file_exists_in(settings_default_state_folder, BOOT_FILES_LOCK))
        theirs = realpath(settings_default_state_folder, NULL);
    if (!owner && !file_exists_in(settings->state_folder, BOOT_FILES_LOCK))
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

void tftp_folders_open(struct tftp_folders *folders, struct db *db, const struct settings *settings)
{
    *folders = (struct tftp_folders){ settings, find_ownership(db, settings) };
}

void tftp_folders_close(struct tftp_folders *folders)
{
    pairs_free(&folders->known);
}

bool tftp_folders_are_ours(const struct tftp_folders *folders)
{
    return folders->ownership == OWNED_BY_US || folders->ownership == OWNED_BY_INHERITANCE;
}

/* The owner's TFTP folder counts even if it is empty, as on a management node that was rebuilt. */
bool tftp_folder_is_in_use(struct tftp_folders *folders, const char *tftpdir)
{
    if (!pairs_get(&folders->known, tftpdir)) {
        struct error xcats;
        bool is = (folders->ownership == OWNED_BY_US || bootloaders_are_present(tftpdir)) &&
                  nodeset_may_write(folders->settings, tftpdir, &xcats) == 0;

        pairs_set(&folders->known, tftpdir, is ? "yes" : "");
    }
    return *pairs_get(&folders->known, tftpdir);
}

const char *tftp_folder_of(struct tftp_folders *folders, struct object *node)
{
    struct error has_no_files;
    const char *tftpdir =
        boot_name_is_usable(node->name) ? boot_tftpdir(node, &has_no_files) : NULL;

    return tftpdir && tftp_folder_is_in_use(folders, tftpdir) ? tftpdir : NULL;
}
