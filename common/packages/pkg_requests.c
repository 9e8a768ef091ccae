#include "common/packages/pkg_requests.h"

#include <string.h>

#include "common/buffer.h"
#include "common/text.h"

#define ALPHANUMERIC TEXT_LETTERS TEXT_DIGITS

enum { MOST_LISTS = 1000 };
enum { BEFORE, INSTALL, AFTER, PHASE_COUNT };

static const char *variable_or(const struct pairs *variables, const char *name,
                               const char *otherwise)
{
    const char *value = pairs_get(variables, name);

    return text_is_set(value) ? value : otherwise;
}

static bool consists_of(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

bool entry_is_open(const char *entry)
{
    return *entry == '@' || strcspn(entry, "*?[ ") < strcspn(entry, "=") ||
           (*entry != '/' && strchr(entry, '/'));
}

bool entry_pins(enum package_format format, const char *entry, const char *package)
{
    const char *rest = text_starts_with(entry, package) ? entry + strlen(package) : "";

    if (format == FORMAT_DEB)
        return *rest == '=' || *rest == '/' || (*rest == ':' && strpbrk(rest, "=/"));
    return *rest == '=' || *rest == ' ' ||
           (*rest == '-' && rest[1] && strchr(TEXT_DIGITS, rest[1]));
}

static int add_url(struct pkg_requests *requests, const char *text, struct error *err)
{
    size_t length = strcspn(text, " ");
    struct repository *repo = APPEND(&requests->repos);

    repo->place = xstrndup(text, length);
    repo->suite = text[length] ? text_trimmed(text + length, strlen(text + length)) : NULL;
    if (!consists_of(repo->place, ALPHANUMERIC "-._~:/%+@") ||
        !consists_of(text + length, ALPHANUMERIC "-._/ "))
        return error_set(err, ERR_INPUT,
                         "the image's package directory '%.200s' is not a plain URL, or URL SUITE "
                         "COMPONENT...",
                         text);
    return 0;
}

static void add_dir(struct pkg_requests *requests, const char *dir, const char *below,
                    bool is_distribution)
{
    char *place = xasprintf("%s%s%s", dir, *below && !text_ends_with(dir, "/") ? "/" : "", below);

    FOR_EACH (repo, &requests->repos) {
        if (text_equal(repo->place, place)) {
            free(place);
            return;
        }
    }
    *APPEND(&requests->repos) = (struct repository){ place, NULL, is_distribution };
}

/* Reads a variable that lists directories and URLs. The directories are appended to *dirs, and the
 * URLs are added as repositories. If the list is empty, xCAT's default directory is used. */
static int read_places(const struct pairs *variables, const char *variable, const char *usual,
                       struct pkg_requests *requests, struct strlist *dirs, struct error *err)
{
    struct strlist places = { 0 };
    int result = 0;

    strlist_split(&places, pairs_get(variables, variable), ",");
    for (size_t i = 0; result == 0 && i < places.count; i++) {
        if (places.items[i][0] == '/')
            strlist_add(dirs, places.items[i]);
        else if (strstr(places.items[i], "://"))
            result = add_url(requests, places.items[i], err);
        else
            result = error_set(err, ERR_INPUT, "%s: '%.200s' is neither a full path nor a URL",
                               variable, places.items[i]);
    }
    if (!places.count && variable_or(variables, "OSVER", NULL) &&
        variable_or(variables, "ARCH", NULL))
        strlist_addf(dirs, "%s%s/%s/%s", variable_or(variables, "INSTALLDIR", "/install"), usual,
                     pairs_get(variables, "OSVER"), pairs_get(variables, "ARCH"));
    strlist_free(&places);
    return result;
}

static int add_distribution(const struct pairs *variables, struct pkg_requests *requests,
                            struct error *err)
{
    struct strlist dirs = { 0 };
    int result = read_places(variables, "OSPKGDIR", "", requests, &dirs, err);

    FOR_EACH (dir, &dirs)
        add_dir(requests, *dir, "", true);
    strlist_free(&dirs);
    return result;
}

/* Parses NAME=VALUE pairs separated by whitespace. Quotes group words, and nothing is expanded. */
static int read_environment(const char *text, struct pairs *environment, struct error *err)
{
    while (*(text += strspn(text, " \t"))) {
        size_t length = strspn(text, ALPHANUMERIC "_");
        struct buffer value = { 0 };
        char quote = '\0', *name;

        if (!length || text[length] != '=')
            return error_set(err, ERR_INPUT, "#ENV: '%.100s' is not NAME=VALUE", text);
        name = xstrndup(text, length);
        for (text += length + 1; *text && (quote || !strchr(" \t", *text)); text++) {
            if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote = (char)(quote ? '\0' : *text);
            else
                buffer_add_char(&value, *text);
        }
        pairs_set(environment, name, buffer_text(&value));
        buffer_free(&value);
        free(name);
    }
    return 0;
}

struct pkglist_parser {
    struct pkg_requests *requests;
    /* For otherpkgs, entries are paths below these directories. For ospkgs this is NULL. */
    const struct strlist *dirs;
    struct strlist phases[PHASE_COUNT];
};

/* Adds the directory of "DIRECTORY/NAME", which ends at "slash", as a repository. */
static void add_subdirectory(struct pkglist_parser *list, const char *path, const char *slash)
{
    char *below = xstrndup(path, slash ? (size_t)(slash - path) : 0);

    FOR_EACH (dir, list->dirs)
        add_dir(list->requests, *dir, below, false);
    free(below);
}

/* "at" points to the "@" in the entry. */
static int add_group(struct pkglist_parser *list, const char *entry, const char *at,
                     struct error *err)
{
    char *name = text_unquoted(at + strspn(at, "@^ \t"));
    int result = 0;

    if (!*name || *name == '-' || !consists_of(name, ALPHANUMERIC " ._+:/&()'-"))
        result = error_set(err, ERR_INPUT, "'%.200s' is not the name of a package group", entry);
    else if (*entry == '-')
        strlist_add(&list->requests->group_removals, entry);
    else
        strlist_addf(&list->phases[INSTALL], "@%s", name);
    if (result == 0 && *entry != '-' && list->dirs)
        add_subdirectory(list, entry, at > entry ? at - 1 : NULL);
    free(name);
    return result;
}

static int check_name(const char *name, bool installs, struct error *err)
{
    if (text_ends_with(name, ".rpm") || text_ends_with(name, ".deb"))
        return error_set(err, ERR_INPUT,
                         "'%.200s' is a file; put it into an indexed package directory, and list "
                         "the name of its package",
                         name);
    if (!*name || !strchr(ALPHANUMERIC "*_/", *name) || (!installs && strchr(name, '/')) ||
        !consists_of(name, ALPHANUMERIC "+._:~=*?^()[]!@%/-") || strstr(name, "://"))
        return error_set(err, ERR_INPUT, "'%.200s' is not the name of a package", name);
    if (text_ends_with(name, "-"))
        return error_set(err, ERR_INPUT,
                         "'%.200s' is not the name of a package; to remove one, write -NAME", name);
    return 0;
}

/* "-NAME" is removed before the installation in otherpkgs and after it in ospkgs; "--NAME" is
 * always removed after it. "comparison" is NULL, or points to an operator and a version. */
static int add_package(struct pkglist_parser *list, const char *path, size_t dashes,
                       char *const *comparison, struct error *err)
{
    const char *slash = list->dirs ? strrchr(path, '/') : NULL;
    const char *name = slash ? slash + 1 : path;
    int phase = !dashes ? INSTALL : dashes == 1 && list->dirs ? BEFORE : AFTER;
    char *entry;

    if (dashes > 2)
        return error_set(err, ERR_INPUT,
                         "'%.200s' is not the name of a package, with at most two dashes before it",
                         path);
    if (check_name(name, !dashes, err) < 0)
        return -1;
    if (comparison && (dashes || !consists_of(comparison[1], ALPHANUMERIC "+._:~^-")))
        return error_set(err, ERR_INPUT,
                         "'%.200s %.9s %.200s' is not a package to install and a version", name,
                         comparison[0], comparison[1]);
    entry = comparison ? xasprintf("%s %s %s", name, comparison[0], comparison[1]) : xstrdup(name);
    strlist_add_once(&list->phases[phase], entry);
    free(entry);
    if (list->dirs && phase == INSTALL)
        add_subdirectory(list, path, slash);
    return 0;
}

/* Splits an entry into words, of which "<", "<=", ">" and ">=" are some. Quotes only protected them
 * from xCAT's shell, so they are dropped. */
static void split_entry(const char *entry, struct strlist *words)
{
    struct buffer spaced = { 0 };

    for (const char *c = entry; *c; c++) {
        if (*c == '<' || *c == '>') {
            buffer_printf(&spaced, " %c%s ", *c, c[1] == '=' ? "=" : "");
            c += c[1] == '=';
        } else if (*c != '"' && *c != '\'') {
            buffer_add_char(&spaced, *c);
        }
    }
    strlist_split(words, buffer_text(&spaced), " \t");
    buffer_free(&spaced);
}

/* As in xCAT, the dashes at the start of an entry hold for all of its words. */
static int add_packages(struct pkglist_parser *list, const char *entry, struct error *err)
{
    size_t leading = strspn(entry, "-");
    struct strlist words = { 0 };
    int result = 0;

    split_entry(entry + leading, &words);
    if (!words.count)
        result = check_name(entry, false, err);
    for (size_t i = 0; result == 0 && i < words.count && words.items[i][0] != '#'; i++) {
        size_t dashes = strspn(words.items[i], "-");
        bool compares = i + 2 < words.count && consists_of(words.items[i + 1], "<=>");

        result = add_package(list, words.items[i] + dashes, dashes ? dashes : leading,
                             compares ? &words.items[i + 1] : NULL, err);
        i += compares ? 2 : 0;
    }
    strlist_free(&words);
    return result;
}

static int add_entry(struct pkglist_parser *list, const char *text, struct error *err)
{
    char *entry = text_unquoted(text);
    const char *start = entry + strspn(entry, "- \t");
    const char *below = list->dirs ? strstr(start, "/@") : NULL;
    int result;

    if (text_starts_with(entry, "#INCLUDEBAD:"))
        result =
            error_set(err, ERR_INPUT, "on the management node: %.500s", strchr(entry, ':') + 1);
    else if (*start == '@')
        result = add_group(list, entry, start, err);
    else if (below)
        result = add_group(list, entry, below + 1, err);
    else
        result = add_packages(list, entry, err);
    free(entry);
    return result;
}

static int read_list(struct pkglist_parser list, const char *text, const char *environment,
                     struct error *err)
{
    struct strlist entries = { 0 };
    int result = 0;

    strlist_split(&entries, text, ",");
    for (size_t i = 0; result == 0 && i < entries.count; i++)
        result = add_entry(&list, entries.items[i], err);
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        struct pkg_request *request;

        if (!list.phases[phase].count)
            continue;
        request = APPEND(list.requests);
        *request = (struct pkg_request){ phase != INSTALL, list.phases[phase] };
        if (result == 0)
            result = read_environment(environment, &request->environment, err);
    }
    strlist_free(&entries);
    return result;
}

int pkg_requests_read_os(const struct pairs *variables, struct pkg_requests *requests,
                         struct error *err)
{
    if (read_list((struct pkglist_parser){ requests }, pairs_get(variables, "OSPKGS"),
                  variable_or(variables, "ENVLIST", ""), err) < 0)
        return -1;
    return add_distribution(variables, requests, err);
}

static int read_other_lists(const struct pairs *variables, struct pkglist_parser list,
                            struct error *err)
{
    unsigned long count;
    int result = 0;

    if (!text_to_number(variable_or(variables, "OTHERPKGS_INDEX", "0"), 0, MOST_LISTS, &count))
        return error_set(err, ERR_INPUT, "OTHERPKGS_INDEX is not a number up to %d", MOST_LISTS);
    for (unsigned long i = 1; result == 0 && i <= count; i++) {
        char *entries = xasprintf("OTHERPKGS%lu", i), *environment = xasprintf("ENVLIST%lu", i);

        result = read_list(list, pairs_get(variables, entries),
                           variable_or(variables, environment, ""), err);
        free(entries);
        free(environment);
    }
    return result;
}

int pkg_requests_read_other(const struct pairs *variables, struct pkg_requests *requests,
                            struct error *err)
{
    struct strlist dirs = { 0 };
    int result = read_places(variables, "OTHERPKGDIR", "/post/otherpkgs", requests, &dirs, err);

    if (result == 0)
        result = read_other_lists(variables, (struct pkglist_parser){ requests, &dirs }, err);
    strlist_free(&dirs);
    return result < 0 ? -1 : add_distribution(variables, requests, err);
}

void pkg_requests_add_other(const struct pairs *variables, struct pkg_requests *requests)
{
    const struct strlist no_dirs = { 0 };
    struct pkg_requests other = { 0 };
    struct error for_otherpkgs;

    if (read_other_lists(variables, (struct pkglist_parser){ &other, &no_dirs }, &for_otherpkgs) ==
        0) {
        FOR_EACH (request, &other)
            *APPEND(requests) = *request;
        other.count = 0;
    }
    pkg_requests_free(&other);
}

void pkg_requests_free(struct pkg_requests *requests)
{
    FOR_EACH (request, requests) {
        strlist_free(&request->entries);
        pairs_free(&request->environment);
    }
    FOR_EACH (repo, &requests->repos) {
        free(repo->place);
        free(repo->suite);
    }
    strlist_free(&requests->group_removals);
    free(requests->items);
    free(requests->repos.items);
    *requests = (struct pkg_requests){ 0 };
}
