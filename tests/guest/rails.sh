#!/bin/bash
# railyard-node configib on the real IPoIB driver, from xCAT's variables alone.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest openssh-server

before_each() {
    two_rails
}

configib() { railyard-node configib "$@"; }

# The run listens to netlink's groups for links and IPv6 addresses only while it waits.
while_it_waits() {
    local late
    (soon grep -qE '^\S+ +0 +[0-9]+ +00000101 ' /proc/net/netlink && "$@") &
    late=$!
    succeeds configib --wait 100
    wait $late
}

test_both_rails_come_up_and_a_second_run_changes_nothing() {
    with_peer
    unset NICTYPES
    export NIC_IBNICS=ib0,ib1
    succeeds configib
    contains "$out" 'ib0: changed: 10.36.227.4/25 on sim0 port 1 at 100 Gb/s, link up, datagram, MTU 2044'
    contains "$out" 'ib1: changed: 10.36.227.131/25 on sim0 port 2'
    reaches -I ib0 10.36.227.1
    reaches -I ib1 10.36.227.129
    changes_nothing configib --ibaports=2
    ln -s "$(command -v railyard-node)" configib
    NIC_IBNICS=ib1 changes_nothing ./configib
    equal "$(addresses ib0)" 10.36.227.4/25
}

test_dry_run_check_and_json() {
    hardware
    watched configib --dry-run
    equal "$status $events" '0 '
    contains "$out" 'ib1: would add address 10.36.227.131/25'
    contains "$out" 'ib0: would set state: down -> up'
    [[ ! -e /var/lib/railyard-node/ledger.json ]]
    fails configib --check
    succeeds configib --json
    equal "$(jq -c '[.result, (.scripts[0].subjects[1] | .name, .adapter, .port, .link, .addresses[0])]' <<<"$out")" \
        '["changed","ib1","sim0",2,true,"10.36.227.131/25"]'
    succeeds configib --check
}

test_what_others_made_stays_and_what_is_dropped_goes() {
    hardware
    succeeds configib
    ip -batch - <<END
address add 192.168.7.1/24 dev ib0
address add 10.36.227.99/25 dev ib0
route add 10.70.0.0/16 via 10.36.227.1 mtu 1400
route add 10.71.0.0/16 nexthop via 10.36.227.1 nexthop via 10.36.227.2
route add 10.72.0.0/16 via 10.36.227.129
END
    changes_nothing configib
    fails configib --check
    contains "$out" 'ib0: failed: it also has 10.36.227.99/25, which is not defined'
    NICIPS='ib0!10.36.227.5' fails configib
    contains "$out" 'ib1: failed: it is on the network ipoib1, but has no address; set nicips.ib1'
    equal "$(addresses ib0)" '10.36.227.5/25 10.36.227.99/25 192.168.7.1/24'
    contains "$(ip route show 10.70.0.0/16)" 'via 10.36.227.1 dev ib0 mtu 1400'
    contains "$(ip route show 10.71.0.0/16)" 'nexthop via 10.36.227.2'
    contains "$out" 'the route 10.72.0.0/16 via 10.36.227.129 on ib1 is lost'
    equal "$(addresses ib1)" ''
    link_has ib1 operstate down
}

test_a_node_alone_judges_its_cables_by_its_last_good_run() {
    hardware
    succeeds configib
    lacks "$out" warning
    port 1 manager 7 && port 1 leaf 2 # a failover, and another switch of the same fabric
    succeeds configib --check
    lacks "$out" warning
    swap_cables
    fails configib
    contains "$out" 'ib1: failed: wrong fabric: ib0 and ib1 are swapped; exchange the cables of sim0 port 1 and sim0 port 2'
    equal "$(addresses ib0)|$(addresses ib1)" '10.36.227.4/25|10.36.227.131/25'
    fails configib --check
    succeeds configib --accept-cabling
    port 2 fabric 3
    fails configib
    contains "$out" 'ib1: failed: wrong fabric: sim0 port 2 is cabled to another fabric than at its last good run'
    lacks "$out" 'ib0: failed'
}

test_the_fabrics_that_an_earlier_release_has_remembered_still_count() {
    local file
    for file in "$TESTS_DIR"/fixtures/sets/*/fabrics.json; do
        hardware
        swap_cables
        install -D -m 600 "$file" /var/lib/railyard-node/fabrics.json
        fails configib
        contains "$out" 'ib0 and ib1 are swapped'
    done
}

test_cables_are_judged_only_as_far_as_the_fabric_answers() {
    hardware
    port 1 leaf 0 && port 2 leaf 0
    rmmod ib_umad
    succeeds configib --dry-run
    contains "$out" 'cannot check the cabling of sim0 port 1: the module ib_umad is not loaded'
    succeeds configib
    lacks "$out" warning
    swap_cables
    fails configib
    contains "$out" 'ib0 and ib1 are swapped'
    port 1 fabric 1 && port 2 fabric 2 && port 1 manager 0
    succeeds configib
    contains "$out" 'ib0: warning: cannot check the cabling of sim0 port 1: the subnet manager does not answer'
    port 1 manager 7
    succeeds configib
    contains "$out" 'its subnet manager is new'
}

test_a_virtual_function_asks_its_subnet_manager() {
    hardware vf=1
    succeeds configib
    lacks "$out" warning
    swap_cables
    fails configib
    contains "$out" 'ib0 and ib1 are swapped'
}

test_switches_that_have_never_answered_are_asked_only_by_a_query() {
    hardware
    port 1 leaf 0 && port 2 leaf 0
    succeeds configib
    port 1 leaf 1
    succeeds configib --json
    lacks "$out" switch_guid
    succeeds railyard-node railinfo --json
    contains "$out" '"switch_guid":"0x0200000002000101"'
}

test_railping_proves_a_rail_and_finds_its_address_elsewhere() {
    with_peer
    succeeds configib
    succeeds railyard-node railping ib0,10.36.227.4,10.36.227.1
    contains "$out" 'ib0, MTU 2044, peers tried: 1'
    echo 25 >/proc/sys/net/ipv4/neigh/default/gc_thresh3
    run railyard-node railping ib0,10.36.227.4,10.36.227.1 ib1,10.36.227.131,10.36.227.129
    echo 1024 >/proc/sys/net/ipv4/neigh/default/gc_thresh3
    contains "$status $out$err" '2 peers do not fit the neighbour table'
    lacks "$out" 'peers tried'
    peer ip address add 10.36.227.131/25 dev rail1
    fails railyard-node railping ib1,10.36.227.131,10.36.227.129
    contains "$out" 'duplicate address: 02:00:00:00:00:00:02:02 also has 10.36.227.131'
    port 2 fabric 1 # Its own other port now answers for the address too.
    succeeds railyard-node railping ib0,10.36.227.4,10.36.227.1
    swap_cables
    fails railyard-node railping ib0,10.36.227.4,10.36.227.1
    contains "$out" 'no reply from 10.36.227.1'
}

test_no_cable() {
    with_peer states=active,down
    fails configib --wait 1
    contains "$out" 'ib0: changed: 10.36.227.4/25 on sim0 port 1 at 100 Gb/s, link up'
    contains "$out" 'ib1: failed: no cable: sim0 port 2'
    reaches -I ib0 10.36.227.1
    equal "$(addresses ib1)" 10.36.227.131/25
    NICEXTRAPARAMS='ib1!OPTIONAL=yes' succeeds configib
    contains "$out" 'ib1: warning: no cable'
}

test_no_subnet_manager_and_then_a_late_one() {
    with_peer states=init,active
    fails configib --wait 1
    contains "$out" 'ib0: failed: no subnet manager: sim0 port 1'
    reaches -I ib1 10.36.227.129
    while_it_waits port 1 state active
    reaches -I ib0 10.36.227.1
}

test_ethernet_mode() {
    with_peer states=active,eth
    fails configib --wait 1
    contains "$out" 'ib1: failed: Ethernet mode: there is no interface ib1; sim0 port 1 is ib0, sim0 port 2 is in Ethernet mode'
    reaches -I ib0 10.36.227.1
    # With port 1 in Ethernet mode the kernel calls port 2 ib0, yet that is the second rail.
    hardware states=eth,active
    fails configib --wait 1
    contains "$out" 'ib0: failed: Ethernet mode: sim0 port 1'
    equal "$(addresses ib0)" 10.36.227.131/25
    with_peer states=eth,active
    NICEXTRAPARAMS='ib0!HCA=sim0:1,ib1!HCA=sim0:2' fails configib --wait 1
    contains "$out" 'ib0: failed: Ethernet mode: sim0 port 1'
    reaches -I ib0 10.36.227.129
}

# with_card CLASS VENDOR DEVICE COMMAND...: runs it with that one function on the PCI bus, which has no driver.
with_card() {
    # shellcheck disable=SC2016  # for the inner shell
    unshare --mount sh -c 'mount -t tmpfs none /sys/bus/pci/devices && cd /sys/bus/pci/devices &&
        mkdir 0000:3b:00.0 && cd 0000:3b:00.0 && echo $0 >class && echo $1 >vendor && echo $2 >device &&
        shift 2 && exec "$@"' "$@"
}

test_an_onboard_roce_nic_is_no_adapter() {
    hardware ports=1 states=eth vendors=0x14e4
    fails with_card 0x020000 0x15b3 0x1015 railyard-node configib --wait 0
    contains "$out" 'ib0: failed: no adapter'
    fails with_card 0x020700 0x15b3 0x101b railyard-node configib --wait 0
    contains "$out" 'ib0: failed: no driver: the PCI bus has an adapter at 0000:3b:00.0'
    hardware hcas=2 ports=1 states=eth,active vendors=0x8086,0x15b3
    fails with_card 0x020700 0x15b3 0x101b railyard-node configib --wait 0
    contains "$out" 'ib1: failed: no such port: there is no interface ib1; sim1 port 1 is ib0; the adapter at PCI address 0000:3b:00.0 has no RDMA driver'
    equal "$(addresses ib0)" 10.36.227.4/25
}

# This kernel knows no XDR, so a file stands in for what a newer one shows beside verbs' NDR.
test_a_renamed_adapter_at_xdr() {
    local port=/sys/class/infiniband/ibp1/ports/1
    hardware hcas=2 ports=1 name=ibp driver=mlx5_core
    echo 128 | tee /sys/class/infiniband/ibp?/ports/1/sim/speed
    echo '800 Gb/sec (4X XDR)' >rate
    NICEXTRAPARAMS='ib0!HCA=mlx5_1:1,ib1!HCA=mlx5_0' succeeds unshare --mount \
        sh -c "mount --bind rate $port/rate && exec railyard-node configib"
    contains "$out" 'ib0: changed: ib1, 10.36.227.4/25 on ibp1 port 1 at 800 Gb/s'
    contains "$out" 'ib1: changed: ib0, 10.36.227.131/25 on ibp0 port 1 at 400 Gb/s'
}

test_no_adapter_and_then_a_late_one() {
    hardware
    rmmod simhca
    fails configib --wait 0
    contains "$out" 'ib0: failed: no adapter'
    while_it_waits insmod /run/ibvm/simhca.ko
    equal "$(addresses ib1)" 10.36.227.131/25
}

test_an_adapter_without_a_verbs_provider_is_read_from_sysfs() {
    hardware driver_id=0 states=active,init
    fails configib --wait 1
    contains "$out" 'ib0: changed: 10.36.227.4/25 on sim0 port 1 at 100 Gb/s, link up'
    contains "$out" 'ib1: failed: no subnet manager: sim0 port 2'
}

test_mode_and_mtu() {
    with_peer
    peer ip link set rail0 type ipoib mode connected
    export NETWORKS_LINE1=${NETWORKS_LINE1}1400 NETWORKS_LINE2=${NETWORKS_LINE2}1500
    export NICEXTRAPARAMS='ib0!MTU=65000 CONNECTED_MODE=yes'
    succeeds configib
    link_has ib0 mode connected && link_has ib0 mtu 65000 && link_has ib1 mtu 1500
    reaches -M 'do' -s 60000 10.36.227.1
    changes_nothing configib
    two_rails
    NICEXTRAPARAMS='' succeeds configib
    link_has ib0 mode datagram && link_has ib0 mtu 2044 && link_has ib1 mtu 2044
}

# Through netlink the driver mishandles a contended lock, which one processor cannot be made to show.
test_the_mode_of_a_port_goes_through_sysfs() {
    with_peer
    NICEXTRAPARAMS='ib0!CONNECTED_MODE=yes' fails unshare --mount \
        sh -c 'mount --bind /dev/full /sys/class/net/ib0/mode && exec railyard-node configib'
    contains "$out" 'ib0: failed: cannot set mode: datagram -> connected: No space left on device'
    link_has ib0 mode datagram
}

test_a_refused_mode_and_a_clamped_mtu_are_unmet() {
    with_peer cm=0
    export NICEXTRAPARAMS='ib0!MTU=65520 CONNECTED_MODE=yes,ib1!MTU=4092'
    succeeds configib
    contains "$out" 'ib0: unmet: ib0 stays in datagram mode'
    contains "$out" 'ib0: unmet: the MTU of ib0 is 2044, not 65520'
    contains "$out" 'ib1: unmet: the MTU of ib1 is 2044, not 4092: the fabric allows no more'
    reaches -I ib0 10.36.227.1
    changes_nothing configib
    contains "$out" 'ib1: unmet: '
    fails configib --check
    # A new adapter that gives more is not held to what the old one refused.
    rmmod simhca
    insmod /run/ibvm/simhca.ko mtu=4096
    succeeds configib
    link_has ib0 mtu 65520 && link_has ib1 mtu 4092
}

test_an_address_that_carries_nothing_is_mended() {
    local damage
    with_peer
    succeeds configib
    for damage in 'route delete 10.36.227.0/25' \
        $'address flush dev ib0\naddress add 10.36.227.4/25 dev ib0 noprefixroute' \
        $'address flush dev ib0\naddress add 10.36.227.4 peer 10.9.9.0/25 dev ib0'; do
        ip -batch - <<<"$damage"
        fails configib --check
        succeeds configib
        reaches 10.36.227.1
    done
    changes_nothing configib
}

test_an_address_moves_only_if_its_holder_lets_go() {
    hardware hcas=2 ports=1
    succeeds configib
    exec 8</dev/infiniband/uverbs0
    NICIPS='ib1!10.36.227.4,ib0!10.36.227.131' NICNETWORKS='' fails configib
    contains "$out" 'ib1: failed: it needs ib0'
    equal "$(addresses ib0)|$(addresses ib1)" '10.36.227.4/25|10.36.227.131/25'
}

test_a_faulty_nic_is_left_alone_and_the_other_goes_ahead() {
    hardware
    NICIPS='ib0!10.36.227.04,ib1!10.36.227.131' fails configib
    contains "$out" "ib0: failed: nicips.ib0: '10.36.227.04' is not an IP address"
    link_has ib0 operstate down
    equal "$(addresses ib0)|$(addresses ib1)" '|10.36.227.131/25'
    NICIPS='ib0!10.36.227.4,ib1!10.36.227.9' fails configib
    contains "$out" 'ib1: failed: 10.36.227.9 is outside network ipoib1'
    equal "$(addresses ib0)|$(addresses ib1)" '10.36.227.4/25|10.36.227.131/25'
    fails env -u NICIPS railyard-node configib
    equal "$(addresses ib0)" 10.36.227.4/25
}

test_a_failed_step_undoes_its_rail_only() {
    hardware
    echo 1 >/proc/sys/net/ipv6/conf/ib1/disable_ipv6
    export NICIPS='ib0!10.36.227.4,ib1!10.36.227.131|fd00:20::4' NICEXTRAPARAMS='ib1!CONNECTED_MODE=yes'
    NETWORKS_LINE3='netname=six||net=fd00:20::/64||mask=/64' fails configib
    contains "$out" 'ib1: failed: cannot add address fd00:20::4/64'
    contains "$out" 'ib1: note: it is back as it was'
    link_has ib1 mode datagram && link_has ib1 operstate down
    equal "$(addresses ib0)|$(addresses ib1)" '10.36.227.4/25|'
}

test_a_rail_in_use_needs_disrupt() {
    hardware
    succeeds configib
    exec 8</dev/infiniband/uverbs0
    export NICIPS='ib0!10.36.227.5,ib1!10.36.227.131'
    fails configib
    contains "$out" 'has sim0 open; pass --disrupt'
    equal "$(addresses ib0)" 10.36.227.4/25
    succeeds configib --disrupt
    equal "$(addresses ib0)" 10.36.227.5/25
}

full_only test_the_fabrics_that_an_earlier_release_has_remembered_still_count
full_only test_cables_are_judged_only_as_far_as_the_fabric_answers test_a_renamed_adapter_at_xdr \
    test_a_virtual_function_asks_its_subnet_manager test_switches_that_have_never_answered_are_asked_only_by_a_query \
    test_an_onboard_roce_nic_is_no_adapter test_railping_proves_a_rail_and_finds_its_address_elsewhere
run_tests
