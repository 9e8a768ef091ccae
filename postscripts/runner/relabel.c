#include "postscripts/runner/relabel.h"

#include <string.h>
#include <sys/stat.h>

#include "common/text.h"

/* Beyond this many steps, the rest share one resource, since each result must fit in one event. */
enum { MOST_RESOURCES = 1000 };

static void watch(struct script_ctx *ctx, const char *resource, char *path, mode_t type, bool risky)
{
    file_label_expect(path, type);
    *APPEND(&ctx->watched_files) = (struct watched_file){ xstrdup(resource), path, risky };
}

/* sshd cannot read a key unless its directory has the right label too. */
void relabel_watch(struct script_ctx *ctx, const char *resource, const char *path, mode_t type,
                   bool risky)
{
    const char *ssh = strstr(path, "/.ssh/");

    if (!file_labels_are_set())
        return;
    if (ssh)
        watch(ctx, resource, xstrndup(path, (size_t)(ssh - path) + strlen("/.ssh")), S_IFDIR,
              risky);
    watch(ctx, resource, xstrdup(path), type, risky);
}

void relabel_watch_target(struct script_ctx *ctx, const char *resource, const char *path)
{
    char *target = file_labels_are_set() ? realpath(path, NULL) : NULL;

    relabel_watch(ctx, resource, target ? target : path, S_IFREG, false);
    free(target);
}

bool relabel_is_due(const struct script_ctx *ctx, const char *resource)
{
    bool is_due = false;

    FOR_EACH (file, &ctx->watched_files) {
        struct wrong_label wrong = { 0 };
        struct error fails_the_plan;

        is_due = is_due || (text_equal(file->resource, resource) &&
                            file_label_check(file->path, &wrong, &fails_the_plan) > 0);
        wrong_label_free(&wrong);
    }
    return is_due;
}

static void add_step(struct plan *plan, const struct watched_file *file,
                     const struct wrong_label *wrong)
{
    char *action = xasprintf("relabel %s", wrong->path);
    struct step *step =
        plan_add(plan, file->risky || plan->count < MOST_RESOURCES ? file->resource : "files",
                 action, wrong->now, wrong->wanted, wrong->path, strlen(wrong->path) + 1);

    step->risky = file->risky;
    step->relabels = true;
    free(action);
}

int relabel_plan(const struct script_ctx *ctx, struct plan *plan, struct error *err)
{
    struct strlist dirs = { 0 };
    int result = 0;

    FOR_EACH (file, &ctx->watched_files) {
        struct wrong_label wrong = { 0 };

        if (result >= 0 && !strlist_has(&dirs, file->path) &&
            (result = file_label_check(file->path, &wrong, err)) > 0) {
            add_step(plan, file, &wrong);
            if (text_ends_with(file->path, "/.ssh")) /* Each of its files has named it. */
                strlist_add(&dirs, file->path);
        }
        wrong_label_free(&wrong);
    }
    strlist_free(&dirs);
    return result < 0 ? -1 : 0;
}

int relabel_apply(const struct step *step, struct old_labels *old, struct error *err)
{
    if (file_label_set(step->change, step->to, err) < 0)
        return -1;
    if (step->from)
        *APPEND(old) = (struct old_label){ xstrdup(step->resource), xstrdup(step->change),
                                           xstrdup(step->from) };
    return 0;
}

int relabel_undo(const struct old_labels *old, const struct strlist *resources, struct error *err)
{
    struct stat found;
    int result = 0;

    for (size_t i = old->count; i-- > 0;)
        if (strlist_has(resources, old->items[i].resource) &&
            lstat(old->items[i].path, &found) == 0 &&
            file_label_set(old->items[i].path, old->items[i].label, err) < 0)
            result = -1;
    return result;
}

void old_labels_free(struct old_labels *old)
{
    FOR_EACH (each, old) {
        free(each->resource);
        free(each->path);
        free(each->label);
    }
    free(old->items);
    *old = (struct old_labels){ 0 };
}
