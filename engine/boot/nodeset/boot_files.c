#include "engine/boot/nodeset/boot_files.h"

#include <string.h>
#include <unistd.h>

#include "common/atomic_file.h"
#include "common/file.h"
#include "common/text.h"
#include "db/objects/group.h"
#include "db/objects/names.h"
#include "db/store/state.h"
#include "engine/boot/nodeset/bootloaders.h"
#include "engine/boot/nodeset/tftp_dirs.h"
#include "engine/image/versions.h"

#define TMP_LIST "bootfiles.drafts"
#define DUE "boot_files_due" /* {"id": TEXT, "kernels": BOOL, "nodes": [[NODE, TFTPDIR], ...]} */

static int lock(struct boot_files *files, const struct settings *settings, struct error *err)
{
    if (!files->is_locked)
        files->lock = file_lock_in(settings->state_dir, BOOT_FILES_LOCK, err);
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
    return tftp_dirs_claim(db, settings, err) < 0 ? -1 : lock(files, settings, err);
}

bool boot_files_are_due(struct db *db)
{
    return state_has(db, STATE_SITE, DUE);
}

struct follower {
    struct db *db, *old; /* with and without the pending change */
    const struct settings *settings;
    struct tftp_dirs dirs;
    bool kernels_are_due;
    bool changes_dirs;
    bool is_undo;
    struct strlist rolled_back; /* nodes that return to an earlier version, without a pin */
    struct strlist needed;      /* nodes whose files must be updated, or the change is refused */
    struct strlist wanted;      /* Nodes that get files if possible. They may never have had any. */
    struct pairs gone;
    struct node_bucket *mismatched; /* These are faults. */
    struct node_bucket *returned;   /* These are warnings about the nodes in rolled_back. */
};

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
    tftpdir = tftp_dir_of(&follower->dirs, &node);
    if (tftpdir && bootloaders_have_node(tftpdir, move->old)) {
        *APPEND(&follower->gone) = (struct pair){ xstrdup(move->old), xstrdup(tftpdir) };
        if (move->new &&file_says_recorded_state(&node))
            strlist_add(&follower->needed, move->new);
        else if (move->new)
            node_buckets_add(
                &follower->mismatched,
                "its boot file and its currstate differ, so the file cannot be written for "
                "a new name; run nodeset on it first",
                move->old);
    }
    object_close(&node);
}

/* Returns true if "tftpdir" is not the node's own TFTP directory, and does not share a boot
 * loader's directory with it. */
static bool belongs_elsewhere(struct db *db, const char *name, const char *tftpdir)
{
    struct error malformed;
    struct object node;
    const char *own;
    bool does;

    object_open(&node, db, TYPE_NODE, name);
    own = boot_tftpdir(&node, &malformed);
    does = !own || (!text_equal(own, tftpdir) && !bootloaders_share_a_dir(own, tftpdir));
    object_close(&node);
    return does;
}

static void follow_dir(struct follower *follower, const char *name, bool reverts)
{
    const char *tftpdir;
    struct object before;

    if (!object_exists(follower->old, TYPE_NODE, name))
        return;
    object_open(&before, follower->old, TYPE_NODE, name);
    tftpdir = tftp_dir_of(&follower->dirs, &before);
    if (tftpdir && belongs_elsewhere(follower->db, name, tftpdir) &&
        bootloaders_have_node(tftpdir, name)) {
        follower->changes_dirs = true;
        *APPEND(&follower->gone) = (struct pair){ xstrdup(name), xstrdup(tftpdir) };
        if (reverts || file_says_recorded_state(&before))
            strlist_add(&follower->needed, name);
        else
            node_buckets_add(&follower->mismatched,
                             "its boot file and its currstate differ, so the file cannot be "
                             "written in another directory; run nodeset on it first",
                             name);
    }
    object_close(&before);
}

static bool may_change_dir(const struct row *row)
{
    struct error is_there;
    int column;

    if (row->table == type_table(TYPE_SITE))
        return text_equal(state_cell(&row->before, 0), "tftpdir") ||
               text_equal(state_cell(&row->now, 0), "tftpdir");
    if (row->table == type_table(TYPE_NODE))
        return row->before.cells && row->now.cells && row_cell_changed(row, NODELIST_GROUPS);
    if (row->table != table_named("noderes"))
        return false;
    column = column_find(row->table, "tftpdir", &is_there);
    return state_cell(&row->before, column) || state_cell(&row->now, column);
}

/* Lists, sorted, the nodes whose TFTP directory the pending change may alter. */
static void find_dir_changes(struct db *db, struct strlist *nodes)
{
    const struct rows *touched = db_touched_rows(db);
    bool everyone = false;

    FOR_EACH (row, touched) {
        const char *name = state_cell(&(*row)->now, 0), *old = state_cell(&(*row)->before, 0);

        if (everyone || !may_change_dir(*row))
            continue;
        everyone = (*row)->table == type_table(TYPE_SITE) || !name ||
                   (old && !text_equal(old, name)) || !object_exists(db, TYPE_NODE, name);
        if (!everyone)
            strlist_add(nodes, name);
    }
    if (everyone)
        object_names(db, TYPE_NODE, nodes);
    strlist_sort_unique(nodes);
}

static bool differs(struct object *before, struct object *after, const char *name)
{
    const struct attribute *attribute = attribute_named(TYPE_NODE, name);

    return !text_equal(object_text(before, attribute, NULL), object_text(after, attribute, NULL));
}

/* Handles the undo of a change that only moved an unpinned node to another version, as packimage
 * does. The node would otherwise get the latest version again, and the undo would do nothing. */
static void follow_version_back(struct follower *follower, struct object *before,
                                struct object *after)
{
    bool was_pinned, is_pinned;
    const char *from = nodeset_recorded_version(before, &was_pinned);
    const char *to = nodeset_recorded_version(after, &is_pinned);

    if (was_pinned || is_pinned || !from || text_equal(from, to) ||
        differs(before, after, "currstate") ||
        !text_equal(nodeset_recorded_image(before), nodeset_recorded_image(after)))
        return;
    if (!to) {
        node_buckets_add(&follower->mismatched,
                         "it cannot return to xCAT's files while its image has versions; remove "
                         "the directory " VERSIONS_DIR " in the rootimgdir, and run nodeset",
                         after->name);
        return;
    }
    strlist_add(&follower->rolled_back, after->name);
    node_buckets_add(&follower->returned,
                     pool_printf(&after->pool,
                                 "it is not pinned, so it leaves %s again at the next packimage, "
                                 "nodeset or rename; to keep it there, run nodeset with osimage=%s",
                                 to, to),
                     after->name);
}

/* Handles a node whose boot state is reverted. For a state that only xCAT writes, such as
 * "install", the old file cannot be restored, but Railyard's file must still be removed. */
static void follow_state(struct follower *follower, const char *name)
{
    struct object before, after;
    const char *tftpdir, *state;

    object_open(&before, follower->old, TYPE_NODE, name);
    object_open(&after, follower->db, TYPE_NODE, name);
    tftpdir = tftp_dir_of(&follower->dirs, &after);
    state = nodeset_recorded_state(&after);
    if (tftpdir && !object_exists(follower->old, TYPE_NODE, name)) {
        /* Two images can have the same state text, so a matching file proves nothing. */
        if (text_starts_with(state, "netboot ") ||
            (!text_equal(state, "offline") && !file_says_recorded_state(&after)))
            strlist_add(&follower->wanted, name);
    } else if (tftpdir &&
               (differs(&before, &after, "currstate") || differs(&before, &after, "kernel") ||
                differs(&before, &after, "kcmdline"))) {
        if (follower->is_undo && text_starts_with(state, "netboot "))
            follow_version_back(follower, &before, &after);
        if (text_equal(state, "boot") || text_equal(state, "offline") ||
            text_starts_with(state, "netboot "))
            strlist_add(
                bootloaders_have_node(tftpdir, name) ? &follower->needed : &follower->wanted, name);
        else if (bootloaders_have_node(tftpdir, name) && !file_says_recorded_state(&after))
            *APPEND(&follower->gone) = (struct pair){ xstrdup(name), xstrdup(tftpdir) };
    }
    object_close(&before);
    object_close(&after);
}

/* Handles every node whose boot state may be reverted. "renamed" is the sorted list of new node
 * names, which have been handled already. */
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

/* Takes over the files that an earlier command left due. "planned" has the nodes for which this
 * command's nodeset has already planned files. */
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
        bool usable = name && tftpdir && boot_name_is_usable(name);
        bool is_defined = usable && object_exists(follower->db, TYPE_NODE, name);

        if (is_defined && !strlist_sorted_has(&taken, name))
            strlist_add(&follower->wanted, name);
        if (usable && (!is_defined || belongs_elsewhere(follower->db, name, tftpdir)) &&
            tftp_dir_is_in_use(&follower->dirs, tftpdir))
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

static void follow_version(struct follower *follower, const char *name)
{
    struct object node;

    object_open(&node, follower->db, TYPE_NODE, name);
    if (tftp_dir_of(&follower->dirs, &node) && file_says_recorded_state(&node))
        strlist_add(&follower->wanted, name);
    object_close(&node);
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

static void note_faults(struct follower *follower, struct node_bucket **faults)
{
    struct node_bucket *refused = NULL, *left = NULL;

    for (const struct node_bucket *fault = *faults; fault; fault = fault->hh.next) {
        char *cannot_follow = xasprintf("its boot file cannot follow this change: %s", fault->key);
        char *missing =
            xasprintf("its boot file is not written: %s; correct that and run nodeset", fault->key);

        FOR_EACH (node, &fault->nodes) {
            if (strlist_sorted_has(&follower->needed, *node))
                node_buckets_add(&refused, cannot_follow, *node);
            else
                node_buckets_add(&left, missing, *node);
        }
        free(cannot_follow);
        free(missing);
    }
    node_buckets_free(faults);
    node_buckets_note(&follower->mismatched, follower->db, db_fault);
    node_buckets_note(&refused, follower->db, db_fault);
    node_buckets_note(&left, follower->db, db_warn);
    if (!db_fault_count(follower->db))
        node_buckets_note(&follower->returned, follower->db, db_warn);
}

static int plan(struct boot_files *files, struct follower *follower, bool previews,
                struct error *err)
{
    struct nodeset_request request = { NEXT_AS_RECORDED, .previews = previews,
                                       .keeps_kernels = !follower->kernels_are_due,
                                       .rolled_back = follower->rolled_back,
                                       .gone = follower->gone };
    struct netboot_config config = { follower->db };
    int result = previews ? 0 : lock(files, follower->settings, err);

    strlist_sort(&follower->needed);
    FOR_EACH (node, &follower->needed)
        strlist_add(&follower->wanted, *node);
    strlist_sort_unique(&follower->wanted);
    if (result == 0 && follower->wanted.count &&
        netboot_config_open(&config, follower->db, err) < 0) {
        FOR_EACH (node, &follower->wanted)
            node_buckets_add(&files->plan.faults, err->text, *node);
        strlist_free(&follower->wanted);
    }
    if (result == 0)
        result = nodeset_plan(&config, follower->settings, &request, &follower->wanted,
                              &files->plan, err);
    note_faults(follower, &files->plan.faults);
    netboot_config_close(&config);
    return result;
}

static int plan_if_ours(struct boot_files *files, struct follower *follower, bool previews,
                        struct error *err)
{
    bool has_files = follower->gone.count || follower->needed.count;

    if (tftp_dirs_are_ours(&follower->dirs)) {
        if (plan(files, follower, previews, err) < 0)
            return -1;
        if (follower->changes_dirs && !db_fault_count(follower->db))
            db_warn(follower->db,
                    "boot files move to another TFTP directory; to serve them from there, run "
                    "makedhcp -n and point the web server's " TFTP_URL_PATH " at it");
    } else if (follower->dirs.ownership == OWNED_BY_US_OR_ORIGINAL) {
        (has_files ? db_fault : db_warn)(
            follower->db,
            "boot files cannot follow this change, because %s may be a copy of the state directory "
            "that wrote them; if it is the one in use, run nodeset once, on any node",
            follower->settings->state_dir);
    } else if (has_files) {
        db_warn(follower->db, "boot files are left as they are, since no nodeset with this state "
                              "directory has written them");
    }
    return 0;
}

int boot_files_follow(struct boot_files *files, struct db *db, const struct settings *settings,
                      bool reverts, bool previews, struct error *err)
{
    struct follower follower = { db, .settings = settings, .is_undo = files->is_undo };
    struct strlist relocated = { 0 };
    struct node_moves moves = { 0 };
    bool needs_old = reverts;
    int result = 0;

    tftp_dirs_open(&follower.dirs, db, settings);
    if (follower.dirs.ownership != OWNED_BY_NOBODY)
        find_dir_changes(db, &relocated);
    db_node_moves(db, &moves);
    FOR_EACH (move, &moves)
        needs_old = needs_old || move->old;
    if (needs_old || relocated.count) {
        follower.old = db_open_as_before(db, err);
        FOR_EACH (name, &relocated)
            if (follower.old)
                follow_dir(&follower, *name, reverts);
        result = follower.old ? follow_change(&follower, &moves, reverts, err) : -1;
    }
    for (size_t i = 0; files->outdated && i < files->outdated->count; i++)
        follow_version(&follower, files->outdated->items[i]);
    if (!previews && boot_files_are_due(db))
        follow_due(&follower, &files->plan.changed, &moves);
    if (result == 0 && (follower.gone.count || follower.needed.count || follower.wanted.count))
        result = plan_if_ours(files, &follower, previews, err);
    db_close(follower.old);
    tftp_dirs_close(&follower.dirs);
    pairs_free(&follower.gone);
    strlist_free(&follower.needed);
    strlist_free(&follower.wanted);
    strlist_free(&relocated);
    strlist_free(&follower.rolled_back);
    node_buckets_free(&follower.mismatched);
    node_buckets_free(&follower.returned);
    free(moves.items);
    return result;
}

int boot_files_stage(struct boot_files *files, struct db *db, const struct settings *settings,
                     struct error *err)
{
    char id[ATOMIC_FILE_NAME_SIZE];
    bool has_kernels = false;
    json_t *due, *nodes;

    if (!files->is_locked) {
        file_txn_remove_abandoned(settings->state_dir, TMP_LIST, BOOT_FILES_LOCK);
        return 0;
    }
    if (file_txn_stage(&files->plan.txn, settings->state_dir, TMP_LIST, err) < 0)
        return -1;
    if (!files->plan.txn.count)
        return 0;
    atomic_file_random_name(id);
    nodes = json_must(json_array());
    FOR_EACH (node, &files->plan.changed)
        json_push(nodes,
                  json_pack("[oo]", json_from_text(node->name), json_from_text(node->value)));
    FOR_EACH (item, &files->plan.txn)
        has_kernels = has_kernels || item->action == FILE_TXN_COPY;
    due = json_must(json_pack("{ss, sb, so}", "id", id, "kernels", has_kernels, "nodes", nodes));
    state_set(db, STATE_SITE, DUE, due);
    json_decref(due);
    files->due = xstrdup(id);
    return 0;
}

/* Failing to delete the "due" record is harmless: a later command finds the files in place. */
int boot_files_publish(struct boot_files *files, const struct settings *settings, struct error *err)
{
    int result = file_txn_publish(&files->plan.txn, err);
    struct error harmless;
    struct db *db;
    json_t *due;

    unlock(files);
    if (result < 0)
        return error_prefix(
            err, "the definitions have changed, and the next nodeset writes the other boot files");
    db = files->due ? db_open(settings->state_dir, DB_UPDATE, &harmless) : NULL;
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
