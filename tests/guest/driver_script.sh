#!/bin/bash
# The driver rule with openibd as a SysV init script.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest openssh-server
# shellcheck source=driver_cases.sh
. "$TESTS_DIR/guest/driver_cases.sh"

install_service() { install -D "$TESTS_DIR/guest/openibd" /etc/init.d/openibd; }
remove_service() { rm -f /etc/init.d/openibd; }

start_service() {
    /etc/init.d/openibd start &
    [[ -e /run/openibd/hold ]] || wait $!
}

test_a_status_that_says_nothing_is_no_ground_for_a_restart() {
    sed -i 's/HCA driver is not loaded/No InfiniBand configuration found/' /etc/init.d/openibd
    count_from_here
    fails configib --wait 0
    contains "$out" 'cannot determine the state of openibd: No InfiniBand configuration found'
    undisturbed
}

test_an_open_adapter_holds_back_the_restart() {
    insmod /run/ibvm/simhca.ko ports=1
    exec 8</dev/infiniband/uverbs0
    count_from_here
    fails configib --wait 0
    contains "$out" 'would take down sim0, which is in use'
    undisturbed
}

run_tests
