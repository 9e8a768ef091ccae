#!/bin/bash
# Changes to the path between a node and its management node.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 6

before_each() {
    define_nodes
    mkdef -t network mgmt net=10.99.0.0 mask=255.255.0.0
}

shape_of() { ip -n "$1" -o -4 address show scope global | awk '{ print $2 "=" $4 }' | xargs; }
by_itself() { on "$1" env MASTER_IP=10.99.0.1 "${@:2}" /tmp/railyard-node confignetwork -s; }
networks='NETWORKS_LINE1=netname=a||net=10.99.0.0/16 NETWORKS_LINE2=netname=b||net=10.50.0.0/16'

test_confirmation_goes_to_the_new_address() {
    settings 'host_keys = "strict";'
    sed -i 's/^n1,//' /root/.ssh/known_hosts # known only by the address that it gives up
    chdef n1 nicips.eth0=10.99.5.5
    succeeds updatenode n1 'confignetwork -s' --dry-run
    contains "$out" 'would remove address 10.99.1.2/16 (under the watchdog)'
    succeeds updatenode n1 'confignetwork -s,confignetwork'
    equal "$(shape_of n1)" 'eth0=10.99.5.5/16 eth1=10.50.0.1/16'
    contains "$out" 'n1: eth1: unchanged'
}

test_s_makes_a_lease_static() {
    ip -n n2 address change 10.99.1.3/16 dev eth0 valid_lft 3000 preferred_lft 3000
    succeeds updatenode n2 'confignetwork -s'
    lacks "$(ip -n n2 address show dev eth0)" dynamic
    succeeds updatenode n2 confignetwork --check
    equal "$(shape_of n2)" 'eth0=10.99.1.3/16 eth1=10.50.0.2/16'
}

# All at once, since each takes the watchdog's 30 s.
test_a_change_that_cuts_the_node_off_is_rolled_back() {
    local alone abandoned
    chdef n3,n6 nictypes.br0=bridge nicdevices.br0=eth0
    chdef n3 nicips.br0=10.50.3.3
    chdef n6 nicips.br0=10.50.6.6
    mkdef -t route astray net=10.99.0.1 mask=255.255.255.255 gateway=10.50.9.9
    chdef n4 routenames=astray
    cp "$(command -v railyard-node)" "$(root_of n5)/tmp"
    # shellcheck disable=SC2086  # a list of words
    by_itself n5 $networks 'NICIPS=br0!10.50.5.5' 'NICTYPES=br0!bridge' 'NICDEVICES=br0!eth0' >alone &
    alone=$!
    updatenode n6 confignetwork &
    abandoned=$!
    soon ip -n n6 link show br0
    kill -KILL $abandoned

    run updatenode n3,n4 confignetwork,setroute --json
    equal "$status $(results)" '2 n3 failed,n4 failed'
    contains "$(cause_of n3)" 'the node rolled the changes back: the management node could not reach the node within 30 s'
    contains "$(cause_of n4)" 'setroute: the node rolled the changes back'
    equal "$(shape_of n3)|$(shape_of n4)" 'eth0=10.99.1.4/16|eth0=10.99.1.5/16 eth1=10.50.0.4/16'
    lacks "$(<"$(root_of n3)/var/lib/railyard-node/ledger.json")" br0
    succeeds updatenode n4 confignetwork --check

    wait $alone && fail 'n5 kept the change'
    contains "$(<alone)" 'answered before the change, but not within 30 s'
    soon ping -c1 -W1 n5
    soon ping -c1 -W1 n6
}

test_by_itself_a_change_stays_if_the_master_still_answers() {
    cp "$(command -v railyard-node)" "$(root_of n2)/tmp"
    # shellcheck disable=SC2086  # a list of words
    succeeds by_itself n2 $networks 'NICIPS=eth0!10.99.1.3' 'NICEXTRAPARAMS=eth0!MTU=1400'
    contains "$out" 'set MTU: 1500 -> 1400 (under the watchdog)'
    contains "$(ip -n n2 link show eth0)" 'mtu 1400'
}

run_tests
