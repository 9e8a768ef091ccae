# shellcheck shell=bash
# shellcheck disable=SC2154  # lib.sh sets $out
# The rows of the driver rule. The including script has "install_service", "start_service" (which
# returns at once if the start is held) and "remove_service" for one service manager.

before_each() {
    two_rails
    hardware
    rmmod simhca
    rm -rf /run/openibd
    mkdir /run/openibd
    install_service
}

after_each() {
    rm -f /run/openibd/hold
    wait
    remove_service
}

configib() { railyard-node configib "$@"; }
count_from_here() { : >/run/openibd/requests; }

# The requests that would disturb the driver.
restarts() { grep -cE '^(re)?start$' /run/openibd/requests || true; }
undisturbed() { equal "$(grep -v '^status$' /run/openibd/requests)" ''; }
rails_are_up() { equal "$(addresses ib0) $(addresses ib1)" '10.36.227.4/25 10.36.227.131/25'; }

# Runs configib against a start that is held until configib says that it waits.
configib_waits() {
    local waiting
    configib >output &
    waiting=$!
    soon grep -q 'openibd is starting' output
    rm /run/openibd/hold
    wait $waiting || fail "$(<output)"
    rails_are_up
}

test_running_is_never_restarted() {
    start_service
    count_from_here
    succeeds configib
    rails_are_up
    NICIPS=$NICIPS,ib2!10.36.227.9 NICTYPES=$NICTYPES,ib2!infiniband fails configib --wait 0
    contains "$out" 'openibd is running, so it was not restarted'
    undisturbed
}

test_a_new_address_on_a_driver_in_use_is_no_ground_for_a_restart() {
    start_service
    count_from_here
    succeeds configib
    exec 8</dev/infiniband/uverbs0
    NICIPS=${NICIPS/.4,/.5,} succeeds configib --disrupt
    exec 8<&-
    equal "$(addresses ib0)" 10.36.227.5/25
    undisturbed
}

test_starting_is_awaited() {
    touch /run/openibd/hold
    start_service
    soon grep -q '^start$' /run/openibd/requests
    count_from_here
    configib_waits
    undisturbed
}

test_stopped_with_ports_missing_is_restarted_once_for_both_rails() {
    count_from_here
    succeeds configib --dry-run
    contains "$out" 'driver: would restart openibd'
    undisturbed
    succeeds configib
    rails_are_up
    succeeds configib
    equal "$(restarts)" 1
}

test_rails_without_a_type_are_awaited_too() {
    unset NICTYPES
    touch /run/openibd/hold
    start_service
    soon grep -q '^start$' /run/openibd/requests
    configib_waits
}

test_stopped_with_all_ports_there_is_left() {
    insmod /run/ibvm/simhca.ko
    count_from_here
    succeeds configib
    contains "$out" 'but all ports are there, so it is left alone'
    rails_are_up
    undisturbed
}

test_missing_is_judged_after_loading_ipoib() {
    rmmod ib_ipoib
    insmod /run/ibvm/simhca.ko
    count_from_here
    succeeds configib
    contains "$out" 'driver: load module ib_ipoib'
    rails_are_up
    undisturbed
}

test_a_restart_that_fails_is_not_repeated_in_this_boot() {
    touch /run/openibd/broken
    count_from_here
    fails configib --wait 0
    contains "$out" 'driver: failed: cannot restart openibd'
    fails configib --wait 0
    contains "$out" 'already restarted in this boot'
    equal "$(restarts)" 1
    rm /run/openibd/broken
    sed -i 's/"boot":"[^"]*"/"boot":"an earlier one"/' /var/lib/railyard-node/ledger.json
    succeeds configib
    equal "$(restarts)" 2
}

test_a_port_in_use_holds_back_the_restart() {
    local ports
    insmod /run/ibvm/simhca.ko states=eth,eth
    ports=(/sys/class/infiniband/sim0/device/net/*)
    ip address add 10.9.0.4/24 dev "${ports[0]##*/}"
    ip link set "${ports[0]##*/}" up
    count_from_here
    fails configib --wait 0
    contains "$out" "would take down ${ports[0]##*/}, which is in use; --restart-driver forces one"
    undisturbed
    run configib --wait 0 --restart-driver
    equal "$(restarts)" 1
}

test_an_onboard_roce_nic_does_not_hold_back_the_restart() {
    local ports
    insmod /run/ibvm/simhca.ko ports=1 states=eth vendors=0x14e4
    ports=(/sys/class/infiniband/sim0/device/net/*)
    ip address add 10.9.0.4/24 dev "${ports[0]##*/}"
    ip link set "${ports[0]##*/}" up
    succeeds configib --dry-run
    contains "$out" 'driver: would restart openibd'
}

test_without_a_service_there_is_nothing_to_restart() {
    remove_service
    count_from_here
    fails configib --wait 0
    contains "$out" 'ib0: failed: no adapter'
    insmod /run/ibvm/simhca.ko
    succeeds configib
    lacks "$out" 'driver:'
    undisturbed
}

# These do not depend on how the service is asked, so ./dev test has them under one manager.
# shellcheck disable=SC2034  # for the including script
same_under_each=(test_a_new_address_on_a_driver_in_use_is_no_ground_for_a_restart
    test_rails_without_a_type_are_awaited_too test_stopped_with_all_ports_there_is_left
    test_an_onboard_roce_nic_does_not_hold_back_the_restart
    test_missing_is_judged_after_loading_ipoib test_a_port_in_use_holds_back_the_restart)
