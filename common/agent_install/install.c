#include "common/agent_install/install.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/agent_install/units.h"
#include "common/atomic_file.h"
#include "common/file.h"
#include "common/file_label.h"
#include "common/path_in_root.h"
#include "common/text.h"

#define UNIT_DIR "/etc/systemd/system/"
#define WANTS_DIR UNIT_DIR "multi-user.target.wants/"

/* Suffix of the file that saves what the mask replaced. The file is empty if there was nothing. A
 * mask without such a file was not made by Railyard, and is never removed. */
#define SAVED_SUFFIX ".before-railyard"

/* xCAT's units. The second exists only in its diskless images. */
static const char *const xcat_units[] = { "xcatpostinit1", "xcatpostinit" };

struct install_planner {
    const char *root;
    struct install_changes *changes;
    struct error *err;
    int result;
};

static bool exists(const char *path)
{
    struct stat found;

    return lstat(path, &found) == 0;
}

static bool leads_to(const char *path, const char *target)
{
    char found[PATH_MAX] = "";

    return readlink(path, found, sizeof(found) - 1) > 0 && text_equal(found, target);
}

/* Returns the real path of a file in the root; the caller frees it. On failure this records the
 * error and returns "", so that planning can continue. The plan is then not used. */
static char *locate(struct install_planner *planner, const char *dir, const char *name, bool follow)
{
    char *path = xasprintf("%s%s", dir, name);
    char *real = path_in_root(planner->root, path, follow, planner->err);

    free(path);
    planner->result = real ? planner->result : -1;
    return real ? real : xstrdup("");
}

static struct install_change *add(struct install_planner *planner, enum install_action action,
                                  const char *path, const char *text)
{
    struct install_change *change = APPEND(planner->changes);

    *change = (struct install_change){ action, xstrdup(path), .mode = 0644 };
    buffer_add_text(&change->bytes, text);
    return change;
}

int agent_plan_file(const char *root, const char *path, const struct buffer *content, mode_t mode,
                    struct install_changes *changes, struct error *err)
{
    struct install_planner planner = { root, changes, err };
    char *real = locate(&planner, "", path, true);

    strlist_add(&changes->files, real);
    if (!file_holds(real, content)) {
        struct install_change *change = add(&planner, INSTALL_WRITE, real, "");

        buffer_add(&change->bytes, buffer_text(content), content->length);
        change->mode = mode;
    }
    free(real);
    return planner.result;
}

/* Plans one unit file and, if it is enabled, its link. A unit that the administrator has masked
 * stays masked. */
static void plan_unit(struct install_planner *planner, const struct unit *unit)
{
    char *path = locate(planner, UNIT_DIR, unit->name, false);
    char *link = locate(planner, WANTS_DIR, unit->name, false);
    char *target = xasprintf(UNIT_DIR "%s", unit->name);
    struct buffer text = { 0 };

    buffer_add_text(&text, unit->text);
    if (!leads_to(path, "/dev/null"))
        planner->result |=
            agent_plan_file(planner->root, target, &text, 0644, planner->changes, planner->err);
    if (unit->enabled)
        strlist_add(&planner->changes->links, link);
    if (unit->enabled && !leads_to(link, target))
        add(planner, INSTALL_LINK, link, target);
    buffer_free(&text);
    free(path);
    free(link);
    free(target);
}

static bool has_service(const char *root, const char *name)
{
    static const char *const places[][2] = {
        { UNIT_DIR, ".service" },
        { "/usr/lib/systemd/system/", ".service" },
        { "/lib/systemd/system/", ".service" },
        { "/etc/init.d/", "" },
    };
    bool found = false;

    for (size_t i = 0; !found && i < ARRAY_LENGTH(places); i++) {
        char *path = xasprintf("%s%s%s", places[i][0], name, places[i][1]);

        found = exists_in_root(root, path);
        free(path);
    }
    return found;
}

static void plan_mask(struct install_planner *planner, const char *name, bool wanted)
{
    char *file = xasprintf("%s.service", name), *path = locate(planner, UNIT_DIR, file, false);
    char *saved = xasprintf("%s" SAVED_SUFFIX, path);
    bool masked = leads_to(path, "/dev/null");
    struct stat kept;

    if (wanted)
        strlist_add(&planner->changes->links, path);
    if (wanted && !masked) {
        if (exists(path))
            add(planner, INSTALL_MOVE, path, saved);
        else if (!exists(saved))
            add(planner, INSTALL_WRITE, saved, "");
        add(planner, INSTALL_LINK, path, "/dev/null");
    } else if (!wanted && lstat(saved, &kept) == 0) {
        if (kept.st_size && (masked || !exists(path))) {
            add(planner, INSTALL_MOVE, saved, path);
        } else {
            if (masked)
                add(planner, INSTALL_REMOVE, path, "");
            add(planner, INSTALL_REMOVE, saved, "");
        }
    }
    free(file);
    free(path);
    free(saved);
}

/* xCAT's unit is masked last, so that an interruption never leaves a node with neither unit. */
int agent_plan_install(const struct agent_install *install, struct install_changes *changes,
                       struct error *err)
{
    struct install_planner planner = { install->root, changes, err };
    struct buffer settings = { 0 };

    buffer_add_text(&settings, "# Written by Railyard; see railyard-node(8).\n");
    if (install->server)
        buffer_printf(&settings, "server = \"%s\";\n", install->server);
    planner.result |=
        agent_plan_file(install->root, NODE_PROGRAM, install->program, 0755, changes, err);
    planner.result |= agent_plan_file(install->root, NODE_SETTINGS, &settings, 0644, changes, err);
    for (const struct unit *unit = node_units; unit->name; unit++)
        plan_unit(&planner, unit);
    for (size_t i = 0; i < ARRAY_LENGTH(xcat_units); i++)
        if (i == 0 || has_service(install->root, xcat_units[i]))
            plan_mask(&planner, xcat_units[i], true);
    buffer_free(&settings);
    return planner.result;
}

static void plan_absence(struct install_planner *planner, const char *dir, const char *name)
{
    char *path = locate(planner, dir, name, false);

    if (exists(path))
        add(planner, INSTALL_REMOVE, path, "");
    free(path);
}

int agent_plan_removal(const char *root, struct install_changes *changes, struct error *err)
{
    struct install_planner planner = { root, changes, err };

    for (size_t i = 0; i < ARRAY_LENGTH(xcat_units); i++)
        plan_mask(&planner, xcat_units[i], false);
    for (const struct unit *unit = node_units; unit->name; unit++) {
        plan_absence(&planner, WANTS_DIR, unit->name);
        plan_absence(&planner, UNIT_DIR, unit->name);
    }
    plan_absence(&planner, "", NODE_SETTINGS);
    plan_absence(&planner, "", NODE_PROGRAM);
    return planner.result;
}

static int make_parent(const struct install_change *change, struct error *err)
{
    char *copy = xstrdup(change->path);
    int result = file_make_dir(dirname(copy), change->mode & 044 ? 0755 : 0700, err);

    free(copy);
    return result;
}

static int replace_with_link(const char *path, const char *link_text)
{
    struct atomic_file link;
    int result = atomic_file_create_link(&link, AT_FDCWD, path, NULL, link_text) < 0
                     ? -1
                     : atomic_file_commit(&link);

    atomic_file_free(&link);
    return result;
}

int install_change_apply(const struct install_change *change, struct error *err)
{
    const char *text = buffer_text(&change->bytes);
    bool failed;

    if (change->action != INSTALL_REMOVE && make_parent(change, err) < 0)
        return -1;
    if (change->action == INSTALL_WRITE)
        return file_replace(change->path, text, change->bytes.length, change->mode, err);
    if (change->action == INSTALL_MOVE)
        failed = rename(change->path, text) < 0;
    else if (change->action == INSTALL_LINK)
        failed = replace_with_link(change->path, text) < 0;
    else
        failed = unlink(change->path) < 0 && errno != ENOENT;
    if (failed)
        return error_errno(err, "cannot %s %s", install_action_name(change->action), change->path);
    return change->action == INSTALL_MOVE ? file_label_mend(text, err) : 0;
}

const char *install_action_name(enum install_action action)
{
    static const char *const names[] = { "write", "link", "move", "remove" };

    return names[action];
}

void install_changes_free(struct install_changes *changes)
{
    FOR_EACH (change, changes) {
        free(change->path);
        buffer_free(&change->bytes);
    }
    free(changes->items);
    strlist_free(&changes->files);
    strlist_free(&changes->links);
    *changes = (struct install_changes){ 0 };
}

bool root_has_systemd(const char *root)
{
    return exists_in_root(root, "/usr/lib/systemd/systemd") ||
           exists_in_root(root, "/lib/systemd/systemd");
}
