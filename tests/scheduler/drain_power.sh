#!/bin/bash
# --drain with rpower and rinstall: a real slurmctld, and simulated BMCs. A restart of a node's slurmd
# stands for its boot.
# shellcheck source=slurm_cluster_lib.sh
. "$(dirname "$0")/slurm_cluster_lib.sh"
# shellcheck source=../power/lib.sh
. "$TESTS_DIR/power/lib.sh"
needs openssl
enter_cluster 2 slurmd slurmctld slurm-client socat

before_each() {
    define_nodes
    start_slurm SchedulerParameters=batch_sched_delay=0 'NodeName=n[1-2] CPUs=2 RealMemory=100'
    started=$EPOCHSECONDS
    define_bmcs redfish n1,n2
    start_bmcs redfish n1 n2
    touch n1/on n2/on
}
after_each() {
    stop_all
    stop_slurm
}

# boots NODE: Slurm shows a slurmd's start in whole seconds.
boots() {
    soon grep -q "$1: waiting for slurmd to start again" said
    stop_slurmd "$1"
    soon eval "((EPOCHSECONDS > $started))"
    start_slurmd "$1"
}

test_a_node_that_is_off_stays_drained_until_its_slurmd_is_back() {
    start_job n1
    fails rpower n1 stat --drain
    contains "$err" 'takes no --drain'
    succeeds rpower n2 off --drain
    contains "$err" 'n2: stays drained in Slurm'
    succeeds rpower n2 reset --drain
    equal "$out $(states)" 'n2: off mixed drained'
    contains "$(reason_of n2)" 'powered off'
    rpower all on --drain &>said &
    running=$!
    soon grep -q 'n2: waiting for slurmd' said
    soon states_are 'mixed drained'
    boots n2
    succeeds wait $running
    equal "$(states) $(changes n1)|$(changes n2)" 'mixed idle |power 0,power 1'
}

test_rinstall_waits_for_the_jobs_and_each_batch_for_its_slurmd() {
    mkdir tftp
    make_image compute "$PWD/image"
    chdef -t site "tftpdir=$PWD/tftp" "xcatconfdir=$PWD"
    mkdef -t network boot net=10.99.0.0 mask=255.255.0.0
    # shellcheck disable=SC2016  # Railyard's expression
    chdef all provmethod=compute netboot=xnba 'mac=|02:00:00:00:00:0($1)|'
    start_job n1
    rinstall all --drain --batch 1 &>said &
    running=$!
    soon grep -q 'n1: drained; waiting for jobs' said
    equal "$(states) $(changes n1)" 'draining idle '
    end_job n1
    soon grep -q 'n1: waiting for slurmd' said
    equal "$(states) $(changes n1)|$(changes n2)" 'drained idle boot Pxe,reset 1|'
    boots n1
    soon grep -q 'n2: waiting for slurmd' said
    kill -TERM $running
    fails wait $running
    equal "$(states)" 'idle drained'
    contains "$(reason_of n2)" 'interrupted before slurmd started again'
    contains "$(railyard runs --owed)" 'owed by n2'
    : >said # or the last run's words could be taken for this one's
    rinstall --retry &>said &
    running=$!
    boots n2
    succeeds wait $running
    equal "$(states) $(changes n1)$(railyard runs --owed)" 'idle idle '
}

test_a_retry_after_the_gate_resets_nothing_and_approves_nothing() {
    mkdir tftp
    make_image compute "$PWD/image"
    chdef -t site "tftpdir=$PWD/tftp" "xcatconfdir=$PWD"
    mkdef -t network boot net=10.99.0.0 mask=255.255.0.0
    chdef n1 provmethod=compute netboot=xnba mac=02:00:00:00:00:01
    rinstall n1 --drain --gate 'test -e open' &>said &
    running=$!
    boots n1
    fails wait $running
    equal "$(states)" 'drained idle'
    rm -r tftp/*
    touch open
    succeeds rinstall --retry
    equal "$(changes n1) $(ls tftp)$(railyard runs --owed)" 'boot Pxe,reset 1 '
    soon states_are 'idle idle'

    fails rpower n2 off --drain --gate false
    succeeds rpower --retry off --gate true
    equal "$(states) $(changes n2)" 'idle drained power 0'
    contains "$(reason_of n2)" 'powered off'
}

test_diagnose_names_a_node_that_a_killed_run_has_not_resumed() {
    rpower n1 reset --drain &>said &
    running=$!
    soon grep -q 'n1: waiting for slurmd' said
    soon eval 'railyard runs 1 --json | grep -q changed'
    kill -KILL $running
    run wait $running
    equal "$(railyard diagnose --json | jq -r '.causes[] | "\(.nodes) \(.failure)"')" 'n1 run-died'
}

test_a_gate_that_passes_resumes_no_node_that_is_off() {
    start_job n1
    rpower n1 off --drain &>said &
    running=$!
    soon grep -q 'n1: drained' said
    kill -KILL $running
    run wait $running
    fails rpower n1 off --gate false
    succeeds rpower --retry off --drain --gate true
    contains "$(reason_of n1)" 'powered off'
}

run_tests
