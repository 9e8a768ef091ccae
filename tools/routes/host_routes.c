#include "tools/routes/host_routes.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <utmpx.h>

#include "common/subprocess.h"
#include "common/text.h"
#include "db/cluster/cluster.h"
#include "engine/agent_binaries.h"
#include "engine/probe/probe.h"
#include "engine/resolve/routable_address.h"

enum { SETROUTE_SECONDS = 300 };

struct subnets {
    struct subnet *items;
    size_t count;
};

struct route_change {
    const struct command *command;
    const char *program;
    struct pairs variables;
    struct subnets attached; /* This host has an address in each. */
    const char *name;
    const struct subnet *destination;
    bool removes;
};

enum setroute_run { RUN_CHECK, RUN_DRY, RUN_TRIAL, RUN_FOR_GOOD };

/* Returns the exit status of setroute, or -1. A check prints nothing. */
static int setroute(const struct route_change *change, bool removes, enum setroute_run run,
                    struct error *err)
{
    struct subprocess_options options = { .variables = &change->variables,
                                          .output.kind = run == RUN_CHECK ? SUBPROCESS_NULL
                                                                          : SUBPROCESS_INHERIT,
                                          .seconds = SETROUTE_SECONDS,
                                          .own_group = true };
    const char *argv[8] = { change->program, "setroute", removes ? "--remove" : "--only",
                            change->name, "add" };
    size_t count = 5;

    if (run == RUN_CHECK || run == RUN_DRY)
        argv[count++] = run == RUN_CHECK ? "--check" : "--dry-run";
    if (run == RUN_CHECK || run == RUN_TRIAL)
        argv[count] = "--no-persist";
    options.argv = argv;
    fflush(stdout); /* main() checks for write errors */
    return subprocess_run(&options, NULL, err);
}

static int setroute_or_fail(const struct route_change *change, bool removes, enum setroute_run run,
                            struct error *err)
{
    int status = setroute(change, removes, run, err);

    return status > 0 ? error_set(err, ERR_SYSTEM, "setroute has failed") : status;
}

static int read_attached(struct subnets *attached, struct error *err)
{
    struct ifaddrs *list;

    if (getifaddrs(&list) < 0)
        return error_errno(err, "cannot list the addresses of this host");
    for (const struct ifaddrs *each = list; each; each = each->ifa_next) {
        struct subnet subnet = { 0 };
        struct address mask;

        if (!each->ifa_addr || !each->ifa_netmask || each->ifa_flags & IFF_LOOPBACK ||
            (each->ifa_addr->sa_family != AF_INET && each->ifa_addr->sa_family != AF_INET6))
            continue;
        subnet.address = address_from_socket(each->ifa_addr, NULL);
        mask = address_from_socket(each->ifa_netmask, NULL);
        for (size_t i = 0; i < address_size(&mask); i++)
            subnet.prefix += (unsigned char)__builtin_popcount(mask.bytes[i]);
        *APPEND(attached) = subnet;
    }
    freeifaddrs(list);
    return 0;
}

/* True if the route decides, or would decide, how packets reach the address. */
static bool concerns(const struct route_change *change, const struct address *address)
{
    FOR_EACH (subnet, &change->attached)
        if (subnet->prefix > change->destination->prefix && subnet_contains(subnet, address))
            return false;
    return address->version && subnet_contains(change->destination, address);
}

/* Finds a host from which someone is logged in, and which the route concerns. sudo and tmux hide
 * SSH_CONNECTION, so the login records are read too. */
static bool concerns_a_login(const struct route_change *change, struct address *peer)
{
    struct strlist words = { 0 };
    struct error no_address;
    bool found;

    strlist_split(&words, getenv("SSH_CONNECTION"), " ");
    found = words.count && address_parse(words.items[0], peer, &no_address) == 0 &&
            concerns(change, peer);
    strlist_free(&words);
    setutxent();
    for (const struct utmpx *login; !found && (login = getutxent());) {
        *peer = (struct address){
            .version = login->ut_addr_v6[1] || login->ut_addr_v6[2] || login->ut_addr_v6[3] ? 6 : 4
        };
        memcpy(peer->bytes, login->ut_addr_v6, sizeof(login->ut_addr_v6));
        found = login->ut_type == USER_PROCESS && login->ut_addr_v6[0] && concerns(change, peer);
    }
    endutxent();
    return found;
}

static int refuse_unsafe(const struct route_change *change, struct error *err)
{
    struct address peer;

    if (change->removes && !change->destination->prefix)
        return error_set(err, ERR_REFUSED,
                         "removing a default route could cut this host off; do it by hand");
    FOR_EACH (subnet, &change->attached)
        if (!change->removes && subnet->prefix <= change->destination->prefix &&
            subnet_overlaps(subnet, change->destination))
            return error_set(err, ERR_REFUSED,
                             "it would divert a part of the network to which %s attaches this "
                             "host; add it by hand",
                             subnet_text(subnet).text);
    if (concerns_a_login(change, &peer))
        return error_set(err, ERR_REFUSED,
                         "it could cut off the login from %s; change it from the console, with "
                         "that login closed",
                         address_text(&peer).text);
    return 0;
}

/* Lists the nodes that the route concerns, sorted. */
static int list_nodes(const struct route_change *change, struct strlist *concerned,
                      struct error *err)
{
    struct db *db = db_open(change->command->settings->state_dir, DB_READ, err);
    struct strlist nodes = { 0 };
    struct hosts_index *index;
    int result;

    if (!db)
        return -1;
    index = hosts_index_create("/etc/hosts");
    object_names(db, TYPE_NODE, &nodes);
    FOR_EACH (name, &nodes) {
        struct address address;
        struct error by_name;
        struct object node;
        const char *ip;

        object_open(&node, db, TYPE_NODE, *name);
        if (node_value(&node, "ip", &ip, &by_name) < 0 || !ip ||
            address_parse(ip, &address, &by_name) < 0)
            address = routable_address(index, *name);
        if (concerns(change, &address))
            strlist_add(concerned, *name);
        object_close(&node);
    }
    result = db_status(db, err);
    db_close(db);
    hosts_index_free(index);
    strlist_free(&nodes);
    return result;
}

/* Keeps the nodes of the sorted list that answer, or those that do not. */
static int keep_by_answer(const struct settings *settings, struct strlist *nodes, bool answers,
                          struct error *err)
{
    struct strlist kept = { 0 }, warnings = { 0 };
    struct probe_result *results;
    struct targets targets;
    int result;

    if (!nodes->count)
        return 0;
    result = targets_load(&targets, settings->state_dir,
                          &(struct node_selector){ .among = nodes, .excluded_too = true }, err);
    results = xcalloc(targets.nodes.count, sizeof(*results));
    if (result == 0)
        result = probe_nodes(settings, &targets, &settings->ssh.port, 1, results, &warnings, err);
    for (size_t i = 0; i < targets.nodes.count; i++) {
        if (results[i].answers == answers)
            strlist_add(&kept, targets.nodes.items[i]);
        free(results[i].fault);
    }
    strlist_free(nodes);
    *nodes = kept;
    free(results);
    targets_free(&targets);
    strlist_free(&warnings);
    return result;
}

/* Makes the change in the kernel only, and takes it back unless all of "nodes" still answer. */
static int try_change(const struct route_change *change, struct strlist *nodes, struct error *err)
{
    struct error undo;
    char *range;

    if (setroute_or_fail(change, change->removes, RUN_TRIAL, err) < 0) {
        /* A failed addition has added nothing, but a failed removal may have removed a part. */
        if (!change->removes)
            return -1;
    } else if (keep_by_answer(change->command->settings, nodes, false, err) == 0) {
        if (!nodes->count)
            return 0;
        range = noderange_fold(nodes);
        error_set(err, ERR_REFUSED, "%s answered before the change, but not after it", range);
        free(range);
    }
    return setroute_or_fail(change, !change->removes, RUN_TRIAL, &undo) < 0
               ? error_prefix(err, "the change could not be taken back (%s)", undo.text)
               : error_prefix(err, "the change was taken back");
}

/* Ctrl-C must not end the command between a change and taking it back, so it is put off. */
static int try_uninterrupted(const struct route_change *change, struct strlist *nodes,
                             struct error *err)
{
    sigset_t stops, before;
    int result;

    if (sigemptyset(&stops) < 0 || sigaddset(&stops, SIGINT) < 0 ||
        sigaddset(&stops, SIGQUIT) < 0 || sigaddset(&stops, SIGTERM) < 0 ||
        sigaddset(&stops, SIGTSTP) < 0 || sigprocmask(SIG_BLOCK, &stops, &before) < 0)
        return error_errno(err, "cannot block signals");
    result = try_change(change, nodes, err);
    if (sigprocmask(SIG_SETMASK, &before, NULL) < 0 && result == 0)
        result = error_errno(err, "cannot unblock signals");
    return result;
}

static int change_with_care(const struct route_change *change, struct error *err)
{
    struct strlist nodes = { 0 };
    int result = 0;

    if (list_nodes(change, &nodes, err) < 0 ||
        keep_by_answer(change->command->settings, &nodes, true, err) < 0)
        result = -1;
    else if (nodes.count && change->removes && setroute(change, false, RUN_CHECK, err) != 0)
        result = error_set(
            err, ERR_REFUSED,
            "nodes answer through it, and it differs from its definition, so it could not be "
            "put back; remove it by hand");
    else if (nodes.count)
        result = try_uninterrupted(change, &nodes, err);
    strlist_free(&nodes);
    return result;
}

static int change_route(const struct route_change *change, struct error *err)
{
    bool is_dry = change->command->dry_run;
    int differs = setroute(change, change->removes, RUN_CHECK, err);

    if (differs < 0 || (differs && (refuse_unsafe(change, err) < 0 ||
                                    (!is_dry && change_with_care(change, err) < 0))))
        return -1;
    return setroute_or_fail(change, change->removes, is_dry ? RUN_DRY : RUN_FOR_GOOD, err);
}

static const char *own_program(const struct agent_binaries *binaries, struct error *err)
{
    struct utsname host;

    if (uname(&host) < 0) {
        error_errno(err, "cannot find out this host's machine");
        return NULL;
    }
    FOR_EACH (binary, binaries)
        if (text_equal(binary->machine, host.machine))
            return binary->path;
    error_set(err, ERR_NOT_FOUND, "%s has no node program for this host's machine, %s",
              binaries->dir, host.machine);
    return NULL;
}

int host_routes_change(const struct command *command, const struct route_set *routes, bool removes,
                       struct error *err)
{
    struct route_change change = { .command = command, .removes = removes };
    struct agent_binaries binaries;
    int status = -1;

    /* A change that has cut off a terminal must still be taken back. */
    if (signal(SIGHUP, SIG_IGN) == SIG_ERR || signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return error_errno(err, "cannot ignore signals");
    if (agent_binaries_open(&binaries, command->settings->state_dir, err) == 0 &&
        (change.program = own_program(&binaries, err)))
        status = read_attached(&change.attached, err);
    pairs_set(&change.variables, "UPDATENODE", "1");
    FOR_EACH (variable, &routes->variables)
        pairs_set(&change.variables, variable->name, variable->value);
    for (size_t i = 0; status >= 0 && i < routes->names.count; i++) {
        change.name = routes->names.items[i];
        change.destination = &routes->destinations[i];
        if (change_route(&change, err) < 0) {
            command_complain(command, "route %s: %s", change.name, err->text);
            status = 1;
        }
    }
    agent_binaries_free(&binaries);
    pairs_free(&change.variables);
    free(change.attached.items);
    return status;
}
