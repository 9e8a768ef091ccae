#include "engine/bootserver/repeats.h"

#include "db/cluster/cluster.h"
#include "db/store/state.h"
#include "engine/bootserver/boot_record.h"
#include "engine/identity/approval.h"

void repeats_find_requested(struct db *db, struct strlist *nodes)
{
    struct strlist names = { 0 };

    state_names(db, STATE_APPROVALS, &names);
    FOR_EACH (name, &names) {
        struct approval approval = approval_load(db, *name);

        if (approval.pushes_again && approval_is_valid(&approval))
            strlist_add(nodes, *name);
    }
    strlist_free(&names);
}

void repeats_find_unfinished(struct db *db, struct strlist *nodes)
{
    struct strlist names = { 0 };

    state_names(db, STATE_BOOTS, &names);
    FOR_EACH (name, &names) {
        struct boot_record record = { 0 };

        boot_record_load(db, *name, &record);
        if (record.is_repeated)
            strlist_add(nodes, *name);
        boot_record_free(&record);
    }
    strlist_free(&names);
}

static bool reopen_boot(struct db *db, const char *node)
{
    struct approval approval = approval_load(db, node);
    struct boot_record record = { 0 };

    /* The approval was for the boot that was under way, and that has been proven without it. */
    if (!boot_record_is_waiting(db, node)) {
        if (approval.pushes_again)
            approval_remove(db, node);
        return false;
    }
    if (approval.pushes_again) {
        approval.pushes_again = false;
        approval_store(db, node, &approval);
    }
    boot_record_load(db, node, &record);
    record.is_repeated = record.is_repeated || record.done;
    record.done = false;
    boot_record_store(db, node, &record);
    cluster_set_status(db, "status", &(struct node_status){ node, "postbooting" }, 1);
    boot_record_free(&record);
    return true;
}

int repeats_accept(const char *state_dir, const struct strlist *nodes, struct strlist *accepted,
                   struct error *err)
{
    struct db *db = db_open(state_dir, DB_TRY_UPDATE, err);
    int result;

    if (!db)
        return -1;
    FOR_EACH (node, nodes)
        if (reopen_boot(db, *node))
            strlist_add(accepted, *node);
    result = db_commit(db, NULL, err);
    if (result < 0)
        strlist_free(accepted);
    db_close(db);
    return result;
}
