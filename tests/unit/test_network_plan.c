/* Planning without a kernel: steps are played on a model of the node. */
#include "tests/unit/unit.h"

#include "postscripts/network/context/ledger.h"
#include "postscripts/network/kinds/link_ops.h"
#include "postscripts/network/persist/profiles.h"
#include "postscripts/network/plan/desired_state.h"
#include "postscripts/network/plan/diff.h"

struct fake_node {
    struct net_state net;
    struct ports ports;
    struct ledger ledger;
    struct buffer said; /* the steps and remarks of the last run */
};

static struct error err;

static void add_address(struct fake_node *node, const char *link, const char *text)
{
    struct net_object object = { NET_OBJECT_ADDRESS, ifname_of(link) };

    assert_int_equal(subnet_parse(text, NULL, &object.subnet, &err), 0);
    *APPEND(&node->net.objects) = object;
}

static struct fake_node node_with(const char *first, const char *second)
{
    const char *names[] = { first, second };
    struct fake_node node = { .ledger.boot = xstrdup("a boot") };

    for (unsigned i = 0; i < 2 && names[i]; i++) {
        *APPEND(&node.net.links) =
            (struct link){ ifname_of(names[i]),    LINK_IPOIB,          .mtu = 2044,
                           .mode = IPOIB_DATAGRAM, .index = (int)i + 1, .infiniband = true };
        *APPEND(&node.ports) =
            (struct port){ "mlx5_0", i + 1, .guid = 0xa0 + i, .interface = ifname_of(names[i]) };
    }
    return node;
}

static void node_free(struct fake_node *node)
{
    net_free(&node->net);
    ports_free(&node->ports);
    ledger_free(&node->ledger);
    buffer_free(&node->said);
}

static void play(struct fake_node *node, struct plan *plan)
{
    FOR_EACH (step, plan) {
        char *text = step_text(step);

        buffer_printf(&node->said, "%s: %s\n", step->resource, text);
        simulate_change(&node->net, step->change);
        free(text);
    }
    plan_free(plan);
}

/* The ledger goes through its file format each time. */
static void record(struct fake_node *node, const struct net_config *desired)
{
    char *text;

    ledger_take(&node->ledger.config, desired, &(struct strlist){ 0 }, true);
    text = ledger_format(&node->ledger);
    net_config_free(&node->ledger.config);
    assert_int_equal(ledger_parse(&node->ledger, text, &err), 0);
    free(text);
}

/* Returns what it did and said. "undone" is NULL or a subject to take back afterwards. */
static const char *run(struct fake_node *node, struct nic_attributes nics, const char *undone)
{
    struct net_options opts = { SCOPE_INFINIBAND, .ips = (char *)nics.ips,
                                .types = (char *)nics.types,
                                .extraparams = (char *)nics.extraparams,
                                .devices = (char *)nics.devices };
    struct net_state before;
    struct plan plan = { 0 };
    struct desired_state desired;

    networks_add(&opts.networks, "a", "10.1.0.0/16", NULL, NULL);
    networks_add(&opts.networks, "b", "10.2.0.0/16", NULL, NULL);
    net_copy(&before, &node->net);
    buffer_free(&node->said);
    assert_int_equal(
        desired_build(&desired,
                      &(struct plan_input){ &opts, &before, &node->ports, &node->ledger.config },
                      &err),
        0);
    FOR_EACH (diagnostic, &desired.diagnostics)
        buffer_printf(&node->said, "%s: %s\n", diagnostic->resource.text, diagnostic->text);
    diff_plan(&node->net, &desired.config, &plan);
    play(node, &plan);
    if (undone) {
        buffer_free(&node->said);
        rollback_plan(&desired.config, &before, &node->net,
                      &(struct strlist){ (char **)&undone, 1 }, &plan);
        play(node, &plan);
    } else {
        record(node, &desired.config);
    }
    desired_free(&desired);
    net_free(&before);
    networks_free(&opts.networks);
    return buffer_text(&node->said);
}

#define RAILS "ib0!10.1.0.4,ib1!10.2.0.4", "ib0!infiniband,ib1!infiniband"

TEST(the_mode_comes_before_the_mtu_and_a_second_plan_is_empty)
{
    struct nic_attributes nics = { RAILS, .extraparams = "ib0!MTU=9000 CONNECTED_MODE=yes" };
    struct fake_node node = node_with("ib0", "ib1");

    assert_string_equal(run(&node, nics, NULL), "ib0: set mode: datagram -> connected\n"
                                                "ib0: set MTU: 65520 -> 9000\n"
                                                "ib0: set state: down -> up\n"
                                                "ib1: set state: down -> up\n"
                                                "ib0: add address 10.1.0.4/16\n"
                                                "ib1: add address 10.2.0.4/16\n");
    assert_string_equal(run(&node, nics, NULL), "");
    node_free(&node);
}

TEST(only_a_stray_or_misplaced_address_is_removed)
{
    struct fake_node node = node_with("ib0", "ib1");

    node.net.links.items[0].up = node.net.links.items[1].up = true;
    add_address(&node, "ib0", "10.1.0.9/16");
    add_address(&node, "ib0", "10.2.0.4/16");
    add_address(&node, "ib0", "192.168.0.1/24");
    add_address(&node, "ib1", "10.2.0.4/24");
    assert_string_equal(run(&node, (struct nic_attributes){ RAILS }, NULL),
                        "ib0: remove address 10.2.0.4/16\n"
                        "ib1: remove address 10.2.0.4/24\n"
                        "ib0: add address 10.1.0.4/16\n"
                        "ib1: add address 10.2.0.4/16\n"
                        "ib0: remove address 10.1.0.9/16\n");
    node_free(&node);
}

TEST(ports_are_found_by_order_only_without_doubt)
{
    struct fake_node node = node_with("ibp59s0", "ibs1");

    assert_string_equal(
        run(&node, (struct nic_attributes){ "ib0!10.1.0.4", "ib0!infiniband" }, NULL), "");
    assert_contains(run(&node, (struct nic_attributes){ RAILS }, NULL),
                    "ib1: add address 10.2.0.4/16 on ibs1");
    assert_contains(
        run(&node, (struct nic_attributes){ RAILS, .extraparams = "ib0!GUID=0x00000000000000a1" },
            NULL),
        "ib0: add address 10.1.0.4/16 on ibs1");
    assert_contains(
        run(&node,
            (struct nic_attributes){ RAILS, .extraparams = "ib0!HCA=mlx5_0:2,ib1!HCA=mlx5_0:2" },
            NULL),
        "both refer to the interface ibs1");
    node_free(&node);
}

TEST(a_setting_that_does_not_apply_is_named)
{
    static const char *const cases[][2] = {
        { "ib0!miimon=50", "nicextraparams.ib0: miimon has no effect" },
        { "ib0!GATEWAY=10.2.0.1", "GATEWAY has no effect, since it is not another host in" },
        { "ib0!GATEWAY=10.1.0.1 DEFROUTE=no", "since the NIC has DEFROUTE=no" },
        { "ib0!GATEWAY=10.1.0.1,ib1!GATEWAY=10.2.0.1",
          "ib1: GATEWAY has no effect, since another" },
        { "ib1!DEFROUTE=yes", "DEFROUTE=yes has no effect, since the NIC has no gateway" },
        { "ib2!MTU=1500", "ib2: not configured, since it has no address; its nicextraparams" },
    };
    struct nic_attributes bond = { "bond0!10.1.0.4", "bond0!bond,ib0!infiniband,ib1!infiniband",
                                   .devices = "bond0!ib0|ib1" };
    struct fake_node node = node_with("ib0", "ib1");
    const char *said;

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_contains(
            run(&node, (struct nic_attributes){ RAILS, .extraparams = cases[i][0] }, NULL),
            cases[i][1]);
    said =
        run(&node,
            (struct nic_attributes){ RAILS, .extraparams = "ib0!GATEWAY=10.1.0.1 DEFROUTE=yes "
                                                           "CONNECTED_MODE=yes,ib1!DEFROUTE=no" },
            NULL);
    assert_null(strstr(said, "no effect"));
    bond.extraparams = "bond0!HCA=mlx5_0 primary=ib7 MTU=1500 fail_over_mac=none,"
                       "ib0!OPTIONAL=yes ONBOOT=no MTU=2000";
    said = run(&node, bond, NULL);
    for (const char *const *key =
             (const char *const[]){ "bond0: HCA has", "bond0: primary has",
                                    "bond0: fail_over_mac has", "ib0: OPTIONAL has",
                                    "ib0: ONBOOT has", "ib0: MTU has", NULL };
         *key; key++)
        assert_contains(said, *key);
    node_free(&node);
}

TEST(undo_takes_back_one_subject)
{
    struct fake_node node = node_with("ib0", "ib1");

    add_address(&node, "ib1", "10.2.0.9/16");
    assert_string_equal(run(&node, (struct nic_attributes){ RAILS }, "ib1"),
                        "ib1: set state: up -> down\n"
                        "ib1: add address 10.2.0.9/16\n"
                        "ib1: remove address 10.2.0.4/16\n");
    node_free(&node);
}

TEST(a_port_found_in_connected_mode_is_persisted_so)
{
    struct fake_node node = node_with("ib0", "ib1");
    struct profiles profiles;

    node.net.links.items[0].mode = IPOIB_CONNECTED;
    node.net.links.items[0].mtu = 32000;
    run(&node, (struct nic_attributes){ RAILS }, NULL);
    profiles_build(&profiles, &node.ledger.config, &node.net, &(struct address){ 0 });
    assert_int_equal(profiles.count, 2);
    assert_int_equal(profiles.items[0].link.mode, IPOIB_CONNECTED);
    assert_int_equal(profiles.items[0].link.mtu, 32000);
    assert_int_equal(profiles.items[1].link.mode, IPOIB_UNSET);
    assert_int_equal(profiles.items[1].link.mtu, 0);
    profiles_free(&profiles);
    node_free(&node);
}

TEST(a_ledger_from_the_future_or_in_pieces_is_refused)
{
    struct ledger ledger = { 0 };

    assert_int_equal(ledger_parse(&ledger, "{\"version\":2}", &err), -1);
    assert_contains(err.text, "newer");
    assert_int_equal(ledger_parse(&ledger, "{\"version\":1,\"links\":[", &err), -1);
    assert_int_equal(ledger_parse(&ledger, "{\"version\":1,\"links\":[],\"items\":[{}]}", &err),
                     -1);
    assert_contains(err.text, "damaged");
    ledger_free(&ledger);
}

TEST(every_kind_has_what_the_kernel_and_the_backends_need)
{
    for (enum link_kind kind = 0; kind < LINK_KIND_COUNT; kind++) {
        const struct link_ops *ops = link_ops(kind);
        enum link_kind parsed = LINK_KIND_COUNT;

        assert_true(link_kind_parse(ops->name, &parsed));
        assert_int_equal(parsed, kind);
        if (!ops->is_virtual)
            continue;
        assert_int_equal(link_kind_for_nic(ops->nic_type), kind);
        assert_non_null(ops->kernel.name);
        assert_int_equal(link_kind_identify(&(struct link_identity){
                             ops->kernel.name, .has_parent = !ops->has_members }),
                         kind);
        assert_non_null(ops->add_ip_arguments);
        assert_non_null(ops->networkmanager.type);
        assert_non_null(ops->networkmanager.properties[0]);
        assert_true(!ops->has_members || ops->networkd.member_key);
    }
}

/* Returns "" and fills *opts if the words are accepted, and otherwise the error. */
static const char *read_words(const char *line, unsigned scope, struct net_options *opts)
{
    struct strlist words = { 0 };
    struct script_ctx ctx = { .words = &words };
    int result;

    net_options_free(opts);
    opts->scope = scope;
    strlist_split(&words, line, " ");
    result = builtin_arguments_parse(builtin_find(words.items[0]), &words, &ctx.arguments, &err);
    if (result == 0)
        result = net_options_read_arguments(opts, &ctx, OPERANDS_NICS, &err);
    builtin_arguments_free(&ctx.arguments);
    strlist_free(&words);
    return result < 0 ? err.text : "";
}

TEST(options_are_read_in_any_order_but_only_in_full_and_in_scope)
{
    static const struct {
        const char *line, *error;
    } refused[] = {
        { "configib --restart", "unknown argument '--restart'" },
        { "configib --wai=3", "unknown argument '--wai=3'" },
        { "configib --disrupt=no", "unknown argument '--disrupt=no'" },
        { "configib ib0 -s", "unknown argument '-s'" },
        { "configib -restart-driver", "unknown argument '-restart-driver'" },
        { "configib -rr", "unknown argument '-rr'" },
        { "configib -- ib0", "unknown argument '--'" },
        { "configib --wait", "--wait takes 0 to 86400 seconds, not ''" },
        { "configib --ibaports=0", "--ibaports takes a number of ports, not '0'" },
        { "configib --dry-run", "give it to updatenode" },
    };
    struct net_options opts = { 0 };

    for (size_t i = 0; i < ARRAY_LENGTH(refused); i++)
        assert_contains(read_words(refused[i].line, SCOPE_INFINIBAND, &opts), refused[i].error);
    assert_contains(read_words("configeth --ibaports=2", SCOPE_ETHERNET, &opts),
                    "unknown argument");
    assert_string_equal(
        read_words("configib ib0 --wait 7 --ibaports=2 ib1 -r --ibaports 1 --restart-driver",
                   SCOPE_INFINIBAND, &opts),
        "");
    assert_true(opts.wait == 7 && opts.remove_undefined && opts.restart_driver && !opts.no_persist);
    assert_int_equal(opts.only.count, 2);
    assert_string_equal(
        read_words("configeth -s --wait=0 --no-persist eth1", SCOPE_ETHERNET, &opts), "");
    assert_true(opts.install_nic && opts.no_persist && !opts.remove_undefined);
    assert_string_equal(opts.only.items[0], "eth1");
    net_options_free(&opts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mode_comes_before_the_mtu_and_a_second_plan_is_empty),
        cmocka_unit_test(only_a_stray_or_misplaced_address_is_removed),
        cmocka_unit_test(ports_are_found_by_order_only_without_doubt),
        cmocka_unit_test(a_setting_that_does_not_apply_is_named),
        cmocka_unit_test(undo_takes_back_one_subject),
        cmocka_unit_test(a_port_found_in_connected_mode_is_persisted_so),
        cmocka_unit_test(a_ledger_from_the_future_or_in_pieces_is_refused),
        cmocka_unit_test(every_kind_has_what_the_kernel_and_the_backends_need),
        cmocka_unit_test(options_are_read_in_any_order_but_only_in_full_and_in_scope),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
