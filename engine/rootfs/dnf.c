/* dnf.c - the installer for the Red Hat family. With a pkgdir it runs this host's dnf, which then
 * sees only the image's repositories. Without one it runs the root's own, with the root's. */
#include <string.h>

#include "common/path_in_root.h"
#include "common/text.h"
#include "engine/rootfs/installer.h"
#include "engine/rootfs/repositories.h"

#define CACHE_SETTING "cachedir=" INSTALL_SCRATCH "/cache"
#define LOG_SETTING "logdir=" INSTALL_SCRATCH

enum { QUERY_SECONDS = 120, FIRST_WITH_SYSIMAGE = 10 };

static int check(const struct recipe *recipe, struct error *err)
{
    if (recipe->has_distribution)
        return root_step_require_program("dnf", err);
    if (!exists_in_root(recipe->root, "/usr/bin/dnf"))
        return error_set(err, ERR_NOT_FOUND,
                         "the root has no dnf of its own; set pkgdir, to use this host's");
    return 0;
}

/* Debian's rpm would keep its database in the home directory, where the root's own rpm does not
 * look. The package "filesystem" owns /proc and /sys, and would fail to change them while they are
 * mounted. rpm takes both settings from HOME. */
static int configure_host_dnf(struct root_build *build, struct error *err)
{
    const char *osvers = build->recipe->distro.osvers, *scratch = build->dir->scratch;
    const unsigned long major = strtoul(osvers + strcspn(osvers, TEXT_DIGITS), NULL, 10);
    struct strlist *words = &build->command;

    build->where.on_host = true;
    build->where.name_lookup = false;
    pairs_set(&build->variables, "HOME", scratch);
    strlist_addf(words, "--installroot=%s", build->dir->content);
    strlist_addf(words, "--releasever=%lu", major);
    strlist_addf(words, "--config=%s/dnf.conf", scratch);
    strlist_addf(words, "--setopt=reposdir=%s/no-repositories", scratch);
    strlist_addf(words, "--setopt=module_platform_id=platform:%s%lu",
                 text_starts_with(osvers, "fedora") ? "f" : "el", major);
    strlist_add(words, "--noplugins");
    /* dnf puts the installation's root in front of these only if they come from a file. */
    if (installer_write(build, "dnf.conf", "[main]\n" CACHE_SETTING "\n" LOG_SETTING "\n", err) < 0)
        return -1;
    return installer_write(
        build, ".rpmmacros",
        pool_printf(&build->pool, "%%_dbpath %s\n%%_netsharedpath /proc:/sys\n",
                    major >= FIRST_WITH_SYSIMAGE ? "/usr/lib/sysimage/rpm" : "/var/lib/rpm"),
        err);
}

/* dnf records its command line in the root, so a login in the URL is passed as a variable. */
static const char *url_without_login(struct root_build *build, size_t index)
{
    const char *url = repositories_url(&build->recipe->sources.items[index], "file", &build->pool);
    const char *host = strstr(url, "://"), *at;

    if (!host)
        return url;
    host += strlen("://");
    at = memrchr(host, '@', strcspn(host, "/"));
    if (!at)
        return url;
    pairs_set(&build->variables, pool_printf(&build->pool, "DNF_VAR_railyard%zulogin", index),
              pool_bytes(&build->pool, host, (size_t)(at - host)));
    return pool_printf(&build->pool, "%.*s$railyard%zulogin%s", (int)(host - url), url, index, at);
}

static int start(struct root_build *build, struct error *err)
{
    struct strlist *words = &build->command;

    strlist_split(
        words, "dnf --setopt=color=never --setopt=strict=1 --setopt=clean_requirements_on_remove=0",
        " ");
    if (!build->options->is_interactive)
        strlist_add(words, "--assumeyes");
    for (size_t i = 0; i < build->recipe->sources.count; i++) {
        strlist_addf(words, "--repofrompath=railyard%zu,%s", i, url_without_login(build, i));
        strlist_addf(words, "--setopt=railyard%zu.gpgcheck=0", i);
        strlist_addf(words, "--setopt=railyard%zu.skip_if_unavailable=0", i);
    }
    if (build->recipe->has_distribution)
        return configure_host_dnf(build, err);
    strlist_split(words, "--setopt=" CACHE_SETTING " --setopt=" LOG_SETTING, " ");
    return 0;
}

static int upgrade(struct root_build *build, struct error *err)
{
    return installer_run(build, "upgrade", NULL, NULL, err);
}

/* "is_minimal" is ignored, because the kernel only recommends the firmware of network adapters. */
static int apply(struct root_build *build, const struct pkg_request *request, bool is_minimal,
                 struct error *err)
{
    (void)is_minimal;
    return installer_run(build, request->removes ? "remove" : "install", &request->entries,
                         &request->environment, err);
}

/* rpm has changed the format of its database between releases. */
static int finish(struct root_build *build, struct error *err)
{
    const char *const argv[] = { "rpm", "--query", "rpm", NULL };
    int status;

    if (!build->where.on_host || !exists_in_root(build->dir->content, "/usr/bin/rpm"))
        return 0;
    status = contain_run(
        &(struct containment){ .root = build->dir->content, .discard_writes = true },
        &(struct subprocess_options){ .argv = argv, .seconds = QUERY_SECONDS }, NULL, err);
    if (status > 0)
        root_step_warn(
            build->observer,
            "the root's rpm cannot read the package database that this host's rpm wrote; to "
            "use dnf in the image, build it on a host of its own major release");
    return status < 0 ? -1 : 0;
}

const struct installer installer_dnf = {
    .check = check,
    .start = start,
    .upgrade = upgrade,
    .apply = apply,
    .finish = finish,
};
