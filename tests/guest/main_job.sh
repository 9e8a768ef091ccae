#!/bin/bash
# From mkdef to packets on both rails: real SSH, real IPoIB.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest openssh-server
# shellcheck source=../manual/examples_lib.sh
. "$TESTS_DIR/manual/examples_lib.sh"

before_each() {
    start_sshd
    install -D "$TESTS_DIR/guest/openibd" /etc/init.d/openibd
    mkdir -p /run/openibd
    touch /run/openibd/loaded
    : >/run/openibd/requests
    define_crest4
}

test_the_main_job() {
    with_peer
    equal "$(lsdef crest4 | grep -c nic)" 9
    succeeds mgmt updatenode crest4 confignics
    contains "$out" 'crest4: postscript start..: confignics'
    contains "$out" 'crest4: ib1: changed: 10.36.227.131/25 on sim0 port 2'
    contains "$out" $'crest4: postscript end....: confignics exited with code 0\ncrest4: Running of postscripts has completed.'
    reaches -I ib0 10.36.227.1
    reaches -I ib1 10.36.227.129
    changes_nothing mgmt updatenode crest4 confignics
    contains "$err" '1 unchanged: crest4'
    changes_nothing mgmt updatenode crest4 # its postbootscripts
    equal "$(lsdef crest4 -c -i updatestatus)" 'crest4: updatestatus=synced'

    # An address that was changed by hand.
    ip address delete 10.36.227.131/25 dev ib1
    ip address add 10.36.227.140/25 dev ib1
    fails mgmt updatenode crest4 confignics --check
    watched mgmt updatenode crest4 confignics
    equal "$status $(addresses ib1)" '0 10.36.227.131/25'
    contains "$events" ib1
    lacks "$events" ib0
    equal "$(sort -u /run/openibd/requests)" status
    reaches -I ib1 10.36.227.129
}

test_the_readmes_example() {
    with_peer
    rm -r "$RAILYARD_STATE"
    succeeds mgmt bash -ec "$(guide_blocks "$TOP/README.md" InfiniBand)"
    contains "$out" '    nicips.ib1=10.36.227.131'
    [[ $err == *'1 changed: crest4'*'1 unchanged: crest4' ]]
    reaches -I ib0 10.36.227.1
    reaches -I ib1 10.36.227.129
}

test_a_dead_rail_fails_the_node_with_its_cause() {
    with_peer states=down,active
    fails mgmt updatenode crest4 'confignics --wait 1'
    contains "$err" 'crest4: failed: confignics: ib0: no cable: sim0 port 1'
    contains "$out" 'confignics exited with code 1'
    reaches -I ib1 10.36.227.129
    equal "$(lsdef crest4 -c -i updatestatus)" 'crest4: updatestatus=failed'
}

test_a_wrong_partition_is_explained_and_taken_back() {
    with_peer
    mkdef -t network part net=10.61.0.0 mask=255.255.0.0
    mkdef -t network other net=10.62.0.0 mask=255.255.0.0
    chdef crest4 nictypes.ib0.8001=infiniband nicips.ib0.8001=10.62.0.5
    chdef crest4 nictypes.ib0.8012=infiniband nicips.ib0.8012=10.61.0.5
    fails mgmt updatenode crest4 'confignics --wait 3'
    contains "$(railyard diagnose)" 'next: grant it in the subnet manager'
    for look in '' --live; do
        contains "$(mgmt railyard status $look)" 'ib0.8001 up 100 Gb/s, ib0.8012 no link, ib1 up'
    done
    railyard undo "$(railyard history -n 1 --json | jq .id)"
    succeeds mgmt updatenode --retry
    [[ ! -e /sys/class/net/ib0.8012 ]] || fail 'the partition has stayed'
    equal "$(mgmt railyard status --live --json | jq -r .health)" good
}

test_swapped_cables_are_found_from_the_store() {
    hardware
    port 2 errors 12
    succeeds mgmt updatenode crest4 confignics
    swap_cables
    rm /var/lib/railyard-node/fabrics.json # as a diskless node forgets
    fails mgmt updatenode crest4 confignics
    contains "$err" 'ib0: wrong fabric: ib0 and ib1 are swapped'
    contains "$(railyard status)" 'ib0 swapped 100 Gb/s, ib1 swapped 100 Gb/s'
    port 1 fabric 1 && port 2 fabric 2
    succeeds mgmt flock /var/lib/railyard-node/lock railyard status --live --json
    equal "$(jq -c '.rails[1] | [.state, (.port | .guid, .lid, .width, .speed, .firmware, .subnet_prefix, .sm_guid, .errors)]' <<<"$out")" \
        '["up","0x0200000000000102",3,4,"EDR","1.0.0","0xfe80000000000000","0x0200000001000002",{"symbol_error":12}]'
    succeeds mgmt railyard resources --ports
    contains "$(xargs <<<"$out")" 'crest4 sim0:2 active 4X EDR 0x0200000000000102 3 0xfe80000000000000 0x0200000001000002 1.0.0 symbol_error=12'
}

# The guest plays three nodes, each with an adapter of its own.
three_nodes() {
    local i
    hardware hcas=3
    for i in 1 2; do
        ip address replace "10.1.0.1$i/24" dev eno1
        mkdef "peer$i" groups=all "ip=10.1.0.1$i" "nicips.ib$((2 * i))=10.36.227.1$i" "nicips.ib$((2 * i + 1))=10.36.227.14$i"
    done
}

test_a_first_run_compares_the_nodes_with_each_other() {
    three_nodes
    swap_cables
    fails mgmt updatenode all configib --dry-run
    contains "$err" 'crest4: wrong fabric: ib0 and ib1 are swapped'
    lacks "$err" 'peer1: wrong'
}

# The three nodes share one ledger and one memory of the fabrics, so they take turns and forget.
first_run() {
    printf '#!/bin/sh\nrm -f /var/lib/railyard-node/fabrics.json /var/lib/railyard-node/ledger.json\n' >postscripts/forget
    chmod +x postscripts/forget
    run mgmt updatenode "$1" forget,configib --fanout 1
}

stored() { sqlite3 "$RAILYARD_STATE/railyard.db" "$1"; }

test_a_node_that_is_outvoted_at_the_end_has_failed_everywhere() {
    local before sample="SELECT count(*) FROM railyard_site WHERE name = 'rail_sample'"
    three_nodes
    mkdir postscripts && chdef -t site "installdir=$PWD"
    port 2 fabric 3
    first_run all
    equal "$status" 1
    contains "$err" 'crest4: wrong fabric: sim0 port 2 is cabled to another fabric than the rest'
    contains "$err" '1 failed: crest4'
    equal "$(lsdef crest4 -c -i updatestatus)" 'crest4: updatestatus=failed'
    equal "$(railyard runs 1 crest4 --json | jq -r '"\(.result) \(.failure) \(.scripts | length)"')" 'failed wrong-fabric 2'
    contains "$(railyard runs --owed)" '(owed by crest4)'

    port 2 fabric 2
    first_run all && first_run all
    equal "$status $(stored "$sample")" '0 1'
    before=$(stored 'SELECT * FROM railyard_rails')
    first_run crest4
    equal "$status $(stored 'SELECT * FROM railyard_rails')" "0 $before"
    swap_cables
    first_run crest4
    contains "$err" 'ib0 and ib1 are swapped'
    equal "$(stored "$sample")" 0
}

test_an_address_that_another_node_has_is_never_applied() {
    hardware
    mkdef login1 groups=all nicips.ib0=10.36.227.4
    fails mgmt updatenode crest4 configib --json
    contains "$(jq -r .cause <<<"$out")" login1
    equal "$(addresses ib0)|$(addresses ib1)" '|10.36.227.131/25'
}

full_only test_a_first_run_compares_the_nodes_with_each_other test_a_node_that_is_outvoted_at_the_end_has_failed_everywhere
run_tests
