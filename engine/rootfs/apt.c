/* apt.c - the installer for Debian and Ubuntu. mmdebstrap makes a root that has apt, and the root's
 * own apt does the rest. Its indexes and downloads stay in the scratch directory. */
#include <string.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "common/text.h"
#include "engine/rootfs/installer.h"
#include "engine/rootfs/repositories.h"

#define SOURCES_LIST "/etc/apt/sources.list"

enum { QUERY_SECONDS = 120, LIST_LIMIT = 1 << 20 };

static int check(const struct recipe *recipe, struct error *err)
{
    if (!recipe->extends_root)
        return root_step_require_program("mmdebstrap", err);
    if (!exists_in_root(recipe->root, "/usr/bin/apt-get"))
        return error_set(err, ERR_NOT_FOUND, "the root has no apt-get; add --fresh to start anew");
    return 0;
}

/* A directory of the management node is trusted as it is. A URL must be signed. */
static const char *source_line(struct root_build *build, const struct pkg_source *source,
                               const char *scheme)
{
    return pool_printf(&build->pool, "deb %s%s %s", *source->place == '/' ? "[trusted=yes] " : "",
                       repositories_url(source, scheme, &build->pool), source->suite);
}

static int write_in_root(struct root_build *build, const char *name, const char *text,
                         struct error *err)
{
    char *path = path_in_root(build->dir->content, name, true, err);
    int result = -1;

    if (path)
        result = text ? file_replace(path, text, strlen(text), 0644, err) : file_remove(path, err);
    free(path);
    return result;
}

/* mmdebstrap leaves this host's name, resolver and directories in the root. Nodes have none of
 * them. */
static int forget_this_host(struct root_build *build, struct error *err)
{
    const char *list = "";

    FOR_EACH (source, &build->recipe->sources)
        if (source->is_distribution && *source->place != '/')
            list = pool_printf(&build->pool, "%s%s\n", list, source_line(build, source, "file"));
    if (write_in_root(build, "/etc/hostname", NULL, err) < 0 ||
        write_in_root(build, "/etc/resolv.conf", "", err) < 0)
        return -1;
    return write_in_root(build, SOURCES_LIST, list, err);
}

/* mmdebstrap takes the essential packages from the suite that it is given, or from all for "". */
static int bootstrap(struct root_build *build, struct error *err)
{
    const char *suite = build->recipe->sources.items[0].suite;
    struct strlist words = { 0 };
    bool uses_tls = false;
    const char **argv;
    int result;

    strlist_split(&words, "mmdebstrap --mode=root --format=directory --variant=apt", " ");
    FOR_EACH (source, &build->recipe->sources)
        uses_tls |= text_starts_with(source->place, "https:");
    if (uses_tls)
        strlist_add(&words, "--include=ca-certificates");
    strlist_add(&words, "--");
    strlist_add_owned(&words,
                      xstrndup(suite, text_ends_with(suite, "/") ? 0 : strcspn(suite, " ")));
    strlist_add(&words, build->dir->content);
    FOR_EACH (source, &build->recipe->sources)
        if (source->is_distribution)
            strlist_add(&words, source_line(build, source, "copy"));
    argv = subprocess_argv(&words);
    root_step_begin(build->observer, "making a minimal %s", build->recipe->distro.osvers);
    result = root_step_run(build->observer,
                           &(struct step_program){ .argv = argv, .is_talkative = true }, err);
    free(argv);
    strlist_free(&words);
    return result < 0 ? -1 : forget_this_host(build, err);
}

/* Our list takes the place of the root's main list, so without a pkgdir it starts with that. */
static int write_sources(struct root_build *build, struct error *err)
{
    char *own = path_in_root(build->dir->content, SOURCES_LIST, true, err);
    struct buffer list = { 0 };
    int result = own ? 0 : -1;

    if (own && !build->recipe->has_distribution && file_read(own, LIST_LIMIT, &list, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        result = -1;
    FOR_EACH (source, &build->recipe->sources)
        buffer_printf(&list, "\n%s\n", source_line(build, source, "file"));
    if (result == 0)
        result = installer_write(build, "sources.list", buffer_text(&list), err);
    buffer_free(&list);
    free(own);
    return result;
}

static int start(struct root_build *build, struct error *err)
{
    static const char *const dirs[] = { "lists/partial", "archives/partial", "no-sources" };
    struct strlist *words = &build->command;

    if ((!build->recipe->extends_root && bootstrap(build, err) < 0) ||
        write_sources(build, err) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LENGTH(dirs); i++)
        if (file_make_dir(pool_printf(&build->pool, "%s/%s", build->dir->scratch, dirs[i]), 0755,
                          err) < 0)
            return -1;
    strlist_split(words,
                  "apt-get -q -oDir::Etc::SourceList=" INSTALL_SCRATCH "/sources.list "
                  "-oDir::State::Lists=" INSTALL_SCRATCH "/lists -oDir::Cache=" INSTALL_SCRATCH " "
                  "-oAcquire::Languages=none -oAPT::Update::Error-Mode=any -oDpkg::Use-Pty=false "
                  "-oAPT::Cmd::Pattern-Only=true -oAPT::Get::AutomaticRemove=false",
                  " ");
    if (build->recipe->has_distribution)
        strlist_add(words, "-oDir::Etc::SourceParts=" INSTALL_SCRATCH "/no-sources");
    if (!build->options->is_interactive) {
        strlist_split(words, "--yes -oDpkg::Options::=--force-confold", " ");
        pairs_set(&build->variables, "DEBIAN_FRONTEND", "noninteractive");
    }
    /* packimage makes the initramfs, so the kernel's package need not. */
    pairs_set(&build->variables, "INITRD", "No");
    root_step_begin(build->observer, "reading the repositories");
    return installer_run(build, "update", NULL, NULL, err);
}

static int upgrade(struct root_build *build, struct error *err)
{
    return installer_run(build, "upgrade --with-new-pkgs", NULL, NULL, err);
}

/* apt-get fails if it is to remove a package that it does not know. dpkg-query exits with 1 then.
 */
static int list_installed(struct root_build *build, const struct strlist *entries,
                          struct strlist *names, struct error *err)
{
    struct strlist words = { 0 }, lines = { 0 };
    struct buffer output = { 0 };
    const char **argv;
    int status;

    strlist_split(&words, "dpkg-query --show --showformat=${db:Status-Status}=${binary:Package}\\n",
                  " ");
    FOR_EACH (entry, entries)
        strlist_add_owned(&words, xstrndup(*entry, strcspn(*entry, "=")));
    argv = subprocess_argv(&words);
    status = contain_run(&build->where,
                         &(struct subprocess_options){ .argv = argv, .seconds = QUERY_SECONDS },
                         &output, err);
    if (status > 1)
        status = error_set(err, ERR_SYSTEM, "dpkg-query exited with code %d: %s", status,
                           pool_take(&build->pool, subprocess_last_line(&output)));
    strlist_split(&lines, buffer_text(&output), "\n");
    FOR_EACH (line, &lines)
        if (text_starts_with(*line, "installed="))
            strlist_add(names, strchr(*line, '=') + 1);
    strlist_free(&lines);
    buffer_free(&output);
    free(argv);
    strlist_free(&words);
    return status < 0 ? -1 : 0;
}

static int apply(struct root_build *build, const struct pkg_request *request, bool is_minimal,
                 struct error *err)
{
    const char *verb = request->removes ? "remove"
                       : is_minimal     ? "install --no-install-recommends"
                                        : "install --allow-downgrades";
    struct strlist names = { 0 };
    int result = request->removes ? list_installed(build, &request->entries, &names, err) : 0;

    /* apt writes a group, which it calls a task, as "NAME^". */
    for (size_t i = 0; !request->removes && i < request->entries.count; i++) {
        const char *entry = request->entries.items[i];

        strlist_addf(&names, "%s%s", entry + (*entry == '@'), *entry == '@' ? "^" : "");
    }
    if (result == 0 && names.count)
        result = installer_run(build, verb, &names, &request->environment, err);
    strlist_free(&names);
    return result;
}

const struct installer installer_apt = {
    .check = check,
    .start = start,
    .upgrade = upgrade,
    .apply = apply,
};
