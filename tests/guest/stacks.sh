#!/bin/bash
# Partitions, bonds, VLANs, bridges, routes and multi-rail, on the real drivers.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest openssh-server

before_each() {
    remove_made_links
    two_rails
    unset NICNETWORKS
}

apply() { railyard-node confignetwork "$@"; }

aggregates() { [[ $(ip -d link show "$1") == *'state ACTIVE'*distributing*distributing* ]]; }

test_two_rails_on_one_subnet_each_carry_their_own_address() {
    local rail
    with_peer
    port 2 fabric 1
    network shared 10.60.0.0/16 && network six fd00:60::/64
    peer_on rail0 10.60.0.9/16 && peer_on rail0 fd00:60::9/64
    export NICIPS='ib0!10.60.0.5|fd00:60::5,ib1!10.60.1.5|fd00:60::105'
    succeeds apply
    changes_nothing apply
    equal "$(ip rule | grep -c ^32000) $(cat /proc/sys/net/ipv4/conf/ib[01]/arp_filter | xargs)" '2 0 0'
    for rail in ib0=10.60.0.5 ib1=10.60.1.5 ib1=fd00:60::105; do
        soon peer ping -c1 -W1 "${rail#*=}"
        # The last eight bytes are the port's GUID.
        contains "$(ip -n peer neighbour show "${rail#*=}")" "$(cut -c37- "/sys/class/net/${rail%=*}/address")"
    done
    contains "$(ip route get 10.60.0.9 from 10.60.1.5)" 'dev ib1'
    contains "$(ip route get fd00:60::9 from fd00:60::105)" 'dev ib1'
    port 1 state down
    reaches -I 10.60.1.5 10.60.0.9
    NICIPS='ib1!10.60.1.5' succeeds apply
    lacks "$(ip rule; ip -6 rule)" 32000
    equal "$(</proc/sys/net/ipv4/conf/ib1/arp_ignore)" 0
}

test_partitions() {
    with_peer
    network storage 10.61.0.0/16
    peer_on rail0.8001 10.61.0.9/16 link rail0 type ipoib pkey 0x8001
    export NICIPS='ib0.0001!10.61.0.5' NICTYPES='ib0.0001!infiniband' NICEXTRAPARAMS='ib0.0001!CONNECTED_MODE=yes'
    succeeds apply
    reaches -I ib0.8001 10.61.0.9
    contains "$(ip -d link show ib0.8001)" 'pkey 0x8001 mode connected'
    changes_nothing apply
    # One that is already there counts under its own name.
    echo 0x0002 >/sys/class/net/ib0/create_child
    export NICIPS='ib0.8002!10.61.0.5,ib1.8012!10.36.227.131' NICTYPES='ib0.8002!infiniband,ib1.8012!infiniband' NICEXTRAPARAMS=''
    fails apply --wait 1
    contains "$out" 'ib1.8012: failed: partition not granted'
    equal "$(echo /sys/class/net/ib0.*) $(addresses ib0.0002)" '/sys/class/net/ib0.0002 10.61.0.5/16'
    port 2 pkeys 0xffff,0x8012
    succeeds apply
    contains "$(ip -d link show ib1.8012)" 'ipoib pkey 0x8012'
}

test_a_bond_over_infiniband() {
    with_peer
    port 2 fabric 1
    export NICIPS='bond0!10.36.227.4' NICTYPES='bond0!bond,ib0!infiniband,ib1!OmniPath' NICDEVICES='bond0!ib0|ib1'
    NICEXTRAPARAMS='bond0!mode=802.3ad' watched apply
    equal "$status $events" '1 '
    NICTYPES=${NICTYPES/!bond/!bridge} watched apply
    equal "$status $events" '1 '
    export NICEXTRAPARAMS='bond0!MTU=4092'
    succeeds apply
    contains "$out" 'the MTU of bond0 is 2044, not 4092'
    link_has bond0 bonding/mode 'active-backup 1' && link_has bond0 mtu 2044 && link_has ib1 mtu 2044
    reaches -M 'do' -s 2016 10.36.227.1
    changes_nothing apply
    port 1 state down
    reaches 10.36.227.1
    succeeds apply
    contains "$out" 'bond0: warning: member ib0: no cable'
    port 1 state active
    peer ip link set rail0 type ipoib mode connected
    NICEXTRAPARAMS='bond0!CONNECTED_MODE=yes' succeeds apply
    reaches -M 'do' -s 60000 10.36.227.1
    # The kernel would crash at this.
    NICTYPES=$NICTYPES,bond0.8001!infiniband fails apply
    NICIPS='' NICDEVICES='' NICEXTRAPARAMS='' NICTYPES='' succeeds apply
    [[ ! -e /sys/class/net/bond0 ]]
    link_has ib0 mode datagram
}

test_two_bonds_and_a_vlan_get_their_mtu_and_stay_as_they_are() {
    with_peer mtu=4096
    port 2 fabric 1
    with_ethernet
    switch
    network lan 10.7.0.0/24 gateway=10.7.0.1
    export NETWORKS_LINE1=${NETWORKS_LINE1}4092 NICIPS='bond0!10.36.227.4,bond1.7!10.7.0.5'
    export NICTYPES='bond0!bond,bond1!bond,bond1.7!vlan' NICDEVICES='bond0!ib0|ib1,bond1!ens1f0|ens1f1' NICEXTRAPARAMS='bond1!mode=1'
    succeeds apply
    lacks "$out" 'MTU of ib'
    link_has bond0 mtu 4092 && link_has ib0 mtu 4092 && link_has ib1 mtu 4092
    reaches -M 'do' -s 4064 10.36.227.1
    changes_nothing apply
    changes_nothing apply
    equal "$(ip route show default)" 'default via 10.7.0.1 dev bond1.7 proto static '
}

test_a_route_with_several_paths_is_put_back_or_named() {
    local before
    hardware
    with_ethernet
    switch
    network lan 10.7.0.0/24
    ip -batch - <<END
address add 10.8.0.5/24 dev ens1f0
link set ens1f0 up
route add 10.71.0.0/16 nexthop via 10.8.0.1 nexthop via 10.8.0.2 weight 3
END
    paths() { ip route show 10.71.0.0/16 | sed 's/linkdown //'; }
    before=$(paths)
    export NICIPS='bond0!10.7.0.5' NICTYPES='bond0!bond' NICDEVICES='bond0!ens1f0'
    NICEXTRAPARAMS='bond0!mode=0 primary=ens1f0' fails apply
    contains "$out" 'bond0: note: it is back as it was'
    equal "$(paths)" "$before"
    NICEXTRAPARAMS='bond0!mode=1' succeeds apply
    contains "$out" 'bond0: warning: the route 10.71.0.0/16 via 10.8.0.2 on ens1f0, one of several paths, is lost'
    # One on a bond that is made anew.
    ip route add 10.72.0.0/16 nexthop via 10.7.0.1 nexthop via 10.7.0.2
    NICEXTRAPARAMS='bond0!mode=2' succeeds apply
    contains "$out" 'delete bond bond0'
    contains "$(ip route show 10.72.0.0/16)" 'nexthop via 10.7.0.2 dev bond0'
}

test_s_that_fails_gives_the_lease_back() {
    hardware
    with_ethernet
    switch
    peer_on sw0 10.7.0.1/24
    ip -batch - <<END
address add 10.7.0.4/24 dev ens1f0 valid_lft 3000 preferred_lft 3000
link set ens1f0 up
route add default via 10.7.0.1
END
    echo 1 >/proc/sys/net/ipv6/conf/ens1f0/disable_ipv6
    network lan 10.7.0.0/24 && network six fd00:7::/64
    IPADDR=10.7.0.4 MASTER_IP=10.7.0.1 NICIPS='ens1f0!10.7.0.5|fd00:7::5' NICTYPES='' fails apply -s
    contains "$out" 'ens1f0: failed: cannot add address fd00:7::5/64'
    equal "$(addresses ens1f0)" 10.7.0.4/24
    contains "$(ip address show dev ens1f0)" dynamic
    contains "$(ip route show default)" 'via 10.7.0.1 dev ens1f0'
    reaches 10.7.0.1
}

test_a_type_never_comes_from_a_name() {
    hardware
    ip -batch - <<END
link set ib0 name ibs1
link set ib1 name eth5
link add enP2p1s0 type veth peer name p3p1
link add ib7 type veth peer name ens9
link set ens9 up
END
    network lan 10.7.0.0/24 && network other 10.8.0.0/24 && network third 10.9.0.0/24
    export NICTYPES='' NICIPS='ibs1!10.36.227.4,eth5!10.36.227.131,enP2p1s0!10.7.0.5,p3p1!10.8.0.5,ib7!10.9.0.5'
    succeeds railyard-node configib
    equal "$(addresses ibs1) $(addresses eth5) $(addresses ib7)$(addresses p3p1)" '10.36.227.4/25 10.36.227.131/25 '
    succeeds railyard-node configeth
    equal "$(addresses enP2p1s0) $(addresses p3p1) $(addresses ib7)" '10.7.0.5/24 10.8.0.5/24 10.9.0.5/24'
    ip link delete p3p1
}

test_the_only_port_is_ib0_whatever_it_is_called() {
    hardware ports=1
    ip link set ib0 name ibp59s0
    NICIPS='ib0!10.36.227.4' NICTYPES='ib0!infiniband' succeeds apply
    contains "$out" 'ib0 is the interface ibp59s0 here'
    equal "$(addresses ibp59s0)" 10.36.227.4/25
}

test_a_bridge_on_a_vlan_on_a_bond() {
    hardware
    with_ethernet
    switch mode 802.3ad lacp_rate fast
    network guests 10.7.0.0/24 mtu=1400
    peer_on sw0.7 10.7.0.9/24 link sw0 type vlan id 7
    export NICIPS='br7!10.7.0.5' NICTYPES='br7!Bridge,bond0.7!Vlan,bond0!Bond' NICDEVICES='br7!bond0.7,bond0!ens1f0|ens1f1'
    export NICEXTRAPARAMS='bond0!BONDING_OPTS=lacp_rate=1;xmit_hash_policy=layer3+4 ZONE=trusted'
    succeeds apply --wait 30
    contains "$out" "'ZONE=trusted' is not understood"
    reaches -I br7 10.7.0.9
    link_has bond0 bonding/mode '802.3ad 4' && link_has br7 mtu 1400 && link_has bond0 mtu 1500
    soon aggregates ens1f0 && soon aggregates ens1f1
    changes_nothing apply
    # Others' devices stay, and so does what they lie on.
    ip link add bond0.99 link bond0 type vlan id 99
    NICEXTRAPARAMS='bond0!mode=1' fails apply
    contains "$out" 'bond0.99 depends on it'
    NICIPS='' NICTYPES='' NICDEVICES='' NICEXTRAPARAMS='' succeeds apply
    equal "$(cd /sys/class/net && echo b*0* br*)" 'bond0 bond0.99 br*'
    link_has bond0 bonding/slaves 'ens1f0 ens1f1'
}

test_a_failed_step_undoes_its_stack_and_no_other() {
    local before
    hardware
    with_ethernet
    switch
    ip address add 10.8.0.5/24 dev ens1f0
    before=$(network_state | grep -v ib)
    network lan 10.7.0.0/24
    # The kernel refuses a primary in this mode, which is the last step of making the bond.
    NICIPS=$NICIPS,bond0.7!10.7.0.5 NICTYPES=$NICTYPES,bond0!bond,bond0.7!vlan NICDEVICES='bond0!ens1f0|ens1f1' \
        NICEXTRAPARAMS='bond0!mode=0 primary=ens1f0' fails apply
    contains "$out" 'bond0: note: it is back as it was'
    contains "$out" 'bond0.7: failed: it needs bond0'
    equal "$(network_state | grep -v ib)" "$before"
    equal "$(addresses ib1)" 10.36.227.131/25
}

test_configbond_and_configeth() {
    hardware
    with_ethernet
    switch
    network lan 10.7.0.0/24
    peer_on sw0 10.7.0.9/24
    export NICIPS=$NICIPS,bond0!10.7.0.5
    succeeds railyard-node configbond bond0 ens1f0@ens1f1 mode=1@miimon=50@primary=ens1f1
    reaches 10.7.0.9
    link_has bond0 bonding/miimon 50 && link_has bond0 bonding/primary ens1f1
    changes_nothing railyard-node configeth
    equal "$(addresses ib0)" ''
    fails railyard-node configeth ib0
    NICTYPES=$NICTYPES,bond0!unused succeeds apply
    [[ ! -e /sys/class/net/bond0 ]]
}

test_ports_are_found_whatever_they_are_called() {
    local before
    with_peer
    ip -batch - <<<$'link set ib0 name ibs9\nlink set ib1 name ibp59s0'
    NICIPS='ib0!10.36.227.4' NICTYPES='ib0!infiniband' fails apply --wait 0
    contains "$out" 'sim0 port 1 is ibs9, sim0 port 2 is ibp59s0'
    succeeds apply
    contains "$out" 'ib1 is the interface ibp59s0 here'
    reaches -I ibp59s0 10.36.227.129
    changes_nothing apply
    # The leading bytes of the address change when the driver is loaded again; the GUID stays.
    export NICIPS='fast!10.36.227.131,ibs9!10.36.227.4' NICTYPES='' NICEXTRAPARAMS='fast!GUID=0x0200000000000102'
    succeeds apply
    before=$(</sys/class/net/ibp59s0/address)
    rmmod ib_ipoib
    NICIPS='fast!10.36.227.131' succeeds apply
    lacks "$(</sys/class/net/ib1/address)" "$before"
    equal "$(addresses ib1)" 10.36.227.131/25
    NICIPS='fast!10.36.227.131' NICEXTRAPARAMS='fast!GUID=0x0200000000000999' fails apply --wait 0
    contains "$out" 'sim0 port 2 is ib1 (0x0200000000000102)'
}

test_there_is_one_default_route() {
    hardware
    with_ethernet
    switch
    NETWORKS_LINE1=${NETWORKS_LINE1/gateway=/gateway=10.36.227.1}
    network lan 10.7.0.0/24 gateway=10.7.0.1 && network other 10.8.0.0/24 gateway=10.7.0.1
    export NICIPS=$NICIPS,ens1f0!10.8.0.5,ens1f1!10.7.0.5
    succeeds apply
    equal "$(ip route show default)" 'default via 10.7.0.1 dev ens1f1 proto static '
    changes_nothing railyard-node configib
    NICEXTRAPARAMS='ens1f1!DEFROUTE=no' succeeds apply
    equal "$(ip route show default)" 'default via 10.36.227.1 dev ib0 proto static '
    ip route replace default via 10.8.0.1
    succeeds apply
    equal "$(ip route show default)" 'default via 10.8.0.1 dev ens1f0 '
}

test_the_routes_table() {
    with_peer
    peer_on lo 10.64.0.1/16
    peer ip link set lo up
    succeeds apply
    export NODEROUTENAMES=archive,near,broken ROUTE_archive=10.64.0.0,255.255.0.0,10.36.227.1,
    export ROUTE_near=10.62.0.0,/16,0.0.0.0,ib1 ROUTE_broken=10.63.0.0,,10.36.227.1,ib0
    ip route add 10.64.0.0/16 via 10.36.227.129
    fails railyard-node setroute add
    contains "$out" 'route archive: failed: the route 10.64.0.0/16 via 10.36.227.129 on ib1 conflicts with it'
    contains "$out" 'route broken: failed: net 10.63.0.0 has no mask'
    export NODEROUTENAMES=archive,near
    succeeds railyard-node setroute
    equal "$(ip route show 10.64.0.0/16)" '10.64.0.0/16 via 10.36.227.1 dev ib0 proto static '
    reaches 10.64.0.1
    changes_nothing railyard-node setroute replace
    changes_nothing apply
    NODEROUTENAMES=near succeeds railyard-node setroute
    equal "$(ip route show proto static)" '10.62.0.0/16 dev ib1 scope link '
}

test_the_install_nic_joins_a_bond_under_the_watchdog() {
    hardware
    start_sshd
    ip route add default via 10.1.0.1
    mkdef -t network mgmt net=10.1.0.0 mask=255.255.255.0
    mkdef crest4 groups=all ip=10.1.0.4
    succeeds mgmt updatenode crest4 'configbond bond0 eno1 mode=1'
    contains "$out" 'set master of eno1: none -> bond0 (under the watchdog)'
    equal "$(addresses eno1)|$(addresses bond0)" '|10.1.0.4/24'
    contains "$(ip route show default)" 'via 10.1.0.1 dev bond0'
    changes_nothing mgmt updatenode crest4 confignetwork
    chdef crest4 nictypes.bond0=unused nicips.eno1=10.1.0.4
    succeeds mgmt updatenode crest4 confignetwork
    equal "$(ip route show default)" 'default via 10.1.0.1 dev eno1 proto static '
    ip route delete default
}

test_taking_the_install_nic_keeps_the_way_to_the_master() {
    ledger() { jq -r '.items[] | "\(.subnet)@\(.link)"' /var/lib/railyard-node/ledger.json | sort | xargs; }
    hardware
    with_ethernet
    switch
    peer_on sw0 10.7.0.1/24
    ip -batch - <<END
address add 10.7.0.4/24 dev ens1f0
link set ens1f0 up
route add default via 10.7.0.1 dev ens1f0 onlink
route add 10.9.0.0/16 dev ens1f0
END
    network lan 10.7.0.0/24
    export IPADDR=10.7.0.4 MASTER_IP=10.7.0.1 NICIPS='' NICTYPES='ens1f0.7!vlan'
    export NODEROUTENAMES=far ROUTE_far=10.65.0.0,/16,10.7.0.1,
    succeeds apply
    succeeds apply -s
    succeeds railyard-node setroute
    changes_nothing apply
    changes_nothing apply
    equal "$(ledger)" '0.0.0.0/0@ens1f0 10.65.0.0/16@ens1f0 10.7.0.4/24@ens1f0 10.9.0.0/16@ens1f0'
    NICTYPES='' succeeds railyard-node configbond bond0 ens1f0 mode=1
    equal "$(ledger)" '0.0.0.0/0@bond0 10.65.0.0/16@bond0 10.7.0.4/24@bond0 10.9.0.0/16@bond0'
    # A bond that is found in place keeps the node's address, though nicips does not name it.
    rm /var/lib/railyard-node/ledger.json
    NICTYPES='bond0!bond' NICDEVICES='bond0!ens1f0' succeeds apply
    contains "$(ledger)" 10.7.0.4/24@bond0
}

# exported NODE: as in xCAT's export of a cluster, but for where it is reached.
exported() {
    restorexCATdb -p "$TESTS_DIR/definitions/export/dumpxCATdb"
    chdef "$1" ip=10.1.0.4
    start_sshd
    succeeds mgmt updatenode "$1" 'confignetwork --wait 30,setroute'
}

test_xcats_login_node() {
    with_peer
    with_ethernet
    switch mode 802.3ad
    ip -n peer link set sw0 mtu 9000
    peer_on sw0.120 192.0.2.1/24 link sw0 type vlan id 120
    peer_on sw0.130 10.130.0.1/24 link sw0 type vlan id 130
    peer_on rail0 10.20.0.1/16 && peer_on rail1 10.21.0.1/16
    exported login1
    reaches -I 192.0.2.11 192.0.2.1
    reaches -I 10.130.0.11 -M 'do' -s 8972 10.130.0.1
    reaches -I 10.20.4.1 10.20.0.1 && reaches -I 10.21.4.1 10.21.0.1
    link_has bond0.120 mtu 1500
    contains "$(ip route show default)" 'via 192.0.2.1 dev bond0.120'
    soon aggregates ens1f0 && soon aggregates ens1f1
    changes_nothing mgmt updatenode login1 confignetwork,setroute
}

test_xcats_storage_node() {
    with_peer
    peer_on rail0 fd00:20::1/64 && peer_on rail1 10.21.0.1/16
    exported oss1
    reaches -I fd00:20::3:1 fd00:20::1 && reaches -I 10.21.3.1 10.21.0.1
    changes_nothing mgmt updatenode oss1 confignetwork,setroute
}

run_tests
