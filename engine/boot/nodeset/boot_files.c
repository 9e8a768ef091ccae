#include "engine/boot/nodeset/boot_files.h"

#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "db/objects/group.h"
#include "db/objects/names.h"
#include "db/store/state.h"
#include "engine/boot/nodeset/loaders.h"

#define LOCK_FILE "bootfiles.lock"
#define OWNER "boot_files"   /* {"state_folder": PATH} */
#define DUE "boot_files_due" /* {"id": TEXT, "kernels": BOOL, "nodes": [[NODE, TFTPDIR], ...]} */

static int lock(struct boot_files *files, const struct settings *settings, struct error *err)
{
    if (!files->is_locked)
        files->lock = file_lock_in(settings->state_folder, LOCK_FILE, err);
    files->is_locked = files->lock >= 0;
    return files->is_locked ? 0 : -1;
}

static void unlock(struct boot_files *files)
{
    if (files->is_locked)
        close(files->lock);
    files->is_locked = false;
}

int boot_files_begin(struct boot_files *files, struct db *db, const struct settings *settings,
                     struct error *err)
{
    char *folder = realpath(settings->state_folder, NULL);
    json_t *owner;

    if (!folder)
        return error_errno(err, "cannot find %s", settings->state_folder);
    owner = json_must(json_pack("{so}", "state_folder", json_from_text(folder)));
    state_set(db, STATE_SITE, OWNER, owner);
    json_decref(owner);
    free(folder);
    return lock(files, settings, err);
}

enum ownership {
    OWNED_BY_NOBODY,
    OWNED_BY_ANOTHER,
    OWNED_BY_INHERITANCE, /* the folder whose nodeset wrote them is gone, or not on record */
    OWNED_BY_US,
};

/* Format 1 of the database names no owner, but its nodeset has left the lock file. A copy has that
 * too, so the default state folder comes first if it has one. */
static enum ownership find_ownership(struct db *db, const struct settings *settings)
{
    json_t *owner = state_get(db, STATE_SITE, OWNER);
    char *theirs = json_to_text(json_object_get(owner, "state_folder")),
         *ours = realpath(settings->state_folder, NULL);
    enum ownership found = OWNED_BY_ANOTHER;

    if (!theirs && file_exists_in(settings_default_state_folder, LOCK_FILE))
        theirs = realpath(settings_default_state_folder, NULL);
    if (!owner && !file_exists_in(settings->state_folder, LOCK_FILE))
        found = OWNED_BY_NOBODY;
    else if (theirs && text_equal(theirs, ours))
        found = OWNED_BY_US;
    else if (!theirs || !file_exists_in(theirs, "railyard.db"))
        found = OWNED_BY_INHERITANCE;
    json_decref(owner);
    free(theirs);
    free(ours);
    return found;
}

/* The owner's TFTP folder counts even if it is empty, as on a management node that was rebuilt. */
static bool is_in_use(const struct settings *settings, enum ownership ownership,
                      const char *tftpdir)
{
    struct error xcats;

    return (ownership == OWNED_BY_US || loaders_are_present(tftpdir)) &&
           nodeset_may_write(settings, tftpdir, &xcats) == 0;
}

bool boot_files_are_railyards(struct db *db, const struct settings *settings, const char *tftpdir)
{
    enum ownership ownership = find_ownership(db, settings);

    return ownership != OWNED_BY_NOBODY && is_in_use(settings, ownership, tftpdir);
}

bool boot_files_are_due(struct db *db)
{
    return state_has(db, STATE_SITE, DUE);
}

struct follower {
    struct db *db, *old; /* with and without the pending change */
    const struct settings *settings;
    enum ownership ownership;
    bool kernels_are_due;
    struct pairs folders;  /* "yes" for each TFTP folder that is in use */
    struct strlist needed; /* nodes whose files must follow, or the change is refused */
    struct strlist wanted; /* nodes that get files if they can; they may never have had any */
    struct pairs gone;
    struct group *mismatched;
};

/* The node's TFTP folder, or NULL if no boot file of ours can be there. */
static const char *folder_of(struct follower *follower, struct object *node)
{
    struct error has_no_files;
    const char *tftpdir =
        boot_name_is_usable(node->name) ? boot_tftpdir(node, &has_no_files) : NULL;

    if (tftpdir && !pairs_get(&follower->folders, tftpdir))
        pairs_set(&follower->folders, tftpdir,
                  is_in_use(follower->settings, follower->ownership, tftpdir) ? "yes" : "");
    return tftpdir && *pairs_get(&follower->folders, tftpdir) ? tftpdir : NULL;
}

static bool file_says_recorded_state(struct object *node)
{
    struct error unreadable;
    char *state = nodeset_state(node->db, node->name, &unreadable);
    bool same = text_equal(state, nodeset_recorded_state(node));

    free(state);
    return same;
}

static void follow_departure(struct follower *follower, const struct node_move *move)
{
    const char *tftpdir;
    struct object node;

    object_open(&node, follower->old, TYPE_NODE, move->old);
    tftpdir = folder_of(follower, &node);
    if (tftpdir && loaders_have_node(tftpdir, move->old)) {
        *APPEND(&follower->gone) = (struct pair){ xstrdup(move->old), xstrdup(tftpdir) };
        if (move->new &&file_says_recorded_state(&node))
            strlist_add(&follower->needed, move->new);
        else if (move->new)
            groups_add(&follower->mismatched,
                       "its boot file and its currstate differ, so the file cannot be written for "
                       "a new name; run nodeset on it first",
                       move->old);
    }
    object_close(&node);
}

static bool differs(struct object *before, struct object *after, const char *name)
{
    const struct attribute *attribute = attribute_named(TYPE_NODE, name);

    return !text_equal(object_text(before, attribute, NULL), object_text(after, attribute, NULL));
}

/* The file of a state that only xCAT writes cannot come back, but ours must not stay in its place.
 */
static void follow_state(struct follower *follower, const char *name)
{
    struct object before, after;
    const char *tftpdir, *state;

    object_open(&before, follower->old, TYPE_NODE, name);
    object_open(&after, follower->db, TYPE_NODE, name);
    tftpdir = folder_of(follower, &after);
    state = nodeset_recorded_state(&after);
    if (tftpdir && !object_exists(follower->old, TYPE_NODE, name)) {
        /* Two images can have one state's name. */
        if (text_starts_with(state, "netboot ") ||
            (!text_equal(state, "offline") && !file_says_recorded_state(&after)))
            strlist_add(&follower->wanted, name);
    } else if (tftpdir &&
               (differs(&before, &after, "currstate") || differs(&before, &after, "kernel") ||
                differs(&before, &after, "kcmdline"))) {
        if (text_equal(state, "boot") || text_equal(state, "offline") ||
            text_starts_with(state, "netboot "))
            strlist_add(loaders_have_node(tftpdir, name) ? &follower->needed : &follower->wanted,
                        name);
        else if (loaders_have_node(tftpdir, name) && !file_says_recorded_state(&after))
            *APPEND(&follower->gone) = (struct pair){ xstrdup(name), xstrdup(tftpdir) };
    }
    object_close(&before);
    object_close(&after);
}

/* "renamed" has the new names, sorted; those nodes are dealt with. */
static int follow_states(struct follower *follower, const struct strlist *renamed,
                         struct error *err)
{
    const struct table *chain = table_named("chain"), *parameters = table_named("bootparams");
    const struct rows *touched = db_touched_rows(follower->db);
    struct strlist nodes = { 0 };
    int result = 0;

    FOR_EACH (row, touched) {
        const struct table *table = (*row)->table;

        if (table != chain && table != parameters &&
            (table != type_table(TYPE_NODE) || (*row)->before.cells))
            continue;
        if (object_exists(follower->db, TYPE_NODE, row_name(*row)))
            strlist_add(&nodes, row_name(*row));
        else if (result == 0 && !group_is_dynamic(follower->db, row_name(*row)))
            result = group_members(follower->db, row_name(*row), &nodes, err);
    }
    strlist_sort_unique(&nodes);
    FOR_EACH (name, &nodes)
        if (!strlist_sorted_has(renamed, *name))
            follow_state(follower, *name);
    strlist_free(&nodes);
    return result;
}

/* "planned" has the nodes that this command's own nodeset has planned. */
static void follow_due(struct follower *follower, const struct pairs *planned,
                       const struct node_moves *moves)
{
    json_t *due = state_get(follower->db, STATE_SITE, DUE), *entry;
    struct strlist taken = { 0 }, names = { 0 };
    size_t i;

    FOR_EACH (node, planned)
        strlist_add(&taken, node->name);
    FOR_EACH (node, &follower->gone)
        strlist_add(&taken, node->name);
    strlist_sort(&taken);
    follower->kernels_are_due = json_is_true(json_object_get(due, "kernels"));
    json_array_foreach (json_object_get(due, "nodes"), i, entry) {
        char *name = json_to_text(json_array_get(entry, 0)),
             *tftpdir = json_to_text(json_array_get(entry, 1));
        bool usable =
            name && tftpdir && boot_name_is_usable(name) && !strlist_sorted_has(&taken, name);

        if (usable && object_exists(follower->db, TYPE_NODE, name))
            strlist_add(&follower->wanted, name);
        else if (usable && is_in_use(follower->settings, follower->ownership, tftpdir))
            *APPEND(&follower->gone) = (struct pair){ xstrdup(name), xstrdup(tftpdir) };
        if (name)
            strlist_add_owned(&names, name);
        free(tftpdir);
    }
    strlist_sort(&names);
    FOR_EACH (move, moves)
        if (move->old && move->new &&strlist_sorted_has(&names, move->old))
            strlist_add(&follower->wanted, move->new);
    strlist_free(&names);
    state_set(follower->db, STATE_SITE, DUE, NULL);
    strlist_free(&taken);
    json_decref(due);
}

static int follow_change(struct follower *follower, const struct node_moves *moves, bool reverts,
                         struct error *err)
{
    struct strlist renamed = { 0 };
    int result = 0;

    FOR_EACH (move, moves) {
        if (move->old)
            follow_departure(follower, move);
        if (move->old && move->new)
            strlist_add(&renamed, move->new);
    }
    strlist_sort(&renamed);
    if (reverts)
        result = follow_states(follower, &renamed, err);
    strlist_free(&renamed);
    return result < 0 ? -1 : db_status(follower->old, err);
}

static void note_faults(struct follower *follower, struct group **faults)
{
    struct group *refused = NULL, *left = NULL;

    for (const struct group *fault = *faults; fault; fault = fault->hh.next) {
        char *cannot_follow = xasprintf("its boot file cannot follow this change: %s", fault->key);
        char *missing =
            xasprintf("its boot file is not written: %s; correct that and run nodeset", fault->key);

        FOR_EACH (node, &fault->nodes) {
            if (strlist_sorted_has(&follower->needed, *node))
                groups_add(&refused, cannot_follow, *node);
            else
                groups_add(&left, missing, *node);
        }
        free(cannot_follow);
        free(missing);
    }
    groups_free(faults);
    groups_note(&follower->mismatched, follower->db, db_fault);
    groups_note(&refused, follower->db, db_fault);
    groups_note(&left, follower->db, db_warn);
}

static int plan(struct boot_files *files, struct follower *follower, bool previews,
                struct error *err)
{
    struct nodeset_request request = { NEXT_AS_RECORDED, .previews = previews,
                                       .keeps_kernels = !follower->kernels_are_due,
                                       .gone = follower->gone };
    struct boot_site site = { follower->db };
    int result = previews ? 0 : lock(files, follower->settings, err);

    strlist_sort(&follower->needed);
    FOR_EACH (node, &follower->needed)
        strlist_add(&follower->wanted, *node);
    strlist_sort_unique(&follower->wanted);
    if (result == 0 && follower->wanted.count && boot_site_open(&site, follower->db, err) < 0) {
        FOR_EACH (node, &follower->wanted)
            groups_add(&files->plan.faults, err->text, *node);
        strlist_free(&follower->wanted);
    }
    if (result == 0)
        result =
            nodeset_plan(&site, follower->settings, &request, &follower->wanted, &files->plan, err);
    note_faults(follower, &files->plan.faults);
    boot_site_close(&site);
    return result;
}

int boot_files_follow(struct boot_files *files, struct db *db, const struct settings *settings,
                      bool reverts, bool previews, struct error *err)
{
    struct follower follower = { db, .settings = settings };
    struct node_moves moves = { 0 };
    bool needs_old = reverts;
    int result = 0;

    db_node_moves(db, &moves);
    FOR_EACH (move, &moves)
        needs_old = needs_old || move->old;
    if (needs_old || boot_files_are_due(db))
        follower.ownership = find_ownership(db, settings);
    if (needs_old) {
        follower.old = db_open_as_before(db, err);
        result = follower.old ? follow_change(&follower, &moves, reverts, err) : -1;
    }
    if (!previews && boot_files_are_due(db))
        follow_due(&follower, &files->plan.changed, &moves);
    if (result == 0 && (follower.gone.count || follower.needed.count || follower.wanted.count)) {
        if (follower.ownership >= OWNED_BY_INHERITANCE)
            result = plan(files, &follower, previews, err);
        else if (follower.gone.count || follower.needed.count)
            db_warn(db, "boot files are left as they are, since no nodeset with this state folder "
                        "has written them");
    }
    db_close(follower.old);
    pairs_free(&follower.folders);
    pairs_free(&follower.gone);
    strlist_free(&follower.needed);
    strlist_free(&follower.wanted);
    groups_free(&follower.mismatched);
    free(moves.items);
    return result;
}

int boot_files_stage(struct boot_files *files, struct db *db, struct error *err)
{
    char id[FILE_DRAFT_NAME_SIZE];
    bool has_kernels = false;
    json_t *due, *nodes;

    if (!files->plan.batch.count)
        return 0;
    if (batch_stage(&files->plan.batch, err) < 0 || file_name_draft(id, err) < 0)
        return -1;
    nodes = json_must(json_array());
    FOR_EACH (node, &files->plan.changed)
        json_push(nodes,
                  json_pack("[oo]", json_from_text(node->name), json_from_text(node->value)));
    FOR_EACH (item, &files->plan.batch)
        has_kernels = has_kernels || item->action == BATCH_COPY;
    due = json_must(json_pack("{ss, sb, so}", "id", id, "kernels", has_kernels, "nodes", nodes));
    state_set(db, STATE_SITE, DUE, due);
    json_decref(due);
    files->due = xstrdup(id);
    return 0;
}

/* If the record cannot be taken out, a later command only finds that the files are in place. */
int boot_files_publish(struct boot_files *files, const struct settings *settings, struct error *err)
{
    int result = batch_publish(&files->plan.batch, err);
    struct error harmless;
    struct db *db;
    json_t *due;

    unlock(files);
    if (result < 0)
        return error_prefix(
            err, "the definitions have changed, and the next nodeset writes the other boot files");
    db = files->due ? db_open(settings->state_folder, DB_UPDATE, &harmless) : NULL;
    due = db ? state_get(db, STATE_SITE, DUE) : NULL;
    if (due && text_equal(json_string_value(json_object_get(due, "id")), files->due)) {
        state_set(db, STATE_SITE, DUE, NULL);
        (void)db_commit(db, NULL, &harmless);
    }
    json_decref(due);
    db_close(db);
    return 0;
}

void boot_files_free(struct boot_files *files)
{
    nodeset_plan_free(&files->plan);
    unlock(files);
    free(files->due);
    files->due = NULL;
}
