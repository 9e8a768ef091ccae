#include "common/exec_policy.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/statvfs.h>

#include "common/strlist.h"
#include "common/text.h"

/* fapolicyd takes each of these as the start of a path. */
#define OUR_PLACES                                                                                 \
    "/var/lib/railyard-node/,/xcatpost/,/usr/local/sbin/railyard-node," EXEC_DIR_USUAL             \
    "/," EXEC_DIR_SPARE "/"

/* The number puts the file before all of the stock rules that deny. */
#define RULES_FILE "/etc/fapolicyd/rules.d/25-railyard.rules"

bool is_on_noexec(const char *path)
{
    char *copy = xstrdup(path), *existing = copy;
    struct statvfs status;
    int result;

    while ((result = statvfs(existing, &status)) < 0 && errno == ENOENT && strlen(existing) > 1)
        existing = dirname(existing);
    free(copy);
    return result == 0 && (status.f_flag & ST_NOEXEC);
}

static bool is_ours(const char *path)
{
    struct strlist places = { 0 };
    bool found = false;

    strlist_split(&places, OUR_PLACES, ",");
    FOR_EACH (place, &places)
        found = found || text_starts_with(path, *place);
    strlist_free(&places);
    return found;
}

/* The second rule lets the node program read back a synced library or Python file, which the stock
 * rules let only a trusted program open. A restart is needed because "fagenrules --load" does not
 * make an older daemon read its rules again. */
char *fapolicyd_remedy(const char *path)
{
    if (is_ours(path))
        return xstrdup("to allow it, put the lines 'allow perm=any uid=0 : dir=" OUR_PLACES
                       "' and 'allow perm=open uid=0 dir=" OUR_PLACES " : all' into " RULES_FILE
                       ", and run 'systemctl restart fapolicyd'");
    return xasprintf("to allow it, put the line 'allow perm=any uid=0 : path=%s' into " RULES_FILE
                     ", and run 'systemctl restart fapolicyd'",
                     path);
}
