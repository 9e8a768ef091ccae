#!/bin/bash
# Plants each kind of fault at seeded places in fat trees of several shapes, and expects railyard
# fabric to name exactly that fault, with its switch and port. TEST_SEED picks other places.
# shellcheck disable=SC2016  # awk's fields
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

shapes=('3 2 4 2 2')
[[ ! ${TEST_FULL:-} ]] || shapes+=('1 3 4 2 1' '1 6 8 2 2' '3 2 4 2 1' '1 2 18 1 8' '1 20 20 10 2' '4 6 6 3 2' '2 3 3 3 1')

# Sets the rail, a node with its leaf and port, and one of that leaf's uplinks.
pick() {
    local index=$((RANDOM % (pods * leaves * hosts)))
    rail=$((RANDOM % 2)) node=n$((index + 1)) port=$((index % hosts + 1))
    leaf=r${rail}leaf$((index / hosts)) uplink=$((hosts + 1 + RANDOM % (spines * links)))
    at_node="\$1 == \"$leaf\" && \$2 == $port" at_uplink="\$1 == \"$leaf\" && \$2 == $uplink"
}

# in_each_tree PLANT: calls it on healthy trees, once without and once with an earlier sweep.
in_each_tree() {
    local shape
    RANDOM=${TEST_SEED:-1}
    for shape in "${shapes[@]}"; do
        read -r pods leaves hosts spines links <<<"$shape"
        for is_known in false true; do
            rm -rf state
            build_cluster "$pods" "$leaves" "$hosts" "$spines" "$links"
            if $is_known; then
                finds
                equal "$(listed note)" ''
            fi
            pick
            echo "shape $shape, earlier sweep $is_known, $node at $leaf port $port, uplink $uplink"
            "$1"
        done
    done
}

# The fault is still there at the next sweep, and gone once the cables are as they were.
stays_until_mended() {
    finds "$@"
    finds "$@"
    for rail in 0 1; do fattree cables $rail "$pods" "$leaves" "$hosts" "$spines" "$links" >cables$rail; done
    finds
}

swap_cables() {
    edit 0 "\$3 == \"$node mlx5_0\" { \$3 = \"$node mlx5_1\" }"
    edit 1 "\$3 == \"$node mlx5_1\" { \$3 = \"$node mlx5_0\" }"
    judge
    contains "$out" 'ib0 and ib1 are swapped'
    set -- "wrong-fabric $node ib0 r1${leaf:2} $port" "wrong-fabric $node ib1 r0${leaf:2} $port"
    stays_until_mended "$@"
}
test_swapped_cables() { in_each_tree swap_cables; }

cable_both_to_one_fabric() {
    local free=$((hosts + spines * links + 1))
    edit $((1 - rail)) "\$3 ~ /^$node / { next }"
    printf '%s\t%s\t%s\t1\t4xHDR\n' "$leaf" $free "$node mlx5_$((1 - rail))" >>"cables$rail"
    stays_until_mended "wrong-fabric $node ib$((1 - rail)) $leaf $free"
}
test_both_cables_in_one_fabric() { in_each_tree cable_both_to_one_fabric; }

unplug_node() {
    edit "$rail" "$at_node { next }"
    if $is_known; then set -- "$leaf $port"; else set -- '- -'; fi
    stays_until_mended "missing $node ib$rail $1"
}
test_a_missing_node() { in_each_tree unplug_node; }

slow_down_links() {
    local rates=(1xHDR 2xHDR 4xEDR 4xSDR)
    edit "$rail" "$at_node { \$5 = \"${rates[RANDOM % 4]}\" } $at_uplink { \$5 = \"${rates[RANDOM % 4]}\" }"
    stays_until_mended "slow-link $node ib$rail $leaf $port" "slow-link - - $leaf $uplink"
}
test_slow_links() { in_each_tree slow_down_links; }

unplug_uplink() {
    edit "$rail" "$at_uplink { next }"
    stays_until_mended "few-uplinks - - $leaf $uplink"
}
test_a_leaf_with_fewer_uplinks() { in_each_tree unplug_uplink; }

spoil_links_to_the_core() {
    local spine=r${rail}spine$((RANDOM % (pods * spines))) up=$((leaves * links + 1))
    ((pods > 1)) || return 0
    edit "$rail" "\$1 == \"$spine\" && \$2 == $up { \$5 = \"2xHDR\" }"
    if $is_known; then
        edit "$rail" "\$1 == \"$spine\" && \$2 == $((up + 1)) { next }"
        set -- "lost-link - - $spine $((up + 1))"
    fi
    stays_until_mended "slow-link - - $spine $up" "$@"
}
test_links_to_the_core() { in_each_tree spoil_links_to_the_core; }

switch_leaf_off() {
    local n first=$((${node#n} - port + 1)) place='-'
    edit "$rail" "\$1 == \"$leaf\" { next }"
    ! $is_known || set -- "switch-gone - - $leaf -"
    for ((n = 0; n < hosts; n++)); do
        if $is_known; then place="$leaf $((n + 1))"; else place='- -'; fi
        set -- "$@" "missing n$((first + n)) ib$rail $place"
    done
    stays_until_mended "$@"
}
test_a_leaf_that_is_off() { in_each_tree switch_leaf_off; }

move_cables() {
    local free=$((hosts + spines * links + 1))
    $is_known || return 0
    edit "$rail" "$at_node { \$2 = $free } $at_uplink { \$2 = $((free + 1)) }"
    finds "moved $node ib$rail $leaf $free" "moved - - $leaf $((free + 1))"
    contains "$out" "has moved from $leaf port $port to $leaf port $free"
    finds
}
test_cables_that_have_moved() { in_each_tree move_cables; }

add_stranger() {
    local free=$((hosts + spines * links + 1))
    printf '%s\t%s\t%s\t1\t4xHDR\n' "$leaf" $free 'oss1 mlx5_0' >>"cables$rail"
    finds
    equal "$(listed note)" "undefined-host - - $leaf $free"
}
test_a_host_that_is_not_defined() { in_each_tree add_stranger; }

run_tests
