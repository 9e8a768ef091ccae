#include "engine/rootfs/repositories.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/text.h"

/* Appends the sorted names in a directory, without hidden ones. A missing directory has none. */
static void list_dir(const char *path, struct strlist *names)
{
    DIR *dir = opendir(path);

    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (*entry->d_name != '.')
            strlist_add(names, entry->d_name);
    (void)closedir(dir);
    strlist_sort(names);
}

/* Debian's media have links such as "debian -> ." and "stable -> bookworm", which add nothing. */
static bool is_alias(const char *path, const char *parent)
{
    char *real = realpath(path, NULL), *real_parent = realpath(parent, NULL);
    struct stat found;
    const bool is_inner_link = lstat(path, &found) == 0 && S_ISLNK(found.st_mode) && real &&
                               real_parent && text_starts_with(real, real_parent) &&
                               strchr("/", real[strlen(real_parent)]);

    free(real);
    free(real_parent);
    return is_inner_link;
}

static void add_source(struct recipe *recipe, struct pkg_source source)
{
    FOR_EACH (known, &recipe->sources)
        if (text_equal(known->place, source.place) && text_equal(known->suite, source.suite))
            return;
    *APPEND(&recipe->sources) = source;
}

static bool has_apt_index(const char *dir)
{
    return file_exists_in(dir, "Packages") || file_exists_in(dir, "Packages.gz") ||
           file_exists_in(dir, "Packages.xz");
}

/* Returns "SUITE COMPONENT...", or NULL if no component has packages for the architecture. */
static const char *describe_suite(struct recipe *recipe, const char *dists, const char *suite)
{
    const char *dir = pool_printf(&recipe->pool, "%s/%s", dists, suite), *words = suite;
    struct strlist components = { 0 };

    if (!is_alias(dir, dists) && distro_name_is_usable(suite))
        list_dir(dir, &components);
    FOR_EACH (component, &components)
        if (distro_name_is_usable(*component) &&
            has_apt_index(pool_printf(&recipe->pool, "%s/%s/binary-%s", dir, *component,
                                      arch_find(recipe->distro.arch)->debian)))
            words = pool_printf(&recipe->pool, "%s %s", words, *component);
    strlist_free(&components);
    return words == suite ? NULL : words;
}

/* Returns true if the directory itself is a repository. */
static bool add_dir(struct recipe *recipe, const char *dir, bool is_distribution)
{
    const char *dists = pool_printf(&recipe->pool, "%s/dists", dir);
    struct strlist suites = { 0 };
    bool found = recipe->distro.family == FAMILY_DEBIAN
                     ? has_apt_index(dir)
                     : file_exists_in(dir, "repodata/repomd.xml");

    if (found)
        add_source(recipe, (struct pkg_source){ dir, "./", is_distribution });
    else if (recipe->distro.family == FAMILY_DEBIAN)
        list_dir(dists, &suites);
    FOR_EACH (suite, &suites) {
        const char *words = describe_suite(recipe, dists, *suite);

        if (words)
            add_source(recipe, (struct pkg_source){ dir, words, is_distribution });
        found = found || words;
    }
    strlist_free(&suites);
    return found;
}

int repositories_add(struct recipe *recipe, const struct repository *repo, bool is_distribution,
                     bool is_required, struct error *err)
{
    const bool is_debian = recipe->distro.family == FAMILY_DEBIAN;
    const char *place = pool_text(&recipe->pool, repo->place);
    struct strlist names = { 0 };
    bool found, has_packages = false;

    if (*place != '/') {
        add_source(recipe, (struct pkg_source){
                               place, pool_text(&recipe->pool, repo->suite ? repo->suite : "./"),
                               is_distribution });
        return 0;
    }
    found = add_dir(recipe, place, is_distribution);
    list_dir(place, &names);
    FOR_EACH (name, &names) {
        const char *path = pool_printf(&recipe->pool, "%s/%s", place, *name);

        if (text_ends_with(*name, is_debian ? ".deb" : ".rpm"))
            has_packages = true;
        else if (is_distribution && !is_alias(path, place) && add_dir(recipe, path, true))
            found = true;
    }
    strlist_free(&names);
    if (!found && has_packages)
        return error_set(err, ERR_INPUT, "%s has packages but no index; in it, run: %s", place,
                         is_debian ? "dpkg-scanpackages -m . >Packages" : "createrepo_c .");
    if (!found && is_required)
        return error_set(err, ERR_NOT_FOUND, "there is no repository for %s in %s",
                         is_debian ? "apt" : "dnf", place);
    return 0;
}

const char *repositories_url(const struct pkg_source *source, const char *scheme, struct pool *pool)
{
    struct buffer url = { 0 };

    if (*source->place != '/')
        return source->place;
    buffer_printf(&url, "%s://", scheme);
    for (const char *c = source->place; *c; c++)
        if (strchr(TEXT_LETTERS TEXT_DIGITS "/._-", *c))
            buffer_add_char(&url, *c);
        else
            buffer_printf(&url, "%%%02X", (unsigned char)*c);
    return pool_take(pool, buffer_take(&url));
}
