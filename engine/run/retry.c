#include "engine/run/retry.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "common/text.h"
#include "db/noderange/noderange.h"
#include "db/noderange/words.h"
#include "db/objects/names.h"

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

/* An exclusion holds for its whole list, so it shows in which nodes stay out when they are added to
 * that list. */
static bool add_excluded_by_list(struct db *db, const char *list, const struct strlist *nodes,
                                 struct strlist *excluded)
{
    char *names = strlist_join(nodes, ","), *range = xasprintf("%s,%s", list, names);
    struct strlist kept = { 0 };
    struct error unreadable;
    bool is_known = noderange_names(db, range, RANGE_EXCLUDED_TOO, &kept, &unreadable) == 0;

    FOR_EACH (node, nodes)
        if (!strlist_sorted_has(&kept, *node))
            strlist_add(excluded, *node);
    strlist_free(&kept);
    free(range);
    free(names);
    return is_known;
}

/* Adds those of the nodes that the list, or a list within it, excludes. Returns false if that
 * cannot be told, as of a pipe, which cannot be read a second time. */
static bool add_excluded(struct db *db, const char *list, const struct strlist *nodes,
                         struct strlist *excluded)
{
    bool is_known = true;

    for (const char *at = list; is_known && *at;) {
        const char *comma = range_find_outside(at, ','), *sign = range_find_outside(at, '@');
        const char *end = sign && comma && sign < comma ? sign : comma;
        char *term, *atom;
        struct stat file;

        if (!end)
            return false;
        term = text_trimmed(at, (size_t)(end - at));
        atom = term + strspn(term, "-" TEXT_BLANKS);
        if (*atom == '^') {
            is_known = stat(atom + 1, &file) == 0 && S_ISREG(file.st_mode) &&
                       (*term == '-' || add_excluded_by_list(db, atom, nodes, excluded));
        } else if (*atom == '(' && text_ends_with(atom, ")")) {
            atom[strlen(atom) - 1] = '\0';
            is_known = add_excluded(db, atom + 1, nodes, excluded);
        }
        free(term);
        at = end + (*end != '\0');
    }
    return is_known && add_excluded_by_list(db, list, nodes, excluded);
}

int owed_find_spared(const char *state_dir, const char *subcommand, const char *range,
                     const struct strlist *taken, struct strlist *spared, struct error *err)
{
    struct owed_works works = { 0 };
    struct strlist others = { 0 }, excluded = { 0 };
    int result = strpbrk(range, "-^") ? read_stored(state_dir, subcommand, &works, err) : 0;
    struct db *db = NULL;
    bool is_known = false;

    FOR_EACH (work, &works)
        FOR_EACH (node, &work->nodes)
            if (!strlist_sorted_has(taken, *node))
                strlist_add(&others, *node);
    strlist_sort_unique(&others);
    if (others.count)
        db = db_open(state_dir, DB_READ, err);
    if (db) {
        keep_defined(db, &others);
        is_known = add_excluded(db, range, &others, &excluded);
        strlist_sort(&excluded);
    }
    FOR_EACH (node, &others)
        if (!is_known || strlist_sorted_has(&excluded, *node))
            strlist_add(spared, *node);
    db_close(db);
    strlist_free(&excluded);
    strlist_free(&others);
    owed_works_free(&works);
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
                            struct strlist *reach, struct error *err)
{
    struct db *db = db_open(query->state_dir, DB_READ, err);
    int result = db ? drop_undefined(db, &retry->all, err) : -1;

    if (result == 0 && query->range) {
        result = noderange_expand(db, query->range, reach, err);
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

/* The nodes that a command may work on. */
struct reach {
    struct strlist nodes; /* sorted */
    bool is_named;        /* by a noderange */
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

/* The user's latest that is that work, or without one, that a node within reach owes. */
static const struct owed_work *find_owed(const struct owed_works *all, const char *user,
                                         const struct run_work *wanted, const struct reach *reach)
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
                        const struct run_record *last, const struct reach *reach)
{
    retry->owed = find_owed(&retry->all, query->user, query->work, reach);
    retry->repeats_last_run =
        query->work && last && run_work_equal(query->work, &last->request.work);
    if (!retry->owed && query->work && last) {
        retry->owed = find_left_by(&retry->all, last);
        retry->is_other_work = retry->owed && !run_work_covers(query->work, &last->request.work);
    }
    if (!retry->owed && !query->work) /* to say which nodes are out of reach */
        FOR_EACH (work, &retry->all)
            if (!retry->owed && text_equal(work->user, query->user) &&
                (query->range || work->spared.count))
                retry->owed = work;
}

static int choose(struct retry *retry, const struct retry_query *query,
                  const struct run_record *last, const struct reach *reach, struct error *err)
{
    choose_work(retry, query, last, reach);
    if (!retry->owed && !last)
        return error_set(err, ERR_NOT_FOUND, "%s has no %s on record to try again", query->user,
                         query->subcommand);
    if (retry->owed && retry->owed->running)
        return error_set(err, ERR_REFUSED, "your run %" PRId64 " is still going",
                         retry->owed->running);
    if (!retry->owed)
        return 0;
    FOR_EACH (node, &retry->owed->nodes) {
        if (reaches(reach, retry->owed, *node))
            strlist_add(&retry->nodes, *node);
        else if (strlist_sorted_has(&retry->owed->spared, *node))
            strlist_add(&retry->spared, *node);
        else
            strlist_add(&retry->left_out, *node);
    }
    return 0;
}

int retry_choose(struct retry *retry, const struct retry_query *query, struct error *err)
{
    struct reach reach = { .is_named = query->range != NULL };
    int result = -1;

    if (read_records(retry, query, err) == 0 &&
        read_definitions(retry, query, &reach.nodes, err) == 0)
        result = choose(retry, query, retry->last.count ? retry->last.items : NULL, &reach, err);
    strlist_free(&reach.nodes);
    return result;
}

void retry_free(struct retry *retry)
{
    owed_works_free(&retry->all);
    run_records_free(&retry->last);
    strlist_free(&retry->nodes);
    strlist_free(&retry->left_out);
    strlist_free(&retry->spared);
    *retry = (struct retry){ 0 };
}
