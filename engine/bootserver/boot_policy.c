#include "engine/bootserver/boot_policy.h"

#include <string.h>

#include "common/agent_install/reboots.h"
#include "common/text.h"
#include "engine/image/keys.h"
#include "engine/install_dir.h"
#include "engine/job/variables.h"

enum { IDENTITY_INDEX = 1 }; /* In a diskless boot, setidentity comes right after bootstate. */

/* Updates record->established from the node's status. A node that xCAT has marked "booted" has
 * had its first boot. Runs of updatenode need no check here, because the node records those
 * itself. A script may report any status, so only xCAT's own words for a new system count. */
static void update_established(const char *status, struct boot_record *record, bool first_sight)
{
    if (!status || text_equal(status, "defined") || text_equal(status, "installing") ||
        text_equal(status, "installed"))
        record->established = false;
    else if (first_sight)
        record->established = text_equal(status, "booted");
}

static void choose_lists(struct boot_policy *policy, struct db *db,
                         const struct boot_record *record)
{
    const char *setting = site_value(db, "runbootscripts");
    bool runs = false, understood = setting && text_to_flag(setting, &runs);

    if (policy->diskless || (!record->established && (runs || !understood)))
        return;
    policy->lists = runs ? LISTS_POSTBOOT : LISTS_NONE;
    if (!runs)
        policy->note =
            setting && !understood
                ? "postbootscripts are skipped: site.runbootscripts is neither yes nor no"
                : "postbootscripts are skipped: site.runbootscripts is not yes";
}

void boot_policy_read(struct boot_policy *policy, struct db *db, const char *name,
                      const char *status, struct boot_record *record, bool first_sight)
{
    struct object node;

    object_open(&node, db, TYPE_NODE, name);
    *policy = (struct boot_policy){
        .diskless = image_of_diskless(&node),
        .scripts_dir = xasprintf("%s/postscripts", site_install_dir(db)),
    };
    variables_names_to_resolve(&node, &policy->names);
    update_established(status ? status
                              : object_text(&node, attribute_named(TYPE_NODE, "status"), NULL),
                       record, first_sight);
    choose_lists(policy, db, record);
    object_close(&node);
}

void boot_policy_free(struct boot_policy *policy)
{
    free(policy->scripts_dir);
    strlist_free(&policy->names);
    *policy = (struct boot_policy){ 0 };
}

static struct job_script *put_first(struct job *job, const char *name)
{
    struct job_script first = *job_add_script(job, name, PART_SCRIPTS);

    memmove(job->scripts.items + 1, job->scripts.items, (job->scripts.count - 1) * sizeof(first));
    job->scripts.items[0] = first;
    job->boot.postboot_index++;
    return job->scripts.items;
}

bool boot_policy_has_identity(const struct boot_policy *policy, const struct report *report)
{
    return policy->diskless && report->started > IDENTITY_INDEX &&
           report->scripts.items[IDENTITY_INDEX].outcome <= OUTCOME_CHANGED;
}

void boot_policy_apply(const struct boot_policy *policy, const struct boot_record *record,
                       struct node_task *task)
{
    struct job *job = &task->job;
    struct job_script *state;

    for (const struct builtin *builtin = builtins; policy->diskless && builtin->name; builtin++)
        if (builtin->inputs & INPUT_IDENTITY)
            (void)put_first(job, builtin->name);
    state = put_first(job, BOOT_STATE_SCRIPT);
    if (policy->note)
        strlist_add(&state->words, policy->note);
    job->boot.id = xstrdup(record->boot.text);
    job->boot.diskless = policy->diskless;
    if (!policy->diskless)
        return;
    FOR_EACH (entry, &record->reboot_scripts)
        strlist_add(&job->boot.reboot_scripts, *entry);
    if (record->failure && record->reboot_scripts.count)
        job->boot.failure = xstrdup(record->failure);
}

/* The script that rebooted the node may have returned before the reboot took effect, so earlier
 * scripts are considered too. */
bool boot_policy_note_loss(const struct boot_policy *policy, const struct strlist *entries,
                           const struct report *report, struct boot_record *record)
{
    bool orderly = report->cut_short == FAIL_REBOOTING, evident = false;
    size_t blamed = report->started;

    while (blamed > 1 && !evident) {
        blamed--;
        evident = !strlist_has(&record->reboot_scripts, entries->items[blamed]) &&
                  script_may_reboot(policy->scripts_dir, report->scripts.items[blamed].name);
    }
    if (report->started < 2)
        return orderly;
    blamed = evident ? blamed : report->started - 1;
    evident = orderly ? evident || report->scripts.items[blamed].finished
                      : evident && blamed + 1 == report->started;
    if (!policy->diskless || builtin_find(report->scripts.items[blamed].name))
        return orderly || evident;
    free(record->lost_in);
    record->lost_in = xstrdup(entries->items[blamed]);
    record->lost_in_reboot_script = evident;
    FOR_EACH (script, &report->scripts)
        if (!record->failure && script->cause && script != report->scripts.items &&
            script->failure != FAIL_UNPROVEN && script->failure != FAIL_WRONG_TPM)
            record->failure = xasprintf("%s: %.1000s", script->name, script->cause);
    return orderly || evident;
}
