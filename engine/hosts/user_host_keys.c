#include "engine/hosts/user_host_keys.h"

#include <netdb.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base64.h"
#include "common/text.h"
#include "db/cluster/cluster.h"
#include "db/input/host.h"
#include "engine/hosts/known_hosts_edit.h"
#include "engine/hosts/user_known_hosts.h"
#include "engine/resolve/routable_address.h"

enum { USUAL_PORT = 22 };

struct name_finder {
    struct db *db;
    struct networks networks;
    struct hosts_index *hosts;
};

static char *choose_path(const struct settings *settings, struct strlist *notes)
{
    char *path = xasprintf("%s/.ssh/known_hosts", settings_home_dir());
    const char *why = NULL;
    struct stat found;

    if (!*settings_home_dir())
        why = "you have no home directory";
    else if (settings_xcat_is_active(settings))
        why = "xCAT is installed and writes it, and take_over is not set in railyard.conf";
    else if (stat(path, &found) == 0 && !S_ISREG(found.st_mode))
        why = "it is not a regular file";
    if (!why)
        return path;
    strlist_addf(notes, "~/.ssh/known_hosts is left as it is, because %s", why);
    free(path);
    return NULL;
}

/* Anything but a host name could be a pattern, or end the field. */
static void add_name(struct strlist *names, const char *name, const char *domain)
{
    char *text =
        text_lower(domain ? xasprintf("%s.%s", name, domain + strspn(domain, ".")) : xstrdup(name));
    struct error not_a_name;

    if (host_name_validate(text, &not_a_name) == 0)
        strlist_add_once(names, text);
    free(text);
}

static const char *domain_at(const struct name_finder *finder, const struct address *address)
{
    const struct network *network =
        address->version ? networks_containing(&finder->networks, address) : NULL;
    const struct row *row =
        network ? db_enabled_row(finder->db, type_table(TYPE_NETWORK), network->name) : NULL;

    return row && row_cell(row, "domain") ? row_cell(row, "domain")
                                          : site_value(finder->db, "domain");
}

static void find_names(const struct name_finder *finder, const char *name,
                       const struct target *target, struct ssh_names *names)
{
    struct strlist aliases = { 0 };
    struct address address = { 0 };
    struct error malformed;
    struct object node;
    const char *domain;

    if (!target->address)
        address = routable_address(finder->hosts, name);
    else if (address_parse(target->address, &address, &malformed) < 0)
        address = (struct address){ 0 };
    domain = domain_at(finder, &address);
    add_name(&names->written, name, NULL);
    if (!strchr(name, '.'))
        add_name(&names->written, name, domain);
    if (address.version && !target->shares_address)
        strlist_add(&names->written, address_text(&address).text);
    add_name(&names->others, name, site_value(finder->db, "domain"));
    object_open(&node, finder->db, TYPE_NODE, name);
    strlist_split(&aliases, object_text(&node, attribute_named(TYPE_NODE, "hostnames"), NULL),
                  "," TEXT_BLANKS);
    object_close(&node);
    FOR_EACH (alias, &aliases) {
        if (object_exists(finder->db, TYPE_NODE, *alias)) /* The name is another node's. */
            continue;
        add_name(&names->others, *alias, NULL);
        add_name(&names->others, *alias, domain);
    }
    strlist_free(&aliases);
}

int user_host_keys_open(struct user_host_keys *user, const struct settings *settings, struct db *db,
                        const struct targets *targets, struct strlist *notes, struct error *err)
{
    struct name_finder finder = { db, .hosts = hosts_index_create(_PATH_HOSTS) };
    int result = cluster_networks(db, &finder.networks, err);

    *user = (struct user_host_keys){ settings, targets, choose_path(settings, notes),
                                     xcalloc(targets->nodes.count, sizeof(*user->names)) };
    for (size_t i = 0; result == 0 && user->path && i < targets->nodes.count; i++)
        find_names(&finder, targets->nodes.items[i], &targets->items[i], &user->names[i]);
    networks_free(&finder.networks);
    hosts_index_free(finder.hosts);
    return result < 0 ? -1 : db_status(db, err);
}

void user_host_keys_close(struct user_host_keys *user)
{
    for (size_t i = 0; user->names && i < user->targets->nodes.count; i++) {
        strlist_free(&user->names[i].written);
        strlist_free(&user->names[i].others);
    }
    free(user->names);
    free(user->path);
    *user = (struct user_host_keys){ 0 };
}

static char *at_port(const char *name, int port)
{
    return port == USUAL_PORT ? xstrdup(name) : xasprintf("[%s]:%d", name, port);
}

static void add_at_port(struct strlist *hosts, const struct strlist *names, int port)
{
    FOR_EACH (name, names)
        strlist_add_owned(hosts, at_port(*name, port));
}

static int port_of(const struct user_host_keys *user, size_t node)
{
    int port = user->targets->items[node].ssh_port;

    return port ? port : user->settings->ssh.port;
}

/* Appends the hosts of the node's lines. ssh looks for a HostKeyAlias without the port. */
static void list_hosts(const struct user_host_keys *user, size_t node, struct strlist *hosts)
{
    const struct target *target = &user->targets->items[node];

    add_at_port(hosts, &user->names[node].written, port_of(user, node));
    if (target->host_key_alias)
        strlist_add(hosts, target->host_key_alias);
    else if (target->ssh_host_name)
        strlist_add_owned(hosts, at_port(target->ssh_host_name, port_of(user, node)));
}

/* At another port, both ssh and Railyard also consult the entries for the usual one. Those of a
 * HostName stay, since that may be another machine, which forwards the port. */
static void drop_node(struct known_hosts_change *change, const struct user_host_keys *user,
                      size_t node)
{
    add_at_port(&change->hosts, &user->names[node].written, USUAL_PORT);
    add_at_port(&change->hosts, &user->names[node].others, USUAL_PORT);
    add_at_port(&change->hosts, &user->names[node].others, port_of(user, node));
    list_hosts(user, node, &change->hosts);
}

static void add_node(struct known_hosts_change *change, const struct user_host_keys *user,
                     size_t node, const struct strlist *keys)
{
    struct strlist hosts = { 0 };
    char *field;

    list_hosts(user, node, &hosts);
    strlist_drop_repeats(&hosts);
    field = strlist_join(&hosts, ",");
    for (size_t i = 0; hosts.count && i < keys->count; i++)
        strlist_addf(&change->lines, "%s %s", field, keys->items[i]);
    free(field);
    strlist_free(&hosts);
}

static int apply_and_free(const char *path, struct known_hosts_change *change, struct error *err)
{
    int result;

    strlist_sort_unique(&change->hosts);
    strlist_sort_unique(&change->lines);
    result = user_known_hosts_edit(path, change, err);
    strlist_free(&change->hosts);
    strlist_free(&change->lines);
    return result;
}

int user_host_keys_set(const struct user_host_keys *user, const struct strlist *keys,
                       struct error *err)
{
    struct known_hosts_change change = { 0 };

    if (!user->path)
        return 0;
    for (size_t i = 0; i < user->targets->nodes.count; i++) {
        drop_node(&change, user, i);
        add_node(&change, user, i, keys);
    }
    return apply_and_free(user->path, &change, err);
}

static void add_if_proof(const struct trust *trust, const struct diskless_keys *diskless,
                         struct ssh_buf key, struct strlist *keys)
{
    char *text = known_hosts_edit_may_record(trust, key) ? ssh_buf_key_text(key) : NULL;

    /* The key's type comes from its own bytes, and becomes a field of the line. */
    if (text && ssh_buf_key_type(key).length &&
        strspn(text, TEXT_LETTERS TEXT_DIGITS "-@.") == ssh_buf_key_type(key).length &&
        !strlist_has(&diskless->revoked, text))
        strlist_add_once(keys, text);
    free(text);
}

/* A diskless node is proven only by the keys that it was given, not by one that it showed before.
 */
static void find_proven(const struct trust *trust, const struct targets *targets, size_t node,
                        struct strlist *keys)
{
    const struct diskless_keys *diskless = &targets->items[node].diskless;
    struct known_host_keys known = { 0 };

    if (!diskless->is_diskless)
        known_hosts_edit_find(trust, targets, node, &known);
    FOR_EACH (each, &known)
        add_if_proof(trust, diskless, ssh_buf_of(&(*each)->key), keys);
    FOR_EACH (given, &diskless->given) {
        const char *digits = strchr(*given, ' ');
        struct buffer key = { 0 };

        if (digits && base64_decode(digits + 1, &key))
            add_if_proof(trust, diskless, ssh_buf_of(&key), keys);
        buffer_free(&key);
    }
    free(known.items);
}

int user_host_keys_set_proven(const struct user_host_keys *user, bool replaces,
                              struct strlist *notes, struct error *err)
{
    struct known_hosts_change change = { 0 };
    struct strlist without_key = { 0 };
    struct trust *trust;

    if (!user->path)
        return 0;
    trust = trust_load(user->settings, settings_home_dir(), err);
    if (!trust)
        return -1;
    for (size_t i = 0; i < user->targets->nodes.count; i++) {
        struct strlist keys = { 0 };

        find_proven(trust, user->targets, i, &keys);
        if (!keys.count)
            strlist_add(&without_key, user->targets->nodes.items[i]);
        else if (replaces)
            drop_node(&change, user, i);
        add_node(&change, user, i, &keys);
        strlist_free(&keys);
    }
    trust_free(trust);
    if (replaces && without_key.count) {
        char *range = noderange_fold(&without_key);

        strlist_addf(notes, "%s: no key of the node's own is known, so none is written to %s",
                     range, user->path);
        free(range);
    }
    strlist_free(&without_key);
    return apply_and_free(user->path, &change, err);
}
