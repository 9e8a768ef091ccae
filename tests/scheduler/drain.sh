#!/bin/bash
# --drain, with a real slurmctld and running jobs.
# shellcheck disable=SC2016  # much here is for a node's shell
# shellcheck source=slurm_cluster_lib.sh
. "$(dirname "$0")/slurm_cluster_lib.sh"
enter_cluster 4 slurmd slurmctld slurm-client

before_each() {
    define_nodes
    make_site
    postscript step <<<'[[ ! -e /tmp/job.began ]] || { echo "a job is running"; exit 9; }; [[ ",$BAD," != *,$NODE,* ]]'
    postscript waits <<<'touch /xcatpost/begun; until [[ -e /xcatpost/go ]]; do sleep 0.1; done'
    start_slurm SchedulerParameters=batch_sched_delay=0 'NodeName=n[1-4] CPUs=2 RealMemory=100'
}
after_each() {
    let_go
    stop_slurm
}

let_go() {
    local node
    for node in "${!sshd_of[@]}"; do on "$node" sh -c 'mkdir -p /xcatpost; touch /xcatpost/go'; done
}
has_begun() { on "$1" test -e /xcatpost/begun; }
has_said() { grep -qF -- "$1" said; }

# finishes STATUS: waits for the command in the background, whose output is in the file "said".
finishes() {
    run wait "$running"
    cat said
    equal "$status" "$1"
}

test_each_node_is_worked_on_once_idle_and_only_our_successes_are_resumed() {
    start_job n1
    scontrol update nodename=n3 state=drain reason='bad fan'
    chdef -t site bad=n4
    updatenode all step --drain &>said &
    running=$!
    soon has_said 'n1: drained; waiting for jobs to end'
    soon was_visited n2 && soon has_said 'n4: failed'
    soon states_are 'draining idle drained drained'
    untouched n1
    end_job n1
    finishes 1
    equal "$(states) $(reason_of n3)" 'idle idle drained drained bad fan'
    contains "$(reason_of n4)" 'run 1: updatenode failed: step: exit code 1'
    has_said 'n3: stays drained in Slurm: bad fan' && has_said 'n4: stays drained in Slurm: railyard '
    succeeds xdsh n4 --drain true # Other work does not mend it.
    equal "$(states)" 'idle idle drained drained'
    chdef -t site bad=
    succeeds updatenode --retry
    equal "$(states) $(railyard runs --owed)" 'idle idle drained idle '
}

test_a_signal_resumes_the_untouched_and_retry_carries_on_after_kill() {
    start_job n1
    updatenode n1-n3 waits --drain --batch 2 &>said &
    running=$!
    soon has_begun n2 && soon has_said 'n1: drained'
    equal "$(states)" 'draining drained idle idle'
    kill -TERM $running
    finishes 1
    equal "$(states)" 'mixed drained idle idle'
    has_said 'n2: stays drained in Slurm'
    let_go

    updatenode --retry &>said &
    running=$!
    soon states_are 'draining idle idle idle'
    fails updatenode n1 waits --drain
    contains "$err" 'run 2 has drained it for the same work'
    kill -KILL $running
    finishes 137
    end_job n1
    succeeds updatenode --retry --json
    contains "$(results)" 'n1 changed'
    equal "$(states) $(railyard runs --owed)" 'idle idle idle idle '
}

test_a_suspended_job_counts_and_a_busy_node_is_skipped_at_the_timeout() {
    start_job n1
    scontrol suspend "$(squeue -h -o %i)"
    SQUEUE_USERS=nobody run updatenode n1,n2 step --drain --drain-timeout 0 --canary 1 --json
    equal "$status $(results) $(jq -r '.failure // empty' <<<"$out")" '1 n1 skipped,n2 changed not-idle'
    lacks "$(states)" drain
    scontrol resume "$(squeue -h -o %i)"
}

test_nothing_is_touched_unless_slurm_has_every_node() {
    mkdef login1 groups=all ip=127.0.0.9
    fails updatenode all step --drain
    contains "$err" 'login1 is no NodeName or NodeHostName in Slurm'
    PATH=${PATH%:*} fails updatenode n1 step --drain
    contains "$err" 'the nodes cannot be drained'
    start_job n1
    succeeds updatenode n1 step --drain --dry-run
    run updatenode n2,login1 step --drain
    untouched n2
    chdef n3 ip=127.0.0.3
    run updatenode n3 step --drain --json
    equal "$(results) $(states)" 'n3 unreachable mixed idle idle idle'
}

test_what_an_administrator_does_meanwhile_stands() {
    start_job n1
    updatenode n1,n2 waits --drain &>said &
    running=$!
    soon has_begun n2 && soon has_said 'n1: drained'
    scontrol update nodename=n2 state=drain reason='bad fan'
    scontrol update nodename=n1 state=resume
    soon has_said 'someone has resumed it'
    let_go
    finishes 1
    equal "$(states) $(reason_of n2)" 'mixed drained idle idle bad fan'
}

test_other_work_keeps_off_a_node_that_a_live_run_will_resume() {
    updatenode n1 waits --drain &>said &
    running=$!
    soon has_begun n1
    fails xdsh n1 --drain touch /xcatpost/other
    contains "$err" 'run 1 has drained it for other work'
    fails on n1 test -e /xcatpost/other
    let_go
    finishes 0
    scontrol update nodename=n2 state=down reason='Not responding'
    scontrol update nodename=n3 state=down reason='bad fan'
    fails xdsh n2,n3 --drain false
    equal "$(states) $(reason_of n3)" 'idle drained down idle bad fan'
    contains "$(reason_of n2)" 'run 3: xdsh failed'
}

test_a_node_owes_its_work_until_it_is_resumed() {
    updatenode n1 waits --drain &>said &
    running=$!
    soon has_begun n1
    kill -TERM "$controller"
    soon eval '! kill -0 $controller'
    let_go
    soon has_said 'waiting for Slurm'
    contains "$(railyard runs --owed)" 'owed by n1'
    start_slurmctld
    finishes 0
    equal "$(railyard runs --owed)" ''
    soon states_are 'idle idle idle idle'
}

test_what_the_gate_rejects_is_drained_again_and_a_retry_waits_for_no_job() {
    local gate='sinfo -h -n "$RAILYARD_NODES" -t drain -o %N >>drained; test -e open'
    scontrol update nodename=n2 state=drain reason='bad fan'
    run updatenode all step --drain --batch 3 --gate "$gate"
    equal "$status $(states) $(reason_of n2)" '3 drained drained drained idle bad fan'
    contains "$(reason_of n1)" 'run 1: updatenode failed: the work is done, but the gate exited with code 1'
    fails updatenode --retry
    equal "$(states)" 'drained drained drained idle'
    scontrol update nodename=n3 state=resume
    start_job n3
    touch open
    succeeds updatenode --retry
    soon states_are 'idle drained mixed idle'
    equal "$(xargs <drained) $(railyard runs --owed)" 'n2 n2 n2 '
}

test_a_rollback_resumes_only_a_node_whose_work_it_takes_back_whole() {
    echo new >conf
    echo "$PWD/conf -> /srv/t/conf" >list
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    chdef all provmethod=compute
    chdef n2 postscripts=step
    fails updatenode n1,n2 -F -P --drain --gate false
    succeeds railyard rollback 1 --drain
    soon states_are 'idle drained idle idle'
    contains "$err" 'n2: stays drained in Slurm'
}

test_a_rollback_resumes_what_a_retry_has_drained_unless_that_changed_more() {
    echo new >conf
    printf '%s\n' '#!/bin/sh' '[ ! -e /tmp/picky ] || [ ! -e /srv/u/conf ]' >conf.post
    printf '%s\n' "$PWD/conf -> /srv/u/conf" EXECUTE: "$PWD/conf.post" >list
    mkdef -t osimage compute imagetype=linux "synclists=$PWD/list"
    chdef all provmethod=compute
    on n2 touch /tmp/picky && on n3 touch /tmp/picky
    fails updatenode n1-n4 -F --drain --batch 3 --gate false
    fails updatenode n2 --retry
    fails updatenode n1 --retry
    printf '%s\n' "$PWD/conf -> /srv/u/conf" "$PWD/list -> /srv/list" EXECUTE: "$PWD/conf.post" >list
    fails updatenode n3 --retry
    equal "$(states)" 'drained drained drained idle'
    succeeds railyard rollback 1 --drain
    soon states_are 'idle idle drained idle'
}

test_a_rejected_node_stays_rejected_if_its_next_gate_is_interrupted() {
    fails xdsh n1 --drain --gate false true
    xdsh --retry --gate 'echo $$ >gate; exec sleep 600' true &>said &
    running=$!
    soon test -s gate
    kill -KILL $running "$(<gate)"
    finishes 137
    rm gate
    xdsh --retry true &>said &
    running=$!
    soon test -s gate
    kill -TERM $running
    finishes 1
    equal "$(states)" 'drained idle idle idle'
    has_said 'n1: stays drained in Slurm'
}

test_a_rejected_node_that_cannot_be_drained_again_is_named() {
    mkdir bin
    printf '%s\n' '#!/bin/sh' "[ ! -e $PWD/refuse ] || [ \$1 != update ] || exit 1" \
        "exec $(command -v scontrol) \"\$@\"" >bin/scontrol
    chmod +x bin/scontrol
    PATH=$PWD/bin:$PATH fails xdsh n1 --drain --gate 'touch refuse; false' true
    contains "$err" 'n1: has failed, but could not be drained, and may get jobs'
}

full_only test_a_rollback_resumes_what_a_retry_has_drained_unless_that_changed_more \
    test_a_rejected_node_stays_rejected_if_its_next_gate_is_interrupted \
    test_a_rejected_node_that_cannot_be_drained_again_is_named
full_only test_a_rollback_resumes_only_a_node_whose_work_it_takes_back_whole
full_only test_other_work_keeps_off_a_node_that_a_live_run_will_resume
full_only test_a_node_owes_its_work_until_it_is_resumed test_what_an_administrator_does_meanwhile_stands \
    test_nothing_is_touched_unless_slurm_has_every_node test_a_suspended_job_counts_and_a_busy_node_is_skipped_at_the_timeout
run_tests
