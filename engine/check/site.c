/* site.c - checks the site's scripts and synclists, and reports the xCAT settings that Railyard
 * stores but does not act on. The functions are declared in check.h. */
#include <sys/stat.h>

#include "common/file.h"
#include "common/text.h"
#include "common/wire/builtin_arguments.h"
#include "common/wire/job.h"
#include "db/cluster/cluster.h"
#include "engine/check/check.h"
#include "engine/filesync/script_dir.h"
#include "engine/filesync/synclist.h"
#include "engine/install_dir.h"
#include "engine/job/mypostscript.h"
#include "engine/job/script_list.h"

enum { LARGEST_SCRIPT = 16 << 20 };

/* Programs and ports through which a script talks to xcatd. */
static const char *const helpers[] = {
    "getpostscript.awk", "getcredentials.awk", "allowcred.awk", "startsyncfiles",
    "xcatdsklspost",     "xcatflowrequest",    "locktftpdir",   "setiscsiparms",
    "XCATDPORT",         "XCATIPORT",          "<xcatrequest>",
};

/* Railyard has its own updateflag.awk, and a call of that commonly names xcatd's port. */
static bool uses(const char *line, const char *helper)
{
    return *line != '#' && strstr(line, helper) &&
           !(text_starts_with(helper, "XCAT") && strstr(line, "updateflag.awk"));
}

static const struct {
    const char *table, *key, *text; /* with a key, only that row is meant */
} unenforced[] = {
    { "policy", NULL,
      "anyone with access to railyard.db can run every command; restrict access with sudo" },
    { "notification", NULL,
      "plug-ins are not notified of changes; read railyard history --json instead" },
    { "monitoring", NULL, "monitoring plug-ins are not run; start your monitoring separately" },
    { "servicenode", NULL,
      "service nodes only relay SSH; serve DHCP, TFTP and HTTP there yourself" },
    { "zone", NULL, "zones do not get separate SSH keys; keep xCAT if you need that" },
    { "litefile", NULL, "statelite is not supported; keep xCAT for those nodes" },
    { "statelite", NULL, "statelite is not supported; keep xCAT for those nodes" },
    { "kit", NULL, "kits are not installed; build them into the image" },
    { "site", "auditskipcmds", "there is no audit log; railyard history has every change" },
    { "site", "dnshandler", "makedns configures dnsmasq, and sends no updates to named" },
    { "site", "maxssh", "this setting does not limit runs; set ssh.fanout in railyard.conf" },
    { "site", "sshbetweennodes",
      "root's private key is never sent to nodes; keep xCAT if you need that" },
};

/* One entry of a script list. */
struct script {
    char *entry;
    const struct builtin *builtin; /* This is NULL unless the name runs a built-in. */
    char *trouble;                 /* the issue's text, or NULL */
    bool missing;
    UT_hash_handle hh;
};

struct scripts {
    char *dir;
    struct script *seen;
    struct check_issues *issues;
};

static void look_for_helpers(const struct scripts *scripts, const char *name, const char *path)
{
    struct issue_context issue_context = { "calls-xcatd", "script", name, SEVERITY_NOTE };
    struct buffer content = { 0 };
    struct strlist lines = { 0 };
    struct error err;

    if (file_read(path, LARGEST_SCRIPT, &content, &err) < 0 && err.kind != ERR_LIMIT)
        check_issues_add(scripts->issues,
                         (struct issue_context){ "missing-script", "script", name },
                         "%s; make it readable", err.text);
    strlist_split(&lines, content.data, "\n");
    for (size_t i = 0; i < ARRAY_LENGTH(helpers); i++)
        FOR_EACH (line, &lines)
            if (uses(*line, helpers[i]))
                check_issues_add(
                    scripts->issues, issue_context,
                    "it uses %s, which needs xcatd; change the script, or keep xCAT for it",
                    helpers[i]);
    strlist_free(&lines);
    buffer_free(&content);
}

static void examine(const struct scripts *scripts, struct script *script)
{
    const char *name = script->entry, *file = text_starts_with(name, "./") ? name + 2 : name;
    char *path = xasprintf("%s/%s", scripts->dir, file);
    struct error err;
    struct stat status;
    bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    const struct builtin *builtin = builtin_find(name);

    if (text_starts_with(name, BUILTIN_PREFIX)) {
        script->builtin = builtin_find(name + strlen(BUILTIN_PREFIX));
        script->missing = !script->builtin;
        if (script->missing)
            script->trouble = xasprintf("there is no %s; correct the name", name);
    } else if (builtin && (builtin->replaces_xcat_script || !exists)) {
        script->builtin = builtin;
        if (exists)
            check_issues_add(
                scripts->issues,
                (struct issue_context){ "shadowed-script", "script", name, SEVERITY_NOTE },
                "the built-in runs in place of your file %s; to run the file, list it as ./%s",
                path, name);
    } else if (exists) {
        look_for_helpers(scripts, file, path);
        if (script_dir_check_script(path, &(enum script_kind){ 0 }, &err) < 0)
            script->trouble = xstrdup(err.text);
    } else {
        script->missing = true;
        script->trouble =
            xasprintf("script %s is neither built in nor in %s; put it there, correct "
                      "the name, or take it off the list",
                      file, scripts->dir);
    }
    free(path);
}

/* An entry with a variable is skipped, since only a run knows its value. A fault in the quoting is
 * reported by check_commands. */
static void check_arguments(const struct scripts *scripts, const char *node,
                            const struct builtin *builtin, const char *entry)
{
    struct builtin_arguments arguments = { 0 };
    struct job job = { 0 };
    struct error err;

    if (!strchr(entry, '$') && script_list_add(&job, entry, &err) == 0 && job.scripts.count &&
        builtin_arguments_parse(builtin, &job.scripts.items[0].words, &arguments, &err) < 0)
        check_issues_add(scripts->issues, (struct issue_context){ "bad-script", "node", node },
                         "%s: %s", builtin->name, err.text);
    builtin_arguments_free(&arguments);
    job_free(&job);
}

static void check_entry(struct scripts *scripts, const char *node, const char *entry)
{
    size_t length = strcspn(entry, TEXT_BLANKS);
    struct script *script;

    HASH_FIND(hh, scripts->seen, entry, length, script);
    if (!script) {
        script = xcalloc(1, sizeof(*script));
        script->entry = xstrndup(entry, length);
        if (!strpbrk(script->entry, "$\"'")) /* only a run can expand these */
            examine(scripts, script);
        HASH_ADD_KEYPTR(hh, scripts->seen, script->entry, length, script);
    }
    if (script->builtin)
        check_arguments(scripts, node, script->builtin, entry);
    if (script->trouble)
        check_issues_add(scripts->issues,
                         script->missing ? (struct issue_context){ "missing-script", "node", node }
                                         : (struct issue_context){ "bad-script", "node", node },
                         "%s", script->trouble);
}

static void scripts_free(struct scripts *scripts)
{
    struct script *next = scripts->seen;

    HASH_CLEAR(hh, scripts->seen);
    while (next) {
        struct script *script = next;

        next = script->hh.next;
        free(script->entry);
        free(script->trouble);
        free(script);
    }
    free(scripts->dir);
}

void check_scripts(struct db *db, const struct strlist *nodes, struct check_issues *issues)
{
    struct scripts scripts = { xasprintf("%s/postscripts", site_install_dir(db)), NULL, issues };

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

/* Adds the images for whose nodes check_commands() has already reported a bad synclist. */
static void find_reported_images(struct db *db, const struct check_issues *issues,
                                 struct strlist *images)
{
    for (const struct check_issue *issue = issues->first; issue; issue = issue->hh.next) {
        if (!text_equal(issue->kind, "bad-synclist"))
            continue;
        FOR_EACH (name, &issue->objects) {
            struct object node;
            const char *image;

            object_open(&node, db, TYPE_NODE, *name);
            image = object_text(&node, attribute_named(TYPE_NODE, "provmethod"), NULL);
            if (image)
                strlist_add_once(images, image);
            object_close(&node);
        }
    }
}

/* Reports the synclists that cannot be read, also those of images that no node uses. A run stops at
 * an image's first bad list, so that is the one which may have been reported for the nodes. */
static void check_synclists(struct db *db, struct check_issues *issues)
{
    const struct rows *images = db_rows(db, type_table(TYPE_OSIMAGE));
    struct strlist reported = { 0 };

    find_reported_images(db, issues, &reported);
    FOR_EACH (image, images) {
        bool skips_next = strlist_has(&reported, row_name(*image));
        struct strlist paths = { 0 };
        struct sync_rules rules = { 0 };
        struct error err;

        strlist_split(&paths, row_is_disabled(*image) ? NULL : row_cell(*image, "synclists"), ",");
        FOR_EACH (path, &paths) {
            if (synclist_read(*path, row_cell(*image, "environvar"), &rules, &err) == 0)
                continue;
            if (!skips_next)
                check_issues_add(
                    issues, (struct issue_context){ "bad-synclist", "osimage", row_name(*image) },
                    "%s", err.text);
            skips_next = false;
        }
        sync_rules_free(&rules);
        strlist_free(&paths);
    }
    strlist_free(&reported);
}

/* A template that cannot be read is reported by check_commands(), as a fault of each node. */
static void check_template(struct db *db, struct check_issues *issues)
{
    struct mypostscript template;
    struct error unreadable;

    if (mypostscript_read(&template, site_install_dir(db), &unreadable) == 0)
        FOR_EACH (line, &template.unhonoured)
            check_issues_add(issues,
                             (struct issue_context){ "template-line", "script", "mypostscript.tmpl",
                                                     SEVERITY_NOTE },
                             "%s", *line);
    mypostscript_free(&template);
}

void check_unenforced(struct db *db, struct check_issues *issues)
{
    check_template(db, issues);
    check_synclists(db, issues);
    for (size_t i = 0; i < ARRAY_LENGTH(unenforced); i++) {
        const char *table = unenforced[i].table, *key = unenforced[i].key;

        if (key ? site_value(db, key) != NULL : has_enabled_row(db, table_named(table)))
            check_issues_add(issues,
                             (struct issue_context){ "not-enforced", key ? "site" : "table",
                                                     key ? key : table, SEVERITY_NOTE },
                             "stored but not enforced: %s", unenforced[i].text);
    }
}
