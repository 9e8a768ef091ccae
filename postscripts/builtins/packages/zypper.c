/* zypper.c - the package_manager for zypper. It uses a separate repository directory, which holds
 * copies of the node's repository definitions together with the image's. */
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/builtins/packages/manager.h"
#include "postscripts/system/process.h"
#include "postscripts/system/sysfs.h"
#include "postscripts/system/textfile.h"

/* The package of a pattern provides this, followed by the pattern's name. */
#define PATTERN "pattern() = "
#define DIRECTORY MANAGER_DIR "/zypp"
#define REPOSITORIES DIRECTORY "/repos.d"

enum { REBOOT_NEEDED = 102, RESTART_NEEDED = 103, REPOSITORY_SKIPPED = 106 };

static int write_repositories(const struct strlist *urls, struct error *err)
{
    struct strlist paths = { 0 };
    struct buffer text = { 0 };
    int result;

    textfile_match("/etc/zypp/repos.d/*.repo", &paths);
    FOR_EACH (path, &paths) {
        char *own = sysfs_text("%s", *path);

        buffer_printf(&text, "%s\n\n", own ? own : "");
        free(own);
    }
    for (size_t i = 0; i < urls->count; i++)
        buffer_printf(&text, "[railyard%zu]\nbaseurl=%s\nenabled=1\nautorefresh=1\ngpgcheck=0\n\n",
                      i, urls->items[i]);
    result = file_replace(REPOSITORIES "/all.repo", buffer_text(&text), text.length, 0600, err);
    strlist_free(&paths);
    buffer_free(&text);
    return result;
}

static int add_repos(struct pkg_session *session, struct error *err)
{
    static const char *const sub_dirs[] = { "1", NULL };
    struct strlist urls = { 0 };
    int result = file_make_dir(REPOSITORIES, 0700, err);

    FOR_EACH (repo, &session->requests->repos)
        if (result == 0)
            result = repo_urls(session, repo, sub_dirs, &urls, err);
    if (result == 0)
        result = write_repositories(&urls, err);
    words_add(&session->options, "--reposd-dir", REPOSITORIES, "--cache-dir", DIRECTORY "/cache",
              NULL);
    strlist_free(&urls);
    return result;
}

static void add_words(const struct pkg_transaction *transaction, struct strlist *words)
{
    words_add(words, "--non-interactive", "--no-color", transaction->removes ? "remove" : "install",
              transaction->removes ? "--no-clean-deps" : "--auto-agree-with-licenses", NULL);
    if (transaction->simulate)
        strlist_add(words, "--dry-run");
    FOR_EACH (entry, transaction->entries)
        strlist_addf(words, **entry == '@' ? PATTERN "%s" : "%s", *entry + (**entry == '@'));
}

/* The status for a skipped repository hides any other status, so in that case the output
 * decides. */
static bool succeeded(const struct pkg_transaction *transaction, int status, const char *output)
{
    (void)transaction;
    if (status == REPOSITORY_SKIPPED)
        return !strstr(output, "No provider of") && !strstr(output, "\nProblem:");
    return status == 0 || status == REBOOT_NEEDED || status == RESTART_NEEDED;
}

static struct strlist *list_under(const char *heading, struct pkg_diff *diff)
{
    if (!text_starts_with(heading, "The following") || !strstr(heading, " package"))
        return NULL;
    if (text_ends_with(heading, "going to be installed:"))
        return &diff->added;
    if (text_ends_with(heading, "going to be upgraded:") ||
        text_ends_with(heading, "going to be downgraded:"))
        return &diff->upgraded;
    return text_ends_with(heading, "going to be REMOVED:") ? &diff->removed : NULL;
}

/* Parses zypper's summary, in which each heading is a sentence followed by indented names. */
static void read_simulation(const char *output, struct pkg_diff *diff)
{
    struct strlist *list = NULL;

    for (size_t length; *output; output += length + (output[length] == '\n')) {
        char *line;

        length = strcspn(output, "\n");
        line = text_trimmed(output, length);
        if (*output != ' ')
            list = list_under(line, diff);
        else if (list)
            strlist_split(list, line, " ");
        free(line);
    }
}

const struct package_manager manager_zypper = {
    "zypper", FORMAT_RPM, PATTERN, add_repos, add_words, succeeded, read_simulation,
};
