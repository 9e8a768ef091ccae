#!/bin/bash
# The node program's questions about its fabric, put to a real opensm.
# shellcheck source=sim_lib.sh
. "$(dirname "$0")/sim_lib.sh"

before_each() {
    build_cluster 1 2 2 1
    install_diags bin
    export PATH=$WORK/bin:$PATH TMPDIR=$WORK
}

after_each() { stop_fabrics; }

# ask NODE [GUID]...: through the node's port on rail 0.
ask() {
    local libraries
    libraries=$SIM_LAYER/usr/lib/$(uname -m)-linux-gnu
    IBSIM_SOCKNAME=rail0 SIM_HOST="$1 mlx5_0" LD_LIBRARY_PATH=$libraries \
        LD_PRELOAD=$libraries/umad2sim/libumad2sim.so "$STAGE/../fabric/ask_subnet" "${@:2}" 2>>errors
}

switch_guid() { echo "0x$(grep -E "^Switch.*# \"$1\"" net0 | cut -d'"' -f2 | cut -d- -f2)"; }

test_opensm_tells_its_guid_and_which_switches_it_has() {
    local manager
    start_fabric 0
    start_manager 0
    manager=$(printf '0x%016x' "$(sminfo -C mlx5_0 2>/dev/null | grep -o 'guid 0x[0-9a-f]*' | cut -d' ' -f2)")
    equal "$(ask n4 "$(switch_guid r0leaf0)" "$(switch_guid r0leaf1)" "$manager" 0x1234 || echo "status $?: $(<errors)")" \
        "$manager $(switch_guid r0leaf1) 2 yes yes yes no"
}

test_a_limited_member_on_the_managers_switch_concludes_nothing_from_a_missing_path() {
    local leaves
    echo 'Default=0x7fff, ipoib: ALL=limited, SELF=full;' >partitions
    start_fabric 0
    SIM_NODE=r0leaf1 start_manager 0 -P "$PWD/partitions"
    leaves=("$(switch_guid r0leaf0)" "$(switch_guid r0leaf1)")
    equal "$(ask n4 "${leaves[@]}")" "${leaves[1]} ${leaves[1]} 2 hidden yes"
    equal "$(ask n2 "${leaves[@]}")" "${leaves[1]} ${leaves[0]} 2 no yes"
}

full_only test_a_limited_member_on_the_managers_switch_concludes_nothing_from_a_missing_path
run_tests
