# shellcheck shell=bash
# shellcheck disable=SC2154  # lib.sh sets $out
# What holds under every manager. The including script sets "manager" to its name, and has:
#   install_profile LINK ADDRESS|dhcp   as an installer would
#   start_manager

has_default_route() { [[ $(ip route show default) == 'default via 10.7.0.1 dev ens1f0'* ]] && ping -c1 -W1 10.7.0.1; }

test_s_outlasts_the_dhcp_server() {
    serve_leases
    install_profile ens1f0 dhcp
    start_manager
    soon has_default_route
    succeeds apply -s --json
    equal "$(jq -r '.scripts[0].subjects[] | .manager // empty' <<<"$out")" "$manager"
    is_static ens1f0
    soon has_default_route
    succeeds apply -s --check
    boot_again
    soon has_default_route
    is_static ens1f0
    succeeds apply -s --check
    fails pgrep -x -r S,R dhclient
}

test_the_mtu_of_a_nic_wins_over_its_networks() {
    installed
    export NETWORKS_LINE1=${NETWORKS_LINE1}mtu=9000 NETWORKS_LINE2=${NETWORKS_LINE2}mtu=9000
    export NICIPS='ens1f0!10.7.0.4,ens1f1!10.8.0.6' NICEXTRAPARAMS='ens1f1!MTU=1400 COLOUR=red'
    succeeds apply -s
    contains "$out" "'COLOUR=red' is not understood"
    boot_again
    soon has_addresses ens1f0 10.7.0.4/24
    soon has_addresses ens1f1 10.8.0.6/24
    contains "$(ip link show ens1f0)" 'mtu 9000'
    contains "$(ip link show ens1f1)" 'mtu 1400'
    succeeds apply -s --check
}

test_an_mtu_that_the_definition_leaves_open_stays_as_found() {
    installed
    ip link set ens1f1 mtu 9000
    export NICIPS='ens1f1!10.8.0.6'
    NICEXTRAPARAMS='ens1f1!MTU=1400' succeeds apply
    succeeds apply
    NODEROUTENAMES='' succeeds railyard-node setroute --check
    boot_again
    soon has_addresses ens1f1 10.8.0.6/24
    contains "$(ip link show ens1f1)" 'mtu 9000'
    succeeds apply --check
}

test_the_rules_and_routes_of_others_stay() {
    local before
    of_others() { ip -d rule && ip -6 -d rule && ip route show root 10.200.0.0/16 && ip -6 route show root fd99::/16; }
    installed
    ip -batch - <<END
rule add priority 0 fwmark 0x10/0xf0 table 7
rule add priority 100 from 10.8.0.0/24 table 7 protocol zebra
rule add priority 100 to 10.9.0.0/16 table 7
rule add priority 101 not from 10.8.0.0/24 table 8
rule add priority 102 iif absent0 oif ens1f1 goto 104
rule add priority 103 from 10.8.0.0/24 ipproto tcp dport 80-90 uidrange 5-9 prohibit
rule add priority 104 table main suppress_prefixlength 0
route add blackhole 10.200.1.0/24
route add unreachable fd99:1::/64
route add 10.200.2.0/24 nexthop via 10.8.0.1 weight 2 nexthop via 10.7.0.1
route add fd99:2::/64 nexthop via fe80::1 dev ens1f0 nexthop via fe80::2 dev ens1f1
route add 10.200.3.0/24 via inet6 fe80::1 dev ens1f1
route add 10.200.4.0/24 tos 0x10 via 10.8.0.1
route add fd99:3::/64 from fd98::/64 via fe80::1 dev ens1f1
END
    ip -6 rule add priority 105 to fd99::/16 table 7
    before=$(of_others)
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    lacks "$(grep -v 'is not written for the next boot' <<<"$out")" warning
    equal "$(of_others)" "$before"
    NICIPS='ens1f1!10.8.0.6' succeeds apply --check
    lacks "$(find /etc/{network,netplan,NetworkManager,systemd/network} -type f -exec cat {} + 2>/dev/null)" 10.200.
}

test_what_a_taken_link_will_lack_at_boot_is_named() {
    installed
    ip -batch - <<END
address add 10.90.0.5/24 dev ens1f1
route add 10.200.1.0/24 via 10.8.0.1
route add 10.200.2.0/24 via 10.8.0.1 table 7
route add 10.200.3.0/24 nexthop via 10.8.0.1 nexthop via 10.8.0.2
END
    export NICIPS='ens1f1!10.8.0.6'
    succeeds apply --dry-run
    equal "$(grep -c 'is not written for the next boot' <<<"$out")" 4 # a line for each path
    succeeds apply
    equal "$(grep 'is not written for the next boot' <<<"$out" | grep -oE '10[0-9.]+/24' | sort -u | xargs)" \
        '10.200.2.0/24 10.200.3.0/24 10.90.0.5/24'
    equal "$(addresses ens1f1)" '10.8.0.6/24 10.90.0.5/24'
    contains "$(ip route show table 7)" 10.200.2.0/24
    succeeds apply --check
    lacks "$out" warning
}

test_nothing_is_written_without_the_way_in() {
    local before
    installed
    export NICIPS='br0!10.7.0.4' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f0'
    succeeds apply --wait 60
    before=$(files)
    NICEXTRAPARAMS='br0!ONBOOT=no' fails apply
    contains "$out" 'br0 would come up without 10.7.0.4'
    equal "$(files)" "$before"
}

test_nothing_is_written_without_the_route_to_the_master() {
    local before
    installed
    peer_on p0 10.66.0.1/32
    ip route add 10.66.0.0/16 via 10.7.0.1 protocol bird
    before=$(files)
    MASTER_IP=10.66.0.1 fails apply -s
    contains "$out" 'ens1f0 would come up without its route to 10.66.0.1'
    equal "$(files)" "$before"
    NETWORKS_LINE1=${NETWORKS_LINE1}gateway=10.7.0.1 MASTER_IP=10.66.0.1 succeeds apply -s
    boot_again
    peer_on p0 10.66.0.1/32
    reaches 10.66.0.1
}

test_nothing_is_written_without_the_ledger() {
    local before
    installed
    succeeds apply -s
    rm /var/lib/railyard-node/ledger.json
    before=$(files)
    NICIPS='ens1f1!10.8.0.6' fails apply
    contains "$out" 'leads to the management node, but the ledger has no record of that link'
    equal "$(files)" "$before"
}

test_a_bridge_goes_and_its_member_gets_an_address() {
    installed
    NICIPS='br0!10.8.0.6' NICTYPES='br0!bridge' NICDEVICES='br0!ens1f1' succeeds apply --wait 60
    boot_again
    reaches -I br0 10.8.0.1
    equal "$(addresses ens1f1)" ''
    export NICIPS='ens1f1!10.8.0.7'
    succeeds apply
    fails ip link show br0
    equal "$(addresses ens1f1)" 10.8.0.7/24
    succeeds apply --check
}

test_files_go_with_the_next_run_that_persists() {
    installed
    NICIPS='ens1f1!10.8.0.6' succeeds apply
    succeeds apply --no-persist
    fails apply --check
    succeeds apply
    boot_again
    soon has_addresses ens1f0 10.7.0.4/24
    lacks "$(find /etc/{network,netplan,NetworkManager,systemd/network} -type f -exec cat {} + 2>/dev/null)" 10.8.0.6
}

run_tests
