#!/bin/bash
# Waves, the terminal, and the records of runs.
# shellcheck disable=SC2016  # much here is for a node's shell
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 6

before_each() {
    define_nodes
    make_site
    postscript step <<<'echo "ran $*"; [[ ",$BAD," != *,$NODE,* ]] || { echo "no luck on $NODE"; exit 3; }'
    postscript waits <<<'touch /xcatpost/begun; until [[ -e /xcatpost/go ]]; do sleep 0.1; done'
}
after_each() {
    local node
    for node in "${!sshd_of[@]}"; do on "$node" touch /xcatpost/go 2>/dev/null || true; done
}

has_begun() { on "$1" test -e /xcatpost/begun; }

test_a_failed_canary_stops_the_rest_and_retry_goes_on() {
    chdef -t site bad=n2
    run updatenode all 'step secret' --canary 2 --json
    equal "$status $(results)" '1 n1 changed,n2 failed,n3 skipped,n4 skipped,n5 skipped,n6 skipped'
    contains "$err" 'stopped: the canary n2 did not succeed'
    equal "$(status_of n3)" out-of-sync
    untouched n3
    chdef -t site bad=
    succeeds updatenode n1 step --dry-run
    succeeds updatenode --retry --json
    equal "$(results)" 'n2 changed,n3 changed,n4 changed,n5 changed,n6 changed'
    contains "$out" 'ran secret'
    succeeds updatenode --retry
    equal "$out" ''
    contains "$err" 'run 3 (updatenode --retry --canary 2 -P step) left nothing to try again'
    succeeds railyard runs
    lacks "$out" secret
    contains "$out" 'updatenode all --canary 2 -P step  (1 changed, 1 failed, 4 skipped)'
    SUDO_USER=another fails updatenode --retry
    contains "$err" 'another has no updatenode on record'
}

test_retry_keeps_the_pace_so_a_bad_mend_meets_the_canary() {
    chdef -t site bad=n1
    fails updatenode all step --canary 1 --batch 50%
    contains "$(railyard diagnose)" "fix the cause, then run 'updatenode --retry'"
    run updatenode --retry --batch 2 --json
    equal "$(results)" 'n1 failed,n2 skipped,n3 skipped,n4 skipped,n5 skipped,n6 skipped'
    contains "$err" 'run 1 (updatenode all --canary 1 --batch 50% -P step) left 6 nodes undone'
    untouched n2
    run updatenode --retry --canary 0 --json
    equal "$(results)" 'n1 failed,n2 changed,n3 skipped,n4 skipped,n5 skipped,n6 skipped'
    contains "$err" 'stopped: 1 node failed in batch 1 of 3'
    contains "$(railyard runs -n 1)" 'updatenode --retry --canary 0 --batch 2 -P step'
    fails xdsh n1-n3 -f 1 'test $NODE != n2'
    contains "$(railyard runs -n 1)" '(2 succeeded, 1 failed)'
    contains "$(railyard diagnose)" 'run the same xdsh with --retry'
    succeeds xdsh --retry true
    contains "$(railyard runs -n 1)" 'xdsh --retry --fanout 1'
    fails updatenode n1 'confignetwork --no-such' --dry-run
    equal "$(railyard diagnose --json | jq -r '.causes[].next' | grep -c -e --retry)" 0 # which would take up an older run
}

test_a_retry_of_some_nodes_leaves_the_others_for_the_next() {
    chdef -t site bad=n1
    fails updatenode all step --canary 1
    chdef -t site bad=
    succeeds updatenode n1,n2 --retry
    succeeds updatenode n3 --retry --canary 0
    contains "$err" 'still undone: n[4-6]; the next --retry will include them'
    succeeds railyard diagnose
    contains "$out" '3 undone: n[4-6]'
    contains "$out" "to continue, run 'updatenode --retry'"
    succeeds updatenode --retry --dry-run --json
    contains "$err" 'left 3 nodes undone'
    equal "$(jq -r .node <<<"$out" | sort | xargs)" 'n4 n5 n6'
    contains "$(railyard runs -n 1)" '--canary 1'
    postscript other <<<true
    succeeds updatenode n4 --retry -P other
    contains "$err" 'still undone: n[4-6]; this command did different work'
    succeeds updatenode --retry --json
    equal "$(results) $(jq -r '.scripts[].name' <<<"$out" | uniq)" 'n4 changed,n5 changed,n6 changed step'
    fails updatenode n44 --retry
    contains "$err" n44
}

test_a_noderange_after_retry_does_not_widen_a_command() {
    fails xdsh all false
    fails xdsh --retry n1 'cd /; touch /xcatpost/hit'
    contains "$err" "'n1' names nodes, and those go before --retry"
    equal "$out" ''
    succeeds xdsh --retry 'n1() { :; }; n1'
}

test_a_batch_starts_when_the_last_has_ended() {
    local running
    updatenode all waits --canary 1 --batch 40% &
    running=$!
    soon diagnosis_has 'running waits'
    soon has_begun n1 && untouched n2
    on n1 touch /xcatpost/go
    soon has_begun n2 && soon has_begun n3 && soon has_begun n4
    on n2 touch /xcatpost/go && on n3 touch /xcatpost/go
    soon diagnosis_has '3 changed, 1 running, 2 waiting'
    soon is_running n4 waits
    soon eval '[[ $(status_of n3) == synced ]]'
    echo 'exit 9' >>postscripts/waits # the later batches still get what the first got
    succeeds railyard diagnose
    contains "$out" 'phase: batch 1 of 2; still going'
    contains "$out" $'1 running: n4\n  running waits'
    untouched n5
    fails updatenode --retry
    contains "$err" 'is still running'
    on n4 touch /xcatpost/go
    soon has_begun n5 && soon has_begun n6
    after_each
    wait $running
}

test_too_many_failures_stop_the_run() {
    chdef -t site bad=n1,n3
    run updatenode all step --batch 2 --max-failures 1 --json
    equal "$status $(results)" '2 n1 failed,n2 changed,n3 failed,n4 changed,n5 skipped,n6 skipped'
    run xdsh all -f 1 --max-failures 0 --json 'test $NODE != n2'
    equal "$status $(results)" '1 n1 changed,n2 failed,n3 skipped,n4 skipped,n5 skipped,n6 skipped'
    succeeds xdsh n1,n3,n4 --retry --json 'test $NODE != n2'
    equal "$(results)" 'n3 changed,n4 changed'
    fails xdsh --retry --json 'test $NODE != n2'
    equal "$(results)" 'n2 failed,n5 skipped,n6 skipped'
    for flag in '--batch 0' '--batch 101%' '--canary x' '--max-failures -1' '--json --fold'; do
        # shellcheck disable=SC2086  # a flag and its value
        fails updatenode all step $flag
    done
    untouched n6
}

test_a_dead_node_is_no_canary_and_stops_nothing_but_a_lost_one_does() {
    chdef n1,n3 'ip=|127.0.0.($1)|'
    run updatenode all step --canary 1 --batch 2 --max-failures 0 --json
    equal "$status $(results)" '2 n1 unreachable,n2 changed,n3 unreachable,n4 changed,n5 changed,n6 changed'
    chdef -t site bad=n2
    run updatenode all step --canary 1 --json
    equal "$status $(results)" '2 n1 unreachable,n2 failed,n3 skipped,n4 skipped,n5 skipped,n6 skipped'
    run xdsh n4-n6 --batch 1 --json 'p=$$; until grep -q sshd /proc/$p/comm; do p=$(ps -o ppid= $p | xargs); done; kill -9 $p'
    equal "$(results)" 'n4 failed,n5 skipped,n6 skipped'
}

test_racks_go_one_by_one_through_the_gate() {
    local gate='echo "$RAILYARD_BATCH: $RAILYARD_NODES/$RAILYARD_FAILED_NODES" >>gated; echo looked; test ! -e "shut.$RAILYARD_NODES"'
    chdef n1,n5 rack=r10 && chdef n2,n3 rack=r2 && chdef n4 rack=r9
    fails updatenode all step --batch-by rack
    contains "$err" 'rack is not set for n6'
    fails updatenode all step --batch-by rakc
    fails updatenode all step --batch-by bmcpassword
    fails updatenode all step --gate ''
    untouched n1
    chdef n6 rack=r2 ip=127.0.0.6
    run updatenode all step --batch-by rack --gate "$gate" --dry-run
    [[ ! -e gated ]]
    touch shut.n4
    run updatenode all step --batch-by rack --gate "$gate" --json
    equal "$status $(results)" '2 n1 skipped,n2 changed,n3 changed,n4 changed,n4 failed,n5 skipped,n6 unreachable'
    contains "$err" 'updatenode: gate: looked'
    contains "$err" 'stopped: the gate exited with code 1 after batch 2 of 3 (rack=r9)'
    equal "$(<gated)" $'batch 1 of 3 (rack=r2): n2,n3/n6\nbatch 2 of 3 (rack=r9): n4/'
    equal "$(status_of n4) $(railyard diagnose --json | jq -r '.causes[] | select(.nodes == "n4").failure')" 'failed gate'
    fails updatenode n1-n5 --retry --json
    equal "$(results)" 'n1 skipped,n4 failed,n4 unchanged,n5 skipped'
    rm shut.n4 gated
    succeeds updatenode n1-n5 --retry --json
    equal "$(results) $(status_of n4)" 'n1 changed,n4 unchanged,n5 changed synced'
    equal "$(<gated)" $'the earlier work: n4/\nbatch 1 of 1 (rack=r10): n1,n5/'
    contains "$(railyard runs -n 1)" '--retry --batch-by rack --gate ... -P step'
    contains "$(railyard runs --owed)" '(owed by n6)'
}

# counts: how often the command "counted" has succeeded on each node.
counted='[ ! -e /tmp/bad ] && echo >>/tmp/count'
counts() { for node in n1 n2 n3 n4; do on $node sh -c 'cat /tmp/count 2>/dev/null | wc -l'; done | xargs; }
clear_counts() { for node in n1 n2 n3 n4; do on $node rm -f /tmp/count /tmp/bad; done; }

test_retry_gates_what_a_failed_batch_has_done_and_repeats_none_of_it() {
    clear_counts
    on n2 touch /tmp/bad
    fails xdsh n1-n4 --batch 2 --gate 'echo "$RAILYARD_NODES" >>gated; test ! -e shut' "$counted"
    contains "$err" 'n1: the work is done, but the gate has not tested it'
    contains "$(railyard runs --owed)" 'owed by n[1-4]; only the gate by n1)'
    contains "$(railyard diagnose)" '1 ungated: n1'
    on n2 rm /tmp/bad
    touch shut
    fails xdsh --retry --canary 1 "$counted"
    equal "$(counts)" '1 0 0 0'
    rm shut
    chdef -t node -o n1 -n n9 && chdef -t node -o n9 -n n1
    succeeds xdsh --retry "$counted"
    equal "$(counts) $(xargs <gated) $(railyard runs --owed)" '1 1 1 1 n1 n1 n2 n3,n4 '
}

test_a_corrected_command_goes_to_the_rejected_nodes_but_not_to_the_untested() {
    clear_counts
    fails xdsh n1,n2 --batch 1 --gate false "$counted"
    succeeds xdsh --retry --gate true "$counted;"
    equal "$(counts)" '2 1 0 0'
    railyard runs --forget all
    on n4 touch /tmp/bad
    fails xdsh n3-n5 --batch 2 --gate true "$counted"
    succeeds xdsh n3,n4 --retry "rm -f /tmp/bad; $counted"
    contains "$err" 'n3: left out'
    equal "$(counts)" '2 1 1 1'
    succeeds xdsh n3 --retry --gate '' "$counted"
    equal "$(counts) $(railyard runs --owed --json | jq -c '[.nodes, .ungated]')" '2 1 1 1 ["n[4-5]",null]'
}

test_a_gate_alone_settles_no_other_work_and_no_drift() {
    postscript checked <<<$'# railyard: check\n[[ ! $BAD ]] || { railyard-changed x; [[ $RAILYARD_DRY_RUN ]]; }'
    fails updatenode n1 step,checked --gate 'test -e open'
    chdef -t site bad=n2
    fails updatenode n1 checked
    fails updatenode n1 --retry -P step,checked --check
    touch open
    succeeds updatenode n1 --retry -P step,checked --json
    equal "$(jq -c '[.result, .scripts]' <<<"$out")" '["unchanged",[]]'
    equal "$(railyard runs --owed --json | jq -r .command)" 'updatenode n1 -P checked'
    equal "$(railyard status n1 --json | jq -r '.drift[].script')" checked
}

test_work_that_was_rolled_back_is_owed_again() {
    echo new >conf
    fails xdcp n1,n2 --batch 1 --gate 'test -e open' conf /tmp/rolled
    fails xdcp --retry conf /tmp/rolled
    succeeds railyard rollback 1 --dry-run
    contains "$(railyard runs --owed)" 'only the gate by n1'
    succeeds railyard rollback 1
    contains "$err" 'railyard runs --forget 2'
    touch open
    succeeds xdcp --retry conf /tmp/rolled
    equal "$(on n1 cat /tmp/rolled) $(on n2 cat /tmp/rolled)" 'new new'
}

test_another_run_that_the_gate_rejects_opens_no_gate() {
    clear_counts
    fails xdsh n1,n2 --batch 1 --gate false "$counted"
    SUDO_USER=another fails xdsh n1 --gate false "$counted"
    fails xdsh --retry "$counted"
    equal "$(counts)" '2 0 0 0'
    SUDO_USER=another succeeds xdsh n1 --gate true "$counted"
    contains "$(railyard runs --owed)" '(owed by n2)'
}

test_a_retry_takes_up_the_rollout_and_not_the_run_of_its_gate() {
    postscript health <<<'[[ $HEALTHY ]]'
    fails updatenode n1,n2 step --batch 1 --gate 'updatenode "$RAILYARD_NODES" health'
    chdef -t site healthy=1 bad=n3
    succeeds updatenode --retry --json
    equal "$(results) $(railyard runs --owed)" 'n1 unchanged,n2 changed '
    fails updatenode n2-n4 step --batch 2 --gate true
    contains "$(railyard status n2)" 'changed, not finished'
}

test_a_gate_that_prints_much_does_not_fill_the_memory() {
    succeeds timeout 60 xdsh n1 --gate 'head -c 3000000 /dev/zero
        while [ "$(stat -Lc %s /proc/$$/fd/1)" -gt 2000000 ]; do sleep 0.1; done' true
}

test_a_gate_that_was_interrupted_or_killed_is_repeated() {
    local gate='echo "$RAILYARD_NODES" >>gated; [ -e open ] || { echo $$ >gate; exec sleep 600; }'
    clear_counts
    xdsh n1,n2 --batch 1 --gate "$gate" "$counted" 2>said &
    soon test -s gate
    kill -TERM $!
    fails wait $!
    fails kill -0 "$(<gate)"
    contains "$(<said)" '1 skipped: n2'
    rm gate
    xdsh --retry "$counted" &
    soon test -s gate
    kill -KILL $! "$(<gate)"
    run wait $!
    rm gate
    xdsh n1 --retry "$counted" 2>said &
    soon test -s gate
    kill -TERM $!
    fails wait $!
    contains "$(<said)" 'interrupted before its last gate ended'
    touch open
    succeeds xdsh --retry "$counted"
    equal "$(counts) $(xargs <gated)" '1 1 0 0 n1 n1 n1 n1 n2'
}

test_stop_on_error_skips_the_later_scripts_of_that_node() {
    postscript flash <<<'echo flashed'
    chdef -t site bad=n1
    run updatenode n1,n2 step,flash --stop-on-error
    equal "$status" 1
    contains "$out" 'n1: not run, after that failure: flash'
    contains "$out" 'n2: flashed'
    lacks "$out" 'n1: flashed'
    run updatenode --retry --json
    equal "$(jq -r '[.failure, .scripts[].result] | join(" ")' <<<"$out")" 'exit-status failed skipped'
}

test_the_record_keeps_output_codes_and_times_and_diagnose_groups_causes() {
    local live before
    fails railyard diagnose
    contains "$err" 'no run is on record'
    chdef -t site bad=n1,n2,n4
    chdef n5,n6 'ip=|127.0.0.($1)|'
    run updatenode all step --json
    live=$(jq -S . <<<"$out" | jq -cs 'sort_by(.node)[] | del(.scripts[].seconds)')
    contains "$err" 'railyard diagnose 1'
    succeeds railyard runs 1 --json
    equal "$(jq -cS 'del(.run, .began, .seconds, .scripts[].seconds)' <<<"$out")" "$live"
    succeeds railyard runs last n1,n3 --failed
    [[ $out =~ n1:\ \ \ step:\ failed,\ code\ 3,\ [0-9.]+\ s ]]
    contains "$out" 'n1:     no luck on n1'
    lacks "$out" n3:
    before=$(sqlite3 "$RAILYARD_STATE/runs.db" .dump)
    succeeds railyard diagnose
    contains "$out" 'nodes: 1 changed, 3 failed, 2 unreachable'
    contains "$out" "3 failed: n[1-2,4]
  step: exit code 3
  (n1 printed last: no luck on n1)
  next: see the output with 'railyard runs 1 \"n[1-2,4]\"', fix the cause, then run 'updatenode --retry'"
    contains "$out" $'2 unreachable: n[5-6]\n  cannot connect to port 22: Connection refused\n  next: the node is up, but sshd'
    contains "$out" 'last events:'
    succeeds railyard diagnose 1 --json
    equal "$(jq -c '[.state, .phase, .counts.failed, .causes[1].nodes]' <<<"$out")" '["ended","done",3,"n[5-6]"]'
    equal "$(jq -r '.causes[].failure' <<<"$out" | xargs)" 'exit-status connection-refused'
    equal "$(sqlite3 "$RAILYARD_STATE/runs.db" .dump)" "$before"
    fails railyard runs 7
    fails railyard runs 1 other
}

test_old_records_go_with_their_output() {
    succeeds xdsh n1 -Q seq 50000
    succeeds xdsh n2 true
    equal "$(railyard runs 1 --json | jq -r '.scripts[0].output')" "$(seq 50000)"
    equal "$(railyard runs --node n2 --json | jq .run)" 2
    sqlite3 "$RAILYARD_STATE/runs.db" 'UPDATE runs SET began = began - 86400 * (id = 1) * 3'
    echo 'runs = { keep_days = 2; };' >"$RAILYARD_CONFIG"
    succeeds xdsh n1 true
    equal "$(railyard runs --json | jq .run | xargs) $(ls "$RAILYARD_STATE/runs")" '2 3 '
}

test_a_record_that_cannot_be_written_stops_no_run() {
    succeeds xdsh n1 true
    sqlite3 "$RAILYARD_STATE/runs.db" 'PRAGMA user_version = 9'
    succeeds xdsh n1 echo hi
    equal "$out" 'n1: hi'
    contains "$err" "the run's record is missing"
    fails railyard runs
    contains "$err" 'install a newer one'
}

test_a_killed_run_is_shown_as_abandoned() {
    updatenode n1,n2 waits --fanout 1 &
    soon is_running n1 waits
    soon has_begun n1
    kill -KILL $!
    soon diagnosis_has abandoned
    succeeds railyard diagnose
    contains "$out" $'1 unknown: n1\n  running waits'
    equal "$(status_of n1)" syncing
    after_each
    succeeds updatenode --retry -P step --json
    equal "$(results)" 'n1 changed,n2 changed'
}

test_a_terminal_gets_progress_and_colour_and_ctrl_c_tells_the_states() {
    mkfifo typed
    on n1 mkdir -p /xcatpost && on n1 touch /xcatpost/go
    TERM=xterm SHELL=/bin/bash env --default-signal=INT script -qefc 'exec updatenode all waits --fanout 2' screen <typed >/dev/null &
    exec 7>typed
    soon has_begun n2 && soon has_begun n3
    soon is_running 'n[2-3]' waits
    soon grep -q '1/6 done, 2 running, 0 failed' screen
    printf '\3' >&7
    fails wait $!
    equal "$status" 2
    contains "$(<screen)" $'\033[33m1 changed\033[m: n1'
    contains "$(<screen)" 'n[2-3]: stopped while running waits'
    contains "$(<screen)" $'3 skipped\033[m: n[4-6]'
    on_terminal 'NO_COLOR=1 updatenode n1 step'
    contains "$out" '  1 changed: n1'
    succeeds updatenode n1 step
    lacks "$out$err" $'\033'
}

test_updatenode_folds_too() {
    chdef -t site bad=n5,n6
    run updatenode all step --fold
    equal "$(grep -A1 -e ^= <<<"$out" | grep ^n | xargs)" 'n[1-4] (4) n[5-6] (2)'
    equal "$(grep -c 'Running of postscripts has completed' <<<"$out")" 2
    contains "$err" 'n[5-6]: failed: step: exit code 3'
}

test_a_record_says_succeeded_where_no_change_can_be_seen() {
    xdsh n1 true
    succeeds railyard runs last
    contains "$out" 'n1: succeeded at '
    lacks "$out" changed
    xdcp n1 "$RAILYARD_CONFIG" /tmp/
    contains "$(railyard runs last)" 'n1: changed at '
    equal "$(railyard runs 1 --json | jq -r .result)" changed
    [[ $(updatenode n1 confignetwork >&2 && railyard status n1 --json | jq -r .last_run.time) == ????-??-??T* ]]
}

test_diagnose_shows_a_last_line_that_is_not_text() {
    fails xdsh n1 "printf 'caf\\351\\n'; exit 3"
    succeeds railyard diagnose
    contains "$out" 'n1 printed last: caf\xe9'
}

run_tests
