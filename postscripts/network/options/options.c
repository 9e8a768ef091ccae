#include "postscripts/network/options/options.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"

enum { WAIT_AT_BOOT = 120, WAIT_OTHERWISE = 10, MOST_NETWORKS = 100000 };

/* Leaves *address unset if the text is not an address. */
static void read_address(const char *text, struct address *address)
{
    struct error not_an_address;

    if (!text || address_parse(text, address, &not_an_address) < 0)
        *address = (struct address){ 0 };
}

/* Finds the addresses at both ends of the path to the management node. SSH_CONNECTION ("CLIENT PORT
 * SERVER PORT") is preferred to the definitions, because it shows the path that is really in
 * use. */
static void read_path(struct net_options *opts, const struct script_ctx *ctx)
{
    const char *connection = getenv("SSH_CONNECTION");
    struct strlist words = { 0 };

    read_address(ctx_variable(ctx, "IPADDR"), &opts->ip);
    strlist_split(&words, connection, " ");
    if (words.count == 4) {
        read_address(words.items[0], &opts->master);
        read_address(words.items[2], &opts->here);
    }
    read_address(ctx_variable(ctx, "MASTER_IP"), &opts->site_master);
    if (!opts->site_master.version)
        read_address(ctx_variable(ctx, "MASTER"), &opts->site_master);
    if (!opts->master.version)
        opts->master = opts->site_master;
    if (!opts->here.version)
        opts->here = opts->ip;
    strlist_free(&words);
}

/* Reads a row of the networks table: "netname=x||net=10.0.0.0||...". If a key occurs twice the
 * first counts, because a later one is part of the comments column. */
static void read_network(struct net_options *opts, const struct script_ctx *ctx, const char *line)
{
    struct pairs columns = { 0 };
    const char *gateway;

    while (*line) {
        const char *next = strstr(line, "||");
        char *column = xstrndup(line, next ? (size_t)(next - line) : strlen(line));
        char *value = strchr(column, '=');

        if (value)
            *value++ = '\0';
        if (value && !pairs_get(&columns, column))
            pairs_set(&columns, column, value);
        free(column);
        line = next ? next + 2 : "";
    }
    if (!text_equal(pairs_get(&columns, "disable"), "1") &&
        !text_equal_nocase(pairs_get(&columns, "disable"), "yes")) {
        networks_add(&opts->networks, pairs_get(&columns, "netname"), pairs_get(&columns, "net"),
                     pairs_get(&columns, "mask"), pairs_get(&columns, "mtu"));
        gateway = pairs_get(&columns, "gateway");
        read_address(text_equal(gateway, "<xcatmaster>") ? ctx_variable(ctx, "MASTER_IP") : gateway,
                     &opts->networks.items[opts->networks.count - 1].gateway);
    }
    pairs_free(&columns);
}

/* Reads every NETWORKS_LINEn variable. NETWORKS_LINES, which only counts them, is ignored. */
static void read_networks(struct net_options *opts, const struct script_ctx *ctx)
{
    static const char prefix[] = "NETWORKS_LINE";
    unsigned long number;

    FOR_EACH (variable, &ctx->job->variables)
        if (text_starts_with(variable->name, prefix) &&
            text_to_number(variable->name + strlen(prefix), 0, MOST_NETWORKS, &number))
            read_network(opts, ctx, variable->value);
}

static char *copy_of(const struct script_ctx *ctx, const char *name)
{
    const char *value = ctx_variable(ctx, name);

    return xstrdup(value ? value : "");
}

/* xCAT's confignics passes NICs to configib in NIC_IBNICS. A NIC that is named there is InfiniBand
 * even if it has no nictypes. */
static int read_named_rails(struct net_options *opts, const struct script_ctx *ctx,
                            struct error *err)
{
    struct nic_column types;

    strlist_split(&opts->only, ctx_variable(ctx, "NIC_IBNICS"), ", ");
    if (nic_column_parse(opts->types, &types, err) < 0)
        return error_prefix(err, "NICTYPES");
    FOR_EACH (name, &opts->only) {
        if (!nic_name_is_valid(*name)) {
            nic_column_free(&types);
            return error_set(err, ERR_INPUT, "NIC_IBNICS: '%s' is not a NIC's name", *name);
        }
        if (!nic_column_get(&types, *name))
            nic_column_set(&types, *name, "infiniband");
    }
    free(opts->types);
    opts->types = nic_column_format(&types);
    nic_column_free(&types);
    return 0;
}

static int read_nics(struct net_options *opts, const struct script_ctx *ctx, struct error *err)
{
    /* If a missing variable were read as "no NICs", the run would remove every address that
     * Railyard has set. */
    if (!ctx_variable(ctx, "NICIPS") && opts->scope != SCOPE_ROUTES)
        return error_set(
            err, ERR_USAGE,
            "NICIPS is not set; run this through updatenode, or with xCAT's variables");
    opts->ips = copy_of(ctx, "NICIPS");
    opts->types = copy_of(ctx, "NICTYPES");
    opts->networks_of_nics = copy_of(ctx, "NICNETWORKS");
    opts->extraparams = copy_of(ctx, "NICEXTRAPARAMS");
    opts->devices = copy_of(ctx, "NICDEVICES");
    opts->customscripts = copy_of(ctx, "NICCUSTOMSCRIPTS");
    FOR_EACH (conflict, &ctx->job->conflicts)
        pairs_set(&opts->conflicts, conflict->name, conflict->value);
    read_networks(opts, ctx);
    return opts->scope == SCOPE_INFINIBAND ? read_named_rails(opts, ctx, err) : 0;
}

/* Parses a row of the routes table: "NET,MASK,GATEWAY,NIC". */
static int parse_route(struct route_spec *route, const struct script_ctx *ctx, const char *text,
                       struct error *err)
{
    static const struct address nowhere = { 4 }, nowhere6 = { 6 };
    struct strlist fields = { 0 };
    const char *gateway;
    int result;

    strlist_split_fields(&fields, text, ",");
    while (fields.count < 4)
        strlist_add(&fields, "");
    gateway = text_equal(fields.items[2], "<xcatmaster>") ? ctx_variable(ctx, "MASTER_IP")
                                                          : fields.items[2];
    route->nic = *fields.items[3] ? xstrdup(fields.items[3]) : NULL;
    result = subnet_parse(fields.items[0], fields.items[1], &route->to, err);
    if (result == 0 && text_is_set(gateway) && address_parse(gateway, &route->via, err) < 0)
        result = error_prefix(err, "gateway");
    if (text_equal(fields.items[0], "default") && route->via.version)
        route->to.address.version = route->via.version;
    if (address_equal(&route->via, &nowhere) || address_equal(&route->via, &nowhere6))
        route->via = (struct address){ 0 };
    if (result == 0 && route->via.version && route->via.version != route->to.address.version)
        result = error_set(err, ERR_INPUT, "its net and its gateway have different IP versions");
    if (result == 0 && !route->via.version && !route->nic)
        result = error_set(err, ERR_INPUT, "it has neither a gateway nor an ifname");
    strlist_free(&fields);
    return result;
}

static int read_routes(struct net_options *opts, const struct script_ctx *ctx, struct error *err)
{
    const char *only = builtin_option(&ctx->arguments, "only");
    const char *removed = builtin_option(&ctx->arguments, "remove");
    const char *list = only ? only : removed ? removed : ctx_variable(ctx, "NODEROUTENAMES");
    struct strlist names = { 0 };

    if (only && removed)
        return error_set(err, ERR_USAGE, "--only and --remove cannot be used together");
    opts->route_action = only ? ROUTES_ONLY : removed ? ROUTES_REMOVE : ROUTES_ALL;
    /* If a missing variable were read as "no routes", the run would remove every route that
     * Railyard has set. */
    if (!list)
        return error_set(
            err, ERR_USAGE,
            "NODEROUTENAMES is not set; run this through updatenode, or with xCAT's variables");
    strlist_split(&names, list, ",");
    FOR_EACH (name, &names) {
        struct route_spec *route = APPEND(&opts->routes);
        char *variable = xasprintf("ROUTE_%s", *name);
        struct error fault;

        route->name = xasprintf("route %s", *name);
        if (!ctx_variable(ctx, variable))
            route->fault =
                xstrdup("it is not defined; define it with mkdef -t route, or correct routenames");
        else if (parse_route(route, ctx, ctx_variable(ctx, variable), &fault) < 0)
            route->fault = xstrdup(fault.text);
        free(variable);
    }
    strlist_free(&names);
    return 0;
}

/* Reads the name servers and the domain. They are written into a network manager's files, so a
 * value that would not be safe there is skipped. */
static void read_name_service(struct net_options *opts, const struct script_ctx *ctx)
{
    const char *domain = ctx_variable(ctx, "DOMAIN");
    struct strlist servers = { 0 };

    strlist_split(&servers, ctx_variable(ctx, "NAMESERVERS"), ", ");
    FOR_EACH (server, &servers) {
        struct address address = opts->site_master;

        if (!text_equal(*server, "<xcatmaster>"))
            read_address(*server, &address);
        if (address.version)
            strlist_add_once(&opts->name_servers, address_text(&address).text);
    }
    if (text_is_set(domain) && !domain[strspn(domain, TEXT_LETTERS TEXT_DIGITS "_.-")])
        opts->domain = xstrdup(domain);
    strlist_free(&servers);
}

int net_options_read(struct net_options *opts, struct script_ctx *ctx, struct net_scope net_scope,
                     struct error *err)
{
    *opts = (struct net_options){ .scope = net_scope.scope,
                                  .wait = ctx_is_at_boot(ctx) ? WAIT_AT_BOOT : WAIT_OTHERWISE };
    read_path(opts, ctx);
    read_name_service(opts, ctx);
    if (read_nics(opts, ctx, err) < 0 ||
        net_options_read_arguments(opts, ctx, net_scope.operands, err) < 0)
        return -1;
    opts->keeps_ip = opts->install_nic || net_scope.operands == OPERANDS_BOND;
    return net_scope.scope & SCOPE_ROUTES ? read_routes(opts, ctx, err) : 0;
}

void net_options_free(struct net_options *opts)
{
    FOR_EACH (route, &opts->routes) {
        free(route->name);
        free(route->nic);
        free(route->fault);
    }
    free(opts->routes.items);
    free(opts->ips);
    free(opts->types);
    free(opts->networks_of_nics);
    free(opts->extraparams);
    free(opts->devices);
    free(opts->customscripts);
    free(opts->domain);
    strlist_free(&opts->name_servers);
    strlist_free(&opts->commanded);
    strlist_free(&opts->only);
    networks_free(&opts->networks);
    pairs_free(&opts->conflicts);
    *opts = (struct net_options){ 0 };
}
