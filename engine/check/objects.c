/* objects.c - checks the objects that nodes refer to: networks, routes and dynamic groups. The
 * functions are declared in check.h. */
#include "common/text.h"
#include "db/cluster/cluster.h"
#include "db/objects/condition.h"
#include "db/objects/group.h"
#include "engine/check/check.h"

static void check_row(const struct row *row, const struct network *network,
                      struct check_issues *issues)
{
    const char *gateway = row_cell(row, "gateway");
    struct subnet typed;
    struct address address;
    struct error err;

    if (subnet_parse(row_cell(row, "net"), row_cell(row, "mask"), &typed, &err) == 0 &&
        !subnet_equal(&typed, &network->subnet))
        check_issues_add(
            issues, (struct issue_context){ "host-bits", "network", network->name, SEVERITY_NOTE },
            "net %s is a host's address, and is used as %s; set net to that value",
            row_cell(row, "net"), address_text(&network->subnet.address).text);
    if (gateway && address_parse(gateway, &address, &err) == 0 && address.version == 4 &&
        !text_equal(gateway, "0.0.0.0") && !subnet_contains(&network->subnet, &address))
        check_issues_add(issues,
                         (struct issue_context){ "outside-network", "network", network->name },
                         "gateway %s is outside %s; correct one of them", gateway,
                         subnet_text(&network->subnet).text);
}

/* Reports overlapping networks. Each pair is found once, starting from the smaller network, and is
 * reported for the one that was defined later. */
static void check_overlaps(const struct networks *all, const struct network *network,
                           struct check_issues *issues)
{
    const struct network *wider = network;

    while (network->subnet.prefix &&
           (wider = networks_next_containing(all, &network->subnet.address, wider))) {
        const struct network *later = wider > network ? wider : network,
                             *earlier = wider > network ? network : wider;

        check_issues_add(
            issues, (struct issue_context){ "overlapping-networks", "network", later->name },
            "%s overlaps network %s (%s); correct a net or a mask, or remove one",
            subnet_text(&later->subnet).text, earlier->name, subnet_text(&earlier->subnet).text);
    }
}

static void check_network(struct db *db, const struct networks *all, const struct network *network,
                          struct check_issues *issues)
{
    const struct row *row = db_enabled_row(db, type_table(TYPE_NETWORK), network->name);

    if (network->fault) {
        check_issues_add(issues, (struct issue_context){ "incomplete", "network", network->name },
                         "it cannot be used: %s; give it a net and a mask", network->fault);
        return;
    }
    if (!*network->name)
        check_issues_add(
            issues,
            (struct issue_context){ "incomplete", "network", subnet_text(&network->subnet).text },
            "it has no netname, so no NIC can refer to it; set one with chtab");
    else if (row)
        check_row(row, network, issues);
    check_overlaps(all, network, issues);
}

static void check_route(const struct row *row, struct check_issues *issues)
{
    struct issue_context issue_context = { "incomplete", "route", row_name(row) };
    const char *net = row_cell(row, "net");
    struct subnet subnet;
    struct error err;

    if (!net)
        check_issues_add(issues, issue_context, "it has no net; set one, or net=default");
    else if (subnet_parse(net, row_cell(row, "mask"), &subnet, &err) < 0)
        check_issues_add(issues, issue_context, "%s; set mask", err.text);
    if (!row_cell(row, "gateway") && !row_cell(row, "ifname"))
        check_issues_add(issues, issue_context, "it has neither gateway nor ifname; set one");
}

void check_networks(struct db *db, struct check_issues *issues)
{
    const struct rows *routes = db_rows(db, type_table(TYPE_ROUTE));
    struct networks networks = { 0 };
    struct error kept_by_the_handle;

    if (cluster_networks(db, &networks, &kept_by_the_handle) == 0)
        FOR_EACH (network, &networks)
            check_network(db, &networks, network, issues);
    FOR_EACH (route, routes)
        if (!row_is_disabled(*route))
            check_route(*route, issues);
    networks_free(&networks);
}

static void check_exclusion(struct db *db, struct check_issues *issues)
{
    struct strlist excluded = { 0 };
    struct error err;

    if (noderange_excluded(db, &excluded, &err) < 0)
        check_issues_add(issues, (struct issue_context){ "bad-value", "site", "excludenodes" },
                         "every noderange fails until this is corrected: %s", err.text);
    strlist_free(&excluded);
}

void check_groups(struct db *db, struct check_issues *issues)
{
    const struct rows *groups = db_rows(db, type_table(TYPE_GROUP));

    check_exclusion(db, issues);
    FOR_EACH (group, groups) {
        struct issue_context issue_context = { "bad-value", "group", row_name(*group) };
        struct conditions conditions = { 0 };
        struct error err;

        if (group_is_dynamic(db, issue_context.object) &&
            conditions_add_wherevals(&conditions, row_cell(*group, "wherevals"), &err) < 0)
            check_issues_add(issues, issue_context,
                             "wherevals: %s; give conditions with chdef -d -w", err.text);
        conditions_free(&conditions);
    }
}
