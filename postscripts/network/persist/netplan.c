/* The backend for netplan with systemd-networkd as its renderer.
 *
 * netplan merges the definitions that have the same id, so ours reuses the id that the installer
 * chose. Settings that netplan cannot express go into drop-ins for the files that it generates. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "postscripts/network/persist/netplan_files.h"
#include "postscripts/network/persist/networkd.h"
#include "postscripts/system/process.h"
#include "postscripts/system/textfile.h"

#define GENERATED_PREFIX "10-netplan-"
#define KEPT "/run/railyard-netplan"

/* The netplan id and section of each profile, in the order of the profiles. */
struct naming {
    const struct profiles *profiles;
    struct strlist ids, sections;
};

static const char *id_of(const struct naming *naming, struct ifname name)
{
    const struct profile *profile = profiles_find(naming->profiles, name);

    return profile && naming->ids.count ? naming->ids.items[profile - naming->profiles->items] : "";
}

/* Returns the id from which netplan generated the file that now applies to the link, or NULL. The
 * caller frees it. */
static char *current_id(const struct profile *profile)
{
    char *file = networkd_file_of(profile), *id = NULL;

    if (file && text_starts_with(file, GENERATED_PREFIX) && text_ends_with(file, ".network"))
        id = xstrndup(file + strlen(GENERATED_PREFIX),
                      strlen(file) - strlen(GENERATED_PREFIX ".network"));
    free(file);
    if (id && id[strspn(id, TEXT_LETTERS TEXT_DIGITS "_.-")]) {
        free(id);
        id = NULL;
    }
    return id;
}

static const char *own_section(const struct profile *profile)
{
    const char *section = link_ops(profile->link.kind)->netplan.section;

    return section && profile_is_virtual(profile) ? section : ethernet_ops.netplan.section;
}

static int name_profile(struct naming *naming, const struct profile *profile,
                        struct netplan_files *files, struct error *err)
{
    const char *name = profile->link.name.text, *section;
    char *id = profile_is_virtual(profile) ? NULL : current_id(profile);
    int result;

    if (id && netplan_files_match_many(files, id)) {
        if (profile->foreign) {
            error_set(
                err, ERR_REFUSED,
                "netplan's \"%s\" matches other links besides %s, so nothing can be added to it; "
                "give the link a definition of its own, or use -s",
                id, name);
            free(id);
            return -1;
        }
        free(id);
        id = xasprintf("0-%s", name); /* its file sorts first, so it wins for this link */
    }
    strlist_add(&naming->ids, id ? id : name);
    section = netplan_files_section(files, id ? id : name);
    strlist_add(&naming->sections, section ? section : own_section(profile));
    result = profile->foreign && !profile->link.mtu
                 ? 0
                 : netplan_files_release(files, id ? id : name, profile, err);
    free(id);
    return result;
}

static void add_list(struct buffer *text, const char *key, struct strlist *entries)
{
    if (entries->count)
        buffer_printf(text, "      %s:\n", key);
    FOR_EACH (entry, entries)
        buffer_printf(text, "        - %s\n", *entry);
    strlist_free(entries);
}

static void add_objects(struct buffer *text, const struct profile *profile)
{
    struct strlist lists[NET_OBJECT_KIND_COUNT] = { 0 };

    FOR_EACH (object, &profile->objects) {
        struct address_text subnet = subnet_text(&object->subnet), via = address_text(&object->via);

        if (object->kind == NET_OBJECT_ADDRESS)
            strlist_addf(&lists[object->kind], "\"%s\"", subnet.text);
        else if (object->kind == NET_OBJECT_RULE)
            strlist_addf(&lists[object->kind], "{from: \"%s\", table: %u, priority: %u}",
                         subnet.text, object->table, object->metric);
        else
            strlist_addf(&lists[object->kind], "{to: \"%s\", %s: \"%s\", table: %u, metric: %u}",
                         subnet.text, object->via.version ? "via" : "scope",
                         object->via.version ? via.text : "link", object->table, object->metric);
    }
    add_list(text, "addresses", &lists[NET_OBJECT_ADDRESS]);
    add_list(text, "routes", &lists[NET_OBJECT_ROUTE]);
    add_list(text, "routing-policy", &lists[NET_OBJECT_RULE]);
}

static void add_name_servers(struct buffer *text, const struct backend_input *input)
{
    char *servers = strlist_join(input->name_servers, "\", \"");

    if (input->name_servers->count)
        buffer_printf(text, "      nameservers:\n        addresses: [\"%s\"]\n", servers);
    if (input->name_servers->count && input->domain)
        buffer_printf(text, "        search: [\"%s\"]\n", input->domain);
    free(servers);
}

static void add_definition(struct buffer *text, const struct profile *profile,
                           const struct naming *naming, const struct backend_input *input)
{
    const struct link *link = &profile->link;
    const struct link_ops *ops = link_ops(link->kind);
    struct netplan_ids ids = { id_of(naming, link->parent),
                               id_of(naming, ifname_of(link->bond.primary)) };
    const char *id = id_of(naming, link->name);
    struct strlist members = { 0 };
    size_t bare;

    buffer_printf(text, "    \"%s\": # %s\n", id, link->name.text);
    bare = text->length;
    if (text_starts_with(id, "0-") && text_equal(id + 2, link->name.text))
        buffer_printf(text, "      match: {name: \"%s\"}\n", link->name.text);
    if (link->mtu)
        buffer_printf(text, "      mtu: %u\n", link->mtu);
    FOR_EACH (member, naming->profiles)
        if (ifname_equal(member->link.master, link->name))
            strlist_addf(&members, "\"%s\"", id_of(naming, member->link.name));
    add_list(text, "interfaces", &members);
    if (ops->netplan.add_keys && profile_is_virtual(profile))
        ops->netplan.add_keys(text, link, ids);
    add_objects(text, profile);
    if (profile->holds_ip)
        add_name_servers(text, input);
    if (text->length == bare)
        buffer_add_text(text, "      {}\n");
}

static int ensure_own_file(const struct naming *naming, const struct backend_input *input,
                           struct config_edits *edits, struct error *err)
{
    struct buffer text = { 0 };
    int result;

    buffer_add_text(&text, WRITTEN_BY_RAILYARD "network:\n  version: 2\n");
    for (enum link_kind kind = 0; kind < LINK_KIND_COUNT; kind++) {
        const char *section = link_ops(kind)->netplan.section;

        if (!section || !strlist_has(&naming->sections, section))
            continue;
        buffer_printf(&text, "  %s:\n", section);
        for (size_t at = 0; at < naming->sections.count; at++)
            if (text_equal(naming->sections.items[at], section))
                add_definition(&text, &input->profiles->items[at], naming, input);
    }
    result = edits_ensure_file(edits, NETPLAN_OWN_FILE, input->profiles->count ? text.data : NULL,
                               0600, (struct ifname){ 0 }, err);
    buffer_free(&text);
    return result;
}

static int ensure_additions(const struct profile *profile, const struct naming *naming,
                            struct config_edits *edits, struct error *err)
{
    char *file = xasprintf(GENERATED_PREFIX "%s.network", id_of(naming, profile->link.name));
    struct buffer text = { 0 };
    int result;

    networkd_add_basics(&text, profile);
    result = networkd_ensure_addition(profile, file, buffer_text(&text), edits, err);
    buffer_free(&text);
    free(file);
    return result;
}

/* Lists the files that netplan has generated, without the directories of drop-ins beside them. */
static void list_generated(struct strlist *paths)
{
    textfile_match(NETWORKD_RUN_DIR "/" GENERATED_PREFIX "*.netdev", paths);
    textfile_match(NETWORKD_RUN_DIR "/" GENERATED_PREFIX "*.network", paths);
}

static bool is_in_charge(const struct backend_input *input)
{
    struct strlist generated = { 0 };
    bool in_use;

    (void)input;
    list_generated(&generated);
    in_use = generated.count && process_can_run("netplan") && networkd_runs();
    strlist_free(&generated);
    return in_use;
}

static int plan_edits(const struct backend_input *input, struct config_edits *edits,
                      struct error *err)
{
    struct netplan_files *files = netplan_files_load(err);
    struct naming naming = { input->profiles };
    int result = files ? 0 : -1;

    FOR_EACH (profile, input->profiles)
        if (result == 0)
            result = name_profile(&naming, profile, files, err);
    /* Our file is written first. If the power fails in between, a link then has two definitions
     * rather than none. */
    if (result == 0)
        result = ensure_own_file(&naming, input, edits, err);
    FOR_EACH (profile, input->profiles)
        if (result == 0)
            result = ensure_additions(profile, &naming, edits, err);
    if (result == 0)
        result =
            netplan_files_store(files, edits, err) < 0 ? -1 : networkd_finish(input, edits, err);
    strlist_free(&naming.ids);
    strlist_free(&naming.sections);
    netplan_files_free(files);
    return result;
}

static int keep_file(const char *path, const char *kept, struct error *err)
{
    if ((unlink(kept) < 0 && errno != ENOENT) || link(path, kept) < 0)
        return error_errno(err, "cannot keep %s", path);
    return 0;
}

static int restore_if_same(const char *path, const char *kept, struct error *err)
{
    char *old = NULL, *new = NULL;
    int result = textfile_read(kept, &old, err) < 0 ? -1 : textfile_read(path, &new, err);

    if (result == 0 && old && text_equal(old, new) && rename(kept, path) < 0)
        result = error_errno(err, "cannot put %s back", path);
    if (unlink(kept) < 0 && errno != ENOENT && result == 0)
        result = error_errno(err, "cannot remove %s", kept);
    free(old);
    free(new);
    return result;
}

static int for_each_file(const struct strlist *paths,
                         int (*visit)(const char *, const char *, struct error *),
                         struct error *err)
{
    int result = 0;

    for (size_t i = 0; result == 0 && i < paths->count; i++) {
        char *kept = xasprintf(KEPT "/%s", basename(paths->items[i]));

        result = visit(paths->items[i], kept, err);
        free(kept);
    }
    return result;
}

/* "netplan apply" would take links down, so this runs "netplan generate" and reloads networkd. That
 * rewrites every generated file, which would make networkd reconfigure every link. So the files
 * whose content has not changed are put back, with their old timestamps. */
static int activate(const struct backend_input *input, const struct strlist *links,
                    struct error *err)
{
    static const char *const generate[] = { "netplan", "generate", NULL };
    struct strlist paths = { 0 };
    int result;

    (void)links;
    list_generated(&paths);
    result = file_make_dir(KEPT, 0700, err) < 0 || for_each_file(&paths, keep_file, err) < 0 ||
                     process_check(generate, input->deadline, NULL, err) < 0 ||
                     for_each_file(&paths, restore_if_same, err) < 0
                 ? -1
                 : networkd_reload(input, GENERATED_PREFIX, err);
    strlist_free(&paths);
    return result;
}

const struct net_backend backend_netplan = { "netplan", is_in_charge, plan_edits, activate, true };
