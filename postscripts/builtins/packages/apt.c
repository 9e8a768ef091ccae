/* apt.c - the package_manager for apt. It uses a separate source list and list directory, so that
 * the node's own never contain the image's repositories. */
#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/builtins/packages/manager.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/textfile.h"

#define MAIN_LIST "/etc/apt/sources.list"
#define OWN_LIST MANAGER_DIR "/apt/sources.list"
#define LISTS MANAGER_DIR "/apt/lists"

static void add_words_of(const char *path, struct strlist *words)
{
    char *text = sysfs_text("%s", path);
    struct strlist lines = { 0 };

    strlist_split(&lines, text, "\n");
    FOR_EACH (line, &lines)
        if (**line != '#')
            strlist_split(words, *line, " \t");
    strlist_free(&lines);
    free(text);
}

/* Returns true if the node's own sources already list this repository. apt refuses a repository
 * that is listed twice with different options. */
static bool node_lists(const char *url, const char *suite)
{
    struct strlist paths = { 0 }, words = { 0 };
    char *slashed = xasprintf("%s/", url), *name = xstrndup(suite, strcspn(suite, " "));
    bool lists = false;

    strlist_add(&paths, MAIN_LIST);
    textfile_match(MAIN_LIST ".d/*.list", &paths);
    textfile_match(MAIN_LIST ".d/*.sources", &paths);
    FOR_EACH (path, &paths) {
        add_words_of(*path, &words);
        lists |=
            (strlist_has(&words, url) || strlist_has(&words, slashed)) && strlist_has(&words, name);
        strlist_free(&words);
    }
    strlist_free(&paths);
    free(slashed);
    free(name);
    return lists;
}

/* Appends a "deb" line. Each percent sign is escaped again, because apt decodes "%20" when it reads
 * the list and would send the space unescaped. */
static void add_line(struct buffer *list, const char *url, const char *suite, bool trusted)
{
    if (node_lists(url, suite))
        return;
    buffer_printf(list, "deb %s", trusted ? "[trusted=yes] " : "");
    for (; *url; url++)
        buffer_printf(list, "%c%s", *url, *url == '%' ? "25" : "");
    buffer_printf(list, " %s\n", suite);
}

static int add_repo(struct pkg_session *session, const struct repository *repo, struct buffer *list,
                    struct error *err)
{
    char *release = os_release("VERSION_CODENAME="), *suite = xasprintf("%s main", release);
    struct strlist urls = { 0 };
    int result = repo_urls(session, repo, (const char *[]){ NULL }, &urls, err);

    FOR_EACH (url, &urls) {
        add_line(list, *url, repo->suite ? repo->suite : "./", repo->place[0] == '/');
        if (repo->is_distribution && *release)
            add_line(list, *url, suite, true);
    }
    strlist_free(&urls);
    free(release);
    free(suite);
    return result;
}

/* Runs "apt-get update". A directory that is not a repository, or an unreachable mirror, matters
 * only if a package cannot be found later, so apt's errors are saved for that message. */
static int update(struct pkg_session *session, struct error *err)
{
    struct strlist words = { 0 };
    struct buffer output = { 0 };
    int status;

    words_add(&words, "-o", "Acquire::Retries=0", "-o", "Acquire::Languages=none", "update", NULL);
    status = pkg_session_run(session, &words, &output, err);
    free(session->error_text);
    session->error_text = status > 0 ? error_excerpt(buffer_text(&output)) : NULL;
    strlist_free(&words);
    buffer_free(&output);
    return status < 0 ? -1 : 0;
}

static int add_repos(struct pkg_session *session, struct error *err)
{
    char *own = sysfs_text(MAIN_LIST);
    struct buffer list = { 0 };
    int result = file_make_dir(LISTS "/partial", 0755, err);

    buffer_printf(&list, "%s\n", own ? own : "");
    FOR_EACH (repo, &session->requests->repos)
        if (result == 0)
            result = add_repo(session, repo, &list, err);
    if (result == 0)
        result = file_replace(OWN_LIST, list.data, list.length, 0600, err);
    words_add(&session->options, "-o", "Dir::Etc::SourceList=" OWN_LIST, "-o",
              "Dir::State::Lists=" LISTS, "-o", "Dir::Cache::pkgcache=" MANAGER_DIR "/apt/cache",
              "-o", "Dir::Cache::srcpkgcache=" MANAGER_DIR "/apt/source_cache", NULL);
    buffer_free(&list);
    free(own);
    return result < 0 ? -1 : update(session, err);
}

/* --no-upgrade is left out when an entry names a version, since it would skip that package too. */
static void add_words(const struct pkg_transaction *transaction, struct strlist *words)
{
    bool pins = false;

    FOR_EACH (entry, transaction->entries)
        pins |= strpbrk(*entry, "=/") != NULL;
    words_add(words, "-q", "-y", "-o", "DPkg::Lock::Timeout=120", "-o",
              "Dpkg::Options::=--force-confold", "-o", "APT::Get::AutomaticRemove=false", "-o",
              "APT::Cmd::Pattern-Only=true", pins ? "--allow-downgrades" : "--no-upgrade", NULL);
    if (transaction->simulate)
        strlist_add(words, "--simulate");
    strlist_add(words, transaction->removes ? "remove" : "install");
    FOR_EACH (entry, transaction->entries)
        strlist_addf(words, **entry == '@' ? "%s^" : "%s", *entry + (**entry == '@'));
}

static bool succeeded(const struct pkg_transaction *transaction, int status, const char *output)
{
    (void)transaction, (void)output;
    return status == 0;
}

/* Parses apt's lines "Inst NAME [OLD VERSION] (NEW ...)" and "Remv NAME [VERSION]". */
static void read_simulation(const char *output, struct pkg_diff *diff)
{
    struct strlist lines = { 0 };

    strlist_split(&lines, output, "\n");
    FOR_EACH (line, &lines) {
        struct strlist words = { 0 };

        strlist_split(&words, *line, " ");
        if (words.count > 2) {
            words.items[1][strcspn(words.items[1], ":")] = '\0';
            if (text_equal(words.items[0], "Inst"))
                strlist_add(words.items[2][0] == '[' ? &diff->upgraded : &diff->added,
                            words.items[1]);
            else if (text_equal(words.items[0], "Remv") || text_equal(words.items[0], "Purg"))
                strlist_add(&diff->removed, words.items[1]);
        }
        strlist_free(&words);
    }
    strlist_free(&lines);
}

const struct package_manager manager_apt = {
    "apt-get", FORMAT_DEB, NULL, add_repos, add_words, succeeded, read_simulation,
};
