/* The stage that has the node's network manager keep what the ledger holds. It is one subject: if
 * any edit fails, all are taken back, and the live state stays. */
#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/network/persist/manager.h"
#include "postscripts/network/persist/next_boot.h"
#include "postscripts/network/task.h"

#define RESOURCE "persistence"
#define SYSCTL_FILE "/etc/sysctl.d/90-railyard.conf"

enum { COMMAND_SECONDS = 120 }; /* whatever the time limit, which must not stop an undo */

/* In the order in which they are asked. */
static const struct manager *const managers[] = { &manager_ifupdown, &manager_netplan,
                                                  &manager_networkmanager, &manager_networkd };

struct persistence {
    const struct manager *manager; /* or NULL */
    struct profiles profiles;
    struct edits edits;      /* still to make */
    struct edits journal;    /* made */
    struct strlist links;    /* of the edits since the manager last took them in */
    bool unheard;            /* there are such edits */
    struct net_state untold; /* the node, before the manager was first told */
    char *refusal;           /* why it did not take in an undo; asking again would only take time */
};

/* A step's change. */
struct move {
    enum { MOVE_EDIT, MOVE_BACK, MOVE_ACTIVATE } kind;
    size_t edit;
};

void persistence_free(struct persistence *persistence)
{
    if (!persistence)
        return;
    profiles_free(&persistence->profiles);
    edits_free(&persistence->edits);
    edits_free(&persistence->journal);
    strlist_free(&persistence->links);
    net_free(&persistence->untold);
    free(persistence->refusal);
    free(persistence);
}

bool persistence_stands(const struct task *task, const struct script_ctx *ctx)
{
    return task->persistence && task->persistence->journal.count && !ctx_has_failed(ctx, RESOURCE);
}

static struct brief brief_of(const struct task *task, const struct script_ctx *ctx)
{
    return (struct brief){
        &task->persistence->profiles, &task->old_ledger,  &task->net,
        &task->order.name_servers,    task->order.domain, clock_now() + COMMAND_SECONDS,
        ctx_has_failed(ctx, RESOURCE)
    };
}

/* udev has systemd apply these to each link as it appears. */
static int want_tunables(struct persistence *persistence, struct error *err)
{
    struct buffer text = { 0 };
    int result;

    FOR_EACH (profile, &persistence->profiles)
        for (int i = 0; profile->controls & CONTROL_TUNABLES && i < TUNABLE_COUNT; i++)
            buffer_printf(&text, "%snet/ipv4/conf/%s/%s = %u\n",
                          text.length ? "" : WRITTEN_BY_RAILYARD, profile->link.name.text,
                          tunable_names[i], profile->link.tunables[i]);
    result = edits_want_inert_file(&persistence->edits, SYSCTL_FILE, text.data, 0644, err);
    buffer_free(&text);
    return result;
}

/* The names become words of files and of ifupdown's commands. */
static int check_names(const struct profiles *profiles, struct error *err)
{
    FOR_EACH (profile, profiles) {
        const char *name = profile->link.name.text;

        if (name[strspn(name, TEXT_LETTERS TEXT_DIGITS "_.-")])
            return error_set(err, ERR_INPUT,
                             "the interface '%s' has a name that cannot be written safely", name);
    }
    return 0;
}

static void begin(struct task *task, struct script_ctx *ctx)
{
    struct persistence *persistence = task->persistence = xcalloc(1, sizeof(*persistence));
    struct brief brief = brief_of(task, ctx);

    ctx_list_failed(ctx, &task->unpersisted);
    if (task->order.no_persist)
        return;
    profiles_build(&persistence->profiles, &task->ledger.layout, &task->net, &task->order.ip);
    /* An empty ledger may have left files behind, if the run that emptied it did not persist. */
    if (!persistence->profiles.count && !task->ledger.found)
        return;
    for (size_t i = 0; !persistence->manager && i < ARRAY_LENGTH(managers); i++)
        if (managers[i]->is_in_charge(&brief))
            persistence->manager = managers[i];
    if (!persistence->manager && persistence->profiles.count)
        ctx_report(ctx, RESOURCE, MESSAGE_NOTE,
                   "no network manager runs here, so the settings outlast a reboot only where "
                   "setuppostbootscripts has run");
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct task *task = state;
    struct persistence *persistence;
    struct error problem;
    struct brief brief;

    if (!task->persistence)
        begin(task, ctx);
    persistence = task->persistence;
    edits_free(&persistence->edits);
    if (!persistence->manager || ctx_has_failed(ctx, RESOURCE))
        return 0;
    if (task_observe(task, err) < 0)
        return -1;
    brief = brief_of(task, ctx);
    if (check_names(&persistence->profiles, &problem) < 0 ||
        persistence->manager->survey(&brief, &persistence->edits, &problem) < 0 ||
        (!persistence->journal.count &&
         next_boot_check_path(task, &persistence->profiles, &persistence->edits, &problem) < 0) ||
        (!persistence->manager->sets_tunables && want_tunables(persistence, &problem) < 0))
        ctx_report(ctx, RESOURCE, MESSAGE_FAILURE, "%s: %s", persistence->manager->name,
                   problem.text);
    else if (persistence->edits.count && !persistence->journal.count)
        next_boot_warn(task, &persistence->profiles, &persistence->edits);
    FOR_EACH (warning, &persistence->edits.warnings)
        ctx_report(ctx, RESOURCE, MESSAGE_WARNING, "%s", *warning);
    return 0;
}

/* What a reload of networkd reaches is not known in advance. */
static bool is_risky(const struct task *task, const struct edit *edit)
{
    struct path path = task_path(task);

    return task->persistence->manager->touches_links && !edit->inert &&
           (!edit->command.count || path_uses(&path, &task->net, edit->link));
}

static void plan_activation(const struct persistence *persistence, struct plan *steps)
{
    if ((steps->count || persistence->unheard) && !persistence->refusal)
        plan_add(steps, RESOURCE, "tell", NULL, persistence->manager->name,
                 &(struct move){ MOVE_ACTIVATE }, sizeof(struct move));
}

static void plan(const void *state, struct plan *steps)
{
    const struct task *task = state;
    const struct edits *edits = &task->persistence->edits;

    for (size_t i = 0; i < edits->count; i++)
        plan_add(steps, RESOURCE, edits->items[i].action, NULL, edits->items[i].object,
                 &(struct move){ MOVE_EDIT, i }, sizeof(struct move))
            ->risky = is_risky(task, &edits->items[i]);
    plan_activation(task->persistence, steps);
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *steps)
{
    const struct persistence *persistence = ((const struct task *)state)->persistence;

    (void)resources;
    for (size_t i = persistence->journal.count; i-- > 0;)
        if (persistence->journal.items[i].object)
            plan_add(steps, RESOURCE, "restore", NULL, persistence->journal.items[i].object,
                     &(struct move){ MOVE_BACK, i }, sizeof(struct move));
    plan_activation(persistence, steps);
}

static void put_back(struct task *task, struct script_ctx *ctx, const struct item *item)
{
    char *text = item_text(item);
    struct error err;

    if (netlink_change(task->netlink, &(struct change){ CHANGE_ADD, .item = *item }, &err) < 0)
        ctx_report(ctx, RESOURCE, MESSAGE_WARNING,
                   "%s dropped the %s %s, which cannot be put back: %s",
                   task->persistence->manager->name, item_kind_names[item->kind], text, err.text);
    free(text);
}

/* networkd drops the rules that it does not know, and the routes that belong to no one link,
 * whenever it configures any link. They come back here, before the watchdog judges the change, and
 * after an undo too. What Railyard has made is left to the last stage. */
static int restore_bystanders(struct task *task, struct script_ctx *ctx, struct error *err)
{
    struct net_state now = { 0 };
    int result = netlink_read(task->netlink, &now, err);

    for (int turn = 0; result == 0 && turn < ITEM_TURNS; turn++)
        FOR_EACH (item, &task->persistence->untold.items)
            if (item_turn(item) == turn && (item->kind == ITEM_RULE || item->verbatim) &&
                !net_item(&now, item) && !layout_item(&task->ledger.layout, item))
                put_back(task, ctx, item);
    net_free(&now);
    return result;
}

static int activate(struct task *task, struct script_ctx *ctx, const struct brief *brief,
                    struct error *err)
{
    struct persistence *persistence = task->persistence;
    struct error problem;
    int result;

    if (!persistence->untold.links.count)
        net_copy(&persistence->untold, &task->net);
    result = persistence->manager->activate(brief, &persistence->links, err);
    if (restore_bystanders(task, ctx, result < 0 ? &problem : err) < 0)
        result = -1;
    if (result == 0) {
        persistence->unheard = false;
        strlist_free(&persistence->links);
    } else if (brief->undoing) {
        persistence->refusal = xstrdup(err->text);
    }
    return result;
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    const struct move *move = step->change;
    struct task *task = state;
    struct persistence *persistence = task->persistence;
    struct brief brief = brief_of(task, ctx);
    struct edit *edit;

    task->net_is_read = false;
    task->manager_was_told = true;
    task->link_deadline = 0;
    if (move->kind == MOVE_ACTIVATE)
        return activate(task, ctx, &brief, err);
    edit =
        &(move->kind == MOVE_EDIT ? &persistence->edits : &persistence->journal)->items[move->edit];
    if (edit_apply(edit, move->kind == MOVE_BACK, brief.deadline, err) < 0)
        return -1;
    persistence->unheard = true;
    if (ifname_is_set(edit->link))
        strlist_add_once(&persistence->links, edit->link.text);
    if (move->kind == MOVE_EDIT) {
        *APPEND(&persistence->journal) = *edit;
        *edit = (struct edit){ 0 };
    }
    edit_free(edit);
    return APPLY_DONE;
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct persistence *persistence = ((struct task *)state)->persistence;

    (void)err;
    if (persistence->manager)
        json_put_if_set(ctx_resource(ctx, RESOURCE)->facts, "manager", persistence->manager->name);
    return VERIFY_DONE;
}

static int undone(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct persistence *persistence = ((struct task *)state)->persistence;

    (void)ctx;
    return persistence->refusal
               ? error_set(err, ERR_SYSTEM, "the files are as they were, but %s was not told: %s",
                           persistence->manager->name, persistence->refusal)
               : 0;
}

const struct builtin_stage persistence_stage = { observe, plan, apply, plan_undo, verify, undone };
