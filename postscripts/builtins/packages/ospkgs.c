/* ospkgs and otherpkgs. Every call of the package manager is tried first, and refused if it would
 * upgrade or remove a package that the lists do not name for that. There is no undo. */
#include <fnmatch.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "common/text.h"
#include "common/wire/builtin_files.h"
#include "postscripts/builtins/builtins.h"
#include "postscripts/builtins/inputs.h"
#include "postscripts/builtins/packages/manager.h"

#define RESOURCE "packages"
#define USAGE                                                                                      \
    "[--allow-upgrades]\n"                                                                         \
    "  --allow-upgrades  upgrade what a new package needs in a newer version\n"                    \
    "  --keeprepo        accepted, and without effect\n"

/* What is left of a wish. */
struct chore {
    struct strlist entries;
    struct strlist unwanted;
    struct strlist pinned; /* installed packages of which it names another version */
    bool tried;
    char *refusal;
    bool settled; /* its groups and patterns are known to be installed */
};

struct state {
    struct wishes wishes;
    size_t own;           /* the wishes after so many are those of otherpkgs, which acts later */
    struct chore *chores; /* one for each of its own */
    struct session session;
    struct installed installed;
    bool may_upgrade;
};

static void clear_chore(struct chore *chore)
{
    strlist_free(&chore->entries);
    strlist_free(&chore->unwanted);
    strlist_free(&chore->pinned);
    free(chore->refusal);
    *chore = (struct chore){ .settled = chore->settled };
}

static void release(void *context)
{
    struct state *state = context;

    for (size_t i = 0; state->chores && i < state->own; i++)
        clear_chore(&state->chores[i]);
    free(state->chores);
    installed_free(&state->installed);
    session_free(&state->session);
    wishes_free(&state->wishes);
    free(state);
}

/* Of two entries for one package the later wins, or no run would ever be the last. */
static bool is_removed_after(const struct state *state, size_t index, const char *name)
{
    for (size_t i = index; i < state->wishes.count; i++)
        FOR_EACH (entry, &state->wishes.items[i].entries)
            if (state->wishes.items[i].removes && fnmatch(*entry, name, 0) == 0)
                return true;
    return false;
}

static bool is_listed(const struct state *state, size_t from, bool removes,
                      const struct package *package)
{
    for (size_t i = from; i < state->wishes.count; i++)
        FOR_EACH (entry, &state->wishes.items[i].entries)
            if (state->wishes.items[i].removes == removes && package_matches(package, *entry))
                return true;
    return false;
}

static void find_removals(const struct state *state, size_t index, struct chore *chore)
{
    FOR_EACH (package, &state->installed) {
        FOR_EACH (entry, &state->wishes.items[index].entries) {
            if (!package_matches(package, *entry) || is_listed(state, index, false, package))
                continue;
            /* A kernel is installed in several versions at once. */
            strlist_add_once(&chore->entries,
                             entry_is_open(*entry) && fnmatch(*entry, package->name, 0) == 0
                                 ? package->name
                                 : *entry);
        }
    }
}

static bool is_installed(const struct state *state, const char *entry, bool settled)
{
    const struct package_manager *manager = state->session.manager;
    double deadline = state->session.ctx->deadline;
    char *provided;
    bool has;

    if (*entry != '@' || !manager->group_prefix)
        return entry_is_open(entry)
                   ? settled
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

static void find_installations(const struct state *state, size_t index, struct chore *chore)
{
    bool open = false;

    FOR_EACH (entry, &state->wishes.items[index].entries) {
        if (is_removed_after(state, index, *entry) || is_installed(state, *entry, chore->settled))
            continue;
        strlist_add(&chore->entries, *entry);
        open |= entry_is_open(*entry);
    }
    for (size_t i = index; open && i < state->own; i++)
        FOR_EACH (entry, &state->wishes.items[i].entries)
            if (state->wishes.items[i].removes && !has_match(&state->installed, *entry))
                strlist_add(&chore->unwanted, *entry);
}

static bool may_upgrade(const struct state *state, const struct chore *chore, const char *name)
{
    return state->may_upgrade || strlist_has(&chore->pinned, name);
}

static bool may_remove(const struct state *state, const char *name)
{
    FOR_EACH (package, &state->installed)
        if (text_equal(package->name, name) && is_listed(state, 0, true, package))
            return true;
    return false;
}

/* The caller frees the result, which is NULL if all is asked for. */
static char *objection_to(const struct state *state, const struct chore *chore,
                          const struct effects *effects)
{
    struct strlist upgraded = { 0 }, removed = { 0 };
    char *names, *objection = NULL;

    if (strlist_has(&effects->removed, "openssh-server"))
        return xstrdup("that would remove openssh-server, and so cut the node off");
    FOR_EACH (name, &effects->upgraded)
        if (!may_upgrade(state, chore, *name))
            strlist_add_once(&upgraded, *name);
    FOR_EACH (name, &effects->removed)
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

static int call_manager(struct state *state, size_t index, struct effects *trial, struct error *err)
{
    const struct wish *wish = &state->wishes.items[index];
    const struct chore *chore = &state->chores[index];
    struct call call = { wish->removes, trial, &chore->entries, &chore->unwanted };

    return session_call(&state->session, &call, &wish->environment, trial, err);
}

static bool matches_any(const char *entry, const struct strlist *names)
{
    FOR_EACH (name, names)
        if (fnmatch(entry, *name, 0) == 0)
            return true;
    return false;
}

/* "cuda-12" is a version of cuda only if no package has that name. */
static void find_pinned(const struct state *state, const struct effects *effects,
                        struct chore *chore)
{
    FOR_EACH (entry, &chore->entries)
        FOR_EACH (package, &state->installed)
            if (entry_pins(state->session.manager->format, *entry, package->name) &&
                !matches_any(*entry, &effects->added) && !has_match(&state->installed, *entry))
                strlist_add_once(&chore->pinned, package->name);
}

/* Whether a call would bring a package that stays, or a version that is asked for. */
static bool brings_anything(const struct state *state, size_t index, const struct effects *effects)
{
    FOR_EACH (name, &effects->added)
        if (!is_removed_after(state, index, *name))
            return true;
    FOR_EACH (name, &effects->upgraded)
        if (strlist_has(&state->chores[index].pinned, *name))
            return true;
    return false;
}

static void try_chore(struct state *state, size_t index)
{
    struct chore *chore = &state->chores[index];
    struct effects effects = { 0 };
    bool installs = !state->wishes.items[index].removes;
    struct error err;
    int result = call_manager(state, index, &effects, &err);

    if (installs)
        find_pinned(state, &effects, chore);
    if (result < 0) {
        chore->refusal = xstrdup(err.text);
    } else if (installs && !chore->settled && !brings_anything(state, index, &effects)) {
        /* Groups and patterns have nothing to add, so the trial is for the other entries. */
        FOR_EACH (entry, &chore->entries)
            if (state->session.lacks_server && entry_is_open(*entry))
                ctx_report(state->session.ctx, RESOURCE, MESSAGE_UNMET,
                           "%s may be incomplete, since " LACKS_SERVER, *entry);
        chore->settled = true;
        clear_chore(chore);
        find_installations(state, index, chore);
        if (chore->entries.count)
            try_chore(state, index);
    } else {
        chore->refusal = objection_to(state, chore, &effects);
    }
    chore->tried = true;
    effects_free(&effects);
}

/* What a call does depends on those before it, so only the first is tried now. */
static int observe(struct script_ctx *ctx, void *context, struct error *err)
{
    struct state *state = context;
    bool first = true;

    if (!state->chores)
        return 0;
    if (installed_read(state->session.manager->format, ctx->deadline, &state->installed, err) < 0)
        return -1;
    for (size_t i = 0; i < state->own; i++) {
        struct chore *chore = &state->chores[i];

        clear_chore(chore);
        (state->wishes.items[i].removes ? find_removals : find_installations)(state, i, chore);
        if (first && chore->entries.count && !ctx_has_failed(ctx, RESOURCE))
            try_chore(state, i);
        first = first && !chore->entries.count;
    }
    return 0;
}

static void plan_chores(const void *context, struct plan *plan)
{
    const struct state *state = context;

    for (size_t i = 0; state->chores && i < state->own; i++) {
        const struct chore *chore = &state->chores[i];
        struct step *step;
        char *names;

        if (!chore->entries.count)
            continue;
        names = strlist_join(&chore->entries, ", ");
        step = plan_add(plan, RESOURCE, state->wishes.items[i].removes ? "remove" : "install", NULL,
                        names, &i, sizeof(i));
        step->refusal = chore->refusal ? xstrdup(chore->refusal) : NULL;
        free(names);
    }
}

/* The trial's output is only text, so what really happened is compared too. */
static int check_outcome(struct state *state, const struct chore *chore, struct error *err)
{
    struct installed now = { 0 };
    int result =
        installed_read(state->session.manager->format, state->session.ctx->deadline, &now, err);

    FOR_EACH (old, &state->installed)
        if (result == 0 && !installed_has_same(&now, old) && !may_remove(state, old->name) &&
            !(has_match(&now, old->name) && may_upgrade(state, chore, old->name)))
            result = error_set(err, ERR_SYSTEM, "%s also replaced or removed %s %s",
                               state->session.manager->program, old->name, old->version);
    installed_free(&state->installed);
    state->installed = now;
    return result;
}

static int apply(struct script_ctx *ctx, void *context, const struct step *step, struct error *err)
{
    struct state *state = context;
    size_t index = *(const size_t *)step->change;
    struct chore *chore = &state->chores[index];

    (void)ctx;
    if (!chore->tried) {
        clear_chore(chore);
        (state->wishes.items[index].removes ? find_removals : find_installations)(state, index,
                                                                                  chore);
        if (chore->entries.count)
            try_chore(state, index);
    }
    if (chore->refusal)
        return error_set(err, ERR_REFUSED, "%s", chore->refusal);
    if (!chore->entries.count)
        return APPLY_NO_EFFECT;
    return call_manager(state, index, NULL, err) < 0 ? -1 : check_outcome(state, chore, err);
}

static int verify(struct script_ctx *ctx, void *context, struct error *err)
{
    const struct state *state = context;

    (void)err;
    if (state->chores && !ctx_has_failed(ctx, RESOURCE) &&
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

/* xCAT's --keeprepo asks for what is always so here. */
static int read_arguments(const struct script_ctx *ctx, struct state *state, struct error *err)
{
    for (size_t i = 1; i < ctx->words->count; i++) {
        const char *word = ctx->words->items[i];

        if (text_equal(word, "--allow-upgrades"))
            state->may_upgrade = true;
        else if (!text_equal(word + strspn(word, "-"), "keeprepo"))
            return error_set(err, ERR_USAGE, "unknown argument '%.100s'", word);
    }
    return 0;
}

static int prepare(struct script_ctx *ctx, void **context, struct error *err)
{
    bool is_os = text_equal(ctx->words->items[0], postscript_ospkgs.name);
    struct state *state = xcalloc(1, sizeof(*state));

    *context = state;
    if (read_arguments(ctx, state, err) < 0)
        return -1;
    if (is_diskless_boot(ctx)) {
        ctx_log(ctx, "nothing to do: a diskless node boots with the packages of its image");
        return 0;
    }
    if (input_check_supplies(ctx, err) < 0 ||
        (is_os ? wishes_read_os : wishes_read_other)(ctx, &state->wishes, err) < 0)
        return -1;
    if (pairs_get(&ctx->job->files, BUILTIN_FILE_NO_IMAGE)) {
        ctx_report(ctx, RESOURCE, MESSAGE_UNMET,
                   "provmethod names the osimage '%s', which is not defined",
                   input_variable(ctx, "PROVMETHOD", ""));
        return 0;
    }
    if (!state->wishes.count) {
        ctx_log(ctx, "nothing to do: no package is listed in the image's %s",
                is_os ? "pkglist" : "otherpkglist");
        return 0;
    }
    state->session = (struct session){ ctx, manager_find(err), &state->wishes };
    if (!state->session.manager)
        return -1;
    state->own = state->wishes.count;
    state->chores = xcalloc(state->own, sizeof(*state->chores));
    if (is_os)
        wishes_add_other(ctx, &state->wishes);
    return 0;
}

static const struct builtin_stage stage = { observe, plan_chores, apply, NULL, verify };
static const struct builtin_stage *const stages[] = { &stage, NULL };

const struct postscript postscript_ospkgs = {
    "ospkgs", "install the packages of the image's pkglist", USAGE, prepare, release, stages,
};

const struct postscript postscript_otherpkgs = {
    "otherpkgs", "install those of its otherpkglist", USAGE, prepare, release, stages,
};
