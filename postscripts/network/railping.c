/* railping - the built-in that pings other nodes through a NIC, for ppping. It changes nothing.
 *
 * Each operand is NIC,ADDRESS,PEER... and gives one subject, which is named after the address. Its
 * facts have either "fault" and "failure", or "mtu" and one character of "replies" for each peer.
 */
#include "common/wire/railping.h"
#include "common/text.h"
#include "postscripts/network/context/net_context.h"
#include "postscripts/network/kernel/arp_probe.h"
#include "postscripts/network/kernel/echo.h"
#include "postscripts/network/verify/diagnose.h"
#include "postscripts/system/sysfs.h"
#include <string.h>

static int prepare(struct script_ctx *ctx, void **state, struct error *err)
{
    struct net_context *net_ctx;
    int result = net_context_create(
        &net_ctx, ctx, (struct net_scope){ SCOPE_INFINIBAND | SCOPE_ETHERNET, OPERANDS_NONE }, err);

    *state = net_ctx;
    return result;
}

static int check_address(const struct net_state *net, const struct link *link,
                         const struct address *source, struct error *err)
{
    const struct net_object *own = NULL;
    char *holder = NULL;

    FOR_EACH (object, &net->objects)
        if (object->kind == NET_OBJECT_ADDRESS && ifname_equal(object->link, link->name) &&
            address_equal(&object->subnet.address, source))
            own = object;
    if (!own)
        return error_named(err, ERR_NOT_FOUND, FAIL_DRIFT,
                           "it does not have its address; run confignetwork");
    if (source->version == 4 && arp_find_other_holder(net, link, source, &holder, err) < 0)
        return -1;
    if (!holder && !own->duplicate)
        return 0;
    (void)error_named(err, ERR_REFUSED, FAIL_ADDRESS_IN_USE, "duplicate address: %s also has %s",
                      holder ? holder : "another host", address_text(source).text);
    free(holder);
    return -1;
}

/* Returns the NIC's link if it is fit to send from the address. */
static const struct link *find_link(const struct net_context *net_ctx, const char *nic,
                                    const struct address *source, struct error *err)
{
    const struct nic_binding *binding = bindings_named(&net_ctx->desired.bindings, nic);
    const struct link *link = net_link(&net_ctx->net, binding ? binding->device : ifname_of(nic));
    enum failure failure = FAIL_NO_LINK;
    char *cause;

    if (!link) {
        (void)error_named(err, ERR_NOT_FOUND, FAIL_NIC_MISSING, "the node has no such interface");
        return NULL;
    }
    if (link->carrier)
        return check_address(&net_ctx->net, link, source, err) < 0 ? NULL : link;
    cause = cause_of_no_link(link, &net_ctx->net, &net_ctx->ports, &failure);
    (void)error_named(err, ERR_REFUSED, failure, "%s", cause ? cause : "it is down");
    free(cause);
    return NULL;
}

/* "addresses" has the source, and then the peers. */
static void ping_from(const struct net_context *net_ctx, struct script_ctx *ctx, const char *nic,
                      const struct address *addresses, size_t peers)
{
    static const char marks[] = {
        [ECHO_LOST] = REPLY_NONE, [ECHO_SMALL_ONLY] = REPLY_SMALL_ONLY, [ECHO_ANSWERED] = REPLY_FULL
    };
    struct resource *resource = ctx_resource(ctx, address_text(addresses).text);
    enum echo_result *results = xcalloc(peers + 1, sizeof(*results));
    struct buffer replies = { 0 };
    struct error err;
    const struct link *link = find_link(net_ctx, nic, addresses, &err);

    if (!link || echo_peers(link, addresses, addresses + 1, peers, results, &err) < 0) {
        ctx_report_named(ctx, resource->name, MESSAGE_FAILURE, err.failure, "%s: %s", nic,
                         err.text);
        json_put_if_set(resource->facts, "fault", err.text);
        json_put_if_set(resource->facts, "failure", failure_name(err.failure));
    } else {
        for (size_t i = 0; i < peers; i++) {
            buffer_add_char(&replies, marks[results[i]]);
            if (results[i] != ECHO_ANSWERED)
                ctx_report_named(ctx, resource->name, MESSAGE_FAILURE, FAIL_NO_REPLY,
                                 "no reply from %s%s", address_text(&addresses[i + 1]).text,
                                 results[i] == ECHO_LOST ? "" : " at the full MTU");
        }
        json_put(resource->facts, "mtu", json_integer(link->mtu));
        json_put_if_set(resource->facts, "replies", buffer_text(&replies));
        ctx_describe(ctx, resource->name, "%s, MTU %u, peers tried: %zu", nic, link->mtu, peers);
    }
    buffer_free(&replies);
    free(results);
}

static int ping_operand(const struct net_context *net_ctx, struct script_ctx *ctx,
                        const char *operand, struct error *err)
{
    struct strlist words = { 0 };
    struct address *addresses;
    int result = 0;

    strlist_split(&words, operand, ",");
    addresses = xcalloc(words.count + 1, sizeof(*addresses));
    if (words.count < 2 || words.count > MOST_PING_PEERS + 2)
        result = error_set(err, ERR_USAGE, "'%.100s' is not NIC,ADDRESS and up to %d peers",
                           operand, MOST_PING_PEERS);
    for (size_t i = 1; result == 0 && i < words.count; i++) {
        result = address_parse(words.items[i], &addresses[i - 1], err);
        if (result == 0 && addresses[i - 1].version != addresses[0].version)
            result = error_set(err, ERR_USAGE, "'%.100s' mixes IPv4 and IPv6", operand);
    }
    if (result == 0)
        ping_from(net_ctx, ctx, words.items[0], addresses, words.count - 2);
    strlist_free(&words);
    free(addresses);
    return result;
}

/* The table is shared by all NICs. Once it is full, the node cannot answer any new host. */
static int check_room(const struct strlist *operands, int version, struct error *err)
{
    enum { OTHER_NEIGHBOURS = 24 };
    long room = sysfs_number("/proc/sys/net/ipv%d/neigh/default/gc_thresh3", version), peers = 0;

    FOR_EACH (operand, operands) {
        const char *address = strchr(*operand, ',');

        if (!address || (strchr(address, ':') ? 6 : 4) != version)
            continue;
        while ((address = strchr(address + 1, ',')))
            peers++;
    }
    if (room >= 0 && peers && peers + OTHER_NEIGHBOURS > room)
        return error_set(
            err, ERR_LIMIT,
            "%ld peers do not fit the neighbour table; try fewer nodes or NICs, or raise "
            "net.ipv%d.neigh.default.gc_thresh3 from %ld to at least %ld",
            peers, version, room, peers + OTHER_NEIGHBOURS);
    return 0;
}

static int ping_all(struct script_ctx *ctx, void *state, struct error *err)
{
    if (check_room(&ctx->arguments.operands, 4, err) < 0 ||
        check_room(&ctx->arguments.operands, 6, err) < 0 || net_context_observe(state, err) < 0)
        return -1;
    FOR_EACH (operand, &ctx->arguments.operands)
        if (ping_operand(state, ctx, *operand, err) < 0)
            return -1;
    return VERIFY_DONE;
}

static const struct builtin_stage stage = { .verify = ping_all };
static const struct builtin_stage *const stages[] = { &stage, NULL };

const struct postscript postscript_railping = {
    .prepare = prepare,
    .release = net_context_free,
    .stages = stages,
};
