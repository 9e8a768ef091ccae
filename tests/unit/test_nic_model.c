#include "tests/unit/unit.h"

#include "common/nic/column.h"
#include "common/nic/nic.h"

static struct error err;

static void assert_column(const char *text, const char *expected)
{
    struct nic_column column;
    char *formatted;

    assert_int_equal(nic_column_parse(text, &column, &err), 0);
    formatted = nic_column_format(&column);
    assert_string_equal(formatted, expected);
    free(formatted);
    nic_column_free(&column);
}

static struct nics resolve(struct nic_attributes attributes)
{
    struct networks networks = { 0 };
    struct nics nics;

    networks_add(&networks, "rail", "10.60.1.1", "255.255.0.0", "4092");
    networks_add(&networks, "six", "fd00:5::/64", "/64", "2044");
    networks_add(&networks, "broken", "10.70.0.0", NULL, NULL);
    assert_int_equal(nics_resolve(&attributes, &networks, &nics, &err), 0);
    networks_free(&networks);
    return nics;
}

static void assert_fault(struct nic_attributes attributes, const char *name, const char *words)
{
    struct nics nics = resolve(attributes);
    const struct nic *nic = nics_find(&nics, name);

    assert_contains(nic->faults.count ? nic->faults.items[0].text : NULL, words);
    nics_free(&nics);
}

TEST(a_comma_parts_nics_only_before_a_name)
{
    struct nic_column column;

    assert_column(" ib0!a , ,bond0.120 ! b|c,", "ib0!a,bond0.120!b|c");
    assert_column("ib0:10.0.0.1,ib1:fd00::1", "ib0!10.0.0.1,ib1!fd00::1");
    assert_int_equal(nic_column_parse("ib0!|(ipadd(10,60,0,1,$1,0!=1,0))|,ib1!x", &column, &err),
                     0);
    assert_string_equal(nic_column_get(&column, "ib0"), "|(ipadd(10,60,0,1,$1,0!=1,0))|");
    nic_column_free(&column);
    assert_int_equal(nic_column_parse("10.0.0.1", &column, &err), -1);
    assert_int_equal(nic_column_parse("ib0!a,ib0!b", &column, &err), -1);
}

TEST(addresses_take_the_mask_and_the_lowest_mtu_of_their_networks)
{
    struct nics nics = resolve((struct nic_attributes){
        "ib0!10.60.0.5|fd00:5::5,ib1!10.60.0.6", "ib0!OmniPath", "ib0!rail", "ib1!MTU=1500" });

    assert_int_equal(nics.items[0].type, NIC_INFINIBAND);
    assert_string_equal(subnet_text(&nics.items[0].addresses.items[0]).text, "10.60.0.5/16");
    assert_string_equal(subnet_text(&nics.items[0].addresses.items[1]).text, "fd00:5::5/64");
    assert_int_equal(nics.items[0].mtu, 2044);
    assert_int_equal(nics.items[1].mtu, 1500);
    assert_int_equal(nics.items[0].faults.count + nics.items[1].faults.count, 0);
    nics_free(&nics);
}

TEST(a_wrong_address_is_its_nics_fault)
{
    assert_fault((struct nic_attributes){ "a!10.61.0.5", NULL, "a!rail" }, "a",
                 "outside network rail");
    assert_fault((struct nic_attributes){ "a!10.60.0.5", NULL, "a!rial" }, "a",
                 "rial is not defined");
    assert_fault((struct nic_attributes){ "a!10.70.0.5", NULL, "a!broken" }, "a", "has no mask");
    assert_fault((struct nic_attributes){ "a!10.80.0.5" }, "a", "no network contains");
    assert_fault((struct nic_attributes){ "a!10.60.255.255" }, "a", "broadcast");
    assert_fault((struct nic_attributes){ "a!10.60.0.5,b!10.60.0.5" }, "b", "also in nicips.a");
}

TEST(impossible_stacks_are_faults)
{
    static const char *const cases[][4] = {
        { "x!bridge,ib0!infiniband", "x!ib0", NULL, "cannot join a bridge" },
        { "x!bond,ib0!infiniband", "x!ib0", "x!mode=802.3ad", "only as active-backup" },
        { "x!bond,ib0!infiniband,e!ethernet", "x!ib0|e", NULL, "cannot mix" },
        { "x!bond,y!bond", "x!y,y!x", NULL, "loop" },
        { "x!bond,y!bond", "x!e,y!e", NULL, "also a member" },
        { "x!bond", NULL, NULL, "set nicdevices.x" },
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_fault((struct nic_attributes){ NULL, cases[i][0], NULL, cases[i][2], cases[i][1] },
                     "x", cases[i][3]);
    assert_fault((struct nic_attributes){ .types = "b!bond,b.8001!infiniband", .devices = "b!ib0" },
                 "b.8001", "needs an InfiniBand port");
    assert_fault((struct nic_attributes){ .types = "ib0.8000!infiniband" }, "ib0.8000",
                 "not a partition key");
}

TEST(the_three_dialects_mean_the_same)
{
    static const char *const dialects[] = {
        "MTU=9000 CONNECTED_MODE=yes BONDING_OPTS=\"mode=4 miimon=50\" DEFROUTE=no ZONE=x",
        "MTU='9000' IPOIB_MODE=connected BONDING_MODULE_OPTS=mode=802.3ad;miimon=50 "
        "DEFROUTE=no|ZONE=x",
        "mtu=9000 infiniband.transport-mode=connected mode=802.3ad miimon=50 "
        "ipv4.never-default=yes ZONE=x",
        "mode=802.3ad;miimon=50;ZONE=x MTU=9000;CONNECTED_MODE=yes; DEFROUTE=no",
        "ZONE=x;mode=4,miimon=50 ethernet.mtu=auto MTU=9000 DEFROUTE=no CONNECTED_MODE=yes",
    };
    struct nic_params params;

    for (size_t i = 0; i < ARRAY_LENGTH(dialects); i++) {
        assert_int_equal(nic_params_parse(dialects[i], &params, &err), 0);
        assert_int_equal(params.mtu, 9000);
        assert_int_equal(params.mode, IPOIB_CONNECTED);
        assert_int_equal(params.bond.values[BOND_MODE], BOND_LACP);
        assert_int_equal(params.bond.values[BOND_MIIMON], 50);
        assert_int_equal(params.default_route, CHOICE_NO);
        assert_true(params.unknown.count == 1 && strlist_has(&params.unknown, "ZONE=x"));
        nic_params_free(&params);
    }
    assert_int_equal(nic_params_parse("ipv4.dns=10.0.0.1,10.0.0.2 GATEWAY=", &params, &err), 0);
    assert_true(params.unknown.count == 2 &&
                strlist_has(&params.unknown, "ipv4.dns=10.0.0.1,10.0.0.2"));
    nic_params_free(&params);
    assert_int_equal(nic_params_parse("mode=balance-xor;miimon=often", &params, &err), -1);
    nic_params_free(&params);
    assert_int_equal(nic_params_parse("MTU=9000|MTU=1500", &params, &err), -1);
    nic_params_free(&params);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_comma_parts_nics_only_before_a_name),
        cmocka_unit_test(addresses_take_the_mask_and_the_lowest_mtu_of_their_networks),
        cmocka_unit_test(a_wrong_address_is_its_nics_fault),
        cmocka_unit_test(impossible_stacks_are_faults),
        cmocka_unit_test(the_three_dialects_mean_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
