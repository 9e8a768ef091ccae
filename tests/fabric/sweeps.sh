#!/bin/bash
# railyard fabric with the real infiniband-diags and opensm, on fabrics that ibsim simulates.
# shellcheck disable=SC2016  # awk's fields
# shellcheck source=sim_lib.sh
. "$(dirname "$0")/sim_lib.sh"

before_each() {
    build_cluster 1 3 4 2
    install_diags bin
    export PATH=$WORK/bin:$PATH TMPDIR=$WORK
}

after_each() { stop_fabrics; }

start_both() {
    for rail in 0 1; do
        start_fabric $rail
        start_manager $rail
    done
}

sweep_finds() {
    run railyard fabric --json
    faults_are "$@"
}

test_swapped_cables_and_a_slow_link() {
    edit 0 '$3 ~ /^n8 / { $3 = "n8 mlx5_1" } $1 == "r0leaf2" && $2 == 6 { $5 = "1xHDR" }'
    edit 1 '$3 ~ /^n8 / { $3 = "n8 mlx5_0" }'
    start_both
    sweep_finds 'wrong-fabric n8 ib0 r1leaf1 4' 'wrong-fabric n8 ib1 r0leaf1 4' 'slow-link - - r0leaf2 6'
    contains "$out" '"source":"mlx5_1 port 1 of this host"'
    contains "$out" '"subnet_manager":"n1 mlx5_1"'
}

test_counters_are_faults_when_they_grow_and_are_never_reset() {
    start_both
    tell 0 PerformanceSet r0leaf1 '[3] PortCounters.SymbolErrorCounter=4000'
    sweep_finds
    contains "$out" '1 port of rail0 had errors when first read'
    tell 0 PerformanceSet r0leaf1 '[3] PortCounters.SymbolErrorCounter=4321'
    tell 0 PerformanceSet r0spine1 '[2] PortCounters.LinkDownedCounter=255'
    tell 1 PerformanceSet 'n5 mlx5_1' '[1] PortCounters.PortRcvErrors=2'
    tell 1 PerformanceSet r1leaf0 '[2] PortCounters.PortXmitDiscards=9'
    sweep_finds 'errors n7 ib0 r0leaf1 3' 'errors - - r0spine1 2' 'errors n5 ib1 r1leaf1 1'
    [[ $out =~ 'SymbolErrorCounter +321 ('[0-9]+' an hour)' ]]
    equal "$(listed note | xargs)" 'counters-unread - - r0spine1 2 errors n2 ib1 r1leaf0 2'
    sweep_finds
    contains "$(ibqueryerrors -C mlx5_0)" 'SymbolErrorCounter == 4321'

    tell 0 PerformanceSet r0leaf1 '[3] PortCounters.SymbolErrorCounter=5'
    tell 1 PerformanceSet 'n5 mlx5_1' '[1] PortCounters.LinkDownedCounter=1'
    chdef n5 status=booted "statustime=$(date '+%m-%d-%Y %T')"
    sweep_finds 'errors n7 ib0 r0leaf1 3'
    contains "$out" 'SymbolErrorCounter +5 '
    contains "$out" 'the node has booted since'
}

test_a_switch_that_does_not_answer() {
    start_both
    sweep_finds
    tell 0 Error r0leaf2 ' 100'
    sweep_finds 'no-answer - - r0leaf2 -' 'missing n9 ib0 r0leaf2 1' 'missing n10 ib0 r0leaf2 2' \
        'missing n11 ib0 r0leaf2 3' 'missing n12 ib0 r0leaf2 4'
    contains "$out" 'although its link to r0spine0 port 3 is up'
    rm -r state
    build_cluster 1 3 4 2
    sweep_finds 'no-answer - - r0spine'{0,1}' 3' 'missing n'{9..12}' ib0 - -'
}

test_a_rail_without_a_link_or_a_subnet_manager() {
    fails railyard fabric
    contains "$err" 'mlx5_0 port 1 of this host has no link, and mlx5_1'
    start_fabric 0
    start_manager 0
    sweep_finds 'not-swept - - - -'
    contains "$out" 'the fabric of rail1 was not swept; mlx5_1 port 1 of this host has no link'
    stop_manager 0
    start_fabric 1
    sweep_finds 'no-subnet-manager - - r0leaf0 -' 'no-subnet-manager - - r1leaf0 -'
}

test_a_sweep_from_a_node() {
    sim_prefix=(nsenter "--net=/proc/${sshd_of[n1]}/ns/net")
    start_both
    chdef n1 ip=10.99.1.2
    PATH=${PATH#*:}
    command -v ibstat || { fails railyard fabric && contains "$err" 'install the package infiniband-diags'; }
    install_diags "$(root_of n1)/usr/local/sbin"
    succeeds railyard fabric --from n1
    contains "$out" 'rail1: 12 of 12 nodes healthy, 5 switches, from mlx5_1 port 1 of n1'
    tell 1 PerformanceSet r1leaf1 '[5] PortCounters.SymbolErrorCounter=7'
    tell 0 Unlink 'n8 mlx5_0' '[1]'
    run railyard fabric --json --from n1
    faults_are 'errors - - r1leaf1 5' 'missing n8 ib0 r0leaf1 4'
    fails railyard fabric --from n1,n2
    contains "$err" 'from one node'
    chdef n2 ip=10.99.0.1
    fails railyard fabric --from n2
    contains "$err" 'cannot run ibstat on n2'
}

full_only test_a_rail_without_a_link_or_a_subnet_manager test_swapped_cables_and_a_slow_link

run_tests
