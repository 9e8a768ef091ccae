#include "engine/run/retry.h"

#include <inttypes.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/objects/names.h"

enum { MOST_OWED_NOTES = 3 };

static void keep_defined(struct db *db, struct strlist *nodes)
{
    struct strlist all = *nodes;

    *nodes = (struct strlist){ 0 };
    FOR_EACH (node, &all)
        if (object_exists(db, TYPE_NODE, *node))
            strlist_add(nodes, *node);
    strlist_free(&all);
}

/* Leaves out the nodes that are no longer defined, and work that only those owe. */
static int drop_undefined(struct db *db, struct owed_works *works, struct error *err)
{
    struct owed_works gone = { 0 }, all = *works;

    if (!all.count)
        return 0;
    *works = (struct owed_works){ 0 };
    FOR_EACH (work, &all) {
        struct owed_works *list;

        keep_defined(db, &work->nodes);
        keep_defined(db, &work->failed);
        keep_defined(db, &work->spared);
        keep_defined(db, &work->ungated);
        list = work->nodes.count ? works : &gone;
        *APPEND(list) = *work;
    }
    free(all.items);
    owed_works_free(&gone);
    return db_require(db, err) < 0 ? -1 : db_status(db, err);
}

static int read_stored(const char *state_dir, const char *subcommand, struct owed_works *works,
                       struct error *err)
{
    struct runs *runs = runs_open(state_dir, false, err);
    int result = runs ? runs_owed(runs, subcommand, works, err) : -1;

    runs_close(runs);
    return result;
}

int owed_read(const char *state_dir, const char *subcommand, struct owed_works *works,
              struct error *err)
{
    int result = read_stored(state_dir, subcommand, works, err);
    struct db *db;

    if (result < 0 || !works->count)
        return result;
    db = db_open(state_dir, DB_READ, err);
    result = db ? drop_undefined(db, works, err) : -1;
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

/* Drops from retry->all what is no longer owed, and fills in the nodes that the command may reach,
 * sorted. */
static int read_definitions(struct retry *retry, const struct retry_query *query,
                            struct strlist *reach, struct strlist *notes, struct error *err)
{
    struct db *db = db_open(query->state_dir, DB_READ, err);
    int result = db ? drop_undefined(db, &retry->all, err) : -1;

    if (result == 0 && query->range) {
        result = noderange_expand_sparing(db, query->range, reach, &retry->excluded, err);
        FOR_EACH (note, db_notes(db))
            strlist_addf(notes, "warning: %s", note->text);
    } else if (result == 0) {
        object_names(db, TYPE_NODE, reach);
        result = noderange_drop_excluded(db, reach, err);
    }
    db_close(db);
    return result;
}

static int read_records(struct retry *retry, const struct retry_query *query, struct error *err)
{
    struct run_filter filter = {
        .subcommand = query->subcommand, .user = query->user, .not_dry = true, .most = 1
    };
    struct runs *runs = runs_open(query->state_dir, false, err);
    int result = runs ? runs_find(runs, &filter, &retry->last, err) : -1;

    if (result == 0)
        result = runs_owed(runs, query->subcommand, &retry->all, err);
    runs_close(runs);
    return result;
}

/* These are the nodes that a command may work on. */
struct reach {
    struct strlist nodes; /* This list is sorted. */
    bool is_named;        /* The user gave a noderange. */
};

static bool reaches(const struct reach *reach, const struct owed_work *work, const char *node)
{
    return strlist_sorted_has(&reach->nodes, node) &&
           (reach->is_named || !strlist_sorted_has(&work->spared, node));
}

static bool is_within(const struct owed_work *work, const struct reach *reach)
{
    FOR_EACH (node, &work->nodes)
        if (reaches(reach, work, *node))
            return true;
    return false;
}

/* Returns the user's latest owed work that equals "wanted" or, if that is NULL, the latest that
 * a node in "reach" owes. Returns NULL if there is none. */
static const struct owed_work *find_owed(const struct owed_works *all, const char *user,
                                         const struct run_work *wanted, const struct reach *reach)
{
    FOR_EACH (work, all)
        if (text_equal(work->user, user) &&
            (wanted ? run_work_equal(&work->request.work, wanted) : is_within(work, reach)))
            return work;
    return NULL;
}

/* Returns the work that the user's last run left unfinished, or NULL. If --retry names other work,
 * that work runs on the nodes that the last run left unfinished. */
static const struct owed_work *find_left_by(const struct owed_works *all,
                                            const struct run_record *last)
{
    const struct owed_work *owed = find_owed(all, last->user, &last->request.work, NULL);

    return owed && (owed->run == last->id || last->request.is_retry) ? owed : NULL;
}

static void choose_work(struct retry *retry, const struct run_work *given,
                        const struct run_record *last, const struct reach *reach)
{
    const struct retry_query *query = &retry->query;

    retry->owed = find_owed(&retry->all, query->user, given, reach);
    retry->repeats_last_run = given && last && run_work_equal(given, &last->request.work);
    if (!retry->owed && given && last) {
        retry->owed = find_left_by(&retry->all, last);
        retry->is_other_work = retry->owed && !run_work_covers(given, &last->request.work);
    }
    /* Work is chosen even if none of its nodes may be reached, so that the error can name them. */
    if (!retry->owed && !given)
        FOR_EACH (work, &retry->all)
            if (!retry->owed && text_equal(work->user, query->user) &&
                (query->range || work->spared.count))
                retry->owed = work;
}

/* A node that owes only the gate does not get the same work again. Different work is a correction,
 * and goes to a node that the gate has rejected, but not to one that the gate has yet to test. */
static void take_node(struct retry *retry, const struct run_work *given, const char *node)
{
    const struct owed_work *owed = retry->owed;
    bool is_ungated = !retry->query.only_checks && strlist_sorted_has(&owed->ungated, node);
    bool has_failed = strlist_sorted_has(&owed->failed, node);
    bool is_same_work = !given || run_work_equal(given, &owed->request.work);

    if (is_ungated && !is_same_work && !has_failed)
        strlist_add(&retry->passed_over, node);
    else
        strlist_add(&retry->nodes, node);
    if (is_ungated && is_same_work)
        strlist_add(&retry->ungated, node);
    if (is_ungated && is_same_work && has_failed)
        strlist_add(&retry->rejected, node);
}

static int choose_nodes(struct retry *retry, const struct run_work *given,
                        const struct reach *reach, struct error *err)
{
    const struct retry_query *query = &retry->query;
    const struct run_record *last = retry->last.count ? retry->last.items : NULL;

    choose_work(retry, given, last, reach);
    if (!retry->owed && !last)
        return error_set(err, ERR_NOT_FOUND, "%s has no %s on record to try again", query->user,
                         query->subcommand);
    if (retry->owed && retry->owed->running)
        return error_set(err, ERR_REFUSED,
                         "your run %" PRId64 " is still running; wait for it to end",
                         retry->owed->running);
    if (!retry->owed)
        return 0;
    FOR_EACH (node, &retry->owed->nodes) {
        if (reaches(reach, retry->owed, *node))
            take_node(retry, given, *node);
        else if (strlist_sorted_has(&retry->owed->spared, *node))
            strlist_add(&retry->spared, *node);
        else
            strlist_add(&retry->left_out, *node);
    }
    return 0;
}

static void note_spared(const struct strlist *nodes, struct strlist *notes)
{
    char *range;

    if (!nodes->count)
        return;
    range = noderange_fold(nodes);
    strlist_addf(notes,
                 "still undone: %s; a noderange has excluded these nodes from this work; to "
                 "include them, put '%s' "
                 "before --retry",
                 range, range);
    free(range);
}

/* Lists the owed work that this retry does not cover, so that the user does not take it for
 * finished. */
static void note_other_owed_work(const struct retry *retry, struct strlist *notes)
{
    size_t count = 0;

    FOR_EACH (work, &retry->all) {
        bool is_own = text_equal(work->user, retry->query.user);
        char *text;

        if (work == retry->owed || work->running || count++ >= MOST_OWED_NOTES)
            continue;
        text = owed_describe(work);
        strlist_addf(notes, "%s owed: %s%s%s", retry->owed ? "also" : "still",
                     is_own ? "" : work->user, is_own ? "" : "'s ", text);
        if (is_own)
            note_spared(&work->spared, notes);
        free(text);
    }
    if (count > MOST_OWED_NOTES)
        strlist_addf(notes, "and %zu more, which railyard runs --owed lists",
                     count - MOST_OWED_NOTES);
}

static bool user_has_owed_work(const struct retry *retry)
{
    FOR_EACH (work, &retry->all)
        if (text_equal(work->user, retry->query.user))
            return true;
    return false;
}

/* Reports that there is nothing to retry. That is a success only if the user's work is really
 * finished. */
static int explain_no_work(const struct retry *retry, struct strlist *notes, struct error *err)
{
    bool is_done = retry->repeats_last_run || !user_has_owed_work(retry);

    if (is_done)
        strlist_addf(notes, "run %" PRId64 " (%s) left nothing to try again", retry->last.items->id,
                     retry->last.items->command);
    note_other_owed_work(retry, notes);
    if (is_done)
        return 0;
    return error_set(err, ERR_NOT_FOUND,
                     retry->query.gives_work
                         ? "no node owes this work; give the same work as the run that you want to "
                           "retry, or give a noderange without --retry"
                         : "the nodes that owe work are all in site.excludenodes");
}

static void note_ungated(const struct strlist *nodes, const char *words, struct strlist *notes)
{
    char *range = noderange_fold(nodes);

    if (nodes->count)
        strlist_addf(notes, "%s: %s", range, words);
    free(range);
}

static int take_up_work(const struct retry *retry, struct run_request *request,
                        struct strlist *notes, struct error *err)
{
    const struct retry_query *query = &retry->query;
    struct run_policy policy = request->policy;

    strlist_add_owned(notes, owed_describe(retry->owed));
    note_other_owed_work(retry, notes);
    if (!query->gives_work && query->needed_again)
        return error_set(err, ERR_USAGE,
                         "give %s of run %" PRId64
                         " again, because a run's record does not store that",
                         query->needed_again, retry->owed->run);
    note_ungated(&retry->ungated, "the work is done, and is not repeated; only the gate is owed",
                 notes);
    note_ungated(&retry->passed_over,
                 "left out, since the earlier work has succeeded there and only its gate is owed",
                 notes);
    if (!retry->nodes.count && retry->passed_over.count)
        return error_set(err, ERR_NOT_FOUND,
                         "no node owes this work; to run the gate, give the earlier work");
    if (!retry->nodes.count && retry->spared.count && !query->range) {
        note_spared(&retry->spared, notes);
        return error_set(err, ERR_NOT_FOUND, "the nodes to try again are all excluded");
    }
    if (!retry->nodes.count)
        return error_set(err, ERR_NOT_FOUND, "none of the nodes to try again is %s",
                         query->range ? "in the noderange" : "outside site.excludenodes");
    if (!query->gives_work) {
        run_request_free(request);
        *request = run_request_copy(&retry->owed->request);
    }
    run_policy_inherit(&policy, &retry->owed->request.policy);
    request->policy = policy;
    request->is_retry = true;
    return 0;
}

int retry_plan(struct retry *retry, const struct retry_query *query, struct run_request *request,
               struct strlist *notes, struct error *err)
{
    struct reach reach = { .is_named = query->range != NULL };
    int result = -1;

    retry->query = *query;
    if (read_records(retry, query, err) == 0 &&
        read_definitions(retry, query, &reach.nodes, notes, err) == 0)
        result = choose_nodes(retry, query->gives_work ? &request->work : NULL, &reach, err);
    strlist_free(&reach.nodes);
    if (result < 0)
        return -1;
    return retry->owed ? take_up_work(retry, request, notes, err)
                       : explain_no_work(retry, notes, err);
}

static void note_other_work(const struct owed_work *owed, const struct run_work *given,
                            struct strlist *notes)
{
    char *range = noderange_fold(&owed->nodes);

    if (given->digest && !owed->request.work.digest)
        strlist_addf(notes,
                     "still undone: %s; run %" PRId64
                     " is from a release that did not record its work, so if this was the same, "
                     "end it with railyard runs --forget %" PRId64,
                     range, owed->run, owed->run);
    else
        strlist_addf(notes, "still undone: %s; this command did different work from run %" PRId64,
                     range, owed->run);
    free(range);
}

static void note_left_out(const struct retry *retry, struct strlist *notes)
{
    struct strlist spared = { 0 }, others = { 0 };

    FOR_EACH (node, &retry->spared)
        strlist_add(&spared, *node);
    FOR_EACH (node, &retry->left_out)
        strlist_add(strlist_sorted_has(&retry->excluded, *node) ? &spared : &others, *node);
    if (others.count) {
        char *range = noderange_fold(&others);

        strlist_addf(notes, "still undone: %s; %s", range,
                     retry->query.range ? "the next --retry will include them"
                                        : "they are in site.excludenodes");
        free(range);
    }
    note_spared(&spared, notes);
    strlist_free(&spared);
    strlist_free(&others);
}

void retry_note_remaining(const struct retry *retry, const struct run_request *request,
                          struct strlist *notes)
{
    if (retry->is_other_work)
        note_other_work(retry->owed, &request->work, notes);
    else
        note_left_out(retry, notes);
}

void retry_free(struct retry *retry)
{
    owed_works_free(&retry->all);
    run_records_free(&retry->last);
    strlist_free(&retry->nodes);
    strlist_free(&retry->ungated);
    strlist_free(&retry->rejected);
    strlist_free(&retry->passed_over);
    strlist_free(&retry->excluded);
    strlist_free(&retry->left_out);
    strlist_free(&retry->spared);
    *retry = (struct retry){ 0 };
}
