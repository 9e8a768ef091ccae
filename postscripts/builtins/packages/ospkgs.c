/* ospkgs.c - the built-ins ospkgs and otherpkgs.
 *
 * Every call of the package manager is simulated first, and is refused if it would upgrade or
 * remove a package when the lists do not ask for that. Package changes cannot be undone. */
#include <fnmatch.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "common/text.h"
#include "postscripts/builtins/inputs.h"
#include "postscripts/builtins/packages/manager.h"
#include "postscripts/runner/postscript.h"

#define RESOURCE "packages"

/* The part of a request that has yet to be carried out. */
struct pending_request {
    struct strlist entries;
    struct strlist unwanted;
    struct strlist pinned; /* The request names another version of these installed packages. */
    bool tried;
    char *refusal;
    bool settled; /* The request's groups and patterns are known to be installed. */
};

struct ospkgs_state {
    struct pkg_requests requests;
    /* This many requests are this built-in's. The rest belong to otherpkgs, which runs later. */
    size_t own;
    /* There is one for each of the built-in's own requests. */
    struct pending_request *pending_requests;
    struct pkg_session session;
    struct installed installed;
    bool may_upgrade;
};

static void clear_pending(struct pending_request *pending)
{
    strlist_free(&pending->entries);
    strlist_free(&pending->unwanted);
    strlist_free(&pending->pinned);
    free(pending->refusal);
    *pending = (struct pending_request){ .settled = pending->settled };
}

static void release(void *context)
{
    struct ospkgs_state *state = context;

    for (size_t i = 0; state->pending_requests && i < state->own; i++)
        clear_pending(&state->pending_requests[i]);
    free(state->pending_requests);
    installed_free(&state->installed);
    pkg_session_free(&state->session);
    pkg_requests_free(&state->requests);
    free(state);
}

/* Returns true if this or a later request removes the package. Of two entries for one package the
 * later wins; otherwise every run would install and remove it again. */
static bool is_removed_after(const struct ospkgs_state *state, size_t index, const char *name)
{
    for (size_t i = index; i < state->requests.count; i++)
        FOR_EACH (entry, &state->requests.items[i].entries)
            if (state->requests.items[i].removes && fnmatch(*entry, name, 0) == 0)
                return true;
    return false;
}

static bool is_listed(const struct ospkgs_state *state, size_t from, bool removes,
                      const struct package *package)
{
    for (size_t i = from; i < state->requests.count; i++)
        FOR_EACH (entry, &state->requests.items[i].entries)
            if (state->requests.items[i].removes == removes && package_matches(package, *entry))
                return true;
    return false;
}

static void find_removals(const struct ospkgs_state *state, size_t index,
                          struct pending_request *pending)
{
    FOR_EACH (package, &state->installed) {
        FOR_EACH (entry, &state->requests.items[index].entries) {
            if (!package_matches(package, *entry) || is_listed(state, index, false, package))
                continue;
            /* Keep an entry that names a version, since several kernels are installed at once. */
            strlist_add_once(&pending->entries,
                             entry_is_open(*entry) && fnmatch(*entry, package->name, 0) == 0
                                 ? package->name
                                 : *entry);
        }
    }
}

static bool is_installed(const struct ospkgs_state *state, const char *entry, bool settled)
{
    const struct package_manager *manager = state->session.manager;
    double deadline = state->session.ctx->deadline;
    char *provided;
    bool has;

    if (*entry != '@' || !manager->group_prefix)
        return entry_is_open(entry)
                   ? settled || installed_satisfies(&state->installed, entry, deadline)
                   : installed_has(&state->installed, manager->format, entry, deadline);
    provided = xasprintf("%s%s", manager->group_prefix, entry + 1);
    has = settled || installed_has(&state->installed, manager->format, provided, deadline);
    free(provided);
    return has;
}

static bool has_match(const struct installed *installed, const char *entry)
{
    FOR_EACH (package, installed)
        if (package_matches(package, entry))
            return true;
    return false;
}

static void find_installations(const struct ospkgs_state *state, size_t index,
                               struct pending_request *pending)
{
    bool open = false;

    FOR_EACH (entry, &state->requests.items[index].entries) {
        if (is_removed_after(state, index, *entry) || is_installed(state, *entry, pending->settled))
            continue;
        strlist_add(&pending->entries, *entry);
        open |= entry_is_open(*entry);
    }
    for (size_t i = index; open && i < state->own; i++)
        FOR_EACH (entry, &state->requests.items[i].entries)
            if (state->requests.items[i].removes && !has_match(&state->installed, *entry))
                strlist_add(&pending->unwanted, *entry);
}

static bool may_upgrade(const struct ospkgs_state *state, const struct pending_request *pending,
                        const char *name)
{
    return state->may_upgrade || strlist_has(&pending->pinned, name);
}

static bool may_remove(const struct ospkgs_state *state, const char *name)
{
    FOR_EACH (package, &state->installed)
        if (text_equal(package->name, name) && is_listed(state, 0, true, package))
            return true;
    return false;
}

/* Returns the reason to refuse the simulated changes, or NULL if the lists ask for all of them. The
 * caller frees the result. */
static char *objection_to(const struct ospkgs_state *state, const struct pending_request *pending,
                          const struct pkg_diff *diff)
{
    struct strlist upgraded = { 0 }, removed = { 0 };
    char *names, *objection = NULL;

    if (strlist_has(&diff->removed, "openssh-server"))
        return xstrdup("that would remove openssh-server, and so cut the node off");
    FOR_EACH (name, &diff->upgraded)
        if (!may_upgrade(state, pending, *name))
            strlist_add_once(&upgraded, *name);
    FOR_EACH (name, &diff->removed)
        if (!may_remove(state, *name))
            strlist_add_once(&removed, *name);
    names = strlist_join(removed.count ? &removed : &upgraded, ", ");
    if (removed.count)
        objection = xasprintf("that would remove %s; list each as -NAME to allow it", names);
    else if (upgraded.count)
        objection = xasprintf("that would upgrade %s; run '%s --allow-upgrades' to allow it", names,
                              state->session.ctx->words->items[0]);
    strlist_free(&upgraded);
    strlist_free(&removed);
    free(names);
    return objection;
}

static int call_manager(struct ospkgs_state *state, size_t index, struct pkg_diff *simulate,
                        struct error *err)
{
    const struct pkg_request *request = &state->requests.items[index];
    const struct pending_request *pending = &state->pending_requests[index];
    struct pkg_transaction transaction = { request->removes, simulate, &pending->entries,
                                           &pending->unwanted };

    return pkg_session_transact(&state->session, &transaction, &request->environment, simulate,
                                err);
}

static bool matches_any(const char *entry, const struct strlist *names)
{
    FOR_EACH (name, names)
        if (fnmatch(entry, *name, 0) == 0)
            return true;
    return false;
}

/* Lists the installed packages of which an entry asks for another version. "cuda-12" means a
 * version of cuda only if no package has that name. */
static void find_pinned(const struct ospkgs_state *state, const struct pkg_diff *diff,
                        struct pending_request *pending)
{
    FOR_EACH (entry, &pending->entries)
        FOR_EACH (package, &state->installed)
            if (entry_pins(state->session.manager->format, *entry, package->name) &&
                !matches_any(*entry, &diff->added) && !has_match(&state->installed, *entry))
                strlist_add_once(&pending->pinned, package->name);
}

/* Returns true if the transaction would add a package that no later request removes, or would
 * install a version that an entry asks for. */
static bool brings_anything(const struct ospkgs_state *state, size_t index,
                            const struct pkg_diff *diff)
{
    FOR_EACH (name, &diff->added)
        if (!is_removed_after(state, index, *name))
            return true;
    FOR_EACH (name, &diff->upgraded)
        if (strlist_has(&state->pending_requests[index].pinned, *name))
            return true;
    return false;
}

static void simulate_pending(struct ospkgs_state *state, size_t index)
{
    struct pending_request *pending = &state->pending_requests[index];
    struct pkg_diff diff = { 0 };
    bool installs = !state->requests.items[index].removes;
    struct error err;
    int result = call_manager(state, index, &diff, &err);

    if (installs)
        find_pinned(state, &diff, pending);
    if (result < 0) {
        pending->refusal = xstrdup(err.text);
    } else if (installs && !pending->settled && !brings_anything(state, index, &diff)) {
        /* The groups and patterns add nothing, so simulate again with only the other entries. */
        FOR_EACH (entry, &pending->entries)
            if (state->session.lacks_server && entry_is_open(*entry))
                ctx_report(state->session.ctx, RESOURCE, MESSAGE_UNMET,
                           "%s may be incomplete, since " LACKS_SERVER, *entry);
        pending->settled = true;
        clear_pending(pending);
        find_installations(state, index, pending);
        if (pending->entries.count)
            simulate_pending(state, index);
    } else {
        pending->refusal = objection_to(state, pending, &diff);
    }
    pending->tried = true;
    pkg_diff_free(&diff);
}

/* Only the first pending request is simulated here, because the effect of each request depends on
 * those before it. */
static int observe(struct script_ctx *ctx, void *context, struct error *err)
{
    struct ospkgs_state *state = context;
    bool first = true;

    if (!state->pending_requests)
        return 0;
    if (installed_read(state->session.manager->format, ctx->deadline, &state->installed, err) < 0)
        return -1;
    for (size_t i = 0; i < state->own; i++) {
        struct pending_request *pending = &state->pending_requests[i];

        clear_pending(pending);
        (state->requests.items[i].removes ? find_removals : find_installations)(state, i, pending);
        if (first && pending->entries.count && !ctx_has_failed(ctx, RESOURCE))
            simulate_pending(state, i);
        first = first && !pending->entries.count;
    }
    return 0;
}

static void plan_pending(const void *context, struct plan *plan)
{
    const struct ospkgs_state *state = context;

    for (size_t i = 0; state->pending_requests && i < state->own; i++) {
        const struct pending_request *pending = &state->pending_requests[i];
        struct step *step;
        char *names;

        if (!pending->entries.count)
            continue;
        names = strlist_join(&pending->entries, ", ");
        step = plan_add(plan, RESOURCE, state->requests.items[i].removes ? "remove" : "install",
                        NULL, names, &i, sizeof(i));
        step->refusal = pending->refusal ? xstrdup(pending->refusal) : NULL;
        free(names);
    }
}

/* Fails if the package manager replaced or removed a package that it should not have. The
 * simulation is parsed from text, so it is not trusted alone. */
static int check_outcome(struct ospkgs_state *state, const struct pending_request *pending,
                         struct error *err)
{
    struct installed now = { 0 };
    int result =
        installed_read(state->session.manager->format, state->session.ctx->deadline, &now, err);

    FOR_EACH (old, &state->installed)
        if (result == 0 && !installed_has_same(&now, old) && !may_remove(state, old->name) &&
            !(has_match(&now, old->name) && may_upgrade(state, pending, old->name)))
            result = error_set(err, ERR_SYSTEM, "%s also replaced or removed %s %s",
                               state->session.manager->program, old->name, old->version);
    installed_free(&state->installed);
    state->installed = now;
    return result;
}

static int apply(struct script_ctx *ctx, void *context, const struct step *step, struct error *err)
{
    struct ospkgs_state *state = context;
    size_t index = *(const size_t *)step->change;
    struct pending_request *pending = &state->pending_requests[index];

    (void)ctx;
    if (!pending->tried) {
        clear_pending(pending);
        (state->requests.items[index].removes ? find_removals : find_installations)(state, index,
                                                                                    pending);
        if (pending->entries.count)
            simulate_pending(state, index);
    }
    if (pending->refusal)
        return error_set(err, ERR_REFUSED, "%s", pending->refusal);
    if (!pending->entries.count)
        return APPLY_NO_EFFECT;
    return call_manager(state, index, NULL, err) < 0 ? -1 : check_outcome(state, pending, err);
}

static int verify(struct script_ctx *ctx, void *context, struct error *err)
{
    const struct ospkgs_state *state = context;

    (void)err;
    if (state->pending_requests && !ctx_has_failed(ctx, RESOURCE) &&
        !(ctx_is_dry(ctx) && ctx_would_change(ctx, RESOURCE)))
        ctx_resource(ctx, RESOURCE)->summary = xstrdup("as the image lists them");
    return VERIFY_DONE;
}

static bool is_diskless_boot(const struct script_ctx *ctx)
{
    static const char *const states[] = { "netboot", "statelite", "diskless", "dataless" };
    struct statfs root;
    bool diskless = statfs("/", &root) == 0 &&
                    (root.f_type == TMPFS_MAGIC || (unsigned)root.f_type == RAMFS_MAGIC);

    for (size_t i = 0; i < ARRAY_LENGTH(states); i++)
        diskless |= text_equal(ctx_variable(ctx, "NODESETSTATE"), states[i]);
    return diskless && ctx_is_at_boot(ctx);
}

static int prepare(struct script_ctx *ctx, void **context, struct error *err)
{
    bool is_os = ctx->builtin->inputs & INPUT_OS_PACKAGES;
    struct ospkgs_state *state = xcalloc(1, sizeof(*state));

    *context = state;
    state->may_upgrade = builtin_option(&ctx->arguments, "allow-upgrades");
    if (is_diskless_boot(ctx)) {
        ctx_log(ctx, "nothing to do: a diskless node boots with the packages of its image");
        return 0;
    }
    if (input_check_available(ctx, err) < 0 ||
        (is_os ? pkg_requests_read_os : pkg_requests_read_other)(&ctx->job->variables,
                                                                 &state->requests, err) < 0)
        return -1;
    FOR_EACH (entry, &state->requests.group_removals)
        ctx_report(ctx, RESOURCE, MESSAGE_UNMET, "%s: groups are never removed", *entry);
    if (pairs_get(&ctx->job->files, BUILTIN_FILE_NO_IMAGE)) {
        ctx_report(ctx, RESOURCE, MESSAGE_UNMET,
                   "provmethod names the osimage '%s', which is not defined",
                   input_variable(ctx, "PROVMETHOD", ""));
        return 0;
    }
    if (!state->requests.count) {
        ctx_log(ctx, "nothing to do: no package is listed in the image's %s",
                is_os ? "pkglist" : "otherpkglist");
        return 0;
    }
    state->session = (struct pkg_session){ ctx, manager_find(err), &state->requests };
    if (!state->session.manager)
        return -1;
    state->own = state->requests.count;
    state->pending_requests = xcalloc(state->own, sizeof(*state->pending_requests));
    if (is_os)
        pkg_requests_add_other(&ctx->job->variables, &state->requests);
    return 0;
}

static const struct builtin_stage stage = { observe, plan_pending, apply, NULL, verify };
static const struct builtin_stage *const stages[] = { &stage, NULL };

const struct postscript postscript_ospkgs = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};

const struct postscript postscript_otherpkgs = {
    .prepare = prepare,
    .release = release,
    .stages = stages,
};
