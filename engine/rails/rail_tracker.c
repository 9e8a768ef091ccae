#include "engine/rails/rail_tracker.h"

#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"
#include "db/store/state.h"

enum { REUSE_FACTOR = 20 };

static void forget_store(struct rail_tracker *tracker)
{
    rail_census_free(tracker->census);
    tracker->census = NULL;
    railed_nodes_free(&tracker->known);
}

void rail_tracker_free(struct rail_tracker *tracker)
{
    forget_store(tracker);
    railed_nodes_free(&tracker->fresh);
}

/* Returns false if the sample will not do for these nodes. */
static bool read_part(struct rail_tracker *tracker, struct db *db)
{
    json_t *stored = state_get(db, STATE_SITE, STATE_SITE_RAIL_SAMPLE);
    struct strlist sample = { 0 }, names = { 0 };
    bool is_enough = json_to_list(stored, &sample);

    if (is_enough) {
        strlist_add_all(&names, &sample);
        strlist_add_all(&names, tracker->nodes);
        strlist_sort_unique(&names);
        rail_store_read_named(db, &names, &tracker->known);
        tracker->census = rail_census_take(&tracker->known);
    }
    FOR_EACH (name, &sample)
        is_enough = is_enough && railed_nodes_find(&tracker->known, *name);
    FOR_EACH (node, &tracker->known)
        is_enough = is_enough && rail_census_is_ordinary(tracker->census, &node->rails);
    strlist_free(&sample);
    strlist_free(&names);
    json_decref(stored);
    return is_enough;
}

int rail_tracker_load(struct rail_tracker *tracker, struct error *err)
{
    double began = clock_now();
    struct db *db;
    int result;

    if (tracker->census)
        return 0;
    db = db_open(tracker->state_dir, DB_READ, err);
    if (!db)
        return -1;
    tracker->is_partial = tracker->nodes && read_part(tracker, db);
    if (!tracker->is_partial) {
        forget_store(tracker);
        rail_store_read(db, &tracker->known);
        tracker->census = rail_census_take(&tracker->known);
    }
    result = db_status(db, err);
    db_close(db);
    tracker->stale_at = began + REUSE_FACTOR * (clock_now() - began);
    if (result < 0)
        forget_store(tracker);
    return result;
}

void rail_tracker_renew(struct rail_tracker *tracker)
{
    if (clock_now() >= tracker->stale_at)
        forget_store(tracker);
    tracker->read_at = 0;
}

static bool looks_at_rails(const struct job *job)
{
    FOR_EACH (script, &job->scripts) {
        const struct builtin *builtin = job_script_builtin(script);

        if (builtin &&
            (builtin->configures & (CONFIGURES_RAILS | CONFIGURES_BOND) || builtin->is_query))
            return true;
    }
    return false;
}

static json_t *expectation_for(const struct rail_tracker *tracker, const struct job *job)
{
    const struct railed_node *node = railed_nodes_find(&tracker->known, job->node);
    struct strlist words = { 0 };
    struct address *addresses;
    struct error a_name;
    size_t count = 0;
    json_t *fabrics;

    strlist_split(&words, pairs_get(&job->variables, "NICIPS"), ",!|");
    strlist_split(&words, pairs_get(&job->variables, "IPADDR"), "");
    addresses = xcalloc(words.count + 1, sizeof(*addresses));
    FOR_EACH (word, &words)
        count += address_parse(*word, &addresses[count], &a_name) == 0;
    fabrics =
        rail_census_expectation(tracker->census, node ? &node->rails : NULL, addresses, count);
    strlist_free(&words);
    free(addresses);
    return fabrics;
}

int rail_tracker_prepare(struct rail_tracker *tracker, struct job *job, struct error *err)
{
    struct buffer text = { 0 };
    json_t *fabrics;

    if (!looks_at_rails(job))
        return 0;
    if (rail_tracker_load(tracker, err) < 0)
        return -1;
    fabrics = expectation_for(tracker, job);
    json_append_to(&text, fabrics);
    if (json_object_size(fabrics))
        pairs_set(&job->variables, FABRICS_VARIABLE, text.data);
    json_decref(fabrics);
    buffer_free(&text);
    return 0;
}

static const json_t *last_rails_in(const struct report *report)
{
    const json_t *rails = NULL, *subject;
    size_t i;

    FOR_EACH (script, &report->scripts)
        json_array_foreach (json_object_get(script->details, "subjects"), i, subject)
            if (text_equal(json_string_at(subject, "name"), RAILS_SUBJECT) &&
                json_is_array(json_object_get(subject, "rails")))
                rails = json_object_get(subject, "rails");
    return rails;
}

const struct rail_records *rail_tracker_take(struct rail_tracker *tracker,
                                             const struct report *report)
{
    const json_t *rails = last_rails_in(report);
    struct railed_node *node;
    struct timespec now;

    if (!rails || (!json_array_size(rails) && !railed_nodes_find(&tracker->known, report->node)))
        return NULL;
    if (!tracker->read_at && timespec_get(&now, TIME_UTC))
        tracker->read_at = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    node = APPEND(&tracker->fresh);
    node->name = xstrdup(report->node);
    rails_decode(rails, &node->rails);
    FOR_EACH (rail, &node->rails)
        rail->read_at = tracker->read_at;
    return &node->rails;
}

/* A rail without a past in the store may have been judged by the node's own memory alone. */
static bool agrees(const struct rail_record *rail, const struct railed_node *known)
{
    const struct rail_record *old = known ? rail_named(&known->rails, rail->nic) : NULL;

    if (!*rail->group || !(rail->seen.manager || rail->seen.leaf || rail->cabling))
        return true;
    return rail->cabling == CABLING_RIGHT && !rail->accepted && old &&
           text_equal(old->group, rail->group) && (old->good.leaf || old->good.manager);
}

/* True if every rail that was reported is where it was before, or tells nothing of its fabric. */
static bool reports_agree(const struct rail_tracker *tracker)
{
    FOR_EACH (node, &tracker->fresh)
        FOR_EACH (rail, &node->rails)
            if (!agrees(rail, railed_nodes_find(&tracker->known, node->name)))
                return false;
    return true;
}

/* Returns a new reference, or NULL if there can be no sample. */
static json_t *choose_sample(const struct rail_tracker *tracker)
{
    struct strlist names = { 0 };
    json_t *sample = tracker->census && reports_agree(tracker) &&
                             rail_census_sample(tracker->census, &tracker->known, &names)
                         ? json_from_list(&names)
                         : NULL;

    strlist_free(&names);
    return sample;
}

/* The report stays as it came, since it may be stored again or judged. */
static struct rail_records to_store(const struct railed_node *report,
                                    const struct rail_records *old)
{
    struct rail_records new = { 0 };

    FOR_EACH (rail, &report->rails)
        *APPEND(&new) = *rail;
    rails_inherit(&new, old);
    return new;
}

void rail_tracker_store(struct rail_tracker *tracker, struct db *db)
{
    if (tracker->fresh.count && !(tracker->is_partial && reports_agree(tracker))) {
        json_t *sample = choose_sample(tracker);

        state_set(db, STATE_SITE, STATE_SITE_RAIL_SAMPLE, sample);
        json_decref(sample);
    }
    FOR_EACH (node, &tracker->fresh) {
        struct rail_records old, new;

        rail_store_get(db, node->name, &old);
        new = to_store(node, &old);
        rail_store_set(db, node->name, &new);
        free(old.items);
        free(new.items);
    }
}

void rail_tracker_stored(struct rail_tracker *tracker)
{
    railed_nodes_free(&tracker->fresh);
    tracker->read_at = 0;
}

static bool has_news(const struct rail_tracker *tracker)
{
    bool is_same = tracker->is_partial;

    for (size_t i = 0; is_same && i < tracker->fresh.count; i++) {
        const struct railed_node *report = &tracker->fresh.items[i];
        const struct railed_node *known = railed_nodes_find(&tracker->known, report->name);
        struct rail_records new;

        if (!known || known->rails.count != report->rails.count)
            return true;
        new = to_store(report, &known->rails);
        for (size_t rail = 0; rail < new.count; rail++)
            is_same = is_same && rail_is_same(&new.items[rail], &known->rails.items[rail]);
        free(new.items);
    }
    return !is_same;
}

int rail_tracker_settle(struct rail_tracker *tracker, bool stores, struct error *err)
{
    struct db *db;
    int result = -1;

    if (tracker->is_partial && !reports_agree(tracker)) {
        forget_store(tracker);
        tracker->nodes = NULL;
        if (rail_tracker_load(tracker, err) < 0)
            return error_prefix(err, "cannot read the rails");
    }
    if (!stores || !tracker->fresh.count || !has_news(tracker))
        return 0;
    db = db_open(tracker->state_dir, DB_UPDATE, err);
    if (db) {
        rail_tracker_store(tracker, db);
        result = db_commit(db, NULL, err);
    }
    db_close(db);
    return result < 0 ? error_prefix(err, "cannot store the rails") : 0;
}

void rail_tracker_judge(struct rail_tracker *tracker)
{
    const size_t sorted = tracker->known.count;

    rail_census_free(tracker->census);
    railed_nodes_sort(&tracker->fresh);
    FOR_EACH (node, &tracker->fresh) {
        struct railed_node *known =
            railed_nodes_find(&(struct railed_nodes){ tracker->known.items, sorted }, node->name);

        if (!known) {
            known = APPEND(&tracker->known);
            known->name = xstrdup(node->name);
        }
        rails_inherit(&node->rails, &known->rails);
        free(known->rails.items);
        known->rails = (struct rail_records){ 0 };
        FOR_EACH (rail, &node->rails)
            *APPEND(&known->rails) = *rail;
    }
    railed_nodes_sort(&tracker->known);
    tracker->census = rail_census_take(&tracker->known);
    FOR_EACH (node, &tracker->known)
        rail_census_judge(tracker->census, &node->rails);
}
