#!/bin/bash
# Random legal definitions, one after another: each leaves the node as it would leave a fresh one.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest openssh-server

# Sets $pick. No subshell, so that the seeded sequence goes on.
pick() { pick=${*:RANDOM % $# + 1:1}; }
add() { export "$1=${!1:+${!1},}$2!$3"; }

# give_addresses NIC NETWORK
give_addresses() {
    local host=$((++hosts))
    pick "$2" "$2" 9 "$2+" "$2++"
    case $pick in
    *++) add NICIPS "$1" "10.$2.0.$host|fd00:$2::$host" ;;
    *+) add NICIPS "$1" "10.$2.0.$host|10.$2.1.$host" ;;
    *) add NICIPS "$1" "10.$pick.0.$((host + RANDOM % 2 * 100))" ;; # network 9 is shared
    esac
}

# give_params NIC CHOICE...
give_params() {
    pick '' "${@:2}"
    [[ ! $pick ]] || add NICEXTRAPARAMS "$1" "$pick"
}

define_rails() {
    local rail modes=(MTU=1500 MTU=4092 CONNECTED_MODE=yes 'CONNECTED_MODE=yes MTU=9000')
    add NICTYPES ib0 infiniband && add NICTYPES ib1 infiniband
    pick bond rails rails partitions none
    case $pick in
    bond)
        add NICTYPES bond1 bond && add NICDEVICES bond1 'ib0|ib1'
        give_addresses bond1 1 && give_params bond1 "${modes[@]}" primary=ib1
        ;;
    partitions)
        add NICTYPES ib0.8001 infiniband && add NICTYPES ib1.8001 infiniband
        add NICTYPES bond1 bond && add NICDEVICES bond1 'ib0.8001|ib1.8001'
        give_addresses bond1 1 && give_addresses ib0 2 && give_params bond1 "${modes[@]}"
        ;;
    rails)
        for rail in 0 1; do give_addresses ib$rail $((rail + 1)) && give_params ib$rail "${modes[@]}"; done
        ((RANDOM % 2)) || { add NICTYPES ib0.8002 infiniband && give_addresses ib0.8002 3 && give_params ib0.8002 "${modes[@]}"; }
        ;;
    esac
}

define_ethernet() {
    local base=ens1f0
    pick bond bond plain bridge
    case $pick in
    bond)
        base=bond0
        pick ens1f0 ens1f1 'ens1f0|ens1f1'
        add NICTYPES bond0 bond && add NICDEVICES bond0 "$pick"
        pick mode=1 'mode=1 miimon=50' 'mode=2 xmit_hash_policy=1' 'mode=1 MTU=9000'
        add NICEXTRAPARAMS bond0 "$pick"
        give_addresses bond0 4
        ;;
    plain) give_addresses ens1f0 4 && give_addresses ens1f1 5 && give_params ens1f1 MTU=9000 MTU=1400 ;;
    bridge) add NICTYPES br0 bridge && add NICDEVICES br0 ens1f1 && give_addresses br0 5 && give_params br0 MTU=9000 ;;
    esac
    pick vlan bridged none
    [[ $pick == none ]] || add NICTYPES $base.7 vlan
    case $pick in
    vlan) give_addresses $base.7 6 && give_params $base.7 MTU=9000 MTU=1400 ;;
    bridged) add NICTYPES br7 bridge && add NICDEVICES br7 $base.7 && give_addresses br7 6 && give_params br7 MTU=4000 ;;
    esac
}

fresh_node() {
    remove_made_links
    hardware
    port 2 fabric 1 # so that a subnet may move to the other port
    with_ethernet
    ip -n peer -batch - <<<$'link set p0 up\nlink set p1 up'
}

define() {
    RANDOM=$1 hosts=0
    export NICIPS='' NICTYPES='' NICDEVICES='' NICEXTRAPARAMS=''
    define_rails
    define_ethernet
    echo "seed $1: $NICIPS; $NICTYPES; $NICDEVICES; $NICEXTRAPARAMS"
}

# A port that is down keeps the MTU that its fabric last gave it, whatever it is told.
state_now() { network_state | sed -E 's/^(\["ib[01]"),(4092|2044)(,null,false)/\1\3/'; }

test_each_definition_gives_the_state_of_a_fresh_node() {
    local net seed seeds
    seeds=$(seq 1 $((${TEST_FULL:-0} ? 150 : 8)))
    echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
    for net in 1 2 3 4 5 6 9; do
        network "four$net" "10.$net.0.0/16" "gateway=$( ((net % 2)) || echo "10.$net.0.254")"
        network "six$net" "fd00:$net::/64"
    done
    fresh_node
    for seed in $seeds; do
        define "$seed"
        succeeds railyard-node confignetwork
        state_now >"after.$seed"
        succeeds railyard-node confignetwork
        lacks "$out" ': changed: '
    done
    for seed in $seeds; do
        fresh_node
        define "$seed"
        succeeds railyard-node confignetwork
        state_now | diff "after.$seed" - || fail "seed $seed differs from a fresh node"
    done
}

run_tests
