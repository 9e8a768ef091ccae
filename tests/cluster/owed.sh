#!/bin/bash
# A node owes a piece of work until that same work has succeeded on it.
# shellcheck disable=SC2016  # the nodes' variables
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_cluster 3

before_each() {
    define_nodes
    make_site
    postscript job <<<'[[ $MENDED ]]'
    postscript other <<<true
    for node in n1 n2 n3; do rm -f "$(root_of $node)/mended"; done
}

owed() { railyard runs --owed --json | jq -r '"\(.run):\(.nodes)"' | xargs; }
mend_nodes() { for node in n1 n2 n3; do touch "$(root_of $node)/mended"; done; }

test_a_try_on_one_node_leaves_the_others_owing() {
    fails updatenode all job --batch 1 --max-failures 9
    chdef -t site mended=yes
    succeeds updatenode n1 job
    succeeds updatenode all other
    succeeds railyard diagnose
    lacks "$out" 'nothing to do'
    contains "$out" '-P job  (owed by n[2-3])'
    equal "$(railyard status --json | jq -r .health | xargs)" 'good degraded degraded'
    contains "$(railyard status)" 'changed, owes run 1'
    succeeds updatenode --retry --json
    equal "$(results)" 'n2 changed,n3 changed'
    contains "$err" 'run 1 (updatenode all --batch 1 --max-failures 9 -P job) left 2 nodes undone'
    contains "$(railyard runs -n 1)" '--retry --batch 1'
    equal "$(owed)" ''
}

test_the_latest_work_comes_first_and_the_earlier_is_named() {
    fails updatenode n1,n2 job
    fails updatenode n3 'job again'
    contains "$(railyard diagnose 1)" 'run the same updatenode with --retry'
    chdef -t site mended=yes
    succeeds updatenode --retry --json
    equal "$(results)" 'n3 changed'
    contains "$err" 'also owed: run 1'
    SUDO_USER=ann succeeds updatenode n1 other,job # anyone's success counts, also within a longer list
    equal "$(owed)" 1:n2
}

test_another_command_settles_nothing() {
    fails xdsh all test -e /mended
    succeeds xdsh --retry --json uptime
    equal "$(results)" 'n1 changed,n2 changed,n3 changed'
    contains "$err" 'still undone: n[1-3]; this command did different work'
    succeeds xdsh n2 true
    fails xdsh --retry
    contains "$err" 'give the command of run 1 again'
    fails xdsh --retry reboot # never on the nodes of a run that is not the last
    contains "$err" 'no node owes this work'
    mend_nodes
    succeeds xdsh --retry --json 'test -e /mended'
    equal "$(results) $(owed)" 'n1 changed,n2 changed,n3 changed '
}

test_other_files_settle_nothing() {
    echo a >a && echo b >b
    fails xdcp n1,n2 a /proc/a
    succeeds xdcp --retry b /srv/t/b
    equal "$(owed)" '1:n[1-2]'
}

test_what_is_owed_outlasts_the_record() {
    fails updatenode all job
    sqlite3 state/runs.db 'UPDATE runs SET began = 1000'
    chdef -t site mended=yes
    succeeds updatenode n1 --retry
    fails railyard runs 1
    succeeds railyard diagnose
    contains "$out" '2 undone: n[2-3]'
    succeeds updatenode --retry --json
    equal "$(results)" 'n2 changed,n3 changed'
}

test_a_retry_spares_the_nodes_that_the_site_excludes() {
    fails updatenode all job
    chdef -t site mended=yes excludenodes=n2
    succeeds updatenode --retry --json
    equal "$(results)" 'n1 changed,n3 changed'
    fails updatenode --retry
    equal "$(railyard status --live --json | jq -r .node | xargs) $(owed)" 'n1 n3 1:n2'
}

test_work_can_be_given_up() {
    fails updatenode all job
    fails xdsh n1 false
    succeeds railyard runs --forget 1 n1,n2
    equal "$(owed)" '1:n3 2:n1'
    fails railyard runs --forget 1 n1
    succeeds railyard runs --forget all
    equal "$(owed)" ''
}

test_what_is_known_of_a_node_follows_its_name_and_the_dump() {
    rm /root/.ssh/known_hosts
    chdef n1 ip=10.99.1.2
    fails updatenode n1 job
    railyard resources n1
    settings 'host_keys = "strict";'
    chdef -t node -o n1 -n m1
    equal "$(owed) $(railyard status m1 --json | jq .last_run.id)" '1:m1 1'
    rmdef m1
    equal "$(owed)" ''
    railyard undo
    equal "$(owed)" 1:m1
    dumpxCATdb -p bak
    rm -r state
    restorexCATdb -p bak
    succeeds railyard resources m1 --cached
    succeeds xdsh m1 true
    rmdef m1
    mkdef m1 groups=all
    run railyard resources m1 --cached
    contains "$out" 'never been read'
}

test_a_failure_counts_after_another_run_has_succeeded() {
    postscript job <<<'[[ $NODE == n1 ]] && touch /started && until [[ -e /mended ]]; do sleep 0.1; done || [[ -e /mended ]]'
    rm -f "$(root_of n1)/started"
    updatenode n1,n2 job --batch 1 &
    soon test -e "$(root_of n1)/started"
    touch "$(root_of n2)/mended"
    succeeds updatenode n2 job
    mv "$(root_of n2)/mended" "$(root_of n1)"
    wait $! || true
    equal "$(owed)" 1:n2
}

test_another_node_of_the_same_name_owes_nothing() {
    fails updatenode all job
    rmdef n1,n3
    railyard undo
    equal "$(owed)" '1:n[1-3]'
    rmdef n1,n3
    mkdef n3 groups=all
    mkdef n4 groups=all
    chdef -t node -o n4 -n n1
    equal "$(owed)" 1:n2
}

test_status_names_the_run_that_skipped_a_node() {
    succeeds updatenode all other
    fails updatenode all job --canary 1
    equal "$(railyard status --json | jq -r '"\(.health):\(.owed_run)"' | xargs)" 'failed:2 good:2 good:2'
}


test_a_retry_spares_a_node_that_a_later_run_excluded() {
    fails updatenode all job
    fails updatenode all,-n2 job
    contains "$(railyard diagnose)" 'updatenode n2 --retry'
    contains "$(railyard runs --owed)" 'for the excluded n2'
    fails updatenode n1 job # which does not take the exclusion back
    chdef -t site mended=yes
    succeeds updatenode --retry --json
    equal "$(results) $(owed)" 'n1 changed,n3 changed 1:n2'
    contains "$err" "still undone: n2; a noderange has excluded these nodes from this work; to include them, put 'n2' before --retry"
    fails updatenode --retry
    contains "$err" "put 'n2' before --retry"
    succeeds updatenode n2 --retry --json
    equal "$(results) $(owed)" 'n2 changed '
}

test_every_form_of_exclusion_holds_until_a_run_takes_the_node() {
    local range
    retried() { { xdsh --retry --json false || true; } | jq -r .node | sort | xargs; }
    echo n2 >keep
    printf '%s\n' n1 -n2 >list
    for range in n1,-n2 'n1,-^keep' ^list '^list@all' '(n[1-2],-n2)@all'; do
        fails xdsh all false
        fails xdsh "$range" false
        equal "$range: $(retried)" "$range: n1 n3"
    done
    fails xdsh all false
    succeeds xdsh all,-n2 true # other work
    equal "$(retried)" 'n1 n2 n3'
    fails xdsh all,-n3 --retry false
    contains "$err" "put 'n3' before --retry"
    equal "$(retried)" 'n1 n2'
    fails xdsh all,-^<(echo n2) false
    equal "$(retried)" 'n1 n3'
}

run_tests
