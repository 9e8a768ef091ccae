#!/bin/bash
# The limits on a node's boot calls, at and past each.
# shellcheck source=../boot/cluster.sh
. "$(dirname "$0")/../boot/cluster.sh"
# shellcheck source=lib.sh
. "$TESTS_DIR/limits/lib.sh"
enter_cluster 1
prepare_nodes
node=n1

start_capped_server() {
    start_server
    [[ $KIT_CC == *sanitize* ]] || prlimit --pid "${server:?}" --as=$((memory * MiB)) --cpu="$seconds"
}

test_the_length_of_a_call() {
    start_capped_server
    equal "$(call 1 "$(bytes 76 ' ')")" ''
    soon grep -q 'n1: .*not a valid boot call' server.log
    equal "$(call 1 "$(bytes 75 ' ')")" taken
}

test_open_calls_and_their_time() {
    local began
    start_capped_server
    began=$SECONDS
    in_background ip netns exec n1 "${caller[@]}" 700 silent 3
    soon awk '/n1: .*complete line in time/ { n++ } END { exit n < 2 }' server.log
    ((SECONDS - began >= 5))
    equal "$(grep -c 'n1 calls too often' server.log)" 1
    equal "$(call 1)" taken
}

# Each second that passes allows one more.
test_calls_in_a_burst_and_after_it() {
    local let_in=0 began before
    refusals() { grep -c 'n1 calls too often' server.log || true; }
    start_capped_server
    began=$SECONDS
    for before in 0 1 2; do
        ((before == 0)) || sleep 1
        call 1
        equal "$(refusals)" "$before"
        while (($(refusals) == before)); do
            ((++let_in <= 21 + SECONDS - began)) || fail "$let_in calls were let in"
            call 1
        done
        ((let_in >= 20))
    done
}

test_new_boots_in_a_burst() {
    local boot began=$SECONDS
    start_capped_server
    for boot in {1..10}; do equal "$(call "$boot")" taken; done
    [[ $(call 11) == later ]] || ((SECONDS - began >= 60))
}

run_tests
