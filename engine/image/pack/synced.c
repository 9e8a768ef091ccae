#include "engine/image/pack/synced.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "engine/filesync/synclist.h"

/* "inside" is a path below the line's target. The source may be copied there under its own name, or
 * only its contents. */
static bool source_holds(const char *source, const char *inside)
{
    char *first = xstrndup(inside, strcspn(inside, "/"));
    char *named = xasprintf("%.*s%s", (int)(basename(source) - source), source, inside);
    char *below = xasprintf("%s/%s", source, inside);
    bool holds = (fnmatch(basename(source), first, 0) == 0 && access(named, F_OK) == 0) ||
                 access(below, F_OK) == 0;

    free(first);
    free(named);
    free(below);
    return holds;
}

/* A line with a noderange does not count, since the other nodes would be left without the file. */
static bool brings(const struct sync_rule *rule, const char *path)
{
    size_t length;

    if (rule->kind != ENTRY_FILE || rule->range)
        return false;
    for (length = strlen(rule->target); length && rule->target[length - 1] == '/';)
        length--;
    if (strncmp(path, rule->target, length) != 0 || (path[length] && path[length] != '/'))
        return false;
    FOR_EACH (source, &rule->sources)
        if (!path[length] || source_holds(*source, path + length + 1))
            return true;
    return false;
}

/* The boot server must log in before any file is synced. */
static bool is_needed_for_login(const char *path)
{
    return path_is_within(path, "/etc/ssh") || path_is_within(path, "/etc/pam.d") ||
           path_is_within(path, "/etc/security") || text_equal(path, "/root/.ssh/authorized_keys");
}

int synced_secrets_mark(const char *synclists, const char *environvar, struct root_scan *scan,
                        struct strlist *paths, struct error *err)
{
    struct sync_rules rules = { 0 };
    struct strlist lists = { 0 };
    int result = 0;

    strlist_split(&lists, synclists, ",");
    for (size_t i = 0; result == 0 && i < lists.count; i++)
        if (access(lists.items[i], F_OK) == 0)
            result = synclist_read(lists.items[i], environvar, &rules, err);
    for (size_t i = 0; result == 0 && rules.count && i < scan->count; i++) {
        struct root_file *file = &scan->items[i];

        if (!S_ISREG(file->mode) || file->mode & S_IROTH || is_needed_for_login(file->path))
            continue;
        for (size_t line = 0; !file->is_synced_secret && line < rules.count; line++)
            file->is_synced_secret = brings(&rules.items[line], file->path);
        if (file->is_synced_secret)
            strlist_add(paths, file->path);
    }
    sync_rules_free(&rules);
    strlist_free(&lists);
    return result;
}
