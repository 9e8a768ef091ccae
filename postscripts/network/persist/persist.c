#include "postscripts/network/persist/persist.h"

#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "postscripts/network/persist/backend.h"
#include "postscripts/network/persist/foreign_objects.h"
#include "postscripts/network/persist/next_boot.h"
#include "postscripts/runner/relabel.h"

#define SYSCTL_FILE "/etc/sysctl.d/90-railyard.conf"

/* independent of the script's time limit, which must not stop an undo */
enum { COMMAND_SECONDS = 120 };

/* The first of these that is in charge on the node is used. */
static const struct net_backend *const managers[] = { &backend_ifupdown, &backend_netplan,
                                                      &backend_networkmanager, &backend_networkd };

struct persistence {
    const struct net_backend *backend; /* or NULL */
    struct profiles profiles;
    struct config_edits edits;          /* those still to be made */
    struct config_edits journal;        /* those that have been made, for undo */
    struct strlist links;               /* the links edited since the last activation */
    bool needs_activation;              /* something was edited since the last activation */
    struct net_state before_activation; /* the network before the first activation */
    /* Why the manager failed to load the undone configuration, or NULL. It is not asked again,
     * because that would only take time. */
    char *refusal;
};

/* What a step of this stage does. */
struct persist_change {
    enum { PERSIST_EDIT, PERSIST_BACK, PERSIST_ACTIVATE } kind;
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
    net_free(&persistence->before_activation);
    free(persistence->refusal);
    free(persistence);
}

static struct backend_input backend_input_of(const struct net_context *net_ctx,
                                             const struct script_ctx *ctx)
{
    return (struct backend_input){ &net_ctx->persistence->profiles,
                                   &net_ctx->old_ledger,
                                   &net_ctx->net,
                                   net_ctx->netlink,
                                   &net_ctx->opts.name_servers,
                                   net_ctx->opts.domain,
                                   clock_now() + COMMAND_SECONDS,
                                   ctx_has_failed(ctx, PERSISTENCE_RESOURCE) };
}

/* Writes the tunables to sysctl.d. udev has systemd apply them to each link when it appears. */
static int ensure_tunables(struct persistence *persistence, struct error *err)
{
    struct buffer text = { 0 };
    int result;

    FOR_EACH (profile, &persistence->profiles)
        for (int i = 0; profile->controls & CONTROL_TUNABLES && i < TUNABLE_COUNT; i++)
            buffer_printf(&text, "%snet/ipv4/conf/%s/%s = %u\n",
                          text.length ? "" : WRITTEN_BY_RAILYARD, profile->link.name.text,
                          tunable_names[i], profile->link.tunables[i]);
    result = edits_ensure_inert_file(&persistence->edits, SYSCTL_FILE, text.data, 0644, err);
    buffer_free(&text);
    return result;
}

/* The names of the links are written unquoted into files and into ifupdown's commands, so only safe
 * characters are allowed. */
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

static void begin(struct net_context *net_ctx, struct script_ctx *ctx)
{
    struct persistence *persistence = net_ctx->persistence = xcalloc(1, sizeof(*persistence));
    struct backend_input input = backend_input_of(net_ctx, ctx);

    ctx_list_failed(ctx, &net_ctx->unpersisted);
    if (net_ctx->opts.no_persist)
        return;
    profiles_build(&persistence->profiles, &net_ctx->ledger.config, &net_ctx->net,
                   &net_ctx->opts.ip);
    /* An empty ledger that exists still needs a backend: the run that emptied it may have had
     * --no-persist, and left files behind. */
    if (!persistence->profiles.count && !net_ctx->ledger.found)
        return;
    for (size_t i = 0; !persistence->backend && i < ARRAY_LENGTH(managers); i++)
        if (managers[i]->is_in_charge(&input))
            persistence->backend = managers[i];
    if (!persistence->backend && persistence->profiles.count)
        ctx_report(ctx, PERSISTENCE_RESOURCE, MESSAGE_NOTE,
                   "no network manager runs here, so the settings survive a reboot only if "
                   "setuppostbootscripts has run");
}

static int observe(struct script_ctx *ctx, void *state, struct error *err)
{
    struct net_context *net_ctx = state;
    struct persistence *persistence;
    struct error problem;
    struct backend_input input;

    if (!net_ctx->persistence)
        begin(net_ctx, ctx);
    persistence = net_ctx->persistence;
    edits_free(&persistence->edits);
    if (!persistence->backend || ctx_has_failed(ctx, PERSISTENCE_RESOURCE))
        return 0;
    if (net_context_observe(net_ctx, err) < 0)
        return -1;
    input = backend_input_of(net_ctx, ctx);
    if (check_names(&persistence->profiles, &problem) < 0 ||
        persistence->backend->plan_edits(&input, &persistence->edits, &problem) < 0 ||
        (!persistence->journal.count && next_boot_check_path(net_ctx, &persistence->profiles,
                                                             &persistence->edits, &problem) < 0) ||
        (!persistence->backend->sets_tunables && ensure_tunables(persistence, &problem) < 0))
        ctx_report(ctx, PERSISTENCE_RESOURCE, MESSAGE_FAILURE, "%s: %s", persistence->backend->name,
                   problem.text);
    else if (persistence->edits.count && !persistence->journal.count)
        next_boot_warn(net_ctx, &persistence->profiles, &persistence->edits);
    FOR_EACH (path, &persistence->edits.files)
        relabel_watch_target(ctx, PERSISTENCE_RESOURCE, *path);
    FOR_EACH (warning, &persistence->edits.warnings)
        ctx_report(ctx, PERSISTENCE_RESOURCE, MESSAGE_WARNING, "%s", *warning);
    return 0;
}

/* True if the edit could cut the node off. Any file that the manager reads counts, because we
 * cannot know in advance which links a reload of networkd affects. */
static bool is_risky(const struct net_context *net_ctx, const struct config_edit *edit)
{
    struct mgmt_path path = net_context_path(net_ctx);

    return net_ctx->persistence->backend->touches_links && !edit->inert &&
           (!edit->command.count || mgmt_path_uses(&path, &net_ctx->net, edit->link));
}

static void plan_activation(const struct persistence *persistence, struct plan *steps)
{
    if ((steps->count || persistence->needs_activation) && !persistence->refusal)
        plan_add(steps, PERSISTENCE_RESOURCE, "tell", NULL, persistence->backend->name,
                 &(struct persist_change){ PERSIST_ACTIVATE }, sizeof(struct persist_change));
}

static void plan(const void *state, struct plan *steps)
{
    const struct net_context *net_ctx = state;
    const struct config_edits *edits = &net_ctx->persistence->edits;

    for (size_t i = 0; i < edits->count; i++)
        plan_add(steps, PERSISTENCE_RESOURCE, edits->items[i].action, NULL, edits->items[i].object,
                 &(struct persist_change){ PERSIST_EDIT, i }, sizeof(struct persist_change))
            ->risky = is_risky(net_ctx, &edits->items[i]);
    plan_activation(net_ctx->persistence, steps);
}

static void plan_undo(const void *state, const struct strlist *resources, struct plan *steps)
{
    const struct persistence *persistence = ((const struct net_context *)state)->persistence;

    (void)resources;
    for (size_t i = persistence->journal.count; i-- > 0;)
        if (persistence->journal.items[i].object)
            plan_add(steps, PERSISTENCE_RESOURCE, "restore", NULL,
                     persistence->journal.items[i].object,
                     &(struct persist_change){ PERSIST_BACK, i }, sizeof(struct persist_change));
    plan_activation(persistence, steps);
}

static int activate(struct net_context *net_ctx, struct script_ctx *ctx,
                    const struct backend_input *input, struct error *err)
{
    struct persistence *persistence = net_ctx->persistence;
    struct error problem;
    int result;

    if (!persistence->before_activation.links.count)
        net_copy(&persistence->before_activation, &net_ctx->net);
    result = persistence->backend->activate(input, &persistence->links, err);
    if (foreign_objects_restore(net_ctx, ctx, &persistence->before_activation, persistence->backend,
                                input->undoing, result < 0 ? &problem : err) < 0)
        result = -1;
    if (result == 0) {
        persistence->needs_activation = false;
        strlist_free(&persistence->links);
    } else if (input->undoing) {
        persistence->refusal = xstrdup(err->text);
    }
    return result;
}

static int apply(struct script_ctx *ctx, void *state, const struct step *step, struct error *err)
{
    const struct persist_change *change = step->change;
    struct net_context *net_ctx = state;
    struct persistence *persistence = net_ctx->persistence;
    struct backend_input input = backend_input_of(net_ctx, ctx);
    struct config_edit *edit;

    net_ctx->net_is_read = false;
    net_ctx->backend_was_activated = true;
    net_ctx->link_deadline = 0;
    if (change->kind == PERSIST_ACTIVATE)
        return activate(net_ctx, ctx, &input, err);
    edit = &(change->kind == PERSIST_EDIT ? &persistence->edits : &persistence->journal)
                ->items[change->edit];
    if (edit_apply(edit, change->kind == PERSIST_BACK, input.deadline, err) < 0)
        return -1;
    persistence->needs_activation = true;
    if (ifname_is_set(edit->link))
        strlist_add_once(&persistence->links, edit->link.text);
    if (change->kind == PERSIST_EDIT) {
        *APPEND(&persistence->journal) = *edit;
        net_ctx->backend_was_edited = true;
        *edit = (struct config_edit){ 0 };
    }
    edit_free(edit);
    return APPLY_DONE;
}

static int verify(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct persistence *persistence = ((struct net_context *)state)->persistence;

    (void)err;
    if (persistence->backend)
        json_put_if_set(ctx_resource(ctx, PERSISTENCE_RESOURCE)->facts, "manager",
                        persistence->backend->name);
    return VERIFY_DONE;
}

static int undone(struct script_ctx *ctx, void *state, struct error *err)
{
    const struct persistence *persistence = ((struct net_context *)state)->persistence;

    (void)ctx;
    return persistence->refusal
               ? error_set(err, ERR_SYSTEM,
                           "the files were restored, but %s could not reload them: %s",
                           persistence->backend->name, persistence->refusal)
               : 0;
}

const struct builtin_stage persistence_stage = { observe, plan, apply, plan_undo, verify, undone };
