#include <string.h>

#include "common/text.h"
#include "postscripts/builtins/packages/manager.h"

static int add_sources(struct session *session, struct error *err)
{
    static const char *const sub_folders[] = { "BaseOS", "AppStream", NULL };
    static const char *const settings[] = { "gpgcheck=0", "skip_if_unavailable=1",
                                            "metadata_expire=0" };
    struct strlist urls = { 0 };
    int result = 0;

    FOR_EACH (source, &session->wishes->sources)
        if (result == 0)
            result = source_urls(session, source, sub_folders, &urls, err);
    for (size_t i = 0; i < urls.count; i++) {
        strlist_addf(&session->options, "--repofrompath=railyard%zu,%s", i, urls.items[i]);
        for (size_t j = 0; j < ARRAY_LENGTH(settings); j++)
            strlist_addf(&session->options, "--setopt=railyard%zu.%s", i, settings[j]);
    }
    strlist_free(&urls);
    return result;
}

/* With "best", installing what is there would upgrade it. Without "strict", a group or a
 * pattern that matches nothing would pass. */
static void add_words(const struct call *call, struct strlist *words)
{
    words_add(words, call->trial ? "--assumeno" : "--assumeyes", "--color=never", "--setopt=best=0",
              "--setopt=strict=1", "--setopt=clean_requirements_on_remove=0", NULL);
    FOR_EACH (name, call->unwanted)
        strlist_addf(words, "--exclude=%s", *name);
    strlist_add(words, call->removes ? "remove" : "install");
    FOR_EACH (entry, call->entries)
        strlist_add(words, *entry);
}

static bool succeeded(const struct call *call, int status, const char *output)
{
    return status == 0 || (call->trial && strstr(output, "\nOperation aborted"));
}

static struct strlist *list_under(const char *heading, struct effects *effects)
{
    if (strstr(heading, "roups:") || strstr(heading, "profiles:") || !text_ends_with(heading, ":"))
        return NULL;
    if (text_starts_with(heading, "Installing"))
        return &effects->added;
    if (text_starts_with(heading, "Upgrading") || text_starts_with(heading, "Downgrading"))
        return &effects->upgraded;
    return text_starts_with(heading, "Removing") ? &effects->removed : NULL;
}

/* A table under headings. A package's row starts with one blank; a row that goes on, or that tells
 * what the package replaces, with more. */
static void read_trial(const char *output, struct effects *effects)
{
    struct strlist *list = NULL;

    for (size_t length; *output; output += length + (output[length] == '\n')) {
        struct strlist words = { 0 };
        char *line;

        length = strcspn(output, "\n");
        line = text_trimmed(output, length);
        strlist_split(&words, line, " ");
        if (*output != ' ') {
            list = list_under(line, effects);
        } else if (list && words.count && output[1] != ' ') {
            strlist_add(list, words.items[0]);
        } else if (list == &effects->added && words.count > 1 &&
                   text_equal(words.items[0], "replacing")) {
            const char *name = words.items[1], *dot = strrchr(name, '.');

            strlist_add_owned(&effects->removed,
                              xstrndup(name, dot ? (size_t)(dot - name) : strlen(name)));
        }
        strlist_free(&words);
        free(line);
    }
}

const struct package_manager manager_dnf = {
    "dnf", FORMAT_RPM, NULL, add_sources, add_words, succeeded, read_trial,
};
