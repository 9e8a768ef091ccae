#include "engine/boot/serve/order.h"

#include <string.h>

#include "common/bootkit/reboots.h"
#include "common/text.h"
#include "engine/boot/image/keys.h"
#include "engine/install_folder.h"
#include "engine/job/variables.h"

/* A node that xCAT has booted has had its first boot. Of updatenode's runs the node knows itself.
 */
static void judge_history(const char *status, struct boot_memory *memory, bool first_sight)
{
    if (!status || text_equal(status, "defined") || text_starts_with(status, "install"))
        memory->established = false;
    else if (first_sight)
        memory->established = text_equal(status, "booted");
}

static void choose_lists(struct boot_order *order, struct db *db, const struct boot_memory *memory)
{
    const char *setting = site_value(db, "runbootscripts");
    bool runs = false, understood = setting && text_to_flag(setting, &runs);

    if (order->diskless || (!memory->established && (runs || !understood)))
        return;
    order->lists = runs ? LISTS_POSTBOOT : LISTS_NONE;
    if (!runs)
        order->note = setting && !understood
                          ? "postbootscripts are skipped: site.runbootscripts is neither yes nor no"
                          : "postbootscripts are skipped: site.runbootscripts is not yes";
}

void boot_order_read(struct boot_order *order, struct db *db, const char *name, const char *status,
                     struct boot_memory *memory, bool first_sight)
{
    const char *master;
    struct object node;

    object_open(&node, db, TYPE_NODE, name);
    *order = (struct boot_order){
        .diskless = image_of_diskless(&node),
        .scripts_folder = xasprintf("%s/postscripts", site_install_folder(db)),
    };
    master = variables_master_name(&node);
    order->master = master ? xstrdup(master) : NULL;
    judge_history(status ? status : object_text(&node, attribute_named(TYPE_NODE, "status"), NULL),
                  memory, first_sight);
    choose_lists(order, db, memory);
    object_close(&node);
}

void boot_order_free(struct boot_order *order)
{
    free(order->scripts_folder);
    free(order->master);
    *order = (struct boot_order){ 0 };
}

void boot_order_apply(const struct boot_order *order, const struct boot_memory *memory,
                      struct node_task *task)
{
    struct job *job = &task->job;
    struct job_script first = *job_add_script(job, BOOT_STATE_SCRIPT, PART_SCRIPTS);

    if (order->note)
        strlist_add(&first.words, order->note);
    memmove(job->scripts.items + 1, job->scripts.items, (job->scripts.count - 1) * sizeof(first));
    job->scripts.items[0] = first;
    job->boot.later_from++;
    job->boot.id = xstrdup(memory->boot.text);
    job->boot.diskless = order->diskless;
    if (!order->diskless)
        return;
    FOR_EACH (entry, &memory->rebooters)
        strlist_add(&job->boot.rebooters, *entry);
    if (memory->failure && memory->rebooters.count)
        job->boot.failure = xstrdup(memory->failure);
}

/* The script that has rebooted the node may have returned before that took effect. */
bool boot_order_note_loss(const struct boot_order *order, const struct strlist *entries,
                          const struct report *report, struct boot_memory *memory)
{
    bool orderly = report->cut_short == FAIL_REBOOTING, evident = false;
    size_t blamed = report->started;

    while (blamed > 1 && !evident) {
        blamed--;
        evident = !strlist_has(&memory->rebooters, entries->items[blamed]) &&
                  script_may_reboot(order->scripts_folder, report->scripts.items[blamed].name);
    }
    if (report->started < 2)
        return orderly;
    blamed = evident ? blamed : report->started - 1;
    evident = orderly ? evident || report->scripts.items[blamed].finished
                      : evident && blamed + 1 == report->started;
    if (!order->diskless || job_is_builtin(report->scripts.items[blamed].name))
        return orderly || evident;
    free(memory->lost_in);
    memory->lost_in = xstrdup(entries->items[blamed]);
    memory->lost_in_rebooter = evident;
    FOR_EACH (script, &report->scripts)
        if (!memory->failure && script->cause && script != report->scripts.items)
            memory->failure = xasprintf("%s: %.1000s", script->name, script->cause);
    return orderly || evident;
}
