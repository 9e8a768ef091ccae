/* store.c - saves and loads the nodes' DHCP entries. The functions are declared in model.h.
 *
 * Each node's entries are a JSON array in the database. The host name "" stands for the node's own
 * name, so that the entry stays right when the node is renamed. */
#include <string.h>

#include "common/text.h"
#include "db/store/state.h"
#include "engine/boot/dhcp/model.h"

static bool read_address(const char *text, struct address *address)
{
    struct error malformed;

    return !text || address_parse(text, address, &malformed) == 0;
}

/* Parses and validates one saved entry. It may come from an edited dump, and its strings go into
 * the server's configuration file. */
static bool read_host(json_t *object, const char *node, struct dhcp_host *host)
{
    const char *macs, *name = NULL, *address = NULL, *server = NULL, *netboot = NULL;

    if (json_unpack(object, "{s:s, s?s, s?s, s?s, s?s}", "macs", &macs, "name", &name, "address",
                    &address, "next_server", &server, "netboot", &netboot) < 0)
        return false;
    host->node = xstrdup(node);
    host->name = name ? xstrdup(*name ? name : node) : NULL;
    host->netboot = netboot ? xstrdup(netboot) : NULL;
    strlist_split(&host->macs, macs, ",");
    return host->macs.count && !macs[strspn(macs, TEXT_HEX_DIGITS ":,")] &&
           boot_word_is_plain(node) &&
           (!name || (boot_word_is_plain(host->name) && address && server)) &&
           read_address(address, &host->address) && read_address(server, &host->next_server);
}

void dhcp_hosts_load(struct db *db, struct dhcp_hosts *hosts)
{
    struct strlist nodes = { 0 };

    state_names(db, STATE_DHCP, &nodes);
    FOR_EACH (node, &nodes) {
        json_t *entries = state_get(db, STATE_DHCP, *node);

        for (size_t i = 0; i < json_array_size(entries); i++) {
            if (read_host(json_array_get(entries, i), *node, APPEND(hosts)))
                continue;
            db_warn(db, "%s: its stored DHCP entry is malformed; run makedhcp %s", *node, *node);
            dhcp_host_free(&hosts->items[--hosts->count]);
        }
        json_decref(entries);
    }
    strlist_free(&nodes);
}

static json_t *host_json(const struct dhcp_host *host)
{
    char *macs = strlist_join(&host->macs, ",");
    json_t *object =
        json_pack("{s:s, s:s*, s:s*, s:s*, s:s*}", "macs", macs, "name",
                  text_equal(host->name, host->node) ? "" : host->name, "address",
                  host->address.version ? address_text(&host->address).text : NULL, "next_server",
                  host->next_server.version ? address_text(&host->next_server).text : NULL,
                  "netboot", host->netboot);

    free(macs);
    return object;
}

void dhcp_hosts_nodes(const struct dhcp_hosts *hosts, struct strlist *nodes)
{
    FOR_EACH (host, hosts)
        strlist_add(nodes, host->node);
    strlist_sort_unique(nodes);
}

void dhcp_hosts_store(struct db *db, const struct dhcp_hosts *hosts, const struct strlist *earlier)
{
    struct strlist nodes = { 0 };

    for (size_t i = 0; i < hosts->count;) {
        const char *node = hosts->items[i].node;
        json_t *entries = json_must(json_array());

        for (; i < hosts->count && text_equal(hosts->items[i].node, node); i++)
            json_push(entries, host_json(&hosts->items[i]));
        state_set(db, STATE_DHCP, node, entries);
        json_decref(entries);
    }
    dhcp_hosts_nodes(hosts, &nodes);
    FOR_EACH (node, earlier)
        if (!strlist_sorted_has(&nodes, *node))
            state_set(db, STATE_DHCP, *node, NULL);
    strlist_free(&nodes);
}
