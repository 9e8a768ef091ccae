/* dnf.c - the package_manager for dnf. The image's repositories are given as command-line
 * options. */
#include <string.h>

#include "common/text.h"
#include "postscripts/builtins/packages/manager.h"

static int add_repos(struct pkg_session *session, struct error *err)
{
    static const char *const sub_dirs[] = { "BaseOS", "AppStream", NULL };
    static const char *const settings[] = { "gpgcheck=0", "skip_if_unavailable=1",
                                            "metadata_expire=0" };
    struct strlist urls = { 0 };
    int result = 0;

    FOR_EACH (repo, &session->requests->repos)
        if (result == 0)
            result = repo_urls(session, repo, sub_dirs, &urls, err);
    for (size_t i = 0; i < urls.count; i++) {
        strlist_addf(&session->options, "--repofrompath=railyard%zu,%s", i, urls.items[i]);
        for (size_t j = 0; j < ARRAY_LENGTH(settings); j++)
            strlist_addf(&session->options, "--setopt=railyard%zu.%s", i, settings[j]);
    }
    strlist_free(&urls);
    return result;
}

/* "best" is turned off because it would upgrade a package that is already installed. "strict" is
 * turned on so that a group or a pattern that matches nothing is an error. */
static void add_words(const struct pkg_transaction *transaction, struct strlist *words)
{
    words_add(words, transaction->simulate ? "--assumeno" : "--assumeyes", "--setopt=color=never",
              "--setopt=best=0", "--setopt=strict=1", "--setopt=clean_requirements_on_remove=0",
              NULL);
    FOR_EACH (name, transaction->unwanted)
        strlist_addf(words, "--exclude=%s", *name);
    strlist_add(words, transaction->removes ? "remove" : "install");
    FOR_EACH (entry, transaction->entries)
        strlist_add(words, *entry);
}

static bool succeeded(const struct pkg_transaction *transaction, int status, const char *output)
{
    return status == 0 || (transaction->simulate && strstr(output, "\nOperation aborted"));
}

static struct strlist *list_under(const char *heading, struct pkg_diff *diff)
{
    if (strstr(heading, "roups:") || strstr(heading, "profiles:") || !text_ends_with(heading, ":"))
        return NULL;
    if (text_starts_with(heading, "Installing"))
        return &diff->added;
    if (text_starts_with(heading, "Upgrading") || text_starts_with(heading, "Downgrading"))
        return &diff->upgraded;
    return text_starts_with(heading, "Removing") ? &diff->removed : NULL;
}

/* Parses dnf's transaction table, which is divided by headings. A package's row starts with one
 * space. A continuation row, or one that says what the package replaces, starts with more. */
static void read_simulation(const char *output, struct pkg_diff *diff)
{
    struct strlist *list = NULL;

    for (size_t length; *output; output += length + (output[length] == '\n')) {
        struct strlist words = { 0 };
        char *line;

        length = strcspn(output, "\n");
        line = text_trimmed(output, length);
        strlist_split(&words, line, " ");
        if (*output != ' ') {
            list = list_under(line, diff);
        } else if (list && words.count && output[1] != ' ') {
            strlist_add(list, words.items[0]);
        } else if (list == &diff->added && words.count > 1 &&
                   text_equal(words.items[0], "replacing")) {
            const char *name = words.items[1], *dot = strrchr(name, '.');

            strlist_add_owned(&diff->removed,
                              xstrndup(name, dot ? (size_t)(dot - name) : strlen(name)));
        }
        strlist_free(&words);
        free(line);
    }
}

const struct package_manager manager_dnf = {
    "dnf", FORMAT_RPM, NULL, add_repos, add_words, succeeded, read_simulation,
};
