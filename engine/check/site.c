/* The site's scripts, and what will not carry over from xCAT. */
#include <sys/stat.h>

#include "common/file.h"
#include "common/text.h"
#include "common/wire/job.h"
#include "db/cluster.h"
#include "engine/check/check.h"

enum { LARGEST_SCRIPT = 16 << 20 };

/* Programs and ports through which a script talks to xcatd. */
static const char *const helpers[] = {
    "updateflag.awk", "getpostscript.awk", "getcredentials.awk", "allowcred.awk", "startsyncfiles",
    "xcatdsklspost",  "xcatflowrequest",   "XCATDPORT",          "XCATIPORT",     "<xcatrequest>",
};

static const struct {
    const char *table, *key, *text; /* with a key, it is that row only */
} unenforced[] = {
    { "policy", NULL, "whoever can read railyard.db may run every command; limit that with sudo" },
    { "notification", NULL, "no plug-in is told of changes; read railyard history --json" },
    { "monitoring", NULL, "no monitoring plug-in runs; start yours apart from Railyard" },
    { "prescripts", NULL, "no prescript runs; call them from your own scripts" },
    { "servicenode", NULL, "this host serves every node itself; make sure that it reaches them" },
    { "zone", NULL, "zones do not part SSH keys; hand out keys with a postscript" },
    { "litefile", NULL, "statelite is not supported; keep xCAT for those nodes" },
    { "statelite", NULL, "statelite is not supported; keep xCAT for those nodes" },
    { "kit", NULL, "kits are not installed; build them into the image" },
    { "site", "auditskipcmds", "there is no audit log; railyard history has every change" },
    { "site", "dnshandler", "DNS is not managed; use makehosts, or keep xCAT's makedns" },
    { "site", "maxssh", "it does not limit runs; set ssh.fanout in railyard.conf" },
    { "site", "sshbetweennodes", "it hands out no keys; use a postscript for that" },
};

/* One entry of a script list. */
struct script {
    char *entry;
    char *missing; /* the finding's text, or NULL */
    UT_hash_handle hh;
};

struct scripts {
    char *folder;
    struct script *seen;
    struct findings *findings;
};

static void look_for_helpers(const struct scripts *scripts, const char *name, const char *path)
{
    struct about about = { "calls-xcatd", "script", name, SEVERITY_NOTE };
    struct buffer content = { 0 };
    struct strlist lines = { 0 };
    struct error err;

    if (file_read(path, LARGEST_SCRIPT, &content, &err) < 0 && err.kind != ERR_LIMIT)
        findings_add(scripts->findings, (struct about){ "missing-script", "script", name },
                     "%s; make it readable", err.text);
    strlist_split(&lines, content.data, "\n");
    for (size_t i = 0; i < ARRAY_LENGTH(helpers); i++)
        FOR_EACH (line, &lines)
            if (**line != '#' && strstr(*line, helpers[i]))
                findings_add(scripts->findings, about,
                             "it uses %s, which needs xcatd; take that out, or keep xCAT for it",
                             helpers[i]);
    strlist_free(&lines);
    buffer_free(&content);
}

/* Returns why it is missing, or NULL. */
static char *examine(const struct scripts *scripts, const char *name)
{
    const char *file = text_starts_with(name, "./") ? name + 2 : name;
    char *path = xasprintf("%s/%s", scripts->folder, file), *missing = NULL;
    struct stat status;
    bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);

    if (text_starts_with(name, "builtin:")) {
        if (!job_is_builtin(name + strlen("builtin:")))
            missing = xasprintf("there is no %s; correct the name", name);
    } else if (job_is_builtin(name)) {
        if (exists)
            findings_add(scripts->findings,
                         (struct about){ "shadowed-script", "script", name, SEVERITY_NOTE },
                         "the built-in runs instead of %s; write ./%s to run the file", path, name);
    } else if (exists) {
        look_for_helpers(scripts, file, path);
    } else {
        missing = xasprintf("script %s is not in %s; put it there, or take it off the list", file,
                            scripts->folder);
    }
    free(path);
    return missing;
}

static void check_entry(struct scripts *scripts, const char *node, const char *entry)
{
    size_t length = strcspn(entry, TEXT_BLANKS);
    struct script *script;

    HASH_FIND(hh, scripts->seen, entry, length, script);
    if (!script) {
        script = xcalloc(1, sizeof(*script));
        script->entry = xstrndup(entry, length);
        if (!strpbrk(script->entry, "$\"'")) /* only a run knows what those give */
            script->missing = examine(scripts, script->entry);
        HASH_ADD_KEYPTR(hh, scripts->seen, script->entry, length, script);
    }
    if (script->missing)
        findings_add(scripts->findings, (struct about){ "missing-script", "node", node }, "%s",
                     script->missing);
}

static void scripts_free(struct scripts *scripts)
{
    struct script *next = scripts->seen;

    HASH_CLEAR(hh, scripts->seen);
    while (next) {
        struct script *script = next;

        next = script->hh.next;
        free(script->entry);
        free(script->missing);
        free(script);
    }
    free(scripts->folder);
}

void check_scripts(struct db *db, const struct strlist *nodes, struct findings *findings)
{
    const char *installdir = site_value(db, "installdir");
    struct scripts scripts = { xasprintf("%s/postscripts", installdir ? installdir : "/install"),
                               NULL, findings };

    FOR_EACH (name, nodes) {
        struct strlist entries = { 0 };
        struct error found_by_check_nodes;
        struct object node;

        object_open(&node, db, TYPE_NODE, *name);
        if (node_scripts(&node, "postscripts", &entries, &found_by_check_nodes) == 0 &&
            node_scripts(&node, "postbootscripts", &entries, &found_by_check_nodes) == 0)
            FOR_EACH (entry, &entries)
                check_entry(&scripts, *name, *entry);
        strlist_free(&entries);
        object_close(&node);
    }
    scripts_free(&scripts);
}

static bool has_enabled_row(struct db *db, const struct table *table)
{
    const struct rows *rows = db_rows(db, table);

    FOR_EACH (row, rows)
        if (!row_is_disabled(*row))
            return true;
    return false;
}

void check_unenforced(struct db *db, struct findings *findings)
{
    for (size_t i = 0; i < ARRAY_LENGTH(unenforced); i++) {
        const char *table = unenforced[i].table, *key = unenforced[i].key;

        if (key ? site_value(db, key) != NULL : has_enabled_row(db, table_named(table)))
            findings_add(findings,
                         (struct about){ "not-enforced", key ? "site" : "table", key ? key : table,
                                         SEVERITY_NOTE },
                         "stored but not enforced: %s", unenforced[i].text);
    }
}
