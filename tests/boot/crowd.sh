#!/bin/bash
# Many nodes that call at once: 200 in a full run, else 12 through a fan-out of 4.
# shellcheck source=cluster.sh
. "$(dirname "$0")/cluster.sh"
if [[ ${TEST_FULL:-} ]]; then enter_cluster 200; else enter_cluster 12; fi
prepare_nodes

test_all_end_booted_while_lsdef_answers() {
    local node began calls=() answers=0 slowest=0 took
    boot_script a
    chdef -t group all postscripts=confignetwork postbootscripts=a
    [[ ${TEST_FULL:-} ]] || settings 'fanout = 4;'
    set_up all
    start_server
    began=$SECONDS
    for node in "${!sshd_of[@]}"; do
        boot "$node" &>"$node.log" &
        calls+=($!)
    done
    until has_status all booted; do
        ((SECONDS - began < 400)) || fail "they stay at: $(railyard status)"
        took=${EPOCHREALTIME/./}
        lsdef n1 >/dev/null
        took=$(((${EPOCHREALTIME/./} - took) / 1000))
        slowest=$((took > slowest ? took : slowest)) answers=$((answers + 1))
        sleep 0.2
    done
    echo "# $node_count nodes in $((SECONDS - began)) s; the slowest of $answers lsdef took $slowest ms;" \
        "the server's $(grep VmHWM "/proc/$server/status" | xargs), $(awk '{ print ($14 + $15) / 100 }' "/proc/$server/stat") s of CPU" >&4
    for node in "${calls[@]}"; do wait "$node"; done
    for node in "${!sshd_of[@]}"; do equal "$(ran "$node")" a; done
    equal "$(railyard status | xargs)" "STATUS LAST RUN RAILS COUNT NODES booted changed - $node_count n[1-$node_count]"
}

test_status_draws_a_map_on_a_terminal() {
    chdef n1-n9 status=booted
    chdef n3 status=failed
    chdef n4 status=postbooting
    on_terminal 'railyard status n1-n12'
    contains "$out" $'\e[97;41mX\e[0m'
    NO_COLOR=1 on_terminal 'railyard status n1-n12'
    contains "$out" 'n1  ooX~ooooo. ..'
    contains "$out" 'o 7 good  . 3 unknown  ~ 1 busy  X 1 failed'
    railyard status n1 --watch --json >seen &
    daemons+=($!)
    soon test -s seen
    chdef n1 status=failed
    soon grep -q failed seen
    equal "$(jq -r .health seen | xargs)" 'good failed'
    chdef n2 ip=10.99.0.1
    equal "$(railyard status n2,n5 --live --json | jq -r .health | xargs)" 'failed good'
}

run_tests 4>&1
