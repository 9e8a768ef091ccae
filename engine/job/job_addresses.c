#include "engine/job/job_addresses.h"

#include <netinet/in.h>

#include "common/text.h"
#include "engine/resolve/address_cache.h"
#include "engine/resolve/name_lookups.h"
#include "engine/resolve/routable_address.h"

/* Returns the address that the text is or names, or one of version 0. If a lookup has given it, and
 * "found" is not NULL, *found is set to the whole result. */
static struct address address_of(const struct job_addresses *addresses, struct task_names *names,
                                 const char *text, const struct lookup_result **found)
{
    const struct name_answer *answer;
    struct address address;
    struct error a_name;

    if (address_parse(text, &address, &a_name) == 0)
        return address;
    if (addresses->cache)
        return address_cache_get(addresses->cache, text);
    if (!*text || !names->lookups)
        return (struct address){ 0 };
    answer = name_lookups_ask(names->lookups, text);
    if (!answer->is_final)
        names->awaited = answer;
    else if (found)
        *found = &answer->result;
    return routable_address_among(&answer->result);
}

/* Returns this host's address in the node's subnet, or one of version 0. Among several, site.master
 * is preferred, since it may be the one that moves with a failover. */
static struct address address_facing(const struct job_addresses *addresses,
                                     const struct address *node, const struct address *preferred)
{
    struct address facing = { 0 };

    FOR_EACH (own, &addresses->own)
        if (own->subnet.address.bytes[0] != IN_LOOPBACKNET && subnet_contains(&own->subnet, node) &&
            (!facing.version || address_equal(&own->subnet.address, preferred)))
            facing = own->subnet.address;
    return facing;
}

static const char *value_or(const struct pairs *variables, const char *name, const char *otherwise)
{
    const char *value = pairs_get(variables, name);

    return text_is_set(value) ? value : otherwise;
}

static void set_if_empty(struct pairs *variables, const char *name, const char *value)
{
    if (!value_or(variables, name, NULL))
        pairs_set(variables, name, value);
}

/* Returns the MASTER of a node without xcatmaster. The caller frees it. */
static char *default_master(const struct job_addresses *addresses, struct task_names *names,
                            const char *site_master, const struct address *node)
{
    struct address preferred = address_of(addresses, names, site_master, NULL);
    struct address facing = address_facing(addresses, node, &preferred);

    return xstrdup(facing.version ? address_text(&facing).text : site_master);
}

void job_addresses_complete(const struct job_addresses *addresses, struct task_names *names,
                            struct pairs *variables)
{
    const char *ip = value_or(variables, "IPADDR", NULL),
               *named = value_or(variables, "MASTER", NULL);
    struct address node =
        ip ? address_of(addresses, names, ip, NULL)
           : address_of(addresses, names, value_or(variables, "NODE", ""), &names->own);
    char *master =
        named ? xstrdup(named)
              : default_master(addresses, names, value_or(variables, "SITEMASTER", ""), &node);
    struct address master_address = address_of(addresses, names, master, NULL);
    char *server = xasprintf("%s:%s", master, value_or(variables, "XCATDPORT", "3001"));

    set_if_empty(variables, "IPADDR", node.version ? address_text(&node).text : "");
    pairs_set(variables, "MASTER", master);
    pairs_set(variables, "MASTER_IP",
              master_address.version ? address_text(&master_address).text : "");
    pairs_set(variables, "XCATSERVER", *master ? server : "");
    set_if_empty(variables, "NFSSERVER", master);
    set_if_empty(variables, "MONMASTER", master);
    free(server);
    free(master);
}
