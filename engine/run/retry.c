#include "engine/run/retry.h"

#include <inttypes.h>

#include "common/text.h"
#include "db/objects/names.h"
#include "db/range/noderange.h"

static void keep_defined(struct db *db, struct strlist *nodes)
{
    struct strlist all = *nodes;

    *nodes = (struct strlist){ 0 };
    FOR_EACH (node, &all)
        if (object_exists(db, TYPE_NODE, *node))
            strlist_add(nodes, *node);
    strlist_free(&all);
}

int owed_read(const char *state_folder, const char *verb, struct owed_works *works,
              struct error *err)
{
    struct runs *runs = runs_open(state_folder, false, err);
    int result = runs ? runs_owed(runs, verb, works, err) : -1;
    struct owed_works gone = { 0 }, all = *works;
    struct db *db;

    runs_close(runs);
    if (result < 0 || !all.count)
        return result;
    db = db_open(state_folder, DB_READ, err);
    if (!db)
        return -1;
    *works = (struct owed_works){ 0 };
    FOR_EACH (work, &all) {
        struct owed_works *list;

        keep_defined(db, &work->nodes);
        keep_defined(db, &work->failed);
        list = work->nodes.count ? works : &gone;
        *APPEND(list) = *work;
    }
    free(all.items);
    owed_works_free(&gone);
    result = db_require(db, err) < 0 ? -1 : db_status(db, err);
    db_close(db);
    return result;
}

char *owed_describe(const struct owed_work *work)
{
    char *range = noderange_fold(&work->nodes);
    char *text =
        xasprintf("run %" PRId64 " (%s)%s left %zu node%s undone: %.300s", work->run, work->command,
                  work->has_earlier_runs ? " and earlier runs of that work" : "", work->nodes.count,
                  work->nodes.count == 1 ? "" : "s", range);

    free(range);
    return text;
}

/* The nodes that the command may reach, sorted. */
static int read_reach(const struct retry_query *query, struct strlist *reach, struct error *err)
{
    struct db *db = db_open(query->state_folder, DB_READ, err);
    int result;

    if (!db)
        return -1;
    if (!query->range)
        object_names(db, TYPE_NODE, reach);
    result = query->range ? noderange_expand(db, query->range, reach, err)
                          : noderange_drop_excluded(db, reach, err);
    db_close(db);
    return result;
}

static int read_last_run(const struct retry_query *query, struct run_records *last,
                         struct error *err)
{
    struct run_filter filter = {
        .verb = query->verb, .user = query->user, .not_dry = true, .most = 1
    };
    struct runs *runs = runs_open(query->state_folder, false, err);
    int result = runs ? runs_find(runs, &filter, last, err) : -1;

    runs_close(runs);
    return result;
}

static bool is_within(const struct owed_work *work, const struct strlist *reach)
{
    FOR_EACH (node, &work->nodes)
        if (strlist_sorted_has(reach, *node))
            return true;
    return false;
}

/* The user's latest that is that work, or without one, that a node within reach owes. */
static const struct owed_work *find_owed(const struct owed_works *all, const char *user,
                                         const struct run_work *wanted, const struct strlist *reach)
{
    FOR_EACH (work, all)
        if (text_equal(work->user, user) &&
            (wanted ? run_work_equal(&work->request.work, wanted) : is_within(work, reach)))
            return work;
    return NULL;
}

/* What the user's last run has left undone, for a retry that is given other work. */
static const struct owed_work *find_left_by(const struct owed_works *all,
                                            const struct run_record *last)
{
    const struct owed_work *owed = find_owed(all, last->user, &last->request.work, NULL);

    return owed && (owed->run == last->id || last->request.is_retry) ? owed : NULL;
}

static void choose_work(struct retry *retry, const struct retry_query *query,
                        const struct run_record *last, const struct strlist *reach)
{
    retry->owed = find_owed(&retry->all, query->user, query->work, reach);
    retry->repeats_last_run =
        query->work && last && run_work_equal(query->work, &last->request.work);
    if (!retry->owed && query->work && last) {
        retry->owed = find_left_by(&retry->all, last);
        retry->is_other_work = retry->owed && !run_work_covers(query->work, &last->request.work);
    }
    if (!retry->owed && !query->work && query->range) /* to say what the range has missed */
        FOR_EACH (work, &retry->all)
            if (!retry->owed && text_equal(work->user, query->user))
                retry->owed = work;
}

static int choose(struct retry *retry, const struct retry_query *query,
                  const struct run_record *last, const struct strlist *reach, struct error *err)
{
    choose_work(retry, query, last, reach);
    if (!retry->owed && !last)
        return error_set(err, ERR_NOT_FOUND, "%s has no %s on record to try again", query->user,
                         query->verb);
    if (retry->owed && retry->owed->going)
        return error_set(err, ERR_REFUSED, "your run %" PRId64 " is still going",
                         retry->owed->going);
    for (size_t i = 0; retry->owed && i < retry->owed->nodes.count; i++)
        strlist_add(strlist_sorted_has(reach, retry->owed->nodes.items[i]) ? &retry->nodes
                                                                           : &retry->left_out,
                    retry->owed->nodes.items[i]);
    return 0;
}

int retry_choose(struct retry *retry, const struct retry_query *query, struct error *err)
{
    struct strlist reach = { 0 };
    int result = -1;

    if (read_last_run(query, &retry->last, err) == 0 &&
        owed_read(query->state_folder, query->verb, &retry->all, err) == 0 &&
        read_reach(query, &reach, err) == 0)
        result = choose(retry, query, retry->last.count ? retry->last.items : NULL, &reach, err);
    strlist_free(&reach);
    return result;
}

void retry_free(struct retry *retry)
{
    owed_works_free(&retry->all);
    run_records_free(&retry->last);
    strlist_free(&retry->nodes);
    strlist_free(&retry->left_out);
    *retry = (struct retry){ 0 };
}
