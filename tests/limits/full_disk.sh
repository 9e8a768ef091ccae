#!/bin/bash
# The commands that only read work while the state folder's disk is full.
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
enter_cluster 1

before_each() { mkdir state && mount -t tmpfs -o size=8m state state; }
after_each() { umount "$WORK/state"; }

fill_the_disk() { ! cat /dev/zero >state/ballast; }

test_reading_needs_no_room() {
    local command
    define_nodes
    mkdef -t network management net=10.99.0.0 mask=/16
    fails updatenode n1 'confignetwork --no-such'
    fill_the_disk
    for command in 'railyard status' 'railyard status --live' 'railyard runs' 'railyard runs last' 'railyard runs --owed' \
        'railyard diagnose' 'railyard history' 'lsdef n1' 'xdsh n1 true --json'; do
        # shellcheck disable=SC2086  # words
        succeeds $command
        [[ $command == xdsh* ]] || contains "$out" n1
    done
    succeeds railyard check
    succeeds dumpxCATdb -p bak
    fails chdef n1 room=x
}

test_a_database_that_cannot_be_upgraded_yet_is_read_as_it_is() {
    tar -xf "$TESTS_DIR/fixtures/sets/1/cluster.tar.gz" state seen
    fill_the_disk
    lsdef -t node,group,network,route,site,osimage -z | diff - seen/objects
    makedhcp -q n1,n2 --json | diff - seen/dhcp.json
    equal "$(railyard history --json | wc -l)" "$(wc -l <seen/history.json)"
    equal "$(railyard runs -a --json | wc -l)" "$(wc -l <seen/runs.json)"
    succeeds railyard status
    [[ -e state/dhcp.json ]]
}

run_tests
