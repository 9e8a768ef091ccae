#include "postscripts/network/order.h"

#include <string.h>

#include "common/nic/column.h"
#include "common/text.h"

enum { WAIT_AT_BOOT = 120, WAIT_OTHERWISE = 10, MOST_NETWORKS = 100000 };

/* The value of "--name=VALUE" or "--name VALUE", "" if it lacks one, or NULL for another word. */
static const char *value_of(const struct strlist *words, size_t *at, const char *name)
{
    const char *word = words->items[*at];
    size_t length = strlen(name);

    if (strncmp(word, name, length) != 0 || (word[length] && word[length] != '='))
        return NULL;
    if (word[length])
        return word + length + 1;
    return *at + 1 < words->count ? words->items[++*at] : "";
}

static bool read_flag(struct order *order, struct run *run, const char *word)
{
    const struct {
        const char *word;
        unsigned scope;
        bool *flag;
    } flags[] = {
        { "-s", SCOPE_ETHERNET, &order->install_nic },
        { "-r", SCOPE_ETHERNET | SCOPE_INFINIBAND, &order->remove_undefined },
        { "--restart-driver", SCOPE_INFINIBAND, &order->restart_driver },
        { "--disrupt", ~0U, &run->may_disrupt },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
        if (text_equal(word, flags[i].word) && (order->scope & flags[i].scope)) {
            *flags[i].flag = true;
            return true;
        }
    }
    return false;
}

static int read_arguments(struct order *order, struct run *run, struct error *err)
{
    const struct strlist *words = run->words;
    unsigned long number;

    for (size_t at = 1; at < words->count; at++) {
        const char *word = words->items[at];
        const char *wait = value_of(words, &at, "--wait");
        const char *ports = wait ? NULL : value_of(words, &at, "--ibaports");

        if (wait) {
            if (!text_to_number(wait, 0, 86400, &number))
                return error_set(err, ERR_USAGE, "--wait takes 0 to 86400 seconds, not '%s'", wait);
            order->wait = (unsigned)number;
        } else if (ports) { /* the adapters tell how many they have */
            if (!text_to_number(ports, 1, 254, &number))
                return error_set(err, ERR_USAGE, "--ibaports takes a number of ports, not '%s'",
                                 ports);
        } else if (text_equal(word, "--dry-run") || text_equal(word, "--check") ||
                   text_equal(word, "--json")) {
            return error_set(err, ERR_USAGE, "%s is for the whole run; give it to updatenode",
                             word);
        } else if (!read_flag(order, run, word)) {
            return error_set(err, ERR_USAGE, "unknown argument '%s'; see %s(8)", word,
                             words->items[0]);
        }
    }
    return 0;
}

/* Leaves the address unknown if the text is not one. */
static void read_address(const char *text, struct address *address)
{
    struct error not_an_address;

    if (!text || address_parse(text, address, &not_an_address) < 0)
        *address = (struct address){ 0 };
}

/* "CLIENT PORT SERVER PORT" is the path in use, whatever the definitions say. */
static void read_path(struct order *order, const struct run *run)
{
    const char *connection = getenv("SSH_CONNECTION");
    struct strlist words = { 0 };

    read_address(run_variable(run, "IPADDR"), &order->ip);
    strlist_split(&words, connection, " ");
    if (words.count == 4) {
        read_address(words.items[0], &order->master);
        read_address(words.items[2], &order->here);
    }
    if (!order->master.version)
        read_address(run_variable(run, "MASTER_IP"), &order->master);
    if (!order->master.version)
        read_address(run_variable(run, "MASTER"), &order->master);
    if (!order->here.version)
        order->here = order->ip;
    strlist_free(&words);
}

/* "netname=x||net=10.0.0.0||...". The first of a name counts: a later one is in the comments. */
static void read_network(struct order *order, const struct run *run, const char *line)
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
        networks_add(&order->networks, pairs_get(&columns, "netname"), pairs_get(&columns, "net"),
                     pairs_get(&columns, "mask"), pairs_get(&columns, "mtu"));
        gateway = pairs_get(&columns, "gateway");
        read_address(text_equal(gateway, "<xcatmaster>") ? run_variable(run, "MASTER_IP") : gateway,
                     &order->networks.items[order->networks.count - 1].gateway);
    }
    pairs_free(&columns);
}

/* Every NETWORKS_LINEn that is there; NETWORKS_LINES would only repeat their number. */
static void read_networks(struct order *order, const struct run *run)
{
    static const char prefix[] = "NETWORKS_LINE";
    unsigned long number;

    FOR_EACH (variable, &run->job->variables)
        if (text_starts_with(variable->name, prefix) &&
            text_to_number(variable->name + strlen(prefix), 0, MOST_NETWORKS, &number))
            read_network(order, run, variable->value);
}

static char *copy_of(const struct run *run, const char *name)
{
    const char *value = run_variable(run, name);

    return xstrdup(value ? value : "");
}

/* xCAT's confignics names configib's NICs in NIC_IBNICS, and that alone makes them InfiniBand. */
static int read_named_rails(struct order *order, const struct run *run, struct error *err)
{
    struct nic_column types;

    strlist_split(&order->only, run_variable(run, "NIC_IBNICS"), ", ");
    if (nic_column_parse(order->types, &types, err) < 0)
        return error_prefix(err, "NICTYPES");
    FOR_EACH (name, &order->only) {
        if (!nic_name_is_valid(*name)) {
            nic_column_free(&types);
            return error_set(err, ERR_INPUT, "NIC_IBNICS: '%s' is not a NIC's name", *name);
        }
        if (!nic_column_get(&types, *name))
            nic_column_set(&types, *name, "infiniband");
    }
    free(order->types);
    order->types = nic_column_format(&types);
    nic_column_free(&types);
    return 0;
}

static int read_nics(struct order *order, const struct run *run, struct error *err)
{
    /* Taken for "no NICs", it would remove every address that Railyard has set. */
    if (!run_variable(run, "NICIPS"))
        return error_set(
            err, ERR_USAGE,
            "NICIPS is not set; run this through updatenode, or with xCAT's variables");
    order->ips = copy_of(run, "NICIPS");
    order->types = copy_of(run, "NICTYPES");
    order->networks_of_nics = copy_of(run, "NICNETWORKS");
    order->extraparams = copy_of(run, "NICEXTRAPARAMS");
    order->devices = copy_of(run, "NICDEVICES");
    order->customscripts = copy_of(run, "NICCUSTOMSCRIPTS");
    FOR_EACH (conflict, &run->job->conflicts)
        pairs_set(&order->conflicts, conflict->name, conflict->value);
    read_networks(order, run);
    return order->scope == SCOPE_INFINIBAND ? read_named_rails(order, run, err) : 0;
}

int order_read(struct order *order, struct run *run, unsigned scope, struct error *err)
{
    *order = (struct order){ .scope = scope,
                             .wait = run_is_at_boot(run) ? WAIT_AT_BOOT : WAIT_OTHERWISE };
    read_path(order, run);
    return read_arguments(order, run, err) < 0 ? -1 : read_nics(order, run, err);
}

void order_free(struct order *order)
{
    FOR_EACH (route, &order->routes) {
        free(route->name);
        free(route->nic);
        free(route->fault);
    }
    free(order->routes.items);
    free(order->ips);
    free(order->types);
    free(order->networks_of_nics);
    free(order->extraparams);
    free(order->devices);
    free(order->customscripts);
    strlist_free(&order->only);
    networks_free(&order->networks);
    pairs_free(&order->conflicts);
    *order = (struct order){ 0 };
}
